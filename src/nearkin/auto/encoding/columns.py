"""Each column's kind and role, decided alike for a data frame and for a file.

`decide_columns` lists the steps. None of them looks at the target: `text_choice` does, later, to
see whether free text stays in use.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.auto.encoding.embeddings import abridged, looks_like_embedding, read_embedding
from nearkin.auto.encoding.frames import frame_of, is_categorical, refuse_stray_containers
from nearkin.auto.encoding.privacy import (
    are_names_or_addresses,
    may_identify_people,
    without_emails,
)
from nearkin.auto.encoding.roles import FREE_TEXT, SAVED_INDEX, choose_role, is_named_as_id
from nearkin.tables import Spelling
from nearkin.tables.cells import (
    LARGEST_EXACT_INTEGER,
    CellError,
    Format,
    Kind,
    as_text,
    detect,
    format_of,
    misspellings,
    parse,
    to_values,
)
from nearkin.tables.clock import holds_clocks, read_clocks
from nearkin.tables.zones import NO_ZONE, in_zone, with_zones, zone_of
from nearkin.text import count, listing

#: The roles that count in the distance, and the kind of cell that each has.
USED_ROLES: dict[str, Kind] = {
    "number": "number",
    "boolean": "boolean",
    "category": "text",
    "match": "text",
    "ordered": "text",
    "date": "date",
    "clock": "clock",
    "embedding": "text",
    "text": "text",
}
ROLES = (*USED_ROLES, "id", "group", "time", "ignore", "index", "constant")

_TEXT = Format("text")
_GIVEN = "as you said"
_GIVEN_TIME = "orders the rows in time, as you said"


@dataclass(frozen=True)
class Column:
    """The decision about one column: its ``role``, the ``reason`` and how its cells are read."""

    name: str
    role: str
    reason: str
    format: Format
    n_missing: int = 0
    words: tuple[str, ...] = ()  # ordered categories, or how false and true were typed as text
    private: bool = False  # an id that may identify people, so it is neither stored nor shown
    length: int = 0  # of an embedding

    @property
    def used(self) -> bool:
        """Whether the column counts in the distance."""
        return self.role in USED_ROLES

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "used": self.used}


class Decided(NamedTuple):
    columns: list[Column]
    cells: pl.DataFrame  # with numbers and dates parsed, and misspellings corrected
    spelling: Spelling
    notes: list[str]


def decide_columns(frame: pl.DataFrame, roles: Mapping[str, str]) -> Decided:
    """Decide how to read and use each column. ``roles`` has those that the user gave."""
    names = set(frame.columns)
    for name, role in roles.items():
        if name not in names:
            raise ValueError(f"There is no column {name!r} to treat as {role!r}.")

    # 1. Find the embeddings, the columns of numbers and of dates, and the spelling of those.
    formats = find_formats(frame, roles)
    spelling = Spelling.shared_by(formats.values())
    columns, cleaned, notes = [], [], []
    for position, given in enumerate(frame.get_columns()):
        if roles.get(given.name) == "embedding" or (
            given.name not in roles and looks_like_embedding(given)
        ):
            column, cells = _embedding(given, given.name in roles)
            columns.append(column)
            cleaned.append(cells)
            continue
        cells, format, corrections = given, formats.get(given.name), list[str]()
        # 2. Parse them. A column of integers needs no decimal mark.
        if format is not None and given.dtype == pl.String:
            cells = to_values(given, spelling.complete(format))
            format = format if cells.dtype.is_integer() else spelling.complete(format)
        # 3. Correct the misspellings in what is still text, unless its role was given.
        if cells.dtype == pl.String and cells.name not in roles:
            cells, corrections = correct_misspellings(cells)
            format = None if corrections else format
        # 4. Take the role that was given, or else choose one by `roles.RULES`.
        column = _decide(cells, format or _detect(cells), position, roles.get(cells.name))
        if column.format.kind == "date":
            zone = zone_of(given)
            column = replace(column, format=replace(column.format, zone=zone))
            cells = cells if zone == NO_ZONE else given
        columns.append(column)
        if column.role == "text":  # it stays as typed
            cells, corrections = given, []
        notes += corrections if column.used else []  # they quote cells
        cleaned.append(given if column.role == "id" and cells.dtype != pl.String else cells)
    # 5. See that some column is left to measure distances with.
    return Decided(_with_one_in_use(columns), frame_of(cleaned), spelling, notes)


def find_formats(frame: pl.DataFrame, roles: Mapping[str, str]) -> dict[str, Format]:
    """The format of each column, by its given role or else by its cells.

    Columns that are named as ids are left out: their cells stay as typed, even if they are digits.
    """
    return {
        cells.name: format_of(cells, USED_ROLES.get(roles[cells.name], "text"))
        if roles.get(cells.name, "time") != "time"
        else _detect(cells)
        for cells in frame.get_columns()
        if cells.name in roles or not is_named_as_id(cells.name)
    }


def correct_misspellings(cells: pl.Series) -> tuple[pl.Series, list[str]]:
    """Give each word its usual letter case and width. A note lists the changes, if any."""
    text = as_text(cells)
    usual = misspellings(text)
    if not usual:
        return cells, []
    changes = listing(f"{rare!r} as {word!r}" for rare, word in usual.items())
    return text.replace(usual), [f"In column {cells.name!r}, read {changes}."]


def id_column(columns: list[Column]) -> str | None:
    """The column that names the rows: the one chosen, or named so, or else the first."""
    ids = [column for column in columns if column.role == "id" and not column.private]
    ids.sort(key=lambda c: (c.reason != _GIVEN, c.n_missing > 0, not is_named_as_id(c.name)))
    return ids[0].name if ids else None


def is_undecided(column: Column) -> bool:
    """Whether this is free text that is in use only until it has been tested."""
    return (column.role, column.reason) == FREE_TEXT


def time_column(columns: list[Column]) -> str | None:
    """The column that was given the role "time"."""
    names = [column.name for column in columns if column.reason == _GIVEN_TIME]
    if len(names) > 1:
        raise ValueError(f"Only one column can be the time, not {listing(map(repr, names))}.")
    return names[0] if names else None


def read_columns(frame: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """The values of these columns, with null for each missing cell. An id stays as it is."""
    cells = {series.name: series for series in frame.get_columns()}
    return frame_of([_read_column(cells[column.name], column) for column in columns])


def in_utc(table: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """Rows from `read_columns`, with their times marked so that they read back the same."""
    zoned = [c.name for c in columns if c.used and c.format.zone not in (None, NO_ZONE)]
    return with_zones(table, dict.fromkeys(zoned, "UTC")) if zoned else table


def as_typed(table: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """Rows from `read_columns`, with booleans spelt as in training and embeddings cut short."""
    table = table.with_columns(abridged(table[c.name]) for c in columns if c.role == "embedding")
    return table.with_columns(
        pl.Series(column.name, column.words).gather(table[column.name].cast(pl.UInt8))
        for column in columns
        if column.role == "boolean" and column.words
    )


def _check_scalars(cells: pl.Series) -> None:
    if not _are_scalars(cells):
        raise ValueError(
            f"Column {cells.name!r} holds {cells.dtype}, not one plain value per cell."
        )


def _read_column(cells: pl.Series, column: Column) -> pl.Series:
    if column.role == "embedding":
        return read_embedding(cells, column.length)
    if column.role == "text":
        return without_emails(_read(cells, column.format))
    return _read(cells, column.format) if column.used else _as_id(cells)


def _read(cells: pl.Series, format: Format) -> pl.Series:
    _check_scalars(cells)
    if format.kind == "clock":
        return read_clocks(cells)
    # Clean numbers keep their type, which is what the user knows and often far smaller.
    if format.kind == "number" and _are_plain_numbers(cells):
        return cells
    values = parse(cells, format)
    if format.zone is not None:
        values = in_zone(
            cells if cells.dtype.is_temporal() else as_text(cells), values, format.zone
        )
    return values.alias(cells.name)


def _are_plain_numbers(cells: pl.Series) -> bool:
    if cells.dtype in (pl.Float64, pl.Float32):
        return bool(np.isfinite(cells.to_numpy()).all())
    return cells.dtype.is_integer() and cells.dtype not in (pl.Int128, pl.UInt128)


def _as_id(cells: pl.Series) -> pl.Series:
    is_kept = cells.dtype == pl.String or (cells.dtype.is_integer() and _are_plain_numbers(cells))
    return cells if is_kept else as_text(cells)


def _decide(cells: pl.Series, format: Format, position: int, role: str | None) -> Column:
    if role == "time":
        if format.kind not in ("date", "number"):
            raise ValueError(f"Column {cells.name!r} must hold dates or numbers to be the time.")
        return replace(_decide(cells, format, position, format.kind), reason=_GIVEN_TIME)
    if role in ("id", "group"):
        _check_scalars(cells)
    if role is not None and role not in USED_ROLES:
        role, reason = SAVED_INDEX if role == "index" else (role, _GIVEN)
        return Column(cells.name, role, reason, _TEXT, cells.null_count())
    if role is None and not _are_scalars(cells):
        refuse_stray_containers(cells)
        return Column(cells.name, "ignore", "its cells are not plain values", _TEXT)
    if role == "number" and _has_long_integers(cells):
        raise ValueError(
            f"Column {cells.name!r} holds integers that float64 cannot hold exactly. Subtract an "
            "offset, such as the column's minimum, or convert it to float yourself."
        )
    values = _read(cells, format)
    if role == "ordered" or (role is None and cells.dtype == pl.Enum and values.n_unique() > 1):
        return _ordered(cells, values.null_count())
    role, reason = choose_role(values, format.kind, position) if role is None else (role, _GIVEN)
    if role == "id":
        private = may_identify_people(cells)
        return Column(cells.name, role, reason, format, values.null_count(), private=private)
    if (role, reason) == FREE_TEXT and are_names_or_addresses(values):
        role, reason = "ignore", "text that may be names or addresses"
    if role in ("category", "match", "ignore", "text"):
        return Column(cells.name, role, reason, _TEXT, values.null_count())
    return Column(cells.name, role, reason, format, values.null_count(), _words(cells, values))


def _embedding(cells: pl.Series, is_given: bool) -> tuple[Column, pl.Series]:
    try:
        values = read_embedding(cells)
    except CellError as error:
        if is_given:
            raise
        return Column(cells.name, "ignore", f"no embedding: a cell {error.problem}", _TEXT), cells
    length = values.dtype.size  # type: ignore[attr-defined]
    reason = f"lists of {count(length, 'number')}" + f", {_GIVEN}" * is_given
    return Column(
        cells.name, "embedding", reason, _TEXT, values.null_count(), length=length
    ), values


def _ordered(cells: pl.Series, n_missing: int) -> Column:
    if not isinstance(cells.dtype, pl.Enum):
        raise ValueError(
            f"Column {cells.name!r} has no order. Make it an ordered categorical, or a Polars Enum."
        )
    words = tuple(as_text(cells.dtype.categories).drop_nulls().unique(maintain_order=True))
    return Column(
        cells.name, "ordered", f"{len(words):,} categories in order", _TEXT, n_missing, words
    )


def _words(cells: pl.Series, values: pl.Series) -> tuple[str, ...]:
    if values.dtype != pl.Boolean or cells.dtype == pl.Boolean or values.all() or not values.any():
        return ()
    return tuple(as_text(cells).filter(side).mode().sort()[0] for side in (~values, values))


def _detect(cells: pl.Series) -> Format:
    if is_categorical(cells) or not _are_scalars(cells) or _has_long_integers(cells):
        return _TEXT
    if looks_like_embedding(cells):
        return _TEXT
    if holds_clocks(cells):
        return Format("clock")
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
    return max(map(abs, ends)) > LARGEST_EXACT_INTEGER


def _are_scalars(cells: pl.Series) -> bool:
    return not cells.dtype.is_nested() and cells.dtype not in (pl.Object, pl.Binary)


def _with_one_in_use(columns: list[Column]) -> list[Column]:
    """If no column is in use, use those that only look like ids. Failing that, raise."""
    if len(names := [column.name for column in columns if column.role == "match"]) > 1:
        raise ValueError(
            f"Only one column can be matched, not {listing(map(repr, names))}. Join them in one."
        )
    if sum(column.used for column in columns) == len(names):
        columns = [_as_feature(column) for column in columns]
    if sum(column.used for column in columns) == len(names):
        reasons = "; ".join(f"{c.name!r}: {c.role}, {c.reason}" for c in columns[:5])
        raise ValueError(
            f"No column is left to measure distances with ({reasons or 'the table has none'})."
        )
    return columns


def _as_feature(column: Column) -> Column:
    if column.role != "id" or column.reason == _GIVEN or is_named_as_id(column.name):
        return column
    role = "number" if column.format.kind == "number" else "category"
    return replace(
        column, role=role, reason="like an id, but no other column can be used", private=False
    )
