"""Which empty cells and unseen categories the training rows give no reason to expect.

Each is flagged in a column where it would be rare in rows like the training rows, as leaving each
of those out shows; or where the new rows have clearly more of it than the training rows had.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.auto.encoding.fields import Encoding, level_codes
from nearkin.explain.flags import Flag, is_excess

#: The share of ordinary rows that may be flagged for empty cells, and again for unseen categories.
_FALSE_ALARMS = 0.002
#: Among this many rows, a single odd one does not show that such rows are usual.
_ROWS_TO_SPARE_ONE = 150


@dataclass(frozen=True)
class Novelty:
    """Counts of training rows. The arrays have an item for each used column."""

    levels: dict[int, pl.Series]
    n_rows: int
    n_blank: np.ndarray
    n_alone: np.ndarray  # whose category no other row has: Good and Turing's estimate of the unseen
    n_pairs: np.ndarray  # categories of two rows, which hint at more that are rarer still
    most_blanks: int  # in an ordinary row

    @classmethod
    def of(cls, columns: list[pl.Series], encoding: Encoding) -> Self:
        n_rows, (n_alone, n_pairs) = len(columns[0]), np.zeros((2, len(columns)), np.int64)
        for i, levels in encoding.levels.items():
            if encoding.is_nominal(i):
                sizes = np.bincount(level_codes(columns[i].drop_nulls(), levels))
                n_alone[i], n_pairs[i] = np.sum(sizes == 1), np.sum(sizes == 2)
        blanks = sum(_blanks(dict(enumerate(columns))).values(), np.zeros(n_rows, np.int64))
        most = int(np.quantile(blanks, 1 - _FALSE_ALARMS, method="higher")) + 1
        n_blank = np.array([cells.null_count() for cells in columns])
        return cls(encoding.levels, n_rows, n_blank, n_alone, n_pairs, most)

    def flags(self, columns: dict[int, pl.Series], empty: np.ndarray) -> list[Flag]:
        """``columns`` are by position, and may leave out those known to be in order.

        ``empty`` marks the rows with no value at all, which have a flag of their own.
        """
        n_new = int((~empty).sum())
        allowed = max(_FALSE_ALARMS * self.n_rows, self.n_rows >= _ROWS_TO_SPARE_ONE)

        def is_unusual(rows: np.ndarray, n_old: int, is_rare: bool) -> bool:
            counts = len(rows), n_new, int(n_old), self.n_rows
            return len(rows) > 0 and (is_rare or is_excess(*counts, len(self.n_blank)))

        flags, expected = [], self.n_alone + self.n_pairs / 2
        for i, levels in self.levels.items():
            if i not in columns:
                continue
            cells, is_rare = columns[i], expected[expected <= expected[i]].sum() <= allowed
            is_unseen = level_codes(cells, levels) == len(levels)
            rows = np.flatnonzero(is_unseen & cells.is_not_null().to_numpy())
            if is_unusual(rows, self.n_alone[i], is_rare):
                flags.append(Flag("unseen", rows.tolist(), cells.name, cells[rows].to_list()))

        blanks = _blanks(columns)
        are_scattered = np.count_nonzero(self.n_blank == 1) > allowed
        for i, is_blank in blanks.items():
            rows = np.flatnonzero(is_blank & ~empty)
            if is_unusual(rows, self.n_blank[i], not self.n_blank[i] and not are_scattered):
                flags.append(Flag("blank", rows.tolist(), columns[i].name))
        sparse = np.flatnonzero((sum(blanks.values()) > self.most_blanks) & ~empty)
        return flags + [Flag("sparse", sparse.tolist())] * bool(len(sparse))


def _blanks(columns: dict[int, pl.Series]) -> dict[int, np.ndarray]:
    return {i: cells.is_null().to_numpy() for i, cells in columns.items() if cells.has_nulls()}
