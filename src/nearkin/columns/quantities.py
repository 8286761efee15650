"""The kinds of column whose values lie on a line: numbers, dates and times of day."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from nearkin.columns.column import Column, FieldKind, Measured, Profile, check_plain
from nearkin.language import mark, tr
from nearkin.messages import Message, Reason
from nearkin.tables import (
    DATETIME,
    LARGEST_EXACT_INTEGER,
    NO_ZONE,
    as_text,
    holds_clocks,
    in_zone,
    read_clocks,
    zone_of,
)

Cycle = Literal["day", "week", "year"]

_CYCLE_DAYS: dict[Cycle, float] = {"day": 1.0, "week": 7.0, "year": 365.2425}
_MICROSECONDS_PER_DAY = 86_400e6
_NUMBER_TYPES = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


@dataclass(frozen=True, kw_only=True, repr=False)
class Quantity(Measured):
    """Its fields are a number, a mark where that is missing, and its place in each cycle."""

    marks_missing: bool = False
    cycles: tuple[Cycle, ...] = ()

    def numbers(self, values: pl.Series) -> np.ndarray:
        """The values as numbers, with NaN for the missing ones."""
        raise NotImplementedError

    @property
    def is_time(self) -> bool:
        """Whether new values are expected to run on beyond the training range."""
        return self.has_reason(Reason.GIVEN_TIME, Reason.LIKE_TIMES)

    def learned(self, values: pl.Series) -> Self:
        return replace(self, marks_missing=values.has_nulls())

    @property
    def fields(self) -> list[FieldKind]:
        marks: list[FieldKind] = ["missing"] if self.marks_missing else []
        places: list[FieldKind] = ["cycle", "cycle"]
        return ["number", *marks, *places * len(self.cycles)]

    def encode(self, values: pl.Series, fields: np.ndarray) -> None:
        fields[:, 0] = self.numbers(values)
        if self.marks_missing:
            fields[:, 1] = values.is_null().to_numpy()
        # Triangle waves stand in for sine and cosine, whose last bits vary between machines.
        turns = (
            fields[:, 0] / _CYCLE_DAYS[cycle] + lead for cycle in self.cycles for lead in (0, 0.25)
        )
        for place, turn in enumerate(turns, 1 + self.marks_missing):
            fields[:, place] = np.abs(2 * (turn % 1) - 1)


class Number(Quantity):
    role = cell_kind = "number"
    description = mark("numbers")

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        if profile.format.kind != "number":
            return None
        if profile.are_times:
            return cls.of(profile, Reason.LIKE_TIMES())
        return cls.of(profile, None if profile.distinct is None else Reason.WHOLE_NUMBERS())

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        if has_long_integers(profile.cleaned):
            raise ValueError(
                tr(
                    "Column {name!r} holds integers that float64 cannot hold exactly. Subtract an "
                    "offset, such as the column's minimum, or convert it to float yourself.",
                    name=profile.name,
                )
            )
        return super().of(profile, why)

    def read(self, cells: pl.Series) -> pl.Series:
        """Clean numbers keep their type, which is what the user knows and often far smaller."""
        if cells.dtype in (pl.Float64, pl.Float32) and np.isfinite(cells.to_numpy()).all():
            return cells
        return cells if are_integers(cells) else super().read(cells)

    def numbers(self, values: pl.Series) -> np.ndarray:
        return (values.cast(pl.Float64) if values.has_nulls() else values).to_numpy()

    def encode_cell(self, cell: Any) -> float | None:
        limit = LARGEST_EXACT_INTEGER
        return cell if type(cell) in _NUMBER_TYPES and -limit <= cell <= limit else None

    def unpack(self, packed: np.ndarray | pl.Series) -> pl.Series:
        return self.read(pl.Series(self.name, packed))


class Date(Quantity):
    """Its number is days since 1970. Times that have a zone are compared in UTC."""

    role = cell_kind = "date"
    description = mark("dates")
    dtype = DATETIME
    is_time = True

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        column = super().of(profile, why)
        return replace(column, format=replace(column.format, zone=zone_of(profile.given)))

    def read(self, cells: pl.Series) -> pl.Series:
        moments, zone = super().read(cells), self.format.zone
        if zone is None:
            return moments
        cells = cells if cells.dtype.is_temporal() else as_text(cells)
        return in_zone(cells, moments, zone).alias(cells.name)

    def training_values(self, profile: Profile) -> pl.Series:
        return profile.values if self.format.zone == NO_ZONE else self.read(profile.given)

    def learned(self, values: pl.Series) -> Self:
        """A cycle counts if the dates span more than one turn, and differ in their place in it."""
        days = self.numbers(values.drop_nulls())
        cycles = tuple(
            cycle
            for cycle, length in _CYCLE_DAYS.items()
            if len(days) and np.ptp(days) > length and np.ptp(days % length) > 1e-6
        )
        return replace(super().learned(values), cycles=cycles)

    def numbers(self, values: pl.Series) -> np.ndarray:
        return values.to_physical().cast(pl.Float64).to_numpy() / _MICROSECONDS_PER_DAY

    def exported(self, values: pl.Series) -> pl.Series:
        return values if self.format.zone in (None, NO_ZONE) else values.dt.replace_time_zone("UTC")


class Clock(Quantity):
    """Its number is the share of the day that has passed."""

    role = cell_kind = "clock"
    description = mark("times of day")
    dtype = pl.Time()

    @classmethod
    def recognises(cls, cells: pl.Series) -> bool:
        return holds_clocks(cells)

    def read(self, cells: pl.Series) -> pl.Series:
        check_plain(cells)
        return read_clocks(cells)

    def learned(self, values: pl.Series) -> Self:
        return replace(super().learned(values), cycles=("day",))

    def numbers(self, values: pl.Series) -> np.ndarray:
        return values.to_physical().cast(pl.Float64).to_numpy() / (1000 * _MICROSECONDS_PER_DAY)


def are_integers(cells: pl.Series) -> bool:
    """Whether the cells are of an integer type that NumPy has too."""
    return cells.dtype.is_integer() and cells.dtype not in (pl.Int128, pl.UInt128)


def has_long_integers(cells: pl.Series) -> bool:
    """Whether a cell is an integer that float64 would round."""
    if cells.dtype not in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128) or not cells.count():
        return False
    ends: list[Any] = [cells.min(), cells.max()]
    return max(map(abs, ends)) > LARGEST_EXACT_INTEGER
