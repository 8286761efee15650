"""The kinds of column that do not count in the distance: ids, groups, constants and the rest."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.columns.categories import is_tick_box
from nearkin.columns.column import Column, Profile, are_plain, check_plain
from nearkin.columns.frames import refuse_stray_containers
from nearkin.columns.quantities import are_integers
from nearkin.columns.serials import are_serial
from nearkin.messages import Message, Reason
from nearkin.personal import PERSONAL_HEADING, are_personal
from nearkin.tables import DATETIME, Format, as_text, is_named_as_id, parse, sample_of_values

#: An e-mail address, or words with no digit, as in a person's name.
_PERSONAL_CELL = r"@|^\D+\s\D+$|^\p{Han}+$"
#: Headings that an id may have, and so may a measurement.
_POSSIBLE_ID_NAME = re.compile(
    r"(?i)(^|[\W_])(index|idx|key|no|nr|num|number|row|serial|code)\.?$|^(unnamed: ?\d+|#|)$|号$"
)
#: What pandas and PyArrow call an index that has no name.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
#: A column that is named as an id but has this few values is a code, as for a shop or a region.
_MOST_CODES = 32
#: Telephone and identity numbers have seven digits or more.
_LEAST_PERSONAL_NUMBER = 1e6


class Ignored(Column):
    role = "ignore"

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        if not are_plain(profile.given):
            refuse_stray_containers(profile.given)
            return cls.of(profile, Reason.NOT_PLAIN())
        if is_saved_index(profile.values, profile.position):
            return cls.of(profile, Reason.SAVED_INDEX())
        return None


class Constant(Column):
    role = "constant"

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        if not profile.has_one_value or is_tick_box(profile):
            return None
        column = cls.of(profile, Reason.ONE_VALUE() if len(profile.present) else Reason.EMPTY())
        return replace(column, n_missing=profile.values.null_count())


class _Compared(Column):
    """Its cells are compared with each other, so each must be one plain value."""

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None) -> Self:
        check_plain(profile.given)
        return super().of(profile, why)


class Group(_Compared):
    """Rows that have the same value in this column stay on one side of every split."""

    role = "group"


@dataclass(frozen=True, kw_only=True, repr=False)
class Id(_Compared):
    """Names the rows. A model keeps one such column, and never a private one."""

    has_digits: bool = False  # whether a cell is digits alone, as a row's number is

    role = "id"

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        if profile.has_one_value or profile.distinct is None:
            return None
        is_personal = holds_personal(profile.name, profile.distinct)
        if not (why := Reason.PERSONAL() if is_personal else _why_an_id(profile)):
            return None
        n_missing = profile.values.null_count()
        private = is_personal or _may_identify_people(profile.cleaned)
        has_digits = profile.distinct.dtype != pl.String or bool(
            profile.distinct.str.contains(r"^\d+$").any()
        )
        return cls(
            name=profile.name, why=why, n_missing=n_missing, private=private, has_digits=has_digits
        )

    def read(self, cells: pl.Series) -> pl.Series:
        """Text and integers stay as they are, and other cells become text."""
        return cells if cells.dtype == pl.String or are_integers(cells) else as_text(cells)

    def training_values(self, profile: Profile) -> pl.Series:
        """Digits stay as they were typed."""
        return self.read(profile.cleaned if profile.cleaned.dtype == pl.String else profile.given)

    def unpack(self, packed: np.ndarray | pl.Series) -> pl.Series:
        return self.read(pl.Series(self.name, packed))


@dataclass(frozen=True, kw_only=True, repr=False)
class Shown(_Compared):
    """Stored, to be shown with the neighbours. Numbers, booleans and dates keep their type."""

    are_dates: bool = False

    role = "show"

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None) -> Self:
        are_dates = profile.given.dtype in (pl.Date, pl.Datetime)
        return replace(super().of(profile, why), are_dates=are_dates)

    def read(self, cells: pl.Series) -> pl.Series:
        check_plain(cells)
        if self.are_dates:
            return parse(cells, Format("date")).alias(cells.name)
        is_kept = cells.dtype in (pl.String, pl.Boolean, pl.Float32, pl.Float64)
        return cells if is_kept or are_integers(cells) else as_text(cells)

    def training_values(self, profile: Profile) -> pl.Series:
        return self.read(profile.given)

    def unpack(self, packed: np.ndarray | pl.Series) -> pl.Series:
        values = pl.Series(self.name, packed)
        return values.cast(DATETIME) if self.are_dates else self.read(values)


def holds_personal(name: str, values: pl.Series) -> bool:
    """`are_personal`, for a column of any type."""
    if values.dtype.is_numeric() and abs(values.max() or 0) < _LEAST_PERSONAL_NUMBER:  # type: ignore[arg-type,operator]
        return False
    return are_personal(name, as_text(sample_of_values(values)).drop_nulls().to_list())


def is_saved_index(values: pl.Series, position: int) -> bool:
    """Whether these are row numbers that pandas or R wrote. Row names are left to become the id."""
    is_named_so = _INDEX_NAME.fullmatch(values.name) if values.name else position == 0
    return bool(is_named_so) and values.dtype.is_integer()


def _why_an_id(profile: Profile) -> Message | None:
    if profile.distinct is None or profile.format.unit:
        return None
    n_distinct, n_present = len(profile.distinct), len(profile.present)
    is_unique, are_numbers = n_distinct == n_present, profile.format.kind == "number"
    if is_named_as_id(profile.name):
        if is_unique:
            return Reason.NAMED_UNIQUE()
        are_codes = (
            n_distinct <= min(n_present / 2, _MOST_CODES) and profile.name.casefold() != "id"
        )
        return None if are_codes else Reason.NAMED_REPEATING(n=n_distinct)
    if are_numbers and is_unique and _POSSIBLE_ID_NAME.search(profile.name):
        return Reason.NAMED_UNIQUE()
    if are_numbers and not profile.are_times and are_serial(profile.present.to_numpy()):
        return Reason.SERIAL_UNIQUE() if is_unique else Reason.SERIAL_REPEATING()
    if not are_numbers and n_distinct > 0.9 * n_present:
        return Reason.UNIQUE() if is_unique else Reason.NEARLY_UNIQUE()
    return None


def _may_identify_people(cells: pl.Series) -> bool:
    """Only serial numbers, and codes under a heading such as ``id``, are taken to be harmless."""
    if PERSONAL_HEADING.search(cells.name):
        return True
    if cells.dtype.is_numeric() or cells.dtype.is_temporal():
        return False
    looks_personal = cells.cast(pl.String).str.contains(_PERSONAL_CELL).any()
    return looks_personal or not is_named_as_id(cells.name)
