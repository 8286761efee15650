"""What ``algorithm="auto"`` picks, where the choice is beyond doubt."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin import KNeighborsClassifier, NearestNeighbors
from tests.core.tables import gaussian, rows_and_queries


def flat(rng, shape):
    return gaussian(rng, (shape[0], 2)) @ gaussian(rng, (2, shape[1]))


@pytest.mark.parametrize(
    "kind, n_features, expected",
    [(gaussian, 3, "kd_tree"), (gaussian, 16, "brute"), (flat, 16, "kd_tree")],
)
def test_the_real_dimension_decides(kind, n_features, expected):
    rows, queries = rows_and_queries(kind, 40_000, 8_000, n_features)
    model = NearestNeighbors().fit(rows)
    model.kneighbors(queries)
    assert model.algorithm_ == expected
    assert NearestNeighbors().fit(rows).algorithm_ == expected


def test_a_tree_is_built_once_the_queries_have_paid_for_it():
    rows, queries = rows_and_queries(gaussian, 50_000, 1000, 3)
    model, used = NearestNeighbors().fit(rows), []
    for query in queries:
        model.kneighbors([query])
        used.append(model.algorithm_)
    assert used[:5] == ["brute"] * 5
    assert set(used[-400:]) == {"kd_tree"}


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("weights", ["uniform", "gaussian", np.exp])
@pytest.mark.parametrize("n_values", [2, 6, 1000])
def test_one_row_at_a_time_gives_the_batchs_answers(ties, weights, n_values):
    rng = np.random.default_rng(0)
    table = rng.integers(n_values, size=(3040, 4)) / n_values
    model = KNeighborsClassifier(algorithm="kd_tree", ties=ties, weights=weights)
    model.fit(table[:3000], rng.integers(3, size=3000), rng.integers(3, size=3000))
    queries = table[3000:] + 0.5 / n_values
    alone = [model.predict_proba(query[None])[0] for query in queries]
    assert_array_equal(alone, model.predict_proba(queries))
