"""The kinds of column that have a few values: booleans, and categories with or without an order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.columns.column import Column, FieldKind, Measured, Profile
from nearkin.columns.quantities import Quantity
from nearkin.language import mark, tr
from nearkin.messages import Message, Reason
from nearkin.personal import are_personal
from nearkin.tables import Format, as_text, is_named_as_id, match_known
from nearkin.text import unused_name

#: A column of one value is a tick box if it has this many cells filled, and as many empty.
_FEWEST_TICKS = 3


@dataclass(frozen=True, kw_only=True, repr=False)
class Boolean(Measured):
    #: How false and true were typed, if they were text.
    words: tuple[str, ...] = ()

    role = cell_kind = "boolean"
    description = mark("yes or no")
    dtype = pl.Boolean()

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        cells, values = profile.cleaned, profile.values
        if cells.dtype == pl.Boolean or profile.has_one_value:
            return super().of(profile, why)
        words = tuple(as_text(cells).filter(side).mode().sort()[0] for side in (~values, values))
        return super().of(profile, why, words=words)

    @property
    def fields(self) -> list[FieldKind]:
        return ["binary"]

    def encode(self, values: pl.Series, fields: np.ndarray) -> None:
        fields[:, 0] = values.cast(pl.Float64).fill_null(0.5).to_numpy()

    def encode_cell(self, cell: Any) -> float | None:
        return cell if type(cell) is bool else None

    def shown(self, values: pl.Series) -> pl.Series:
        return (
            pl.Series(self.name, self.words).gather(values.cast(pl.UInt8)) if self.words else values
        )

    def as_category(self, values: pl.Series) -> tuple["Category", pl.Series]:
        """A column of the same field that can take a third value, and these values as its text."""
        words = self.words or ("false", "true")
        category = Category(name=self.name, format=Format("text"), levels=words, is_binary=True)
        return category, replace(self, words=words).shown(values)

    def is_sound(self) -> bool:
        return super().is_sound() and len(self.words) in (0, 2)


@dataclass(frozen=True, kw_only=True, repr=False)
class _WithLevels(Measured):
    """A value's *code* is its position among the levels, or one past them if it is unknown."""

    levels: tuple[str | None, ...] = ()

    def codes(self, values: pl.Series) -> np.ndarray:
        """A value that only respells a level, as ``7`` does ``007``, has that level's code."""
        levels = self._levels
        positions = pl.int_range(len(levels), eager=True)

        def look_up(cells: pl.Series) -> np.ndarray:
            return cells.replace_strict(levels, positions, default=len(levels)).to_numpy()

        codes = look_up(values)
        if (codes == len(levels)).any():
            return look_up(match_known(values, levels.drop_nulls()))
        return codes

    def encode_cell(self, cell: Any) -> float | None:
        return self._code_of_level.get(cell) if type(cell) is str else None

    def unseen(self, values: pl.Series) -> np.ndarray:
        is_unknown = self.codes(values) == len(self.levels)
        return np.flatnonzero(is_unknown & values.is_not_null().to_numpy())

    def forgetting(self, removed: pl.Series, left: pl.Series) -> Self:
        """A level whose last rows are removed loses its name, and keeps its code."""
        gone = np.setdiff1d(self.codes(removed), [*np.unique(self.codes(left)), len(self.levels)])
        levels = list(self.levels)
        for code in gone.tolist():
            levels[code] = unused_name(f"(removed {code})", self._code_of_level)
        return replace(self, levels=tuple(levels))

    def is_sound(self) -> bool:
        return super().is_sound() and 0 < len(self.levels) == len(self._code_of_level)

    @cached_property
    def _levels(self) -> pl.Series:
        return pl.Series(self.levels, dtype=pl.String)

    @cached_property
    def _code_of_level(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}


@dataclass(frozen=True, kw_only=True, repr=False)
class Category(_WithLevels):
    """Its levels come commonest first. An empty cell is the level None."""

    #: Whether training had two levels and no empty cell, so that one axis is enough.
    is_binary: bool = False

    role = "category"

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        if profile.has_one_value:
            return cls.of(profile, Reason.TICK_BOX())
        if profile.distinct is not None and is_named_as_id(profile.name):
            return cls.of(profile, Reason.CODES(n=len(profile.distinct)))
        if profile.distinct is not None and profile.format.kind == "text":
            return cls.of(profile, Reason.CATEGORIES(n=len(profile.distinct)))
        return None

    def learned(self, values: pl.Series) -> Self:
        counts = values.alias("level").value_counts(name="count")
        levels = counts.sort("count", "level", descending=[True, False], nulls_last=True)["level"]
        is_binary = len(levels) == 2 and not values.has_nulls()
        return replace(self, levels=tuple(levels.to_list()), is_binary=is_binary)

    @property
    def fields(self) -> list[FieldKind]:
        return ["binary" if self.is_binary else "code"]

    def encode(self, values: pl.Series, fields: np.ndarray) -> None:
        codes = self.codes(values)
        fields[:, 0] = np.where(codes < 2, codes, 0.5) if self.is_binary else codes

    def count_rare(self, values: pl.Series) -> tuple[int, int]:
        sizes = np.bincount(self.codes(values.drop_nulls()))
        return int(np.sum(sizes == 1)), int(np.sum(sizes == 2))

    def grown(self, added: pl.Series) -> Self:
        """New levels go last, where every space takes them for unknown ones."""
        new = added.filter(pl.Series(self.codes(added) == len(self.levels))).unique().sort()
        return self if self.is_binary else replace(self, levels=(*self.levels, *new))

    def vacant_codes(self, values: pl.Series) -> np.ndarray:
        """The codes of the levels that none of these values has."""
        return np.setdiff1d(np.arange(len(self.levels)), self.codes(values))

    def is_sound(self) -> bool:
        return super().is_sound() and (len(self.levels) == 2 or not self.is_binary)


class Match(Category):
    """A row's neighbours must have its value in this column. Its code is the row's *key*."""

    role = "match"

    @classmethod
    def detect(cls, profile: Profile) -> None:
        """A column is matched only on request."""

    def learned(self, values: pl.Series) -> Self:
        return replace(super().learned(values), is_binary=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Ordered(_WithLevels, Quantity):
    """Its levels come in the order that its dtype declares, and its number is their rank."""

    role = "ordered"

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        is_ordered = profile.given.dtype == pl.Enum and profile.values.n_unique() > 1
        is_harmless = is_ordered and not are_personal(
            profile.name, profile.present.unique().sort()[:100].to_list()
        )
        return cls.of(profile) if is_harmless else None

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        if not isinstance(dtype := profile.given.dtype, pl.Enum):
            raise ValueError(
                tr(
                    "Column {name!r} has no order. Make it an ordered categorical, or a Polars "
                    "Enum.",
                    name=profile.name,
                )
            )
        levels = tuple(as_text(dtype.categories).drop_nulls().unique(maintain_order=True))
        return super().of(profile, Reason.CATEGORIES_IN_ORDER(n=len(levels)), levels=levels)

    def numbers(self, values: pl.Series) -> np.ndarray:
        codes = self.codes(values)
        return np.where(codes < len(self.levels), codes, np.nan)


def is_tick_box(profile: Profile) -> bool:
    """Whether a column of one value says something by being filled in some rows only."""
    return min(len(profile.present), profile.values.null_count()) >= _FEWEST_TICKS
