"""``nearkin predict``: a row out for each row in, a batch at a time."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.cli import terminal
from nearkin.cli.output import Output
from nearkin.cli.parser import UsageError
from nearkin.cli.reading import columns_named
from nearkin.cli.saved import SavedModel
from nearkin.explain import explain
from nearkin.language import mark, tr
from nearkin.messages import Message
from nearkin.prediction import Assessment, Flag, FlagCounts
from nearkin.progress import Progress
from nearkin.tables import Rows, Table, located
from nearkin.tabular import answer_columns
from nearkin.text import show, unused_name

_CROSS_FITTING = mark("For cross-fitted answers, add --predictions FILE to nearkin fit.")

#: Probabilities held at a time, which bounds the memory when there are many classes.
_MOST_PROBABILITIES = 1 << 22
#: Reasons are slow, so progress is reported after this many rows.
_ROWS_WITH_REASONS = 100


def run(args: Namespace) -> None:
    output = Output(args.out, [args.model, args.data])
    with terminal.progress(tr("Reading"), hidden=output.is_screen) as advance:
        model = SavedModel(args)
        check_options(args, model)
        with model.open_data() as table:
            predictions = Predictions(model, table, args)
            output.check(predictions.n_rows)
            terminal.note(*table.notes)
            output.write(predictions.frames(advance))
    output.announce()
    if unit := model.predictor.unit:
        terminal.status(tr("The predictions are in {unit}.", unit=show(unit)))
    terminal.note(*predictions.notes())


def check_options(args: Namespace, model: SavedModel) -> None:
    if args.proba and model.classes is None:
        raise UsageError(
            tr("--proba is for classes, and {model!r} predicts a number.", model=args.model)
        )
    if args.interval and model.classes is not None:
        raise UsageError(
            tr("--interval is for numbers, and {model!r} predicts a class.", model=args.model)
        )
    if args.interval:
        model.predictor.check_interval(args.interval)


class Predictions:
    def __init__(self, model: SavedModel, table: Table, args: Namespace) -> None:
        self._model, self._table, self._with_proba = model, table, args.proba
        self._coverage, self._abstain, self._n_reasons = args.interval, args.abstain, args.reasons
        asked = set(table.columns if args.keep_all else columns_named(table, args.keep))
        headings = table.columns
        model.match(table)
        #: The columns to copy, each with its heading in the file.
        self._copied = {
            name: heading
            for name, heading in zip(table.columns, headings, strict=True)
            if name == model.id_column or heading in asked
        }
        #: Text keeps each cell as typed. A format with types gets numbers as numbers.
        has_types = (args.out or "").lower().endswith((".xlsx", ".parquet"))
        numbers = {name for name, format in model.formats.items() if format.kind == "number"}
        self._numbers = [name for name in self._copied if has_types and name in numbers]
        self._batches = model.batches(table)
        self.n_rows = len(self._batches)
        self._flags = FlagCounts()

    def frames(self, advance: Progress) -> Iterator[pl.DataFrame]:
        classes, predictor = self._model.classes, self._model.predictor
        n_columns = len(classes) if classes is not None and self._with_proba else 1
        size = _ROWS_WITH_REASONS if self._n_reasons else max(_MOST_PROBABILITIES // n_columns, 1)
        for batch in self._batches.raw():
            for rows in batch.pieces(size):
                advance(tr("Predicting"), rows.numbers[0] - 1, self.n_rows)
                values = self._batches.values(rows)
                with located(self._table, rows):
                    queries = self._model.read(values)
                    found = predictor.assess(queries, self._with_proba, self._abstain or 0)
                bounds = (
                    predictor.interval(queries, found, self._coverage) if self._coverage else None
                )
                if self._abstain:
                    unknown = np.flatnonzero(found.unknown & ~found.empty).tolist()
                    flags = found.flags + [Flag("unknown", unknown)] * bool(unknown)
                    found = replace(found, empty=found.unknown, flags=flags)
                answers = answer_columns(found.predictions, found.proba, predictor.classes, bounds)
                if self._n_reasons:
                    answers |= explain(predictor, queries).reasons(self._n_reasons).to_dict()
                self._flags.add(found.flags, rows.lines.to_numpy())
                numbers = (values[name].cast(pl.Float64) for name in self._numbers)
                yield self._frame(rows.with_cells(numbers), found, answers)

    def _frame(self, rows: Rows, found: Assessment, answers: dict[str, pl.Series]) -> pl.DataFrame:
        if found.empty.any():
            places = np.flatnonzero(found.empty)
            answers = {name: cells.scatter(places, None) for name, cells in answers.items()}
        answers["warning"] = pl.Series(found.warnings.tolist(), dtype=pl.String).replace("", None)
        copied: dict[str, pl.Series] = {}
        for name, heading in self._copied.items():
            copied[unused_name(heading, answers.keys() | copied.keys())] = rows.cells[name]
        return pl.DataFrame(copied | answers)

    def notes(self) -> Iterator[Message]:
        return self._flags.notes(self._table.line_word, tr(_CROSS_FITTING))
