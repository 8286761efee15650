"""Gathering the predictions of one model, or of one per fold, into a `Score`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.auto.answers import EMPTY_ROW, Answers, Assessment
from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.scores import Mistake, Predictions, Score, score_classes, score_values
from nearkin.estimators.inputs import naming_columns
from nearkin.explain.roll import Roll, split, with_places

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
        for place, near, shares in _nearest_voters(model, queries[worst]) if len(worst) else ():
            i = worst[place]
            mistake = Mistake(
                int(rows[i]),
                actual.item(i),
                said.predictions.item(i),
                None if said.confidence is None else float(said.confidence[i]),
                training_rows[near.voters],
                near.distances,
                shares,
            )
            self._mistakes.append((badness[i], mistake))

    def grade(self, clusters: np.ndarray, method: str) -> Score:
        """``clusters`` has a number for each row of the table; see `intervals`."""
        by_row = np.argsort(np.concatenate([part.rows for part in self._parts]), kind="stable")
        joined: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)[by_row]
            for arrays in zip(*self._parts, strict=True)
        ]
        held_out = Predictions(*joined)
        summarise = score_values if held_out.confidence is None else score_classes
        self._mistakes.sort(key=lambda pair: (-pair[0], pair[1].row))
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


def _nearest_voters(model: Any, queries: Any) -> Iterator[tuple[int, Roll, np.ndarray]]:
    """Each query's position, its first few voters, and their shares of the vote."""
    if isinstance(model, AutoKNeighbors):
        model, queries = model.estimator_, model.embed(queries)
    ballots, k = model.ballots_[0], model.voting_rule().k
    for near, (votes,) in model.vote(queries, "shares"):
        for i, query in enumerate(near.positions().tolist()):
            roll = with_places(Roll.of(near, i, votes.place_shares[i]), ballots, k, model.ties)
            listed = split(roll, model.searcher_, ballots, k)[0].select(slice(_MOST_NEIGHBORS))
            yield query, listed, listed.place_shares * ballots.turnout(listed.voters)
