"""Condensing a model: the rows to keep, the rule to vote by, and weights for the class shares."""

import math
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.columns import take_rows
from nearkin.core import WEIGHTINGS, Model, Rule, Targets
from nearkin.fitting.trials import as_curves, run_trial
from nearkin.language import tr
from nearkin.messages import Splitting
from nearkin.methods.prototypes import Selection, order_by_contents, strata_of
from nearkin.progress import Progress
from nearkin.tables import check_polars_runs
from nearkin.tabular import TableModel, Tuning, with_rows
from nearkin.text import count, listing

#: Each round takes back dropped rows, up to 5% of those kept, and then shrinks the set to 90%.
_TAKEN_BACK, _LEFT = 0.05, 0.9
#: At the final size, further rounds exchange fewer and fewer rows. A large table gets fewer rounds:
#: as many as visit this many rows in all.
_LEAST_LAST_ROUNDS, _MOST_LAST_ROUNDS, _LAST_VISITS = 9, 45, 4_500_000
#: Rows whose votes have no say in the selection until the rule has been chosen on them.
_HELD_OUT, _MOST_HELD_OUT = 0.15, 3000
#: Few rows are left, so a small k is best.
_KS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28)
#: The sample that the classes' factors are fitted to, and the most that one may differ from 1.
_MOST_ROWS, _MOST_PROBABILITIES, _WIDEST_FACTOR = 20_000, 1 << 22, 20


class RuleTrial(NamedTuple):
    rules: list[Rule]
    results: np.ndarray  # as from `run_trial`
    weights: np.ndarray | None  # of its queries

    @property
    def best(self) -> Rule:
        """The rule with the least Brier score or squared error."""
        return self.rules[np.average(self.results[1], axis=1, weights=self.weights).argmin()]


class Prototypes(NamedTuple):
    rows: np.ndarray  # rising
    weights: np.ndarray | None  # of those rows
    rule: Rule
    trial: RuleTrial  # which chose it

    def targets(self, whole: Model) -> Targets:
        kept, usual = whole.targets.take(self.rows), whole.vote_of_all(None)[1][0]
        return replace(kept, sample_weight=self.weights, weights=self.weights, usual=usual)


def check_share(keep: Any, name: str = "keep") -> float:
    if isinstance(keep, bool) or not isinstance(keep, Real) or not 0 < float(keep) < 1:
        raise ValueError(
            tr(
                "{name} must be a share between 0 and 1, such as 0.1. Got {keep!r}.",
                name=name,
                keep=keep,
            )
        )
    return float(keep)


def count_kept(
    model: Model,
    keep: Any,
    match: str | None = None,
    option: str = "keep=",
    may_exceed: bool = False,
) -> int:
    """The number of rows that the share ``keep`` is. Too few are refused, unless ``may_exceed``.

    The message names the column to ``match``, and the share as this ``option``.
    """
    share, n_rows = check_share(keep), model.searcher.n_rows
    if model.targets.values.shape[1] > 1:
        raise ValueError(tr("condense takes a model with one output."))
    if model.searcher.metric.is_precomputed:
        raise ValueError(
            tr("A model of precomputed distances cannot be condensed: it has no rows.")
        )
    n_kept = min(int(share * n_rows * (1 + 1e-12)), model.searcher.n_eligible)
    eligible = slice(None) if model.searcher.eligible is None else model.searcher.eligible
    counts = [len(np.unique(strata[eligible])) for strata in strata_of(model)]
    if may_exceed:
        return min(max(n_kept, sum(counts), 2), model.searcher.n_eligible)
    if n_kept < max(sum(counts), 2):
        kinds = [count(n, "class") for n in counts[: len(model.targets.classes)]]
        kinds += [tr("{n:,} values of {match!r}", n=n, match=match) for n in counts[len(kinds) :]]
        need = (
            tr("each of the {kinds} needs one", kinds=listing(kinds))
            if sum(counts) > 2
            else tr("it takes 2")
        )
        raise ValueError(
            tr(
                "{option}{keep} leaves {rows} of {n_rows:,}, but {need}.",
                option=option,
                keep=keep,
                rows=count(n_kept, "row"),
                n_rows=n_rows,
                need=need,
            )
        )
    return n_kept


def condensed(
    model: TableModel, n_kept: int, n_jobs: int | None, progress: Progress
) -> tuple[TableModel, np.ndarray]:
    """The smaller model, in the same space, and the positions that its rows had."""
    check_polars_runs()
    voter = model.adjuster.model if model.adjuster else model.core
    chosen, targets = choose_prototypes(voter, n_kept, n_jobs, progress), model.targets
    rules, (hits, losses), weights = chosen.trial
    if not targets.classes:
        losses = losses / (targets.values.var() or 1)
        hits = 1 - losses
    curves = as_curves(model.tuned.geometry, rules, hits, losses, [losses.shape[1]], weights)
    best = [curve.weights for curve in curves].index(str(chosen.rule.weights))
    splitting = Splitting.WHILE_CONDENSING(n=losses.shape[1])
    tuning = Tuning(curves, best, chosen.rule.k, bool(targets.classes), splitting)
    # The errors of the whole model, and its spacings, say nothing of this one's.
    model = replace(model, tuned=replace(model.tuned, tuning=tuning, held_out=None))
    model = replace(model, domain=replace(model.domain, new_spacings=None))
    table = take_rows(model.table, chosen.rows)
    return with_rows(model, chosen.rows, table, chosen.targets(model.core), n_jobs), chosen.rows


def choose_prototypes(
    model: Model, n_kept: int, n_jobs: int | None, progress: Progress
) -> Prototypes:
    advance = partial(progress, tr("Condensing"))
    order = order_by_contents(model)
    model = Model(model.schema, model.searcher.take(order, None, n_jobs), model.targets.take(order))
    everyone, sizes = np.arange(len(order)), [len(order)]
    while sizes[-1] > n_kept:
        sizes.append(max(int(_LEFT * sizes[-1]), n_kept))
    rounds = [(math.ceil(_TAKEN_BACK * size), size) for size in sizes[1:]]
    n_last = min(max(_LAST_VISITS // len(order), _LEAST_LAST_ROUNDS), _MOST_LAST_ROUNDS)
    shares = np.linspace(_TAKEN_BACK, 0, n_last, endpoint=False)
    rounds += [(math.ceil(share * n_kept), n_kept) for share in shares]
    held_out, queries = np.split(everyone, [min(math.ceil(_HELD_OUT * len(order)), _MOST_HELD_OUT)])

    advance(0, len(rounds))
    selection = Selection(model, n_jobs)
    for done, (n_back, n_left) in enumerate(rounds):
        if len(rounds) - done == n_last:
            selection.list_anew()
        if len(rounds) - done == n_last * 2 // 3:
            trial = _try_rules(model.restricted(selection.kept.copy(), n_jobs), held_out, n_jobs)
            queries = everyone
        selection.exchange(queries, n_back, n_left)
        advance(done + 1, len(rounds))

    weights = _weights(model.restricted(selection.kept, n_jobs), trial.best, n_jobs)
    kept = np.flatnonzero(selection.kept)
    kept = kept[np.argsort(order[kept])]
    return Prototypes(order[kept], None if weights is None else weights[kept], trial.best, trial)


def _try_rules(model: Model, rows: np.ndarray, n_jobs: int | None) -> RuleTrial:
    targets = model.targets
    rules = [Rule(k, name) for k in _KS if k < model.searcher.n_eligible for name in WEIGHTINGS]
    if targets.classes:  # by their numbers, which can always be compared
        numbers = np.arange(len(targets.classes[0]))
        model = replace(model, targets=replace(targets, classes=[numbers]))
    results = run_trial(
        model, model.searcher.left_out(rows), targets.values[rows, 0], rules, n_jobs
    )
    return RuleTrial(rules, results, None if targets.weights is None else targets.weights[rows])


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
    shares, counts = answers.tallies[0][0], weights[rows] / weights[rows].mean()
    wanted, factors = np.bincount(numbers[rows], counts, n_classes), np.ones(n_classes)
    for _ in range(50):
        given = factors * np.einsum(
            "q,qc->c", counts / np.einsum("qc,c->q", shares, factors), shares
        )
        # Half a row on each side steadies a class that has next to none in the sample.
        factors *= (wanted + 0.5) / (given + 0.5)
        factors = np.clip(factors / np.median(factors), 1 / _WIDEST_FACTOR, _WIDEST_FACTOR)
    return weights * factors[numbers]
