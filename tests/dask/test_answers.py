"""The sharded learners give the one-machine answers, bit for bit."""

import dask
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris

import nearkin
import nearkin.dask
from nearkin.core import Rule
from nearkin.core.partial import Request
from nearkin.dask import queries as query_graph
from nearkin.dask.shards import Shard
from tests import oracle
from tests.dask.helpers import assert_same_answers, chunked, fit_both


def falling(distances):
    return np.exp(-distances * np.arange(1, distances.shape[1] + 1))


WEIGHTINGS = ["uniform", "distance", "triangular", "gaussian", falling]


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32 - 1),
    lengths=st.lists(st.integers(0, 9), min_size=1, max_size=11).filter(lambda n: sum(n) > 3),
    kind=st.sampled_from(["Classifier", "Regressor"]),
    weights=st.sampled_from(WEIGHTINGS),
    ties=st.sampled_from(["share", "first"]),
    metric=st.sampled_from(["euclidean", "manhattan", "cosine"]),
    weighted=st.booleans(),
    several=st.booleans(),
    leave_out=st.booleans(),
)
def test_any_partitioning(seed, lengths, kind, weights, ties, metric, weighted, several, leave_out):
    rng = np.random.default_rng(seed)
    n = sum(lengths)
    X = rng.integers(0, 4, (n, 3)) / 10  # ties, both exact and within rounding
    shape = (n, 2) if several else n
    y = rng.integers(0, 4, shape) if kind == "Classifier" else rng.normal(size=shape)
    params = {"weights": weights, "ties": ties, "metric": metric}
    sample_weight = None
    if weighted:
        sample_weight = rng.lognormal(0, 3, n) * (rng.random(n) < 0.7)
        sample_weight[:2] += 0.1
    if kind == "Classifier" and rng.random() < 0.5:
        params["class_weight"] = "balanced"
    n_eligible = n if sample_weight is None else np.count_nonzero(sample_weight)
    params["n_neighbors"] = int(rng.integers(1, min(n_eligible - leave_out, 12) + 1))

    sharded, single = fit_both(kind, X, y, lengths, sample_weight, **params)
    queries = None if leave_out else rng.integers(0, 4, (9, 3)) / 10
    assert_same_answers(sharded, single, queries, [4, 0, 5])


@pytest.mark.parametrize("ties", ["share", "first"])
def test_vs_oracle(ties):
    rng = np.random.default_rng(0)
    X, y, queries = rng.integers(0, 5, (90, 2)), rng.integers(0, 3, 90), rng.integers(0, 5, (20, 2))
    model, _ = fit_both("Classifier", X, y, [2, 40, 0, 48], n_neighbors=6, ties=ties)
    distances = oracle.minkowski(X, queries)
    labels, shares = zip(*(oracle.classify(d, y, 6, ties=ties) for d in distances), strict=True)
    assert model.predict(queries).compute().tolist() == list(labels)
    np.testing.assert_allclose(model.predict_proba(queries).compute(), shares, atol=1e-14)
    found = dask.compute(*model.kneighbors(queries))
    np.testing.assert_array_equal(found, oracle.kneighbors(distances, 6))


def test_a_tie_across_shards_is_shared():
    model, _ = fit_both("Classifier", [[3], [7], [40], [50]], list("abab"), [1, 3], n_neighbors=1)
    assert model.predict_proba([[5]]).compute().tolist() == [[0.5, 0.5]]


def test_equal_rows_in_several_shards_all_vote():
    y = np.r_[np.zeros(10), np.ones(1990)]
    model, _ = fit_both("Regressor", np.ones((2000, 2)), y, [3, 1200, 797])
    assert model.predict([[0, 0]]).compute().tolist() == [pytest.approx(0.995, rel=1e-15)]


def test_a_left_out_row_is_left_out_by_number():
    model, _ = fit_both("Regressor", np.ones((3, 1)), [10.0, 20, 30], [1, 2], n_neighbors=1)
    assert model.predict(None).compute().tolist() == [25, 20, 15]


@pytest.mark.parametrize("ties", ["share", "first"])
def test_a_weightless_row_has_every_other_row_for_its_bandwidth(ties):
    X, y, weights = [[0], [1], [2], [4]], [0.0, 10, 20, 40], [0, 1, 1, 1]
    params = {"n_neighbors": 2, "weights": "triangular", "ties": ties}
    model, _ = fit_both("Regressor", X, y, [2, 2], weights, **params)
    assert model.predict(None).compute()[0] == pytest.approx((3 * 10 + 2 * 20) / 5)


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_crowds_and_several_blocks(kind, ties, monkeypatch):
    monkeypatch.setattr(query_graph, "_ENTRIES_PER_BLOCK", 2000)
    rng = np.random.default_rng(1)
    X = rng.integers(0, 3, (1500, 2)).astype(float)
    X[::7] = rng.normal(size=X[::7].shape)
    y = rng.integers(0, 3, 1500) if kind == "Classifier" else rng.normal(size=1500)
    weights = rng.random(1500) * (rng.random(1500) < 0.9)
    models = fit_both(kind, X, y, [700, 30, 770], weights, weights="gaussian", ties=ties)
    assert len(models[1].searcher_.duplicates.members) > 1000
    assert_same_answers(*models, None)
    assert_same_answers(*models, X[:900] + 0.5)


def test_tied_rows_that_differ_travel_as_one_entry():
    rng = np.random.default_rng(2)
    X, y = rng.choice([-1.0, 1.0], (4000, 20)), rng.normal(size=4000)
    sharded, single = fit_both("Regressor", X, y, [2500, 1500])
    queries = np.r_[X[:3], np.zeros((1, 20)), X[3:6] / 2]  # all rows tie for the fourth
    assert_same_answers(sharded, single, queries)
    shard = Shard(0, single.model_)
    found = shard.search(queries[3:4], Request([Rule(5)], True, 1), None)
    assert found.outputs[0].table.sizes.tolist() == [4000]
    assert len(found.outputs[0].table.values) <= 4


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_shards_share_one_scale(scale):
    rng = np.random.default_rng(3)
    X, y, weights = rng.normal(size=(40, 2)), rng.normal(size=40), rng.random(40) + 0.5
    y[:10] *= scale
    weights[25:] *= scale
    models = fit_both("Regressor", X, y, [10, 15, 15], weights, n_neighbors=3)
    assert_same_answers(*models, rng.normal(size=(30, 2)))


@pytest.mark.parametrize(
    "class_weight", [None, "balanced", {"setosa": 0}, {"virginica": 3.3, "versicolor": 0.7}]
)
def test_classes_missing_from_shards(class_weight):
    iris = load_iris()
    y = iris.target_names[iris.target]
    models = fit_both("Classifier", iris.data, y, [50, 2, 48, 0, 50], class_weight=class_weight)
    np.testing.assert_array_equal(models[0].classes_, models[1].classes_, strict=True)
    assert (models[0].n_shards_, models[0].n_samples_fit_) == (4, 150)
    assert_same_answers(*models, iris.data + 0.1)


def test_a_tree_of_three_levels():
    rng = np.random.default_rng(4)
    X, y = rng.integers(0, 6, (140, 2)), rng.integers(0, 3, 140)
    assert_same_answers(*fit_both("Classifier", X, y, [2] * 70, ties="first"), X[:20])


def test_missing_values_under_their_metric():
    rng = np.random.default_rng(5)
    X = np.where(rng.random((40, 2)) < 0.4, np.nan, rng.integers(0, 4, (40, 2)))
    models = fit_both("Regressor", X, rng.normal(size=40), [3, 17, 20], metric="nan_euclidean")
    assert_same_answers(*models, X)
    assert_same_answers(*models, None)


def test_sparse_blocks():
    rng = np.random.default_rng(6)
    X, y = rng.integers(0, 3, (40, 6)) * (rng.random((40, 6)) < 0.4), rng.integers(0, 3, 40)
    blocks = chunked(X.astype(float), [15, 25]).map_blocks(sparse.csr_array)
    model = nearkin.dask.KNeighborsClassifier().fit(blocks, y)
    expected = nearkin.KNeighborsClassifier().fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(blocks).compute(), expected)


def test_the_rule_can_change_after_fit():
    X, y = load_iris(return_X_y=True)
    models = fit_both("Classifier", X, y, [70, 80])
    for model in models:
        model.set_params(n_neighbors=12, weights="triangular", ties="first")
    assert_same_answers(*models, X[::3])
    graphs = [model.kneighbors_graph(X[:9], 3, "distance").toarray() for model in models]
    np.testing.assert_array_equal(*graphs)


def test_costs_apply_across_shards():
    X, y = load_iris(return_X_y=True)
    sharded, single = fit_both("Classifier", X, y, [50, 50, 50], n_neighbors=15, costs={2: 9})
    assert single.score(X, y) < 0.93
    assert_same_answers(sharded, single, X)
    validation = sharded.validate(chunked(X, [150]), y, [15])
    assert validation.scores[0] == pytest.approx(single.score(X, y))
