"""Choosing the settings: the scores behind the choice, and that no row is scored by itself."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.fitting import tuner
from nearkin.scalings import SCALINGS
from nearkin.spaces import descent
from tests import oracle
from tests.auto.tables import blobs, classifier, mixed, regressor


def expected_votes(X, splits, p, k, weights):
    """Each tested row, with every row's share of its vote."""
    for train, test in splits:
        for row, distances in zip(test, oracle.minkowski(X[train], X[test], p), strict=True):
            shares = np.zeros(len(X))
            shares[train] = oracle.votes(distances, k, weights)
            yield row, shares


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([2, 4, 100]), st.sampled_from([1, 2]), st.booleans())
def test_losses_are_those_of_refitting(seed, n_values, p, by_folds):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, n_values, (90, 2)) / 8, random.integers(0, 3, 90)
    splitter = KFold(4, shuffle=True, random_state=0) if by_folds else LeaveOneOut()
    fixed = {"n_neighbors": [1, 4], "p": p, "scaling": "none", "cv": splitter if by_folds else None}
    by_class, by_value = (make(**fixed).fit(X, y).tuning_ for make in (classifier, regressor))
    marks = np.eye(3)[y]
    for classes, values in zip(by_class.curves, by_value.curves, strict=True):
        votes = list(expected_votes(X, splitter.split(X), p, 4, classes.weights))
        brier = np.mean([((shares @ marks - marks[row]) ** 2).sum() for row, shares in votes])
        error = np.mean([(shares @ y - y[row]) ** 2 for row, shares in votes]) / y.var()
        assert (classes.loss[1], values.loss[1]) == pytest.approx((brier, error))
        assert values.mean[1] == pytest.approx(1 - error)


def test_the_winner_has_the_least_loss_and_is_what_predicts():
    table, y, _ = mixed()
    model = AutoKNeighborsClassifier().fit(table, y)
    tuning, best = model.tuning_, model.best_params_
    least = min(curve.loss.min() for curve in tuning.curves)
    assert tuning.best_curve.loss[tuning.best_curve.ks == tuning.best_k] == pytest.approx(least)
    queries = mixed(20, seed=1)[0]
    distances = oracle.minkowski(model.embed(table), model.embed(queries), best["p"])
    expected = [oracle.classify(d, y, best["n_neighbors"], best["weights"])[1] for d in distances]
    shares = np.unique(y, return_counts=True)[1] / len(y)
    assert model.predict_proba(queries) == pytest.approx(0.99 * np.array(expected) + 0.01 * shares)


def test_options_fix_and_narrow_the_search():
    model = AutoKNeighborsClassifier(
        range(3, 9, 2), weights="distance", p=[1, 3], scaling=("minmax", "none"), cv=3
    ).fit(*blobs())
    tried = [
        (c.scaling, c.p, c.weights, c.ks.tolist(), len(c.scores)) for c in model.tuning_.curves
    ]
    assert tried == [(s, p, "distance", [3, 5, 7], 3) for s in ("minmax", "none") for p in (1, 3)]
    assert classifier(metric="cosine", p=None).fit(*blobs()).estimator_.metric == "cosine"


def test_k_is_widened_while_the_best_is_at_the_edge():
    table, y = blobs(1500, gap=0.5)
    tuning = classifier().fit(table, y).tuning_
    assert 50 < tuning.best_k < 0.85 * tuning.best_curve.ks[-1]
    assert classifier().fit(*blobs(gap=9)).tuning_.best_curve.ks[-1] == 50


def test_a_given_range_is_not_widened_but_its_edge_is_noted():
    model = classifier(n_neighbors=range(1, 6)).fit(*blobs(gap=0.5))
    assert model.best_params_["n_neighbors"] == 5
    assert "the largest that was tried" in model.notes_[0]


@pytest.mark.parametrize("scaling", SCALINGS)
def test_no_space_finds_a_pattern_in_chance_labels(scaling):
    """With more columns than rows, a space that saw the scored rows would be perfect."""
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(100, 150)))
    table = table.with_columns(town=random.integers(0, 60, 100))
    model = classifier(scaling=scaling, columns={"town": "category"}).fit(table, np.arange(100) % 2)
    assert max(curve.mean.max() for curve in model.tuning_.curves) < 0.68


def test_a_telling_column_is_found_among_noise():
    X = np.random.default_rng(0).normal(size=(600, 30))
    y = np.abs(X[:, 7])
    assert AutoKNeighborsRegressor().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


def test_a_small_difference_between_correlated_columns_is_found():
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    X = random.normal(size=(400, 1)) + random.normal(0, 0.01, (400, 6))
    X[:, 0] += 0.06 * y
    assert AutoKNeighborsClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


def test_a_category_of_many_levels_is_used_in_few_axes():
    random = np.random.default_rng(0)
    shop = random.integers(0, 400, 3000)
    table = pl.DataFrame({"shop": [f"s{i}" for i in shop], "noise": random.normal(size=3000)})
    model = classifier(scaling=["standard", "weighted"]).fit(table[:2500], shop[:2500] % 2)
    assert model.score(table[2500:], shop[2500:] % 2) > 0.95
    assert model.embed(table).shape[1] < 5


def test_a_large_table_is_searched_on_a_sample(monkeypatch):
    for name, value in {"SEARCHED": 300, "QUERIES": 100}.items():
        monkeypatch.setattr(tuner, f"_MOST_{name}", value)
        monkeypatch.setattr(tuner, f"_FEWEST_{name}", value)
    table, y = blobs(2000)
    steps = []
    model = AutoKNeighborsClassifier().fit(table, y, progress=lambda *step: steps.append(step))
    assert model.tuning_.validation == "leave-one-out, on a sample of 100 rows"
    assert model.estimator_.n_samples_fit_ == 2000
    assert model.score(*blobs(seed=1)) > 0.94
    assert len({stage for stage, done, total in steps if done == total}) == 2


@pytest.mark.parametrize(
    ("cv", "description"),
    [
        (TimeSeriesSplit(3), "3 splits by TimeSeriesSplit"),
        (LeaveOneOut(), "leave-one-out"),
        ([(np.arange(0, 120, 2), np.arange(1, 120, 2))], "1 given split"),
    ],
)
def test_validation_by_a_splitter(cv, description):
    assert classifier(cv=cv).fit(*blobs()).tuning_.validation == description


def test_a_splitter_must_respect_the_groups():
    groups = np.arange(120) % 6
    assert len(classifier(cv=GroupKFold(3)).fit(*blobs(), groups).tuning_.best_curve.scores) == 3
    with pytest.raises(ValueError, match="cv splits a group"), pytest.warns(UserWarning):
        classifier(cv=KFold(3)).fit(*blobs(), groups)


def test_training_follows_the_true_slope():
    random = np.random.default_rng(0)
    points, y, groups = random.normal(size=(30, 3)), random.normal(size=(30, 2)), np.arange(30) // 2

    def loss(change):
        moved = points @ (np.eye(3) + change)
        shares = np.exp(-(oracle.minkowski(moved, moved) ** 2)) * (groups[:, None] != groups)
        return ((shares @ y / shares.sum(axis=1, keepdims=True) - y)[:10] ** 2).sum()

    slopes = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(9).reshape(9, 3, 3)]
    assert 4 * descent._gradient(points, y, groups, 10).ravel() == pytest.approx(slopes, rel=1e-5)


def test_columns_that_tell_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(1000, 12))
    y = X[:, 3] * X[:, 8] > 0
    assert AutoKNeighborsClassifier().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


def test_every_k_that_is_listed_is_tried():
    X = np.random.default_rng(0).normal(size=(700, 2))
    fixed = {"p": 2, "scaling": "none", "weights": "uniform"}
    ks = AutoKNeighborsRegressor(range(1, 601), **fixed).fit(X, X[:, 0]).tuning_.best_curve.ks
    assert ks.tolist() == list(range(1, 601))
