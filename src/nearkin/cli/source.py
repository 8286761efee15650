"""Reading a whole table to learn from: its columns' roles, its target and its task."""

from argparse import Namespace
from typing import NamedTuple

import polars as pl

from nearkin import auto
from nearkin.auto.encoding.columns import find_formats
from nearkin.auto.encoding.frames import is_categorical
from nearkin.auto.encoding.roles import is_saved_index
from nearkin.cli.arguments import ROLES, UsageError
from nearkin.cli.reading import columns_named
from nearkin.tables import Rows, Spelling, Table, located, parse_columns
from nearkin.tables.cells import as_labels


def given_roles(
    args: Namespace, table: Table, target: str | None, more: dict[str, str | None] | None = None
) -> dict[str, str]:
    """Roles by column. ``more`` has the options beside `ROLES` that name one column each."""
    given = {role: getattr(args, role, []) for role in ROLES}
    given |= {role: [name] for role, name in (more or {}).items() if name is not None}
    roles = {} if target is None else {target: "target"}
    for role, typed in given.items():
        for name in columns_named(table, typed):
            if roles.setdefault(name, role) != role:
                raise UsageError(f"{name!r} is named by both --{roles[name]} and --{role}.")
    return {name: role for name, role in roles.items() if name != target}


def find_task(args: Namespace, table: Table, rows: Rows, target: str) -> auto.Task:
    if args.task:
        return auto.Task(args.task, "as you said")
    with located(table, rows, "Correct the cell, or add --task classification."):
        return auto.infer_task(rows.cells[target])


class Target(NamedTuple):
    name: str
    task: auto.Task


def parse(
    table: Table, rows: Rows, roles: dict[str, str], target: Target | None = None
) -> tuple[Rows, Spelling]:
    """The rows, with numbers and dates parsed as the file spells them."""
    are_labels = target is not None and target.task.kind == "classification"
    own = {} if target is None else {target.name: "category" if are_labels else "number"}
    with located(table, rows, "Correct the cell, or name the column with --category or --ignore."):
        formats = find_formats(rows.cells, roles | own)
    rows, spelling = parse_columns(table, rows, formats)
    if target is not None and are_labels:
        y = rows.cells[target.name]
        y = as_labels(y).cast(pl.Categorical if is_categorical(y) else pl.String)
        rows = rows.with_cells([y])
    return rows, spelling


def reconsider(
    task: auto.Task, X: pl.DataFrame, y: pl.Series, roles: dict[str, str]
) -> tuple[auto.Task, pl.Series]:
    """The task and its target, now that the other columns are parsed and can have a say."""
    second = auto.infer_task(y, X, roles)
    if second.kind == task.kind or second == auto.infer_task(y):
        return task, y
    return second, as_labels(y) if second.kind == "classification" else y


def unnamed_index(table: Table, rows: Rows, given: set[str | None]) -> dict[str, str]:
    """The role of a saved index with no heading, which the name ``column_1`` would hide."""
    first = rows.cells.to_series()
    is_index = not table.headings[0] and is_saved_index(first.alias(""), 0)
    return {first.name: "index"} if is_index and first.name not in given else {}
