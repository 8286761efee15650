"""Finding the rows that are copies of each other, exactly or nearly.

Rows that were drawn one by one can be equal or close by chance, but then still more rows are just
a little farther apart. Copies stand out by the gap around them. That is tested on a sample, for
the table as a whole, and only then is every row given its group.
"""

import numpy as np

from nearkin.auto import shuffle
from nearkin.auto.groupings import (
    FEWEST_COPIES,
    FEWEST_GROUPS,
    LARGEST_GROUP,
    N_COMPARED,
    SMALL_GROUP,
    are_kinds,
    mean_errors,
    numbered,
    ranks_within,
    united,
)
from nearkin.auto.measurements import Measurements, Nearest
from nearkin.auto.near_copies import find_near_copies

_N_LISTED = LARGEST_GROUP * 3 // 2


def find_copies(
    table: Measurements, targets: np.ndarray | None = None, n_jobs: int | None = None
) -> np.ndarray:
    """A group number for each row, which it shares with its copies and with no other row.

    Groups are numbered by their first rows, and those rows are the sample, so the rows should come
    in random order. Copies may differ in a few columns, such as a time stamp. With ``targets``
    (class numbers as integers, or values), copies count only if they give the target away.
    """
    groups, nearest = _find(table, targets, n_jobs)
    if nearest is not None and (free := _free_columns(nearest)).any():
        groups = united(groups, _find(table.without(free), targets, n_jobs, is_part=True)[0])
    return groups


def equal_rows(table: Measurements) -> np.ndarray:
    """A group number for each row, which it shares with the equal rows, copies or not."""
    return numbered(shuffle.hash_rows(map(shuffle.hash_numbers, table.values.T)))


def _find(
    table: Measurements, targets: np.ndarray | None, n_jobs: int | None, is_part: bool = False
) -> tuple[np.ndarray, Nearest | None]:
    """The groups by these columns, and the neighbours of a sample of the distinct rows."""
    groups, equal = np.arange(len(table)), equal_rows(table)
    _, firsts, counts = np.unique(equal, return_index=True, return_counts=True)
    if len(firsts) < 2 * FEWEST_GROUPS:
        return groups, None
    distinct = table.take(firsts) if len(firsts) < len(table) else table
    nearest = distinct.nearest(distinct.sample_size, _N_LISTED, n_jobs)
    own_targets = None if targets is None else targets[firsts]

    if _are_copied(counts, nearest, equal, targets) and _give_away(nearest, equal, targets):
        groups = _without_kinds(equal, targets)
    elif not is_part:
        groups = _repeated_tables(equal, targets)
    if (near := find_near_copies(nearest, own_targets, n_jobs)) is not None:
        groups = united(groups, near[equal])
    return groups, nearest


def _are_copied(
    counts: np.ndarray, nearest: Nearest, equal: np.ndarray, targets: np.ndarray | None
) -> bool:
    """Whether equal rows outnumber those that are one step apart, as they never do by chance."""
    repeated = counts[counts > 1]
    if len(repeated) < FEWEST_GROUPS or (repeated - 1).sum() < FEWEST_COPIES * len(equal):
        return False
    if are_kinds(repeated, len(counts)) and not _were_oversampled(counts, equal, targets):
        return False
    steps, counts = nearest.steps(), np.minimum(counts, SMALL_GROUP)
    step = max(np.quantile(steps.min(axis=1), FEWEST_COPIES, method="lower"), 1)
    sampled = counts[: len(steps)]
    n_apart = np.minimum(sampled[:, None], counts[nearest.rows])[steps <= step].sum() / 2
    return bool((sampled - 1).sum() > 1.5 * n_apart + 2 * np.sqrt(n_apart))


def _give_away(nearest: Nearest, equal: np.ndarray, targets: np.ndarray | None) -> bool:
    """Whether equal rows tell each other's target far better than the next rows do.

    Where most rows repeat, they are repeated readings, and it is enough that they tell it better.
    """
    if targets is None:
        return True
    _, firsts, counts = np.unique(equal, return_index=True, return_counts=True)
    lasts = len(equal) - 1 - np.unique(equal[::-1], return_index=True)[1]
    rows = np.flatnonzero(counts[: len(nearest.rows)] > 1)
    inside = mean_errors(targets[firsts[rows]], targets[lasts[rows], None])
    outside = mean_errors(targets[firsts[rows]], targets[firsts[nearest.rows[rows, :N_COMPARED]]])
    return bool(inside.sum() <= (0.85 if np.mean(counts > 1) > 0.5 else 0.4) * outside.sum())


def _were_oversampled(counts: np.ndarray, equal: np.ndarray, targets: np.ndarray | None) -> bool:
    """Whether most distinct rows occur once, while the others repeat with their targets."""
    agree = targets is None or _agree(equal, targets)[counts > 1].mean() > 0.9
    return bool(agree and np.mean(counts == 1) > 0.5)


def _without_kinds(equal: np.ndarray, targets: np.ndarray | None) -> np.ndarray:
    """Part the large groups whose targets differ, such as that of all blank rows."""
    if targets is None:
        return equal
    is_kind = (np.bincount(equal) > LARGEST_GROUP) & ~_agree(equal, targets)
    return numbered(np.where(is_kind[equal], -1 - np.arange(len(equal)), equal))


def _repeated_tables(equal: np.ndarray, targets: np.ndarray | None) -> np.ndarray:
    """Groups of g rows, if nearly every row occurs a multiple of g times; else of single rows.

    This finds the copies in a table so coarse that its rows are also equal by chance.
    """
    if targets is not None:
        equal = numbered(shuffle.mix(shuffle.hash_numbers(targets)) + equal.astype(np.uint64))
    counts = np.bincount(equal)
    fewest = max(0.9 * len(counts), 4 * FEWEST_GROUPS)
    sizes = [g for g in range(2, SMALL_GROUP + 1) if np.count_nonzero(counts % g == 0) >= fewest]
    if not sizes:
        return np.arange(len(equal))
    return numbered(equal * len(equal) + ranks_within(equal) // sizes[-1])


def _free_columns(nearest: Nearest) -> np.ndarray:
    """The few columns, if any, in which otherwise alike rows differ as much as any rows do."""
    n_columns = len(nearest.table.is_code)
    most = min(n_columns // 3, max(n_columns // 5, 2))
    if most == 0:
        return np.zeros(n_columns, np.bool_)
    typical = nearest.closest_pairs(most).mean(axis=0)
    return typical > max(3 * np.sort(typical)[-most - 1], 0.2)


def _agree(groups: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each group, whether all its rows have one target."""
    firsts = np.unique(groups, return_index=True)[1]
    return np.bincount(groups, targets != targets[firsts[groups]]) == 0
