"""Dates as people and spreadsheets spell them."""

import re
from datetime import date

import numpy as np
import polars as pl

DATETIME = pl.Datetime("us")

_TIME = r"[T ]\s*(\d{1,2}:\d\d.*)$"
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_ZONED_CLOCKS = ("%H:%M:%S%.f%#z", "%H:%M%#z")
# Cut to three letters before parsing: Polars 1 panics when "%B" meets a short name.
_LONG_MONTH = (
    r"(?i)\b(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b"
)

_YEAR = r"((?:1[89]|2[01])\d\d)"
_MONTH = "(0[1-9]|1[0-2])"
_QUARTERS = {"[1一]": "01", "[2二]": "04", "[3三]": "07", "[4四]": "10"}  # with their first months
#: Patterns with their replacements, which bring other spellings to those of `_CALENDARS`, in order.
#: A week, a month or a quarter becomes its first day.
_REWRITES = (
    (
        r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+|\s*\(?(星期|周|週)[一二三四五六日天]\)?",
        "",
    ),
    (r"^([A-Za-z]+\s+\d\d?) (\d\d?:\d\d.*?) (\d{4})$", "${1} ${3} ${2}"),  # as Java and C print it
    (r"\s(GMT|UTC)$", "Z"),
    (r"(:\d\d)\s[A-Z]{2,4}T$", "${1}"),  # CST names several zones, so the clock's time is kept
    (r"(\d)(st|nd|rd|th)\b", "${1}"),
    (r"^(\d\d?)([A-Za-z]{3})(\d{4})", "${1}-${2}-${3}"),  # as SAS and Stata print it
    (r"(月\d\d?)[号號]", "${1}日"),
    (r"\s*上午\s*(.*)", " ${1} AM"),
    (r"\s*下午\s*(.*)", " ${1} PM"),
    (r"日\s*(\d\d?)[:时時点點](\d\d)分?", "日 ${1}:${2}"),
    (r"(:\d\d)(\d\d)秒$", "${1}:${2}"),
    (rf"^{_YEAR}{_MONTH}(\d\d)[T _]?(\d\d)(\d\d)(\d\d)?", "${1}-${2}-${3} ${4}:${5}:${6}"),
    (r":$", ""),
    (rf"^{_YEAR}{_MONTH}(\d\d)($|[T ])", "${1}-${2}-${3}${4}"),
    (rf"^{_YEAR}(?:[.M]?{_MONTH}|\s*[-/年]\s*(\d\d?)\s*月?)$", "${1}-${2}${3}-01"),
    (rf"^(\d\d?)[-/]{_YEAR}$", "${2}-${1}-01"),
    (rf"^([A-Za-z]{{3,9}})[-/.,\s]+{_YEAR}$", "1 ${1} ${2}"),
    (r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", "${1}"),  # a week, as pandas spells it
    (r"^([A-Za-z]{3}-\d\d)$", "1-${1}"),  # Excel's Jul-22
    (rf"^[Qq]([1-4])[-/\s]*{_YEAR}$", "${2}Q${1}"),
    *(
        (rf"^{_YEAR}[-/年\s]*(?:[Qq]{quarter}|第?{quarter}季度?)$", f"${{1}}-{month}-01")
        for quarter, month in _QUARTERS.items()
    ),
)
#: Every date has a year in full, three numbers, or a month's name. Most other text is spared work.
_MAY_BE_DATE = r"(?i)\d{4}|\d\D\d\d?\D\d\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
#: The commonest spellings, which need none of those.
_USUAL = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ][\d:.+Z-]+)?$"
_COMPACT = re.compile(r"(19|20)\d\d(\d\d){1,2}(\d{4}|\d{6})?(\.0)?")
#: Six digits, such as 202305, are months only if the column has this many. They may be postcodes.
_FEWEST_MONTHS = 7

_SHORT_YEAR = r"^(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?[-/.,\s]+[A-Za-z]+[-/.,\s]+)[0-9]{2}$"
_YEARS_AHEAD = 12  # how far in the future the middle of a column's two-digit years may lie

# (shape, format). The shape keeps a lenient parser from reading version 1.2.10 as a date.
_CALENDARS = (
    (r"^\d{4}-\d\d?-\d\d?$", "%Y-%m-%d"),
    (r"^\d\d?-[A-Za-z]+-\d{4}$", "%d-%b-%Y"),
    (r"^[A-Za-z]+-\d\d?-\d{4}$", "%b-%d-%Y"),
)


def read_dates(cells: pl.Series, day_first: bool, first_year: int | None = None) -> pl.Series:
    """Return each cell's moment, or null where it is not a date. A time with a zone becomes UTC.

    ``day_first`` settles ``01/02/2024``. With dots, the day always comes first. A year of two
    digits is one of the hundred from ``first_year``, or else from 1970.
    """
    distinct = cells.drop_nulls().unique()
    if not distinct.str.contains(_MAY_BE_DATE).any():
        return cells.clear(len(cells)).cast(DATETIME)
    text = _rewritten(distinct)
    days = _days(_without_time(text), day_first, first_year or 1970)
    moments = _moments(days, text.str.extract(_TIME).fill_null("0:00"))
    return cells.replace_strict(distinct, moments, return_dtype=DATETIME)


def are_compact_dates(column: pl.Series) -> bool:
    """Whether every cell of a column of numbers, typed or in text, is a date such as 20230528."""
    present = column.drop_nulls() if column.has_nulls() else column
    present = present.drop_nans() if len(present) and present[0] != present[0] else present
    if present.is_empty() or not _COMPACT.fullmatch(str(present[0])):
        return False
    cells = present.unique().cast(pl.String).str.strip_suffix(".0")
    cells = cells.filter(cells != "NaN")
    if (
        not cells.str.contains(f"^{_COMPACT.pattern}$").all()
        or read_dates(cells, False).has_nulls()
    ):
        return False
    return len(cells) >= _FEWEST_MONTHS or bool((cells.str.len_bytes() > 6).all())


def find_first_year(cells: pl.Series) -> int | None:
    """Return the start of the hundred years that fit a column, if it has years of two digits.

    Years written in full decide. Otherwise the years form one run, broken where the widest gap is,
    and most of it is not far in the future. With no clear gap, none is in the future.
    """
    if not cells.str.contains(r"^\D*\d\d?\D").any():
        return None
    text = _without_time(_rewritten(cells.drop_nulls().unique()))
    is_short = text.str.contains(_SHORT_YEAR)
    if not is_short.any():
        return None
    if len(full := text.filter(~is_short).str.extract(r"([12][0-9]{3})").drop_nulls()):
        return century_around(full.cast(pl.Int64))
    years = np.unique(text.filter(is_short).str.slice(-2).cast(pl.Int64).to_numpy())
    gaps = np.diff(years, prepend=years[-1] - 100)
    now = date.today().year
    if len(gaps) > 1 and gaps.max() <= 2 * np.sort(gaps)[-2]:
        return now - 99
    middle = int(years[gaps.argmax()] + (101 - gaps.max()) // 2)
    latest = now + _YEARS_AHEAD
    return latest - (latest - middle) % 100 - 50


def century_around(years: pl.Series) -> int:
    """Return the start of the hundred years that have these in their middle."""
    low, high = (int(years.quantile(share, "nearest") or 0) for share in (0.01, 0.99))
    return max((low + high + 1) // 2 - 50, high - 99)


def _rewritten(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC")
    if len(rows := (~text.str.contains(_USUAL)).arg_true()):
        unusual = pl.first()
        for pattern, replacement in _REWRITES:
            unusual = unusual.str.replace(pattern, replacement)
        text = text.scatter(rows, text.gather(rows).to_frame().select(unusual).to_series())
    return text


def _without_time(text: pl.Series) -> pl.Series:
    return text.str.replace(_TIME, "").str.strip_chars(" ,")


def _days(text: pl.Series, day_first: bool, first_year: int) -> pl.Series:
    if (is_short := text.str.contains(_SHORT_YEAR)).any():
        years = (text.str.slice(-2).cast(pl.Int64, strict=False) + 100 - first_year % 100) % 100
        text = (text.str.head(-2) + (years + first_year).cast(pl.String)).zip_with(is_short, text)
    dashed = text.str.strip_suffix("日").str.replace_all(r"[-/.,年月\s]+", "-")
    dashed = dashed.str.replace(_LONG_MONTH, "${1}")
    order = "%d-%m" if day_first else "%m-%d"
    choices = [(dashed, shape, form) for shape, form in _CALENDARS] + [
        (text, r"^\d\d?[-/]\d\d?[-/]\d{4}$", f"{order}-%Y"),
        (text, r"^\d\d?\.\d\d?\.\d{4}$", "%d-%m-%Y"),
    ]
    days = pl.repeat(None, len(text), dtype=pl.Date, eager=True)
    for source, shape, form in choices:
        fits = source.str.contains(shape)
        if fits.any():
            days = dashed.str.to_date(form, strict=False).zip_with(fits, days)
    return days


def _moments(days: pl.Series, clocks: pl.Series) -> pl.Series:
    stamps = days.cast(pl.String) + " " + clocks
    moments = pl.repeat(None, len(stamps), dtype=DATETIME, eager=True)
    for clock in _CLOCKS + _ZONED_CLOCKS:
        if moments.null_count() == stamps.null_count():
            break
        read = stamps.str.to_datetime(f"%Y-%m-%d {clock}", time_unit="us", strict=False)
        moments = moments.fill_null(read.dt.replace_time_zone(None))
    return moments
