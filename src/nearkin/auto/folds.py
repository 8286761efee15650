"""Splitting rows for validation: shuffled, stratified, with each group on one side."""

from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import LeaveOneOut, check_cv

from nearkin.auto.problem import Problem
from nearkin.text import inflect

N_FOLDS = 5
_MOST_GROUP_FOLDS = 50
_MOST_SPLITS = 1000


class Split(NamedTuple):
    """Row numbers, each in the problem's shuffled order, so that any prefix is a random sample."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Validation:
    """Under ``leave_one_out``, a test row's neighbours are all other rows, in its fold or not.

    The folds then serve only to learn spaces without the rows that are scored in them.
    """

    splits: list[Split]
    leave_one_out: bool
    description: str


def gives_splits(cv: Any) -> bool:
    """Whether ``cv`` is a splitter or a list of splits. Leave-one-out needs no splits."""
    if isinstance(cv, str | LeaveOneOut):
        return False
    return hasattr(cv, "split") or isinstance(cv, list | tuple)


def plan_validation(problem: Problem, cv: Any) -> Validation:
    of_groups = kept_together(problem)
    if gives_splits(cv):
        splits = _user_splits(problem, check_cv(cv))
        noun = inflect(len(splits), "split")
        source = f"{noun} by {type(cv).__name__}" if hasattr(cv, "split") else f"given {noun}"
        return Validation(splits, False, f"{len(splits)} {source}")
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        split = hold_out(problem, float(cv))
        return Validation([split], False, f"two parts{of_groups}")
    if isinstance(cv, Integral):
        if int(cv) > count_units(problem):
            units = "rows" if problem.groups is None else "groups"
            raise ValueError(f"{cv} folds need as many {units}; there are {count_units(problem)}.")
        return Validation(k_folds(problem, int(cv)), False, f"{cv} folds{of_groups}")
    if problem.groups is None:
        return Validation(k_folds(problem, N_FOLDS), True, "leave-one-out")
    splits = k_folds(problem, N_FOLDS if cv is None else _MOST_GROUP_FOLDS)
    return Validation(splits, False, f"{len(splits)} folds{of_groups}")


def kept_together(problem: Problem) -> str:
    """The words that follow "5 folds" in a description, if rows are grouped."""
    if problem.groups is None:
        return ""
    return " that keep copies together" if problem.n_copies else " of whole groups"


def k_folds(problem: Problem, n_folds: int) -> list[Split]:
    """As many folds as asked for, or as there are rows or groups."""
    n_folds = min(n_folds, count_units(problem))
    folds = _stratified_ranks(problem) % n_folds
    return [Split(problem.order[folds != f], problem.order[folds == f]) for f in range(n_folds)]


def hold_out(problem: Problem, share: float) -> Split:
    """Set apart this share of the rows or groups, but neither none nor all."""
    n_units = count_units(problem)
    n_test = int(np.clip(round(share * n_units), 1, n_units - 1))
    is_test = (_stratified_ranks(problem) * n_test + n_units // 2) % n_units >= n_units - n_test
    return Split(problem.order[~is_test], problem.order[is_test])


def count_units(problem: Problem) -> int:
    """The number of groups, or of rows if there are none."""
    return len(problem.order) if problem.groups is None else int(problem.groups.max()) + 1


def _stratified_ranks(problem: Problem) -> np.ndarray:
    """A rank for each row of ``problem.order``, by stratum. The rows of a group share one."""
    strata = problem.strata[problem.order]
    if problem.groups is None:
        return np.argsort(np.argsort(strata, kind="stable"))
    groups = problem.groups[problem.order]
    _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first_rows, -sizes, strata[first_rows])))[groups]


def _user_splits(problem: Problem, splitter: Any) -> list[Split]:
    groups = None if problem.n_copies else problem.groups
    given = list(islice(splitter.split(problem.cells, problem.strata, groups), _MOST_SPLITS + 1))
    if not 0 < len(given) <= _MOST_SPLITS:
        raise ValueError(f"cv must give 1 to {_MOST_SPLITS} splits. For leave-one-out, use 'loo'.")
    for train, test in given:
        if not all(len(side) and np.isin(side, problem.order).all() for side in (train, test)):
            raise ValueError(f"cv gave a split that does not fit {len(problem.order)} rows.")
        if np.isin(test, train).any():
            raise ValueError("cv gave a split that has a row on both sides.")
        if groups is not None and np.isin(groups[test], groups[train]).any():
            raise ValueError("cv splits a group. Use a splitter that takes groups, or a number.")
    rank = np.argsort(problem.order)
    return [Split(*(problem.order[np.sort(rank[side])] for side in sides)) for sides in given]
