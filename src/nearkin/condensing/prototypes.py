"""Choosing the rows to keep, the rule to vote by, and the weights that restore the class shares."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.auto.trials import run_trial
from nearkin.core import WEIGHTINGS, Model, Rule, Searcher
from nearkin.core.prototypes import Selection, order_by_contents

#: In each round, the share of the kept rows that may be taken back, and that which is left.
_TAKEN_BACK, _LEFT = 0.05, 0.9
#: At the final size, this many rounds exchange fewer and fewer rows.
_LAST_ROUNDS = 45
#: Rows whose votes have no say in the selection until the rule has been chosen on them.
_HELD_OUT, _MOST_HELD_OUT = 0.15, 3000
_KS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28)
#: The sample that the classes' factors are fitted to, and the most that one may differ from 1.
_MOST_ROWS, _MOST_PROBABILITIES, _WIDEST_FACTOR = 20_000, 1 << 22, 20


class Prototypes(NamedTuple):
    rows: np.ndarray  # rising
    weights: np.ndarray | None  # of those rows
    rule: Rule


def choose_prototypes(
    model: Model, n_kept: int, n_jobs: int | None, progress: Callable[[int, int], object]
) -> Prototypes:
    """``progress`` is told the rounds done and the rounds in all."""
    order, searcher = order_by_contents(model), model.searcher
    shuffled = Searcher.of(searcher.rows[order], searcher.metric, searcher.params, n_jobs=n_jobs)
    model = Model(model.schema, shuffled, model.targets.take(order))
    everyone, sizes = np.arange(len(order)), [len(order)]
    while sizes[-1] > n_kept:
        sizes.append(max(int(_LEFT * sizes[-1]), n_kept))
    rounds = [(math.ceil(_TAKEN_BACK * size), size) for size in sizes[1:]]
    rounds += [(math.ceil(share * n_kept), n_kept) for share in _fading_shares()]
    held_out, queries = np.split(everyone, [min(math.ceil(_HELD_OUT * len(order)), _MOST_HELD_OUT)])

    progress(0, len(rounds))
    selection = Selection(model, n_jobs)
    for done, (n_back, n_left) in enumerate(rounds):
        if len(rounds) - done == _LAST_ROUNDS:
            selection.list_anew()
        if len(rounds) - done == _LAST_ROUNDS * 2 // 3:
            rule = _best_rule(model.restricted(selection.kept.copy(), n_jobs), held_out, n_jobs)
            queries = everyone
        selection.exchange(queries, n_back, n_left)
        progress(done + 1, len(rounds))

    weights = _weights(model.restricted(selection.kept, n_jobs), rule, n_jobs)
    kept = np.flatnonzero(selection.kept)
    kept = kept[np.argsort(order[kept])]
    return Prototypes(order[kept], None if weights is None else weights[kept], rule)


def _fading_shares() -> np.ndarray:
    return np.linspace(_TAKEN_BACK, 0, _LAST_ROUNDS, endpoint=False)


def _best_rule(model: Model, rows: np.ndarray, n_jobs: int | None) -> Rule:
    """The rule with the least Brier score or squared error on these rows."""
    targets = model.targets
    rules = [Rule(k, name) for k in _KS if k < model.searcher.n_eligible for name in WEIGHTINGS]
    if targets.classes:  # by their numbers, which can always be compared
        numbers = np.arange(len(targets.classes[0]))
        model = replace(model, targets=replace(targets, classes=[numbers]))
    _, losses = run_trial(
        model, model.searcher.left_out(rows), targets.values[rows, 0], rules, n_jobs
    )
    weights = None if targets.weights is None else targets.weights[rows]
    return rules[np.average(losses, axis=1, weights=weights).argmin()]


def _weights(model: Model, rule: Rule, n_jobs: int | None) -> np.ndarray | None:
    """Each row's weight, times a factor for its class that makes the mean probabilities right.

    The kept rows have other class shares than the table. A class's factor multiplies its share of
    each vote, so iterative proportional fitting needs only one search.
    """
    targets = model.targets
    if not targets.classes:
        return targets.weights
    n_classes, numbers = len(targets.classes[0]), targets.values[:, 0]
    weights = np.ones(len(numbers)) if targets.weights is None else targets.weights
    rows = np.arange(min(len(numbers), _MOST_ROWS, max(_MOST_PROBABILITIES // n_classes, 1000)))
    answers = model.answer(model.searcher.left_out(rows), [rule], "tallies", n_jobs)
    shares, own = answers.tallies[0][0], weights[rows] / weights[rows].mean()
    wanted, factors = np.bincount(numbers[rows], own, n_classes), np.ones(n_classes)
    for _ in range(50):
        given = factors * np.einsum("q,qc->c", own / np.einsum("qc,c->q", shares, factors), shares)
        # Half a row on each side steadies a class that has next to none in the sample.
        factors *= (wanted + 0.5) / (given + 0.5)
        factors = np.clip(factors / np.median(factors), 1 / _WIDEST_FACTOR, _WIDEST_FACTOR)
    return weights * factors[numbers]
