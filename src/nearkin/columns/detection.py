"""Choosing each column's kind, alike for a data frame and for a file. The target has no say."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from nearkin.columns.categories import Boolean, Category, Match, Ordered
from nearkin.columns.column import Column, Measured, Profile, are_plain
from nearkin.columns.embeddings import Embedding
from nearkin.columns.frames import (
    as_frame,
    frame_of,
    header_of,
    index_of,
    is_categorical,
)
from nearkin.columns.free_text import Text
from nearkin.columns.header import Columns
from nearkin.columns.missing_codes import on_missing_codes
from nearkin.columns.places import Latitude, Longitude, with_place
from nearkin.columns.quantities import Clock, Date, Number, has_long_integers
from nearkin.columns.subjects import subjects_of
from nearkin.columns.unmeasured import Constant, Group, Id, Ignored, Shown, holds_personal
from nearkin.core.parameters import InvalidParameterError
from nearkin.language import tr
from nearkin.messages import Message, Note, Reason
from nearkin.personal import PERSONAL_HEADING
from nearkin.tables import (
    CellError,
    Format,
    Spelling,
    as_text,
    check_polars_runs,
    detect,
    format_of,
    is_named_as_id,
    misspellings,
    notes_on_reading,
    to_values,
    why_not_measured,
)
from nearkin.text import clauses, quoted

#: Every kind of column. A column that has no given role is of the first kind that detects it.
KINDS: list[type[Column]] = [
    *(Embedding, Ignored, Ordered, Constant, Text, Id, Category),
    *(Number, Boolean, Date, Clock, Latitude, Longitude, Match, Group, Shown),
]
#: More notes on columns than this would bury all others.
_MOST_NOTES = 30


class TypedTable(NamedTuple):
    """A training table, once each of its columns has a kind."""

    columns: Columns
    values: pl.DataFrame  # of the columns that a model keeps
    groups: list[pl.Series]  # the cells of the columns that have the role "group"
    spelling: Spelling  # the decimal mark and the order of day and month that the columns share
    notes: list[Message]
    subjects: list[pl.Series]  # from `subjects_of`, for the columns that may name them


def type_table(
    X: Any, given_roles: Mapping[Any, str], known: Mapping[str, Format] | None = None
) -> TypedTable:
    """Choose the kind of each column of X, and parse its cells.

    ``given_roles`` are by name or by position. ``known`` has any formats that `find_formats` has
    already found.
    """
    check_polars_runs()
    frame = as_frame(X)
    if frame.height < 2:
        raise ValueError(tr("A model takes 2 rows or more; got {n} sample(s).", n=frame.height))
    roles = _by_name(given_roles, frame.columns)
    formats = find_formats(frame, roles, known)
    spelling = Spelling.shared_by(formats.values())

    profiles, columns, notes = {}, [], []
    for position, cells in enumerate(frame.get_columns()):
        role = roles.get(cells.name)
        profile, corrections = _profile(cells, position, formats.get(cells.name), spelling, role)
        profiles[cells.name] = profile
        columns.append(column := _detected(profile) if role is None else _given(profile, role))
        notes += corrections if column.used and not isinstance(column, Text) else []
        notes += _on_cells(profile, column)
    columns = with_place(_with_one_measured(columns, profiles), profiles)

    if personal := [column.name for column in columns if column.has_reason(Reason.PERSONAL)]:
        notes.insert(0, Note.PERSONAL(n=len(personal), columns=personal))

    has_header = all(isinstance(heading, str) for heading in header_of(X) or [None])
    header = Columns(columns, has_header, choose_id(columns), [c.name for c in columns if c.used])
    values = [column.training_values(profiles[column.name]) for column in header.kept]
    if header.id_name is None and (index := index_of(X)) is not None and index.name not in profiles:
        if holds_personal(index.name, index):
            notes.append(Note.PERSONAL_INDEX())
        else:
            header, values = replace(header, id_name=index.name), [*values, index]
    groups = [frame[column.name] for column in columns if isinstance(column, Group)]
    found = (subjects_of(profiles[c.name], c) for c in columns if roles.get(c.name, "id") == "id")
    subjects = [numbers for numbers in found if numbers is not None]
    return TypedTable(header, frame_of(values), groups, spelling, notes[:_MOST_NOTES], subjects)


def find_formats(
    frame: pl.DataFrame, roles: Mapping[str, str], known: Mapping[str, Format] | None = None
) -> dict[str, Format]:
    """The format of each column, by its given role or else by its cells.

    Columns that are named as ids are left out: their cells stay as typed, even if they are digits.
    """
    formats = dict(known or {})
    for cells in frame.get_columns():
        role = roles.get(cells.name)
        if cells.name in formats or (role is None and is_named_as_id(cells.name)):
            continue
        if role in (None, "time"):
            formats[cells.name] = _find_format(cells)
        else:
            formats[cells.name] = format_of(cells, kind_of(str(role)).cell_kind)
    return formats


def correct_misspellings(cells: pl.Series) -> tuple[pl.Series, list[Message]]:
    """Give each word its usual letter case and width. A note lists the changes, if any."""
    text = as_text(cells)
    if not (usual := misspellings(text)):
        return cells, []
    changes = [Note.RESPELLING(rare=rare, usual=word) for rare, word in usual.items()]
    return text.replace(usual), [Note.RESPELLED(column=cells.name, changes=changes)]


def kind_of(role: str) -> type[Column]:
    """The kind that has this role. Any other role is ignored."""
    return next((kind for kind in KINDS if kind.role == role), Ignored)


def _by_name(roles: Mapping[Any, str], names: list[str]) -> dict[str, str]:
    """A whole number that is no column's name is a position."""
    by_name, known = {}, set(names)
    # Beside the kinds' roles, "time" is a date or a number, and "index" is ignored.
    allowed = (*sorted(kind.role for kind in KINDS), "time", "index")
    if not isinstance(roles, Mapping) or any(role not in allowed for role in roles.values()):
        raise InvalidParameterError(
            f"The 'columns' parameter must be a dict from column names to roles among {allowed}. "
            f"Got {roles!r} instead."
        )
    for key, role in roles.items():
        is_position = isinstance(key, int) and str(key) not in known and 0 <= key < len(names)
        if not is_position and str(key) not in known:
            raise ValueError(
                tr("There is no column {key!r} to treat as {role!r}.", key=str(key), role=role)
            )
        by_name[names[key] if is_position else str(key)] = role
    return by_name


def _find_format(cells: pl.Series) -> Format:
    if kind := next((kind for kind in KINDS if kind.recognises(cells)), None):
        return Format(kind.cell_kind)
    if is_categorical(cells) or not are_plain(cells) or has_long_integers(cells):
        return Format("text")
    try:
        return detect(cells)
    except CellError as error:
        error.add_note(
            tr(
                'Correct the cell, or give the column a role in columns=. Under "number" or '
                '"date", such cells are missing.'
            )
        )
        raise


def _profile(
    given: pl.Series, position: int, format: Format | None, spelling: Spelling, role: str | None
) -> tuple[Profile, list[Message]]:
    """The column's cleaned cells and its format, with the notes on any corrections.

    Text that spells numbers or dates is parsed. Other text has its misspellings corrected, unless
    its role was given. Corrected cells may turn out to have another format, as yes and no do.
    """
    cells, corrections = given, list[Message]()
    if format is not None and given.dtype == pl.String:
        complete = spelling.complete(format)
        cells = to_values(given, complete)
        # Integers leave the decimal mark open, for the tables that come later.
        format = format if cells.dtype.is_integer() else complete
    if cells.dtype == pl.String and role is None and format != Format("embedding"):
        cells, corrections = correct_misspellings(cells)
    format = _find_format(cells) if format is None or corrections else format
    readers = (k for k in KINDS if issubclass(k, Measured) and k.cell_kind == format.kind)
    reader = Category if format.kind == "text" else next(readers)
    return Profile(position, given, cells, reader(name=given.name, format=format)), corrections


def _on_cells(profile: Profile, column: Column) -> list[Message]:
    """Notes on what was read as missing, what may be, and why digits were not read as numbers."""
    notes = notes_on_reading(profile.given, profile.cleaned, profile.format)
    if isinstance(column, Number):
        return notes + on_missing_codes(profile.values)
    is_meant = (
        is_named_as_id(column.name)
        or PERSONAL_HEADING.search(column.name)
        or column.has_reason(Reason.PERSONAL)
    )
    if isinstance(column, Category | Id | Text) and not (
        is_meant or column.has_reason(Reason.GIVEN)
    ):
        return list(filter(None, [why_not_measured(profile.cleaned)]))
    return notes


def _detected(profile: Profile) -> Column:
    return next(filter(None, (kind.detect(profile) for kind in KINDS)))


def _given(profile: Profile, role: str) -> Column:
    if role == "index":
        return Ignored.of(profile, Reason.SAVED_INDEX())
    if role != "time":
        return kind_of(role).of(profile, Reason.GIVEN())
    if not isinstance(profile.reader, Date | Number):
        raise ValueError(
            tr("Column {name!r} must hold dates or numbers to be the time.", name=profile.name)
        )
    return profile.reader.of(profile, Reason.GIVEN_TIME())


def _with_one_measured(columns: list[Column], profiles: Mapping[str, Profile]) -> list[Column]:
    """If no column is left to measure distances with, use those that only look like ids."""
    matched = [column.name for column in columns if isinstance(column, Match)]
    if len(matched) > 1:
        raise ValueError(
            tr(
                "Only one column can be matched, not {matched}. Join them in one.",
                matched=quoted(matched),
            )
        )
    if len(times := [c.name for c in columns if c.has_reason(Reason.GIVEN_TIME)]) > 1:
        raise ValueError(tr("Only one column can be the time, not {times}.", times=quoted(times)))
    if sum(column.used for column in columns) > len(matched):
        return columns
    is_spare = [
        isinstance(c, Id)
        and not c.has_reason(Reason.GIVEN, Reason.PERSONAL)
        and not is_named_as_id(c.name)
        for c in columns
    ]
    if not any(is_spare):
        reasons = clauses(
            tr("{name!r}: {role}, {reason}", name=c.name, role=tr(c.role), reason=c.reason)
            for c in columns[:5]
        )
        raise ValueError(
            tr("No column is left to measure distances with ({reasons}).", reasons=reasons)
        )
    return [
        profile.reader.of(profile, Reason.LAST_RESORT()) if spare else column
        for column, profile, spare in zip(columns, profiles.values(), is_spare, strict=True)
    ]


def choose_id(columns: list[Column]) -> str | None:
    """The id that was given; else the first of those that are complete and named as one."""

    def rank(column: Column) -> tuple[bool, ...]:
        is_given = column.has_reason(Reason.GIVEN)
        return not is_given, column.n_missing > 0, not is_named_as_id(column.name)

    ids = [column for column in columns if isinstance(column, Id) and not column.private]
    return min(ids, key=rank).name if ids else None
