"""Searching and voting within a radius."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import NearestNeighbors, RadiusNeighborsClassifier, RadiusNeighborsRegressor
from nearkin.core import search
from tests import oracle

ALGORITHMS = st.sampled_from(["auto", "brute", "kd_tree", "ball_tree"])


@st.composite
def grids(draw):
    """Rows on a grid, so that many lie exactly at the radius, and many are equal."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, levels = draw(st.sampled_from([3, 70, 600])), draw(st.sampled_from([2, 5, 40]))
    rows = rng.integers(0, levels, (n_rows, 2)) + draw(st.sampled_from([0, 1.7e9]))
    queries = draw(st.sampled_from([None, rows[:9] + rng.integers(0, 2, 2) / 2]))
    distances = oracle.minkowski(rows, rows if queries is None else queries)
    if queries is None:
        np.fill_diagonal(distances, np.nan)
    return rows, queries, distances, draw(st.sampled_from([0, 1, 2**0.5, 5, 20, np.inf]))


@given(grids(), ALGORITHMS, st.booleans())
def test_radius_neighbors_vs_bruteforce(grid, algorithm, by_distance):
    rows, queries, truth, radius = grid
    model = NearestNeighbors(radius=radius, algorithm=algorithm, leaf_size=4).fit(rows)
    distances, found = model.radius_neighbors(queries, sort_results=by_distance)
    assert distances.shape == found.shape == (len(truth),)
    for i in range(0, len(truth), 1 + len(truth) // 20):
        expected = np.flatnonzero(truth[i] <= radius)
        if by_distance:
            expected = expected[np.argsort(truth[i, expected], kind="stable")]
        assert_array_equal(found[i], expected)
        assert_array_equal(distances[i], truth[i, expected])
    assert_array_equal(model.radius_neighbors_graph(queries).toarray(), truth <= radius)


def decay(distances):
    return 1 / (1 + distances)


@pytest.mark.filterwarnings("ignore:Outlier label", "ignore:One or more samples")
@given(
    grids(), st.sampled_from(["uniform", "distance", decay]), st.sampled_from(["share", "first"])
)
def test_votes_vs_bruteforce(grid, weights, ties):
    rows, queries, truth, radius = grid
    labels, row_weights = np.arange(len(rows)) % 3, np.resize([1, 0.5, 2, 0], len(rows))
    classifier = RadiusNeighborsClassifier(radius, weights=weights, ties=ties, outlier_label=-1)
    predicted = classifier.fit(rows, labels, row_weights).predict(queries)
    probabilities = classifier.predict_proba(queries)
    regressor = RadiusNeighborsRegressor(radius, weights=weights).fit(rows, labels, row_weights)
    means = regressor.predict(queries)
    for i in range(0, len(truth), 1 + len(truth) // 10):
        voting = row_weights * (truth[i] <= radius)
        if not voting.any():
            assert (predicted[i], probabilities[i].sum(), np.isnan(means[i])) == (-1, 0, True)
            continue
        distances, k = np.nan_to_num(truth[i]), np.count_nonzero(voting)
        label, totals = oracle.classify(distances, labels, k, weights, ties, voting)
        if ties == "share":
            assert predicted[i] == label
        else:  # the textbook rule lets rounding settle totals that are level on paper
            assert predicted[i] == probabilities[i].argmax()
        assert_allclose(probabilities[i], totals, atol=1e-14)
        assert_allclose(means[i], totals @ [0, 1, 2])


def test_small_batches_and_a_radius_for_each_query(monkeypatch):
    monkeypatch.setattr(search, "_BATCH_BYTES", 20_000)
    rng = np.random.default_rng(0)
    rows, radii = rng.random((300, 2)), rng.random(300)
    graph = NearestNeighbors().fit(rows).radius_neighbors_graph(rows, radii, "distance")
    truth = oracle.minkowski(rows, rows)
    assert_array_equal(graph.toarray(), truth * (truth <= radii[:, None]))


ROWS, QUERIES = [[0], [1], [5]], [[5], [99]]


@pytest.mark.parametrize(
    ("y", "label", "predicted", "probabilities"),
    [
        (["a", "a", "b"], "most_frequent", ["b", "a"], [1, 0]),
        (["a", "a", "b"], "b", ["b", "b"], [0, 1]),
        (["a", "a", "b"], "unknown", ["b", "unknown"], [0, 0]),
        (np.uint8([0, 0, 200]), -1, [200, -1], [0, 0]),
        ([False, False, True], False, [True, False], [1, 0]),
    ],
)
@pytest.mark.filterwarnings("ignore:Outlier label")
def test_outlier_label(y, label, predicted, probabilities):
    model = RadiusNeighborsClassifier(outlier_label=label).fit(ROWS, y)
    assert model.predict(QUERIES).tolist() == predicted
    assert model.predict_proba(QUERIES)[1].tolist() == probabilities


def test_an_outlier_label_for_each_output():
    model = RadiusNeighborsClassifier(outlier_label=[0, 7]).fit(ROWS, [[0, 6], [0, 7], [1, 6]])
    assert model.predict(QUERIES).tolist() == [[1, 6], [0, 7]]


def test_a_query_without_neighbours_is_never_passed_over_in_silence():
    with pytest.raises(ValueError, match=r"No neighbors found for test samples \[1\]"):
        RadiusNeighborsClassifier().fit(ROWS, [0, 0, 1]).predict(QUERIES)
    with pytest.warns(UserWarning, match="Outlier label 9 is not in training classes"):
        RadiusNeighborsClassifier(outlier_label=9).fit(ROWS, [0, 0, 1]).predict_proba(QUERIES)
    with pytest.warns(UserWarning, match="predicting NaN"):
        RadiusNeighborsRegressor().fit(ROWS, [0, 0, 1]).predict(QUERIES)


def test_bad_settings():
    with pytest.raises(TypeError, match="not of the classes' type"):
        RadiusNeighborsClassifier(outlier_label="none").fit(ROWS, [0, 0, 1])
    with pytest.raises(ValueError, match="2 items for 1 outputs"):
        RadiusNeighborsClassifier(outlier_label=[0, 1]).fit(ROWS, [0, 0, 1])
    with pytest.raises(ValueError, match="'uniform', 'distance' or a callable"):
        RadiusNeighborsRegressor(weights="gaussian").fit(ROWS, [0, 0, 1])
    with pytest.raises(ValueError, match="3 items for 2 queries"):
        NearestNeighbors().fit(ROWS).radius_neighbors(QUERIES, [1, 2, 3])


def test_large_labels_stay_exact_beside_an_outlier_label():
    y = [2**53 + 1, 2**53 + 3]
    model = RadiusNeighborsClassifier(0.5, outlier_label=2**40).fit([[0], [1]], y)
    with pytest.warns(UserWarning, match="not in training classes"):
        assert model.predict([[0], [1], [9]]).tolist() == [*y, 2**40]
