"""The boosters: their trees against plain arithmetic, and what they learn."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from nearkin.spaces import boosting
from nearkin.spaces.boosting import BoosterRows, train_boosters
from nearkin.tabular import Margins
from nearkin.training import k_folds
from tests.auto.tables import mixed, problem_of


def train(problem, **settings):
    """One booster, and its split."""
    split = k_folds(problem, 5)[0]
    fields = np.flatnonzero(problem.encoding.kinds != "missing")
    return train_boosters(problem, [BoosterRows(fields, *split)], 1, **settings)[0], split


def leaves_of(booster, cells):
    """The leaf of each row in each tree, found the slow way."""
    (fields, edges, starts, code_bins), (splits, masks, _) = booster
    bins = []
    for j, values in enumerate(cells[:, fields].T):
        own = code_bins[starts[j] : starts[j + 1]]
        if len(own) > 1:
            bins.append(own[np.minimum(values, len(own) - 1).astype(int)])
        else:
            bins.append(
                np.where(np.isnan(values), own[0], (edges[j] < values[:, None]).sum(axis=1))
            )
    goes_right = masks[:, :, None] >> np.array(bins, np.uint64)[splits] & np.uint64(1)
    return (goes_right.astype(int) * 2 ** np.arange(splits.shape[1])[:, None]).sum(axis=1)


@settings(max_examples=5)
@given(st.integers(0, 999), st.sampled_from([0, 2, 5]))
def test_margins_are_sums_of_leaves_and_split_among_the_fields_that_differ(seed, n_classes):
    table, _, values = mixed(200, seed)
    y = np.argsort(np.argsort(values)) * n_classes // 200 if n_classes else values
    problem = problem_of(table, y)
    booster, _ = train(problem, n_trees=200)
    margins, cells = Margins((booster,), 0.5), np.array(problem.cells)
    cells[:20, problem.encoding.kinds == "number"] = np.nan
    cells[20:40, problem.encoding.code_fields] = 1000

    pairs = zip(booster.trees.leaves.astype(float), leaves_of(booster, cells), strict=True)
    expected = 0.5 * sum(leaves[:, which] for leaves, which in pairs).T
    assert np.array_equal(margins.values(cells), expected)

    random = np.random.default_rng(seed)
    others = np.where(is_same := random.random(cells.shape) < 0.5, cells, cells[::-1])
    slopes = random.normal(size=expected.shape)
    parts = margins.split_changes(cells, others, slopes)
    change = (slopes * (expected - margins.values(others))).sum(axis=1)
    assert parts.sum(axis=1) == pytest.approx(change, abs=1e-9)
    assert not parts[is_same].any()


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_each_leaf_is_a_weighted_newton_step(n_classes):
    table, _, values = mixed(300)
    y = np.argsort(np.argsort(values)) * n_classes // 300 if n_classes else values
    problem, weights = problem_of(table, y), np.random.default_rng(0).uniform(0.1, 2, 300)
    booster, (rows, _) = train(replace(problem, weights=weights), n_trees=20)
    weights, targets = weights[rows] / weights[rows].mean(), problem.targets[rows]
    truth = np.eye(n_classes)[:, targets] if n_classes else targets[None]
    start = (truth @ weights + (n_classes and 1 / n_classes)) / (weights.sum() + 1)
    margins = np.tile(np.log(start) if n_classes else start, (len(rows), 1)).T
    rate = boosting._Budget.of(problem, 9).depth_and_rate(0)[1]

    which = leaves_of(booster, problem.cells[rows])
    for leaves, own in zip(booster.trees.leaves, which, strict=True):
        said = softmax(margins, axis=0) if n_classes else margins
        curvature = said * (1 - said) if n_classes else np.ones_like(said)
        members = np.eye(64)[own] * weights[:, None]
        steps = (truth - said) @ members / (curvature @ members + 5)
        assert leaves == pytest.approx(rate * steps[-len(leaves) :], rel=1e-3, abs=1e-5)
        margins[-len(leaves) :] += leaves[:, own]


def r_squared(table, y):
    problem = problem_of(table, y)
    booster, (_, test) = train(problem)
    errors = Margins((booster,)).values(problem.cells[test])[:, 0] - problem.targets[test]
    return 1 - np.mean(errors**2) / problem.targets[test].var()


def test_trees_find_an_interaction_a_gap_and_levels_few_or_many():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    assert r_squared(X, np.sign(X[:, 0] * X[:, 1])) > 0.85
    is_gap = random.random(4000) < 0.3
    assert r_squared(np.c_[np.where(is_gap, np.nan, X[:, 0]), X[:, 1:]], is_gap * 1.0) > 0.99
    for n_levels in (40, 300):
        levels = random.integers(0, n_levels, 4000)
        table = pl.DataFrame(X).with_columns(shop="shop " + pl.Series(levels).cast(pl.String))
        assert r_squared(table, random.normal(size=n_levels)[levels]) > 0.85


def test_noise_stops_the_trees_early():
    random = np.random.default_rng(0)
    booster, _ = train(problem_of(random.normal(size=(1000, 5)), random.normal(size=1000)))
    assert len(booster.trees.splits) <= 60


def test_a_long_table_is_learned_from_a_sample(monkeypatch):
    monkeypatch.setattr(boosting, "_MOST_ROWS", 300)
    X = np.random.default_rng(0).normal(size=(3000, 3))
    problem = problem_of(X, np.abs(X[:, 0]))
    rows = BoosterRows(np.arange(3), *k_folds(problem, 5)[0])
    changed = problem.targets.copy()
    changed[rows.train[:1000]] = 0
    boosters = [
        train_boosters(replace(problem, targets=targets), [rows], 1, 40)[0]
        for targets in (problem.targets, changed)
    ]
    assert np.array_equal(*(booster.trees.leaves for booster in boosters))
    assert r_squared(X, np.abs(X[:, 0])) > 0.9
