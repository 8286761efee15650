"""What all sections draw on: the model, its score, and the rows by the names that users know."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.auto import Score
from nearkin.explain.text import show
from nearkin.plot.fitted import inspect
from nearkin.plot.key import Key, Look, sample

#: How many rows are explained to see which columns count.
_ROWS_FOR_INFLUENCE = 100
_LONGEST_ID = 24


class Study:
    """*Scored* rows are positions in the table that the score was taken on."""

    def __init__(
        self,
        model: Any,
        score: Score,
        X: Any,
        target: str | None,
        row_numbers: Any,
        training_row_numbers: Any,
    ) -> None:
        self.model, self.score, self.fitted = model, score, inspect(model)
        fitted = self.fitted
        self.target = target or fitted.target
        self.is_classifying = bool(fitted.classes)
        if self.is_classifying != (score.task == "classification"):
            raise ValueError(f"The score is of a {score.task}, but the model is not.")
        self._table = None if X is None else fitted.read(X)
        self.scores_own_rows = X is None
        n_rows = fitted.n_rows if self._table is None else self._table.height
        if score.rows.max() >= n_rows or not self._are_its_rows(n_rows):
            raise ValueError("The score is of other rows. Pass as X those that evaluate was given.")
        if X is None:
            row_numbers = training_row_numbers = (
                training_row_numbers if row_numbers is None else row_numbers
            )
        self._numbers = _numbering(row_numbers, n_rows)
        self._training_numbers = _numbering(training_row_numbers, fitted.n_rows)

        labels = list(dict.fromkeys([*fitted.classes, *score.labels]))
        self._class_numbers = {label: number for number, label in enumerate(labels)}
        self.key = Key(labels, fitted.targets) if labels else None

    def _are_its_rows(self, n_rows: int) -> bool:
        if self._table is not None:
            return self.score.n_rows == n_rows
        return bool(np.all(self.model_labels(self.score.rows) == self.score.actual))

    def model_labels(self, rows: np.ndarray) -> np.ndarray:
        """The labels or values of these training rows."""
        targets = self.fitted.targets[rows]
        return self.fitted.core.output_classes_[0][targets] if self.is_classifying else targets

    def scored(self, rows: np.ndarray) -> pl.DataFrame:
        return self.fitted.training(rows) if self._table is None else self._table[rows]

    def scored_names(self, rows: np.ndarray) -> list[str]:
        if self._table is None:
            return self.training_names(rows)
        return _names(self.fitted.ids(self._table[rows]), self._numbers[rows])

    def training_names(self, rows: np.ndarray) -> list[str]:
        return _names(self.fitted.training_ids(rows), self._training_numbers[rows])

    def look(self, label: Any) -> Look | None:
        """A class's colour and marker; None in regression."""
        if self.key is None:
            return None
        return self.key.looks[self.key.of_class[self._class_numbers[label]]]

    @cached_property
    def influence(self) -> dict[str, float]:
        """Each column's mean `ColumnPart.nearness`, largest first; empty if the metric has none."""
        totals: Counter[str] = Counter()
        rows = sample(self.fitted.n_rows, _ROWS_FOR_INFLUENCE)
        for explanation in self.fitted.explain_training(rows):
            if explanation.parts is not None:
                totals.update(dict(zip(explanation.names, explanation.parts[0], strict=True)))
        whole = totals.total()
        return {name: float(part / whole) for name, part in totals.most_common()} if whole else {}


def _numbering(given: Any, n_rows: int) -> np.ndarray:
    numbers = np.arange(1, n_rows + 1) if given is None else np.asarray(given)
    if numbers.shape != (n_rows,):
        raise ValueError(f"Expected {n_rows:,} row numbers, got shape {numbers.shape}.")
    return numbers


def _names(ids: list[Any] | None, numbers: np.ndarray) -> list[str]:
    def name(id: Any, number: int) -> str:
        text = show(id, _LONGEST_ID)
        return f"row {number}" if id is None else f"id {text}" if text.isdigit() else text

    return list(map(name, ids or [None] * len(numbers), numbers.tolist()))
