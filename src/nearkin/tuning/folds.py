"""Scoring candidates on one split."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.multiclass import type_of_target

from nearkin.estimators.learner import Detail
from nearkin.estimators.targets import as_labels, check_sample_weight, check_targets
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.formulas import Formula
from nearkin.tuning.pipelines import FittedFront
from nearkin.tuning.plan import Family, Member, Stranger
from nearkin.tuning.remembered import remembering
from nearkin.tuning.scoreboard import Log, Part
from nearkin.tuning.scorers import Scorer, as_number, routes_further
from nearkin.tuning.sweeps import bytes_per_query, sweep
from nearkin.voting import Rule

#: What the answers of several candidates to a whole fold may take at once.
_ANSWER_BYTES = 32 << 20


def score_fold(
    group: Family | Stranger,
    data: Dataset,
    split: tuple[np.ndarray, np.ndarray],
    scorers: list[Scorer],
    parts: Sequence[Part],
    log: Log,
) -> Log:
    columns = split[0] if get_tags(group.estimator).input_tags.pairwise else None
    train, test = (data.take(rows, columns) for rows in split)
    trials = [_Trial(part, test if part == "test" else train, scorers, log) for part in parts]
    if isinstance(group, Family):
        _score_family(group, train, trials, log)
        return log
    estimator = None
    with log.timing("fit", group.candidates), log.catching("fit", group.candidates):
        estimator = clone(group.estimator).fit(train.X, train.y, **train.fit_params)
    if estimator is not None:
        with log.timing("score", group.candidates):
            for trial in trials:
                trial.ask(scorers, estimator, group.candidates[0])
    return log


def _score_family(family: Family, train: Dataset, trials: list["_Trial"], log: Log) -> None:
    front = None
    with log.timing("fit", family.candidates), log.catching("fit", family.candidates):
        front = FittedFront(family.estimator, train)
    if front is None:
        return
    with log.timing("score", family.candidates):
        for trial in trials:
            trial.pass_through(front)
    for search in family.searches:
        model, candidates = None, [member.number for member in search.members]
        with log.timing("fit", candidates), log.catching("fit", candidates):
            model = front.fit_end(search.model)
        if model is not None:
            with log.timing("score", candidates):
                for trial in trials:
                    trial.score(front, model, search.members)


@dataclass
class _Trial:
    """Scores candidates on one part of a split.

    Formulas go first. Whatever they leave, for whatever reason, is put to the real scorer with a
    real estimator, so every error and warning is the one that the candidate would meet alone.
    """

    part: Part
    data: Dataset
    scorers: list[Scorer]
    log: Log
    transformed: Any = None

    def pass_through(self, front: FittedFront) -> None:
        with suppress(Exception):
            self.transformed = front.transform(self.data.X)

    def score(self, front: FittedFront, model: Any, members: list[Member]) -> None:
        rules = [member.rule for member in members]
        scores = np.full((len(self.scorers), len(members)), np.nan)
        if self.transformed is not None:
            with suppress(Exception):
                queries = model.check_queries(self.transformed)
                plain, model = model, remembering(model, queries, max(r.n_places for r in rules))
                formulas = self._formulas(front.followed_by(model), model)
                self._apply(formulas, plain, model, rules, scores)

        for scorer, row in zip(self.scorers, scores, strict=True):
            known = np.flatnonzero(~np.isnan(row))
            if candidates := [members[i].number for i in known]:
                self.log.scores.append((self.part, scorer.name, candidates, row[known]))
        for i in np.flatnonzero(np.isnan(scores).any(axis=0)):
            candidate = copy(model)
            vars(candidate).update(members[i].settings)
            left = [self.scorers[s] for s in np.flatnonzero(np.isnan(scores[:, i]))]
            self.ask(left, front.followed_by(candidate), members[i].number)

    def ask(self, scorers: list[Scorer], estimator: Any, candidate: int) -> None:
        for scorer in scorers:
            scores = {}
            with self.log.catching("score", [candidate]):
                scores = scorer(estimator, self.data)
            for name, score in scores.items():
                self.log.scores.append((self.part, name, [candidate], [as_number(score)]))

    def _formulas(self, estimator: Any, model: Any) -> dict[int, Formula]:
        """By position among the scorers."""
        formulas = {}
        for position, scorer in enumerate(self.scorers):
            params = self.data.score_params[scorer.name]
            formula = scorer.formula(model, params)
            if formula is not None and not routes_further(scorer, estimator, params):
                formulas[position] = formula
        return formulas

    def _apply(
        self,
        formulas: dict[int, Formula],
        plain: Any,
        remembered: Any,
        rules: list[Rule],
        scores: np.ndarray,
    ) -> None:
        if not formulas or (encoded := _encode(plain, self.data)) is None:
            return
        truth, class_numbers = encoded
        weights = [
            check_sample_weight(params.get("sample_weight"), len(truth))
            for params in self.data.score_params.values()
        ]
        if any(w is not None and not w.any() for w in weights):
            return
        if truth.ndim == 1 and len(np.union1d(class_numbers, truth)) > len(class_numbers):
            formulas = {s: f for s, f in formulas.items() if f.reads != "probabilities"}
        by_winners = all(formula.reads == "classes" for formula in formulas.values())
        detail: Detail = "winners" if by_winners else "tallies"
        rules = [rule for rule in rules if rule.k <= plain.searcher_.n_eligible]
        step = max(_ANSWER_BYTES // (len(truth) * bytes_per_query(plain, 1, detail)), 1)
        one_pass = step >= len(rules) and len(formulas) == len(self.scorers)
        answers = _answers(
            plain if one_pass else remembered,
            self.transformed,
            len(truth),
            [rules[start : start + step] for start in range(0, len(rules), step)],
            detail,
        )
        for i, (winners, tallies) in enumerate(answers):
            for position, formula in formulas.items():
                answer = class_numbers[winners] if formula.reads == "classes" else tallies
                scores[position, i] = formula.score(truth, answer, weights[position])


def _encode(model: Any, data: Dataset) -> tuple[np.ndarray, np.ndarray] | None:
    """The truth as formulas take it and the number of each of ``classes_``, if y is usual."""
    if not is_classifier(model):
        values = check_targets(data.y, data.n_rows)
        return values.reshape(data.n_rows, model.targets_.shape[1]), np.empty(0)
    labels = as_labels(data.y)
    if model.outputs_2d_ or labels.ndim != 1 or labels.dtype.kind != model.classes_.dtype.kind:
        return None
    classes, numbers = np.unique(np.concatenate([model.classes_, labels]), return_inverse=True)
    if not are_plain_classes(classes):
        return None
    return numbers[len(model.classes_) :], numbers[: len(model.classes_)]


def are_plain_classes(classes: np.ndarray) -> bool:
    """Whether scikit-learn's metrics take these labels."""
    if classes.dtype == object:
        return all(isinstance(label, str) for label in classes)
    return classes.dtype.kind in "biuU" or type_of_target(classes) in ("binary", "multiclass")


def _answers(
    model: Any, X: Any, n_rows: int, rule_sets: list[list[Rule]], detail: Detail
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The winners and the tallies of all rows, rule by rule."""
    n_columns = model.ballots_[0].table.n_columns if detail == "tallies" else 0
    for rules in rule_sets:
        winners = np.empty((len(rules), n_rows), np.int32)
        tallies = np.empty((len(rules), n_rows, n_columns))
        for which, (votes,) in sweep(model, X, rules, detail):
            if votes.winners.size:
                winners[:, which] = votes.winners
            if votes.tallies.size:
                tallies[:, which] = votes.tallies
        yield from zip(winners, tallies, strict=True)
