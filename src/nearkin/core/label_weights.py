"""What each training row, and each duplicate group, adds to a tally.

A row adds its weight to its class's column; in regression, its weight times each of its targets.
"""

from typing import NamedTuple

import numpy as np

from nearkin.core.duplicates import Duplicates
from nearkin.core.targets import Targets
from nearkin.kernels.label_weights import WeightTable, pool_weights

#: Targets above this are scaled down while they are summed, so that no sum overflows.
_LARGEST_SAFE_TARGET = 1e150


class LabelWeights(NamedTuple):
    """A row of ``table`` for each id that `Neighbors` can hold."""

    table: WeightTable
    has_classes: bool  # whether the columns are classes, of which one wins
    unit: float  # what a tally is multiplied by
    longest: int  # the most entries in a row of the table

    @classmethod
    def of(cls, table: WeightTable, has_classes: bool, unit: float = 1.0) -> "LabelWeights":
        return cls(table, has_classes, unit, int(np.diff(table.starts).max(initial=0)))

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """Each row's own weight, on the scale that `Votes.place_shares` refers to."""
        return self.table.values[self.table.starts[rows + 1] - 1]

    def sizes_of(self, ids: np.ndarray) -> np.ndarray:
        """How many rows each id stands for: -1 for one that is taken out of its group."""
        return np.where(ids < 0, -1, self.table.sizes[ids])

    def pooled(self, starts: np.ndarray, members: np.ndarray) -> "LabelWeights":
        """Row g of the result is the sum of the rows ``members[starts[g]:starts[g + 1]]``."""
        return self.of(_pooled(self.table, starts, members), self.has_classes, self.unit)

    def selected(self, ids: np.ndarray) -> "LabelWeights":
        """A row for each id. That of ``~row`` is the row's, negated."""
        signs = np.where(ids < 0, -1, 1)
        table = _pooled(self.table, np.arange(len(ids) + 1), np.where(ids < 0, ~ids, ids))
        values = table.values * np.repeat(signs, np.diff(table.starts))
        table = table._replace(values=values, sizes=table.sizes * signs)
        return self.of(table, self.has_classes, self.unit)

    def followed_by(self, *others: "LabelWeights") -> "LabelWeights":
        tables = [self.table, *(other.table for other in others)]
        table = WeightTable(
            np.r_[0, np.cumsum(np.concatenate([np.diff(table.starts) for table in tables]))],
            np.concatenate([table.columns for table in tables]),
            np.concatenate([table.values for table in tables]),
            np.concatenate([table.sizes for table in tables]),
            self.table.n_columns,
        )
        return self.of(table, self.has_classes, self.unit)


def label_weights(targets: Targets, duplicates: Duplicates) -> list[LabelWeights]:
    """One for each output of a classifier, whose tally is the probabilities; or one for all the
    outputs of a regressor, whose tally is their weighted means."""
    n_rows, n_outputs = targets.values.shape
    weights = np.ones(n_rows)
    if targets.weights is not None:  # brought near 1 by a power of two, which changes no ratio
        exponent = np.frexp(targets.weights.max(initial=targets.heaviest))[1]
        weights = np.maximum(np.ldexp(targets.weights, -exponent), 1e-200)

    results = []
    for classes, numbers in targets.outputs:
        columns = np.empty((n_rows, 2), np.int32)
        columns[:, 0], columns[:, 1] = numbers, len(classes)
        results.append(LabelWeights.of(_table(columns, np.repeat(weights, 2), len(classes)), True))
    if not targets.classes:
        is_huge = np.abs(targets.values).max(initial=targets.largest) > _LARGEST_SAFE_TARGET
        unit = 2.0**512 if is_huge else 1.0
        values = np.column_stack([targets.values / unit, np.ones(n_rows)]) * weights[:, None]
        columns = np.tile(np.arange(n_outputs + 1, dtype=np.int32), (n_rows, 1))
        results.append(LabelWeights.of(_table(columns, values, n_outputs), False, unit))
    if len(duplicates.members) == 0:
        return results
    return [rows.followed_by(rows.pooled(*duplicates)) for rows in results]


def _table(columns: np.ndarray, values: np.ndarray, n_columns: int) -> WeightTable:
    n_rows, length = columns.shape
    starts = np.arange(0, (n_rows + 1) * length, length, dtype=np.int64)
    return WeightTable(
        starts, columns.ravel(), values.ravel(), np.ones(n_rows, np.int64), n_columns
    )


def _pooled(table: WeightTable, starts: np.ndarray, members: np.ndarray) -> WeightTable:
    n_groups = len(starts) - 1
    n_entries = int((table.starts[members + 1] - table.starts[members]).sum())
    room = 2 * min(n_entries, n_groups * (table.n_columns + 1))
    result = WeightTable(
        np.zeros(n_groups + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
        np.empty(n_groups, np.int64),
        table.n_columns,
    )
    pool_weights(table, starts, members, result, np.zeros((table.n_columns + 1, 3)))
    used = result.starts[-1]
    return result._replace(columns=result.columns[:used], values=result.values[:used])
