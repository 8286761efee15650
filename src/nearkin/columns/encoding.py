"""Parsed columns as one float matrix, whose columns are called *fields*."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from nearkin.columns.categories import Category, Match
from nearkin.columns.column import Measured
from nearkin.columns.quantities import Quantity


@dataclass(frozen=True, eq=False)
class Encoding:
    """The fields of these columns, one column after another. `FieldKind` says what they hold."""

    columns: list[Measured]

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each field's `FieldKind`."""
        return np.array([kind for column in self.columns for kind in column.fields])

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each column's fields, by its name."""
        ends = accumulate((len(column.fields) for column in self.columns), initial=0)
        return {c.name: slice(*span) for c, span in zip(self.columns, pairwise(ends), strict=True)}

    @cached_property
    def column_of(self) -> list[Measured]:
        """Each field's column."""
        return [column for column in self.columns for _ in column.fields]

    @cached_property
    def code_fields(self) -> list[int]:
        return np.flatnonzero(self.kinds == "code").tolist()

    @cached_property
    def quantities(self) -> list[Quantity]:
        """The columns that have a field of the kind "number"."""
        return [column for column in self.columns if isinstance(column, Quantity)]

    @cached_property
    def key_field(self) -> int | None:
        """The field of the column to match. In a trial of that column alone, it is measured."""
        matched = (self.spans[c.name].start for c in self.columns if isinstance(c, Match))
        return next(matched, None) if len(self.columns) > 1 else None

    def __iter__(self) -> Iterator[tuple[Measured, slice]]:
        """Each column with its fields."""
        return zip(self.columns, self.spans.values(), strict=True)

    def category_of(self, field: int) -> Category:
        """The column of a field of the kind "code"."""
        column = self.column_of[field]
        assert isinstance(column, Category)
        return column

    def fields_of(self, names: Container[str | None]) -> np.ndarray:
        """The positions of these columns' fields."""
        return np.flatnonzero([column.name in names for column in self.column_of])

    def encode(self, table: pl.DataFrame) -> np.ndarray:
        """The fields of a table from `Columns.read`, of shape (n_rows, n_fields)."""
        cells = np.empty((table.height, len(self.kinds)), order="F")
        for column, span in self:
            column.encode(table.get_column(column.name), cells[:, span])
        return cells

    def encode_numbers(self, table: pl.DataFrame) -> np.ndarray:
        """Only the fields of the kind "number": one for each of the `quantities`."""
        numbers = np.empty((table.height, len(self.quantities)), order="F")
        for place, column in enumerate(self.quantities):
            numbers[:, place] = column.numbers(table.get_column(column.name))
        return numbers
