"""Parsers for a column of cells: numbers, booleans, dates and text.

`detect` looks at a whole column once and returns a `Format`. `parse` then reads any column in that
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

from nearkin.messages import Message
from nearkin.tables.dates import DATETIME, find_first_year, read_dates
from nearkin.tables.numbers import read_numbers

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
_CLEAR_POINT = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")
_ZONE = re.compile(r"[+-]\d\d:\d\d|[A-Za-z][\w/+-]*")
_MOST_WORDS = 10_000  # beyond this many, a column holds names or free text
_FIRST_CELLS = 200  # enough to see that a column of names is not worth parsing as dates


@dataclass(frozen=True)
class Format:
    """How to read a column.

    ``decimal`` and ``day_first`` are None where no cell showed them. ``first_year`` starts the
    hundred years in which those of two digits lie. ``zone`` is a model's: see `zones`.
    """

    kind: Kind
    decimal: str | None = None
    day_first: bool | None = None
    first_year: int | None = None
    zone: str | None = None

    @property
    def is_open(self) -> bool:
        """Whether the decimal mark or the day order is still to be settled."""
        return self.decimal is None and self.day_first is None

    def is_sound(self) -> bool:
        """Whether the fields, as they came from a model file, are safe to parse with."""
        has_zone = self.zone is None or bool(_ZONE.fullmatch(self.zone))
        has_century = self.first_year is None or 0 < self.first_year < 9900
        return has_zone and has_century and self.decimal in (None, ".", ",")


class CellError(ValueError):
    """A cell cannot be read as the rest of its column is. ``row`` counts from 0."""

    def __init__(self, column: str, row: int, value: str, problem: str | Message) -> None:
        super().__init__(column, row, value, problem)
        self.column, self.row, self.value, self.problem = column, row, value, problem

    def __str__(self) -> str:
        return f"Row {self.row}, column {self.column!r}: {self.value[:60]!r} {self.problem}."


class AmbiguousCellError(CellError):
    """A cell has two readings, and nothing in its column tells which is meant."""


class AmbiguousDateError(AmbiguousCellError):
    """The two readings differ in whether the day or the month comes first."""


def detect(column: pl.Series) -> Format:
    """Decide what a column holds, from all of its cells. The column may have any dtype.

    Codes such as ``007``, and whole numbers too long for a float, are text. A column of numbers or
    dates with a stray word in it raises `CellError`: as text it would quietly lose its meaning.
    """
    if column.dtype == pl.Boolean:
        return Format("boolean")
    if column.dtype.is_numeric() or column.dtype in (pl.Duration, pl.Time):
        return Format("number")
    if column.dtype in (pl.Date, pl.Datetime):
        return Format("date")
    if column.dtype == pl.String and _are_plain_decimals(column):
        return Format("number", decimal=".")
    if column.dtype == pl.String and _are_plain_integers(column):
        return Format("number")

    cells = _without_markers(as_text(column))
    present = cells.drop_nulls()
    if present.is_empty() or _are_codes(present):
        return Format("text")
    if _are_booleans(present):
        return Format("boolean")
    for kind in ("number", "date"):
        if _readable(present.head(_FIRST_CELLS), kind).mean() >= 0.5 and _holds(cells, kind):  # type: ignore[operator]
            return format_of(cells, kind)
    return Format("text")


def format_of(column: pl.Series, kind: Kind) -> Format:
    """Return the format of a column of a known kind: the spelling that reads more cells."""
    if column.dtype != pl.String or kind not in ("number", "date"):
        return Format(kind)
    if kind == "number" and _are_plain_decimals(column):
        return Format(kind, decimal=".")
    unsettled = Format(kind, first_year=find_first_year(column) if kind == "date" else None)
    # Only cells with one of these marks can tell the spellings apart.
    marked = column.str.contains("[.,．，]" if kind == "number" else r"^\s*\d\d?[-/]\d")
    if not marked.any():
        return unsettled
    cells = column.filter(marked).str.strip_chars()
    first, second = _spellings(unsettled)
    lead = _read(cells, second).null_count() - _read(cells, first).null_count()
    return unsettled if lead == 0 else first if lead > 0 else second


def parse(column: pl.Series, format: Format) -> pl.Series:
    """Read a column of any dtype as Float64, Boolean, Datetime (us, no zone) or String.

    Missing cells are null. Where the format leaves the spelling open, ``1.234`` has a decimal
    point, and ``1,234`` and ``01/02/2024`` raise `AmbiguousCellError`.
    """
    if format.kind == "text":
        return as_text(column)
    values = _cast(column, format)
    if values is None:
        values = _parse_text(_without_markers(as_text(column)), format)
    if format.kind == "number":
        refuse(column, values.is_infinite(), "is not a finite number")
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
    """
    words = column.filter(column.str.contains(r"\p{L}{3}")).alias("word")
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


def are_values(column: pl.Series) -> pl.Series:
    """Tell for each cell of text whether it is a number, a date or missing, in any spelling."""
    cells = _without_markers(as_text(column))
    return cells.is_null() | _readable(cells, "number") | _readable(cells, "date")


def refuse_ambiguous(column: pl.Series, where: pl.Series, kind: Kind) -> None:
    """Raise `AmbiguousCellError` for the first cell marked in ``where``, if there is one."""
    if kind == "date":
        refuse(column, where, "may have the day or the month first", AmbiguousDateError)
    else:
        problem = "may have a decimal mark or a thousands separator"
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
    values = _read(cells, format)
    if format.kind != "boolean" and format.is_open:
        other = _read(cells, _spellings(format)[1])
        differs = values != other
        if format.kind == "number":
            differs &= cells.str.contains("[,，]")
        refuse_ambiguous(cells, differs, format.kind)
        values = values.fill_null(other)
    refuse(cells, values.is_null() & cells.is_not_null(), f"is not {_describe(format)}")
    return values


def _describe(format: Format) -> str:
    if format.kind == "boolean":
        return "true or false"
    if format.decimal:
        return f"a number with a decimal {'point' if format.decimal == '.' else 'comma'}"
    if format.day_first is not None:
        return f"a date with the {'day' if format.day_first else 'month'} first"
    return f"a {format.kind}"


def _spellings(format: Format) -> tuple[Format, Format]:
    if format.kind == "number":
        return replace(format, decimal="."), replace(format, decimal=",")
    return replace(format, day_first=False), replace(format, day_first=True)


def _read(cells: pl.Series, format: Format) -> pl.Series:
    """Return the values, with null for each cell that does not fit the format."""
    if format.kind == "boolean":
        words = cells.str.normalize("NFKC").str.to_lowercase()
        return words.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    if format.kind == "date":
        return read_dates(cells, bool(format.day_first), format.first_year)
    if format.decimal == ",":
        return read_numbers(cells, ",")
    values = cells.cast(pl.Float64, strict=False)
    rest = (values.is_null() & cells.is_not_null()).arg_true()
    return values.scatter(rest, read_numbers(cells.gather(rest), ".")) if len(rest) else values


def _readable(cells: pl.Series, kind: Kind) -> pl.Series:
    first, second = _spellings(Format(kind))
    readable = _read(cells, first).is_not_null()
    if readable.sum() == cells.count():
        return readable
    return readable | _read(cells, second).is_not_null()


def _holds(cells: pl.Series, kind: Kind) -> bool:
    """Tell whether every cell is of this kind, and refuse a column where nearly every cell is."""
    readable = _readable(cells, kind)
    stray = cells.is_not_null() & ~readable
    if not stray.any():
        return True
    # A few whole numbers beside a word (2, 3, 4, "5 or more") are categories.
    distinct = cells.filter(readable).unique()
    measured = len(distinct) > (1 if distinct.str.contains(r"\d\D+\d").any() else 12)
    if measured and stray.sum() <= max(1, cells.count() // 20):
        refuse(cells, stray, f"is not a {kind}, unlike the rest of the column")
    return False


def _are_plain_decimals(cells: pl.Series) -> bool:
    """A shortcut for the usual column: every cell casts, and an early one must have a point."""
    shown = any(_CLEAR_POINT.fullmatch(cell or "") for cell in cells.head(20).to_list())
    return shown and cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()


def _are_plain_integers(cells: pl.Series) -> bool:
    return cells.count() > 0 and cells.str.contains(r"^-?(0|[1-9][0-9]{0,14})$").all()


def _are_codes(cells: pl.Series) -> bool:
    if not cells.str.contains(r"^(0\d+|[+-]?\d{16,})$").any():
        return False
    if cells.str.contains(r"^\d*[.,]\d+$").any():
        return False
    inexact = cells.cast(pl.Float64, strict=False).abs() >= LARGEST_EXACT_INTEGER
    return cells.str.contains(r"^0\d+$").any() or inexact.any()


def _are_booleans(cells: pl.Series) -> bool:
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
