"""What ``algorithm="auto"`` picks, where the choice is beyond doubt."""

from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin import KNeighborsClassifier, NearestNeighbors
from nearkin.index import IndexParams, SearchParams, build_index, expected_algorithm
from nearkin.index.trees import KDTree
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core.tables import clustered, far_clusters, gaussian, rows_and_queries


def flat(rng, shape):
    return gaussian(rng, (shape[0], 2)) @ gaussian(rng, (2, shape[1]))


@pytest.mark.parametrize(
    "kind, n_features, expected",
    [(gaussian, 3, "kd_tree"), (gaussian, 16, "brute"), (flat, 16, "kd_tree")],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_real_dimension_decides(kind, n_features, expected, seed):
    rows, queries = rows_and_queries(kind, 40_000, 8_000, n_features, seed)
    model = NearestNeighbors().fit(rows)
    model.kneighbors(queries)
    assert model.algorithm_ == expected
    assert NearestNeighbors().fit(rows).algorithm_ == expected


@pytest.mark.parametrize(
    "kind, n_queries, expected",
    [
        (clustered, 20_000, "ivf"),
        (clustered, 200, "brute"),
        (gaussian, 20_000, "brute"),
        (far_clusters, 20_000, "brute"),
    ],
)
def test_cells_are_chosen_where_they_prune_and_repay_their_build(kind, n_queries, expected):
    rows, queries = rows_and_queries(kind, 60_000, n_queries, 48)
    model = NearestNeighbors().fit(rows)
    # A first batch, with the rest said to follow, shows the choice without the work.
    params = SearchParams(5, np.inf, 5, None, n_later=n_queries - 200)
    heaps = model.searcher_.index().search(queries[:200], params)
    assert model.algorithm_ == expected
    assert_array_equal(
        heaps.rows[:20], oracle.kneighbors(oracle.minkowski(rows, queries[:20]), 5)[1]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_series_of_single_queries_moves_from_a_scan_to_a_tree_for_good(seed):
    rows, queries = rows_and_queries(gaussian, 50_000, 2000, 3, seed)
    model, used = NearestNeighbors().fit(rows), []
    for query in queries:
        model.kneighbors([query])
        used.append(model.algorithm_)
    assert [name for name, _ in groupby(used)] == ["brute", "kd_tree"]


def test_the_name_builds_no_tree_and_racing_searches_build_one(slow_calls):
    rows, queries = rows_and_queries(gaussian, 40_000, 8_000, 3)
    metric, builds = resolve_metric("euclidean", None, None, 3), slow_calls(KDTree, "__init__")
    index = build_index(rows, metric, IndexParams(), 1)

    def count_whole_trees():
        return sum(len(call[1]) == len(rows) for call in builds)

    assert index.name == expected_algorithm(rows, metric, IndexParams()) == "kd_tree"
    assert count_whole_trees() == 0
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(index.search, [queries] * 4, [SearchParams(5, np.inf, 5, 1)] * 4))
    assert count_whole_trees() == 1
    nearest = oracle.kneighbors(oracle.minkowski(rows, queries[:20]), 5)[1]
    for heaps in results:
        assert_array_equal(heaps.rows[:20], nearest)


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
