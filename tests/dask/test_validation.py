"""Scores, and the choice of k from one search."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import accuracy_score, r2_score

from nearkin.dask import queries as query_graph
from nearkin.dask.shards import Shard
from tests.dask.helpers import chunked, fit_both


@pytest.mark.parametrize(
    ("ties", "right"),
    [
        ("first", [144, 142, 144, 144, 145, 144, 145, 145, 145, 145]),
        ("share", [144, 144, 144, 144, 145, 145, 145, 145, 144, 144]),
    ],
)
def test_leave_one_out_on_iris(ties, right):
    X, y = load_iris(return_X_y=True)
    model, _ = fit_both("Classifier", X, y, [60, 0, 5, 85], ties=ties)
    result = model.validate(None, chunked(y, [75, 75]), range(1, 11))
    assert np.rint(result.scores * 150).tolist() == right
    assert result.best_params == {"n_neighbors": 5, "weights": "uniform"}
    assert result.best_score == 145 / 150


@pytest.mark.parametrize("shape", [(260,), (260, 2)])
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_each_score_is_that_of_its_own_predictions(kind, shape, monkeypatch):
    monkeypatch.setattr(query_graph, "_ENTRIES_PER_BLOCK", 200)
    rng = np.random.default_rng(0)
    X, weights = rng.integers(0, 9, (260, 2)), rng.random(60)
    weights[:5] = 0
    y = rng.integers(0, 2, shape) if kind == "Classifier" else 1e6 + rng.normal(size=shape)
    model, single = fit_both(kind, X[:200], y[:200], [120, 80])
    queries, truth = chunked(X[200:], [5, 0, 55]), chunked(y[200:], [30, 30])

    result = model.validate(queries, truth, [9, 1, 4], ["uniform", "gaussian"], weights)
    metric = accuracy_score if kind == "Classifier" else r2_score
    expected = [
        metric(y[200:], single.set_params(**params).predict(X[200:]), sample_weight=weights)
        for params in result.params
    ]
    assert [params["n_neighbors"] for params in result.params] == [1, 1, 4, 4, 9, 9]
    np.testing.assert_allclose(result.scores, expected, rtol=1e-9)
    model.set_params(**result.best_params)
    assert model.score(queries, truth, weights) == pytest.approx(result.best_score, rel=1e-9)


def test_r2_of_a_constant():
    X, y = np.arange(9.0)[:, None], np.full(9, 0.1)
    model, _ = fit_both("Regressor", X, y, [4, 5], n_neighbors=1)
    assert model.score(chunked(X, [3, 6]), y) == 1
    assert model.score(chunked(X, [3, 6]), y + 1) == 0


def test_all_candidates_share_one_search(monkeypatch):
    X, y = load_iris(return_X_y=True)
    model, _ = fit_both("Classifier", X, y, [50, 50, 50])
    asked, search = [], Shard.search

    def watched(shard, queries, request, own_from):
        asked.append(request.n_places)
        return search(shard, queries, request, own_from)

    monkeypatch.setattr(Shard, "search", watched)
    model.validate(X, y, range(1, 31), ["uniform", "distance", "triangular"])
    assert asked == [31, 31, 31]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_neighbors": [3, 0]}, "n_neighbors"),
        ({"n_neighbors": []}, "no candidate"),
        ({"n_neighbors": [151]}, "smaller k"),
        ({"weights": ["uniform", "near"]}, "'near'"),
        ({"y": None}, "needs y"),
        ({"y": ["a"] * 150}, "Mix of label"),
        ({"y": np.zeros((150, 2))}, "2 outputs"),
        ({"y": np.zeros(149)}, "150 rows and y has 149"),
        ({"sample_weight": np.zeros(150)}, "nothing to score"),
    ],
)
def test_refusals(change, message):
    X, y = load_iris(return_X_y=True)
    model, _ = fit_both("Classifier", X, y, [70, 80])
    with pytest.raises(ValueError, match=message):
        model.validate(**{"X": X, "y": y} | change)
