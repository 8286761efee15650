"""The filters for few queries, fractional powers, cosine, bits and sparse rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from nearkin import NearestNeighbors
from nearkin.index import SearchParams, direct
from nearkin.index.binary import BitScan
from nearkin.index.filter_space import fit_filter_space
from nearkin.index.scan import ExactScan
from nearkin.index.sparse import SparseIndex
from nearkin.kernels.jit import kernel
from nearkin.kernels.powers import ROUGHNESS
from nearkin.kernels.vectors import load, store
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables
from tests.core.tables import rows_and_queries
from tests.core.test_exactness import FILTERS, assert_same, scanned, searched, searches


def assert_like_the_scan(index, rows, formula, queries, k):
    """With every tie, and then within a radius that has a row exactly on its edge."""
    exact, params = ExactScan(rows, formula), SearchParams(k, np.inf, len(rows), 2)
    nearest = exact.search(queries, params)
    assert_same(index.search(queries, params), nearest)
    params = params._replace(k=0, radius=nearest.distances[-1, k - 1])
    assert_same(index.search(queries, params), exact.search(queries, params))


@settings(max_examples=120)
@given(
    searches(),
    st.sampled_from([("minkowski", p) for p in (2, 1, 3, 0.5, 1.5, np.inf)] + [("cosine", None)]),
    st.sampled_from([1, 1e40]),
    st.sampled_from([np.float32, np.float64]),
)
def test_a_direct_scan_vs_bruteforce(search, name_and_p, size, dtype):
    rows, queries, k = search
    rows, queries = rows.astype(dtype), queries.astype(float)
    rows[::7] *= min(size, float(np.finfo(dtype).max) / 1e11)
    queries[::3] *= size
    formula = resolve_metric(*name_and_p, None, rows.shape[1]).formula
    index = direct.DirectScan(rows, fit_filter_space(rows, formula), ExactScan(rows, formula))
    assert_like_the_scan(index, rows, formula, queries, k)


@pytest.mark.parametrize("p", [2, 1, np.inf])
@pytest.mark.parametrize("n_rows", [4, 203])
def test_a_direct_scan_of_long_rows_for_several_passes_of_queries(p, n_rows):
    rows, queries = rows_and_queries(tables.gaussian, n_rows, 70, 2 * direct.RUN + 5)
    formula = resolve_metric("minkowski", p, None, rows.shape[1]).formula
    index = direct.DirectScan(rows, fit_filter_space(rows, formula), fallback=None)
    assert_like_the_scan(index, rows, formula, queries, 3)


def test_a_few_queries_pack_nothing_and_many_calls_do(work):
    rows, queries = rows_and_queries(tables.gaussian, 17_000, 20, 256)
    model = NearestNeighbors().fit(rows)
    expected = scanned(rows, model.searcher_.metric, queries, 5)
    assert_same(model.kneighbors(queries), expected)
    assert work.passes == []
    assert len(work.reranked) == 20
    assert max(work.reranked) < 15
    for _ in range(8):
        assert_same(model.kneighbors(queries), expected)
    assert work.passes != []


@pytest.mark.parametrize("p", [2, 1, np.inf])
def test_very_long_rows_are_told_apart(p, work):
    rows, queries = rows_and_queries(tables.gaussian, 230, 6, 20_000)
    metric = resolve_metric("minkowski", p, None, 20_000)
    assert_same(searched(rows, metric, "auto", queries, 5), scanned(rows, metric, queries, 5))
    assert len(work.reranked) == 6
    assert np.mean(work.reranked) < 20


def raise_rows(values, p):
    for row in range(len(values)):
        store(values, row, 0, load(values, row, 0) ** p)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rough_power_errs_by_less_than_it_says(dtype, monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    info, compiled = np.finfo(dtype), kernel(raise_rows)
    for p in (0.01, 0.5, 1.5, 2.999, 7.99):
        widest = (info.maxexp - 4) / max(p, 1)
        exponents = np.r_[np.linspace(-widest, widest, 20_000), np.linspace(-1, 1, 5000)]
        values = np.r_[np.exp2(exponents), 0, np.inf].astype(dtype)
        raised = np.repeat(values[:, None], 32, axis=1)
        compiled(raised, p)
        assert_allclose(raised[:-2, 0], values[:-2].astype(float) ** p, rtol=ROUGHNESS)
        assert 0 <= raised[-2, 0] <= 3 * float(info.tiny) ** min(p, 1)
        assert raised[-1, 0] >= float(info.max) ** min(p, 1) / 3


@pytest.mark.parametrize("algorithm", FILTERS)
@pytest.mark.parametrize("p", [0.3, 1.5, 7.5])
def test_fractional_powers_are_filtered_at_any_scale(algorithm, p, work):
    rows, queries = rows_and_queries(tables.gaussian, 2000, 30, 6)
    metric = resolve_metric("minkowski", p, None, 6)
    searched(rows, metric, algorithm, queries, 5)
    assert len(work.reranked) == len(queries)
    assert np.mean(work.reranked) < 20
    for size in (1e-44, 1e-300, 1e40):
        rows[:40], queries[:5] = (size * a for a in rows_and_queries(tables.gaussian, 40, 5, 6))
        expected = scanned(rows, metric, queries, 5)
        assert_same(searched(rows, metric, algorithm, queries, 5), expected)


@pytest.mark.parametrize("spread", [0.05, 1e-7, 0])
def test_close_directions_are_told_apart_before_the_rerank(spread, work):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(40, 200))[rng.integers(40, size=1250)]
    table = (table + spread * rng.normal(size=table.shape)) * rng.lognormal(size=(1250, 1))
    table[::97] = 0
    table[1::101] *= 1e200
    rows, queries, metric = table[:1200], table[1200:], resolve_metric("cosine", None, None, 200)
    found = searched(rows, metric, "brute", queries, 5)
    assert np.median(work.reranked) <= (7 if spread == 0.05 else 60)
    assert_same(found, scanned(rows, metric, queries, 5))


@pytest.mark.parametrize("name", ["hamming", "jaccard"])
@settings(max_examples=60)
@given(
    st.sampled_from([(np.uint8, 0, 1), (np.uint8, 3, 7), (np.int8, -128, 127), (np.int16, -1, 1)]),
    st.sampled_from([1, 15, 17, 900]),
    st.sampled_from([1, 63, 64, 65, 300]),
    st.integers(0, 999),
)
def test_counting_bits_vs_bruteforce(name, codes, n_rows, n_features, seed):
    (dtype, least, most), rng = codes, np.random.default_rng(seed)
    rows = rng.integers(least, most + 1, (n_rows, n_features)).astype(dtype)
    queries = rows[rng.integers(n_rows, size=6)].astype(float)
    changed = rng.random(queries.shape) < 0.2
    queries[changed] = rng.choice([0, 0.5, 1, most + 1, -1e30], changed.sum())
    queries[0] = 0
    formula = resolve_metric(name, None, None, n_features).formula
    assert_like_the_scan(BitScan(rows, formula, 2), rows, formula, queries, min(5, n_rows))


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "cosine", "jaccard"])
def test_the_sparse_index_never_measures_far_rows(name):
    """After the build, all but the nearest rows become copies of the query. None is noticed."""
    rng, n_rows, length = np.random.default_rng(0), 2000, 12
    columns = np.sort([rng.choice(60, length, replace=False) for _ in range(n_rows + 1)])
    parts = 0.5 + rng.random(columns.size), columns.ravel(), length * np.arange(n_rows + 2)
    table = sparse.csr_array(parts)
    rows, query, formula = table[:-1], table[-1:], resolve_metric(name, None, None, 60).formula
    index, params = SparseIndex(rows, formula, 1), SearchParams(5, np.inf, 100, 1)
    before = index.search(query, params)
    far = np.delete(np.arange(n_rows), before.rows[0, : before.counts[0]])
    assert len(far) > 0.95 * n_rows

    own = index._prepare(query, 1)
    index._rows.columns.reshape(n_rows, length)[far] = own.columns
    index._rows.values.reshape(n_rows, length)[far] = own.values
    assert_same(index.search(query, params), before)
    everything = index.search(query, SearchParams(0, np.inf, n_rows, 1))
    assert np.count_nonzero(everything.distances == 0) > 0.9 * n_rows  # when nothing is ruled out


@pytest.mark.parametrize("by_distance", [False, True])
def test_a_radius_graph_in_batches_of_changing_room(by_distance, monkeypatch):
    monkeypatch.setattr("nearkin.core.search._FIRST_RADIUS_QUERIES", 50)
    monkeypatch.setattr("nearkin.core.search._BATCH_BYTES", 200_000)
    monkeypatch.setattr("nearkin.index.filtering._LONG_RERANK", 1e5)
    rows = np.random.default_rng(0).normal(size=(900, 2)).round(2)
    rows = rows[np.argsort(-np.abs(rows).sum(axis=1))]  # from lonely to crowded
    rows[::20] = rows[-1]
    model = NearestNeighbors(algorithm="kd_tree").fit(rows)
    distances, found = model.radius_neighbors(radius=0.6, sort_results=by_distance)
    for query, own in enumerate(oracle.minkowski(rows, rows)):
        order = np.argsort(own, kind="stable") if by_distance else np.arange(len(rows))
        expected = order[(own[order] <= 0.6) & (order != query)]
        assert_same((distances[query], found[query]), (own[expected], expected))


def test_long_rows_that_begin_alike_are_grouped_only_if_equal():
    rows = np.random.default_rng(0).normal(size=(700, 80))
    rows[:100, :40], rows[200:230] = 0, rows[199]
    assert NearestNeighbors().fit(rows).searcher_.duplicates.members.tolist() == [*range(199, 230)]
