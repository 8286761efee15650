"""Scoring candidates on one split."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from nearkin.tuning.bulk import score_in_bulk
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.pipelines import FittedPreprocessing
from nearkin.tuning.plan import CandidateGroup, OtherEstimator, SharedSearch, Work
from nearkin.tuning.remembered import remembering
from nearkin.tuning.scoreboard import Log, Part
from nearkin.tuning.scorers import Scorer, as_number

#: The rows that train, and the rows that test.
Split = tuple[np.ndarray, np.ndarray]


def score_fold(
    work: Work,
    data: Dataset,
    split: Split,
    scorers: list[Scorer],
    parts: Sequence[Part],
    log: Log,
) -> Iterator[int]:
    """Write a work's scores in the log, yielding the number of candidates done at each step."""
    train, test = split
    take = partial(
        data.take, columns=train if get_tags(work.estimator).input_tags.pairwise else None
    )
    rows = {"train": train, "test": test}
    evaluators = [_Evaluator(part, partial(take, rows[part]), scorers, log) for part in parts]
    if isinstance(work, CandidateGroup):
        yield from _score_group(work, take(train), evaluators, log)
    else:
        _score_other(work, take(train), evaluators, log)
        yield 1


def _score_other(
    other: OtherEstimator, train: Dataset, evaluators: list["_Evaluator"], log: Log
) -> None:
    with log.attempt("fit", other.candidates) as fit:
        estimator = clone(other.estimator).fit(train.X, train.y, **train.fit_params)
    if fit.succeeded:
        for evaluator in evaluators:
            for scorer in evaluator.scorers:
                evaluator.ask(scorer, estimator, evaluator.take(), other.candidates[0])


def _score_group(
    group: CandidateGroup, train: Dataset, evaluators: list["_Evaluator"], log: Log
) -> Iterator[int]:
    with log.attempt("fit", group.candidates) as fit:
        preprocessing = FittedPreprocessing(group.estimator, train)
    if not fit.succeeded:
        yield len(group.candidates)
        return
    for evaluator in evaluators:
        evaluator.pass_through(preprocessing, group.candidates)
    for search in group.searches:
        with log.attempt("fit", search.candidates) as fit:
            model = preprocessing.fit_end(search.model)
        if fit.succeeded:
            for evaluator in evaluators:
                evaluator.score(preprocessing, model, search)
        yield len(search.members)


class _Evaluator:
    """One part of a split, on which candidates are scored.

    Formulas go first. Whatever they leave, for whatever reason, is put to the real scorer with a
    real estimator, so every error and warning is the one that the candidate would meet alone.
    """

    def __init__(
        self, part: Part, take: Callable[[], Dataset], scorers: list[Scorer], log: Log
    ) -> None:
        #: Makes a new copy of the rows, since a step or a scorer may work on them in place.
        self.take = take
        self.scorers, self._part, self._log = scorers, part, log
        self._transformed: Dataset | None = None

    def pass_through(self, preprocessing: FittedPreprocessing, candidates: list[int]) -> None:
        data = self.take()
        with self._log.timing("score", candidates), suppress(Exception):
            self._transformed = data._replace(X=preprocessing.transform(data.X))

    def score(self, preprocessing: FittedPreprocessing, model: Any, search: SharedSearch) -> None:
        candidates, rules, members = search.candidates, search.rules, search.members
        scores = np.full((len(self.scorers), len(members)), np.nan)
        if (data := self._transformed) is not None:
            with self._log.timing("score", candidates), suppress(Exception):
                whole = preprocessing.followed_by(model)
                formulas = [s.formula(whole, data.score_params[s.name]) for s in self.scorers]
                queries = model.model_.queries(data.X)
                plain, model = model, remembering(model, queries, rules)
                scores = score_in_bulk(formulas, plain, model.model_, queries, rules, data)

        for scorer, row in zip(self.scorers, scores, strict=True):
            known = ~np.isnan(row)
            self._log.write(self._part, scorer.name, np.compress(known, candidates), row[known])
            for i in np.flatnonzero(~known):
                end = copy(model)
                vars(end).update(members[i].settings)
                if scorer.reads_only_answers and data is not None:
                    self.ask(scorer, end, data, candidates[i])
                else:
                    self.ask(scorer, preprocessing.followed_by(end), self.take(), candidates[i])

    def ask(self, scorer: Scorer, estimator: Any, data: Dataset, candidate: int) -> None:
        with self._log.attempt("score", [candidate]) as scoring:
            scores = scorer(estimator, data)
        if scoring.succeeded:
            for name, score in scores.items():
                self._log.write(self._part, name, [candidate], [as_number(score)])
