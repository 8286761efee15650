"""A model from a file, and how a table's columns are matched to it."""

from argparse import Namespace
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import polars as pl

from nearkin.cli.period import in_period
from nearkin.cli.reading import open_data, with_targets
from nearkin.cli.values import items_of
from nearkin.language import tr, tr_n
from nearkin.prediction import Rows as ModelRows
from nearkin.storage import ModelFile, read_model
from nearkin.tables import (
    NUMBERS,
    CellError,
    EncodingHint,
    Format,
    Origin,
    Rows,
    Spelling,
    Table,
    TableError,
    TypedBatches,
    as_labels,
)
from nearkin.tabular import TableModel
from nearkin.text import count, quoted, unused_name


class SavedModel:
    """An automatic model, or a plain one that was saved from Python.

    ``formats`` has what each column in use holds. ``origin`` lists the training table's columns;
    for a model from Python, the target counts as the last.
    """

    def __init__(self, args: Namespace, file: ModelFile | None = None) -> None:
        """``file`` takes the place of the one that ``args.model`` names."""
        self._args, self.file = args, file or read_model(args.model)
        since, until = (getattr(args, option, None) for option in ("since", "until"))
        if since is not None or until is not None:
            self.file = self.file._replace(
                model=in_period(self.file.model, since, until, args.threads)
            )
        model = self.file.model
        self.columns = model.columns if isinstance(model, TableModel) else None
        if self.columns is None and (model.targets.is_2d or not model.targets.values.size):
            raise ValueError(
                tr("{model} does not predict one column, so use it from Python.", model=args.model)
            )
        self.predictor = self.file.predictor(args.threads)
        self.classes = next(iter(model.targets.classes), None)
        self.id_column = self.columns.id_name if self.columns else None

        formats = {n: c.format for n, c in self.columns.used.items()} if self.columns else {}
        self.formats = formats or dict.fromkeys(self.predictor.training.names, NUMBERS)
        names = list(self.columns.by_name if self.columns else self.formats)
        self.target = unused_name(self.predictor.target or "target", names)
        spelling = Spelling(
            zones={name: f.zone for name, f in formats.items() if f.zone},
            first_years={name: f.first_year for name, f in formats.items() if f.first_year},
        )
        has_names = model.schema.names is not None
        self.origin = self.file.origin or Origin([*names, self.target], has_names, spelling)

    def open_data(self) -> AbstractContextManager[Table]:
        """Open DATA. If its encoding is in doubt, the model's own words settle it."""

        def letters() -> str:
            texts = (
                column for column in self.predictor.training.table if column.dtype == pl.String
            )
            words = [word for column in texts for word in column.drop_nulls().unique()]
            labels = [] if self.classes is None else map(str, self.classes)
            return "".join([*self.origin.columns, *labels, *words])

        hint = EncodingHint(self.origin.spelling.encoding, letters)
        words = (word for format in self.formats.values() for word in format.placeholders)
        known = hint, self.origin.spelling.missing, words
        return open_data(self._args, self._args.data, self.origin.columns, *known)

    def match(self, table: Table, target: str | None = None) -> None:
        """Give the table's columns the model's names. ``target`` is the one with the answers."""
        names = self._by_name(table) if table.has_header else None
        if names is None:
            names = self._by_position(table, target)
        if target is not None:
            position = table.columns.index(target)
            if names[position] in self.formats:
                raise TableError(
                    tr(
                        "The model predicts from {target!r}, so it cannot be the target.",
                        target=target,
                    )
                )
            names = [unused_name(name, [self.target]) for name in names]
            names[position] = self.target
        table.rename(names)

    def _by_name(self, table: Table) -> list[str] | None:
        known = set(self.origin.columns)
        found = {table.find(name): name for name in self.origin.columns}
        names = [name if name in known else found.get(name, name) for name in table.columns]
        present = set(names)
        missing = [name for name in self.formats if name not in present]
        if missing and self.origin.has_header:
            raise TableError(
                tr_n(
                    "{name} lacks the column {columns}, which the model needs.",
                    "{name} lacks the columns {columns}, which the model needs.",
                    len(missing),
                    name=table.name,
                    columns=quoted(missing),
                )
            )
        return None if missing else names

    def _by_position(self, table: Table, target: str | None) -> list[str]:
        names = [name for name in self.origin.columns if name != self.target]
        if len(table.columns) not in (len(names), len(self.origin.columns)):
            cause = (
                tr("the model has no column names") if table.has_header else tr("it has no header")
            )
            raise TableError(
                tr(
                    "{name} has {columns}. Since {cause}, it needs the training table's "
                    "{n_names:,}, in order, with or without the target.",
                    name=table.name,
                    columns=count(len(table.columns), "column"),
                    cause=cause,
                    n_names=len(names),
                )
            )
        if table.has_header or self.origin.has_header:
            table.notes.append(tr("Matched the columns to the model's by position, not by name."))
        if len(table.columns) > len(names):
            where = table.columns if target else self.origin.columns
            names.insert(where.index(target or self.target), self.target)
        return names

    def batches(self, table: Table, more: dict[str, Format] | None = None) -> TypedBatches:
        return TypedBatches(table, self.formats | (more or {}), self.origin.spelling)

    def labelled_rows(self, table: Table, target: str | None, weights: int | None = None) -> Rows:
        """The rows that have an answer. ``weights`` is the position of more numbers to parse."""
        self.match(table, None if target is None else table.column(target))
        if self.target not in table.columns:
            raise TableError(
                tr(
                    "{name} has no column {target!r} with the answers. If it has another name, "
                    "give that with --target.",
                    name=table.name,
                    target=self.target,
                )
            )
        numbers = {self.target: self.predictor.target_format} if self.classes is None else {}
        numbers |= {} if weights is None else {table.columns[weights]: NUMBERS}
        batches = self.batches(table, numbers)
        rows = Rows.join(rows.filter(~rows.is_empty()) for rows in batches)
        y = rows.cells[self.target]
        if self.classes is not None:
            y = as_labels(y, [str(label) for label in self.classes])
        return with_targets(table, rows, y)

    def stored_columns(self, typed: list[str]) -> list[str]:
        """The stored columns that ``--show`` names, whatever their letter case."""
        stored = self.predictor.training.take(np.arange(0)).shown.columns
        known = {name.casefold(): name for name in stored} | {name: name for name in stored}
        names = [n for text in typed for n in ([text] if text in known else items_of(text))]
        names = [known.get(name, known.get(name.casefold(), name)) for name in names]
        if unknown := [n for n in names if n not in (*stored, self.target, self.id_column)]:
            raise ValueError(
                tr(
                    "The model does not store {unknown}, so it cannot be shown. It has {stored}. "
                    "To keep a column for this, add --show to nearkin fit.",
                    unknown=quoted(unknown),
                    stored=quoted(stored),
                )
            )
        return [name for name in dict.fromkeys(names) if name in stored]

    def queries(self, cells: pl.DataFrame) -> Any:
        """Typed cells in the form that the model reads."""
        if self.columns is not None:
            return self.columns.exported(cells)
        columns = [cells[name] for name in self.formats]
        for column in columns:
            if column.has_nulls() and not self.predictor.model.searcher.metric.allows_nan:
                row = column.is_null().arg_true()[0]
                raise CellError(
                    column.name, row, "", tr("is missing, and this model needs every cell")
                )
        frame = pl.DataFrame(columns)
        return frame if self.origin.has_header else frame.to_numpy()

    def read(self, cells: pl.DataFrame) -> ModelRows:
        return self.predictor.training.read(self.queries(cells))

    def training_row_numbers(self) -> np.ndarray:
        """The number that each training row has in its file."""
        return self.origin.row_numbers(self.predictor.n_rows)
