"""A score beside simple rivals, and the score of any estimator."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor, plot
from nearkin.auto import cross_predict, evaluate, honest_score, thresholds
from nearkin.report import render_report

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 8))
VALUES = X @ np.arange(8) + RANDOM.normal(size=400)
LABELS = np.where(VALUES > 5, "<b>", "low")
QUICK = {"scaling": "standard", "p": 2}


def test_a_linear_model_that_does_better_is_named():
    model = AutoKNeighborsRegressor(adjust=False, **QUICK)
    score = honest_score(model, X, VALUES)
    linear = honest_score(LinearRegression(), X, VALUES)
    assert score.baselines["linear"] == pytest.approx(linear.value, rel=0.02)
    assert score.baselines["constant"] == score.baseline == linear.baseline
    assert (score.beaten_by, linear.beaten_by) == (["linear"], [])
    assert "clearly worse than a linear model" in score.notes[-1]
    assert "It does clearly worse than a linear model" in render_report(model.fit(X, VALUES), score)


def test_a_fitted_model_is_set_beside_a_linear_one_of_its_rows():
    model = AutoKNeighborsClassifier(**QUICK).fit(X[:300], LABELS[:300])
    rival = LogisticRegression(C=4).fit(X[:300], LABELS[:300]).score(X[300:], LABELS[300:])
    score = evaluate(model, X[300:], LABELS[300:])
    assert score.baselines["linear"] == pytest.approx(rival, abs=0.021)


def test_along_time_the_last_value_is_a_rival():
    series = np.random.default_rng(1).normal(size=300).cumsum()
    order = np.random.default_rng(2).permutation(300)
    table = pl.DataFrame({"day": order, "noise": X[:300, 0]})
    score = honest_score(AutoKNeighborsRegressor(columns={"day": "time"}), table, series[order])
    days = order[score.rows]
    steps = series[days] - series[days - 1]
    assert score.baselines["last value"] == pytest.approx(np.sqrt(np.mean(steps**2)))
    assert "last value" in score.beaten_by


def test_any_estimator_gets_the_folds_of_an_automatic_model():
    table, groups = pl.DataFrame(X), np.arange(400) // 40
    y = np.array(list("aabbbaabab"))[groups]
    ours = honest_score(AutoKNeighborsClassifier(**QUICK), table, y, groups)
    theirs = honest_score(DummyClassifier(), table, y, groups)
    assert (theirs.method, theirs.baselines) == (ours.method, ours.baselines)
    assert theirs.rows.tolist() == ours.rows.tolist()
    assert honest_score(make_pipeline(StandardScaler(), LinearSVC()), table, LABELS).value > 0.9
    assert cross_predict(LogisticRegression(), X, LABELS).width == 3
    with pytest.raises(TypeError, match="classifier or regressor"):
        honest_score(StandardScaler(), X, y)


def test_f1_and_the_roc_curve_are_scikit_learns():
    score = honest_score(AutoKNeighborsClassifier(**QUICK), X, LABELS)
    expected = metrics.f1_score(score.actual, score.predicted, average=None)
    assert [each.f1 for each in score.per_class] == pytest.approx(expected)
    assert score.others["F1"] == pytest.approx(expected.mean())
    curve = metrics.roc_curve(score.actual == "<b>", score.proba[:, 0], drop_intermediate=False)
    np.testing.assert_allclose(score.roc_curve("<b>"), curve[:2])
    drawn = plot.roc_curve(score, ax=Figure().add_subplot()).lines[-1].get_xydata()
    np.testing.assert_allclose(drawn.T, curve[:2])


def test_results_show_as_tables_in_a_notebook_and_labels_stay_text():
    model = AutoKNeighborsClassifier(**QUICK).fit(X, LABELS)
    score = honest_score(model, X, LABELS)
    first = score.to_frame().row(0)
    assert first == ("this model", "accuracy", score.value, *score.interval)
    for result in score, thresholds(score), model.assess(X[:20]), model.tuning_:
        assert "<table" in result._repr_html_() and "<b>" not in result._repr_html_()


def test_other_estimators_may_take_texts_or_sparse_rows():
    texts = [f"row {i} of the table is {label}" for i, label in enumerate(VALUES > 0)]
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    assert honest_score(pipeline, texts, VALUES > 0).value > 0.95
    assert honest_score(LogisticRegression(), sparse.csr_matrix(X), LABELS).value > 0.9
