"""All that the page shows. It lives in memory, so it outlasts a reload, and ends with the app.

A step that fails replaces nothing that had succeeded.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from nearkin.cli.app.commands import Command, Options, only_reading, with_one_column_each
from nearkin.cli.app.steps import Answer, Fit, Model, Prediction, Reading, Step, stem
from nearkin.data import IRIS
from nearkin.files import Upload
from nearkin.language import tr
from nearkin.progress import Progress
from nearkin.storage import is_model_file
from nearkin.threads import cancel_on, checkpoint

#: One in so many rows of the sample is held back, to be predicted.
_HELD_BACK = 15


class Job:
    """Long work, on a thread of its own. ``section`` is where the page shows its outcome."""

    def __init__(self, section: str, work: Callable[[Progress], None]) -> None:
        self.section, self.progress, self._stop = section, (tr("Reading"), 0, 0), threading.Event()
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[Progress], None]) -> None:
        cancel_on(self._stop)
        work(self._advance)

    def _advance(self, stage: str, done: int, total: int) -> None:
        checkpoint()
        self.progress = stage, done, total

    def stop(self) -> None:
        self._stop.set()
        self.thread.join()


@dataclass
class ModelInUse:
    """A model, with all that was asked of it. A new model replaces the whole at once."""

    model: Model
    fit: Fit | None  # None if the model came from a file
    answer: Answer = field(init=False)
    prediction: Prediction | None = None
    last_prediction: Prediction | None = None  # whether or not it succeeded

    def __post_init__(self) -> None:
        self._answer(self.model.typical)

    def ask(self, typed: Mapping[str, str]) -> None:
        """``typed`` has values by column name. The other columns keep theirs."""
        self._answer({name: typed.get(name, old) for name, old in self.answer.values.items()})

    def _answer(self, values: dict[str, str]) -> None:
        (answer := Answer(self.model.row_command(values), values=values)).run(self.model)
        self.answer = answer

    def ask_about(self, number: str) -> None:
        """Explain a row of the file that was predicted."""
        if self.prediction:
            command = self.prediction.command
            options = only_reading(command.options) | {"row": [number]}
            (answer := Answer(replace(command, name="explain", options=options))).run(self.model)
            answer.values = answer.values or self.answer.values
            self.answer = answer

    def predict(self, step: Prediction, advance: Progress) -> None:
        step.run(self.model, advance)
        self.prediction = step if step.file else self.prediction


class Workspace:
    def __init__(self) -> None:
        self.table: Reading | None = None
        self.refused: Step | None = None  # a later file that did not open
        self.last_fit: Fit | None = None  # whether or not it succeeded
        self.in_use: ModelInUse | None = None
        self.new_rows: Upload | None = None  # the file to predict
        self._choices: Options = {}  # they apply to any table that has their columns
        self._job: Job | None = None

    @property
    def job(self) -> Job | None:
        return self._job if self._job and self._job.thread.is_alive() else None

    def stop(self) -> None:
        if job := self.job:
            job.stop()

    def open(self, upload: Upload) -> None:
        """Take a table or a saved model."""
        if not is_model_file(upload):
            self._read(upload, {})
            return
        self.refused = step = Step(Command("predict", upload, {}))
        with step.attempt():
            in_use = ModelInUse(Model(upload), None)
            self.stop()
            self.in_use, self.refused, self.table, self.last_fit = in_use, None, None, None

    def open_sample(self) -> None:
        iris = pl.read_csv(IRIS).with_columns(pl.col("species").map_elements(tr, pl.String))
        iris, target = iris.rename(tr), tr("species")
        is_new = pl.int_range(pl.len()) % _HELD_BACK == 0
        known, new = (
            Upload(name, rows.write_csv(include_bom=True).encode())
            for name, rows in (
                (tr("iris.csv"), iris.filter(~is_new)),
                (tr("new-flowers.csv"), iris.filter(is_new).drop(target)),
            )
        )
        self._choices, self.new_rows = {"target": [target]}, self.new_rows or new
        self._read(known, {})

    @property
    def latest_table(self) -> Reading | None:
        """The one that the options for reading apply to."""
        return self.refused if isinstance(self.refused, Reading) else self.table

    def read_again(self, reading: Options) -> None:
        if latest := self.latest_table:
            self._read(latest.command.data, reading)

    def choose(self, choices: Options) -> None:
        """Set the target, the columns' roles and the settings."""
        if table := self.table:
            self._choices = with_one_column_each(choices, table.command.options)
            self._read(table.command.data, only_reading(table.command.options))

    def _read(self, upload: Upload, reading: Options) -> None:
        (step := Reading(Command("fit", upload, self._choices | reading))).run(self.table)
        self.table, self.refused = (step, None) if step.examples else (self.table, step)
        self.last_fit = self.last_fit if self.job else None

    @property
    def fit_command(self) -> Command | None:
        """None until the table is read and has a target."""
        if not (self.table and self.table.source and self.table.source.task):
            return None
        command = self.table.command
        report = tr("{name}-report.html", name=stem(command.data))
        return replace(command, options=command.options | {"report": [report]})

    def start_fit(self) -> None:
        if self.job or not (table := self.table):
            return
        if not ((source := table.source) and (command := self.fit_command)):
            error = table.error or tr("First choose the column to predict.")
            self.last_fit = Fit(table.command, error=error)
            return
        self.last_fit = step = Fit(command)

        def fit(advance: Progress) -> None:
            step.run(source, advance)
            if step.model is not None:
                self.in_use = ModelInUse(step.model, step)

        self._job = Job("result", fit)

    def start_prediction(self, upload: Upload | None, options: Options, ending: str) -> None:
        """With no ``upload``, for the latest file."""
        self.new_rows = upload or self.new_rows
        if self._job and self._job.section == "predictions":
            self.stop()
        if self.job or not (self.new_rows and (in_use := self.in_use)):
            return
        out = tr("{name}-predictions", name=stem(self.new_rows)) + ending
        command = Command("predict", self.new_rows, options | {"out": [out]}, in_use.model.upload)
        in_use.last_prediction = step = Prediction(command)
        self._job = Job("predictions", partial(in_use.predict, step))
