"""Leave-one-out from one search of the training set against itself.

Leaving a row out of the search is the same as refitting without it, except that

- "balanced" class weights depend on the class of the row, so each class gets a vote of its own;
- a row that is alone in its class takes the class with it, so such rows are really refitted.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from nearkin.core import Detail, Model, Rule, Votes
from nearkin.core.labels import check_sample_weight
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.pipelines import is_pipeline
from nearkin.tuning.plan import CandidateGroup, SharedSearch
from nearkin.tuning.row_scorers import make_row_scorer
from nearkin.tuning.scoreboard import Log, Scoreboard
from nearkin.tuning.scorers import Scorer


def can_share(group: CandidateGroup, scorers: list[Scorer]) -> bool:
    """Preprocessing, or a scorer that may look into the estimator, calls for a real fit per row."""
    return not is_pipeline(group.estimator) and all(
        scorer.given is None or scorer.reads_only_answers for scorer in scorers
    )


def score_left_out(
    search: SharedSearch,
    data: Dataset,
    scorers: list[Scorer],
    board: Scoreboard,
    advance: Callable[[int], None],
) -> list[tuple[SharedSearch, np.ndarray]]:
    """Enter a search's scores. Return the candidates that still need refits, and for which rows."""
    log, everyone = board.new_log(), np.arange(data.n_rows)
    with log.attempt("fit", search.candidates) as fit:
        model = clone(search.model).fit(data.X, data.y, **data.fit_params)
    if not fit.succeeded:
        board.add(log)
        advance(len(search.members) * data.n_rows)
        return []

    largest_k = model.model_.searcher.n_eligible - 1
    n_fitting = sum(rule.k <= largest_k for rule in search.rules)
    fitting = search._replace(members=search.members[:n_fitting])
    too_large = search._replace(members=search.members[n_fitting:])
    done = np.zeros(data.n_rows, np.bool_)
    if fitting.members:
        # If some rule fails on some row, only the refits can say which, and score the rest.
        leave_to_refits = nullcontext() if board.raises else suppress(Exception)
        with log.timing("score", fitting.candidates), leave_to_refits:
            for rows in _score_batches(model, fitting, data, scorers, board, log):
                done[rows] = True
                advance(n_fitting * len(rows))
    board.add(log)
    left = (too_large, everyone), (fitting, everyone[~done])
    return [(some, rows) for some, rows in left if some.members]


def _score_batches(
    model: Any,
    search: SharedSearch,
    data: Dataset,
    scorers: list[Scorer],
    board: Scoreboard,
    log: Log,
) -> Iterator[np.ndarray]:
    """Enter scores batch by batch, yielding the rows that were done."""
    row_scorers = {scorer.name: make_row_scorer(scorer, model, data, log) for scorer in scorers}
    by_tallies = any(scorer.reads_tallies for scorer in row_scorers.values())
    rules, usual = search.rules, _usual_rows(model.model_, data)
    for rows, votes in _left_out_votes(model, rules, "tallies" if by_tallies else "winners"):
        if not usual[rows].all():
            rows, votes = rows[usual[rows]], [_of_queries(v, usual[rows]) for v in votes]
        for name, scorer in row_scorers.items():
            scores = scorer.score(rows, votes, search.candidates)
            board.write("test", name, search.candidates, rows, scores)
        yield rows


def _usual_rows(model: Model, data: Dataset) -> np.ndarray:
    """The rows that the one search can stand in for."""
    usual = np.ones(data.n_rows, np.bool_)
    for _, labels in model.targets.outputs:
        usual &= np.bincount(labels)[labels] > 1
    for params in data.score_params.values():
        weights = check_sample_weight(params.get("sample_weight"), data.n_rows)
        if weights is not None:  # what a score of no weight comes to is the scorer's business
            usual &= weights > 0
    return usual


def _of_queries(votes: Votes, which: np.ndarray) -> Votes:
    return votes._replace(winners=votes.winners[:, which], tallies=votes.tallies[:, which])


def _left_out_votes(
    estimator: Any, rules: list[Rule], detail: Detail
) -> Iterator[tuple[np.ndarray, list[Votes]]]:
    """Batches of training rows, with the votes of the others."""
    for model, rows in _models_without(estimator.model_, getattr(estimator, "class_weight", None)):
        queries = model.searcher.left_out(rows)
        for near, votes in model.vote(queries, rules, detail, estimator.n_jobs):
            yield near.positions() if rows is None else rows[near.queries], votes


def _models_without(model: Model, class_weight: Any) -> Iterator[tuple[Model, np.ndarray | None]]:
    """Sets of rows (None for all), each with the class weights of a fit that lacks one of them."""
    if "balanced" not in (class_weight if isinstance(class_weight, list) else [class_weight]):
        yield model, None
        return
    targets = model.targets
    # Rows of one kind leave the same class counts behind. A row of weight 0 was never counted.
    kinds = np.c_[targets.values, targets.sample_weights > 0]
    numbers = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
    for rows in np.split(np.argsort(numbers), np.cumsum(np.bincount(numbers))[:-1]):
        totals = targets.totals(without=rows[0])
        yield replace(model, targets=targets.weighted(class_weight, totals)), rows
