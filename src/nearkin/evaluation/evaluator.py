"""Gathering the predictions of one model, or of one per fold, into a `Score`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.columns import as_known, read_y
from nearkin.core import Costs
from nearkin.core.labels import number_classes, plain_values, unite_classes
from nearkin.core.neighbor_list import NeighborList
from nearkin.evaluation.cost_score import cost_of
from nearkin.evaluation.score import Mistake, Predictions, Score
from nearkin.evaluation.scoring import score_classes, score_values, with_probabilities, with_rival
from nearkin.language import tr
from nearkin.messages import Message, Note, Splitting
from nearkin.prediction import Assessment, FlagCounts, Predictor, Rows, mask_of
from nearkin.text import quoted

#: As many mistakes, and neighbours of each, as a reader of the report will look through.
_MOST_MISTAKES, _MOST_NEIGHBORS = 20, 5
#: A score says how often the prediction intervals of this usual level held.
_COVERAGE = 0.9
#: Rows times classes, of one model. Beyond it, a score goes without probabilities.
_MOST_PROBABILITIES = 1 << 23


def score_model(
    predictor: Predictor, X: Any, y: Any, rivals: Callable[[Rows], Mapping[str, np.ndarray]]
) -> Score:
    """Score a fitted model on a labelled table, beside the answers that ``rivals`` gives for it."""
    targets = predictor.model.targets
    if targets.values.shape[1] > 1:
        raise ValueError(tr("evaluate takes a model with one output."))
    queries, classifying = predictor.training.read(X), bool(targets.classes)
    if (n_rows := len(queries)) == 0:
        raise ValueError(tr("There are no rows to score."))
    actual, rows = read_y(y, n_rows, classifying, predictor.target_format)[0], np.arange(n_rows)
    if classifying:
        actual = as_known(actual, targets.classes[0])
        _check_any_known(actual, targets.classes[0])

    evaluator = Evaluator(predictor.rule.costs, targets.classes)
    guess = best_guess(targets.as_given().ravel(), classifying, targets.sample_weight)
    if (usual := targets.usual) is not None:
        guess = targets.classes[0][[usual.argmax()]] if classifying else usual
    assessed = evaluator.add(predictor, queries, actual, rows, np.arange(predictor.n_rows), guess)
    evaluator.add_rivals(rivals(queries))
    score = evaluator.score(rows, Splitting.ROWS(n=n_rows))

    notes, known = score.remarks, set(targets.classes[0].tolist() if classifying else ())
    if unseen := {each.label: each.n_rows for each in score.per_class if each.label not in known}:
        notes.append(Note.UNSEEN_LABELS(n=sum(unseen.values()), labels=list(unseen)))
    odd_cells = (flag for flag in assessed.flags if flag.column and flag.kind != "unmatched")
    notes += FlagCounts().add(odd_cells, rows).notes()
    trained = mask_of(assessed.flags, n_rows, "trained")
    for note, mask in ((Note.SCORED_FAR, assessed.far), (Note.SCORED_TRAINING_ROWS, trained)):
        notes += [note(n=int(mask.sum()))] if mask.any() else []
    return score


def best_guess(y: np.ndarray, classifying: bool, weights: np.ndarray | None = None) -> np.ndarray:
    """The best answer without a look at the columns, as an array of one item."""
    if not classifying:
        terms = y / len(y) if weights is None else y * (weights / weights.sum())
        return np.sort(terms).sum(keepdims=True)  # sorted, so that row order changes no bit
    classes, numbers = number_classes(y)
    return classes[[np.bincount(numbers, weights).argmax()]]


def _check_any_known(labels: np.ndarray, classes: np.ndarray) -> None:
    given = dict.fromkeys(labels.tolist())
    if given.keys().isdisjoint(classes.tolist()):
        raise ValueError(
            tr(
                "None of the labels is one of the model's: they are {given}, and the model has "
                "{known}. Spell them alike, or name the right target.",
                given=quoted(given, 5),
                known=quoted(classes.tolist(), 5),
            )
        )


class Evaluator:
    """Takes the predictions of one model after another, and then gives their score."""

    def __init__(
        self,
        costs: Costs | None = None,
        classes: Sequence[np.ndarray] = (),
        groups: np.ndarray | None = None,
    ) -> None:
        """``classes`` are those that ``costs`` refers to, as a list of one array."""
        self._prices = None if costs is None else (classes[0], costs.table(classes))
        self._groups = groups
        self._are_known: list[np.ndarray] = []
        self._bounds: list[np.ndarray] = []
        self._parts: list[Predictions] = []
        self._mistakes: list[tuple[float, Mistake]] = []
        self._unanswered: Counter[tuple[Note, str]] = Counter()
        self._probabilities: list[tuple[np.ndarray, np.ndarray]] = []
        self._rivals: defaultdict[str, list[np.ndarray]] = defaultdict(list)

    def add_answers(
        self, answers: Predictions, classes: np.ndarray | None, proba: np.ndarray | None
    ) -> None:
        """Take any model's predictions, and the probabilities of its ``classes`` if it has them."""
        self._parts.append(answers)
        if classes is not None and proba is not None:
            self._probabilities.append((classes, proba))
            known = set(plain_values(classes))
            self._are_known.append(np.array([x in known for x in plain_values(answers.actual)]))

    def add_rivals(self, answers: Mapping[str, np.ndarray]) -> None:
        """Take the rivals' answers for the rows that were added last."""
        for name, values in answers.items():
            self._rivals[name].append(values)

    def add(
        self,
        predictor: Predictor,
        queries: Rows,
        actual: np.ndarray,
        rows: np.ndarray,
        training_rows: np.ndarray,
        guess: np.ndarray,
    ) -> Assessment:
        """Have a model predict. ``rows`` and ``training_rows`` are the row numbers to report."""
        assessed = predictor.assess(
            queries, len(rows) * len(predictor.classes) <= _MOST_PROBABILITIES
        )
        if predictor.held_out and predictor.held_out.can_give(_COVERAGE):
            self._bounds.append(predictor.interval(queries, assessed, _COVERAGE))
        guessed = np.repeat(guess, len(rows))
        answers = Predictions(rows, actual, assessed.predictions, assessed.confidence, guessed)
        self.add_answers(answers, next(iter(predictor.model.targets.classes), None), assessed.proba)
        for flag in assessed.flags:
            if flag.kind in ("empty", "unmatched"):
                note = Note.SCORED_EMPTY if flag.kind == "empty" else Note.SCORED_UNMATCHED
                self._unanswered[note, flag.column] += len(flag.rows)

        if assessed.confidence is None:
            badness = np.abs(assessed.predictions - actual)
        else:
            badness = assessed.confidence * (assessed.predictions != actual)
        badness[assessed.empty | np.isnan(badness)] = 0
        n_listed = min(_MOST_MISTAKES, np.count_nonzero(badness))
        worst = np.argsort(-badness, kind="stable")[:n_listed]
        for place, near in _first_neighbors(predictor, queries.take(worst)) if n_listed else ():
            i = worst[place]
            confidence = None if assessed.confidence is None else float(assessed.confidence[i])
            answer = actual.item(i), assessed.predictions.item(i), confidence
            neighbors = training_rows[near.ids], near.distances, near.shares
            self._mistakes.append((badness[i], Mistake(int(rows[i]), *answer, *neighbors)))
        return assessed

    def score(
        self, clusters: np.ndarray, splitting: Message, weights: np.ndarray | None = None
    ) -> Score:
        """``clusters`` (see `confidence`) and ``weights`` are for each row of the table."""
        by_row = np.argsort(np.concatenate([part.rows for part in self._parts]), kind="stable")
        joined: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)[by_row]
            for arrays in zip(*self._parts, strict=True)
        ]
        held_out = Predictions(*joined)
        summarise = score_values if held_out.confidence is None else score_classes
        self._mistakes.sort(key=lambda pair: (-pair[0], pair[1].row))
        notes = [note(column=column, n=n) for (note, column), n in self._unanswered.items()]
        clusters = clusters[held_out.rows]
        weights = None if weights is None else weights[held_out.rows]
        score = summarise(held_out, clusters, weights)
        if self._prices:
            cost = cost_of(score.actual, score.predicted, *self._prices, clusters, weights)
            score = replace(score, cost=cost)
        # Along time the clusters are a few periods, too few to show that any rival is better.
        subjects = held_out.rows if self._groups is None else self._groups[held_out.rows]
        for name, parts in self._rivals.items():
            if len(parts) == len(self._parts):
                score = with_rival(score, name, np.concatenate(parts)[by_row], subjects)
        if len(self._bounds) == len(self._parts):
            score = replace(score, bounds=np.concatenate(self._bounds)[by_row])
        if len(self._probabilities) == len(self._parts):
            classes, proba = self._joined_probabilities()
            is_known = np.concatenate(self._are_known)[by_row]
            score = with_probabilities(score, classes, proba[by_row], clusters, is_known)
        return replace(
            score,
            splitting=splitting,
            groups=self._groups,
            mistakes=[mistake for _, mistake in self._mistakes[:_MOST_MISTAKES]],
            remarks=notes,
        )

    def _joined_probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """A fold's model may lack a class, which then has probability 0."""
        classes, columns = unite_classes(*(classes for classes, _ in self._probabilities))
        blocks = [np.zeros((len(proba), len(classes))) for _, proba in self._probabilities]
        for block, places, (_, proba) in zip(blocks, columns, self._probabilities, strict=True):
            block[:, places] = proba
        return classes, np.concatenate(blocks)


def _first_neighbors(predictor: Predictor, rows: Rows) -> Iterator[tuple[int, NeighborList]]:
    """Each row's position, and the first few of the neighbours that vote on it."""
    for near, (votes,) in predictor.model.vote(
        rows.queries, [predictor.rule], "shares", predictor.n_jobs
    ):
        lists = NeighborList.each(predictor.model, near, votes.place_shares)
        for query, listed in zip(near.positions().tolist(), lists, strict=True):
            yield query, listed.voting(predictor.rule).split(_MOST_NEIGHBORS)[0]
