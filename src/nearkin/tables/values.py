"""How a file spells numbers and dates, and its columns parsed in that spelling."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self, TypeVar

import polars as pl

from nearkin.language import quote, tr
from nearkin.tables import cells
from nearkin.tables.cells import AmbiguousCellError, AmbiguousDateError, CellError, Format
from nearkin.tables.dates import century_around
from nearkin.tables.options import TableError
from nearkin.tables.rows import Rows
from nearkin.tables.shapes import notes_on_reading, with_spelling
from nearkin.tables.table import Table
from nearkin.tables.zones import NO_ZONE, in_zone, zone_of
from nearkin.text import between, listing, sentences

T = TypeVar("T")

_COULD_BE_THOUSANDS = r"^[^\d.]*[1-9]\d{0,2}\.\d{3}\D*$"
_SEPARATORS_WITH_POINTS = (",", None)  # None for the formats that have no separator
_BELOW_A_THOUSAND = r"^[^\d.]*[1-9]\d{0,2}[^\d.]*$"


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates; None where nothing in it shows.

    ``zones`` and ``first_years`` have an item for each column of dates. ``missing`` is what the
    user declared to stand for no value.
    """

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    zones: dict[str, str] = field(default_factory=dict)
    first_years: dict[str, int] = field(default_factory=dict)
    missing: tuple[str, ...] = ()

    @classmethod
    def shared_by(cls, formats: Collection[Format]) -> Self:
        """The decimal mark and the day order on which all columns that show one agree."""
        decimal = _agreed(format.decimal for format in formats)
        return cls(None, decimal, _agreed(format.day_first for format in formats))

    def complete(self, format: Format) -> Format:
        """Fill in what a column's own cells leave open."""
        if format.kind == "number":
            # As in a workbook's text, 84,844元 has a thousands separator unless a cell says not.
            usual = "." if format.unit and not format.unit.has_currency else None
            return replace(format, decimal=_first(format.decimal, self.decimal, usual))
        if format.kind == "date":
            return replace(format, day_first=_first(format.day_first, self.day_first))
        return format


def parse_columns(table: Table, rows: Rows, formats: Mapping[str, Format]) -> tuple[Rows, Spelling]:
    """Parse the columns of numbers and dates among ``formats``, and return the file's spelling."""
    dates = [name for name, format in formats.items() if format.kind == "date"]
    zones = {name: zone_of(rows.cells[name]) for name in dates}
    whole = _with_small_whole_numbers(table, rows, formats)
    parser = _Parser(table, formats, whole, Spelling(zones=zones))
    typed, rows = rows.cells, rows.with_cells(parser.parse(rows))
    for name, format in formats.items():
        table.notes += map(str, notes_on_reading(typed[name], rows.cells[name], format))
    first_years = {}
    for name in dates:
        years = rows.cells[name].dt.year().drop_nulls()
        if len(years):
            first_years[name] = min(max(formats[name].first_year or century_around(years), 1), 9899)
        if formats[name].first_year and not years.is_between(2000, date.today().year).all():
            span = between(years.min(), years.max())
            table.notes.append(
                tr(
                    "Read the two-digit years of {name!r} as running from {span}.",
                    name=name,
                    span=span,
                )
            )
    return rows, replace(parser.spelling, zones=zones, first_years=first_years)


class TypedBatches:
    """A table's rows in batches, with columns read in the ``formats`` that a model was fitted on.

    Making one reads the file through once. That counts the rows, finds malformed ones, and settles
    the spelling for all batches alike. Where the file shows none, that of ``training`` applies.

    A row of empty cells stays, so that output lines up with input. Those at the very end are what
    a spreadsheet leaves behind, and go.
    """

    def __init__(self, table: Table, formats: Mapping[str, Format], training: Spelling) -> None:
        self._table = table
        shown = {name: format.for_any_file() for name, format in formats.items()}
        whole: set[str] = set()
        unzoned = [name for name in formats if training.zones.get(name) == NO_ZONE]
        self._count, last = 0, None
        for rows in table.batches():
            for name, format in shown.items():
                if format.is_open:
                    shown[name] = with_spelling(rows.cells[name], format)
            whole |= _with_small_whole_numbers(table, rows, shown)
            for name in [name for name in unzoned if zone_of(rows.cells[name]) != NO_ZONE]:
                unzoned.remove(name)
                table.notes.append(
                    tr(
                        "Read {name!r} as local times, because the training times had no time "
                        "zone.",
                        name=name,
                    )
                )
            filled = ~rows.is_empty()
            if filled.any():
                last = rows.filter(filled)
                self._count = last.numbers[-1]
            if not table.may_end_in_leftovers:
                self._count = rows.numbers[-1]
        if last is not None and table.ends_in_totals(last):
            self._count = last.numbers[-1] - 1
        if not self._count:
            raise table.no_rows()
        # The century is the model's: a few new rows cannot tell it.
        shown = {n: replace(f, first_year=training.first_years.get(n)) for n, f in shown.items()}
        self._parser = _Parser(table, shown, whole, training)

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
        return pl.DataFrame(self._parser.parse(self._table.without_missing(rows)))


@contextmanager
def located(table: Table, rows: Rows, remedy: str = "") -> Iterator[None]:
    """Turn a `CellError` about these rows into a `TableError` that names the file's line."""
    try:
        yield
    except CellError as error:
        if isinstance(error, AmbiguousCellError):
            names = table.options.names
            options = names.day_order if isinstance(error, AmbiguousDateError) else names.decimal
            remedy = tr("Say which with {options}.", options=listing(options, either=True))
        cell = quote(error.value[:60]) if error.value else tr("the cell")
        place = table.place(rows.lines[error.row])
        raise TableError(
            sentences(
                tr(
                    "{place}, column {column!r}: {cell} {problem}.",
                    place=place,
                    column=error.column,
                    cell=cell,
                    problem=error.problem,
                ),
                remedy,
            )
        ) from error


class _Parser:
    """Completes each format from the options, the column, the other columns, then ``training``.

    ``whole`` names the columns that hold whole numbers below a thousand.
    """

    def __init__(
        self, table: Table, shown: Mapping[str, Format], whole: Collection[str], training: Spelling
    ) -> None:
        options, shared = table.options, Spelling.shared_by(shown.values())
        known = training.decimal if training.separator == table.separator else None
        if table.separator is None:  # the points of stored numbers say nothing of the user's text
            marks = {known, *(format.decimal for format in shown.values())}
            decimal = _first(options.decimal, "," if "," in marks else None)
        else:
            decimal = _first(options.decimal, shared.decimal, known)
        day_first = _first(options.day_first, shared.day_first, training.day_first)
        self.spelling = Spelling(
            table.separator, decimal, day_first, table.encoding, missing=options.missing
        )
        self._table, self._zones = table, training.zones
        self._formats: dict[str, Format] = {}
        self._in_doubt = set()  # where 1.234 may be a thousand and more
        for name, format in shown.items():
            if options.day_first is not None:
                format = replace(format, day_first=None)
            if format.kind == "number" and (format.is_open or options.decimal):
                format = replace(format, decimal="." if table.stores_numbers(name) else decimal)
            format = self.spelling.complete(format) if format.kind == "date" else format
            if _is_open_number(format):
                expects_points = table.separator in _SEPARATORS_WITH_POINTS
                if name in whole or not expects_points:
                    self._in_doubt.add(name)
                format = replace(format, decimal="." if expects_points else None)
            self._formats[name] = format

    def parse(self, rows: Rows) -> list[pl.Series]:
        option = self._table.options.names.missing
        remedy = tr(
            "Correct the cell, or if it stands for no value, say so with {option}.", option=option
        )
        with located(self._table, rows, remedy):
            return [self._parse(column) for column in rows.cells]

    def _parse(self, column: pl.Series) -> pl.Series:
        format = self._formats.get(column.name, Format("text"))
        if column.name in self._in_doubt and column.dtype == pl.String:
            cells.refuse_ambiguous(column, column.str.contains(_COULD_BE_THOUSANDS), "number")
        if format.kind != "date":
            return cells.to_values(column, format)
        if self._table.day_zero and column.dtype == pl.String:
            column = column.str.replace(r"^(\d\d:\d\d:)", f"{self._table.day_zero} ${{1}}")
        moments = cells.to_values(column, format)
        zone = self._zones.get(column.name)
        return moments if zone is None else in_zone(column, moments, zone).alias(column.name)


def _with_small_whole_numbers(table: Table, rows: Rows, formats: Mapping[str, Format]) -> set[str]:
    """The columns with a cell such as ``531``, where that alone would put ``4.991`` in doubt."""
    if table.separator not in _SEPARATORS_WITH_POINTS:
        return set()
    if table.separator and Spelling.shared_by(formats.values()).decimal:
        return set()
    numbers = (rows.cells[name] for name, format in formats.items() if _is_open_number(format))
    texts = (column for column in numbers if column.dtype == pl.String)
    return {column.name for column in texts if column.str.contains(_BELOW_A_THOUSAND).any()}


def _is_open_number(format: Format) -> bool:
    return format.kind == "number" and format.is_open


def _first(*choices: T | None) -> T | None:
    return next((choice for choice in choices if choice is not None), None)


def _agreed(votes: Iterable[T | None]) -> T | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None
