"""Summing label weights so that the order of the rows changes no bit of the result.

A *tie group* is the neighbours of one query at one exact distance. Their order is the only thing
that a shuffle of the training rows changes. Each group is therefore summed in double-double
arithmetic, which is exact unless the terms span some fifteen orders of magnitude, and rounded once.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.vectors import prefetch


class WeightTable(NamedTuple):
    """What each neighbour adds to each column of a tally: a sparse matrix with a row for each.

    Column ``n_columns`` is the neighbour's own weight, by whose sum the others are divided.
    A column may be listed twice: the sum counts.
    """

    starts: np.ndarray  # (n_ids + 1,)
    columns: np.ndarray
    values: np.ndarray
    sizes: np.ndarray  # (n_ids,) how many rows the neighbour stands for
    n_columns: int


class TieGroups(NamedTuple):
    """One query's tie groups, nearest first. Scratch space, reused from query to query."""

    distances: np.ndarray
    weight_sums: np.ndarray
    places: np.ndarray  # group r takes places[r]:places[r + 1]
    parts: np.ndarray  # and adds part_values to part_columns over parts[r]:parts[r + 1]
    part_columns: np.ndarray
    part_values: np.ndarray
    sums: np.ndarray  # (n_columns + 1, 3) high word, low word, whether in use; zero between groups


@inlined
def sum_tie_groups(
    table: WeightTable, distances: np.ndarray, ids: np.ndarray, merge: bool, groups: TieGroups
) -> int:
    """Sum a query's neighbours by distance, or singly if not ``merge``; count the groups."""
    n_groups = n_parts = n_places = 0
    groups.places[0] = groups.parts[0] = 0
    for i in range(len(ids)):
        if ids[i] >= 0:  # so that the rows' cache misses overlap
            entry = table.starts[ids[i]]
            prefetch(np.intp(table.columns.ctypes.data) + 4 * entry)
            prefetch(np.intp(table.values.ctypes.data) + 8 * entry)
            prefetch(np.intp(table.sizes.ctypes.data) + 8 * ids[i])
    for i in range(len(ids)):
        sign = 1 if ids[i] >= 0 else -1  # ~row takes a left-out row out of its duplicates
        id_ = ids[i] if sign > 0 else ~ids[i]
        n_places += sign * table.sizes[id_]
        goes_on = merge and i + 1 < len(ids) and distances[i + 1] == distances[i]
        # One row alone has nothing to be added to, and is copied from the table.
        is_alone = not goes_on and sign > 0 and n_places - 1 == groups.places[n_groups]
        is_alone &= n_parts == groups.parts[n_groups]
        kept = groups.parts[n_groups]
        first, stop = table.starts[id_], table.starts[id_ + 1]
        if not is_alone:
            n_parts = _add_weights(table, id_, sign, groups.sums, groups.part_columns, n_parts)
            first, stop = kept, n_parts
        if goes_on:
            continue
        for part in range(first, stop):
            column = table.columns[part] if is_alone else groups.part_columns[part]
            value = table.values[part] if is_alone else _take_sum(groups.sums, column)[0]
            if column == table.n_columns:
                groups.weight_sums[n_groups] = value
            elif value != 0:
                groups.part_columns[kept], groups.part_values[kept] = column, value
                kept += 1
        n_parts = kept
        groups.distances[n_groups] = distances[i]
        n_groups += 1
        groups.places[n_groups], groups.parts[n_groups] = n_places, n_parts
    return n_groups


@kernel
def pool_weights(
    table: WeightTable,
    starts: np.ndarray,
    members: np.ndarray,
    pooled: WeightTable,
    sums: np.ndarray,
) -> None:
    """Make row g of ``pooled`` stand for ``members[starts[g]:starts[g + 1]]``, losing no bits."""
    end = 0
    for group in range(len(starts) - 1):
        first, size = end, 0
        for id_ in members[starts[group] : starts[group + 1]]:
            end = _add_weights(table, id_, 1, sums, pooled.columns, end)
            size += table.sizes[id_]
        for part in range(first, end):
            column = pooled.columns[part]
            pooled.values[part], remainder = _take_sum(sums, column)
            if remainder != 0:
                pooled.columns[end], pooled.values[end] = column, remainder
                end += 1
        pooled.starts[group], pooled.starts[group + 1], pooled.sizes[group] = first, end, size


@inlined
def _add_weights(
    table: WeightTable, id_: int, sign: int, sums: np.ndarray, in_use: np.ndarray, n_in_use: int
) -> int:
    """Add a neighbour to ``sums``, appending new columns to ``in_use``; return its new length."""
    for entry in range(table.starts[id_], table.starts[id_ + 1]):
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
