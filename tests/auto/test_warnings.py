"""Predictions say when they are guesses, and are quiet otherwise."""

import multiprocessing
import os
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from nearkin.auto import PredictionWarning, cross_predict, evaluate, honest_score
from tests.auto.tables import blobs, classifier, mixed, regressor


def flagged(model, X, kind):
    return {flag.column: flag.rows for flag in model.assess(X).flags if flag.kind == kind}


@pytest.fixture(scope="module")
def model():
    return classifier().fit(*mixed(400)[:2])


def test_an_unseen_category_is_named_with_its_column(model):
    new = mixed(3, seed=1)[0].with_columns(colour=pl.Series(["RED", "mauve", "blue"]))
    found = model.assess(new)
    assert found.warnings.tolist() == ["", "unseen value 'mauve' in 'colour'", ""]
    assert found.far.tolist() == [False, True, False]
    assert model.assess(new[1]).warnings[0] == found.warnings[1]
    assert "colour = mauve" in str(model.explain(new)[1])
    with pytest.warns(PredictionWarning, match=r"'colour' in 1 of 3 rows \('mauve'\)"):
        model.predict(new)


def test_where_new_categories_are_usual_only_an_excess_is_flagged():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=900), "shop": [f"s{i}" for i in rng.zipf(1.5, 900)]})
    model, new = regressor().fit(table[:600], table["x"][:600]), table[600:]
    assert not new["shop"].is_in(table["shop"][:600].to_list()).all()
    assert not flagged(model, new, "unseen")
    renamed = new.with_columns(shop="no. " + pl.col("shop"))
    assert flagged(model, renamed, "unseen") == {"shop": list(range(300))}


@pytest.mark.parametrize("name", ["size", "count", "colour", "sold", "day"])
def test_a_wholly_blank_column_is_named_even_if_it_had_gaps(model, name):
    new = mixed(30, seed=1)[0].with_columns(pl.lit(None).alias(name))
    assert all(f"no value in {name!r}" in said for said in model.assess(new).warnings)
    with pytest.warns(PredictionWarning, match=f"{name!r} in 30 of 30 rows"):
        model.predict(new)


def test_a_nearly_blank_row_is_flagged_among_rows_with_the_usual_gaps():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((500, 40)) < 0.1, np.nan, rng.normal(size=(500, 40)))
    model = regressor().fit(X[:400], rng.normal(size=400))
    X[407, 1:] = np.nan
    assert np.flatnonzero(model.assess(X[400:]).warnings).tolist() == [7]


def test_ordinary_rows_are_quiet(model):
    assert (model.assess(mixed(3000, seed=2)[0]).warnings != "").mean() < 0.005
    with warnings.catch_warnings(action="error"):
        model.predict(mixed(50, seed=3)[0])


@pytest.mark.parametrize("scaling", ["robust", "weighted"])
def test_a_shift_of_ten_deviations_is_far_whatever_the_space_makes_of_it(scaling):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(900, 5))
    for X, columns in ((np.exp(1.5 * normal), slice(None)), (normal, 4)):
        model, new = classifier(scaling=scaling).fit(X[:400], normal[:400, 0] > 0), X[400:].copy()
        assert model.assess(new).far.mean() < 0.01
        new[:, columns] += 10 * X[:400, columns].std(axis=0)
        assert model.assess(new).far.mean() > 0.95
    assert list(flagged(model, new, "stray")) == ["x4"]


def test_a_column_in_a_smaller_unit_is_named_though_no_value_is_far():
    X = np.random.default_rng(0).uniform(20, 100, (330, 3))
    model = regressor().fit(X[:300], X[:300, 0])
    assert not model.assess(X[300:]).flags
    with pytest.warns(PredictionWarning, match="check the unit: 'x1' in 30 of 30 rows"):
        model.predict(X[300:] / [1, 1000, 1])


def test_later_dates_are_ordinary(model):
    new = mixed(200, seed=1)[0].with_columns(pl.col("day") + pl.duration(days=900))
    assert "day" not in {flag.column for flag in model.assess(new).flags}


def test_training_rows_are_told_from_rows_that_equal_them_by_chance(model):
    with pytest.warns(PredictionWarning, match="100 of 100 rows are in the training.*cross_pre"):
        model.predict(mixed(400)[0][:100])
    coarse = np.random.default_rng(0).integers(0, 3, (600, 2))
    model = regressor().fit(coarse[:300], np.arange(300.0))
    assert not flagged(model, coarse[300:], "trained")
    assert flagged(model, coarse[:300][::-1], "trained")


def test_cross_fitted_answers_owe_nothing_to_the_rows_own_label():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 60)), rng.choice(["a", "b"], 100)
    model = classifier(scaling="projected", n_neighbors=5).fit(X, y)
    assert (model.estimator_.predict(None) == y).mean() > 0.75
    answers = cross_predict(model, X, y)
    assert (answers["prediction"].to_numpy() == y).mean() < 0.65
    assert answers["prediction"].to_list() == honest_score(model, X, y).predicted.tolist()
    assert np.allclose(answers["probability_a"] + answers["probability_b"], 1)


def test_every_row_of_a_large_table_is_cross_fitted():
    table, y = blobs(5200, gap=12)
    answers = cross_predict(classifier(n_neighbors=3, weights="uniform"), table, y)
    assert answers["prediction"].to_list() == y.tolist()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_auc_and_log_loss_are_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, 400)
    X = rng.normal(size=(400, 2)) + y[:, None]
    model = classifier(n_neighbors=7, weights="uniform").fit(X[:200], y[:200])
    score, proba = evaluate(model, X[200:], y[200:]).to_dict(), model.assess(X[200:]).proba
    shares = proba[:, 1] if n_classes == 2 else proba
    assert score["auc"] == pytest.approx(roc_auc_score(y[200:], shares, multi_class="ovr"))
    assert score["log_loss"] == pytest.approx(log_loss(y[200:], proba))


def test_a_rare_class_is_judged_by_its_ranking():
    rng = np.random.default_rng(0)
    X, luck = rng.normal(size=(800, 2)), rng.random(800)
    assert honest_score(classifier(), X, luck < 0.25 * (X[:, 0] > 0.85)).standing == "ranks"
    assert honest_score(classifier(), X, luck < 0.05).standing == "unclear"


def test_evaluate_refuses_labels_that_are_all_unknown(model):
    table, y, _ = mixed(30, seed=1)
    with pytest.raises(ValueError, match=r"None of the labels.*'low\.'.*'low'"):
        evaluate(model, table, np.char.add(y, "."))


def _predict_in_child(model, X, pipe):
    try:
        pipe.send(model.predict(X).tolist())
    except RuntimeError as error:
        pipe.send(str(error))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_answers_or_is_told_to_spawn(model):
    table, y = blobs()
    of_numbers = classifier().fit(table.to_numpy(), y), table.to_numpy() * [1, 100]
    context, said = multiprocessing.get_context("fork"), []
    for own, X in (of_numbers, (model, mixed(5, seed=1)[0])):
        ours, theirs = context.Pipe()
        child = context.Process(target=_predict_in_child, args=(own, X, theirs))
        child.start()
        said.append(ours.recv() if ours.poll(60) else "hangs")
        child.kill()
        child.join()
    assert said[0] == of_numbers[0].assess(of_numbers[1]).predictions.tolist()
    assert "spawn" in said[1] or said[1] == model.predict(X).tolist()
