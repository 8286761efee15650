"""What each training row, and each crowd of equal rows, adds to a tally."""

from dataclasses import dataclass

import numpy as np

from nearkin.kernels.rings import BallotTable, pool_ballots
from nearkin.search.crowds import Crowds

#: Targets above this are scaled down while they are summed, so that no sum overflows.
_LARGEST_SAFE_TARGET = 1e150


@dataclass(frozen=True)
class Ballots:
    table: BallotTable
    elects: bool  # whether the columns are classes, of which one wins
    longest: int  # the most entries that one voter has
    unit: float = 1.0  # what a tally is multiplied by

    def turnout(self, voters: np.ndarray) -> np.ndarray:
        """Each row's weight, on the scale that `Votes.place_shares` refers to."""
        return self.table.values[self.table.starts[voters + 1] - 1]


def class_ballots(
    labels: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None,
    crowds: Crowds,
    heaviest: float = 0.0,
) -> Ballots:
    """Ballots for rows whose classes are numbered from 0. The tally is the probabilities.

    If the rows are only part of those that vote, ``heaviest`` is the largest weight of all.
    """
    columns = np.empty((len(labels), 2), np.int32)
    columns[:, 0], columns[:, 1] = labels, n_classes
    values = np.repeat(_scaled(weights, len(labels), heaviest), 2)
    return ballots_of(_with_crowds(_table(columns, values, n_classes), crowds), True)


def value_ballots(
    targets: np.ndarray,
    weights: np.ndarray | None,
    crowds: Crowds,
    heaviest: float = 0.0,
    largest: float = 0.0,
) -> Ballots:
    """Ballots for targets of shape (n_rows, n_outputs). The tally is their weighted mean.

    If the rows are only part of those that vote, ``heaviest`` and ``largest`` are the largest
    weight and absolute target of all.
    """
    n_rows, n_outputs = targets.shape
    unit = 2.0**512 if np.abs(targets).max(initial=largest) > _LARGEST_SAFE_TARGET else 1.0
    scaled = _scaled(weights, n_rows, heaviest)
    values = np.column_stack([targets / unit, np.ones(n_rows)]) * scaled[:, None]
    columns = np.tile(np.arange(n_outputs + 1, dtype=np.int32), (n_rows, 1))
    return ballots_of(_with_crowds(_table(columns, values, n_outputs), crowds), False, unit)


def ballots_of(table: BallotTable, elects: bool, unit: float = 1.0) -> Ballots:
    return Ballots(table, elects, int(np.diff(table.starts).max(initial=0)), unit)


def pooled(table: BallotTable, starts: np.ndarray, members: np.ndarray) -> BallotTable:
    """A table whose voter g stands for the voters ``members[starts[g]:starts[g + 1]]``."""
    n_groups = len(starts) - 1
    n_entries = int((table.starts[members + 1] - table.starts[members]).sum())
    room = 2 * min(n_entries, n_groups * (table.n_columns + 1))
    result = BallotTable(
        np.zeros(n_groups + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
        np.empty(n_groups, np.int64),
        table.n_columns,
    )
    pool_ballots(table, starts, members, result, np.zeros((table.n_columns + 1, 3)))
    used = result.starts[-1]
    return result._replace(columns=result.columns[:used], values=result.values[:used])


def selected(table: BallotTable, voters: np.ndarray) -> BallotTable:
    """A table of just these voters, in which a ``~row`` casts that row's ballot negated."""
    signs = np.where(voters < 0, -1, 1)
    result = pooled(table, np.arange(len(voters) + 1), np.where(voters < 0, ~voters, voters))
    values = result.values * np.repeat(signs, np.diff(result.starts))
    return result._replace(values=values, sizes=result.sizes * signs)


def joined(*tables: BallotTable) -> BallotTable:
    """One table with the voters of each in turn."""
    lengths = np.concatenate([np.diff(table.starts) for table in tables])
    return BallotTable(
        np.r_[0, np.cumsum(lengths)],
        np.concatenate([table.columns for table in tables]),
        np.concatenate([table.values for table in tables]),
        np.concatenate([table.sizes for table in tables]),
        tables[0].n_columns,
    )


def _scaled(weights: np.ndarray | None, n_rows: int, heaviest: float) -> np.ndarray:
    """Weights brought near 1 by a power of two, which changes no ratio."""
    if weights is None:
        return np.ones(n_rows)
    return np.maximum(np.ldexp(weights, -np.frexp(weights.max(initial=heaviest))[1]), 1e-200)


def _table(columns: np.ndarray, values: np.ndarray, n_columns: int) -> BallotTable:
    n_rows, length = columns.shape
    starts = np.arange(0, (n_rows + 1) * length, length, dtype=np.int64)
    return BallotTable(
        starts, columns.ravel(), values.ravel(), np.ones(n_rows, np.int64), n_columns
    )


def _with_crowds(table: BallotTable, crowds: Crowds) -> BallotTable:
    return joined(table, pooled(table, *crowds)) if len(crowds.members) else table
