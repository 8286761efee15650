"""Leave-one-out from one search of the training set against itself.

Leaving a row out of the search is the same as refitting without it, except that

- "balanced" class weights depend on the class of the row, so each class votes with its own ballots;
- a row that is alone in its class takes the class with it, so such rows are really refitted.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from nearkin.estimators.learner import Detail
from nearkin.estimators.targets import check_sample_weight, class_weights
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.pipelines import is_pipeline
from nearkin.tuning.plan import Family, Search
from nearkin.tuning.row_scorers import make_row_scorer
from nearkin.tuning.scoreboard import Log, Scoreboard
from nearkin.tuning.scorers import Scorer
from nearkin.tuning.sweeps import Swept, bytes_per_query, sweep
from nearkin.voting import Ballots, Rule, Votes, class_ballots, count_votes, poll


def can_share(family: Family, scorers: list[Scorer]) -> bool:
    """A front, or a scorer that may look into the estimator, calls for a real fit per row."""
    return not is_pipeline(family.estimator) and all(
        scorer.given is None or scorer.reads_only_answers for scorer in scorers
    )


def score_left_out(
    search: Search,
    data: Dataset,
    scorers: list[Scorer],
    board: Scoreboard,
    advance: Callable[[int], None],
) -> list[tuple[Search, np.ndarray]]:
    """Enter a search's scores. Return the candidates that still need refits, and for which rows."""
    log, everyone = board.new_log(), np.arange(data.n_rows)
    with log.attempt("fit", search.candidates) as fit:
        model = clone(search.model).fit(data.X, data.y, **data.fit_params)
    if not fit.succeeded:
        board.add(log)
        advance(len(search.members) * data.n_rows)
        return []

    largest_k = model.searcher_.count_candidates(None)
    n_fitting = sum(member.rule.k <= largest_k for member in search.members)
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
    model: Any, search: Search, data: Dataset, scorers: list[Scorer], board: Scoreboard, log: Log
) -> Iterator[np.ndarray]:
    """Enter scores batch by batch, yielding the rows that were done."""
    row_scorers = {scorer.name: make_row_scorer(scorer, model, data, log) for scorer in scorers}
    by_tallies = any(scorer.reads_tallies for scorer in row_scorers.values())
    rules, usual = [member.rule for member in search.members], _usual_rows(model, data)
    for which, votes in _left_out_votes(model, rules, "tallies" if by_tallies else "winners"):
        rows = np.arange(data.n_rows)[which]
        if not usual[rows].all():
            rows, votes = rows[usual[rows]], [_of_queries(v, usual[rows]) for v in votes]
        for name, scorer in row_scorers.items():
            scores = scorer.score(rows, votes, search.candidates)
            board.write("test", name, search.candidates, rows, scores)
        yield rows


def _usual_rows(model: Any, data: Dataset) -> np.ndarray:
    """The rows that the one search can stand in for."""
    usual = np.ones(data.n_rows, np.bool_)
    if is_classifier(model):
        for labels in model.targets_.T:
            usual &= np.bincount(labels)[labels] > 1
    for params in data.score_params.values():
        weights = check_sample_weight(params.get("sample_weight"), data.n_rows)
        if weights is not None:  # what a score of no weight comes to is the scorer's business
            usual &= weights > 0
    return usual


def _of_queries(votes: Votes, which: np.ndarray) -> Votes:
    return votes._replace(winners=votes.winners[:, which], tallies=votes.tallies[:, which])


def _left_out_votes(model: Any, rules: list[Rule], detail: Detail) -> Iterator[Swept]:
    chosen = getattr(model, "class_weight", None)
    if "balanced" not in (chosen if isinstance(chosen, list) else [chosen]):
        yield from sweep(model, None, rules, detail)
        return
    given, ties, n_jobs = model.sample_weight_, model.ties, model.n_jobs
    weights = np.ones(model.n_samples_fit_) if given is None else given
    # Rows of one kind leave the same class counts behind. A row of weight 0 was never counted.
    kinds = np.unique(np.c_[model.targets_, weights > 0], axis=0, return_inverse=True)[1].ravel()
    extra_bytes = bytes_per_query(model, len(rules), detail)
    for near in poll(model.searcher_, None, rules, ties, n_jobs, extra_bytes):
        present = kinds[near.queries]
        for kind in np.unique(present):
            some = near.select(present == kind)
            ballots = _ballots_without(model, weights, some.positions()[0])
            yield some.queries, [count_votes(some, b, rules, ties, detail, n_jobs) for b in ballots]


def _ballots_without(model: Any, weights: np.ndarray, row: int) -> list[Ballots]:
    """Every row's ballot, under the class weights of a fit that lacks this row."""
    counted = weights > 0
    counted[row] = False
    outputs = list(zip(model.output_classes_, model.targets_.T, strict=True))
    counts = [np.bincount(labels[counted], minlength=len(classes)) for classes, labels in outputs]
    per_class = class_weights(model.class_weight, model.output_classes_, counts)
    for factors, (_, labels) in zip(per_class, outputs, strict=True):
        weights = weights * factors[labels]
    crowds = model.searcher_.crowds
    return [class_ballots(labels, len(classes), weights, crowds) for classes, labels in outputs]
