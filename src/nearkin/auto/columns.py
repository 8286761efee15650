"""What each column is for. No decision here looks at the target."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.auto.frames import frame_of
from nearkin.tables.cells import CellError, Format, Kind, as_text, detect, parse, spelling

#: The roles that count in the distance, and the kind of cell that each has.
USED_ROLES: dict[str, Kind] = {
    "number": "number",
    "boolean": "boolean",
    "category": "text",
    "date": "date",
}
ROLES = (*USED_ROLES, "id", "group", "ignore", "constant", "text")

_TEXT = Format("text")
_AS_TOLD = "as you said"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_\d]))|[a-z\u4e00-\u9fff](Id|ID)$|^ID[A-Z]?[a-z\u4e00-\u9fff]"
    r"|[编編序学學工账帳卡单單证證]号|[編序學工帳卡單證]號"
)
#: Names that an id may have, and so may a measurement.
_POSSIBLE_ID_NAME = re.compile(
    r"(?i)(^|[\W_])(index|idx|key|no|nr|num|number|row|serial|code)\.?$|^(unnamed: ?\d+|#|)$|号$"
)
#: Names of quantities that may well run 1, 2, 3 down a table.
_QUANTITY_NAME = re.compile(
    r"(?i)(^|[\W_])(year|month|week|day|hour|minute|second|time|age|dose|depth)s?($|[\W_])"
    r"|[年月周天日]$|年份|年[龄齡]|[时時][间間]"
)
#: A column that is named as an id but has this few values is a code, as for a shop or a region.
_MOST_CODES = 32
_FEWEST_TICKS = 3
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Column:
    """The decision about one column: its ``role``, the ``reason`` and how its cells are read."""

    name: str
    role: str
    reason: str
    format: Format
    n_missing: int = 0
    words: tuple[str, ...] = ()  # how false and true were typed, if they came as text

    @property
    def used(self) -> bool:
        """Whether the column counts in the distance."""
        return self.role in USED_ROLES

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "used": self.used}


def decide_columns(frame: pl.DataFrame, overrides: Mapping[str, str]) -> list[Column]:
    """Give each column of ``frame`` a role: the one in ``overrides``, or the one it suggests."""
    names = set(frame.columns)
    for name, role in overrides.items():
        if name not in names:
            raise ValueError(f"There is no column {name!r} to treat as {role!r}.")
    columns = [
        _as_told(cells, overrides[cells.name]) if cells.name in overrides else _decide(cells, i)
        for i, cells in enumerate(frame.get_columns())
    ]
    if not any(column.used for column in columns):
        columns = [c if c.name in overrides else _reconsider(c) for c in columns]
    if not any(column.used for column in columns):
        reasons = "; ".join(f"{c.name!r}: {c.role}, {c.reason}" for c in columns[:5])
        raise ValueError(
            f"No column is left to measure distances with ({reasons or 'the table has none'})."
        )
    return columns


def id_column(columns: list[Column]) -> str | None:
    """The column that names the rows: the one chosen, or named so, or else the first."""
    ids = [column for column in columns if column.role == "id"]
    ids.sort(key=lambda c: (c.reason != _AS_TOLD, c.n_missing > 0, not is_named_as_id(c.name)))
    return ids[0].name if ids else None


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def read_columns(frame: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """The values of these columns, with null for each missing cell. An id stays as it is."""
    cells = {series.name: series for series in frame.get_columns()}
    return frame_of(
        [_read(cells[c.name], c.format) if c.used else _as_id(cells[c.name]) for c in columns]
    )


def as_typed(table: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """Rows from `read_columns` for showing: yes and no are in the user's words again."""
    return table.with_columns(
        pl.Series(column.name, column.words).gather(table[column.name].cast(pl.UInt8))
        for column in columns
        if column.used and column.words
    )


def _read(cells: pl.Series, format: Format) -> pl.Series:
    dtype = cells.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise ValueError(f"Column {cells.name!r} holds {dtype}, not one plain value per cell.")
    # Clean numbers keep their type, which is what the user knows and often far smaller.
    if format.kind == "number" and _are_plain_numbers(cells):
        return cells
    return parse(cells, format).alias(cells.name)


def _are_plain_numbers(cells: pl.Series) -> bool:
    if cells.dtype in (pl.Float64, pl.Float32):
        return bool(np.isfinite(cells.to_numpy()).all())
    return cells.dtype.is_integer() and cells.dtype not in (pl.Int128, pl.UInt128)


def _as_id(cells: pl.Series) -> pl.Series:
    is_kept = cells.dtype == pl.String or (cells.dtype.is_integer() and _are_plain_numbers(cells))
    return cells if is_kept else as_text(cells)


def _as_told(cells: pl.Series, role: str) -> Column:
    if role not in USED_ROLES:
        return Column(cells.name, role, _AS_TOLD, _TEXT, cells.null_count())
    if role == "number" and _has_long_integers(cells):
        raise ValueError(
            f"Column {cells.name!r} holds integers that float64 cannot hold exactly. Subtract an "
            "offset, such as the column's minimum, or convert it to float yourself."
        )
    format = spelling(cells, USED_ROLES[role])
    values = _read(cells, format)
    return Column(cells.name, role, _AS_TOLD, format, values.null_count(), _words(cells, values))


def _decide(cells: pl.Series, position: int) -> Column:
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return Column(cells.name, "ignore", "its cells are not plain values", _TEXT)
    format = _format_of(cells)
    values = _read(cells, format)
    present = values.drop_nulls() if values.has_nulls() else values
    role, reason = _role_of(present, format.kind, position)
    if role == "constant" and min(len(present), values.null_count()) >= _FEWEST_TICKS:
        role, reason = "category", "either one value or empty, like a tick box"
    if role == "category":
        return Column(cells.name, role, reason, _TEXT, values.null_count())
    return Column(cells.name, role, reason, format, values.null_count(), _words(cells, values))


def _words(cells: pl.Series, values: pl.Series) -> tuple[str, ...]:
    if values.dtype != pl.Boolean or cells.dtype == pl.Boolean or values.all() or not values.any():
        return ()
    return tuple(as_text(cells).filter(side).mode().sort()[0] for side in (~values, values))


def _format_of(cells: pl.Series) -> Format:
    if cells.dtype in (pl.Categorical, pl.Enum) or _has_long_integers(cells):
        return _TEXT
    try:
        return detect(cells)
    except CellError:
        if is_named_as_id(cells.name):  # such as 101, 102, 102b
            return _TEXT
        raise


def _has_long_integers(cells: pl.Series) -> bool:
    if cells.dtype not in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128) or not cells.count():
        return False
    ends: list[Any] = [cells.min(), cells.max()]
    return max(map(abs, ends)) > _EXACT_INTEGERS


def _role_of(present: pl.Series, kind: Kind, position: int) -> tuple[str, str]:
    if present.is_empty():
        return "constant", "every cell is empty"
    if present.min() == present.max() and kind != "text":
        return "constant", "it has only one value"
    if kind == "number":
        return _role_of_numbers(present, position)
    if kind == "text":
        return _role_of_text(present)
    return kind, "yes or no" if kind == "boolean" else "dates"


def _role_of_numbers(present: pl.Series, position: int) -> tuple[str, str]:
    values = present.to_numpy()
    if values.dtype.kind == "f" and ((values[:8] % 1).any() or (values % 1).any()):
        return "number", "numbers"
    ordered = np.unique(values).astype(np.float64)
    if is_named_as_id(present.name):
        return _role_of_codes(present.name, len(ordered), len(values))
    if len(ordered) == len(values):
        if _POSSIBLE_ID_NAME.search(present.name):
            return "id", "named as an id, and different in every row"
        are_serial = _are_assigned(ordered) or (position == 0 and _count_upwards(values))
        if are_serial and not _QUANTITY_NAME.search(present.name):
            return "id", "serial numbers, different in every row"
    return "number", "whole numbers"


def _are_assigned(ordered: np.ndarray) -> bool:
    """Whether distinct whole numbers lie so close that measurements would have had repeats."""
    if max(-ordered[0], ordered[-1]) > _EXACT_INTEGERS:
        return False
    gaps = np.diff(ordered).astype(np.int64)
    expected_repeats = len(ordered) / (2 * np.median(gaps) / np.gcd.reduce(gaps))
    return bool(expected_repeats >= 8)


def _count_upwards(values: np.ndarray) -> bool:
    return len(values) >= 30 and bool((values[1:] > values[:-1]).all())


def _role_of_text(present: pl.Series) -> tuple[str, str]:
    distinct = present.unique()
    n_distinct, n_present = len(distinct), len(present)
    if n_distinct == 1:
        return "constant", "it has only one value"
    if is_named_as_id(present.name):
        return _role_of_codes(present.name, n_distinct, n_present)
    # A Chinese character says about as much as half a word.
    words = distinct.str.count_matches(r"\p{Han}{1,2}|[^\s\p{Han}]+").to_numpy().mean()
    if words >= 4 and n_distinct > max(n_present / 2, 5):
        return "text", "free text, which seldom repeats"
    if n_distinct > 0.9 * n_present:
        every = "every" if n_distinct == n_present else "nearly every"
        return "id", f"different in {every} row"
    return "category", f"{n_distinct:,} categories"


def _role_of_codes(name: str, n_distinct: int, n_present: int) -> tuple[str, str]:
    if n_distinct == n_present:
        return "id", "named as an id, and different in every row"
    if n_distinct > min(n_present / 2, _MOST_CODES) or name.casefold() == "id":
        return "id", f"named as an id, with {n_distinct:,} different values"
    return "category", f"{n_distinct:,} codes"


def _reconsider(column: Column) -> Column:
    """With nothing else to go by, what only looks like an id is what the user means to use."""
    if column.role != "id" or is_named_as_id(column.name):
        return column
    role = "number" if column.format.kind == "number" else "category"
    return replace(column, role=role, reason="like an id, but no other column can be used")
