"""Times in two files that differ in whether they name a time zone.

A time with a zone is compared in UTC. A column's *zone* is a name such as ``Asia/Shanghai``, an
offset such as ``+08:00``, `NO_ZONE` or `SEVERAL`.
"""

import re
from collections.abc import Mapping
from datetime import timedelta

import polars as pl

from nearkin.language import tr
from nearkin.tables.cells import refuse
from nearkin.tables.dates import DATETIME

NO_ZONE, SEVERAL = "none", "several"

_OFFSET = r":\d\d(?:\.\d+)?\s*([Zz]|UTC|GMT|[+-]\d\d(?::?\d\d)?)(?: \d{4})?\s*$"


def zone_of(column: pl.Series) -> str:
    """The zone of a column of times, typed or in text."""
    if column.dtype != pl.String:
        return getattr(column.dtype, "time_zone", None) or NO_ZONE
    timed = column.filter(column.str.contains(":", literal=True))
    spelt = timed.filter(timed.str.contains(_OFFSET)).str.extract(_OFFSET).unique()
    minutes = {offset_of(text) // timedelta(minutes=1) for text in spelt}
    if len(minutes) != 1:
        return SEVERAL if minutes else NO_ZONE
    (n,) = minutes
    return f"{'-' if n < 0 else '+'}{abs(n) // 60:02}:{abs(n) % 60:02}"


def with_offsets(column: pl.Series) -> pl.Series:
    """Spell out times that have a zone, for a format that has none. Return other columns as is."""
    has_zone = getattr(column.dtype, "time_zone", None)
    return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z") if has_zone else column


def with_zones(frame: pl.DataFrame, zones: Mapping[str, str | None]) -> pl.DataFrame:
    """Give parsed times, which are in UTC, the zones that they were read in."""

    def zoned(moments: pl.Series, zone: str) -> pl.Series:
        if zone[0] in "+-":  # Polars has no type for an offset
            return (moments + offset_of(zone)).dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}")
        return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(
            "UTC" if zone == SEVERAL else zone
        )

    present = [(name, zone) for name, zone in zones.items() if name in frame.columns]
    return frame.with_columns(
        zoned(frame[n], zone) for n, zone in present if zone and zone != NO_ZONE
    )


def offset_of(text: str) -> timedelta:
    """How far ``+05:30``, ``-0800`` or ``Z`` is ahead of UTC."""
    digits = re.sub(r"\D", "", text).ljust(4, "0")
    size = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return -size if text.startswith("-") else size


def in_zone(column: pl.Series, moments: pl.Series, zone: str) -> pl.Series:
    """Put ``moments``, which were parsed from ``column``, on the footing of a column in ``zone``.

    A time without a zone is taken to be in that one. For `NO_ZONE`, a time is what its clock shows.
    """
    if zone == NO_ZONE:
        return moments if zone_of(column) == NO_ZONE else _local(column, moments)
    if column.dtype == pl.String:
        bare = moments.is_not_null() & ~column.str.contains(_OFFSET)
    else:
        bare = moments.is_not_null() & (zone_of(column) == NO_ZONE)
    if not bare.any():
        return moments
    if zone == SEVERAL:
        refuse(
            column,
            bare,
            tr(
                "has no time zone, among times at several offsets. Add its offset, as in "
                "2024-01-31 09:00+01:00"
            ),
        )
    if zone[0] in "+-":
        return (moments - offset_of(zone)).zip_with(bare, moments)
    zoned = moments.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    refuse(
        column,
        bare & zoned.is_null(),
        tr(
            "falls where the clocks change in {zone}. Add its offset, as in 2024-01-31 09:00+01:00",
            zone=zone,
        ),
    )
    return zoned.cast(DATETIME).zip_with(bare, moments)


def _local(column: pl.Series, moments: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.dt.replace_time_zone(None).cast(DATETIME)
    spelt = column.str.extract(_OFFSET).fill_null("Z")
    offsets = {text: offset_of(text) for text in spelt.unique()}
    return moments + spelt.replace_strict(offsets, return_dtype=pl.Duration("us"))
