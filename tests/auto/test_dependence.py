"""Copies, drift and serial numbers must not flatter a score, and clean tables must lose nothing."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold

from nearkin.auto import evaluate, honest_score
from nearkin.columns.serials import are_serial
from nearkin.training import plan_validation
from nearkin.training.copies import find_copies
from nearkin.training.measurements import Measurements
from tests.auto.tables import blobs, classifier, mixed, problem_of, regressor, roles

N = 100


def copied(kind, random):
    """A table of copied rows, and each row's original."""
    own = np.repeat(np.arange(N), random.integers(1, 5, N) if "uneven" in kind else 3)
    fine, survey = random.normal(size=(N, 5))[own], random.integers(1, 6, (N, 12))[own]
    noise = random.normal(size=fine.shape)
    mistyped = np.where(np.arange(12) == random.integers(0, 12, (len(own), 1)), 3, survey)
    table = {
        "survey": survey,
        "uneven survey": survey[:, :5],
        "uneven words": np.array(list("abcdef"))[survey[:, :7]],
        "uneven ticks": survey > 2,
        "coarse": survey[:, :3],
        "mixed": mixed(N)[0].drop("id")[own],
        "readings": fine + 0.05 * noise,
        "uneven readings": np.exp(fine + 0.01 * noise),
        "another noise column": np.c_[fine, noise[:, 0]],
        "readings and a noise column": np.c_[fine + 0.02 * noise, random.random(len(own))],
        "mistyped": mistyped,
        "blanks": np.where(random.random(survey.shape) < 0.04, np.nan, survey),
    }[kind]
    return table, own


@pytest.mark.parametrize(
    "kind",
    [
        *("survey", "uneven survey", "uneven words", "uneven ticks", "coarse", "mixed", "readings"),
        *("uneven readings", "another noise column", "readings and a noise column"),
        *("mistyped", "blanks"),
    ],
)
def test_copies_with_chance_labels_score_as_chance(kind):
    random = np.random.default_rng(0)
    table, own = copied(kind, random)
    y = random.permutation(N)[own] % 2
    score = honest_score(classifier(), table, y)
    assert score.value < 0.66  # three standard errors above a half
    assert score.interval[1] - score.interval[0] > 0.13  # of 100 rows, not of 300
    model = classifier().fit(table, y)
    assert "copies" in model.notes_[0]
    assert max(curve.mean.max() for curve in model.tuning_.curves) < 0.72


def test_copies_do_not_flatter_a_regression():
    random = np.random.default_rng(0)
    table, own = copied("readings", random)
    y = random.normal(size=N)[own] + random.normal(0, 0.5, len(own))
    assert honest_score(regressor(), table, y).others["R²"] < 0.1


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_an_oversampled_class_is_not_found_by_its_copies(jitter):
    random = np.random.default_rng(0)
    rows = np.r_[:300, random.integers(0, 20, 260)]
    X = random.normal(size=(300, 5))[rows] + random.normal(0, jitter, (560, 5))
    assert honest_score(classifier(), X, rows < 20).value < 0.62


@pytest.mark.parametrize("kind", ["survey", "mixed", "readings", "another noise column"])
@pytest.mark.parametrize("n_sampled", [1000, 150])
def test_each_row_gets_the_group_of_its_original(kind, n_sampled, monkeypatch):
    monkeypatch.setattr(Measurements, "sample_size", property(lambda t: min(n_sampled, len(t))))
    table, own = copied(kind, np.random.default_rng(1))
    problem = problem_of(table, own % 2)
    is_code = problem.encoding.kinds == "code"
    fields = np.array([span.start for _, span in problem.encoding])
    groups = find_copies(Measurements.of(problem.cells, problem.order, fields, is_code[fields]))
    assert len(set(zip(groups, own[problem.order], strict=True))) == N
    assert groups.max() + 1 >= 0.95 * N


@pytest.mark.parametrize("cv", [None, "loo", 4, 0.3, KFold(3, shuffle=True, random_state=0)])
def test_copies_are_on_one_side_of_any_split(cv):
    table, own = copied("survey", np.random.default_rng(0))
    for train, test in plan_validation(problem_of(table, own % 2), cv).splits:
        assert not np.isin(own[test], own[train]).any()


def test_copies_in_different_groups_are_on_one_side_too():
    table, own = copied("survey", np.random.default_rng(0))
    groups = np.arange(len(own)) % 17
    for train, test in plan_validation(problem_of(table, own % 2, groups), None).splits:
        assert not np.isin(own[test], own[train]).any()
        assert not np.isin(groups[test], groups[train]).any()


@pytest.mark.parametrize("kind", ["coarse", "skewed", "one-hot", "sparse", "clusters", "cells"])
def test_rows_that_are_alike_by_chance_lose_nothing(kind):
    random = np.random.default_rng(0)
    codes, ticks = random.integers(0, 3, (400, 3)), random.random((400, 5)) < 0.2
    cluster, noise = random.integers(0, 12, 400), random.normal(size=(400, 5))
    X, y = {
        "coarse": (codes, codes.sum(axis=1) % 2),
        "skewed": (ticks, ticks.sum(axis=1) % 2),
        "one-hot": (np.eye(3)[codes].reshape(400, 9), codes.sum(axis=1) % 2),
        "sparse": (ticks * np.exp(noise), ticks[:, 0]),
        "clusters": (random.normal(size=(12, 5))[cluster] + 0.02 * noise, cluster % 2),
        "cells": (np.c_[codes, noise[:, 0]], codes[:, 0] % 2),
    }[kind]
    model = classifier().fit(X, y)
    notes = [note for note in model.notes_ if "gives the target away" not in note]
    assert (model.tuning_.validation, notes) == ("leave-one-out", [])
    assert honest_score(classifier(), X, y).value > 0.93


def days(n_rows=300, seed=0):
    """A table with a row a day, and noise to make targets of."""
    x, other, noise = np.random.default_rng(seed).normal(size=(3, n_rows))
    day = np.datetime64("2023-01-01") + np.arange(n_rows)
    return pl.DataFrame({"x": x, "day": day, "other": other}), noise


def test_the_score_with_shuffled_folds_keeps_a_given_k():
    table, noise = days()
    y = noise.cumsum()
    shuffled = honest_score(regressor(n_neighbors=1), table, y).shuffled
    plain = honest_score(regressor(n_neighbors=1, cv=10), table, y).value
    assert shuffled == pytest.approx(plain, rel=0.06)


def test_a_random_walk_is_scored_from_its_past_in_any_row_order():
    table, noise = days(350)
    y, rows = noise.cumsum(), np.random.default_rng(0).permutation(300)
    score = honest_score(regressor(), table[rows], y[rows])
    assert all((rows[m.neighbors] < rows[m.row]).all() for m in score.mistakes)
    assert score.shuffled < score.value / 1.5
    assert f"shuffled folds: {score.shuffled:.4g}" in str(score)
    assert score.value == pytest.approx(honest_score(regressor(), table[:300], y[:300]).value)

    model = regressor().fit(table[rows], y[rows])
    assert "drifts along 'day'" in model.notes_[0]
    assert "periods of 'day'" in model.tuning_.validation
    assert score.interval[0] < evaluate(model, table[300:], y[300:]).value < score.interval[1]


def test_a_rule_that_changes_is_drift_and_the_right_date_is_found():
    table, noise = days()
    table = table.with_columns(born=table["day"].shuffle(seed=0))
    y = (table["x"].to_numpy() > 0) ^ (np.arange(300) > 170)
    assert problem_of(table, y).timeline.name == "day"
    assert problem_of(table, noise.cumsum(), cv=5).timeline is None


@pytest.mark.parametrize("seed", range(5))
def test_dates_without_drift_lose_nothing(seed):
    table, noise = days(seed=seed)
    y = table["x"].to_numpy() + 0.5 * noise + (np.arange(300) % 7 > 4)
    assert problem_of(table, y).timeline is None
    assert problem_of(table, y > 0).timeline is None


@pytest.mark.parametrize("times", [days()[0]["day"], np.arange(300), np.arange(300) // 100 / 2])
def test_a_given_time_is_followed_unless_cv_is_given_too(times):
    table, noise = days()
    table, told = table.with_columns(day=times), {"day": "time"}
    score, day = honest_score(regressor(columns=told), table, noise), table["day"].to_numpy()
    assert all((day[m.neighbors] < day[m.row]).all() for m in score.mistakes)
    assert regressor(columns=told).fit(table, noise).used_columns_ == table.columns
    assert honest_score(regressor(columns=told, cv=5), table, noise).shuffled is None


def test_groups_that_go_on_through_time_are_kept_apart_as_well():
    table, noise = days()
    groups = np.arange(300) % 10
    problem = problem_of(table, noise, groups, columns={"day": "time"})
    splits = plan_validation(problem, None).splits
    assert len(splits) == 5
    for train, test in splits:
        assert train.max() < test.min()
        assert not np.isin(groups[test], groups[train]).any()


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"word": "time"}, "'word' must hold dates or numbers"),
        ({"one": "time"}, "no row is later"),
        ({"day": "time", "x": "time"}, "Only one column can be the time"),
    ],
)
def test_a_time_that_cannot_order_the_rows_is_refused(told, message):
    table, noise = days()
    with pytest.raises(ValueError, match=message):
        regressor(columns=told).fit(table.with_columns(word=pl.lit("a"), one=1), noise)


ROWS = np.arange(300)


@pytest.mark.parametrize(
    "tickets",
    [
        np.r_[0, ROWS[:-1]],
        np.r_[ROWS[:150], 7000 + ROWS[:150]],
        np.sort(np.r_[ROWS[:220], ROWS[:160:2]]),
        ROWS // 3,
        np.random.default_rng(0).integers(1, 4, 300).cumsum(),
        np.random.default_rng(0).integers(200, 900, 300).cumsum(),
    ],
)
@pytest.mark.parametrize("name", ["ticket", "day"])
def test_a_serial_number_in_class_order_is_left_out(tickets, name):
    table, y = blobs(300, gap=0)
    table = table.with_columns(pl.Series(name, tickets))
    assert roles(classifier().fit(table, y))[name] == "id"
    assert honest_score(classifier(), table, y).value < 0.6


@pytest.mark.parametrize("n_rows", [20, 60, 300, 3000])
def test_measurements_are_seldom_taken_for_serial_numbers(n_rows):
    random = np.random.default_rng(0)
    spreads = 10 ** random.uniform(0.5, 6, 200)
    columns = [s * draw(size=n_rows) for s in spreads for draw in (random.random, random.lognormal)]
    assert np.mean([are_serial(values.round()) for values in columns]) <= 0.01
