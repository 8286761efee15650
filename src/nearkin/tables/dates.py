"""Dates as people and spreadsheets spell them."""

from datetime import date

import numpy as np
import polars as pl

DATETIME = pl.Datetime("us")

_TIME = r"[T ]\s*(\d{1,2}:\d\d.*)$"
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_ZONED_CLOCKS = ("%H:%M:%S%.f%#z", "%H:%M%#z")
# Cut to three letters before parsing: Polars 1 panics when "%B" meets a short name.
_LONG_MONTHS = (
    *("january", "february", "march", "april", "june", "july"),
    *("august", "september", "october", "november", "december"),
)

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
    text = distinct.str.normalize("NFKC")
    days = _days(_without_time(text), day_first, first_year or 1970)
    moments = _moments(days, text.str.extract(_TIME).fill_null("0:00"))
    if distinct.is_empty():
        return cells.cast(DATETIME)
    return cells.replace_strict(distinct, moments, return_dtype=DATETIME)


def find_first_year(cells: pl.Series) -> int | None:
    """Return the start of the hundred years that fit a column, if it has years of two digits.

    Years written in full decide. Otherwise the years form one run, broken where the widest gap is,
    and most of it is not far in the future. With no clear gap, none is in the future.
    """
    if not cells.str.contains(r"^\s*\d\d?\D").any():
        return None
    text = _without_time(cells.drop_nulls().unique().str.normalize("NFKC"))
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


def _without_time(text: pl.Series) -> pl.Series:
    return text.str.replace(_TIME, "").str.strip_chars(" ,")


def _days(text: pl.Series, day_first: bool, first_year: int) -> pl.Series:
    if (is_short := text.str.contains(_SHORT_YEAR)).any():
        years = (text.str.slice(-2).cast(pl.Int64, strict=False) + 100 - first_year % 100) % 100
        text = (text.str.head(-2) + (years + first_year).cast(pl.String)).zip_with(is_short, text)
    dashed = text.str.strip_suffix("日").str.replace_all(r"[-/.,年月\s]+", "-")
    short = {month: month[:3] for month in _LONG_MONTHS}
    dashed = dashed.str.replace_many(short, ascii_case_insensitive=True)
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
