"""Adding up ballots so that the order of the rows leaves no trace, not even in the last bit.

A *ring* is the voters of one query at one exact distance. Their order is the only thing that a
shuffle of the training rows changes. Each ring is therefore summed in double-double arithmetic,
which is exact unless the terms span some fifteen orders of magnitude, and rounded once.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.jit import inlined, kernel


class BallotTable(NamedTuple):
    """What each voter adds to each column of a tally, as a sparse matrix with a row per voter.

    Column ``n_columns`` is the *turnout*, the voter's own weight, by which the others are divided.
    A column may be listed twice: the sum counts.
    """

    starts: np.ndarray  # (n_voters + 1,)
    columns: np.ndarray
    values: np.ndarray
    sizes: np.ndarray  # (n_voters,) how many rows the voter stands for
    n_columns: int


class Rings(NamedTuple):
    """One query's rings, nearest first. Scratch space, reused from query to query."""

    distances: np.ndarray
    turnouts: np.ndarray
    places: np.ndarray  # ring r takes places[r]:places[r + 1]
    parts: np.ndarray  # and adds part_values to part_columns over parts[r]:parts[r + 1]
    part_columns: np.ndarray
    part_values: np.ndarray
    sums: np.ndarray  # (n_columns + 1, 3) high word, low word, whether in use; zero between rings


@inlined
def gather_rings(
    table: BallotTable, distances: np.ndarray, voters: np.ndarray, merge: bool, rings: Rings
) -> int:
    """Sum a query's voters into rings, or a ring per voter if not ``merge``; return how many."""
    n_rings = n_parts = n_places = 0
    rings.places[0] = rings.parts[0] = 0
    for i in range(len(voters)):
        sign = 1 if voters[i] >= 0 else -1  # ~row takes a left-out row out of its crowd
        voter = voters[i] if sign > 0 else ~voters[i]
        n_places += sign * table.sizes[voter]
        n_parts = _add_ballot(table, voter, sign, rings.sums, rings.part_columns, n_parts)
        if merge and i + 1 < len(voters) and distances[i + 1] == distances[i]:
            continue
        kept = rings.parts[n_rings]
        for part in range(rings.parts[n_rings], n_parts):
            column = rings.part_columns[part]
            value, _ = _take_sum(rings.sums, column)
            if column == table.n_columns:
                rings.turnouts[n_rings] = value
            elif value != 0:
                rings.part_columns[kept], rings.part_values[kept] = column, value
                kept += 1
        n_parts = kept
        rings.distances[n_rings] = distances[i]
        n_rings += 1
        rings.places[n_rings], rings.parts[n_rings] = n_places, n_parts
    return n_rings


@kernel
def pool_ballots(
    table: BallotTable,
    starts: np.ndarray,
    members: np.ndarray,
    pooled: BallotTable,
    sums: np.ndarray,
) -> None:
    """Make voter g of ``pooled`` stand for ``members[starts[g]:starts[g + 1]]``, losing no bits."""
    end = 0
    for group in range(len(starts) - 1):
        first, size = end, 0
        for voter in members[starts[group] : starts[group + 1]]:
            end = _add_ballot(table, voter, 1, sums, pooled.columns, end)
            size += table.sizes[voter]
        for part in range(first, end):
            column = pooled.columns[part]
            pooled.values[part], remainder = _take_sum(sums, column)
            if remainder != 0:
                pooled.columns[end], pooled.values[end] = column, remainder
                end += 1
        pooled.starts[group], pooled.starts[group + 1], pooled.sizes[group] = first, end, size


@inlined
def _add_ballot(
    table: BallotTable, voter: int, sign: int, sums: np.ndarray, in_use: np.ndarray, n_in_use: int
) -> int:
    """Add a ballot to ``sums``, appending new columns to ``in_use``; return its new length."""
    for entry in range(table.starts[voter], table.starts[voter + 1]):
        column = table.columns[entry]
        if sums[column, 2] == 0:
            sums[column, 2] = 1
            in_use[n_in_use] = column
            n_in_use += 1
        sums[column, 0], error = _two_sum(sums[column, 0], sign * table.values[entry])
        sums[column, 1] += error
    return n_in_use


@inlined
def _take_sum(sums: np.ndarray, column: int) -> tuple[float, float]:
    high, low = sums[column, 0], sums[column, 1]
    sums[column, 0] = sums[column, 1] = sums[column, 2] = 0
    return _two_sum(high, low)


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
