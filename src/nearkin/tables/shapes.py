"""What a column of text holds, by the shape that its cells share.

Cells with a digit decide between numbers, dates and text. The few words among numbers or dates are
*placeholders*, which stand for no value. A column is judged by all of its cells. A sample only
spares the work where the answer is plainly no.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from nearkin.language import tr
from nearkin.messages import Message, Note
from nearkin.tables.cells import (
    LARGEST_EXACT_INTEGER,
    Format,
    Kind,
    are_booleans,
    as_text,
    depend_on_spelling,
    describe,
    filled_cells,
    loose_key,
    read_both_ways,
    refuse,
    spellings,
    templates_of,
)
from nearkin.tables.dates import are_compact_dates, find_first_year
from nearkin.tables.headings import is_named_as_id
from nearkin.tables.units import Unit, find_unit, mixes_multiplied_with_bare, strip_unit

_CLEAR_POINT = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")
_HAS_NUMBER = r"\d|^[-+]?(?i:inf|infinity)$"
#: One number with text, and yet a code: ``A4``, ``E11.9``, ``Room 101``, ``007B`` and ``3号线``.
_LABEL_WITH_NUMBER = (
    r"^[A-Za-z]+[-_]?\d|^\p{L}[^\d\p{Sc}]*\d+$|^[^\d.,]*0\d+\p{L}"
    r"|[号號]|([班组栋幢区路队床]|车间|考场|\b(St|Street|Rd|Road|Ave|Avenue)\.?)$"
)
_CURRENCY = r"^(USD|EUR|GBP|CNY|RMB|HKD|JPY|INR|CHF|CAD|AUD|Rs|Rp|人民币)\.?\s*[1-9]"
#: Nobody takes these for quantities, so they need no note: ``P001`` and an e-mail address.
_PLAINLY_A_NAME = r"^[A-Za-z][-_]?[\d.]+$|@"
_SAMPLE = 200
#: Up to this many whole numbers may be the levels of a category, as in 2, 3, 4 and "more".
_MOST_LEVELS = 12
#: A column may have this many placeholders in any number of cells, and more in one cell of twenty.
_MOST_COMMON_PLACEHOLDERS = 3
#: This bounds what a model remembers of a column's unreadable cells.
_MOST_PLACEHOLDERS = 100


class _Reading(NamedTuple):
    """Cells that have digits, read as one kind."""

    format: Format
    is_read: pl.Series  # for each cell, in either spelling

    @classmethod
    def of(cls, cells: pl.Series, kind: Kind) -> "_Reading":
        format = Format(kind, unit=find_unit(cells) if kind == "number" else None)
        first, second = read_both_ways(cells, format)
        return cls(format, first.is_not_null() | second.is_not_null())

    @property
    def share(self) -> float:
        return int(self.is_read.sum()) / max(len(self.is_read), 1)


def detect(column: pl.Series) -> Format:
    """Decide what a column of any dtype holds.

    Codes such as ``007`` and ``A4``, and whole numbers too long for a float, are text. Numbers or
    dates with a stray cell such as ``90 - 100`` raise `CellError`: it has a value, which would be
    lost as a missing one.
    """
    if column.dtype == pl.Boolean:
        return Format("boolean")
    if column.dtype in (pl.Date, pl.Datetime):
        return Format("date")
    if column.dtype == pl.String and _are_plain_decimals(column):
        return Format("number", decimal=".")
    is_typed = column.dtype.is_numeric() or column.dtype in (pl.Duration, pl.Time)
    if is_typed or (column.dtype == pl.String and _are_plain_integers(column)):
        return Format("date" if _are_dates_in_digits(column) else "number")

    cells = filled_cells(column)
    present = cells.drop_nulls()
    if present.is_empty() or _are_codes(present):
        return Format("text")
    if are_booleans(present):
        return Format("boolean")
    has_number = cells.str.contains(_HAS_NUMBER)
    spelt, words = cells.filter(has_number), cells.filter(~has_number)
    few = max(1, len(present) // 20)
    has_few_words = len(words) <= few or words.n_unique() <= _MOST_COMMON_PLACEHOLDERS
    if not has_few_words or (found := _best_reading(spelt)) is None:
        return Format("text")

    format, n_strays = found.format, len(spelt) - found.is_read.sum()
    has_unit = format.unit is not None and not format.unit.has_currency
    if n_strays or len(words) or has_unit:
        values = spelt.filter(found.is_read).unique()
        are_levels = _are_levels(values, len(spelt), words, few, format)
        if are_levels or n_strays > few or is_named_as_id(column.name):
            return Format("text")
        is_stray = cells.is_in(spelt.filter(~found.is_read).implode())
        is_header = cells == column.name  # as in two files that were joined
        problem = tr("is not {expected}, unlike the rest of the column", expected=describe(format))
        refuse(cells, is_stray | is_header, problem)
    if format == Format("number") and _are_dates_in_digits(spelt):
        format = Format("date")
    return with_spelling(cells, replace(format, placeholders=_as_placeholders(words)))


def format_of(column: pl.Series, kind: Kind) -> Format:
    """The format of a column that is said to be of this kind.

    If any cell is a number, or a date, the shapes of those that are not become placeholders.
    """
    if column.dtype not in (pl.String, pl.Categorical) or kind not in ("number", "date"):
        return Format(kind)
    if kind == "number" and column.dtype == pl.String and _are_plain_decimals(column):
        return Format(kind, decimal=".")
    cells = filled_cells(column).drop_nulls()
    format, is_read = _Reading.of(cells, kind)
    placeholders = _as_placeholders(cells.filter(~is_read)) if is_read.any() else ()
    return with_spelling(cells, replace(format, placeholders=placeholders))


def with_spelling(column: pl.Series, format: Format) -> Format:
    """The format with the decimal mark, or the day order and the century, that the cells show."""
    if column.dtype != pl.String or format.kind not in ("number", "date"):
        return format
    if format.kind == "number" and _are_plain_decimals(column):
        return replace(format, decimal=".")
    if format.kind == "date":
        format = replace(format, first_year=find_first_year(column))
    if not (marked := depend_on_spelling(column, format.kind)).any():
        return format
    first, second = read_both_ways(column.filter(marked).str.strip_chars(), format)
    lead = second.null_count() - first.null_count()
    one, other = spellings(format)
    return one if lead > 0 else other if lead < 0 else format


def kinds_of_cells(cells: Sequence[str], share_unit: bool = False) -> list[Kind | None]:
    """For each of a few cells: "missing", "number", "date", or None for any other.

    If the cells ``share_unit``, as those of a column may, a number with that unit is a number.
    """
    filled = filled_cells(pl.Series(cells, dtype=pl.String))
    unit = find_unit(filled) if share_unit and not _look_like_codes(filled) else None
    kinds: list[Kind | None] = ["missing" if cell is None else None for cell in filled]
    for kind in ("number", "date"):
        if any(
            found is None and re.search(_HAS_NUMBER, cell)
            for found, cell in zip(kinds, cells, strict=True)
        ):
            first, second = read_both_ways(filled, Format(kind, unit=unit))
            for row in first.fill_null(second).is_not_null().arg_true():
                kinds[row] = kinds[row] or kind
    return kinds


def notes_on_reading(column: pl.Series, values: pl.Series, format: Format) -> list[Message]:
    """Notes on what was guessed when text was parsed into these ``values``."""
    notes = []
    if format.placeholders and len(
        unread := filled_cells(column.filter(values.is_null())).drop_nulls()
    ):
        shapes = templates_of(unread).unique().sort().to_list()
        notes.append(Note.PLACEHOLDERS(column=column.name, n=len(unread), cells=shapes))
    if format.unit and column.dtype == pl.String and mixes_multiplied_with_bare(column.unique()):
        wording = Note.BARE_IN_UNIT if format.unit.after else Note.BARE_IN_ONES
        notes.append(wording(column=column.name, unit=format.unit.after))
    return notes


def why_not_measured(column: pl.Series) -> Message | None:
    """Why a column that looks like numbers or dates is text. None if it does not look so.

    Notes are kept in a model, so this quotes a cell only with its digits masked.
    """
    if column.dtype != pl.String or 2 * column.str.contains(r"\d").sum() <= column.count():
        return None
    sample = filled_cells(sample_of_values(column)).drop_nulls()
    n_digits, n_characters = sample.str.count_matches(r"\d").sum(), sample.str.len_chars().sum()
    start_with_digits = len(sample) > 3 * _MOST_LEVELS and sample.str.contains(r"^\d").all()
    are_digits = 2 * n_digits > n_characters or (start_with_digits and 5 * n_digits > n_characters)
    if len(sample) < 3 or sample.str.contains(_PLAINLY_A_NAME).all():
        return None
    if not are_digits and _look_like_codes(sample):
        return None
    format, is_read = max(
        (_Reading.of(sample, kind) for kind in ("number", "date")), key=lambda found: found.share
    )
    if not are_digits and 2 * is_read.sum() < len(sample):
        return None
    if is_read.all():
        return Note.CODES(column=column.name)
    templates = templates_of(sample.filter(~is_read))
    example = templates.mode().min()
    if 3 * is_read.sum() >= len(sample):
        expected, role = describe(format), format.kind
        return Note.STRAY_CELLS(column=column.name, cell=example, expected=expected, role=role)
    share_a_shape = 4 * (templates == example).sum() >= len(sample)  # as hashes do not
    return Note.SEVERAL_NUMBERS(column=column.name, cell=example) if share_a_shape else None


def sample_of_values(column: pl.Series) -> pl.Series:
    """A hundred or more of a column's different values, which the rows' order cannot change."""
    stride = int(column.approx_n_unique() or 0) // _SAMPLE + 1  # type: ignore[arg-type]
    return column.filter(column.hash() % stride == 0).drop_nulls().unique()


def _best_reading(cells: pl.Series) -> _Reading | None:
    """As numbers or as dates, whichever fits more cells; None if neither fits half of a sample."""
    sample, best = cells.sample(_SAMPLE, seed=0) if len(cells) > _SAMPLE else cells, None
    for kind in ("number", "date"):
        if kind == "number" and _look_like_codes(sample):
            continue
        if (found := _Reading.of(sample, kind)).share < 0.5:
            continue
        found = found if sample is cells else _Reading.of(cells, kind)
        if found.share == 1:
            return found
        best = found if best is None or found.share > best.share else best
    return best


def _are_levels(
    values: pl.Series, n_spelt: int, words: pl.Series, few: int, format: Format
) -> bool:
    """Whether the different ``values`` of ``n_spelt`` cells, with the words, are a category's."""
    are_whole = format.kind == "number" and not values.str.contains(r"\d[.,]\d").any()
    if len(words) > few:
        are_letters = words.str.contains("^[A-Za-z]{1,2}$").all()  # as in 21, 22, X and Y
        if (are_letters and are_whole) or (len(words) > n_spelt and words.n_unique() > 1):
            return True
    if len(values) > _MOST_LEVELS or (len(values) > 1 and format.kind == "date"):
        return False
    if len(values) < 2 or len(words) > n_spelt:
        return True
    repeat = 2 * len(values) <= n_spelt
    if format.unit and not format.unit.has_currency:
        return repeat
    return are_whole or (repeat and len(words) > few)


def _as_placeholders(cells: pl.Series) -> tuple[str, ...]:
    """Beyond the limit there are none, so that parsing refuses the cells."""
    templates = templates_of(cells.unique()).str.to_lowercase().unique().sort()
    return tuple(templates) if len(templates) <= _MOST_PLACEHOLDERS else ()


def _are_dates_in_digits(column: pl.Series) -> bool:
    """A student's number may be ``20230112`` too, so the heading has a say."""
    return are_compact_dates(column) and not is_named_as_id(column.name)


def _are_plain_decimals(cells: pl.Series) -> bool:
    """A shortcut for the usual column: every cell casts, and an early one must have a point."""
    shown = any(_CLEAR_POINT.fullmatch(cell or "") for cell in cells.head(20).to_list())
    return shown and cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()


def _are_plain_integers(cells: pl.Series) -> bool:
    return cells.count() > 0 and cells.str.contains(r"^-?(0|[1-9][0-9]{0,14})$").all()


def _look_like_codes(cells: pl.Series) -> bool:
    are_labels = cells.str.contains(_LABEL_WITH_NUMBER) & ~cells.str.contains(_CURRENCY)
    return are_labels.sum() > max(len(cells) / 5, min(len(cells) - 1, 1))


def _are_codes(cells: pl.Series) -> bool:
    """Whether cells of digits alone would change as numbers."""
    if not cells.str.contains(r"^(0\d+|[+-]?\d{16,})$").any():
        return False
    if cells.str.contains(r"^\d*[.,]\d+$").any():
        return False
    inexact = cells.cast(pl.Float64, strict=False).abs() >= LARGEST_EXACT_INTEGER
    return cells.str.contains(r"^0\d+$").any() or inexact.any()


def without_missing(column: pl.Series, words: Collection[str]) -> pl.Series:
    """With null for each cell that is one of these words or numbers, in any letter case.

    Among numbers, it may have a unit, as ``999 kg`` has. ``9B`` among codes is not the number 9.
    """
    if column.dtype.is_nested():
        return column
    cells, codes = as_text(column), [k for k in map(loose_key, words) if isinstance(k, float)]
    is_word = cells.str.to_lowercase().is_in([word.strip().lower() for word in words])
    is_code = cells.cast(pl.Float64, strict=False).is_in(codes).fill_null(False)
    digits = cells.str.extract(r"(-?\d+(?:\.\d+)?)").cast(pl.Float64, strict=False)
    with_text = cells.filter(digits.is_in(codes) & ~is_code)
    if len(with_text) and _are_mostly_numbers(cells):
        numbers, factors = strip_unit(cells, find_unit(cells) or find_unit(with_text) or Unit())
        is_code |= numbers.cast(pl.Float64, strict=False).is_in(codes) & (factors == 1)
    return column.clone().scatter((is_word | is_code).arg_true(), None)


def _are_mostly_numbers(cells: pl.Series) -> bool:
    kinds = kinds_of_cells(sample_of_values(cells).to_list(), share_unit=True)
    return 2 * kinds.count("number") > len(kinds)
