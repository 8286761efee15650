"""What every kind of column does, and what it may know of the cells when it is chosen."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from nearkin.columns.serials import are_times
from nearkin.language import tr
from nearkin.messages import Message, Wording
from nearkin.tables import Format, Kind, parse

#: What a field holds:
#:
#: number     a quantity, such as a date in days or an ordered category's rank; NaN if missing
#: missing    1 where the column's number is missing
#: cycle      one of the two coordinates of a time's place in a day, week or year; NaN if missing
#: binary     0 or 1; a half if missing or unknown
#: code       a category's position among its column's levels; one past them if unknown
#: component  one number of a vector, which is an embedding or a text's point; NaN if missing
#: no_vector  1 where the column's vector is missing
FieldKind = Literal["number", "missing", "cycle", "binary", "code", "component", "no_vector"]

_ATTRIBUTES = "name", "role", "reason", "n_missing", "private", "used", "unit"


@dataclass(frozen=True, kw_only=True, repr=False)
class Column:
    """How a model treats one column of its table.

    Attributes
    ----------
    name : str
    role : str
        Such as ``"number"``, ``"category"``, ``"id"`` or ``"ignore"``.
    reason : str
        Why the column has that role.
    used : bool
        Whether it counts in the distance.
    private : bool
        Whether it may identify people, and so is neither stored nor shown.
    n_missing : int
        The number of its empty cells in the training rows.
    unit : str or None
        The text that its numbers were typed with, such as ``"㎡"``.
    """

    # A subclass is a kind of column. Its fields are what a model file holds of such a column.
    name: str
    why: Message | None = None  # None if the cells are simply what `description` says
    n_missing: int = 0
    private: bool = False

    role: ClassVar[str]
    description: ClassVar[str] = ""
    used: ClassVar[bool] = False
    #: What the cells hold, as the name of their `Format`. Several kinds may read one format.
    cell_kind: ClassVar[Kind] = "text"
    #: The type of the values that `read` gives.
    dtype: ClassVar[pl.DataType] = pl.String()

    @classmethod
    def recognises(cls, cells: pl.Series) -> bool:
        """Whether the cells are of this kind's ``cell_kind``, which overrules `tables.detect`."""
        return False

    @classmethod
    def detect(cls, profile: "Profile") -> "Column | None":
        """The column, if its cells call for this kind. Kinds are asked in the order of `KINDS`."""
        return None

    @classmethod
    def of(cls, profile: "Profile", why: Message | None = None) -> Self:
        """A column of this kind, whether it was detected or asked for."""
        return cls(name=profile.name, why=why, n_missing=profile.cleaned.null_count())

    @property
    def reason(self) -> str:
        """Why the column has its role."""
        return str(self.why or tr(self.description))

    @property
    def unit(self) -> str | None:
        """The text that the column's numbers were typed with."""
        return None

    def has_reason(self, *reasons: Wording) -> bool:
        """Whether the column has its role for one of these reasons."""
        return self.why is not None and self.why.kind in reasons

    def to_dict(self) -> dict[str, Any]:
        """Give the attributes as plain values.

        Returns
        -------
        dict
            Ready for `json.dumps`.
        """
        return {name: getattr(self, name) for name in _ATTRIBUTES}

    def __repr__(self) -> str:
        return f"Column({', '.join(f'{name}={getattr(self, name)!r}' for name in _ATTRIBUTES)})"

    def __dir__(self) -> list[str]:
        """Tab completion offers users the attributes, and not the steps of a fit."""
        return [*_ATTRIBUTES, "to_dict"]

    def read(self, cells: pl.Series) -> pl.Series:
        """The values that a model keeps, from cells of any type. A missing value is null."""
        raise NotImplementedError

    def training_values(self, profile: "Profile") -> pl.Series:
        """`read` for the training cells, which have been cleaned and often parsed already."""
        is_parsed = self.cell_kind == profile.format.kind
        return profile.values if is_parsed else self.read(profile.cleaned)

    def pack(self, values: pl.Series) -> np.ndarray | pl.Series:
        """Values with no nulls, as a model file holds them: an array, or a series of text."""
        return values if values.dtype == pl.String else values.to_physical().to_numpy()

    def unpack(self, packed: np.ndarray | pl.Series) -> pl.Series:
        """The reverse of `pack`. It raises if the values cannot be this column's."""
        return pl.Series(self.name, packed).cast(self.dtype)

    def is_sound(self) -> bool:
        """Whether the fields, as they came from a model file, fit together."""
        return True


@dataclass(frozen=True, kw_only=True, repr=False)
class Measured(Column):
    """A column that counts in the distance. Its values are encoded as one field or several."""

    format: Format

    used = True

    @classmethod
    def detect(cls, profile: "Profile") -> Column | None:
        return cls.of(profile) if profile.format.kind == cls.cell_kind else None

    @classmethod
    def of(cls, profile: "Profile", why: Message | None = None, **more: Any) -> Self:
        format = profile.format if profile.format.kind == cls.cell_kind else Format(cls.cell_kind)
        n_missing = profile.values.null_count()
        return cls(name=profile.name, why=why, n_missing=n_missing, format=format, **more)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"format": asdict(self.format) | {"unit": self.unit}}

    @property
    def unit(self) -> str | None:
        return self.format.unit_name

    def read(self, cells: pl.Series) -> pl.Series:
        check_plain(cells)
        return parse(cells, self.format).alias(cells.name)

    def learned(self, values: pl.Series) -> Self:
        """With what `encode` needs to know of these training values. Each fold learns anew."""
        return self

    @property
    def fields(self) -> list[FieldKind]:
        """What each of its fields holds. The first is the value itself."""
        raise NotImplementedError

    def encode(self, values: pl.Series, fields: np.ndarray) -> None:
        """Write the values' fields into an array of shape (n_rows, n_fields)."""
        raise NotImplementedError

    def encode_cell(self, cell: Any) -> float | None:
        """The first field of one cell, if the cell needs no parsing and its other fields are 0.

        This is a shortcut for a single row. None sends the cell through `read` and `encode`.
        """
        return None

    def unseen(self, values: pl.Series) -> np.ndarray:
        """The positions of the values that are unlike any training value, as a new category is."""
        return np.empty(0, np.int64)

    def count_rare(self, values: pl.Series) -> tuple[int, int]:
        """How many categories occur once among these training values, and how many twice."""
        return 0, 0

    def grown(self, added: pl.Series) -> Self:
        """Able to encode these further training values, and with the same fields."""
        return self

    def forgetting(self, removed: pl.Series, left: pl.Series) -> Self:
        """Without the levels or terms that only ``removed`` had, and with the same fields."""
        return self

    def exported(self, values: pl.Series) -> pl.Series:
        """The values in a form from which `read` gives them back unchanged."""
        return values

    def shown(self, values: pl.Series) -> pl.Series:
        """The values as people should see them."""
        return values

    def is_sound(self) -> bool:
        return self.format.kind == self.cell_kind and self.format.is_sound()


@dataclass(frozen=True, eq=False)
class Profile:
    """One column of a training table, before its kind is chosen. It knows nothing of the target."""

    position: int
    given: pl.Series
    cleaned: pl.Series  # with numbers and dates parsed, and misspellings corrected
    reader: Measured  # a column of the first kind that reads cells in this format

    @property
    def name(self) -> str:
        return self.given.name

    @property
    def format(self) -> Format:
        return self.reader.format

    @cached_property
    def values(self) -> pl.Series:
        return self.reader.read(self.cleaned)

    @cached_property
    def present(self) -> pl.Series:
        """The values that are not missing."""
        return self.values.drop_nulls() if self.values.has_nulls() else self.values

    @cached_property
    def has_one_value(self) -> bool:
        """Whether all the values that are present, if there are any, are equal."""
        return self.present.min() == self.present.max()

    @cached_property
    def distinct(self) -> pl.Series | None:
        """The different values, if they are text or whole numbers."""
        are_whole = self.format.kind == "number" and _are_whole(self.present.to_numpy())
        return self.present.unique() if are_whole or self.format.kind == "text" else None

    @cached_property
    def are_times(self) -> bool:
        """Whether these are numbers that count time."""
        are_numbers = (
            self.format.kind == "number" and not self.format.unit and len(self.present) > 0
        )
        return are_numbers and are_times(self.name, self.present.to_numpy())


def are_plain(cells: pl.Series) -> bool:
    """Whether each cell is one value, and not a list or another object."""
    return not cells.dtype.is_nested() and cells.dtype not in (pl.Object, pl.Binary)


def check_plain(cells: pl.Series) -> None:
    if not are_plain(cells):
        raise ValueError(
            tr(
                "Column {name!r} holds {dtype}, not one plain value per cell.",
                name=cells.name,
                dtype=cells.dtype,
            )
        )


def _are_whole(values: np.ndarray) -> bool:
    """A look at the first few settles it for most measurements."""
    return values.dtype.kind != "f" or not ((values[:8] % 1).any() or (values % 1).any())
