"""Testing which columns of free text improve the cross-fitted score. The others are left out."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from nearkin.auto.encoding.columns import Column, is_undecided
from nearkin.auto.encoding.frames import frame_of
from nearkin.auto.rows.folds import Split, plan_validation
from nearkin.auto.rows.problem import Problem
from nearkin.auto.rows.training import Training
from nearkin.auto.scoring.intervals import variance_of_mean
from nearkin.auto.selection.curves import Geometry
from nearkin.auto.selection.dependence import pose_part
from nearkin.auto.selection.trials import Trial, run_trials
from nearkin.auto.spaces.learning import SpaceLearner
from nearkin.core import Rule

#: Quick to learn: one that follows a linear trend, and one that keeps the detail.
_GEOMETRIES = [Geometry(scaling, "minkowski", 2) for scaling in ("stretched", "weighted")]
_KS = (2, 5, 12, 30, 75)
_MOST_SEARCHED, _MOST_SCORED = 8000, 5000
#: Clearly better: by this share of the loss, and by this many standard errors.
_LEAST_GAIN, _FEWEST_ERRORS = 0.005, 2.0


def choose_texts(estimator: Any, training: Training, problem: Problem) -> tuple[Training, Problem]:
    """The table and its problem, without the text that does not help."""
    used = [column for column in training.columns if column.used]
    candidates = {i for i, column in enumerate(used) if is_undecided(column)}
    if not candidates:
        return training, problem
    chosen = _choose(problem, candidates, estimator.cv, estimator.n_jobs)
    decided = {used[i].name: _decided(used[i], i in chosen, len(chosen) == 1) for i in candidates}
    dropped = {name for name, column in decided.items() if not column.used}
    training = replace(
        training,
        columns=[decided.get(column.name, column) for column in training.columns],
        table=frame_of([cells for cells in training.table if cells.name not in dropped]),
    )
    if dropped:
        problem = pose_part(estimator, training, problem, np.arange(len(problem.order)))
    return training, problem


def _decided(column: Column, is_chosen: bool, is_alone: bool) -> Column:
    if not is_chosen:
        return replace(column, role="ignore", reason="free text, which does not improve the score")
    why = "and no other column is in use" if is_alone else "which improves the score"
    return replace(column, reason=f"free text, {why}")


def _choose(problem: Problem, candidates: set[int], cv: Any, n_jobs: int | None) -> frozenset[int]:
    """The columns to use: all others, and each candidate that adds to them, the best first."""
    columns = list(dict.fromkeys(field.column for field in problem.encoding.fields))
    if len(columns) == 1:
        return frozenset(columns)
    losses = cache(partial(_losses, problem, plan_validation(problem, cv).splits, n_jobs))
    others = chosen = frozenset(columns) - candidates
    # The fields are sorted by their contents, so a tie does not depend on the table's order.
    ranked = [column for column in columns if column in candidates]
    for column in sorted(ranked, key=lambda column: losses(others | {column})[1].mean()):
        if not chosen or _is_clear_gain(problem, losses(chosen), losses(chosen | {column})[1]):
            chosen |= {column}
    return chosen


def _losses(
    problem: Problem, splits: list[Split], n_jobs: int | None, columns: frozenset[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The scored rows, and their losses under the best of a few settings, given these columns."""
    problem = problem.with_columns(columns)
    n_scored = max(_MOST_SCORED // len(splits), 1)
    trials = [
        Trial(train[:_MOST_SEARCHED], train[:_MOST_SEARCHED], test[:n_scored], False)
        for train, test in splits
    ]
    largest = min(trial.largest_k for trial in trials)
    rules = [Rule(k, "triangular") for k in sorted({min(k, largest) for k in _KS})]

    def run(trial: Trial) -> np.ndarray:
        learner = SpaceLearner(problem, trial.learned_from)
        return np.vstack(
            [
                run_trials(problem, each, rules, [trial], [learner.learn(each.scaling)], n_jobs)[1]
                for each in _GEOMETRIES
            ]
        )

    rows = np.concatenate([trial.queries for trial in trials])
    losses = np.hstack([run(trial) for trial in trials])
    losses *= 1 if problem.weights is None else problem.weights[rows]
    return rows, losses[losses.sum(axis=1).argmin()]


def _is_clear_gain(
    problem: Problem, before: tuple[np.ndarray, np.ndarray], after: np.ndarray
) -> bool:
    rows, losses = before
    gains = losses - after
    variance, _ = variance_of_mean(gains, rows if problem.groups is None else problem.groups[rows])
    return bool(gains.mean() > max(_LEAST_GAIN * losses.mean(), _FEWEST_ERRORS * variance**0.5))
