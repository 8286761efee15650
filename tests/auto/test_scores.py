"""The honest score: its rows, its figures and its intervals."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import GroupKFold, PredefinedSplit, TimeSeriesSplit

from nearkin import AutoKNeighborsClassifier, KNeighborsClassifier
from nearkin.auto import evaluate, honest_score
from nearkin.evaluation.confidence import root_mean_interval, share_interval
from nearkin.fitting import nested
from tests.auto.tables import blobs, classifier, mixed, regressor


def test_a_scored_rows_label_has_no_part_in_its_prediction():
    table, y, _ = mixed()
    model = AutoKNeighborsClassifier(cv=PredefinedSplit([-1] * 100 + [0] * 50))
    flipped = np.r_[y[:100], np.where(y[100:] == "low", "high", "low")]
    first, second = honest_score(model, table, y), honest_score(model, table, flipped)
    assert first.rows.tolist() == list(range(100, 150))
    assert np.array_equal(first.confidence, second.confidence)
    assert first.value == pytest.approx(1 - second.value)
    assert not hasattr(model, "estimator_")


def test_figures_for_classes():
    table, y = blobs(gap=1.5)
    y[:12] = "tiny"
    score = honest_score(classifier(), table, y)
    assert np.array_equal(score.actual, y)
    assert score.value == metrics.accuracy_score(y, score.predicted)
    assert (score.baseline, score.baseline_name) == (0.5, "always answering 'big'")
    assert np.array_equal(score.confusion, metrics.confusion_matrix(y, score.predicted))
    recalls = metrics.recall_score(y, score.predicted, average=None)
    assert [own.recall for own in score.per_class] == pytest.approx(recalls)
    assert score.others["balanced accuracy"] == pytest.approx(recalls.mean())
    wilson = stats.binomtest(round(120 * score.value), 120).proportion_ci(method="wilson")
    assert wilson.low - 0.03 < score.interval[0] < wilson.low
    assert wilson.high < score.interval[1] < wilson.high + 0.03
    fixed = evaluate(classifier().fit(*blobs(gap=1.5, seed=1)), table, y)
    wilson = stats.binomtest(round(120 * fixed.value), 120).proportion_ci(method="wilson")
    assert fixed.interval == pytest.approx(tuple(wilson))
    sureness = [mistake.confidence for mistake in score.mistakes]
    assert sureness == sorted(score.confidence[score.predicted != y], reverse=True)[:20]
    few = honest_score(classifier(n_neighbors=4), table, y).mistakes[0]
    assert few.shares[y[few.neighbors] == few.predicted].sum() == pytest.approx(
        few.confidence, abs=0.006
    )
    assert json.loads(json.dumps(score.to_dict(), allow_nan=False))["n_rows"] == 120


def test_figures_for_values():
    table, _, y = mixed()
    score = honest_score(regressor(), table, y)
    assert score.value == pytest.approx(metrics.root_mean_squared_error(y, score.predicted))
    assert score.baseline == pytest.approx(y.std())
    assert score.others["R²"] == pytest.approx(metrics.r2_score(y, score.predicted))
    assert score.others["MAE"] == pytest.approx(metrics.mean_absolute_error(y, score.predicted))
    assert score.interval[0] < score.value < score.interval[1] < score.baseline


@pytest.mark.parametrize("rows_each", [1, 10])
def test_intervals_cover_the_truth_about_95_times_in_100(rows_each):
    random, clusters = np.random.default_rng(0), np.repeat(np.arange(60), rows_each)
    covered = []
    for _ in range(300):
        errors = (random.normal(size=60)[clusters] + random.normal(size=len(clusters))) / 2**0.5
        low, high = share_interval(errors < stats.norm.ppf(0.8), clusters)
        least, most = root_mean_interval(errors**2, clusters)
        covered.append((low <= 0.8 <= high, least <= 1 <= most))
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_a_large_table_is_scored_on_one_part(monkeypatch):
    monkeypatch.setattr(nested, "_MOST_NESTED_ROWS", 100)
    assert honest_score(classifier(), *blobs(200)).n_rows == 200  # one part has too few cases
    monkeypatch.setattr(nested, "_FEW_CASES", 100)
    score = honest_score(classifier(), *blobs(200))
    assert [own.n_rows for own in score.per_class] == [20, 20]
    assert not {row for m in score.mistakes for row in m.neighbors} & set(score.rows)
    assert score.method == "40 rows, set apart before any choice"


def test_the_score_does_not_depend_on_row_order():
    table, y = blobs(gap=1)
    first, second = (honest_score(classifier(), table[::s], y[::s]) for s in (1, -1))
    assert first.to_dict() == second.to_dict()


def test_a_time_series_is_scored_only_from_its_past():
    table, y = blobs(gap=1)
    score = honest_score(classifier(cv=TimeSeriesSplit(3)), table, np.roll(y, 15))
    assert score.rows.tolist() == list(range(30, 120))
    assert all(m.neighbors.max() < m.row for m in score.mistakes)


@pytest.mark.parametrize("cv", [None, 2, GroupKFold(2)])
def test_two_groups_are_enough(cv):
    score = honest_score(classifier(cv=cv), *blobs(), groups=np.arange(120) % 2)
    assert score.value > 0.9


def test_evaluate_counts_an_unseen_label_as_wrong():
    model, (table, y) = classifier().fit(*blobs(gap=9)), blobs(gap=9, seed=1)
    y[:6] = "new"
    score = evaluate(model, table, y)
    assert score.value == 0.95
    assert "6 ('new')" in score.notes[0]


def test_evaluate_matches_labels_that_a_spreadsheet_respelt():
    table, y = blobs(gap=9)
    model = classifier().fit(table, np.where(y == "big", "007", "008"))
    score = evaluate(model, table, pl.Series(np.where(y == "big", 7, 8)))
    assert score.value == 1
    assert "equal a training row" in score.notes[0]


def test_evaluate_takes_a_plain_model():
    model, (table, y) = KNeighborsClassifier().fit(*blobs(gap=1)), blobs(gap=1, seed=1)
    assert evaluate(model, table, y).value == model.score(table, y)


def test_the_interval_covers_errors_with_a_long_tail():
    """Student's interval alone holds about six times in ten."""
    random, rows = np.random.default_rng(0), np.arange(200)
    squares = np.exp(2 * 1.2 * random.normal(size=(200, 200)))
    intervals = np.array([root_mean_interval(own, rows) for own in squares])
    truth = np.exp(1.2**2)
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.9
    assert np.median(intervals[:, 1]) < 4 * truth


def test_a_skewed_target_gets_a_note_and_a_fair_verdict():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2))
    y = np.exp(X[:, 0] + 0.3 * random.normal(size=1000))
    score = honest_score(regressor(), X, y)
    assert "lower estimate" in score.notes[0]
    assert score.standing == "better"
    assert honest_score(regressor(), X, X[:, 0] + random.normal(size=1000)).remarks == []
    assert honest_score(regressor(), X, random.permutation(y)).standing != "better"
