"""What all sections draw on: the model, its score, and the rows by the names that users know."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.auto import AutoKNeighbors, settings_of
from nearkin.evaluation import Score
from nearkin.explain import explain
from nearkin.fitting import Importance, importance
from nearkin.language import tr
from nearkin.plot.key import Key, Look, sample
from nearkin.plot.models import predictor_of
from nearkin.prediction import Rows
from nearkin.text import heading_with, numbered, show

#: How many rows are explained to see which columns count.
_ROWS_FOR_NEARNESS = 100
#: A longer id would crowd the tables.
_LONGEST_ID = 24


class Study:
    """*Scored* rows are positions in the table that the score was taken on."""

    def __init__(
        self,
        model: object,
        score: Score,
        X: Any,
        target: str | None,
        row_numbers: Any,
        training_row_numbers: Any,
    ) -> None:
        self.model, self.score, self.predictor = model, score, predictor_of(model)
        predictor = self.predictor
        name = target or predictor.target
        self.target = name and heading_with(name, predictor.unit)
        self.is_classifying = bool(predictor.classes)
        if self.is_classifying != (score.task == "classification"):
            raise ValueError(
                tr("The score is of a {task}, but the model is not.", task=tr(score.task))
            )
        self._scored = predictor.training if X is None else predictor.training.read(X)
        self.scores_own_rows = X is None
        n_rows = len(self._scored)
        if score.rows.max() >= n_rows or not self._are_its_rows(n_rows):
            raise ValueError(
                tr("The score is of other rows. Pass as X those that evaluate was given.")
            )
        if X is None:
            row_numbers = training_row_numbers = (
                training_row_numbers if row_numbers is None else row_numbers
            )
        self._numbers = _numbering(row_numbers, n_rows)
        self._training_numbers = _numbering(training_row_numbers, predictor.n_rows)

        labels = list(dict.fromkeys([*predictor.classes, *score.labels]))
        self._class_numbers = {label: number for number, label in enumerate(labels)}
        self.key = Key(labels, predictor.targets) if labels else None

    def _are_its_rows(self, n_rows: int) -> bool:
        if not self.scores_own_rows:
            return self.score.n_rows == n_rows
        return bool(np.all(self.model_labels(self.score.rows) == self.score.actual))

    def model_labels(self, rows: np.ndarray) -> np.ndarray:
        """The labels or values of these training rows."""
        return self.predictor.model.targets.as_given(rows).ravel()

    def scored(self, rows: np.ndarray) -> Rows:
        return self._scored.take(rows)

    def scored_names(self, rows: np.ndarray) -> list[str]:
        return _names(self.scored(rows).ids, self._numbers[rows])

    def training_names(self, rows: np.ndarray) -> list[str]:
        return _names(self.predictor.training.take(rows).ids, self._training_numbers[rows])

    def look(self, label: Any) -> Look | None:
        """A class's colour and marker; None in regression."""
        if self.key is None:
            return None
        return self.key.looks[self.key.of_class[self._class_numbers[label]]]

    @cached_property
    def importance(self) -> Importance | None:
        tested = None if self.scores_own_rows else self._scored
        settings = settings_of(self.model) if isinstance(self.model, AutoKNeighbors) else None
        return importance(self.predictor, settings, self.score, tested, self._by_nearness)

    @cached_property
    def ranked_columns(self) -> list[str]:
        """All columns in use: first those that the score depends on."""
        drops = self.importance.drops if self.importance else []
        needed = [drop.columns[0] for drop in drops if drop.is_clear]
        return list(dict.fromkeys(needed + self._by_nearness))

    @cached_property
    def _by_nearness(self) -> list[str]:
        """The columns in falling order of their mean `ColumnPart.nearness`."""
        totals: Counter[str] = Counter()
        rows = sample(self.predictor.n_rows, _ROWS_FOR_NEARNESS)
        for explanation in explain(self.predictor, self.predictor.training.take(rows)):
            if explanation.parts is not None:
                totals.update(dict(zip(explanation.names, explanation.parts[0], strict=True)))
        return sorted(self.predictor.training.names, key=lambda name: -totals[name])


def _numbering(given: Any, n_rows: int) -> np.ndarray:
    numbers = np.arange(1, n_rows + 1) if given is None else np.asarray(given)
    if numbers.shape != (n_rows,):
        raise ValueError(
            tr(
                "Expected {n_rows:,} row numbers, got shape {shape}.",
                n_rows=n_rows,
                shape=numbers.shape,
            )
        )
    return numbers


def _names(ids: list[Any], numbers: np.ndarray) -> list[str]:
    def name(id: Any, number: int) -> str:
        text = show(id, _LONGEST_ID)
        return (
            numbered("row", [number])
            if id is None
            else tr("id {id}", id=text)
            if text.isdigit()
            else text
        )

    return list(map(name, ids, numbers.tolist()))
