"""The commands' work, on files in memory. A step holds what one command made and said."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.cli import summary, terminal
from nearkin.cli.app.commands import SETTINGS, Command, Options, for_columns, only_reading
from nearkin.cli.explain import explain_row
from nearkin.cli.fit import fit_source
from nearkin.cli.predict import Predictions, check_options
from nearkin.cli.reading import open_data
from nearkin.cli.running import sentence_for
from nearkin.cli.saved import SavedModel
from nearkin.cli.source import Source, check_several_columns
from nearkin.evaluation import Score
from nearkin.explain import Explanation, TableColumn, describe_rule, table_column
from nearkin.files import Upload, scratch_folder
from nearkin.language import tr
from nearkin.prediction import Rows, typical_row
from nearkin.progress import Progress
from nearkin.storage import ModelFile, read_model, write_model
from nearkin.tables import CellError, Format, TableError, check_output, with_zones, write_table
from nearkin.text import between, show, unused_name

#: What the page shows: of a table's columns, a column's cells, and the predictions' rows.
MOST_COLUMNS, _N_EXAMPLES, _N_PREVIEWED = 300, 3, 10
#: The values that a field offers, and the rows that they and its first value are taken from.
_MOST_SUGGESTED, _N_SAMPLED = 100, 5000
#: How the one-row file that holds a form's values is written.
_ROW_SPELLING: Options = {
    "encoding": ["utf-8"],
    "separator": [","],
    "skip": ["0"],
    "header-rows": ["1"],
    "decimal": ["point"],
}


@dataclass
class Step:
    command: Command
    notes: list[str] = field(default_factory=list)
    error: str = ""
    sheets: list[str] = field(default_factory=list)  # if its file is a workbook

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Keep the notes and the error of the block, in the words that the terminal would show."""
        try:
            with terminal.collecting(self.notes):
                yield
        except CancelledError:
            self.error = tr("Stopped.")
        except (Exception, pl.exceptions.PanicException) as error:
            self.error = sentence_for(error)


@dataclass
class Reading(Step):
    """A table to learn from. It has ``examples`` if it opens, and a ``source`` if all is well."""

    examples: dict[str, list[str]] = field(default_factory=dict)  # each column's first cells
    source: Source | None = None

    def run(self, before: "Reading | None") -> None:
        """If only settings have changed since ``before``, the file is not read again."""
        with self.attempt():
            if before and before.source and before._reads_as(self):
                self.examples, self.sheets = before.examples, before.sheets
                self.notes += before.notes
                self.source = before.source
                return
            self._open()
            command = self.command
            self.command = replace(command, options=for_columns(command.options, self.examples))
            args = self.command.parse()
            self.source = Source(args, command.data, True, needs_target=args.target is not None)

    def _open(self) -> None:
        command = self.command
        args = replace(command, options=only_reading(command.options)).parse()
        with open_data(args, command.data, command.options.get("target", [])) as table:
            self.sheets = list(table.sheets)
            check_several_columns(table)
            if (head := next(table.batches(), None)) is None:
                raise table.no_rows()
            self.examples = {cells.name: _examples(cells) for cells in head.cells.head(100)}

    def _reads_as(self, other: "Reading") -> bool:
        ours, theirs = (step.command.options | dict.fromkeys(SETTINGS) for step in (self, other))
        return self.command.data is other.command.data and ours == theirs

    @property
    def uses(self) -> dict[str, tuple[str, str]]:
        """By column, its use and the remarks that ``nearkin fit`` prints."""
        columns = self.source.typed.columns.all[:MOST_COLUMNS] if self.source else []
        return {column.name: summary.use_of([column]) for column in columns}


def _examples(cells: pl.Series) -> list[str]:
    return [show(cell, 24) for cell in cells.drop_nulls().unique(maintain_order=True)[:_N_EXAMPLES]]


class Field(NamedTuple):
    """A column that the model predicts from, as a field of a form."""

    name: str
    unit: str | None
    suggestions: list[str]
    span: str  # of a number, in the training rows


class Model:
    """A model file, opened as every command opens it."""

    def __init__(self, upload: Upload) -> None:
        self.upload, self.file = upload, read_model(upload)
        saved = self.open(Command("explain", upload, {}, upload))
        predictor = saved.predictor
        self._zones = {name: format.zone for name, format in saved.formats.items()}
        self.is_classifier, self.target = saved.classes is not None, saved.target
        self.rule, self.n_rows = describe_rule(predictor.settings), predictor.n_rows
        self.has_intervals = predictor.held_out is not None
        rows = predictor.training.take(np.arange(0, self.n_rows, self.n_rows // _N_SAMPLED + 1))
        typical = typical_row(rows.table)
        if predictor.time:  # most questions are about the present
            typical = typical.with_columns(rows.table.select(pl.max(predictor.time)))
        self.fields = [
            Field(cells.name, predictor.units.get(cells.name), *_hints(cells, format))
            for cells in rows.shown
            if (format := saved.formats.get(cells.name))
        ]
        self.typical = self.form_values(rows.of_table(typical))

    def open(self, command: Command) -> SavedModel:
        return SavedModel(command.parse(), self.file)

    def form_values(self, row: Rows) -> dict[str, str]:
        """One row's values as they are shown, but with whole embeddings and zoned times."""
        whole = row.shown.with_columns(cells for cells in row.table if cells.dtype.is_nested())
        values = with_zones(whole, self._zones).row(0, named=True)
        return {field.name: _typed(values[field.name]) for field in self.fields}

    def row_command(self, values: dict[str, str]) -> Command:
        """The command that explains a row of these values."""
        text = io.StringIO()
        # With a number in the last column, a row of empty values is still a row.
        rows = [*values, unused_name("#", values)], [*values.values(), "1"]
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
        row = Upload(tr("row.csv"), text.getvalue().encode())
        return Command("explain", row, _ROW_SPELLING, self.upload)


def _hints(cells: pl.Series, format: Format) -> tuple[list[str], str]:
    """The commonest values of a column of text, or the range of a column of numbers."""
    if cells.dtype.is_numeric() and cells.count():
        return [], between(show(cells.min()), show(cells.max()))
    if format.kind not in ("text", "boolean"):
        return [], ""
    counts = (
        cells.drop_nulls()
        .alias("value")
        .value_counts()
        .sort("count", "value", descending=[True, False])
    )
    return list(map(_typed, counts["value"][:_MOST_SUGGESTED])), ""


def _typed(value: Any) -> str:
    """Text that is read back as exactly this value."""
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    if isinstance(value, list):
        return json.dumps(value)
    return "" if value is None else str(value).removesuffix(" 00:00:00")


@dataclass
class Fit(Step):
    model: Model | None = None
    verdict: str = ""  # the top of the report, as HTML
    report: Upload | None = None

    def run(self, source: Source, advance: Progress) -> None:
        with self.attempt():
            args = self.command.parse()
            saved, score, *_ = fit_source(args, source, advance)
            advance(tr("Writing the report"), 0, 0)
            self.verdict, page = _report(saved, score, source)
            self.report = Upload(args.report, page.encode())
            self.model = Model(_written(f"{stem(args.data)}.nearkin", partial(write_model, saved)))


def _report(saved: ModelFile, score: Score, source: Source) -> tuple[str, str]:
    from nearkin.report import render_report, render_verdict  # these import scikit-learn
    from nearkin.saving import as_estimator

    model, table, numbers = as_estimator(saved), source.table, source.rows.numbers.to_numpy()
    page = render_report(model, score, source=table.name, notes=table.notes, row_numbers=numbers)
    return render_verdict(model, score), page


@dataclass
class Answer(Step):
    """The explanation of one row."""

    values: dict[str, str] = field(default_factory=dict)  # for the form
    explanation: Explanation | None = None

    def run(self, model: Model) -> None:
        with self.attempt():
            try:
                found, row = explain_row(self.command.parse(), model.open(self.command))
            except TableError as error:
                if not (self.values and isinstance(cell := error.__cause__, CellError)):
                    raise
                # The user typed this value, and knows of no file or line.
                raise ValueError(
                    tr(
                        "{column}: {cell!r} {problem}.",
                        column=cell.column,
                        cell=cell.value[:60],
                        problem=cell.problem,
                    )
                ) from None
            _ = found.effects  # worked out here, where an error is caught
            self.values = self.values or model.form_values(row)
            self.explanation = found


@dataclass
class Prediction(Step):
    """The predictions for a file."""

    file: Upload | None = None
    n_rows: int = 0
    preview: list[TableColumn] = field(default_factory=list)

    def run(self, model: Model, advance: Progress) -> None:
        with self.attempt():
            advance(tr("Reading"), 0, 0)
            args, saved = self.command.parse(), model.open(self.command)
            check_options(args, saved)
            with saved.open_data() as table:
                self.sheets = list(table.sheets)
                predictions = Predictions(saved, table, args)
                self.n_rows = predictions.n_rows
                check_output(args.out, self.n_rows)
                frames = self._previewed(predictions.frames(advance))
                file = _written(args.out, partial(write_table, frames))
            terminal.note(*table.notes, *predictions.notes())
            if unit := saved.predictor.unit:
                terminal.note(tr("The predictions are in {unit}.", unit=show(unit)))
            self.file = file

    def _previewed(self, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The frames as they are. The preview has the answers before the copied columns."""
        for frame in frames:
            if not self.preview:
                head = frame.head(_N_PREVIEWED).get_columns()
                first = frame.get_column_index("prediction")
                shown = (cells for cells in head[first:] + head[:first] if cells.count())
                self.preview = [table_column(c.name, c.to_list()) for c in shown][:MOST_COLUMNS]
            yield frame


def stem(file: Upload) -> str:
    return PurePath(file.name).stem


def _written(name: str, write: Callable[[Path], object]) -> Upload:
    """What ``write`` puts into a file with the ending of this name."""
    with scratch_folder() as folder:
        write(path := folder / f"file{PurePath(name).suffix}")
        return Upload(name, path.read_bytes())
