"""``recall=``: the share is met, and nothing but the rows' contents decides the answer."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import nearkin
from nearkin import (
    GridSearchCV,
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    LocalOutlierFactor,
    NearestNeighbors,
    load,
    save,
)
from nearkin.index import SearchParams, quantizers
from nearkin.index.calibration import Calibrator
from nearkin.index.flat import FlatIndex
from nearkin.index.ivf import IVFIndex
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables
from tests.core.tables import clustered, gaussian, rows_and_queries
from tests.core.test_exactness import assert_same

N_ROWS = 30_000


def overlapping(rng, shape):
    return tables.low_rank(rng, shape, rank=10)


def islands(rng, shape):
    """More groups than cells, so that a cell holds several and the empty space between them."""
    return (
        gaussian(rng, (250, shape[1]))[rng.integers(250, size=shape[0])] + gaussian(rng, shape) / 2
    )


def skewed(rng, shape):
    return np.exp(overlapping(rng, shape) / 4)


def ratings(rng, shape):
    """Few values, so that distances tie and equal values have equal rounding errors."""
    return np.round(overlapping(rng, shape) / 2).clip(-2, 2)


def near_copies(rng, shape):
    """Groups that are tighter than the bytes are fine."""
    groups = overlapping(rng, (shape[0] // 40, shape[1]))
    return groups[rng.integers(len(groups), size=shape[0])] + gaussian(rng, shape) / 100


def curved(rng, shape):
    """A surface that folds around hollows, in which a mixture of its rows lies."""
    return np.sin(gaussian(rng, (shape[0], 5)) @ gaussian(rng, (5, shape[1])))


def share_found(model, rows, queries, k, metric="euclidean"):
    """A row that ties with the k-th counts. Also checks the distances, and that none is short."""
    distances, found = model.kneighbors(queries, k)
    true = cdist(queries, rows, metric)
    assert_allclose(distances, np.take_along_axis(true, found, axis=1), rtol=1e-9, atol=1e-14)
    assert (np.diff(np.sort(found)) > 0).all()
    assert (np.diff(distances) >= 0).all()
    return (distances <= np.partition(true, k - 1)[:, [k - 1]] * (1 + 1e-9)).mean()


@pytest.fixture(scope="module")
def case():
    rows, queries = rows_and_queries(overlapping, N_ROWS, 1200, 24)
    model = NearestNeighbors(n_neighbors=10, recall=0.9, n_jobs=1).fit(rows)
    return rows, queries, model, model.kneighbors(queries)


@pytest.mark.parametrize(
    "kind", [clustered, overlapping, skewed, gaussian, tables.heavy_tails, ratings, near_copies]
)
@pytest.mark.parametrize("recall, k", [(0.8, 1), (0.98, 14)])
def test_the_share_is_met(kind, recall, k):
    rows, queries = rows_and_queries(kind, N_ROWS, 500, 20)
    model = NearestNeighbors(n_neighbors=k, recall=recall).fit(rows)
    assert (found := share_found(model, rows, queries, k)) >= recall
    assert recall <= model.recall_ == pytest.approx(found, abs=(1 - recall) / 2)


@pytest.mark.parametrize("n_copies, noise", [(4, 0), (4, 0.01), (20, 0), (30, 0)])
def test_copies_of_rows_do_not_flatter_the_share(n_copies, noise):
    distinct, queries = rows_and_queries(overlapping, 12_000, 400, 16)
    rows = np.repeat(distinct[: 80_000 // n_copies], n_copies, axis=0)
    rows += noise * gaussian(np.random.default_rng(1), rows.shape)
    model = NearestNeighbors(n_neighbors=3, recall=0.9).fit(rows)
    assert share_found(model, rows, queries, 3) >= 0.9


UNLIKE = {
    "wider": lambda rng, X: X.mean(axis=0) + 3 * (X - X.mean(axis=0)),
    "narrower": lambda rng, X: (X + X.mean(axis=0)) / 2,
    "midway": lambda rng, X: (X + X[::-1]) / 2,
    "shifted": lambda rng, X: X + X.std(axis=0) / 2,
    "noisy": lambda rng, X: X + X.std(axis=0) * gaussian(rng, X.shape),
    "shuffled": lambda rng, X: rng.permuted(X, axis=0),
}


@pytest.mark.parametrize("kind", [clustered, curved, islands, overlapping, skewed])
def test_the_share_is_met_for_queries_unlike_the_rows(kind):
    rows, queries = rows_and_queries(kind, N_ROWS, 200, 64 if kind is islands else 24)
    model = NearestNeighbors(n_neighbors=10, recall=0.95).fit(rows)
    for name, change in UNLIKE.items():
        assert share_found(model, rows, change(np.random.default_rng(0), queries), 10) >= 0.95, name


def test_the_share_is_met_between_two_islands():
    rows, queries = rows_and_queries(islands, 15_000, 400, 160)
    model = NearestNeighbors(n_neighbors=1, metric="cosine", recall=0.98).fit(rows)
    assert share_found(model, rows, (queries + queries[::-1]) / 2, 1, "cosine") >= 0.98


@pytest.mark.parametrize("metric, n_features", [("cosine", 24), ("euclidean", 150)])
def test_other_filter_spaces(metric, n_features):
    rows, queries = rows_and_queries(overlapping, N_ROWS, 200, n_features)
    model = NearestNeighbors(n_neighbors=10, recall=0.9, metric=metric).fit(rows)
    assert 0.9 <= share_found(model, rows, queries, 10, metric) < 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind, n_features", [(near_copies, 150), (islands, 70)])
@pytest.mark.parametrize("k", [1, 5])
def test_no_query_is_short_when_likely_brackets_fail(metric, kind, n_features, k, monkeypatch):
    monkeypatch.setattr(quantizers, "_LIKELY", 0.5)
    rows, queries = rows_and_queries(kind, 12_000, 2000, n_features)
    flat = FlatIndex(rows, resolve_metric(metric, None, None, n_features).formula)
    heaps = IVFIndex(flat, 1).search_with(queries, SearchParams(k, np.inf, k, 1), 0.1)[0]
    true = np.take_along_axis(cdist(queries, rows, metric), heaps.rows[:, :k].clip(0), axis=1)
    assert_allclose(heaps.distances[:, :k], true, rtol=1e-6)


@pytest.mark.parametrize("k", [1, 10, 11, 60, 500, 5000])
def test_any_k_on_a_fitted_model(case, k):
    rows, queries, model, _ = case
    assert share_found(model, rows, queries[:300], k) >= 0.9


def test_a_graph_meets_the_share_with_exact_distances(case):
    rows, _, model, _ = case
    distances, found = (part[:300] for part in model.kneighbors())
    true = oracle.minkowski(rows, rows[:300])
    np.fill_diagonal(true, np.inf)
    assert_array_equal(distances, np.take_along_axis(true, found, axis=1))
    assert 0.9 <= (distances <= np.sort(true)[:, [9]]).mean() < 0.99


def test_threads_batches_and_row_order_change_nothing(case):
    rows, queries, model, expected = case
    assert model.recall_ < 0.99
    order = np.random.default_rng(0).permutation(len(rows))
    other = NearestNeighbors(n_neighbors=10, recall=0.9, n_jobs=3).fit(rows[order])
    other.kneighbors(queries[:5], 40)  # nor does an earlier search
    distances, found = other.kneighbors(queries)
    assert_same((distances, order[found]), expected)
    assert other.recall_ == model.recall_
    assert_array_equal(other.kneighbors(queries, 3)[0], model.kneighbors(queries, 3)[0])
    many = model.kneighbors(queries[:300], 200)[1]
    assert_array_equal(order[other.kneighbors(queries[:7], 200)[1]], many[:7])
    batches = np.split(queries, [1, 2, 15, 100])
    assert_array_equal(np.vstack([model.kneighbors(batch)[1] for batch in batches]), expected[1])


def test_a_copy_gives_the_same_answers(case, tmp_path, slow_calls):
    _, queries, model, expected = case
    copy = pickle.loads(pickle.dumps(model))
    builds, calibrations = slow_calls(IVFIndex, "__init__"), slow_calls(Calibrator, "calibrate")
    assert (copy.recall_, copy.algorithm_, builds) == (model.recall_, "ivf", [])
    with ThreadPoolExecutor(3) as pool:
        for answer in pool.map(copy.kneighbors, [queries] * 3):
            assert_same(answer, expected)
    assert (len(builds), calibrations) == (1, [])

    save(copy.set_params(recall=None, algorithm="brute", n_neighbors=9), tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.recall_, loaded.get_params()) == (model.recall_, copy.get_params())
    assert_same(loaded.kneighbors(queries, 10), expected)


def test_the_learners_and_the_transformer_use_those_neighbours(case):
    rows, queries, _, (_, found) = case
    y = np.random.default_rng(0).random(len(rows))
    regressor = KNeighborsRegressor(10, recall=0.9).fit(rows, y)
    assert_allclose(regressor.predict(queries), y[found].mean(axis=1))
    classifier = KNeighborsClassifier(10, recall=0.9).fit(rows, y > 0.5)
    assert_allclose(classifier.predict_proba(queries)[:, 1], (y > 0.5)[found].mean(axis=1))
    transformer = KNeighborsTransformer(n_neighbors=10, recall=0.9, mode="connectivity").fit(rows)
    assert_array_equal(transformer.transform(queries).indices, found.ravel())


def test_tuning_and_outlier_factors_come_near_the_exact_ones(case):
    rows, grid = case[0], {"n_neighbors": [5]}
    y, split = rows[:, 0] * rows[:, 1] > 0, np.split(np.arange(N_ROWS), [26_000])
    exact, approximate = (
        GridSearchCV(KNeighborsClassifier(recall=recall), grid, cv=[split]).fit(rows, y)
        for recall in (None, 0.9)
    )
    gaps = exact.cv_results_["mean_test_score"] - approximate.cv_results_["mean_test_score"]
    assert 0 < np.abs(gaps).max() < 0.02
    exact, approximate = (LocalOutlierFactor(recall=recall).fit(rows) for recall in (None, 0.9))
    gaps = exact.negative_outlier_factor_ - approximate.negative_outlier_factor_
    assert 0 < np.abs(gaps).mean() < 0.01


def test_shards_keep_the_share(case):
    da, (rows, queries, _, _) = pytest.importorskip("dask.array"), case
    model = nearkin.dask.KNeighborsRegressor(10, recall=0.9)
    model.fit(da.from_array(rows, 15_000), da.zeros(len(rows), chunks=15_000))
    true = np.sort(cdist(queries[:300], rows))[:, [9]]
    assert 0.9 <= (model.kneighbors(queries[:300])[0].compute() <= true * (1 + 1e-9)).mean() < 1
    assert 0.9 <= model.recall_ < 1


def test_added_rows_keep_the_share(case):
    rows, queries, _, _ = case
    model = NearestNeighbors(n_neighbors=10, recall=0.9).fit(rows[:25_000])
    model.partial_fit(rows[25_000:])
    assert 0.9 <= model.recall_ < 1
    assert 0.9 <= share_found(model, rows, queries[:300], 10) < 1


def test_a_radius_search_stays_exact(case):
    rows, queries, model, (distances, _) = case
    radius = np.median(distances[:, -1])
    expected = (oracle.minkowski(rows, queries[:100]) <= radius).sum(axis=1)
    assert_array_equal(model.count_neighbors(queries[:100], radius), expected)


@pytest.mark.parametrize(
    "kind, shape, parameters",
    [
        (overlapping, (2000, 24), {}),
        (gaussian, (N_ROWS, 3), {}),
        (gaussian, (N_ROWS, 100), {"recall": 0.99}),
        (tables.far_clusters, (12_000, 24), {"recall": 0.9999}),
        (overlapping, (12_000, 24), {"recall": 1}),
        (overlapping, (12_000, 24), {"recall": None}),
        (overlapping, (12_000, 24), {"algorithm": "brute"}),
        (overlapping, (12_000, 24), {"p": 1}),
    ],
)
def test_the_search_is_exact_where_nothing_is_gained(kind, shape, parameters):
    rows, queries = rows_and_queries(kind, shape[0], 50, shape[1])
    model = NearestNeighbors(**{"recall": 0.5} | parameters).fit(rows)
    assert model.recall_ == 1
    expected = oracle.kneighbors(oracle.minkowski(rows, queries, model.p), 5)
    assert_same(model.kneighbors(queries), expected)


def test_sparse_rows_are_searched_exactly():
    assert NearestNeighbors(recall=0.5).fit(sparse.eye(12_000, format="csr")).recall_ == 1
