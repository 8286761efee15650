"""Every index gives the plain answer, bit for bit, and does so on its fast path."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import NearestNeighbors
from nearkin.core import Queries, Searcher
from nearkin.core.search import kneighbors
from nearkin.index import IndexParams, SearchParams, build_index, pca
from nearkin.index.panels import Panels
from nearkin.index.scan import ExactScan
from nearkin.kernels import cpu, tiles
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables
from tests.core.tables import ALGORITHMS, KINDS, rows_and_queries

FILTERS = ALGORITHMS[1:]


def around(*edges):
    return st.sampled_from(sorted({edge + step for edge in edges for step in (-1, 0, 1)} - {0}))


@st.composite
def searches(draw, n_features=None):
    n_rows = draw(around(1, cpu.PANEL_ROWS, 2 * cpu.PANEL_ROWS, 20 * cpu.PANEL_ROWS))
    rows, queries = rows_and_queries(
        draw(st.sampled_from(KINDS)),
        n_rows,
        draw(around(1, cpu.GROUP_QUERIES, 3 * cpu.GROUP_QUERIES)),
        n_features or draw(around(2, 8, 16, 128)),
        draw(st.integers(0, 999)),
    )
    queries[0] = rows[-1]
    return rows, queries, min(draw(st.sampled_from([1, 2, 5, 40, 10_000])), n_rows)


def assert_same(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert_array_equal(one, other)


def scanned(rows, metric, queries, k):
    """The neighbours from measuring every pair."""
    heaps = ExactScan(rows, metric.formula).search(queries, SearchParams(k, np.inf, k, 1))
    return heaps.distances, heaps.rows


def searched(rows, metric, algorithm, queries, k):
    return kneighbors(Searcher.of(rows, metric, IndexParams(algorithm)), Queries(queries), k)


def share_filtered(work, queries, is_counted):
    """The passes of the flat index with some quantizers, per query."""
    return sum(n for quantizer, n in work.passes if is_counted(quantizer)) / len(queries)


def is_projected(quantizer):
    return quantizer.projection is not None


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("p", [2, 1, np.inf])
@settings(max_examples=80)
@given(searches(), st.sampled_from([1, 3, 30, 1000]))
def test_kneighbors_vs_bruteforce(algorithm, p, search, leaf_size):
    rows, queries, k = search
    model = NearestNeighbors(algorithm=algorithm, p=p, leaf_size=leaf_size).fit(rows)
    expected = oracle.kneighbors(oracle.minkowski(rows, queries, p), k)
    assert_same(model.kneighbors(queries, k), expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(searches(), st.sampled_from([2, 1, np.inf]))
def test_radius_neighbors_vs_bruteforce(algorithm, search, p):
    rows, queries, k = search
    distances = oracle.minkowski(rows, queries, p)
    radius = np.sort(distances[-1])[k - 1]  # so that a row lies exactly on the edge
    model = NearestNeighbors(algorithm=algorithm, p=p).fit(rows)
    actual = model.radius_neighbors(queries, radius, return_distance=False)
    assert_same(actual, [np.flatnonzero(row <= radius) for row in distances])


@pytest.mark.parametrize("p", [0.5, 1.5, 2, 3, 20])
@settings(max_examples=25)
@given(searches(), st.booleans())
def test_any_power_and_weights_vs_bruteforce(p, search, is_weighted):
    rows, queries, k = search
    w = np.resize([2, 0, 1e-3, 1], rows.shape[1]) if is_weighted else None
    metric = resolve_metric("minkowski", p, {"w": w}, rows.shape[1])
    plain = scanned(rows, metric, queries, k)
    expected = oracle.kneighbors(oracle.minkowski(rows, queries, p, w), k)
    assert_allclose(plain[0], expected[0], rtol=1e-12)
    for algorithm in FILTERS:
        assert_same(searched(rows, metric, algorithm, queries, k), plain)


@pytest.mark.parametrize(
    "name", ["cosine", "correlation", "sqeuclidean", "mahalanobis", "haversine"]
)
@settings(max_examples=25)
@given(st.data())
def test_filters_lose_no_row_under_other_metrics(name, data):
    rows, queries, k = data.draw(searches({"haversine": 2, "mahalanobis": 9}.get(name)))
    mixing = np.random.default_rng(0).standard_normal((9, 12))
    params = {"VI": mixing @ mixing.T} if name == "mahalanobis" else None
    metric = resolve_metric(name, None, params, rows.shape[1])
    nearest = scanned(rows, metric, queries, k)
    within = SearchParams(0, nearest[0][-1, -1], len(rows), 1)
    plain = ExactScan(rows, metric.formula).search(queries, within)
    for algorithm in FILTERS:
        assert_same(searched(rows, metric, algorithm, queries, k), nearest)
        index = build_index(rows, metric, IndexParams(algorithm), 1)
        assert_same(index.search(queries, within), plain)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=30)
@given(searches(), st.sampled_from([-900, -500, -60, 60, 500, 900]), st.sampled_from([2, 1]))
def test_a_power_of_two_scales_distances_and_nothing_else(algorithm, search, exponent, p):
    rows, queries, k = search
    distances, nearest = oracle.kneighbors(oracle.minkowski(rows, queries, p), k)
    rows, queries = (np.ldexp(a.astype(float), exponent) for a in (rows, queries))
    actual = NearestNeighbors(algorithm=algorithm, p=p).fit(rows).kneighbors(queries, k)
    assert_same(actual, (np.ldexp(distances, exponent), nearest))


@pytest.mark.parametrize("algorithm", FILTERS)
@pytest.mark.parametrize("size", [1e11, 1e13, 1e20, 1e40, 1e150])
def test_values_beyond_a_filters_range(algorithm, size):
    rows, queries = rows_and_queries(tables.gaussian, 300, 20, 12)
    rows[::7, :2] *= size
    queries[::3, :2] *= size
    model = NearestNeighbors(algorithm=algorithm).fit(rows)
    for k in (3, 290):
        expected = oracle.kneighbors(oracle.minkowski(rows, queries), k)
        assert_same(model.kneighbors(queries, k), expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_type_layout_batch_and_threads_change_no_bit(algorithm):
    table = np.random.default_rng(0).integers(0, 100, (4000, 10))
    rows, queries = table[:3400], table[3400:]
    expected = oracle.kneighbors(oracle.minkowski(rows, queries), 7)
    layouts = [np.uint8, np.int16, np.int64, np.float32, np.float64, np.asfortranarray, list]
    for n_jobs, (one, other) in enumerate(zip(layouts, reversed(layouts), strict=True), 1):
        model = NearestNeighbors(n_neighbors=7, algorithm=algorithm, n_jobs=n_jobs).fit(one(rows))
        assert_same(model.kneighbors(other(queries)), expected)
        for part in (slice(3, 4), slice(4, 5), slice(None, None, 97)):
            assert_same(model.kneighbors(queries[part]), [a[part] for a in expected])


@pytest.mark.parametrize("algorithm", FILTERS)
@pytest.mark.parametrize("p", [2, 1, 3, np.inf])
@pytest.mark.parametrize("kind", KINDS[:7])
@pytest.mark.parametrize("seed", range(3))
def test_filters_leave_few_rows_to_rerank(algorithm, p, kind, seed, work):
    rows, queries = rows_and_queries(kind, 3000, 50, 12, seed)
    distances, _ = NearestNeighbors(algorithm=algorithm, p=p).fit(rows).kneighbors(queries)
    assert_allclose(distances, oracle.kneighbors(oracle.minkowski(rows, queries, p), 5)[0], 1e-14)
    # A few stragglers are scanned, which is quicker than packing the rows anew for them.
    assert len(work.unfiltered) <= len(queries) / 4 * (
        algorithm == "brute" and kind != tables.gaussian
    )
    assert len(work.reranked) + len(work.unfiltered) == len(queries)
    assert np.mean(work.reranked) < len(rows) / 30


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_far_clusters_get_centres_of_their_own(metric, work):
    rows, queries = rows_and_queries(tables.far_clusters, 3000, 900, 24)
    model = NearestNeighbors(algorithm="brute", metric=metric).fit(rows)
    assert_same(model.kneighbors(queries), scanned(rows, model.searcher_.metric, queries, 5))
    assert share_filtered(work, queries, lambda q: q.kind == tiles.DOUBLE_DIFFERENCES) == 0


@pytest.mark.skipif(not cpu.BYTE_PRODUCT, reason="this CPU has no byte products")
class TestBytes:
    @pytest.mark.parametrize("p, kind", [(2, tiles.BYTE_PRODUCTS), (1, tiles.BYTE_DIFFERENCES)])
    def test_they_alone_filter_plain_data(self, p, kind, work):
        if p == 1 and not cpu.IS_X86:
            pytest.skip("this CPU has no byte differences")
        rows, queries = rows_and_queries(tables.gaussian, 3000, 50, 40)
        model = NearestNeighbors(algorithm="brute", p=p).fit(rows)
        model.kneighbors(queries)
        assert {quantizer.kind for quantizer, _ in work.passes} == {kind}
        assert len(work.reranked) == len(queries)

    @pytest.fixture
    def eager(self, monkeypatch):
        monkeypatch.setattr(pca, "nanoseconds_to_fit", lambda _: 0)

    @pytest.mark.parametrize("metric", ["euclidean", "cosine"])
    @pytest.mark.parametrize("spoil", [None, tables.offset, tables.outliers, tables.sentinel])
    def test_a_projection_vs_bruteforce(self, metric, spoil, eager, monkeypatch, work):
        fit = pca.fit_projections
        if spoil:  # use it whether or not it pays
            monkeypatch.setattr(pca, "fit_projections", lambda *a: [replace(fit(*a)[0], passing=0)])

        def kind(rng, shape):
            return tables.low_rank(rng, shape) + (spoil(rng, shape) / 20 if spoil else 0)

        rows, queries = rows_and_queries(kind, pca.FEWEST_ROWS + 3, 61, 259)
        rows[5] *= 1e30
        model = NearestNeighbors(algorithm="brute", metric=metric).fit(rows)
        assert_same(model.kneighbors(queries), scanned(rows, model.searcher_.metric, queries, 5))
        assert share_filtered(work, queries, is_projected) == 1
        if (metric, spoil) != ("cosine", tables.offset):  # where all rows point the same way
            assert share_filtered(work, queries, lambda q: not is_projected(q)) < 0.5

    def test_queries_that_a_projection_does_not_suit_move_on(self, eager, work):
        rows, queries = rows_and_queries(tables.low_rank, pca.FEWEST_ROWS, 100, 256)
        strangers = 100 * tables.gaussian(np.random.default_rng(1), queries.shape)
        model = NearestNeighbors(algorithm="brute", n_jobs=1).fit(rows)
        assert_same(
            model.kneighbors(strangers), scanned(rows, model.searcher_.metric, strangers, 5)
        )
        assert share_filtered(work, strangers, is_projected) == 1
        assert share_filtered(work, strangers, lambda q: not is_projected(q)) >= 1

    def test_no_projection_is_used_where_all_axes_matter(self, eager, work):
        rows, queries = rows_and_queries(tables.gaussian, pca.FEWEST_ROWS, 10, 256)
        model = NearestNeighbors(algorithm="brute").fit(rows)
        model.kneighbors(queries)
        assert share_filtered(work, queries, is_projected) == 0

    def test_threads_fit_one_projection_and_pack_the_rows_once(self, eager, slow_calls):
        rows, queries = rows_and_queries(tables.low_rank, pca.FEWEST_ROWS, 40, 256)
        metric = resolve_metric("euclidean", None, None, 256)
        index = build_index(rows, metric, IndexParams("brute"), 1)
        fits, packings = slow_calls(pca, "fit_projections"), slow_calls(Panels, "_pack_all")
        with ThreadPoolExecutor(4) as pool:
            results = list(
                pool.map(index.search, [queries] * 4, [SearchParams(5, np.inf, 5, 1)] * 4)
            )
        assert len(fits) == 1
        assert [is_projected(panels.quantizer) for panels, _ in packings].count(True) == 1
        for heaps in results:
            assert_same(heaps[:2], scanned(rows, metric, queries, 5))
