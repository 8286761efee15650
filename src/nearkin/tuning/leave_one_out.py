"""Leave-one-out from one search of the training set against itself.

Leaving a row out of the search is the same as refitting without it, except that

- "balanced" class weights depend on the class of the row, so each class votes with its own ballots;
- a row that is alone in its class takes the class with it, so such rows are really refitted.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from nearkin.estimators.learner import Detail
from nearkin.estimators.targets import check_sample_weight, class_weights
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.folds import are_plain_classes
from nearkin.tuning.formulas import Formula
from nearkin.tuning.pipelines import is_pipeline
from nearkin.tuning.plan import Family, Search
from nearkin.tuning.replay import RowScorer
from nearkin.tuning.scoreboard import Log, Scoreboard
from nearkin.tuning.scorers import Scorer
from nearkin.tuning.sweeps import Swept, bytes_per_query, sweep
from nearkin.voting import Ballots, Rule, Votes, class_ballots, count_votes, poll


class Remainder(NamedTuple):
    """Candidates that must be refitted without each of some rows."""

    family: Family
    rows: np.ndarray


def can_share(family: Family, scorers: list[Scorer]) -> bool:
    """A front, or a scorer that may look into the estimator, calls for a real fit per row."""
    return not is_pipeline(family.estimator) and all(
        scorer.given is None or scorer.reads_only_answers for scorer in scorers
    )


def score_left_out(
    search: Search, data: Dataset, scorers: list[Scorer], board: Scoreboard
) -> Iterator[int | Remainder]:
    """Enter a search's scores, yielding how many at each step, and what is left."""
    candidates, everyone = [member.number for member in search.members], slice(0, data.n_rows)
    log, model = board.new_log(), None
    with log.timing("fit", candidates), log.catching("fit", candidates):
        model = clone(search.model).fit(data.X, data.y, **data.fit_params)
    board.add(log, everyone)
    if model is None:
        yield len(candidates) * data.n_rows
        return

    largest_k = model.searcher_.count_candidates(None)
    members = [member for member in search.members if member.rule.k <= largest_k]
    if too_large := search.members[len(members) :]:
        yield _remainder(Search(search.model, too_large), np.arange(data.n_rows))
    if not members:
        return
    search, pending = Search(search.model, members), np.ones(data.n_rows, np.bool_)
    try:
        for rows, log in _score_batches(model, search, data, scorers, board):
            board.add(log, rows)
            pending[rows] = False
            yield len(members) * len(rows)
    except Exception:
        # Some rule fails on some row. Only the refits can say which, and score the rest.
        if board.raises:
            raise
    if pending.any():
        yield _remainder(search, np.flatnonzero(pending))


def _remainder(search: Search, rows: np.ndarray) -> Remainder:
    return Remainder(Family(search.model, [search]), rows)


def _score_batches(
    model: Any, search: Search, data: Dataset, scorers: list[Scorer], board: Scoreboard
) -> Iterator[tuple[np.ndarray, Log]]:
    candidates = [member.number for member in search.members]
    formulas = {scorer.name: _row_formula(scorer, model, data) for scorer in scorers}
    replays = {s.name: RowScorer(s, model, data) for s in scorers if formulas[s.name] is None}
    by_tallies = any(replay.reads_tallies for replay in replays.values())
    usual = _usual_rows(model, data)
    rules = [member.rule for member in search.members]
    batches = _left_out_votes(model, rules, "tallies" if by_tallies else "winners")
    while True:
        log = board.new_log()
        with log.timing("score", candidates):
            if (batch := next(batches, None)) is None:
                return
            rows, votes = np.arange(data.n_rows)[batch[0]], batch[1]
            if not usual[rows].all():
                rows, votes = rows[usual[rows]], [_of_queries(v, usual[rows]) for v in votes]
            for name, formula in formulas.items():
                if formula is not None and formula.score_rows is not None:
                    scores = formula.score_rows(model.targets_[rows], _predictions(model, votes))
                else:
                    scores = replays[name].score(rows, votes, candidates, log)
                log.scores.append(("test", name, candidates, scores))
        if len(rows):
            yield rows, log


def _row_formula(scorer: Scorer, model: Any, data: Dataset) -> Formula | None:
    formula = scorer.formula(model, data.score_params[scorer.name])
    if formula is None or formula.score_rows is None:
        return None
    if scorer.given is not None and is_classifier(model):
        return None if model.outputs_2d_ or not are_plain_classes(model.classes_) else formula
    return formula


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


def _predictions(model: Any, votes: list[Votes]) -> np.ndarray:
    """Class numbers or values, of shape (n_rules, n_queries, n_outputs)."""
    if not is_classifier(model):
        return votes[0].tallies
    return np.stack([output.winners for output in votes], axis=2)


def _left_out_votes(model: Any, rules: list[Rule], detail: Detail) -> Iterator[Swept]:
    if "balanced" not in _class_weights(model):
        yield from sweep(model, None, rules, detail)
        return
    # Rows of one kind leave the same class counts behind. A row of weight 0 was never counted.
    counted = (
        np.ones(model.n_samples_fit_) if model.sample_weight_ is None else model.sample_weight_
    )
    kinds = np.unique(np.c_[model.targets_, counted > 0], axis=0, return_inverse=True)[1].ravel()
    ties, n_jobs = model.ties, model.n_jobs
    extra_bytes = bytes_per_query(model, len(rules), detail)
    for near in poll(model.searcher_, None, rules, ties, n_jobs, extra_bytes):
        present = kinds[near.queries]
        for kind in np.unique(present):
            some = near.select(present == kind)
            ballots = _ballots_without(model, some.positions()[0])
            yield some.queries, [count_votes(some, b, rules, ties, detail, n_jobs) for b in ballots]


def _class_weights(model: Any) -> list[Any]:
    given = getattr(model, "class_weight", None)
    return given if isinstance(given, list) else [given] * model.targets_.shape[1]


def _ballots_without(model: Any, row: int) -> list[Ballots]:
    """Every row's ballot, under the class weights of a fit that lacks this row."""
    weights = (
        np.ones(model.n_samples_fit_) if model.sample_weight_ is None else model.sample_weight_
    )
    counted = weights > 0
    counted[row] = False
    outputs = list(zip(model.output_classes_, model.targets_.T, strict=True))
    counts = [np.bincount(labels[counted], minlength=len(classes)) for classes, labels in outputs]
    per_class = class_weights(model.class_weight, model.output_classes_, counts)
    for factors, (_, labels) in zip(per_class, outputs, strict=True):
        weights = weights * factors[labels]
    crowds = model.searcher_.crowds
    return [class_ballots(labels, len(classes), weights, crowds) for classes, labels in outputs]
