"""The decisions about the columns, the training rows, and their encoding.

``columns``                          each with its role, reason, format and ``words``
``fields``                           each a used column's position and a kind
``column.I``, ``column.I.missing``   the training rows' I-th kept column, and its empty cells
``levels.I``                         that column's categories

A date is microseconds since 1970, and a time of day is nanoseconds since midnight.
"""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.auto.encoding.columns import ROLES, USED_ROLES, Column
from nearkin.auto.encoding.fields import KINDS_OF_ROLE, Encoding, Field, match_of
from nearkin.auto.encoding.frames import frame_of
from nearkin.auto.packing import vectors
from nearkin.auto.packing.stored import Stored, pack_text, require, typed
from nearkin.auto.rows.training import kept_columns
from nearkin.tables.cells import Format
from nearkin.tables.dates import DATETIME
from nearkin.tables.zones import check_zone


def write(stored: Stored, columns: list[Column], rows: pl.DataFrame, encoding: Encoding) -> None:
    stored.document["columns"] = [asdict(column) for column in columns]
    stored.document["fields"] = [list(field) for field in encoding.fields]
    stored.put("levels", {i: pack_text(known) for i, known in encoding.levels.items()})
    vectors.write(stored, encoding)
    for i, cells in enumerate(rows.get_columns()):
        stored.arrays.update(_pack_column(f"column.{i}", cells))


def read(
    stored: Stored, n_rows: int, index_name: str | None
) -> tuple[list[Column], pl.DataFrame, Encoding]:
    columns = [_unpack_decision(**column) for column in stored.document["columns"]]
    index = [Column(index_name, "id", "", Format("text"))] if index_name else []
    require(len({column.name for column in columns + index}) == len(columns + index), "columns")
    kept = kept_columns(columns + index)
    rows = frame_of([_unpack_column(stored, f"column.{i}", c, n_rows) for i, c in enumerate(kept)])
    return columns, rows, _unpack_encoding(stored, [c for c in columns if c.used])


def _pack_column(name: str, cells: pl.Series) -> dict[str, np.ndarray]:
    if cells.dtype == pl.String:
        return {name: pack_text(cells)}
    if cells.dtype == pl.Array:
        return vectors.pack_embedding(name, cells)
    if cells.dtype == pl.UInt8:  # bytes stand for text
        cells = cells.cast(pl.UInt16)
    values = cells.to_physical().fill_null(strategy="zero").to_numpy()
    missing = {f"{name}.missing": cells.is_null().to_numpy()} if cells.has_nulls() else {}
    return {name: values, **missing}


def _unpack_decision(
    name: Any,
    role: Any,
    reason: Any,
    format: Any,
    n_missing: Any,
    words: Any,
    private: Any,
    length: Any,
) -> Column:
    format, words = Format(**format), tuple(typed(word, str) for word in words)
    are_two = len(words) == 2 and format.kind == "boolean"
    require(words if role == "ordered" else not words or are_two, "columns")
    require(role in ROLES and format.kind in USED_ROLES.values(), "columns")
    require(format.kind == USED_ROLES.get(role, format.kind), "columns")
    require(
        format.decimal in (None, ".", ",") and format.day_first in (None, True, False), "columns"
    )
    check_zone("UTC" if format.zone is None else typed(format.zone, str))
    require(format.first_year is None or 0 < typed(format.first_year, int) < 9900, "columns")
    require(typed(length, int) > 0 if role == "embedding" else length == 0, "columns")
    name, reason, n_missing = typed(name, str), typed(reason, str), typed(n_missing, int)
    return Column(name, role, reason, format, n_missing, words, typed(private, bool), length)


def _unpack_column(stored: Stored, name: str, column: Column, n_rows: int) -> pl.Series:
    if column.role == "embedding":
        return vectors.unpack_embedding(stored, name, column, n_rows)
    kind = USED_ROLES.get(column.role, "id")
    if kind == "text" or (kind == "id" and stored.arrays[name].dtype == np.uint8):
        cells = stored.text(name)
        require(len(cells) == n_rows, name)
        return cells.alias(column.name)
    kinds = {"number": "iuf", "boolean": "b", "date": "i", "clock": "i", "id": "iu"}[kind]
    cells = pl.Series(stored.take(name, kinds, n_rows))
    if f"{name}.missing" in stored.arrays:
        cells = cells.set(pl.Series(stored.take(f"{name}.missing", "b", n_rows)), None)
    dtypes: dict[str, pl.DataType] = {"date": DATETIME, "clock": pl.Time()}
    return cells.cast(dtypes.get(kind, cells.dtype)).alias(column.name)


def _unpack_encoding(stored: Stored, used: list[Column]) -> Encoding:
    fields = [Field(typed(column, int), kind) for column, kind in stored.document["fields"]]
    single = [field for field in fields if field.kind != "part"]
    require(fields and len(set(single)) == len(single), "fields")
    require({field.column for field in fields} == set(range(len(used))), "fields")
    require(all(kind in KINDS_OF_ROLE[used[column].role] for column, kind in fields), "fields")
    with_levels = (i for i, c in enumerate(used) if c.role in ("category", "match", "ordered"))
    levels = {i: stored.text(f"levels.{i}") for i in with_levels}
    require(all(len(own) and own.is_unique().all() for own in levels.values()), "levels")
    encoding = Encoding(fields, levels, match=match_of(used))
    return replace(encoding, vocabularies=vectors.read(stored, used, encoding))
