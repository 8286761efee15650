"""Dates as people and spreadsheets spell them."""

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

# (shape, format). The shape keeps a lenient parser from reading version 1.2.10 as a date.
_CALENDARS = (
    (r"^\d{4}-\d\d?-\d\d?$", "%Y-%m-%d"),
    (r"^\d\d?-[A-Za-z]+-\d{4}$", "%d-%b-%Y"),
    (r"^\d\d?-[A-Za-z]+-\d\d$", "%d-%b-%y"),
    (r"^[A-Za-z]+-\d\d?-\d{4}$", "%b-%d-%Y"),
)


def read_dates(cells: pl.Series, day_first: bool) -> pl.Series:
    """Return each cell's moment, or null where it is not a date. A time with a zone becomes UTC.

    ``day_first`` settles ``01/02/2024``. With dots, the day always comes first.
    """
    distinct = cells.drop_nulls().unique()
    text = distinct.str.normalize("NFKC")
    days = _days(text.str.replace(_TIME, "").str.strip_chars(" ,"), day_first)
    moments = _moments(days, text.str.extract(_TIME).fill_null("0:00"))
    if distinct.is_empty():
        return cells.cast(DATETIME)
    return cells.replace_strict(distinct, moments, return_dtype=DATETIME)


def _days(text: pl.Series, day_first: bool) -> pl.Series:
    dashed = text.str.strip_suffix("日").str.replace_all(r"[-/.,年月\s]+", "-")
    short = {month: month[:3] for month in _LONG_MONTHS}
    dashed = dashed.str.replace_many(short, ascii_case_insensitive=True)
    order = "%d-%m" if day_first else "%m-%d"
    choices = [(dashed, shape, form) for shape, form in _CALENDARS] + [
        (text, r"^\d\d?[-/]\d\d?[-/]\d{4}$", f"{order}-%Y"),
        (text, r"^\d\d?/\d\d?/\d\d$", f"{order}-%y"),
        (text, r"^\d\d?\.\d\d?\.\d{4}$", "%d-%m-%Y"),
        (text, r"^\d\d\.\d\d\.\d\d$", "%d-%m-%y"),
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
