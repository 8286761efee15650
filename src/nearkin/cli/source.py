"""Reading a whole table to learn from: its columns' roles, its target and its task."""

from argparse import Namespace
from contextlib import AbstractContextManager
from dataclasses import replace

import polars as pl

from nearkin.cli import terminal
from nearkin.cli.arguments import ROLES
from nearkin.cli.parser import UsageError
from nearkin.cli.reading import columns_named, open_data, with_targets
from nearkin.columns import (
    find_formats,
    is_categorical,
    is_saved_index,
    type_table,
    why_not_classes,
)
from nearkin.files import Readable
from nearkin.fitting import FEWEST_ROWS_TO_SCORE
from nearkin.language import mark, tr
from nearkin.tables import Format, Origin, Table, as_labels, located, parse_columns, with_zones
from nearkin.text import count, quoted, sentences
from nearkin.training import Task, has_too_many_classes, infer_task, task_by_columns

#: The options, beside those in `ROLES`, that name one column each.
_SINGLE_COLUMNS = ("group", "time", "sample-weight")
_REMEDY = mark(
    "Correct the cell, or name the column with --number or --date to read such cells as missing, "
    "or with --category or --ignore."
)
_TARGET_REMEDY = mark(
    "Correct the cell, or add --task regression to leave out such rows, or --task classification."
)


class Source:
    """A file, read and parsed once, whose columns have their kinds.

    Attributes
    ----------
    table, rows
        The file, and its rows with numbers and dates parsed.
    X, typed
        The columns but for a target that is to be predicted: as a frame, and with their kinds.
    target, task, y
        The name that ``--target`` gave. If it is to be predicted, also the task and its cells.
    roles, weight_column
        What the options say of the other columns.
    """

    def __init__(
        self, args: Namespace, path: Readable, predicts: bool, needs_target: bool = False
    ) -> None:
        """Unless the command ``predicts`` the target, that column is only to be shown.

        If it ``needs_target``, one must be named, and the rows that have none are left out.
        """
        with open_data(args, path, [args.target] if args.target else []) as table:
            self.table, self.target = table, _find_target(args, table, needs_target)
            self.roles = _given_roles(args, table, self.target)
            self.rows = table.read()
        weights = [name for name, role in self.roles.items() if role == "sample-weight"]
        self.weight_column = next(iter(weights), None)
        self.task = self._first_task(args) if predicts and self.target is not None else None

        formats = self._parse(self.roles | dict.fromkeys(weights, "number"))
        if needs_target:
            self.rows = with_targets(table, self.rows, self.y)
        terminal.note(*table.notes)
        if needs_target:
            self._check_enough(args.validation)
        self.roles |= dict.fromkeys(weights, "ignore") | self._unnamed_index()
        self.X = with_zones(self.rows.cells, self._spelling.zones)
        if self.task is not None:
            self.X = self.X.drop(self.y.name)
        elif self.target is not None:
            self.roles[self.target] = "ignore"
        with self.located():
            self.typed = type_table(self.X, self.roles, formats)
            if self.task is not None and not args.task and not formats[self.y.name].unit:
                self._reconsider_task(self.task)
        if self.task is not None and self.task.kind == "regression":
            columns = replace(self.typed.columns, target=formats[self.y.name])
            self.typed = self.typed._replace(columns=columns)

    @property
    def y(self) -> pl.Series:
        return self.rows.cells[str(self.target)]

    def located(self, remedy: str = "") -> AbstractContextManager[None]:
        """Within this, an error about a cell names its line in the file."""
        return located(self.table, self.rows, remedy)

    def origin(self) -> Origin:
        origin = Origin(self.table.columns, self.table.has_header, self._spelling)
        return replace(origin, weight_column=self.weight_column).without(self.rows.left_out())

    def _first_task(self, args: Namespace) -> Task:
        """The task by the target alone, which says how to parse the target."""
        if self.y.dtype.is_nested():
            raise ValueError(str(why_not_classes(self.y)))
        if args.task:
            return Task(args.task, tr("as you said"))
        with self.located(tr(_TARGET_REMEDY)):
            return infer_task(self.y)

    def _parse(self, roles: dict[str, str]) -> dict[str, Format]:
        """Parse numbers and dates as the file spells them. Returns what the columns hold."""
        are_labels = self.task is not None and self.task.kind == "classification"
        if self.task is not None:
            roles[self.y.name] = "category" if are_labels else "number"
        with self.located(tr(_REMEDY)):
            formats = find_formats(self.rows.cells, roles)
        self.rows, self._spelling = parse_columns(self.table, self.rows, formats)
        if are_labels:
            y = as_labels(self.y).cast(pl.Categorical if is_categorical(self.y) else pl.String)
            self.rows = self.rows.with_cells([y])
        return {name: format.for_any_file() for name, format in formats.items()}

    def _check_enough(self, validation: object) -> None:
        """The fit checks this too, but cannot name the file."""
        name, n_rows = self.table.name, len(self.rows)
        if n_rows < (fewest := FEWEST_ROWS_TO_SCORE):
            raise ValueError(
                tr(
                    "{name} has {rows}, and it takes at least {fewest} to fit and score a model.",
                    name=name,
                    rows=count(n_rows, "row"),
                    fewest=fewest,
                )
            )
        if isinstance(validation, int) and validation > n_rows:
            raise ValueError(
                tr(
                    "{name} has {rows}, too few for {validation:,} folds.",
                    name=name,
                    rows=count(n_rows, "row"),
                    validation=validation,
                )
            )

    def _unnamed_index(self) -> dict[str, str]:
        """The role of a saved index with no heading, which the name ``column_1`` would hide."""
        first = self.rows.cells.to_series()
        is_index = not self.table.headings[0] and is_saved_index(first.alias(""), 0)
        return (
            {first.name: "index"}
            if is_index and first.name not in (self.target, *self.roles)
            else {}
        )

    def _reconsider_task(self, first: Task) -> None:
        """Let the other columns have their say, and refuse a target that holds no classes."""
        task = task_by_columns(self.y, lambda: self.typed) or first
        if task.kind != first.kind:
            self.task = task
        if task.kind != first.kind == "regression":
            self.rows = self.rows.with_cells([as_labels(self.y)])
        if task.kind == "classification" and (why := why_not_classes(self.y)):
            raise ValueError(
                sentences(why, tr("To take each for a class, add --task classification."))
            )
        if task.kind == "classification" and has_too_many_classes(self.y):
            raise ValueError(
                tr(
                    "{name} has {rows} and {n_unique:,} different values of {target!r}, too few of "
                    "each to learn from. Choose another --target, or insist with --task "
                    "classification.",
                    name=self.table.name,
                    rows=count(len(self.y), "row"),
                    n_unique=self.y.n_unique(),
                    target=self.target,
                )
            )


def check_several_columns(table: Table) -> None:
    if len(table.columns) == 1 and not table.left_out:
        raise ValueError(
            tr(
                "{name} has only one column, {column!r}. If it should have more, give the "
                "character between its columns with --separator.",
                name=table.name,
                column=table.columns[0][:60],
            )
        )


def _find_target(args: Namespace, table: Table, is_needed: bool) -> str | None:
    if is_needed:
        check_several_columns(table)
    if is_needed and args.target is None:
        raise UsageError(
            tr(
                "Say which column to predict with --target. There are {columns}.",
                columns=quoted(table.columns, 13),
            )
        )
    return None if args.target is None else table.column(args.target)


def _given_roles(args: Namespace, table: Table, target: str | None) -> dict[str, str]:
    typed = {role: getattr(args, role, []) for role in ROLES}
    for option in _SINGLE_COLUMNS:
        name = getattr(args, option.replace("-", "_"), None)
        typed[option] = [] if name is None else [name]
    if table.weight_column and not any(typed["sample-weight"]):
        typed["sample-weight"] = [table.weight_column]
    typed["show"] = args.show if args.command == "fit" else []
    if place := getattr(args, "place", None):
        if len(names := columns_named(table, [place])) != 2:
            raise UsageError(
                tr("--place takes two columns: the latitude, a comma and the longitude.")
            )
        typed |= {"latitude": names[:1], "longitude": names[1:]}
    roles = {} if target is None else {target: "target"}
    for role, names in typed.items():
        for name in columns_named(table, names):
            if roles.setdefault(name, role) != role:
                raise UsageError(
                    tr(
                        "{name!r} is named by both --{first} and --{second}.",
                        name=name,
                        first=roles[name],
                        second=role,
                    )
                )
    return {name: role for name, role in roles.items() if name != target}
