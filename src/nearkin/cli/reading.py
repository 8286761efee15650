"""Opening the DATA argument, and choosing its columns and rows."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.cli.values import items_of
from nearkin.files import Readable
from nearkin.language import tr
from nearkin.tables import CellError, EncodingHint, ReadOptions, Rows, Table, TableError, open_table
from nearkin.text import count, numbered


def open_data(
    args: Namespace,
    path: Readable,
    expected: Collection[str],
    hint: EncodingHint | None = None,
    missing: Iterable[str] = (),
    placeholders: Iterable[str] = (),
) -> AbstractContextManager[Table]:
    """``missing`` and ``placeholders`` are those of a model's training file."""
    options = ReadOptions(
        encoding=args.encoding,
        separator=args.separator,
        sheet=args.sheet,
        skip_lines=args.skip,
        header=args.header,
        decimal={"point": ".", "comma": ",", None: None}[args.decimal],
        day_first=args.day_first,
        header_rows=args.header_rows,
        missing=tuple(dict.fromkeys([*missing, *args.missing])),
        placeholders=tuple(placeholders),
    )
    return open_table(path, options, expected, hint)


def short_name(table: Table) -> str:
    return Path(table.name).name


def columns_named(table: Table, typed: Iterable[str]) -> list[str]:
    """The columns named in an option's values. A comma separates names, unless it is in one."""
    return [
        table.column(name)
        for text in typed
        for name in ([text] if table.find(text) is not None else items_of(text))
    ]


def with_targets(table: Table, rows: Rows, y: pl.Series) -> Rows:
    """Replace the target column by ``y``, and leave out the rows where it is missing."""
    lines = rows.lines.filter(y.is_null())
    if len(lines) == len(rows):
        raise TableError(
            tr("{name} has no value in column {column!r}.", name=table.name, column=y.name)
        )
    if len(lines):
        where = numbered(table.line_word, lines)
        table.notes.append(
            tr(
                "Left out {rows} with no {name!r}: {where}.",
                rows=count(len(lines), "row"),
                name=y.name,
                where=where,
            )
        )
    return rows.with_cells([y]).filter(y.is_not_null())


def sample_weights(cells: pl.Series) -> np.ndarray:
    """The weights in a parsed column of numbers."""
    weights = cells.cast(pl.Float64).to_numpy()
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        row = int(bad[0])
        if cells[row] is None:
            raise CellError(
                cells.name, row, "", tr("is empty: a sample weight is a number from 0 up")
            )
        fault = tr("is not usable: a sample weight is a number from 0 up")
        raise CellError(cells.name, row, str(cells[row]), fault)
    return weights
