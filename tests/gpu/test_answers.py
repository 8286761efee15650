"""A device gives the CPU's answers, bit for bit, and finds them itself where it should."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

pytest.importorskip("torch")

import nearkin
from tests import oracle
from tests.gpu.helpers import assert_same_neighbours, gaussian, used_the_cpu
from tests.storage.editing import reloaded

SHAPES = {
    "plain": lambda points, rng: points,
    "float32": lambda points, rng: points.astype(np.float32),
    "bytes": lambda points, rng: (points * 30).clip(-127, 127).astype(np.int8),
    "ties": lambda points, rng: np.round(points) / 10,
    "offset": lambda points, rng: points + 1.7e9,
    "huge": lambda points, rng: points * 1e200,
    "tiny": lambda points, rng: points * 1e-200,
    "columns": lambda points, rng: points * rng.lognormal(0, 6, points.shape[1]),
    "tails": lambda points, rng: points * rng.lognormal(0, 4, (len(points), 1)),
    "outliers": lambda points, rng: np.where(rng.random(points.shape) < 0.01, 1e30, points),
    "clusters": lambda points, rng: points + rng.choice([0, 300, 1e6], (len(points), 1)),
    "zeros": lambda points, rng: points * (rng.random((len(points), 1)) < 0.9),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_data(device, shape):
    rng = np.random.default_rng(0)
    for n_rows, n_features, k in [(1, 1, 1), (7, 2, 7), (1023, 5, 3), (1024, 6, 40), (2049, 61, 5)]:
        points = SHAPES[shape](rng.normal(size=(n_rows + 20, n_features)), rng)
        for metric in ("euclidean", "cosine"):
            assert_same_neighbours(device, points[:n_rows], points[-25:], k, metric=metric)


@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.sampled_from(list(SHAPES)),
    n_features=st.integers(1, 20),
    k=st.integers(1, 30),
    metric=st.sampled_from(["euclidean", "cosine"]),
    leave_out=st.booleans(),
)
def test_votes_with_their_ties(device, seed, shape, n_features, k, metric, leave_out):
    rng = np.random.default_rng(seed)
    points = SHAPES[shape](rng.normal(size=(420, n_features)), rng)
    y, weights = rng.normal(size=400), rng.random(400) < 0.9
    params = {"n_neighbors": k, "metric": metric, "algorithm": "brute"}
    models = (nearkin.KNeighborsRegressor(device=on, **params) for on in (device, "cpu"))
    queries = None if leave_out else points[400:]
    np.testing.assert_array_equal(
        *(m.fit(points[:400], y, weights).predict(queries) for m in models)
    )


def test_vs_oracle(device):
    rows, queries = gaussian(3000, 50, 128)
    model = nearkin.NearestNeighbors(device=device).fit(rows)
    expected = oracle.kneighbors(oracle.minkowski(rows, queries), 5)
    np.testing.assert_array_equal(model.kneighbors(queries), expected)
    assert (model.algorithm_, used_the_cpu(model)) == ("brute", False)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("k", [1, 200])
def test_real_data_stays_on_the_device(device, metric, k):
    X = load_digits().data
    assert not used_the_cpu(assert_same_neighbours(device, X, None, k, metric=metric))


@pytest.mark.parametrize("shape", ["offset", "huge", "tiny", "outliers"])
def test_awkward_rows_stay_on_the_device(device, shape):
    rows = SHAPES[shape](gaussian(3000, 0)[0], np.random.default_rng(1))
    queries = rows[(rows != 1e30).all(axis=1)][:40]
    assert not used_the_cpu(assert_same_neighbours(device, rows, queries))


def test_what_the_device_cannot_narrow_goes_to_the_cpu(device):
    rows, queries = gaussian(3000, 10)
    rows[:1000] = 5 + rows[:1000] * 1e-6
    assert not used_the_cpu(assert_same_neighbours(device, rows, queries))
    for hard in (rows[0], queries[0] * 1e4, queries[0] * 1e100):
        assert used_the_cpu(assert_same_neighbours(device, rows, np.insert(queries, 4, hard, 0)))


def test_a_tie_within_the_tolerance_is_shared(device):
    model = nearkin.KNeighborsClassifier(1, device=device)
    model.fit([[3.0], [7 + 1e-9], [40], [50]], list("abab"))
    assert model.predict_proba([[5]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("radius", "on_cpu"), [(0, False), (22, False), (55, True), (np.inf, True)]
)
def test_radius(device, radius, on_cpu):
    X = load_digits().data
    models = [nearkin.NearestNeighbors(radius=radius, device=on).fit(X) for on in (device, "cpu")]
    got, wanted = (model.radius_neighbors_graph(X[:50], mode="distance") for model in models)
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(got, part), getattr(wanted, part))
    assert used_the_cpu(models[0]) == on_cpu


def test_too_many_columns_for_the_bound(device):
    assert used_the_cpu(assert_same_neighbours(device, *gaussian(8, 2, 33_000)))


def test_growing_pickling_and_threads(device):
    rows, queries = gaussian(1500, 60)
    y = np.arange(1500) % 3
    model = nearkin.KNeighborsClassifier(weights="distance", device=device)
    model.partial_fit(rows[:1200], y[:1200]).partial_fit(rows[1200:], y[1200:])
    model = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(3) as pool:
        got = np.concatenate(list(pool.map(model.predict_proba, np.split(queries, 6))))
    expected = nearkin.KNeighborsClassifier(weights="distance").fit(rows, y).predict_proba(queries)
    np.testing.assert_array_equal(got, expected)


def test_a_model_with_a_recall_stays_exact_when_it_is_loaded_on_the_cpu(device):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(30_000, 10)) @ rng.normal(size=(10, 40))
    model = nearkin.NearestNeighbors(recall=0.5, device=device).fit(rows)
    expected = model.kneighbors(rows[:200] + 0.1)[1]
    assert np.array_equal(reloaded(model).kneighbors(rows[:200] + 0.1)[1], expected)
