"""Finding the training rows whose neighbours contradict their label."""

from typing import NamedTuple

import numpy as np

from nearkin.core import Rule
from nearkin.core.search import kneighbors
from nearkin.prediction import Predictor

#: This many vote, whatever the model's k: one neighbour is weak evidence, and fifty outvote
#: any small class.
N_NEIGHBORS = 5
#: A row is outvoted if four of those five agree on another class.
_AGREEMENT = 0.8 - 1e-9
#: A second, wider vote tells apart the rows that the first outvotes alike.
_WIDER_K = 20
#: A class needs this many rows before any of them can be expected to have support.
_FEWEST_IN_CLASS = 3
#: A label is called wrong only where the usual row of its class, and of the other class, gets this
#: share of the vote. Where classes overlap more, a row that is outvoted is merely uncertain.
_LEAST_BACKING = 0.75
#: The row's own class may get no more than this share.
_MOST_BACKING = 0.15
#: A value is doubtful beyond this many median errors, which is about four standard deviations. The
#: median error counts as at least this share of the values' spread, since most may be matched
#: exactly.
_USUAL_ERRORS, _LEAST_ERROR = 6, 0.02
#: The report checks a sample that takes this many differences between coordinates, within bounds.
_WORK, _FEWEST_CHECKED, _MOST_CHECKED = 4e10, 1000, 200_000


class Verdicts(NamedTuple):
    """What the other training rows say of some rows' targets."""

    rows: np.ndarray
    doubts: np.ndarray  # higher is more doubtful
    suggested: np.ndarray  # the class number that the neighbours vote for, or their median value
    are_clear: np.ndarray  # whether the doubt is strong enough to report unasked


def find_doubtful(predictor: Predictor) -> tuple[Verdicts, int]:
    """The clearly doubtful training rows, the worst first; and how many rows were checked."""
    searcher = predictor.model.searcher
    most = np.clip(_WORK / np.prod(searcher.rows.shape), _FEWEST_CHECKED, _MOST_CHECKED)
    rows = np.sort(np.random.default_rng(0).permutation(predictor.n_rows)[: int(most)])
    if searcher.eligible is not None:
        rows = rows[searcher.eligible[rows]]
    keys = np.zeros(predictor.n_rows, np.int64) if searcher.keys is None else searcher.keys
    rows = rows[np.bincount(keys, searcher.eligible)[keys[rows]] > N_NEIGHBORS]
    found = judge_labels(predictor, rows) if len(rows) else Verdicts(rows, rows, rows, rows > 0)
    order = np.argsort(-found.doubts, kind="stable")
    return Verdicts(*(values[order[found.are_clear[order]]] for values in found)), len(rows)


def judge_labels(predictor: Predictor, rows: np.ndarray) -> Verdicts:
    """Have the other training rows vote on each of these."""
    return (_judge_classes if predictor.classes else _judge_values)(predictor, rows)


def neighbors_of(predictor: Predictor, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distances and numbers of the other training rows that are nearest to these."""
    shape = len(rows), N_NEIGHBORS
    distances, numbers = np.empty(shape), np.empty(shape, np.int64)
    for some, fair in predictor.leaving_out(rows) if len(rows) else ():
        searcher = fair.model.searcher
        queries = searcher.left_out(rows[some])
        distances[some], numbers[some] = kneighbors(
            searcher, queries, N_NEIGHBORS, predictor.n_jobs
        )
    return distances, numbers


def _judge_values(predictor: Predictor, rows: np.ndarray) -> Verdicts:
    """The doubt is a value's distance from its neighbours' median, in median errors."""
    actual, others = predictor.targets[rows], predictor.targets[neighbors_of(predictor, rows)[1]]
    medians = np.median(others, axis=1)
    errors = np.abs(actual - medians)
    usual = max(np.median(errors), _LEAST_ERROR * np.abs(actual - np.median(actual)).mean())
    doubts = errors / (usual or 1)
    n_siding = (np.abs(others - actual[:, None]) <= errors[:, None] / 2).sum(axis=1)
    return Verdicts(rows, doubts, medians, (doubts > _USUAL_ERRORS) & (n_siding <= 1))


def _judge_classes(predictor: Predictor, rows: np.ndarray) -> Verdicts:
    """The doubt is the strongest other class's share of the vote, times the row's lack of backing.

    That lack is measured against what is usual in the row's class, so that a rare class is not
    doubted for being rare.
    """
    actual, winners = predictor.targets[rows], np.zeros(len(rows), np.int64)
    (backing, opposition), are_clear = np.zeros((2, len(rows))), np.zeros(len(rows), np.bool_)
    could_be_backed = np.bincount(predictor.targets)[actual] >= _FEWEST_IN_CLASS
    for some, fair in predictor.leaving_out(rows):
        model, queries = fair.model, fair.model.searcher.left_out(rows[some])
        rules = [Rule(N_NEIGHBORS), Rule(min(_WIDER_K, model.searcher.n_eligible - 1), "distance")]
        for near, (votes,) in model.vote(queries, rules, "tallies", predictor.n_jobs):
            which, shares = some[near.positions()], votes.tallies.mean(axis=0)
            places = np.arange(len(which)), actual[which]
            winners[which], backing[which], shares[places] = votes.winners[0], shares[places], 0
            opposition[which] = shares.max(axis=1)
            are_clear[which] = votes.tallies[0].max(axis=1) >= _AGREEMENT
    is_distinct = np.zeros(len(predictor.classes), np.bool_)
    for number in np.unique(actual):
        is_distinct[number] = np.median(backing[actual == number]) >= _LEAST_BACKING
    are_clear &= (winners != actual) & could_be_backed & (backing <= _MOST_BACKING)
    are_clear &= is_distinct[actual] & is_distinct[winners]
    # A class of very few rows is expected to be backed much as the others are.
    totals = np.bincount(actual, backing) + _FEWEST_IN_CLASS * backing.mean()
    usual = totals / (np.bincount(actual) + _FEWEST_IN_CLASS)
    return Verdicts(rows, opposition * np.maximum(usual[actual] - backing, 0), winners, are_clear)
