"""Telling copies from rows that are equal by chance, as many are in a table of coarse columns."""

import numpy as np

from nearkin.training import shuffle
from nearkin.training.groupings import (
    FEWEST_COPIES,
    FEWEST_GROUPS,
    LARGEST_GROUP,
    N_COMPARED,
    SMALL_GROUP,
    are_classes,
    are_recurring,
    mean_errors,
    numbered,
    ranks_within,
)
from nearkin.training.measurements import Measurements, Nearest

#: A table with more columns is too sparse for `_are_too_common` to add anything.
_MOST_COARSE_COLUMNS = 24
#: Equal rows are copies if their targets differ by less than a share of what nearby rows' do.
_NO_VARIATION = 0.05  # that share within a large group
_FEW_REPEAT = 0.5  # in a table where a few rows repeat
_MOST_REPEAT = 0.85  # in a table where most do, as one subject's readings do


def find_exact_copies(
    table: Measurements, equal: np.ndarray, nearest: Nearest, targets: np.ndarray | None
) -> np.ndarray:
    """Each row's group of copies.

    ``equal`` groups the equal rows, and ``nearest`` has the neighbours of the distinct ones.
    """
    counts = np.bincount(equal)
    n_repeats = len(equal) - len(counts)
    if np.count_nonzero(counts > 1) < FEWEST_GROUPS or n_repeats < FEWEST_COPIES * len(equal):
        return np.arange(len(equal))
    if targets is None:
        return equal if _are_isolated(counts, nearest) else _repeated_tables(equal)

    if are_classes(targets, np.arange(len(equal)), counts[equal]):
        return np.arange(len(equal))
    if _are_copies(table, equal, nearest, targets):
        return _without_recurring(equal, targets)
    with_targets = shuffle.hash_rows([equal.astype(np.uint64), shuffle.hash_numbers(targets)])
    return _repeated_tables(numbered(with_targets))


def _are_copies(
    table: Measurements, equal: np.ndarray, nearest: Nearest, targets: np.ndarray
) -> bool:
    """Whether equal rows are too many for chance, and give each other's targets away."""
    counts = np.bincount(equal)
    inside, outside = _target_errors(equal, nearest, targets)
    targets_vary = inside > _NO_VARIATION * outside
    if targets_vary and are_recurring(counts[counts > 1], min(len(counts), 2 * SMALL_GROUP)):
        return False
    if _are_isolated(counts, nearest):
        return inside <= outside * (_MOST_REPEAT if np.median(counts) > 1 else _FEW_REPEAT)
    # Columns that go together make equal rows common too, but then the next rows tell as much.
    next_rows_tell = outside <= mean_errors(targets[1:], targets[:-1, None]).mean() / 2
    return not next_rows_tell and inside < _FEW_REPEAT * outside and _are_too_common(table, equal)


def _target_errors(equal: np.ndarray, nearest: Nearest, targets: np.ndarray) -> tuple[float, float]:
    """How far a repeated row's target is from an equal row's, and from the next rows'."""
    _, firsts, counts = np.unique(equal, return_index=True, return_counts=True)
    lasts = len(equal) - 1 - np.unique(equal[::-1], return_index=True)[1]
    rows = np.flatnonzero(counts[: len(nearest.rows)] > 1)
    repeated, others = targets[firsts[rows]], firsts[nearest.rows[rows, :N_COMPARED]]
    inside, outside = (mean_errors(repeated, targets[o]) for o in (lasts[rows, None], others))
    return inside.sum() / max(len(rows), 1), outside.sum() / max(len(rows), 1)


def _are_isolated(counts: np.ndarray, nearest: Nearest) -> bool:
    """Whether equal rows outnumber those that are one step apart, as they never do by chance."""
    steps, counts = nearest.steps(), np.minimum(counts, SMALL_GROUP)
    step = max(np.quantile(steps.min(axis=1), FEWEST_COPIES, method="lower"), 1)
    sampled = counts[: len(steps)]
    n_apart = np.minimum(sampled[:, None], counts[nearest.rows])[steps <= step].sum() / 2
    return bool((sampled - 1).sum() > 1.5 * n_apart + 2 * np.sqrt(n_apart))


def _are_too_common(table: Measurements, equal: np.ndarray) -> bool:
    """Whether rows that agree in all columns but one agree in that too, far more than by chance."""
    if len(table.is_code) > _MOST_COARSE_COLUMNS:
        return False
    n_equal, n_rows, expected = _count_pairs(equal), len(equal), []
    hashes = [
        shuffle.mix(shuffle.hash_numbers(v) + np.uint64(j)) for j, v in enumerate(table.values.T)
    ]
    total = np.sum(hashes, axis=0)
    for column in hashes:
        agreement = _count_pairs(column) / (n_rows * (n_rows - 1) / 2)
        n_one_apart = _count_pairs(total - column) - n_equal
        expected.append(n_one_apart * agreement / max(1 - agreement, 1e-9))
    # Where no row differs from another in one column alone, as among indicators, nothing is known.
    return bool(max(expected) > 0 and n_equal > 1.8 * max(expected) + 3 * np.sqrt(max(expected)))


def _count_pairs(keys: np.ndarray) -> float:
    counts = np.unique(keys, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / 2)


def _without_recurring(equal: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Split up the large groups whose targets differ, such as that of all blank rows."""
    is_recurring = (np.bincount(equal) > LARGEST_GROUP) & ~_agree(equal, targets)
    return numbered(np.where(is_recurring[equal], -1 - np.arange(len(equal)), equal))


def _repeated_tables(equal: np.ndarray) -> np.ndarray:
    """Groups of g rows, if nearly every row occurs a multiple of g times; else of single rows.

    This finds the copies in a table so coarse that its rows are also equal by chance.
    """
    counts = np.bincount(equal)
    fewest = max(0.9 * len(counts), 4 * FEWEST_GROUPS)
    sizes = [g for g in range(2, SMALL_GROUP + 1) if np.count_nonzero(counts % g == 0) >= fewest]
    if not sizes:
        return np.arange(len(equal))
    return numbered(equal * len(equal) + ranks_within(equal) // sizes[-1])


def _agree(groups: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each group, whether all its rows have one target."""
    firsts = np.unique(groups, return_index=True)[1]
    return np.bincount(groups, targets != targets[firsts[groups]]) == 0
