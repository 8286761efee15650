"""All that the page shows. It lives in memory, so it outlasts a reload, and ends with the app.

A step that fails replaces nothing that had succeeded.
"""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from nearkin.cli.app.commands import READING, Command, Options
from nearkin.cli.app.steps import Answer, Fit, Model, Prediction, Reading, Step, only_reading, stem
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


class Workspace:
    def __init__(self) -> None:
        self.table: Reading | None = None
        self.refused: Step | None = None  # a later file that did not open
        self.last_fit: Fit | None = None  # whether or not it succeeded
        self.fit: Fit | None = None  # the one that made the model
        self.model: Model | None = None
        self.answer: Answer | None = None
        self.last_prediction: Prediction | None = None
        self.prediction: Prediction | None = None
        self.new_rows: Upload | None = None  # the file to predict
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
            self._read(Command("fit", upload, {}))
            return
        self.refused = step = Step(Command("predict", upload, {}))
        with step.attempt():
            model = Model(upload)
            self.stop()
            self._use(model, None)
            self.refused = self.table = self.last_fit = None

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
        self._read(Command("fit", known, {"target": [target]}))
        self.new_rows = self.new_rows or new

    def read_again(self, reading: Options) -> None:
        """Read the latest file with other options. The choices stay if their columns do."""
        if (latest := self.refused or self.table) is None:
            return
        before = self.table
        self._read(replace(latest.command, options=reading))
        if before and self.table and self.table.examples.keys() == before.examples.keys():
            self.choose({n: v for n, v in before.command.options.items() if n not in READING})

    def choose(self, choices: Options) -> None:
        """Set the target, the columns' roles and the settings."""
        if self.table is not None:
            command = self.table.command
            if (options := choices | only_reading(command.options)) != command.options:
                self._read(replace(command, options=options))

    def _read(self, command: Command) -> None:
        (step := Reading(command)).run()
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
        if self.job or not (self.table and self.table.source and (command := self.fit_command)):
            return
        self.last_fit = step = Fit(command)
        run = partial(step.run, self.table.source)

        def fit(advance: Progress) -> None:
            run(advance)
            if step.model is not None:
                self._use(step.model, step)

        self._job = Job("result", fit)

    def _use(self, model: Model, fit: Fit | None) -> None:
        values = [field.typical for field in model.fields]
        (answer := Answer(model.row_command(values), values=values)).run(model)
        self.prediction = self.last_prediction = None
        self.model, self.fit, self.answer = model, fit, answer

    def ask(self, typed: list[str]) -> None:
        """``typed`` has the values of the first fields. The others keep theirs."""
        if self.model and self.answer:
            values = (typed + self.answer.values[len(typed) :])[: len(self.model.fields)]
            (answer := Answer(self.model.row_command(values), values=values)).run(self.model)
            self.answer = answer

    def ask_about(self, number: str) -> None:
        """Explain a row of the file that was predicted."""
        if self.model and self.prediction:
            command = self.prediction.command
            options = only_reading(command.options) | {"row": [number]}
            (answer := Answer(replace(command, name="explain", options=options))).run(self.model)
            answer.values = answer.values or [field.typical for field in self.model.fields]
            self.answer = answer

    def start_prediction(self, upload: Upload | None, options: Options, ending: str) -> None:
        """With no ``upload``, for the latest file."""
        self.new_rows = upload or self.new_rows
        if self._job and self._job.section == "predictions":
            self.stop()
        if self.job or not (self.new_rows and (model := self.model)):
            return
        out = tr("{name}-predictions", name=stem(self.new_rows)) + ending
        command = Command("predict", self.new_rows, options | {"out": [out]}, model.upload)
        self.last_prediction = step = Prediction(command)

        def predict(advance: Progress) -> None:
            step.run(model, advance)
            self.prediction = step if step.file else self.prediction

        self._job = Job("predictions", predict)
