"""From cells to values, in the spelling of the file that they came from."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import polars as pl

from nearkin.tables import cells
from nearkin.tables.cells import AmbiguousCellError, CellError, Format, Kind
from nearkin.tables.options import TableError
from nearkin.tables.rows import Rows
from nearkin.tables.table import Table

T = TypeVar("T")

_COULD_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates; None where nothing in it shows."""

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None


def type_columns(
    table: Table, rows: Rows, kinds: Mapping[str, Kind]
) -> tuple[pl.DataFrame, Spelling]:
    """Turn the columns of numbers and of dates into values; ``kinds`` overrides what they hold.

    Every other column stays as typed, since it may hold labels, ids or categories.
    """
    with located(table, rows, "Correct the cell, or name the column with --category or --ignore."):
        shown = {
            column.name: cells.spelling(column, kinds[column.name])
            if column.name in kinds
            else cells.detect(column)
            for column in rows.cells
        }
    formats, spelling = _settle(table, shown, Spelling())
    with located(table, rows):
        typed = [_convert(column, formats[column.name], spelling) for column in rows.cells]
    return pl.DataFrame(typed), spelling


class TypedBatches:
    """A table's rows in batches, with the columns in ``kinds`` read as a model was fitted on them.

    Making one reads the file through once. That counts the rows, finds malformed ones, and settles
    the spelling for all batches alike. Where the file shows none, that of ``training`` applies.

    A row of empty cells stays, so that output lines up with input. Several at the very end are what
    a spreadsheet leaves behind, and go.
    """

    def __init__(self, table: Table, kinds: Mapping[str, Kind], training: Spelling) -> None:
        self._table = table
        shown = {name: Format(kind) for name, kind in kinds.items()}
        self._count = seen = 0
        last = None
        for rows in table.batches():
            for name, format in shown.items():
                if format == Format(format.kind):
                    shown[name] = cells.spelling(rows.cells[name], format.kind)
            filled = ~rows.is_empty()
            if filled.any():
                last = rows.filter(filled)
                self._count = last.numbers[-1]
            seen += len(rows)
        if last is not None and table.ends_in_totals(last):
            self._count -= 1
        elif seen == self._count + 1:
            self._count = seen
        if not self._count:
            raise table.no_rows()
        self._formats, self._spelling = _settle(table, shown, training)

    def __len__(self) -> int:
        """The number of rows."""
        return self._count

    def __iter__(self) -> Iterator[Rows]:
        return (rows.with_cells(self.values(rows)) for rows in self.as_typed())

    def as_typed(self) -> Iterator[Rows]:
        """Yield the batches with each cell as it is in the file."""
        for rows in self._table.batches():
            yield rows.filter(rows.numbers <= self._count)
            if rows.numbers[-1] >= self._count:
                return

    def values(self, rows: Rows) -> pl.DataFrame:
        """Return the cells of some of these rows, with numbers and dates as values."""
        with located(self._table, rows):
            return pl.DataFrame(
                [
                    _convert(column, self._formats.get(column.name, Format("text")), self._spelling)
                    for column in rows.cells
                ]
            )


@contextmanager
def located(table: Table, rows: Rows, remedy: str = "") -> Iterator[None]:
    """Turn a `CellError` about these rows into a `TableError` that names the file's line."""
    try:
        yield
    except CellError as error:
        if isinstance(error, AmbiguousCellError):
            is_date = "month" in error.problem
            options = (
                "--day-first or --month-first" if is_date else "--decimal comma or --decimal point"
            )
            remedy = f"Say which with {options}."
        cell = repr(error.value[:60]) if error.value else "the cell"
        raise TableError(
            f"{table.place(rows.lines[error.row])}, column {error.column!r}: "
            f"{cell} {error.problem}. {remedy}".rstrip()
        ) from error


def _settle(
    table: Table, shown: Mapping[str, Format], training: Spelling
) -> tuple[dict[str, Format], Spelling]:
    """Complete each format: from the options, the column, the other columns, then habit."""
    options = table.options
    if table.separator is None:  # a workbook's and Parquet's own numbers have points
        decimal: str | None = "."
    else:
        decimal = _first(
            _agreed(format.decimal for format in shown.values()),
            "." if table.separator == "," else None,
            training.decimal if training.separator == table.separator else None,
        )
    day_first = _first(_agreed(format.day_first for format in shown.values()), training.day_first)

    formats = dict(shown)
    for name, format in shown.items():
        if format.kind == "number":
            formats[name] = replace(
                format, decimal=_first(options.decimal, format.decimal, decimal)
            )
        elif format.kind == "date":
            order = _first(options.day_first, format.day_first, day_first)
            formats[name] = replace(format, day_first=order)
    return formats, Spelling(
        table.separator, _first(options.decimal, decimal), _first(options.day_first, day_first)
    )


def _first(*choices: T | None) -> T | None:
    return next((choice for choice in choices if choice is not None), None)


def _agreed(votes: Iterable[T | None]) -> T | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None


def _convert(column: pl.Series, format: Format, spelling: Spelling) -> pl.Series:
    if format.kind not in ("number", "date"):
        return column
    if format.kind == "number" and column.dtype.is_integer():
        return column
    if format.kind == "number" and column.dtype == pl.String:
        if (whole := column.cast(pl.Int64, strict=False)).null_count() == column.null_count():
            return whole
        # Semicolons are the mark of places where 1.234 is a thousand and more.
        if format.decimal is None and spelling.separator == ";":
            cells.refuse_two_readings(column, column.str.contains(_COULD_BE_THOUSANDS), "number")
    return cells.parse(column, format)
