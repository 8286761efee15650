"""Latitude and longitude, which together are one place."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.columns.column import Column, Profile
from nearkin.columns.quantities import Number
from nearkin.language import tr
from nearkin.messages import Message, Reason

#: The mean radius of the earth.
_KILOMETRES = 6371.0088
#: A smaller range could be in radians, or no angle at all.
_LARGEST_RADIANS = np.pi


class Coordinate(Number):
    """An angle in degrees."""

    heading: ClassVar[re.Pattern[str]]
    limits: ClassVar[tuple[int, int]]

    @classmethod
    def detect(cls, profile: Profile) -> None:
        """Only a pair of columns is a place: see `with_place`."""

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        if not cls.holds(profile):
            low, high = cls.limits
            raise ValueError(
                tr(
                    "Column {name!r} must hold degrees from {low} to {high} to be the {role}. The "
                    "latitude comes before the longitude.",
                    name=profile.name,
                    low=low,
                    high=high,
                    role=tr(cls.role),
                )
            )
        return super().of(profile, why)

    @classmethod
    def holds(cls, profile: Profile) -> bool:
        return profile.format.kind == "number" and profile.present.is_between(*cls.limits).all()


class Latitude(Coordinate):
    role = "latitude"
    heading = re.compile(r"(?i:(?<![a-z])lat(itude)?(?![a-z]))|Lat(itude)?(?![a-z])|[纬緯]度")
    limits = -90, 90


@dataclass(frozen=True, kw_only=True, repr=False)
class Longitude(Coordinate):
    """Its number lies within half a turn of ``middle``, so 179 and -179 are near each other."""

    middle: float = 0.0

    role = "longitude"
    heading = re.compile(
        r"(?i:(?<![a-z])(lng|lon|long|longitude)(?![a-z]))|(Lng|Lon|Longitude)(?![a-z])|[经經]度"
    )
    limits = -180, 360

    def learned(self, values: pl.Series) -> Self:
        """The circle is cut in the widest stretch that has no row."""
        angles = np.unique(super().numbers(values.drop_nulls()) % 360)
        stretches = np.diff(np.r_[angles, angles[:1] + 360])
        middle = (angles + stretches / 2)[stretches.argmax()] if len(angles) else 180
        step = 10 if stretches.max(initial=360) > 20 else 1  # so that it quotes no row
        return replace(super().learned(values), middle=step * round(middle / step) % 360 - 180.0)

    def numbers(self, values: pl.Series) -> np.ndarray:
        return self._near_middle(super().numbers(values).astype(np.float64))

    def encode_cell(self, cell: Any) -> float | None:
        angle = super().encode_cell(cell)
        return None if angle is None else self._near_middle(float(angle))

    def _near_middle(self, angles: Any) -> Any:
        return angles - 360 * np.round((angles - self.middle) / 360)


def with_place(columns: list[Column], profiles: Mapping[str, Profile]) -> list[Column]:
    """If no place was given, the one pair of numbers with such headings and ranges becomes it."""
    if given := sorted(column.role for column in columns if isinstance(column, Coordinate)):
        if given != ["latitude", "longitude"]:
            raise ValueError(
                tr("A place takes one column as the latitude and one as the longitude.")
            )
        return columns
    numbers = [profiles[c.name] for c in columns if c.role == "number" and c.why != Reason.GIVEN()]
    found: dict[str, Column] = {}
    for kind in (Latitude, Longitude):
        named = [each for each in numbers if kind.heading.search(each.name) and kind.holds(each)]
        found |= {each.name: kind.of(each, Reason.PLACE()) for each in named if len(named) == 1}
    are_degrees = any((profiles[name].present.abs() > _LARGEST_RADIANS).any() for name in found)
    return [found.get(c.name, c) for c in columns] if len(found) == 2 and are_degrees else columns


def kilometres(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Great-circle distances between pairs of places, each a latitude and a longitude."""
    (north, east), (other_north, other_east) = np.radians(places).T, np.radians(others).T
    across = np.cos(north) * np.cos(other_north) * np.sin((east - other_east) / 2) ** 2
    haversines = np.sin((north - other_north) / 2) ** 2 + across
    return 2 * _KILOMETRES * np.arcsin(np.sqrt(np.clip(haversines, 0, 1)))
