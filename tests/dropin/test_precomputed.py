"""Given distances, dense or as a graph, vote as the rows that they were measured from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import cross_val_predict

from nearkin import (
    KNeighborsClassifier,
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsRegressor,
    RadiusNeighborsTransformer,
)
from tests import oracle

rng = np.random.default_rng(0)
ROWS, QUERIES = np.split(rng.integers(0, 9, (100, 2)), [80])  # with ties and equal rows
LABELS = rng.integers(0, 3, 80)
AMONG, FROM_QUERIES = oracle.minkowski(ROWS, ROWS, 1), oracle.minkowski(ROWS, QUERIES, 1)


def with_stored_zeros(distances):
    graph = sparse.csr_array(distances + 1)
    graph.data -= 1
    return graph


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.asfortranarray,
        np.int16,
        with_stored_zeros,
        lambda distances: with_stored_zeros(distances).tocoo(),
    ],
)
@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("sample_weight", [None, np.arange(80) % 4])
def test_precomputed_vs_measured(form, ties, sample_weight):
    settings = {"weights": "gaussian", "ties": ties}
    measured = KNeighborsClassifier(p=1, **settings).fit(ROWS, LABELS, sample_weight)
    model = KNeighborsClassifier(metric="precomputed", **settings)
    model.fit(form(AMONG), LABELS, sample_weight)
    for given, queries in [(form(FROM_QUERIES), QUERIES), (None, None)]:
        assert_array_equal(model.kneighbors(given), measured.kneighbors(queries))
        assert_array_equal(model.predict_proba(given), measured.predict_proba(queries))


def test_a_graph_holds_all_that_the_vote_needs():
    graph = RadiusNeighborsTransformer(radius=3, p=1).fit(ROWS)
    model = RadiusNeighborsRegressor(2, metric="precomputed").fit(graph.transform(ROWS), LABELS)
    expected = [LABELS[distances <= 2].mean() for distances in FROM_QUERIES]
    assert_allclose(model.predict(graph.transform(QUERIES)), expected)


def test_cross_validation_cuts_rows_and_columns():
    assert_array_equal(
        cross_val_predict(KNeighborsClassifier(metric="precomputed"), AMONG, LABELS),
        cross_val_predict(KNeighborsClassifier(p=1), ROWS, LABELS),
    )


def test_bad_matrices():
    model = NearestNeighbors(metric="precomputed")
    assert not hasattr(model, "partial_fit")
    with pytest.raises(ValueError, match="must be square"):
        model.fit(FROM_QUERIES)
    with pytest.raises(TypeError, match="'dok' format is not supported"):
        model.fit(sparse.dok_array(AMONG))
    with pytest.raises(ValueError, match=r"-1\.0 at row 0, column 1"):
        model.fit([[0, -1.0], [1, 0]])
    with pytest.raises(ValueError, match="expecting 80"):
        model.fit(AMONG).kneighbors(FROM_QUERIES.T)
    with pytest.raises(ValueError, match=r"5 neighbors .* only 4"):
        model.kneighbors(KNeighborsTransformer(n_neighbors=3).fit(ROWS).transform(QUERIES))
