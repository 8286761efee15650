"""How the rows depend on each other, and so what validation must keep apart."""

from dataclasses import replace

import numpy as np

from nearkin.columns import are_years
from nearkin.fitting.drift import find_drift
from nearkin.fitting.settings import Settings
from nearkin.messages import Reason
from nearkin.training import Problem, Timeline, copy_groups, forward_folds


def with_dependence(problem: Problem, settings: Settings) -> Problem:
    """The problem with its copies and, unless ``cv`` says how to split, with its timeline."""
    copies = copy_groups(problem, with_targets=True, n_jobs=settings.n_jobs)
    if not _lie_within(copies, problem.training.groups):
        problem = problem.with_copies(copies)
    if settings.cv is not None:
        return problem
    return replace(problem, timeline=_timeline(problem, settings.n_jobs))


def _lie_within(copies: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the user's groups already keep each row with its copies."""
    if groups is None:
        return False
    n_different_pairs = len(np.unique(copies * len(copies) + groups))
    return bool(n_different_pairs == copies.max() + 1)


def _timeline(problem: Problem, n_jobs: int | None) -> Timeline | None:
    candidates = []
    for column in problem.encoding.quantities:
        times = problem.cells[:, problem.encoding.spans[column.name].start]
        if column.is_because(Reason.GIVEN_TIME):
            if not forward_folds(problem, times):
                raise ValueError(f"By column {column.name!r}, no row is later than the others.")
            return Timeline(column.name, times, True)
        # Years that never repeat order the rows, where years of birth or of building do not.
        if column.is_time or (are_years(times) and len(np.unique(times)) == len(times)):
            candidates.append(Timeline(column.name, times, False))
    return find_drift(problem, candidates, n_jobs)
