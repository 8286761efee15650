"""Every metric against SciPy or scikit-learn's pairwise functions, under every algorithm."""

import pickle

import numba
import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric, pairwise_distances

from nearkin import (
    VALID_METRICS,
    VALID_METRICS_SPARSE,
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
)
from nearkin.index.binary import BitScan
from tests import oracle

rng = np.random.default_rng(0)
W, MIXER = rng.random(8) + 0.1, rng.normal(size=(8, 8))
COVARIANCE = MIXER @ MIXER.T + np.eye(8)
BOOLEAN = {"dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
IN_SCIPY = {
    "l1": "cityblock",
    "manhattan": "cityblock",
    "l2": "euclidean",
    "infinity": "chebyshev",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
}
NEED_MORE = {"seuclidean", "mahalanobis", "pyfunc", "precomputed"}
#: Slow, and for dense rows alone.
LEFT_TO_SCIPY = [("cosine", "w"), ("correlation", "w"), ("jaccard", "w")]
CASES = [(name, {}) for name in VALID_METRICS["brute"] if name not in NEED_MORE] + [
    ("minkowski", {"p": 0.5}),
    ("minkowski", {"p": 3, "w": W}),
    ("euclidean", {"w": W}),
    ("seuclidean", {"V": W}),
    ("mahalanobis", {"VI": COVARIANCE}),
    ("nan_euclidean", {"missing_values": 0}),
    ("nan_euclidean", {"squared": True}),
    *((name, {"w": W}) for name in ("cosine", "correlation", "hamming", "jaccard", "canberra")),
]


def reference(name, params, queries, rows):
    if name in ("haversine", "nan_euclidean"):
        return pairwise_distances(queries, rows, name, **params)
    name = IN_SCIPY.get(name, name)
    if name in BOOLEAN:
        queries, rows = queries != 0, rows != 0
    return cdist(queries, rows, name, **params)


def make_points(name, params):
    rng = np.random.default_rng(1)
    if name == "haversine":
        return rng.uniform(-1, 1, (330, 2)) * [np.pi / 2, np.pi]
    points = rng.integers(1, 4, (330, 8)) * 1.0 if name == "hamming" else rng.normal(size=(330, 8))
    gap = np.nan if name == "nan_euclidean" and "missing_values" not in params else 0
    points[:, 1:][rng.random((330, 7)) < 0.4] = gap
    return points


@pytest.mark.parametrize(("name", "params"), CASES, ids=[f"{n}{list(p)}" for n, p in CASES])
def test_metric_vs_reference(name, params):
    rows, queries = np.split(make_points(name, params), [300])
    truth = reference(name, params, queries, rows)
    settings = {"metric": name, "metric_params": params, "p": params.get("p", 2), "leaf_size": 5}
    everything = NearestNeighbors(algorithm="brute", **settings).fit(rows).kneighbors(queries, 300)
    distances, order = everything
    assert_allclose(distances, np.take_along_axis(truth, order, axis=1), 1e-9, 1e-12)
    assert_array_equal(np.lexsort((order, distances)), np.tile(np.arange(300), (30, 1)))

    if (name, *params) in LEFT_TO_SCIPY:
        return

    radius = distances[0, 20]
    trees = [tree for tree in ("kd_tree", "ball_tree") if name in VALID_METRICS[tree]]
    searches = [(algorithm, rows) for algorithm in ["auto", "brute", *trees]]
    if name in VALID_METRICS_SPARSE["brute"]:
        searches.append(("auto", sparse.csr_array(rows)))
    for algorithm, X in searches:
        model = NearestNeighbors(algorithm=algorithm, **settings).fit(X)
        model = pickle.loads(pickle.dumps(model))
        assert_array_equal(model.kneighbors(queries, 7), [a[:, :7] for a in everything])
        within = model.radius_neighbors(queries, radius, sort_results=True)[1]
        for found, own, own_order in zip(within, distances, order, strict=True):
            assert_array_equal(found, own_order[own <= radius])


def test_every_name_that_scikit_learn_takes_is_taken():
    for algorithm, names in sklearn.neighbors.VALID_METRICS.items():
        assert set(names) <= set(VALID_METRICS[algorithm])
    assert set(sklearn.neighbors.VALID_METRICS_SPARSE["brute"]) <= {*VALID_METRICS_SPARSE["brute"]}


@pytest.mark.parametrize("name", ["haversine", "seuclidean", "mahalanobis", "correlation"])
def test_these_run_compiled_on_a_real_tree(name):
    params = {"seuclidean": {"V": W}, "mahalanobis": {"V": COVARIANCE}}.get(name, {})
    model = NearestNeighbors(metric=name, metric_params=params, algorithm="ball_tree")
    assert model.fit(make_points(name, params)).algorithm_ == "ball_tree"


@given(
    seed=st.integers(0, 2**32),
    name=st.sampled_from(["hamming", "jaccard"]),
    n_rows=st.sampled_from([1, 2, 31, 513, 700]),
    n_features=st.sampled_from([1, 3, 63, 64, 65, 130]),
    codes=st.sampled_from([(0, 1), (7, 7), (0, 3), (-128, 127), (-300, 30_000)]),
)
def test_bit_planes_vs_bruteforce(seed, name, n_rows, n_features, codes):
    rng = np.random.default_rng(seed)
    values = np.r_[codes, rng.integers(*codes, 2, endpoint=True)]
    rows = rng.choice(values, (n_rows, n_features))
    # Queries also hold values that no row has, and that no code stands for.
    queries = rng.choice(np.r_[values, values, 0, 0.5, -1e300, codes[1] + 1], (6, n_features))
    k = min(4, n_rows)
    expected = oracle.kneighbors(reference(name, {}, queries, rows), k)
    for algorithm in ("ball_tree", "brute"):
        model = NearestNeighbors(metric=name, algorithm=algorithm).fit(rows)
        distances, found = model.kneighbors(queries, k)
        assert_allclose(distances, expected[0], 1e-15)
        assert_array_equal(found, expected[1])
        assert isinstance(model.searcher_.index(), BitScan)


@pytest.mark.parametrize("algorithm", ["brute", "ball_tree"])
def test_haversine_across_the_date_line_and_the_pole(algorithm):
    places = np.radians([[0, 179.9], [0, -170], [89.9, 0], [85, 180], [0, 0]])
    model = NearestNeighbors(metric="haversine", algorithm=algorithm, leaf_size=1).fit(places)
    distances, rows = model.kneighbors(np.radians([[0, -179.9], [89.9, 180]]), 1)
    assert rows.ravel().tolist() == [0, 2]
    assert_allclose(np.degrees(distances), 0.2)


@pytest.mark.parametrize("name", ["cosine", "correlation", "jaccard", "dice", "braycurtis"])
def test_rows_of_zeros_are_equal_and_have_a_distance_from_others(name):
    model = NearestNeighbors(n_neighbors=2, metric=name).fit([[1, 2, 0], [0, 0, 0]])
    assert_array_equal(model.kneighbors([[0, 0, 0]]), [[[0, 1]], [[1, 0]]])


@pytest.mark.parametrize("weights", ["uniform", "distance", "triangular", "gaussian"])
@pytest.mark.parametrize("ties", ["share", "first"])
def test_rows_with_no_column_in_common_are_infinitely_far(weights, ties):
    rows = [[np.nan, 1], [0, np.nan], [np.nan, 2], [np.nan, 3]]
    settings = {"metric": "nan_euclidean", "weights": weights, "ties": ties}
    model = KNeighborsRegressor(2, **settings).fit(rows, [10, 20, 30, 50])
    assert_allclose(model.kneighbors([[3, np.nan]]), [[[3 * 2**0.5, np.inf]], [[1, 0]]])
    far = 30 if ties == "share" else 10
    second = {"uniform": 1, "gaussian": np.exp(-0.5)}.get(weights, 0)
    expected = [(20 + second * far) / (1 + second), 27.5 if ties == "share" else 15]
    assert_allclose(model.predict([[3, np.nan], [np.nan, np.nan]]), expected)
    classifier = KNeighborsClassifier(2, **settings).fit(rows, list("abaa"))
    assert classifier.predict([[np.nan, np.nan]]).tolist() == ["a"]
    with pytest.raises(ValueError, match="infinity at row 0, column 1"):
        model.predict([[np.nan, np.inf]])


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([4, 511, 513, 1100]),
    missing=st.sampled_from([0, 0.3, 0.9]),
    unit=st.sampled_from([1, 2.0**-700, 2.0**-530, 2.0**-465, 2.0**465, 2.0**511, 2.0**700]),
)
def test_missing_values_vs_bruteforce(seed, n_rows, missing, unit):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 9, (n_rows + 8, 5)) / 10  # many ties, and many near ties
    points[rng.random(points.shape) < missing] = np.nan
    rows, queries = points[8:], points[:8]
    squares = (queries[:, None] - rows) ** 2
    sums, present = np.nancumsum(squares, axis=2)[..., -1], (squares >= 0).sum(axis=2)
    truth = np.where(present, np.sqrt(sums * (5 / np.maximum(present, 1))), np.inf) * unit
    model = NearestNeighbors(metric="nan_euclidean").fit(rows * unit)
    distances, found = oracle.kneighbors(truth, 4)
    assert_array_equal(model.kneighbors(queries * unit, 4), (distances, found))
    radii = distances[:, -1]
    assert_array_equal(model.count_neighbors(queries * unit, radii), (radii >= truth.T).sum(axis=0))


def scaled_gap(a, b, scale=1.0, shift=0.0):
    return scale * np.abs(a - b).max() + shift


def test_callables_take_metric_params_and_compiled_ones_stay_compiled():
    rows, queries = np.split(make_points("", {})[:60], [50])
    expected = oracle.kneighbors(oracle.minkowski(rows, queries, np.inf) + 2, 5)
    compiled = numba.njit(scaled_gap)
    for settings in [
        {"metric": scaled_gap, "metric_params": {"shift": 2.0}},
        {"metric": "pyfunc", "metric_params": {"func": scaled_gap, "shift": 2.0}},
        {"metric": compiled, "metric_params": {"shift": 2.0}, "algorithm": "ball_tree"},
    ]:
        model = NearestNeighbors(**settings).fit(rows)
        assert_array_equal(model.kneighbors(queries), expected)
    assert model.searcher_.metric.function.frees_gil
    assert_array_equal(pickle.loads(pickle.dumps(model)).kneighbors(queries), expected)


def test_a_callable_cannot_change_the_model():
    def careless(a, b):
        b -= a
        return np.abs(b).sum()

    rows = make_points("", {})[:20]
    model = NearestNeighbors(metric=careless).fit(rows)
    model.kneighbors()
    assert_array_equal(model.searcher_.rows, rows)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(("name", "params"), [("manhattan", {}), ("minkowski", {"p": 3})])
def test_distance_metric_objects(form, name, params):
    rows = make_points("", {})[:40]
    model = NearestNeighbors(metric=DistanceMetric.get_metric(name, **params)).fit(form(rows))
    expected = oracle.kneighbors(reference(name, params, rows, rows), 5)
    assert_allclose(model.kneighbors(form(rows)), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "euclid"}, "Unknown metric 'euclid'.*euclidean"),
        ({"metric_params": {"W": [1, 1, 1]}}, r"does not take metric_params \['W'\]"),
        ({"metric_params": {"w": [1, 1]}}, r"needs shape \(3,\) for 3 features"),
        ({"metric_params": {"w": [1, -1, 1]}}, "negative weights"),
        ({"metric_params": {"w": [1, np.nan, 1]}}, "NaN or infinity"),
        ({"p": None}, "p must be a number greater than 0"),
        ({"metric": "seuclidean"}, "needs metric_params={'V'"),
        ({"metric": "seuclidean", "metric_params": {"V": [1, 0, 1]}}, "column 1 has 0"),
        ({"metric": "mahalanobis"}, "needs metric_params={'VI'"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.ones((3, 3))}}, "singular"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(3)}}, "not positive semi-def"),
        ({"metric": "haversine"}, "only valid in 2 dimensions"),
        ({"metric": "haversine", "algorithm": "brute"}, "only valid in 2 dimensions"),
        ({"metric": "hamming", "algorithm": "kd_tree"}, "not valid for algorithm='kd_tree'"),
        ({"metric": "pyfunc"}, "needs metric_params={'func'"),
        ({"metric": lambda a, b: -1}, "negative distance or NaN"),
        ({"metric": lambda a, b: np.nan}, "negative distance or NaN"),
        ({"metric": lambda a, b: a - b}, "must return one number"),
    ],
)
def test_bad_metrics(settings, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(n_neighbors=1, **settings).fit(np.eye(3)).kneighbors()
