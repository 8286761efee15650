"""How a file spells numbers and dates, and its columns parsed in that spelling."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self, TypeVar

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

    @classmethod
    def shared_by(cls, formats: Collection[Format]) -> Self:
        """The decimal mark and the day order on which all columns that show one agree."""
        decimal = _agreed(format.decimal for format in formats)
        return cls(None, decimal, _agreed(format.day_first for format in formats))

    def complete(self, format: Format) -> Format:
        """Fill in what a column's own cells leave open."""
        if format.kind == "number":
            return replace(format, decimal=_first(format.decimal, self.decimal))
        if format.kind == "date":
            return replace(format, day_first=_first(format.day_first, self.day_first))
        return format


def parse_columns(table: Table, rows: Rows, formats: Mapping[str, Format]) -> tuple[Rows, Spelling]:
    """Parse the columns of numbers and dates among ``formats``, and return the file's spelling."""
    formats, spelling = _settle_spelling(table, formats, Spelling())
    return rows.with_cells(_parse(table, rows, formats)), spelling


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
                    shown[name] = cells.format_of(rows.cells[name], format.kind)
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
        self._formats, _ = _settle_spelling(table, shown, training)

    def __len__(self) -> int:
        """The number of rows."""
        return self._count

    def __iter__(self) -> Iterator[Rows]:
        return (rows.with_cells(self.values(rows)) for rows in self.raw())

    def raw(self) -> Iterator[Rows]:
        """Yield the batches with each cell as it is in the file."""
        for rows in self._table.batches():
            yield rows.filter(rows.numbers <= self._count)
            if rows.numbers[-1] >= self._count:
                return

    def values(self, rows: Rows) -> pl.DataFrame:
        """Return the cells of some of these rows, with numbers and dates as values."""
        return pl.DataFrame(_parse(self._table, rows, self._formats))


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


def _settle_spelling(
    table: Table, shown: Mapping[str, Format], training: Spelling
) -> tuple[dict[str, Format], Spelling]:
    """Complete each format from the options, the column, the other columns, then ``training``."""
    options, shared = table.options, Spelling.shared_by(shown.values())
    if table.separator is None:  # a workbook's and Parquet's own numbers have points
        decimal: str | None = "."
    else:
        decimal = _first(
            shared.decimal,
            "." if table.separator == "," else None,
            training.decimal if training.separator == table.separator else None,
        )
    day_first = _first(options.day_first, shared.day_first, training.day_first)
    spelling = Spelling(table.separator, _first(options.decimal, decimal), day_first)

    def settled(format: Format) -> Format:
        is_given = (options.decimal if format.kind == "number" else options.day_first) is not None
        return spelling.complete(Format(format.kind) if is_given else format)

    return {name: settled(format) for name, format in shown.items()}, spelling


def _parse(table: Table, rows: Rows, formats: Mapping[str, Format]) -> list[pl.Series]:
    def parsed(column: pl.Series) -> pl.Series:
        format = formats.get(column.name, Format("text"))
        # Semicolons are the mark of places where 1.234 is a thousand and more.
        if format == Format("number") and table.separator == ";":
            cells.refuse_ambiguous(column, column.str.contains(_COULD_BE_THOUSANDS), "number")
        return cells.to_values(column, format)

    with located(table, rows):
        return [parsed(column) for column in rows.cells]


def _first(*choices: T | None) -> T | None:
    return next((choice for choice in choices if choice is not None), None)


def _agreed(votes: Iterable[T | None]) -> T | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None
