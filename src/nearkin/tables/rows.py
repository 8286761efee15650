"""Rows of a table, with their line numbers and row numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Rows:
    """``lines`` has the line of the file on which each row starts, which is what an editor shows.

    ``numbers`` counts the rows below the header from 1, which is what ``predict`` writes.
    """

    cells: pl.DataFrame
    lines: pl.Series
    numbers: pl.Series

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        cells, lines, numbers = zip(*((p.cells, p.lines, p.numbers) for p in parts), strict=True)
        return cls(pl.concat(cells, how="vertical_relaxed"), pl.concat(lines), pl.concat(numbers))

    def __len__(self) -> int:
        return len(self.lines)

    def filter(self, keep: pl.Series) -> "Rows":
        if keep.all():
            return self
        return Rows(self.cells.filter(keep), self.lines.filter(keep), self.numbers.filter(keep))

    def pieces(self, size: int) -> Iterator["Rows"]:
        for start in range(0, len(self), size):
            which = slice(start, start + size)
            yield Rows(self.cells[which], self.lines[which], self.numbers[which])

    def with_cells(self, columns: Iterable[pl.Series]) -> Self:
        by_name = {column.name: column for column in (*self.cells, *columns)}
        return replace(self, cells=pl.DataFrame(by_name))

    def is_empty(self) -> pl.Series:
        """Tell for each row whether all of its cells are empty."""
        return self.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()

    def left_out(self, last: int | None = None) -> np.ndarray:
        """The numbers of the rows, up to ``last`` or the last of these, that are not among them."""
        return np.setdiff1d(np.arange(1, 1 + (last or self.numbers[-1])), self.numbers, True)
