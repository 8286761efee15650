"""The IVF index gives the plain answer, bit for bit, and its bounds hold at their margins."""

import math
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin import KNeighborsClassifier, NearestNeighbors
from nearkin.index import IndexParams, SearchParams, build_index, filtering, ivf, pca
from nearkin.index.centres import Centres, locate, widen
from nearkin.index.filter_space import FilterSpace
from nearkin.index.flat import FlatIndex
from nearkin.index.quantizers import quantizers_for
from nearkin.index.scan import ExactScan
from nearkin.kernels import cpu
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables
from tests.core.tables import KINDS, clustered, rows_and_queries
from tests.core.test_bounds import half_steps, nearly_equal, on_a_line, signs
from tests.core.test_exactness import around, assert_same, scanned, searched


@pytest.fixture(autouse=True, scope="module")
def with_the_rerank_of_long_searches():
    with mock.patch.object(filtering, "_LONG_RERANK", 0):
        yield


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


@pytest.mark.parametrize("size", [1e12, 1e13, 1e14])
def test_many_rows_and_their_queries_beyond_where_centres_lie(size):
    rows, queries = rows_and_queries(tables.gaussian, 5000, 300, 3)
    rows[::3] *= size
    expected = oracle.kneighbors(oracle.minkowski(rows, queries * size), 5)
    assert_same(fitted(rows).kneighbors(queries * size), expected)


@pytest.mark.parametrize(
    "low, high, fraction", [(0, 256, 0), (-128, 128, 0), (-999, 999, 0), (0, 99, 0.5), (0, 99, 0.1)]
)
@pytest.mark.parametrize("n_features", [3, 8, 13, 70])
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
def test_cells_leave_few_rows_and_answer_every_query(n_features, monkeypatch):
    rows, queries = rows_and_queries(clustered, 12_000, 200, n_features)
    metric = resolve_metric("euclidean", None, None, n_features)
    index = build_index(rows, metric, IndexParams("ivf"), 1)
    monkeypatch.setattr(ivf, "nanoseconds_per_query", lambda *sizes: sizes[-1])  # counts pairs
    heaps, n_pairs = index.search_with(queries, SearchParams(5, np.inf, 5, 1), 1.0)
    assert index.flat.cascade[0].n_queries == 0
    assert_same(heaps[:2], oracle.kneighbors(oracle.minkowski(rows, queries), 5))
    assert n_pairs < len(rows) * len(queries) / 8


@pytest.mark.skipif(not cpu.BYTE_PRODUCT, reason="only bytes are projected")
@pytest.mark.parametrize("n_projections", [1, 3])
def test_rows_may_be_packed_on_other_axes_than_the_centres(n_projections):
    rows, queries = rows_and_queries(tables.low_rank, 6000, 100, 200)
    flat = FlatIndex(rows, resolve_metric("euclidean", None, None, 200).formula)
    flat.projections = pca.fit_projections(rows, flat.space, 5)[-n_projections:]
    quantizer = flat.whole_quantizers[0].with_projection(flat.projections[-1])
    heaps = ivf.IVFIndex(flat, 1, quantizer=quantizer).search(
        queries, SearchParams(5, np.inf, 5, 1)
    )
    assert_same(heaps[:2], oracle.kneighbors(oracle.minkowski(rows, queries), 5))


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


def visited(centre_points, rows, homes, queries, query_homes, distances, as_floats=False):
    """The mask (n_queries, n_cells) of visits, with the best quantizer or that for floats."""
    formula = resolve_metric("euclidean", None, None, rows.shape[1]).formula
    quantizers = quantizers_for(rows, FilterSpace(formula, rows.shape[1], None, None))
    centres = Centres(centre_points, quantizers[-2 if as_floats else 0])
    homes, encode = np.int16(homes), centres.quantizer.encode_queries
    cells = centres.cells(encode(rows), homes, np.argsort(homes), 1)
    visits = centres.visits_within(cells, encode(queries), np.int16(query_homes), distances)
    return np.unpackbits(visits.view(np.uint8), axis=1, bitorder="little").T[: len(queries)] > 0


@settings(max_examples=300)
@given(
    st.sampled_from([1, 2, 9, 64]),
    st.sampled_from([1e-22, 1e-9, 1, 1e7]),
    st.sampled_from([0, 1, 3000]),
    st.sampled_from([1e-7, 1e-3, 1]),
    st.sampled_from(["bytes", "half steps", "floats"]),
    st.integers(0, 9999),
)
def test_a_cell_is_visited_where_its_bound_is_an_equality(n_axes, scale, width, step, kind, seed):
    """A row and the queries lie along the line of two centres, perhaps far to one side of it.

    With half steps, quantising moves them along that line too, and as far as it can.
    """
    rng = np.random.default_rng(seed)
    along, across = np.linalg.qr(rng.standard_normal((n_axes, 2)))[0].T[[0, -1]]
    origin, aside = rng.standard_normal(n_axes), width * across * (n_axes > 1)
    if kind == "half steps":
        along, origin, aside = np.arange(n_axes) >= (n_axes > 1), np.eye(n_axes)[0] * 127, 0

    def points(steps, start=origin + aside):
        return ((start + np.outer(steps, along)) * scale).astype(np.float32)

    at = rng.choice([-1.499, -0.501, 0, 0.501, 1.499])
    row = points([at])
    queries = points(np.r_[at - step * rng.random(8), at, -9.501, -2.501, -2.499, 40])
    distances = np.array([math.sqrt(exact_square(query, row[0])) for query in queries])
    centres, homes = points([-3, 3], origin), np.zeros(len(queries))
    assert visited(centres, row, [1], queries, homes, distances, kind == "floats")[:, 1].all()


@pytest.mark.parametrize("n_axes, slack", [(2, 1e-4), (12, 0.02)])
def test_a_cell_that_ends_short_of_the_bisector_is_skipped_until_it_is_reached(n_axes, slack):
    def points(*pairs):
        return np.pad(np.float32(pairs), [(0, 0), (0, n_axes - 2)])

    centres, rows = points([-4, 0], [4, 0], [0, 9]), points([3, 5], [6, 0])
    distances = np.array([5 * (1 - slack), 5, np.nan])
    visits = visited(centres, rows, [1, 1], points(*[[-2, 0]] * 3), [0, 0, 0], distances)
    assert visits[:, 1].tolist() == [False, True, False]
    assert not visits[:, 2:].any()  # empty, or padding


@given(st.sampled_from([None, "rotation", "axes"]), st.integers(0, 999))
def test_locating_moves_points_apart_by_less_than_it_says(kind, seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((40, 32)))[0]
    projections = {"rotation": pca.rotation(40), "axes": pca.PCAProjection(pca._as_strips(axes), 0)}
    projection = projections.get(kind)
    queries = rng.standard_normal((50, 32)) @ axes.T
    rows = queries + 10.0 ** rng.integers(-9, 3, (50, 1)) * rng.standard_normal((50, 32)) @ axes.T
    distances = np.linalg.norm(rows - queries, axis=1)
    located = np.linalg.norm(
        np.float64(locate(rows, projection)) - locate(queries, projection), axis=1
    )
    assert (located <= widen(distances, np.linalg.norm(queries, axis=1), projection)).all()
    assert (located > distances).any()


def test_a_graph_leaves_out_each_row_itself():
    rows = tables.duplicates(np.random.default_rng(0), (1500, 9))
    distances = oracle.minkowski(rows, rows)
    np.fill_diagonal(distances, np.inf)
    assert_array_equal(fitted(rows).kneighbors()[1], oracle.kneighbors(distances, 5)[1])
