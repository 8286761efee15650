"""Costs, class weights and sample weights, in the fit, the score and the file."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import nearkin
from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor, KNeighborsClassifier
from nearkin.auto import evaluate, honest_score
from nearkin.evaluation import never_predicted, thresholds

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")
QUICK = {"scaling": "standard", "p": 2}


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, np.where(rng.random(n_rows) < 0.25 / (1 + np.exp(3 - 3 * X[:, 0])), "bad", "ok")


(X, Y), (NEW, NEW_Y) = loans(900, 0), loans(500, 1)
WEIGHTS = np.random.default_rng(2).uniform(0.2, 3, len(Y))


@pytest.mark.parametrize("scaling", ["standard", None])
def test_costs_pick_the_cheapest_class_by_the_same_probabilities(scaling):
    model = AutoKNeighborsClassifier(scaling=scaling, costs={"bad": 11}).fit(X[:400], Y[:400])
    proba, predicted = model.predict_proba(NEW), model.predict(NEW)
    clear = np.abs(proba[:, 0] - 1 / 12) > 1e-9
    assert np.array_equal((predicted == "bad")[clear], (proba[:, 0] > 1 / 12)[clear])
    assert 20 < (predicted == "bad").sum() < 400
    assert [each.prediction for each in model.explain(NEW[:40])] == predicted[:40].tolist()
    assert all(each.outcomes[0].costs for each in model.explain())
    assert np.array_equal(model.set_params(costs=None).predict_proba(NEW), proba)


def test_an_empty_row_gets_the_answer_that_is_cheapest_on_average():
    model = AutoKNeighborsClassifier(**QUICK, costs={"bad": 99}).fit(X, Y)
    assert model.predict([[np.nan, np.nan]]).tolist() == ["bad"]


def test_weights_multiply_votes_and_losses():
    model = AutoKNeighborsClassifier(15, weights="uniform", scaling="none", p=2)
    model.set_params(class_weight={"bad": 6}).fit(X, Y, sample_weight=WEIGHTS)
    plain = KNeighborsClassifier(15, class_weight={"bad": 6}).fit(X, Y, WEIGHTS)
    assert np.array_equal(model.predict(NEW), plain.predict(NEW))
    losses = 2 * (plain.predict_proba(None)[:, 0] - (Y == "bad")) ** 2
    weighted = np.average(losses, weights=WEIGHTS * np.where(Y == "bad", 6, 1))
    assert model.tuning_.best_curve.loss[0] == pytest.approx(weighted, rel=0.02)
    assert losses.mean() != pytest.approx(weighted, rel=0.1)


@pytest.mark.parametrize("scaling", ["weighted", None])
def test_rows_of_weight_zero_have_no_say_and_keep_their_numbers(scaling, tmp_path):
    counts, y = np.arange(150) % 3 > 0, X[:150, 0] * X[:150, 1]
    model = AutoKNeighborsRegressor(scaling=scaling)
    without = model.fit(X[:150][counts], y[counts], sample_weight=1).predict(NEW)
    model.fit(X[:150], np.where(counts, y, 1e6), sample_weight=counts)
    assert model.predict(NEW) == pytest.approx(without)
    assert all(n.row % 3 for each in model.explain() for n in each.neighbors)
    nearkin.save(model, tmp_path / "m")
    assert np.array_equal(nearkin.load(tmp_path / "m").predict(NEW), model.predict(NEW))


def test_given_splits_skip_rows_of_weight_zero():
    model = AutoKNeighborsRegressor(**QUICK, cv=[(np.arange(60), np.arange(60, 90))])
    model.fit(X[:90], X[:90, 0], sample_weight=np.arange(90) % 3)
    assert model.tuning_.best_curve.fold_sizes.sum() == 20


def test_the_file_keeps_costs_and_weights(tmp_path):
    model = AutoKNeighborsClassifier(**QUICK, class_weight={1: 2}, costs=np.array([[0, 1], [5, 0]]))
    nearkin.save(model.fit(X, (Y == "bad") * 1, sample_weight=WEIGHTS), tmp_path / "m")
    loaded = nearkin.load(tmp_path / "m")
    assert (loaded.class_weight, loaded.costs) == ({1: 2}, [[0, 1], [5, 0]])
    assert np.array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert np.array_equal(loaded.predict(NEW), model.predict(NEW))


def test_a_weighted_score_is_scikit_learns():
    model = AutoKNeighborsClassifier(**QUICK, costs={"bad": 9})
    score = honest_score(model, X, Y, sample_weight=WEIGHTS)
    pair, weighted = (Y, score.predicted), {"sample_weight": WEIGHTS}
    assert score.value == pytest.approx(metrics.accuracy_score(*pair, **weighted))
    assert score.auc == pytest.approx(metrics.roc_auc_score(Y, score.proba[:, 1], **weighted))
    found = metrics.precision_recall_fscore_support(*pair, **weighted)
    assert [(c.precision, c.recall) for c in score.per_class] == pytest.approx(np.c_[found[:2]])
    counts = metrics.confusion_matrix(*pair, **weighted) / WEIGHTS.sum()
    assert score.cost.value == pytest.approx(9 * counts[0, 1] + counts[1, 0])
    assert score.cost.baseline == pytest.approx(9 * counts[0].sum())

    y = 9 + X[:, 0] + X[:, 1] ** 2
    score = honest_score(AutoKNeighborsRegressor(**QUICK), X, y, sample_weight=WEIGHTS)
    pair = y, score.predicted
    assert score.value == pytest.approx(metrics.root_mean_squared_error(*pair, **weighted))
    expected = metrics.mean_absolute_percentage_error(*pair, **weighted)
    assert score.others["MAPE"] == pytest.approx(expected)


def test_a_matrix_of_costs_survives_a_fold_that_lacks_a_class():
    model = AutoKNeighborsClassifier(**QUICK, costs=[[0, 3, 3], [5, 0, 5], [1, 1, 0]])
    score = honest_score(model, X[:99], ["alone", *Y[1:99]])
    misses = metrics.confusion_matrix(score.actual, score.predicted) * (1 - np.eye(3))
    assert score.cost.value == pytest.approx(misses.sum(axis=1) @ [3, 5, 1] / 99)


def test_balanced_weights_find_a_class_that_was_never_predicted():
    plain, balanced = (
        honest_score(AutoKNeighborsClassifier(60, **QUICK, class_weight=how), X, Y)
        for how in (None, "balanced")
    )
    assert "--cost bad=" in never_predicted(plain)[0]
    assert balanced.per_class[0].recall > 0.6
    assert never_predicted(balanced) == []


def test_each_threshold_is_what_its_cost_would_give():
    model = AutoKNeighborsClassifier(**QUICK, weights="gaussian", costs={"bad": 7}).fit(X, Y)
    table, is_bad = thresholds(evaluate(model, NEW, NEW_Y)), NEW_Y == "bad"
    assert (table.label, table.share) == ("bad", is_bad.mean())
    assert [line.miss_cost for line in table.lines if line.in_use] == [7]
    assert len(table.lines) > 2
    for line in table.lines:
        flagged = model.set_params(costs={"bad": line.miss_cost}).predict(NEW) == "bad"
        missed, alarms = (is_bad & ~flagged).sum(), (flagged & ~is_bad).sum()
        assert (line.missed, line.false_alarms) == (missed, alarms)
        assert line.cost == pytest.approx((7 * missed + alarms) / len(NEW))
        assert line.lift == pytest.approx(is_bad[flagged].mean() / is_bad.mean())
    assert sum(band.n_rows * band.actual for band in table.calibration) == pytest.approx(
        is_bad.sum()
    )


@pytest.mark.parametrize(
    ("parameters", "weights", "message"),
    [
        ({"costs": {"Bad": 2}}, None, "costs names"),
        ({"class_weight": "even"}, None, "class_weight"),
        ({}, -WEIGHTS, "not negative"),
        ({}, WEIGHTS[:5], "shape"),
        ({}, 0 * WEIGHTS, "weight of zero"),
    ],
)
def test_bad_weights_are_refused(parameters, weights, message):
    with pytest.raises(ValueError, match=message):
        AutoKNeighborsClassifier(**parameters).fit(pl.DataFrame(X), Y, sample_weight=weights)


def test_drift_is_found_though_the_first_rows_have_no_weight():
    rng, days = np.random.default_rng(0), np.arange(300)
    table = pl.DataFrame({"day": np.datetime64("2024-01-01") + days, "x": rng.normal(size=300)})
    model, walk = AutoKNeighborsRegressor(**QUICK), rng.normal(size=300).cumsum()
    score = honest_score(model, table, walk, sample_weight=days >= 60)
    assert "predicted from earlier rows" in score.method


def test_the_baseline_of_new_rows_is_the_weighted_training_mean():
    X, _ = loans(200, 0)
    y, weights = X[:, 0], np.where(X[:, 0] > 0, 9.0, 1.0)
    model = AutoKNeighborsRegressor(**QUICK).fit(X[:100], y[:100], sample_weight=weights[:100])
    guess = np.full(100, np.average(y[:100], weights=weights[:100]))
    expected = metrics.root_mean_squared_error(y[100:], guess)
    assert evaluate(model, X[100:], y[100:]).baseline == pytest.approx(expected)
