"""All the columns of a model's table, and how they are found in another table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.columns.categories import Match
from nearkin.columns.column import Column, Measured
from nearkin.columns.embeddings import Embedding
from nearkin.columns.encoding import Encoding
from nearkin.columns.frames import (
    as_frame,
    frame_of,
    header_of,
    index_of,
    records_as_frame,
    records_in,
    take_rows,
)
from nearkin.columns.places import Coordinate
from nearkin.columns.unmeasured import Id, Shown
from nearkin.language import tr_n
from nearkin.tables import NUMBERS, Format
from nearkin.text import quoted


@dataclass(frozen=True, eq=False)
class Columns:
    """A model keeps the values of the used columns, then of those to show, and then of any id."""

    all: list[Column]  # in the order of the training table
    has_header: bool
    #: The column that names the rows; or if there is no such column, the name of a pandas index.
    id_name: str | None
    #: The names of the used columns, in the order of their fields.
    field_order: list[str]
    #: How the numbers of a regression's target are typed.
    target: Format = NUMBERS

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.all}

    @cached_property
    def used(self) -> dict[str, Measured]:
        """By name, in the order of the training table."""
        return {column.name: column for column in self.all if isinstance(column, Measured)}

    @cached_property
    def kept(self) -> list[Column]:
        ids = [] if self.id_name is None else [Id(name=self.id_name)]
        return [*self.used.values(), *(c for c in self.all if isinstance(c, Shown)), *ids]

    @cached_property
    def place(self) -> list[str]:
        """The names of the latitude and the longitude, if there are such columns."""
        by_role = {c.role: c.name for c in self.all if isinstance(c, Coordinate)}
        return [by_role[role] for role in sorted(by_role)] if len(by_role) == 2 else []

    @property
    def id_is_index(self) -> bool:
        return self.id_name is not None and self.id_name not in self.by_name

    @cached_property
    def match(self) -> str | None:
        """The name of the column whose value a row's neighbours must share."""
        return next((column.name for column in self.all if isinstance(column, Match)), None)

    @cached_property
    def units(self) -> dict[str, str]:
        """By name, for the columns that have one."""
        return {column.name: column.unit for column in self.all if column.unit}

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding([self.used[name] for name in self.field_order])

    def is_sound(self) -> bool:
        """Whether the fields, as they came from a model file, fit together."""
        has_order = sorted(self.field_order) == sorted(self.used) != []
        return has_order and len(self.by_name) == len(self.all) and self.id_name not in self.used

    def replaced(self, changed: Sequence[Column]) -> Self:
        """With these columns in place of those of the same names."""
        columns = self.by_name | {column.name: column for column in changed}
        order = [name for name in self.field_order if columns[name].used]
        return replace(self, all=list(columns.values()), field_order=order)

    def learned(self, table: pl.DataFrame) -> Self:
        """Ready to encode, with what each column learns from these training rows."""
        columns = [column.learned(table.get_column(name)) for name, column in self.used.items()]
        return replace(self.replaced(columns), field_order=list(self.used))

    def read(self, X: Any) -> pl.DataFrame:
        """The values of X in the used columns, and in any other kept one. A dict is one row."""
        wanted = {column.name for column in self.kept if column.name in self.by_name}
        frame = self._find(X, wanted)
        present = wanted.intersection(frame.columns)
        values = [c.read(frame.get_column(c.name)) for c in self.kept if c.name in present]
        if self.id_is_index and (index := index_of(X)) is not None:
            values.append(index.alias(str(self.id_name)))
        return frame_of(values)

    def copy_of(self, table: pl.DataFrame) -> pl.DataFrame:
        """The kept columns of a table, in memory that no array of the user's shares."""
        kept = frame_of([table.get_column(column.name) for column in self.kept])
        return take_rows(kept, np.arange(kept.height))

    def cells_of(self, X: Any, wanted: set[str]) -> pl.DataFrame:
        """The cells that a frame, or one or more dicts, have in the ``wanted`` columns."""
        if (rows := records_in(X)) is None:
            return as_frame(X, wanted)
        embeddings = {name for name, column in self.used.items() if isinstance(column, Embedding)}
        return records_as_frame(rows, wanted, embeddings)

    def exported(self, table: pl.DataFrame) -> pl.DataFrame:
        """Values from `read`, in a form that `read` gives back unchanged. Text stays as it is."""
        used = {n: column for n, column in self.used.items() if table[n].dtype != pl.String}
        return frame_of([used[v.name].exported(v) if v.name in used else v for v in table])

    def _find(self, X: Any, wanted: set[str]) -> pl.DataFrame:
        """The cells of X under the training table's names: by name if possible, else in order."""
        rows = records_in(X)
        header = [n for n in rows[0] if all(n in row for row in rows)] if rows else header_of(X)
        given = set(map(str, header or []))
        missing = [name for name in self.used if name not in given]
        if header is not None and not missing:
            return self.cells_of(X, wanted)
        if header is not None and (rows or self._are_names(header)):
            raise ValueError(
                tr_n(
                    "The table lacks the column {names}.",
                    "The table lacks the columns {names}.",
                    len(missing),
                    names=quoted(missing),
                )
            )
        frame = as_frame(X)
        if frame.width != len(self.all):
            raise ValueError(
                f"X has {frame.width} features, but nearkin is expecting {len(self.all)} features "
                f"as input: {quoted(list(self.by_name))}."
            )
        return frame_of(
            [cells.alias(name) for cells, name in zip(frame, self.by_name, strict=True)]
        )

    def _are_names(self, header: list[Any]) -> bool:
        """Whether a frame's headings are meant as the training table's names.

        pandas' headings 0, 1, 2 are names too, unless the other table's headings are words.
        """
        names = list(self.by_name)
        if self.has_header or names == [f"x{i}" for i in range(len(names))]:
            return self.has_header
        return not all(isinstance(heading, str) and heading not in names for heading in header)
