"""Gathering the predictions of one model, or of one per fold, into a `Score`."""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.auto.answers import EMPTY_ROW, Answers, Assessment
from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.scores import Mistake, Predictions, Score, score_classes, score_values
from nearkin.estimators.inputs import naming_columns

_MOST_MISTAKES = 20
_MOST_NEIGHBORS = 5


class Exam:
    def __init__(self) -> None:
        self._parts: list[Predictions] = []
        self._mistakes: list[tuple[float, Mistake]] = []
        self.n_empty = self.n_far = self.n_familiar = 0

    def take(
        self,
        model: Any,
        queries: Any,
        actual: np.ndarray,
        rows: np.ndarray,
        training_rows: np.ndarray,
        guess: np.ndarray,
    ) -> None:
        """Have a model predict. ``rows`` and ``training_rows`` are the numbers to report."""
        said = _assess(model, queries)
        guessed = np.repeat(guess, len(rows))
        part = Predictions(rows, actual, said.predictions, said.confidence, guessed)
        self._parts.append(part)
        self.n_empty += int(said.empty.sum())
        self.n_far += int(said.far.sum())
        self.n_familiar += int((said.nearest == 0).sum())

        if said.confidence is None:
            badness = np.abs(said.predictions - actual)
        else:
            badness = said.confidence * (said.predictions != actual)
        badness[said.empty] = 0
        worst = np.argsort(-badness, kind="stable")[
            : min(_MOST_MISTAKES, np.count_nonzero(badness))
        ]
        if len(worst):
            distances, neighbors = _nearest_rows(model, queries[worst])
            for i, apart, near in zip(worst, distances, training_rows[neighbors], strict=True):
                self._mistakes.append((badness[i], _mistake(part, i, near, apart)))

    def grade(self, clusters: np.ndarray, method: str) -> Score:
        """``clusters`` has a number for each row of the table; see `intervals`."""
        by_row = np.argsort(np.concatenate([part.rows for part in self._parts]), kind="stable")
        joined: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)[by_row]
            for arrays in zip(*self._parts, strict=True)
        ]
        held_out = Predictions(*joined)
        summarise = score_values if held_out.confidence is None else score_classes
        self._mistakes.sort(key=lambda pair: -pair[0])
        notes = [f"Rows scored with the baseline's answer, because {EMPTY_ROW}: {self.n_empty:,}."]
        return replace(
            summarise(held_out, clusters[held_out.rows]),
            method=method,
            mistakes=[mistake for _, mistake in self._mistakes[:_MOST_MISTAKES]],
            notes=notes if self.n_empty else [],
        )


def _assess(model: Any, queries: Any) -> Assessment:
    if isinstance(model, AutoKNeighbors):
        return model.assess(queries, with_proba=False)
    n_rows = queries.shape[0]
    answers = Answers(model, n_rows, with_proba=False)
    with naming_columns(model):
        answers.ask(queries, slice(0, n_rows))
    return answers.assessment(*np.zeros((2, n_rows), np.bool_))


def _nearest_rows(model: Any, queries: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(model, AutoKNeighbors):
        model, queries = model.estimator_, model.embed(queries)
    k = min(_MOST_NEIGHBORS, model.searcher_.n_eligible)
    return model.searcher_.kneighbors(queries, k, model.n_jobs)


def _mistake(part: Predictions, i: int, neighbors: np.ndarray, distances: np.ndarray) -> Mistake:
    confidence = None if part.confidence is None else float(part.confidence[i])
    actual, predicted = part.actual.item(i), part.predicted.item(i)
    return Mistake(int(part.rows[i]), actual, predicted, confidence, neighbors, distances)
