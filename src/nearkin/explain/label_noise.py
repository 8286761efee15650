"""Finding the training rows whose neighbours contradict their label."""

from typing import NamedTuple

import numpy as np

from nearkin.core import Rule
from nearkin.core.search import kneighbors
from nearkin.explain.view import View

#: This many vote, whatever the model's k: one neighbour is weak evidence, and fifty outvote
#: any small class.
N_NEIGHBORS = 5
_AGREEMENT = 0.8 - 1e-9
#: Among rows that are outvoted alike, those with least support among this many come first.
_WIDER_K = 20
#: A class needs this many rows before any of them can be expected to have support.
_FEWEST_IN_CLASS = 3
#: A class that is smaller than another by more than this factor cannot be judged against it.
_MOST_IMBALANCE = 512
#: In regression: how many usual errors are too much. About four standard deviations.
_USUAL_ERRORS, _LEAST_ERROR = 6, 0.02
#: Differences between coordinates that the search may take.
_WORK, _FEWEST_CHECKED, _MOST_CHECKED = 4e10, 1000, 200_000


class DoubtfulRows(NamedTuple):
    """The clearest first."""

    rows: np.ndarray
    #: The class number that the neighbours vote for, or their mean.
    verdicts: np.ndarray
    n_checked: int


def find_doubtful(view: View) -> DoubtfulRows:
    """Take a vote on each training row without it; on a sample, if there are very many."""
    searcher = view.model.searcher
    if searcher.n_eligible <= N_NEIGHBORS:
        return DoubtfulRows(np.empty(0, np.int64), np.empty(0), 0)
    most = np.clip(_WORK / np.prod(searcher.rows.shape), _FEWEST_CHECKED, _MOST_CHECKED)
    rows = np.sort(np.random.default_rng(0).permutation(view.n_rows)[: int(most)])
    if searcher.eligible is not None:
        rows = rows[searcher.eligible[rows]]
    if view.match is not None:  # a vote takes enough rows with the same key
        keys = np.unique(searcher.rows[:, -1], return_inverse=True)[1]
        rows = rows[np.bincount(keys, searcher.eligible)[keys[rows]] > N_NEIGHBORS]
        if len(rows) == 0:
            return DoubtfulRows(rows, np.empty(0), 0)
    own = view.targets[rows]
    winners, (highest, support) = np.zeros(len(rows), np.int64), np.zeros((2, len(rows)))
    found = np.zeros(len(rows), np.bool_)
    for some, fair in view.leaving_out(rows):
        winners[some], highest[some], support[some], *_ = _vote_without(fair, rows[some])
        if view.classes:
            found[some] = _are_outvoted(fair, rows[some], winners[some], highest[some])

    verdicts: np.ndarray
    if view.classes:
        verdicts, clearness = winners, highest.round(6)
    else:
        verdicts, clearness = highest, np.abs(highest - own)
        found = clearness > _USUAL_ERRORS * _usual(clearness, own)
        found[found] = _stand_alone(view, rows[found])
    order = np.flatnonzero(found)[np.lexsort((support[found], -clearness[found]))]
    return DoubtfulRows(rows[order], verdicts[order], len(rows))


def rate_labels(view: View) -> tuple[np.ndarray, np.ndarray]:
    """A doubt for every training row, and the class number or the value that its neighbours give.

    For a class, that is the strongest other class's share of the vote, times how far the row's own
    share falls below what is usual in its class. So a rare class is not doubted for being rare. For
    a value, it is the distance from the neighbours' median, in usual errors.
    """
    rows, own = np.arange(view.n_rows), view.targets
    if not view.classes:
        medians = np.median(own[neighbors_of(view, rows)[1]], axis=1)
        errors = np.abs(own - medians)
        return errors / (_usual(errors, own) or 1), medians
    winners, (backing, opposition) = np.zeros(len(rows), np.int64), np.zeros((2, len(rows)))
    for some, fair in view.leaving_out(rows):
        vote = _vote_without(fair, some)
        winners[some], backing[some], opposition[some] = vote.winners, vote.backing, vote.opposition
    # A class of very few rows is expected to be backed much as the others are.
    totals = np.bincount(own, backing) + _FEWEST_IN_CLASS * backing.mean()
    usual = totals / (np.bincount(own) + _FEWEST_IN_CLASS)
    return opposition * np.maximum(usual[own] - backing, 0), winners


def neighbors_of(view: View, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distances and numbers of the other training rows that are nearest to these."""
    shape = len(rows), N_NEIGHBORS
    distances, numbers = np.empty(shape), np.empty(shape, np.int64)
    for some, fair in view.leaving_out(rows) if len(rows) else ():
        searcher = fair.model.searcher
        queries = searcher.left_out(rows[some])
        distances[some], numbers[some] = kneighbors(searcher, queries, N_NEIGHBORS, view.n_jobs)
    return distances, numbers


class _Vote(NamedTuple):
    """On rows that are left out. In regression, only ``highest`` is filled in."""

    winners: np.ndarray
    highest: np.ndarray  # the winner's share, or the mean
    support: np.ndarray  # the row's own class's share of a wider vote
    backing: np.ndarray  # its mean share of both votes
    opposition: np.ndarray  # and the highest such share of another class


def _vote_without(view: View, rows: np.ndarray) -> _Vote:
    searcher, own = view.model.searcher, view.targets[rows]
    winners = np.zeros(len(rows), np.int64)
    highest, support, backing, opposition = np.zeros((4, len(rows)))
    rules = [Rule(N_NEIGHBORS), Rule(min(_WIDER_K, searcher.n_eligible - 1), "distance")]
    for near, (votes,) in view.model.vote(searcher.left_out(rows), rules, "tallies", view.n_jobs):
        which = near.positions()
        highest[which] = votes.tallies[0].max(axis=1)
        if view.classes:
            winners[which] = votes.winners[0]
            places, both = (np.arange(len(which)), own[which]), votes.tallies.mean(axis=0)
            support[which], backing[which] = votes.tallies[1][places], both[places]
            both[places] = 0
            opposition[which] = both.max(axis=1)
    return _Vote(winners, highest, support, backing, opposition)


def _are_outvoted(
    view: View, rows: np.ndarray, winners: np.ndarray, highest: np.ndarray
) -> np.ndarray:
    own = view.targets[rows]
    could_be_backed = np.bincount(view.targets)[own] >= _FEWEST_IN_CLASS
    found = (winners != own) & (highest >= _AGREEMENT) & could_be_backed
    found[found] = _lack_support(view, rows[found], winners[found])
    return found


def _lack_support(view: View, rows: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Whether at most one neighbour shares a row's class, with k grown by the rival class's lead.

    A rare class is outvoted even where it is at its commonest, so being outvoted says nothing.
    """
    searcher, sizes, own = view.model.searcher, np.bincount(view.targets), view.targets[rows]
    factors = 2 ** np.round(np.log2(sizes[rivals] / sizes[own]))
    lacks = factors <= _MOST_IMBALANCE
    for factor in np.unique(factors[lacks & (factors > 1)]):
        some = np.flatnonzero(factors == factor)
        k = min(int(N_NEIGHBORS * factor), searcher.n_eligible - 1)
        queries = searcher.left_out(rows[some])
        for near, (votes,) in view.model.vote(queries, [Rule(k)], "tallies", view.n_jobs):
            which = some[near.positions()]
            lacks[which] = k * votes.tallies[0, np.arange(len(which)), own[which]] <= 1 + 1e-9
    return lacks


def _usual(errors: np.ndarray, values: np.ndarray) -> float:
    """The median error; or where most rows are matched exactly, a small part of their spread."""
    return float(max(np.median(errors), _LEAST_ERROR * np.abs(values - np.median(values)).mean()))


def _stand_alone(view: View, rows: np.ndarray) -> np.ndarray:
    """Whether at most one neighbour sides with a row. A wild value sways the means around it."""
    values, own = view.targets[neighbors_of(view, rows)[1]], view.targets[rows, None]
    halfway = np.abs(values.mean(axis=1, keepdims=True) - own) / 2
    return (np.abs(values - own) <= halfway).sum(axis=1) <= 1
