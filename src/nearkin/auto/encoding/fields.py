"""The encoding of parsed columns as a float matrix, whose columns are called *fields*."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.auto.encoding.columns import Column
from nearkin.auto.encoding.embeddings import as_matrix
from nearkin.auto.encoding.vocabulary import Vocabulary, learn_vocabulary
from nearkin.tables.cells import match_known

#: What a field holds:
#: number    the value, a date or a time in days, or an ordered category's rank; NaN if missing
#: flag      0 or 1, for a boolean or a pair of categories; a half if missing or unknown
#: code      a category's position in ``levels``; one past them if unknown
#: gap       the missing indicator: 1 where a number or a date is missing
#: part      one number of a vector: an embedding or a text's point; NaN if missing
#: blank     1 where a vector is missing
#: the rest  one of the two coordinates of a date's place in a cycle; NaN if missing
_CYCLE_DAYS = {"day": 1.0, "week": 7.0, "year": 365.2425}
KINDS_OF_ROLE = {
    "number": ("number", "gap"),
    "boolean": ("flag",),
    "category": ("flag", "code"),
    "match": ("code",),
    "ordered": ("number", "gap"),
    "clock": ("number", "gap", "day_x", "day_y"),
    "date": ("number", "gap", *(f"{cycle}_{axis}" for cycle in _CYCLE_DAYS for axis in "xy")),
    "embedding": ("part", "blank"),
    "text": ("part", "blank"),
}

_MICROSECONDS_PER_DAY = 86_400e6
#: Few enough to stay in the cache while their vectors are turned into columns.
_ROWS_PER_PIECE = 1024


class Field(NamedTuple):
    column: int  # among the used columns
    kind: str


@dataclass(frozen=True)
class Encoding:
    """The fields, and by column the categories, in order or commonest first. None is missing.

    A vector has a run of equal fields, one for each of its parts.
    """

    fields: list[Field]
    levels: dict[int, pl.Series]
    vocabularies: dict[int, Vocabulary] = field(default_factory=dict)
    match: tuple[int, str] | None = None  # the position and name of the column to match

    @cached_property
    def kinds(self) -> np.ndarray:
        return np.array([field.kind for field in self.fields])

    @cached_property
    def code_fields(self) -> list[int]:
        return np.flatnonzero(self.kinds == "code").tolist()

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """By column, the fields of each vector."""
        parts: dict[int, list[int]] = {}
        for i in np.flatnonzero(self.kinds == "part").tolist():
            parts.setdefault(self.fields[i].column, []).append(i)
        return parts

    @cached_property
    def first_fields(self) -> np.ndarray:
        """The first field of each column, which holds its value."""
        return np.sort(np.unique([field.column for field in self.fields], return_index=True)[1])

    @cached_property
    def key(self) -> int | None:
        """The field that a row's neighbours must share with it."""
        return None if self.match is None else self.fields.index(Field(self.match[0], "code"))

    def only(self, fields: list[int]) -> Self:
        """The column to match becomes a plain category if no other is left."""
        match = self.match if self.key in fields and len(fields) > 1 else None
        return replace(self, fields=[self.fields[i] for i in fields], match=match)

    def count_levels(self, field: int) -> int:
        return len(self.levels[self.fields[field].column])

    def is_nominal(self, column: int) -> bool:
        """Whether a column that has levels is matched, and not measured by their order."""
        return Field(column, "number") not in self.fields

    def numbers(self, cells: np.ndarray) -> np.ndarray:
        """The fields of the number and date columns, one for each."""
        are_numbers = self.kinds == "number"
        return cells if are_numbers.all() else cells[:, are_numbers]

    def encode(self, table: pl.DataFrame) -> np.ndarray:
        """The fields of a table whose first columns are the used ones, already read."""
        cells = np.empty((table.height, len(self.fields)), order="F")
        self.fill(cells, dict(enumerate(table.get_columns())))
        return cells

    def fill(self, cells: np.ndarray, columns: dict[int, pl.Series]) -> None:
        """Write the fields of some of the used columns, given by their positions."""
        for column in self.parts.keys() & columns.keys():
            parts = self.parts[column]
            words, values = self.vocabularies.get(column), columns[column]
            matrix = words.embed(values) if words else as_matrix(values)
            for start in range(0, len(cells), _ROWS_PER_PIECE):
                rows = slice(start, start + _ROWS_PER_PIECE)
                cells[rows, parts] = matrix[rows]
        for i, (column, kind) in enumerate(self.fields):
            if column not in columns:
                continue
            if kind == "blank":
                cells[:, i] = np.isnan(cells[:, self.parts[column][0]])
            elif kind != "part":
                cells[:, i] = _field_values(columns[column], kind, self.levels.get(column))


def plan_encoding(table: pl.DataFrame, columns: list[Column]) -> Encoding:
    fields, levels, vocabularies = [], {}, {}
    for i, (column, values) in enumerate(zip(columns, table.get_columns(), strict=False)):
        if column.role in ("category", "match"):
            levels[i] = _levels(values)
            is_pair = len(levels[i]) == 2 and not values.has_nulls() and column.role != "match"
            fields.append(Field(i, "flag" if is_pair else "code"))
        elif column.role == "boolean":
            fields.append(Field(i, "flag"))
        elif column.role == "embedding":
            fields += [Field(i, "part")] * column.length + [Field(i, "blank")] * values.has_nulls()
        elif column.role == "text":
            vocabularies[i] = learn_vocabulary(values)
            fields += [Field(i, "part")] * vocabularies[i].vectors.shape[1] + [Field(i, "blank")]
        else:
            kinds = ["number", *["gap"] * values.has_nulls()]
            kinds += _cycles(_as_numbers(values)) if column.role == "date" else []
            kinds += ["day_x", "day_y"] if column.role == "clock" else []
            if column.role == "ordered":
                levels[i] = pl.Series(column.words)
            fields += [Field(i, kind) for kind in kinds]
    return Encoding(fields, levels, vocabularies, match_of(columns))


def match_of(used: list[Column]) -> tuple[int, str] | None:
    return next(((i, c.name) for i, c in enumerate(used) if c.role == "match"), None)


def _levels(values: pl.Series) -> pl.Series:
    counts = values.alias("level").value_counts(name="count")
    return counts.sort("count", "level", descending=[True, False], nulls_last=True)["level"]


def _cycles(days: np.ndarray) -> Iterator[str]:
    """The cycles that these dates go round at least once, and at more than one point."""
    days = days[~np.isnan(days)]
    for cycle, length in _CYCLE_DAYS.items():
        if len(days) and np.ptp(days) > length and np.ptp(days % length) > 1e-6:
            yield from (f"{cycle}_x", f"{cycle}_y")


def _field_values(values: pl.Series, kind: str, levels: pl.Series | None) -> np.ndarray:
    if kind == "gap":
        return values.is_null().to_numpy()
    if levels is not None:
        codes = level_codes(values, levels)
        unknown = 0.5 if kind == "flag" else np.nan
        return codes if kind == "code" else np.where(codes < len(levels), codes, unknown)
    if kind == "flag":
        return values.cast(pl.Float64).fill_null(0.5).to_numpy()
    numbers = _as_numbers(values)
    if kind == "number":
        return numbers
    # A square in place of a circle: sines differ in their last bits from one machine to the next.
    turns = numbers / _CYCLE_DAYS[kind[:-2]] + (0.25 if kind.endswith("y") else 0)
    return np.abs(2 * (turns % 1) - 1)


def _as_numbers(values: pl.Series) -> np.ndarray:
    if values.dtype == pl.Datetime:
        return values.to_physical().cast(pl.Float64).to_numpy() / _MICROSECONDS_PER_DAY
    if values.dtype == pl.Time:
        return values.to_physical().cast(pl.Float64).to_numpy() / (1000 * _MICROSECONDS_PER_DAY)
    return (values.cast(pl.Float64) if values.has_nulls() else values).to_numpy()


def level_codes(values: pl.Series, levels: pl.Series) -> np.ndarray:
    """Each value's position among the levels; one past them if it is unknown."""
    positions = pl.int_range(len(levels), eager=True)

    def look_up(cells: pl.Series) -> np.ndarray:
        return cells.replace_strict(levels, positions, default=len(levels)).to_numpy()

    codes = look_up(values)
    if (codes == len(levels)).any():
        return look_up(match_known(values, levels.drop_nulls()))
    return codes
