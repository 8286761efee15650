"""Posing the problem: how the rows depend on each other, and so what validation must keep apart."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nearkin.auto.copies import find_copies
from nearkin.auto.copies.measurements import Measurements
from nearkin.auto.encoding.columns import time_column
from nearkin.auto.encoding.serials import are_years
from nearkin.auto.rows.folds import forward_folds
from nearkin.auto.rows.groupings import united
from nearkin.auto.rows.problem import Problem, Timeline
from nearkin.auto.rows.training import Training
from nearkin.auto.selection.drift import find_drift
from nearkin.auto.spaces.vectors import tables_for_copies


def pose(estimator: Any, training: Training) -> Problem:
    """The problem, with its copies and, unless ``cv`` says how to split, its timeline."""
    problem = training.problem(check_random_state(estimator.random_state))
    problem = replace(problem, copies=_copies(problem, estimator.n_jobs))
    if estimator.cv is not None:
        return problem
    return replace(problem, timeline=_timeline(problem, training, estimator.n_jobs))


def pose_part(estimator: Any, part: Training, whole: Problem, rows: np.ndarray) -> Problem:
    """The problem of some rows, with what was found in the whole table."""
    problem = part.problem(check_random_state(estimator.random_state))
    copies = None if whole.copies is None else np.unique(whole.copies[rows], return_inverse=True)[1]
    timeline = whole.timeline and whole.timeline._replace(times=whole.timeline.times[rows])
    return replace(problem, copies=_if_useful(copies), timeline=timeline)


def copy_groups(problem: Problem, with_targets: bool, n_jobs: int | None) -> np.ndarray:
    """`find_copies` for each row of the problem, by its columns and by each of its vectors."""
    order = problem.order
    targets = problem.targets[order] if with_targets else None
    tables = (
        Measurements.of(*t, order) for t in tables_for_copies(problem.encoding, problem.cells)
    )
    copies = np.empty(len(order), np.int64)
    copies[order] = reduce(united, (find_copies(t, targets, n_jobs) for t in tables))
    return copies


def _copies(problem: Problem, n_jobs: int | None) -> np.ndarray | None:
    copies, groups = copy_groups(problem, True, n_jobs), problem.given_groups
    if groups is not None and len(np.unique(copies * len(copies) + groups)) == copies.max() + 1:
        return None  # the groups already keep them together
    return _if_useful(copies)


def _if_useful(copies: np.ndarray | None) -> np.ndarray | None:
    return copies if copies is not None and 1 < copies.max() + 1 < len(copies) else None


def _timeline(problem: Problem, training: Training, n_jobs: int | None) -> Timeline | None:
    given, used = time_column(training.columns), [c for c in training.columns if c.used]
    candidates = []
    for times, field in zip(problem.cells.T, problem.encoding.fields, strict=True):
        column = used[field.column]
        if field.kind != "number":
            continue
        if column.name == given:
            if not forward_folds(problem, times):
                raise ValueError(f"By column {given!r}, no row is later than the others.")
            return Timeline(given, field.column, times, True)
        # Years that never repeat order the rows, where those of birth or building do not.
        if column.role == "date" or (are_years(times) and len(np.unique(times)) == len(times)):
            candidates.append(Timeline(column.name, field.column, times, False))
    return find_drift(problem, candidates, n_jobs)
