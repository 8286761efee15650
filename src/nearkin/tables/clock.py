"""Times of day as people type them: ``15:34``, ``3:34:10 PM``, ``下午3:34`` and ``15时34分``."""

import polars as pl

from nearkin.language import tr
from nearkin.tables.cells import MISSING_MARKERS, CellError, as_text

_CLOCK = (
    r"^(?<before>上午|下午)?\s*(?<hour>[0-9]{1,2})[:时時点點](?<minute>[0-5]\d)"
    r"(?:[:分](?:(?<second>[0-5]\d(?:\.\d+)?)秒?)?)?\s*(?:(?<after>[ap])\.?m\.?)?$"
)
#: The days that spreadsheets and pandas put before a bare time.
_NO_DAY = r"^(1899-12-3[01]|190[04]-01-01)( |$)"
_FIRST_CELLS = 200  # enough to see that most columns hold something else
#: The share of cells that may be mistyped in a column that still counts as times of day.
_MOST_STRAYS = 0.05


def holds_clocks(column: pl.Series) -> bool:
    """Whether a column holds times of day, but for a few stray cells, which `read_clocks` names."""
    if column.dtype not in (pl.String, pl.Datetime):
        return column.dtype == pl.Time
    first = column.drop_nulls().head(_FIRST_CELLS)
    has_shape = as_text(first).str.contains(r"\d[:：时時点點]\d").any()
    if not has_shape or not _times(_cleaned(first)).count():
        return False
    cells = _cleaned(column).drop_nulls()
    strays = cells.filter(_times(cells).is_null())
    are_durations = strays.str.contains(r"^\d+:\d+").any()  # such as 47:15
    return not are_durations and len(strays) <= _MOST_STRAYS * len(cells)


def read_clocks(column: pl.Series) -> pl.Series:
    """The cells as `pl.Time`, with null for a missing one. Any other raises `CellError`."""
    if column.dtype in (pl.Time, pl.Datetime):
        return column.cast(pl.Time)
    cells = _cleaned(column)
    times = _times(cells)
    if len(strays := (times.is_null() & cells.is_not_null()).arg_true()):
        raise CellError(column.name, strays[0], str(column[strays[0]]), tr("is not a time of day"))
    return times.alias(column.name)


def _cleaned(column: pl.Series) -> pl.Series:
    cells = as_text(column).str.normalize("NFKC").str.to_lowercase().replace(MISSING_MARKERS, None)
    return cells.str.replace(_NO_DAY, "").replace("", "0:00")


def _times(cells: pl.Series) -> pl.Series:
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    half = pl.coalesce("before", "after")
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12)
    hour += 12 * half.is_in(["p", "下午"]).fill_null(False)
    seconds = 3600 * hour + 60 * minute + second.fill_null(0)
    microseconds = pl.when(seconds <= 86_400).then(seconds % 86_400 * 1e6).round().cast(pl.Int64)
    parts = cells.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select((1000 * microseconds).cast(pl.Time)).to_series()
