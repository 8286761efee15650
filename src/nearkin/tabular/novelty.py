"""Which empty cells and unseen categories the training rows give no reason to expect.

Either is flagged in a column where it would be rare among rows like the training rows, or where
the new rows have clearly more of it than the training rows had.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Integers
from nearkin.columns import Measured
from nearkin.prediction import Flag, flagged, is_excess

#: The share of ordinary rows that may be flagged for empty cells, and again for unseen categories.
_FALSE_ALARMS = 0.002
#: From this many training rows up, one odd row among them does not make such rows usual.
_ROWS_TO_IGNORE_ONE = 150


@dataclass(frozen=True)
class Novelty:
    """Counts over the training rows. Each array has an item for each used column."""

    n_rows: int
    n_empty: Integers
    #: The categories that occur once. Their share estimates the rate of new ones (Good-Turing).
    n_once: Integers
    n_twice: Integers  # categories of two rows, which hint at more that are rarer still
    most_empty: int  # the empty cells that an ordinary row may have

    @classmethod
    def of(cls, columns: Sequence[Measured], table: pl.DataFrame) -> Self:
        values = [table.get_column(column.name) for column in columns]
        n_once, n_twice = np.array(
            [c.count_rare(v) for c, v in zip(columns, values, strict=True)]
        ).T
        in_row = sum(_empty_cells(dict(enumerate(values))).values(), np.zeros(len(table), np.int64))
        most = int(np.quantile(in_row, 1 - _FALSE_ALARMS, method="higher")) + 1
        return cls(
            len(table), np.array([cells.null_count() for cells in values]), n_once, n_twice, most
        )

    def fits(self, n_columns: int) -> bool:
        """Whether the arrays, as they came from a model file, suit this many used columns."""
        return len(self.n_empty) == len(self.n_once) == len(self.n_twice) == n_columns

    def flags(
        self, columns: Sequence[Measured], values: dict[int, pl.Series], empty: np.ndarray
    ) -> list[Flag]:
        """``values`` are by position in ``columns``, and may leave out those with nothing to flag.

        ``empty`` marks the rows with no value at all, which get a flag of another kind.
        """
        n_new = int((~empty).sum())
        allowed = max(_FALSE_ALARMS * self.n_rows, self.n_rows >= _ROWS_TO_IGNORE_ONE)

        def is_unusual(rows: np.ndarray, n_old: int, is_rare: bool) -> bool:
            counts = len(rows), n_new, int(n_old), self.n_rows
            return len(rows) > 0 and (is_rare or is_excess(*counts, len(columns)))

        flags, expected = [], self.n_once + self.n_twice / 2
        for i, cells in values.items():
            rows = columns[i].unseen(cells)
            # The columns that expect the fewest new categories share the allowance between them.
            if len(rows) and is_unusual(
                rows, self.n_once[i], expected[expected <= expected[i]].sum() <= allowed
            ):
                flags.append(Flag("unseen", rows.tolist(), cells.name, cells[rows].to_list()))

        masks = _empty_cells(values)
        are_scattered = np.count_nonzero(self.n_empty == 1) > allowed
        for i, mask in masks.items():
            rows = np.flatnonzero(mask & ~empty)
            if is_unusual(rows, self.n_empty[i], not self.n_empty[i] and not are_scattered):
                flags.append(Flag("blank", rows.tolist(), columns[i].name))
        return flags + flagged("sparse", (sum(masks.values()) > self.most_empty) & ~empty)


def _empty_cells(values: dict[int, pl.Series]) -> dict[int, np.ndarray]:
    return {i: cells.is_null().to_numpy() for i, cells in values.items() if cells.has_nulls()}
