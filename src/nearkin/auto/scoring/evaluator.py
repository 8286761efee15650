"""Gathering the predictions of one model, or of one per fold, into a `Score`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.auto.scoring.cost_score import cost_of
from nearkin.auto.scoring.scores import (
    Mistake,
    Predictions,
    Score,
    score_classes,
    score_values,
    with_probabilities,
)
from nearkin.core import Costs, Queries
from nearkin.core.labels import unite_classes
from nearkin.core.neighbor_list import NeighborList
from nearkin.explain import Rows, View
from nearkin.explain.flags import EMPTY_ROW, FlagCounts, no_match

_MOST_MISTAKES = 20
_MOST_NEIGHBORS = 5
_COVERAGE = 0.9
#: Rows times classes, of one model. Beyond it, a score goes without probabilities.
_MOST_PROBABILITIES = 1 << 23


class Evaluator:
    def __init__(
        self,
        costs: Costs | None = None,
        classes: Sequence[np.ndarray] = (),
        groups: np.ndarray | None = None,
    ) -> None:
        """``classes`` are those that ``costs`` refers to, as a list of one array."""
        self._prices = None if costs is None else (classes[0], costs.table(classes))
        self._groups = groups
        self._bounds: list[np.ndarray] = []
        self._parts: list[Predictions] = []
        self._mistakes: list[tuple[float, Mistake]] = []
        self._unanswered: Counter[str] = Counter()
        self.n_far = self.n_familiar = 0
        self.odd_cells = FlagCounts()
        self._probabilities: list[tuple[np.ndarray, np.ndarray]] = []

    def add(
        self,
        view: View,
        queries: Rows,
        actual: np.ndarray,
        rows: np.ndarray,
        training_rows: np.ndarray,
        guess: np.ndarray,
    ) -> None:
        """Have a model predict. ``rows`` and ``training_rows`` are the numbers to report."""
        said = view.assess(queries, len(rows) * len(view.classes) <= _MOST_PROBABILITIES)
        if said.proba is not None:
            self._probabilities.append((view.model.targets.classes[0], said.proba))
        if view.held_out and view.held_out.can_give(_COVERAGE):
            self._bounds.append(view.interval(queries, said, _COVERAGE))
        self.odd_cells.add((f for f in said.flags if f.column and f.kind != "unmatched"), rows)
        guessed = np.repeat(guess, len(rows))
        self._parts.append(Predictions(rows, actual, said.predictions, said.confidence, guessed))
        for flag in said.flags:
            if flag.kind in ("empty", "unmatched"):
                cause = EMPTY_ROW if flag.kind == "empty" else no_match(flag.column)
                self._unanswered[cause] += len(flag.rows)
        self.n_far += int(said.far.sum())
        self.n_familiar += sum(len(flag.rows) for flag in said.flags if flag.kind == "trained")

        if said.confidence is None:
            badness = np.abs(said.predictions - actual)
        else:
            badness = said.confidence * (said.predictions != actual)
        badness[said.empty | np.isnan(badness)] = 0
        n_listed = min(_MOST_MISTAKES, np.count_nonzero(badness))
        worst = np.argsort(-badness, kind="stable")[:n_listed]
        for place, near in _first_neighbors(view, queries.take(worst)) if n_listed else ():
            i = worst[place]
            confidence = None if said.confidence is None else float(said.confidence[i])
            answer = actual.item(i), said.predictions.item(i), confidence
            neighbors = training_rows[near.ids], near.distances, near.shares
            self._mistakes.append((badness[i], Mistake(int(rows[i]), *answer, *neighbors)))

    def score(self, clusters: np.ndarray, method: str, weights: np.ndarray | None = None) -> Score:
        """``clusters`` (see `intervals`) and ``weights`` are for each row of the table."""
        by_row = np.argsort(np.concatenate([part.rows for part in self._parts]), kind="stable")
        joined: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)[by_row]
            for arrays in zip(*self._parts, strict=True)
        ]
        held_out = Predictions(*joined)
        summarise = score_values if held_out.confidence is None else score_classes
        self._mistakes.sort(key=lambda pair: (-pair[0], pair[1].row))
        notes = [
            f"Rows scored with the baseline's answer, because {cause}: {n_rows:,}."
            for cause, n_rows in self._unanswered.items()
        ]
        clusters = clusters[held_out.rows]
        weights = None if weights is None else weights[held_out.rows]
        score = summarise(held_out, clusters, weights)
        if self._prices:
            cost = cost_of(score.actual, score.predicted, *self._prices, clusters, weights)
            score = replace(score, cost=cost)
        if len(self._bounds) == len(self._parts):
            score = replace(score, bounds=np.concatenate(self._bounds)[by_row])
        if len(self._probabilities) == len(self._parts):
            classes, proba = self._joined_probabilities()
            score = with_probabilities(score, classes, proba[by_row], clusters)
        return replace(
            score,
            method=method,
            groups=self._groups,
            mistakes=[mistake for _, mistake in self._mistakes[:_MOST_MISTAKES]],
            notes=notes,
        )

    def _joined_probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """A fold's model may lack a class, which then has probability 0."""
        classes, columns = unite_classes(*(own for own, _ in self._probabilities))
        blocks = [np.zeros((len(proba), len(classes))) for _, proba in self._probabilities]
        for block, own, (_, proba) in zip(blocks, columns, self._probabilities, strict=True):
            block[:, own] = proba
        return classes, np.concatenate(blocks)


def _first_neighbors(view: View, rows: Rows) -> Iterator[tuple[int, NeighborList]]:
    """Each row's position, and the first few of the neighbours that vote on it."""
    for near, (votes,) in view.model.vote(Queries(rows.points), [view.rule], "shares", view.n_jobs):
        lists = NeighborList.each(view.model, near, votes.place_shares)
        for query, own in zip(near.positions().tolist(), lists, strict=True):
            yield query, own.voting(view.rule).split(_MOST_NEIGHBORS)[0]
