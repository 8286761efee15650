"""All that one search says about some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.search import Matrix

EMPTY_ROW = "every cell that the model uses is empty"


@dataclass(frozen=True, eq=False)
class Assessment:
    """Predictions with their caveats, each an array with an item per row."""

    predictions: np.ndarray
    #: Each class's share of the vote, if it was asked for, and the winner's. None in regression.
    proba: np.ndarray | None
    confidence: np.ndarray | None
    #: The distance to the nearest training row.
    nearest: np.ndarray
    #: Unlike any training row, so that the prediction deserves no trust.
    far: np.ndarray
    #: With nothing to predict from. The answer there is only the commonest class, or the mean.
    empty: np.ndarray


class Answers:
    """Collects a plain model's votes, batch by batch."""

    def __init__(self, model: Any, n_rows: int, with_proba: bool) -> None:
        self._model = model
        ballots = model.ballots_[0]
        self._classifying = ballots.elects
        self._winners = np.zeros(n_rows, np.int32)
        self._highest = np.empty(n_rows)  # the winner's share, or a regression's only tally
        with_proba = with_proba and self._classifying
        self._proba = np.empty((n_rows, ballots.table.n_columns)) if with_proba else None
        self.nearest = np.empty(n_rows)

    def ask(self, points: Matrix, batch: slice) -> None:
        for near, (votes,) in self._model.vote(points, "tallies"):
            rows = batch.start + near.positions()
            self.nearest[rows] = near.distances[:, 0]
            self._record(rows, votes.tallies[0])

    def guess(self, rows: np.ndarray) -> None:
        """Answer for these rows (a mask) as if all training rows voted alike."""
        if rows.any():
            targets = np.sort(self._model.targets_[:, 0])
            tally = np.bincount(targets) if self._classifying else targets.sum(keepdims=True)
            self._record(rows, tally[None] / len(targets))
            self.nearest[rows] = np.nan

    def _record(self, rows: np.ndarray, tallies: np.ndarray) -> None:
        self._winners[rows], self._highest[rows] = tallies.argmax(axis=1), tallies.max(axis=1)
        if self._proba is not None:
            self._proba[rows] = tallies

    def assessment(self, far: np.ndarray, empty: np.ndarray) -> Assessment:
        if not self._classifying:
            return Assessment(self._highest, None, None, self.nearest, far, empty)
        predictions = self._model.classes_[self._winners]
        return Assessment(predictions, self._proba, self._highest, self.nearest, far, empty)
