"""The IVF index gives the plain answer, bit for bit, and its bounds hold at their margins."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin import KNeighborsClassifier, NearestNeighbors
from nearkin.index import IndexParams, SearchParams, build_index, ivf, pca
from nearkin.index.centres import Centres
from nearkin.index.flat import FlatIndex
from nearkin.index.scan import ExactScan
from nearkin.kernels import cpu
from nearkin.kernels.cell_bounds import bound_cells
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables
from tests.core.tables import KINDS, clustered, rows_and_queries
from tests.core.test_bounds import half_steps, nearly_equal, on_a_line, signs
from tests.core.test_exactness import around, assert_same, scanned, searched


@st.composite
def searches(draw, n_features=None):
    n_rows = draw(st.sampled_from([1, 33, 700, 2500]))
    rows, queries = rows_and_queries(
        draw(st.sampled_from([*KINDS, clustered, on_a_line, half_steps, nearly_equal, signs])),
        n_rows,
        draw(around(1, cpu.GROUP_QUERIES, 64)),
        n_features or draw(around(2, 8, 32, 128)),
        draw(st.integers(0, 999)),
    )
    queries[0] = rows[-1]
    return rows, queries, min(draw(st.sampled_from([1, 2, 5, 16, 40, 300, 10_000])), n_rows)


def fitted(rows, **parameters):
    return NearestNeighbors(algorithm="ivf", **parameters).fit(rows)


@settings(max_examples=200)
@given(searches())
def test_kneighbors_vs_bruteforce(search):
    rows, queries, k = search
    expected = oracle.kneighbors(oracle.minkowski(rows, queries), k)
    assert_same(fitted(rows).kneighbors(queries, k), expected)


@given(searches())
def test_radius_neighbors_vs_bruteforce(search):
    rows, queries, k = search
    distances = oracle.minkowski(rows, queries)
    radius = np.sort(distances[-1])[k - 1]  # so that a row lies exactly on the edge
    actual = fitted(rows).radius_neighbors(queries, radius, return_distance=False)
    assert_same(actual, [np.flatnonzero(row <= radius) for row in distances])


@pytest.mark.parametrize(
    "name", ["cosine", "correlation", "sqeuclidean", "mahalanobis", "haversine", "minkowski"]
)
@settings(max_examples=25)
@given(st.data())
def test_no_row_is_lost_under_other_metrics(name, data):
    rows, queries, k = data.draw(searches({"haversine": 2, "mahalanobis": 9}.get(name)))
    mixing, weights = np.random.default_rng(0).standard_normal((9, 12)), [2, 0, 1e-3, 1]
    params = {
        "mahalanobis": {"VI": mixing @ mixing.T},
        "minkowski": {"w": np.resize(weights, rows.shape[1])},
    }
    metric = resolve_metric(name, 2, params.get(name), rows.shape[1])
    nearest = scanned(rows, metric, queries, k)
    assert_same(searched(rows, metric, "ivf", queries, k), nearest)
    within = SearchParams(0, nearest[0][-1, -1], len(rows), 1)
    index = build_index(rows, metric, IndexParams("ivf"), 1)
    plain = ExactScan(rows, metric.formula).search(queries, within)
    assert_same(index.search(queries, within), plain)


@settings(max_examples=30)
@given(searches(), st.sampled_from([-900, -500, -60, 60, 500, 900]))
def test_a_power_of_two_scales_distances_and_nothing_else(search, exponent):
    rows, queries, k = search
    distances, nearest = oracle.kneighbors(oracle.minkowski(rows, queries), k)
    rows, queries = (np.ldexp(a.astype(float), exponent) for a in (rows, queries))
    assert_same(fitted(rows).kneighbors(queries, k), (np.ldexp(distances, exponent), nearest))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_features", [3, 12, 140])
@pytest.mark.parametrize("size", [1e-40, 1e11, 1e13, 1e20, 1e40, 1e150])
def test_values_beyond_the_filters_range(size, n_features):
    rows, queries = rows_and_queries(tables.low_rank, 900, 20, n_features)
    rows[::7] *= size
    queries[::3] *= size
    for k in (3, 890):
        expected = oracle.kneighbors(oracle.minkowski(rows, queries), k)
        assert_same(fitted(rows).kneighbors(queries, k), expected)


@pytest.mark.parametrize(
    "low, high, fraction", [(0, 256, 0), (-128, 128, 0), (-999, 999, 0), (0, 99, 0.5), (0, 99, 0.1)]
)
@pytest.mark.parametrize("n_features", [8, 13, 70])
def test_each_storage_type_with_queries_of_any_type(low, high, fraction, n_features):
    table = np.random.default_rng(0).integers(low, high, (3200, n_features)) + float(fraction)
    rows, queries = table[:2000], table[2000:]
    queries[::2] += np.resize([0, 0, 0, 0.3, 0, 300, 0, -300], (600, 1))
    expected = oracle.kneighbors(oracle.minkowski(rows, queries), 7)
    for n_jobs in (1, 3):
        assert_same(fitted(rows, n_jobs=n_jobs).kneighbors(queries, 7), expected)


@pytest.mark.parametrize("kind", [tables.small_integers, tables.decimals, tables.duplicates])
def test_ties_vote_as_in_the_oracle(kind):
    rows, queries = rows_and_queries(kind, 3000, 40, 8)
    labels = np.random.default_rng(0).integers(3, size=len(rows))
    model = KNeighborsClassifier(7, algorithm="ivf").fit(rows, labels)
    expected = [oracle.classify(row, labels, 7)[1] for row in oracle.minkowski(rows, queries)]
    np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-12)


@pytest.mark.parametrize("n_features", [4, 24, 200])
@pytest.mark.parametrize("has_projection", [False, True])
def test_cells_leave_few_rows_and_answer_every_query(n_features, has_projection, monkeypatch):
    if has_projection:
        monkeypatch.setattr(pca, "nanoseconds_to_fit", lambda _: 0)
    rows, queries = rows_and_queries(clustered, 12_000, 200, n_features)
    metric = resolve_metric("euclidean", None, None, n_features)
    index = build_index(rows, metric, IndexParams("ivf"), 1)
    monkeypatch.delattr(FlatIndex, "search_some")
    heaps, n_pairs = index.search_with(queries, SearchParams(5, np.inf, 5, 1), 1.0)
    assert_same(heaps[:2], oracle.kneighbors(oracle.minkowski(rows, queries), 5))
    assert n_pairs < len(rows) * len(queries) / 8


def test_queries_that_bytes_do_not_suit_go_to_the_flat_index():
    rows, queries = rows_and_queries(tables.far_clusters, 9000, 50, 24)
    expected = oracle.kneighbors(oracle.minkowski(rows, queries), 5)
    assert_same(fitted(rows).kneighbors(queries), expected)


def test_a_metric_that_is_not_euclidean_is_refused():
    for parameters in ({"p": 1}, {"metric": "chebyshev"}, {"metric": "hamming"}):
        with pytest.raises(ValueError, match="not valid for algorithm='ivf'"):
            fitted(np.eye(3), **parameters)


def test_a_forced_index_says_so_and_is_built_once(slow_calls):
    builds = slow_calls(ivf.IVFIndex, "__init__")
    model = fitted(np.eye(9))
    model.kneighbors()
    assert (model.algorithm_, len(builds)) == ("ivf", 1)


def exact_square(a, b):
    return sum((Fraction(float(x)) - Fraction(float(y))) ** 2 for x, y in zip(a, b, strict=True))


@settings(max_examples=150)
@given(
    st.sampled_from([1, 2, 9, 64]),
    st.sampled_from([1e-22, 1e-9, 1, 1e10]),
    st.sampled_from([0, 1, 3000]),
    st.integers(0, 9999),
)
def test_bounds_hold_where_they_are_equalities(n_axes, scale, width, seed):
    """Rows lie on the bisector of two centres, or on a cell's edge, and queries straight across.

    Those far along the bisector are put in either cell by rounding alone.
    """
    rng = np.random.default_rng(seed)
    along, across = np.linalg.qr(rng.standard_normal((n_axes, 2)))[0].T[[0, -1]]
    origin = rng.standard_normal(n_axes) + width * across * (n_axes > 1)

    def points(*steps, start=origin):
        return ((start + np.outer(np.hstack(steps), along)) * scale).astype(np.float32)

    centres = Centres(points([-1, 1], start=origin - width * across * (n_axes > 1)), None)
    near_zero = rng.standard_normal(8) * 1e-7 * (1 + width**2)
    for rows in (points(near_zero), points([0.5, -0.5])):
        cells = centres.cells(*(found := centres.nearest(rows)))
        queries = points(near_zero * 3, [-3, -0.7, -1e-3, 1e-3, 0.2, 40])
        bounds = np.empty((len(queries), centres.n_padded), np.float32)
        bound_cells(cells, centres.nearest(queries, bounds)[0], bounds)
        for query, own in zip(queries, bounds, strict=True):
            for row, bound in zip(rows, own[found[0]], strict=True):
                assert bound <= 0 or Fraction(float(bound)) ** 2 <= exact_square(query, row)


def test_the_bounds_are_tight():
    centres = Centres(np.float32([[-1, 0], [1, 0], [-9, 0]]), None)
    cells = centres.cells(*centres.nearest(np.float32([[1, 5], [-8, 0]])))
    bounds = np.empty((1, centres.n_padded), np.float32)
    bound_cells(cells, centres.nearest(np.float32([[-2, 0]]), bounds)[0], bounds)
    np.testing.assert_allclose(bounds[0, :3], [-np.inf, 2, 6], rtol=1e-4)  # a bisector, a ball


@given(st.sampled_from([None, "rotation", "axes"]), st.integers(0, 999))
def test_locating_moves_points_apart_by_less_than_it_says(kind, seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((40, 32)))[0]
    projections = {"rotation": pca.rotation(40), "axes": pca.PCAProjection(pca._as_strips(axes), 0)}
    centres = Centres(np.zeros((1, 1), np.float32), projections.get(kind))
    queries = rng.standard_normal((50, 32)) @ axes.T
    rows = queries + 10.0 ** rng.integers(-9, 3, (50, 1)) * rng.standard_normal((50, 32)) @ axes.T
    distances = np.linalg.norm(rows - queries, axis=1)
    located = np.linalg.norm(centres.locate(rows).astype(float) - centres.locate(queries), axis=1)
    assert (located <= centres.widen(distances, np.linalg.norm(queries, axis=1))).all()
    assert (located > distances).any()


def test_a_graph_leaves_out_each_row_itself():
    rows = tables.duplicates(np.random.default_rng(0), (1500, 9))
    distances = oracle.minkowski(rows, rows)
    np.fill_diagonal(distances, np.inf)
    assert_array_equal(fitted(rows).kneighbors()[1], oracle.kneighbors(distances, 5)[1])
