"""Parsers for a column of cells: numbers, booleans, dates and text.

`shapes` looks at a whole column once and gives a `Format`. `parse` then reads any column in that
format cell by cell: a cell's value never depends on the cells around it, so a row gives the same
answer alone, in a batch or in the training data. A cell that does not fit raises `CellError`.

Markers such as ``?`` and ``NA`` are missing values among numbers, booleans and dates. In a text
column only an empty cell is missing, because ``NA`` may be Namibia.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import polars as pl

from nearkin.language import tr
from nearkin.messages import Expected, Message
from nearkin.tables.dates import DATETIME, read_dates
from nearkin.tables.numbers import read_numbers
from nearkin.tables.units import Unit, strip_unit

#: What cells hold. `parse` reads "number", "boolean" and "date", and leaves any other kind as text.
Kind = str

MISSING_MARKERS = [
    *("?", "？", "-", "--", "–", "—", "/", ".", "\\n", "missing", "缺失"),
    *("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
]
_LONGEST_MARKER = max(len(marker.encode()) for marker in MISSING_MARKERS)
_BOOLEAN_PAIRS = (("true", "false"), ("yes", "no"), ("是", "否"))
_BOOLEANS = {
    word: word == yes
    for yes, no in (*_BOOLEAN_PAIRS, ("t", "f"), ("y", "n"), ("1", "0"))
    for word in (yes, no)
}
#: float64 holds every integer up to this exactly.
LARGEST_EXACT_INTEGER = 2**53
_ZONE = re.compile(r"[+-]\d\d:\d\d|[A-Za-z][\w/+-]*")
_MOST_WORDS = 10_000  # beyond this many, a column holds names or free text


@dataclass(frozen=True)
class Format:
    """How to read a column.

    ``decimal`` and ``day_first`` are None where no cell showed them. ``first_year`` starts the
    hundred years in which those of two digits lie. ``zone`` is a model's: see `zones`.
    ``placeholders`` are the templates, in lower case, of the cells that stand for no value.
    """

    kind: Kind
    decimal: str | None = None
    day_first: bool | None = None
    first_year: int | None = None
    zone: str | None = None
    unit: Unit | None = None
    placeholders: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether the decimal mark or the day order is still to be settled."""
        return self.decimal is None and self.day_first is None

    @property
    def unit_name(self) -> str | None:
        return str(self.unit or "") or None

    def for_any_file(self) -> "Format":
        """Without the spelling, which belongs to one file."""
        return Format(self.kind, unit=self.unit, placeholders=self.placeholders)

    def is_sound(self) -> bool:
        """Whether the fields, as they came from a model file, are safe to parse with."""
        has_zone = self.zone is None or bool(_ZONE.fullmatch(self.zone))
        has_century = self.first_year is None or 0 < self.first_year < 9900
        return has_zone and has_century and self.decimal in (None, ".", ",")


NUMBERS = Format("number")


class CellError(ValueError):
    """A cell cannot be read as the rest of its column is. ``row`` counts from 0."""

    def __init__(self, column: str, row: int, value: str, problem: str | Message) -> None:
        super().__init__(column, row, value, problem)
        self.column, self.row, self.value, self.problem = column, row, value, problem

    def __str__(self) -> str:
        return tr(
            "Row {row}, column {column!r}: {value!r} {problem}.",
            row=self.row,
            column=self.column,
            value=self.value[:60],
            problem=self.problem,
        )


class AmbiguousCellError(CellError):
    """A cell has two readings, and nothing in its column tells which is meant."""


class AmbiguousDateError(AmbiguousCellError):
    """The two readings differ in whether the day or the month comes first."""


def parse(column: pl.Series, format: Format) -> pl.Series:
    """Read a column of any dtype as Float64, Boolean, Datetime (us, no zone) or String.

    Missing cells are null. Where the format leaves the spelling open, ``1.234`` has a decimal
    point, and ``1,234`` and ``01/02/2024`` raise `AmbiguousCellError`.
    """
    if format.kind == "text":
        return as_text(column)
    values = _cast(column, format)
    if values is None:
        values = _parse_text(filled_cells(column), format)
    if format.kind == "number":
        refuse(column, values.is_infinite(), tr("is not a finite number"))
        return values.fill_nan(None)
    return values


def to_values(column: pl.Series, format: Format) -> pl.Series:
    """`parse` a column of numbers or dates, keeping integers as such. Return any other as it is."""
    if format.kind not in ("number", "date"):
        return column
    if format.kind == "number" and column.dtype.is_integer():
        return column
    if format.kind == "number" and column.dtype == pl.String:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == column.null_count():
            return whole
    return parse(column, format).alias(column.name)


def as_text(column: pl.Series) -> pl.Series:
    """Return cells as typed, less outer spaces; other dtypes as a CSV file would spell them.

    So the category 3 is ``"3"`` whether it came as text, an integer or Excel's 3.0.
    """
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        stamps = _cast(column, Format("date")).dt.to_string("%Y-%m-%d %H:%M:%S%.f")  # type: ignore[union-attr]
        return stamps.str.strip_suffix(" 00:00:00")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if holds_number_lists(column.dtype):
        return ("[" + column.cast(pl.List(pl.String)).list.join(", ") + "]").alias(column.name)
    cells = column.cast(pl.String).str.strip_chars()
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
        # An accent is one character or two, and a space may be no-break, yet they look the same.
        cells = cells.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return _blank(cells, cells == "")


def filled_cells(column: pl.Series) -> pl.Series:
    """Return `as_text`, with null for the markers of a missing value."""
    return _without_markers(as_text(column))


def templates_of(cells: pl.Series) -> pl.Series:
    """Each cell with ``#`` for each of its numbers: ``90 - 100`` becomes ``# - #``."""
    return cells.str.replace_all(r"\d+([.,]\d+)?", "#")


def holds_number_lists(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def as_labels(column: pl.Series, classes: Collection[str] = ()) -> pl.Series:
    """Return `as_text`. Among classes that are all whole numbers, ``?`` and ``NA`` are missing."""
    labels = as_text(column)
    known = pl.Series(classes, dtype=pl.String) if classes else _without_markers(labels.unique())
    if known.count() > 1 and known.str.contains(r"^-?(0|[1-9]\d*)(\.0)?$").all():
        return _without_markers(labels)
    return labels


def match_known(column: pl.Series, known: Iterable[str]) -> pl.Series:
    """Return `as_text`, with each unknown value replaced by the one known value that it respells.

    A spreadsheet turns ``007`` into 7, ``1.10`` into 1.1 and ``true`` into ``TRUE``; they are
    still the categories that the model was fitted on.
    """
    cells = as_text(column)
    known = list(known)
    unknown = cells.filter(~cells.is_in(known)).unique()
    if unknown.is_empty():
        return cells
    by_key: dict[object, list[str]] = {}
    for value in known:
        by_key.setdefault(loose_key(value), []).append(value)
    matches = {value: by_key.get(loose_key(value), []) for value in unknown}
    return cells.replace({value: found[0] for value, found in matches.items() if len(found) == 1})


def misspellings(column: pl.Series) -> dict[str, str]:
    """Map each word that is now and then typed in another case or width to its usual spelling.

    Spellings that are both common may be meant, and so may those of short codes (``Aa``, ``aa``).
    The one short word that is joined is "no", which goes with "yes".
    """
    words = column.filter(column.str.contains(r"(?i)\p{L}{3}|^no$")).alias("word")
    if words.n_unique() > _MOST_WORDS:
        return {}
    usual: dict[object, tuple[str, int]] = {}
    found = {}
    for word, n_rows in words.value_counts(sort=True).rows():
        common, n_common = usual.setdefault(loose_key(word), (word, n_rows))
        if n_rows * 5 <= n_common:
            found[word] = common
    return dict(sorted(found.items()))


def loose_key(text: str) -> object:
    """Return a key that is equal for texts that differ only in case, width or number format."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    try:
        number = float(folded)
    except ValueError:
        return folded
    return number if abs(number) < LARGEST_EXACT_INTEGER and "_" not in folded else folded


def refuse_ambiguous(column: pl.Series, where: pl.Series, kind: Kind) -> None:
    """Raise `AmbiguousCellError` for the first cell marked in ``where``, if there is one."""
    if kind == "date":
        refuse(column, where, tr("may have the day or the month first"), AmbiguousDateError)
    else:
        problem = tr("may have a decimal mark or a thousands separator")
        refuse(column, where, problem, AmbiguousCellError)


def _cast(column: pl.Series, format: Format) -> pl.Series | None:
    """Return the values where a cast gives them, which is the common case and the fast one."""
    dtype = column.dtype
    if format.kind == "number":
        if dtype == pl.Duration:
            return column.dt.total_microseconds() / 1e6
        if dtype == pl.Time:
            return column.to_physical() / 1e9
        if dtype.is_numeric() or dtype == pl.Boolean:
            return column.cast(pl.Float64)
        if dtype == pl.String and format.decimal != ",":
            values = column.cast(pl.Float64, strict=False)
            return values if values.null_count() == column.null_count() else None
    if format.kind == "date" and dtype in (pl.Date, pl.Datetime):
        return column.cast(DATETIME)  # a zoned time becomes UTC
    return column if format.kind == "boolean" and dtype == pl.Boolean else None


def _parse_text(cells: pl.Series, format: Format) -> pl.Series:
    if format.kind == "boolean" or not format.is_open:
        values = _read(cells, format)
    else:
        values, other = read_both_ways(cells, format)
        differs = values != other
        if format.kind == "number":
            differs &= cells.str.contains("[,，]")
        refuse_ambiguous(cells, differs, format.kind)
        values = values.fill_null(other)
    is_unread = values.is_null() & cells.is_not_null()
    if format.placeholders and len(rows := is_unread.arg_true()):
        is_known = templates_of(cells.gather(rows)).str.to_lowercase().is_in(format.placeholders)
        is_unread = is_unread.scatter(rows, ~is_known)
    refuse(cells, is_unread, tr("is not {expected}", expected=describe(format)))
    return values


def describe(format: Format) -> Message:
    if format.kind == "boolean":
        return Expected.BOOLEAN()
    if format.unit_name:
        return Expected.IN_UNIT(unit=format.unit_name)
    if format.kind == "number":
        marks = {".": Expected.WITH_POINT, ",": Expected.WITH_COMMA, None: Expected.NUMBER}
        return marks[format.decimal]()
    orders = {True: Expected.DAY_FIRST, False: Expected.MONTH_FIRST, None: Expected.DATE}
    return orders[format.day_first]()


def spellings(format: Format) -> tuple[Format, Format]:
    """The format with each decimal mark, or with each order of day and month."""
    if format.kind == "number":
        return replace(format, decimal="."), replace(format, decimal=",")
    return replace(format, day_first=False), replace(format, day_first=True)


def read_both_ways(cells: pl.Series, format: Format) -> tuple[pl.Series, pl.Series]:
    """The values in each of the `spellings`, with null for each cell that does not fit it."""
    first, second = spellings(format)
    values = _read(cells, first)
    rows = depend_on_spelling(cells, format.kind).arg_true()
    if rows.is_empty():
        return values, values
    return values, values.clone().scatter(rows, _read(cells.gather(rows), second))


def depend_on_spelling(cells: pl.Series, kind: Kind) -> pl.Series:
    """Tell for each cell whether the decimal mark, or the order of day and month, may matter."""
    return cells.str.contains("[.,．，]" if kind == "number" else r"^\D*\d\d?[-/－／]\d")


def _read(cells: pl.Series, format: Format) -> pl.Series:
    """Return the values, with null for each cell that does not fit the format."""
    if format.kind == "boolean":
        words = cells.str.normalize("NFKC").str.to_lowercase()
        return words.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    if format.kind == "date":
        return read_dates(cells, bool(format.day_first), format.first_year)
    if format.unit is not None:
        numbers, factors = strip_unit(cells, format.unit)
        values = _read(numbers, replace(format, unit=None))
        # Rounding makes 1.1亿 exactly 11000万.
        return values.zip_with(factors == 1, (values * factors).round_sig_figs(15))
    if format.decimal == ",":
        return read_numbers(cells, ",")
    values = cells.cast(pl.Float64, strict=False)
    rest = (values.is_null() & cells.is_not_null()).arg_true()
    return values.scatter(rest, read_numbers(cells.gather(rest), ".")) if len(rest) else values


def are_booleans(cells: pl.Series) -> bool:
    if cells[0].lower() not in _BOOLEANS:
        return False
    words = set(cells.unique().str.to_lowercase())
    return any(words <= set(pair) for pair in _BOOLEAN_PAIRS)


def _without_markers(cells: pl.Series) -> pl.Series:
    if (cells.str.len_bytes() > _LONGEST_MARKER).all():  # as dates are
        return cells
    return _blank(cells, cells.str.to_lowercase().is_in(MISSING_MARKERS))


def _blank(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where.fill_null(False), None) if where.any() else cells


def refuse(
    column: pl.Series, where: pl.Series, problem: str, error: type[CellError] = CellError
) -> None:
    """Raise an error for the first cell marked in ``where``, if there is one."""
    if where.any():
        row = where.arg_true()[0]
        raise error(column.name, row, str(column[row]), problem)
