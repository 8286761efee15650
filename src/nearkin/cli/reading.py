"""Reading DATA as the options say."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import polars as pl

from nearkin.cli.arguments import items_of
from nearkin.explain.text import count
from nearkin.tables import ReadOptions, Rows, Table, TableError, open_table
from nearkin.tables.table import numbered


def open_data(args: Namespace, expected: Collection[str]) -> AbstractContextManager[Table]:
    options = ReadOptions(
        encoding=args.encoding,
        separator=args.separator,
        sheet=args.sheet,
        skip_lines=args.skip,
        header=args.header,
        decimal={"point": ".", "comma": ",", None: None}[args.decimal],
        day_first=args.day_first,
    )
    return open_table(args.data, options, expected)


def short_name(table: Table) -> str:
    return Path(table.name).name


def columns_named(table: Table, typed: Iterable[str]) -> list[str]:
    """The columns that the uses of one option name. A comma parts names, unless it is in one."""
    return [
        table.column(name)
        for text in typed
        for name in ([text] if table.find(text) is not None else items_of(text))
    ]


def with_answers(table: Table, rows: Rows, answers: pl.Series) -> Rows:
    """Put the answers in place of their column, and leave out the rows that have none."""
    lines = rows.lines.filter(answers.is_null())
    if len(lines) == len(rows):
        raise TableError(f"{table.name} has no value in column {answers.name!r}.")
    if len(lines):
        where = numbered(table.line_word, lines)
        table.notes.append(
            f"Left out {count(len(lines), 'row')} with no {answers.name!r}: {where}."
        )
    return rows.with_cells([answers]).filter(answers.is_not_null())
