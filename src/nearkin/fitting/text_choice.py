"""Testing which columns of free text improve the cross-fitted score. The others are left out."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from nearkin.columns import Column, Ignored
from nearkin.evaluation import is_clear_gain
from nearkin.fitting.settings import Settings
from nearkin.fitting.trials import Trial, learn_spaces, quick_losses
from nearkin.messages import Reason
from nearkin.training import Problem, Split, plan_validation

#: Two spaces that are quick to learn: one follows a linear trend, and one keeps the detail.
_SCALINGS = "stretched", "weighted"
#: A coarse range is enough, because the scores with and without a column use the same one.
_KS = (2, 5, 12, 30, 75)
#: The test works on samples, so that it adds little to the time of a fit.
_MOST_SEARCHED, _MOST_SCORED = 8000, 5000
#: A column must lower the loss by this share.
_LEAST_GAIN = 0.005


def choose_texts(problem: Problem, settings: Settings) -> Problem:
    """The problem without the columns of free text that do not help."""
    untested = [c for c in problem.encoding.columns if c.has_reason(Reason.UNTESTED_TEXT)]
    if not untested:
        return problem
    chosen = _choose(problem, [column.name for column in untested], settings)
    is_alone = len(chosen - {problem.training.columns.match}) == 1
    decided: list[Column] = [
        replace(column, why=Reason.ONLY_TEXT() if is_alone else Reason.HELPFUL_TEXT())
        if column.name in chosen
        else Ignored(name=column.name, why=Reason.UNHELPFUL_TEXT(), n_missing=column.n_missing)
        for column in untested
    ]
    training = replace(problem.training, columns=problem.training.columns.replaced(decided))
    if all(column.used for column in decided):
        return replace(problem, training=training)
    return problem.remade(training)


def _choose(problem: Problem, candidates: list[str], settings: Settings) -> frozenset[str]:
    """The columns to use: all others, and each candidate that adds to them, the best first."""
    names = frozenset(problem.encoding.spans)
    if len(names) == 1:
        return names
    splits = plan_validation(problem, settings.cv).splits
    losses = cache(partial(_losses, problem, splits, settings.n_jobs))
    others = chosen = names.difference(candidates)

    def helps(name: str) -> bool:
        (rows, before), (_, after) = losses(chosen), losses(chosen | {name})
        return is_clear_gain(before, after, _LEAST_GAIN, problem.clusters[rows], None)

    # The candidates are in the order of their fields, so the table's order cannot settle a tie.
    for name in sorted(candidates, key=lambda name: losses(others | {name})[1].mean()):
        is_needed = chosen <= {problem.training.columns.match}  # nothing else is measured
        if is_needed or helps(name):
            chosen |= {name}
    return chosen


def _losses(
    problem: Problem, splits: list[Split], n_jobs: int | None, names: frozenset[str]
) -> tuple[np.ndarray, np.ndarray]:
    """`quick_losses` with only these columns."""
    problem, n_scored = problem.with_columns(names), max(_MOST_SCORED // len(splits), 1)
    trials = [
        Trial(train[:_MOST_SEARCHED], train[:_MOST_SEARCHED], test[:n_scored], False)
        for train, test in splits
    ]
    spaces = learn_spaces(problem, _SCALINGS, trials)
    return quick_losses(problem, trials, spaces, _KS, "triangular", n_jobs)
