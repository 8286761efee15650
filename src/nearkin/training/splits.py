"""Splitting rows so that the scored ones are as new to the model as later ones will be.

Folds are shuffled and stratified, or run forward in time. Groups and copies stay on one side.
"""

from dataclasses import dataclass
from itertools import islice, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.language import tr
from nearkin.messages import Message, Splitting
from nearkin.training.groupings import ranks_within
from nearkin.training.problem import Problem
from nearkin.training.shuffle import redraw

#: Each fold's model learns from four fifths of the rows, which is near enough to all of them.
N_FOLDS = 5
#: Leaving out one group at a time takes a search for each, so more groups than this share folds.
_MOST_GROUP_FOLDS = 50
#: A splitter that gives more, as LeavePOut does, would take hours.
_MOST_SPLITS = 1000


class Split(NamedTuple):
    """Row numbers, each in the problem's shuffled order, so that any prefix is a random sample."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Validation:
    """Under ``leave_one_out``, a test row's neighbours are all other rows, in its fold or not.

    The folds then serve only to learn spaces without the rows that are scored in them. Splits need
    not cover all rows: for folds that do, whatever the user asked for, call `k_folds`.
    """

    splits: list[Split]
    leave_one_out: bool
    splitting: Message


def gives_splits(cv: Any) -> bool:
    """Whether ``cv`` is a splitter or a list of splits."""
    return not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, list | tuple))


def plan_validation(problem: Problem, cv: Any, k: int = 1) -> Validation:
    """The splits that ``cv`` asks for. With None, they follow the problem's timeline or groups.

    A period is tested only if ``k`` rows come before it, unless no period has so many.
    """
    if gives_splits(cv):
        splits = _user_splits(problem, cv)
        wording = Splitting.BY_SPLITTER if hasattr(cv, "split") else Splitting.GIVEN
        return Validation(splits, False, wording(n=len(splits), splitter=type(cv).__name__))
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        splitting = keeping_together(problem, Splitting.TWO_PARTS())
        return Validation([hold_out(problem, float(cv))], False, splitting)
    timeline = problem.timeline if cv is None else None
    if timeline and (splits := forward_folds(problem, timeline.times)):
        splits = [split for split in splits if len(split.train) >= k] or splits
        return Validation(splits, False, periods_of(problem, len(splits)))
    if isinstance(cv, Integral) and int(cv) > count_units(problem):
        n_units = count_units(problem)
        if problem.groups is None:
            raise ValueError(
                tr("{cv} folds need as many rows; there are {n_units}.", cv=cv, n_units=n_units)
            )
        raise ValueError(
            tr("{cv} folds need as many groups; there are {n_units}.", cv=cv, n_units=n_units)
        )
    if not isinstance(cv, Integral) and problem.groups is None:
        return Validation(k_folds(problem, N_FOLDS), True, Splitting.LEAVE_ONE_OUT())
    splits = k_folds(problem, int({None: N_FOLDS, "loo": _MOST_GROUP_FOLDS}.get(cv, cv)))
    return Validation(splits, False, keeping_together(problem, Splitting.FOLDS(n=len(splits))))


def periods_of(problem: Problem, n: int) -> Message:
    """The description of so many forward folds."""
    assert problem.timeline is not None
    name = problem.timeline.name
    periods = Splitting.PERIODS(n=n, column=name) if name else Splitting.RUNS(n=n)
    return periods if problem.training.groups is None else Splitting.OTHER_GROUPS(splitting=periods)


def keeping_together(problem: Problem, splitting: Message) -> Message:
    """The description of a splitting, extended to say which rows it keeps on one side."""
    if problem.groups is None:
        return splitting
    are_given = problem.training.groups is not None
    return (Splitting.WHOLE_GROUPS if are_given else Splitting.COPIES_TOGETHER)(splitting=splitting)


def k_folds(problem: Problem, n_folds: int) -> list[Split]:
    """As many shuffled folds as asked for, or as there are rows or groups."""
    n_units = count_units(problem)
    n_folds = min(n_folds, n_units)
    folds = _stratified_ranks(problem) * n_folds // n_units
    return [_split(problem, folds != f, folds == f) for f in range(n_folds)]


def hold_out(problem: Problem, share: float) -> Split:
    """Set apart this share of the rows or groups, but neither none nor all."""
    n_units = count_units(problem)
    is_test = _stratified_ranks(problem) < np.clip(round(share * n_units), 1, n_units - 1)
    return _split(problem, ~is_test, is_test)


def forward_folds(problem: Problem, times: np.ndarray) -> list[Split]:
    """Cut the rows into periods, and test each but the first on those before it.

    Rows of one time stay together, so there may be fewer folds, or none. A row with no time is
    never tested, but always votes.
    """
    times = np.nan_to_num(times, nan=-np.inf)
    ordered = np.sort(times)
    later = ordered[ordered > ordered[0]]
    if not len(later):
        return []
    edges = ordered[np.arange(1, N_FOLDS + 1) * len(times) // (N_FOLDS + 1)]
    periods = pairwise([*np.unique(np.maximum(edges, later[0])), np.inf])
    splits = [
        _forward_split(problem, times < start, (start <= times) & (times < end), number % 2)
        for number, (start, end) in enumerate(periods)
    ]
    return [split for split in splits if len(split.train) and len(split.test)]


def without_weightless(
    splits: list[Split], voting: np.ndarray | None, scored: np.ndarray | None
) -> list[Split]:
    """Drop training rows whose ``voting`` weight is 0, and test rows whose ``scored`` is 0."""
    if voting is None:
        return splits
    splits = [
        Split(train[voting[train] > 0], test if scored is None else test[scored[test] > 0])
        for train, test in splits
    ]
    if not (splits := [split for split in splits if len(split.train) > 1 and len(split.test)]):
        raise ValueError(tr("Too few rows have a weight above zero to set some apart for a score."))
    return splits


def fold_numbers(problem: Problem, splits: list[Split]) -> np.ndarray:
    """For each row, the position of the last split that tests it; 0 if none does."""
    numbers = np.zeros(len(problem.order), np.int64)
    for number, split in enumerate(splits):
        numbers[split.test] = number
    return numbers


def count_units(problem: Problem) -> int:
    """The number of groups, or of rows if there are none."""
    return len(problem.order) if problem.groups is None else int(problem.groups.max()) + 1


def _split(problem: Problem, is_train: np.ndarray, is_test: np.ndarray) -> Split:
    """A split from masks. Copies of the test rows do not vote, unless no other row could."""
    if problem.copies is not None:
        others = is_train & ~np.isin(problem.copies, problem.copies[is_test])
        is_train = others if others.any() else is_train
    order, parents = problem.order, problem.parents
    if parents is None:
        return Split(order[is_train[order]], order[is_test[order]])
    # An interpolated row is easier than a real one, so its parent is scored in its place.
    is_train = is_train & ~is_test[parents].any(axis=1)
    return Split(order[is_train[order]], parents[order[is_test[order]], 0])


def _forward_split(problem: Problem, is_past: np.ndarray, is_test: np.ndarray, half: int) -> Split:
    """Where most groups have rows in both past and future, half are tested and the others vote."""
    groups = problem.groups
    if groups is not None:
        if np.isin(groups[is_past], groups[is_test]).mean() > 0.5:
            is_test = is_test & (_stratified_ranks(problem) % 2 == half)
        is_past = is_past & ~np.isin(groups, groups[is_test])
    return _split(problem, is_past, is_test)


def _stratified_ranks(problem: Problem) -> np.ndarray:
    """A rank for each row or group, such that any run of ranks holds its share of each stratum.

    Folds are such runs, so one row less moves only the rows at their ends to another fold.
    """
    leaders, groups = problem.order, problem.groups
    if groups is not None:
        leaders = leaders[np.unique(groups[leaders], return_index=True)[1]]
        leaders = leaders[np.argsort(problem.group_draws[leaders])]
    _, first, strata, sizes = np.unique(
        problem.strata[leaders], return_index=True, return_inverse=True, return_counts=True
    )
    offsets = redraw(problem.draws[leaders[first]])  # to scatter the smallest strata
    by_rank = leaders[np.argsort((ranks_within(strata) + offsets[strata]) / sizes[strata])]
    return np.argsort(by_rank) if groups is None else np.argsort(groups[by_rank])[groups]


def _user_splits(problem: Problem, cv: Any) -> list[Split]:
    groups = problem.training.groups
    pairs = cv.split(problem.cells, problem.strata, groups) if hasattr(cv, "split") else cv
    given = list(islice(pairs, _MOST_SPLITS + 1))
    if not 0 < len(given) <= _MOST_SPLITS:
        raise ValueError(
            tr(
                "cv must give 1 to {most_splits} splits. For leave-one-out, use 'loo'.",
                most_splits=_MOST_SPLITS,
            )
        )
    for train, test in given:
        if not all(len(side) and np.isin(side, problem.order).all() for side in (train, test)):
            raise ValueError(
                tr("cv gave a split that does not fit {n_rows} rows.", n_rows=len(problem.order))
            )
        if np.isin(test, train).any():
            raise ValueError(tr("cv gave a split that has a row on both sides."))
        if groups is not None and np.isin(groups[test], groups[train]).any():
            raise ValueError(
                tr("cv splits a group. Use a splitter that takes groups, or a number.")
            )
    rows = np.arange(len(problem.order))
    return [_split(problem, np.isin(rows, train), np.isin(rows, test)) for train, test in given]
