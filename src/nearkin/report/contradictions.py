"""Finding the training rows whose neighbours contradict their label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.plot.fitted import Fitted
from nearkin.plot.key import sample
from nearkin.voting import Rule, Votes, count_votes

#: The jury is the same whatever the model's k: one neighbour is weak evidence, and fifty outvote
#: any small class.
JURY = 5
_AGREEMENT = 0.8 - 1e-9
#: Among rows that the jury condemns alike, those with least support this far out come first.
_WIDER_CIRCLE = 20
#: A class needs this many rows before any of them can be expected to have support.
_FEWEST_IN_CLASS = 3
#: In regression: how many usual errors are too much. About four standard deviations.
_USUAL_ERRORS, _LEAST_ERROR = 6, 0.02
#: Differences between coordinates that the search may take.
_WORK, _FEWEST_CHECKED, _MOST_CHECKED = 4e10, 1000, 200_000


class Contradictions(NamedTuple):
    """The clearest first."""

    rows: np.ndarray
    #: The class number that the neighbours vote for, or their mean.
    verdicts: np.ndarray
    n_checked: int


def find_contradictions(fitted: Fitted) -> Contradictions:
    """Hold a vote on each training row without it; on a sample, if there are very many."""
    searcher = fitted.core.searcher_
    if searcher.n_eligible <= JURY:
        return Contradictions(np.empty(0, np.int64), np.empty(0), 0)
    most = np.clip(_WORK / np.prod(searcher.rows.shape), _FEWEST_CHECKED, _MOST_CHECKED)
    rows = np.sort(sample(fitted.n_rows, int(most)))
    if (weights := fitted.core.row_weights_) is not None:
        rows = rows[weights[rows] > 0]
    own = fitted.targets[rows]
    winners, (highest, support) = np.zeros(len(rows), np.int64), np.zeros((2, len(rows)))
    for which, votes in _votes(fitted, rows):
        highest[which] = votes.tallies[0].max(axis=1)
        if fitted.classes:
            winners[which] = votes.winners[0]
            support[which] = votes.tallies[1, np.arange(len(which)), own[which]]

    verdicts: np.ndarray
    if fitted.classes:
        could_be_backed = np.bincount(fitted.targets)[own] >= _FEWEST_IN_CLASS
        found = (winners != own) & (highest >= _AGREEMENT) & could_be_backed
        verdicts, clearness = winners, highest.round(6)
    else:
        verdicts, clearness = highest, np.abs(highest - own)
        found = clearness > _USUAL_ERRORS * _usual(clearness, own)
        found[found] = _stand_alone(fitted, rows[found])
    order = np.flatnonzero(found)[np.lexsort((support[found], -clearness[found]))]
    return Contradictions(rows[order], verdicts[order], len(rows))


def jury_of(fitted: Fitted, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distances and numbers of the other training rows that are nearest to these."""
    searcher = fitted.core.searcher_
    if len(rows) == 0:
        return np.empty((0, JURY)), np.empty((0, JURY), np.int64)
    distances, found = searcher.kneighbors(searcher.rows[rows], JURY + 1, fitted.core.n_jobs)
    others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :JURY]
    return np.take_along_axis(distances, others, 1), np.take_along_axis(found, others, 1)


def _votes(fitted: Fitted, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Votes]]:
    """For each batch: which of the rows, and the votes of the jury and of the wider circle."""
    searcher, (ballots,), n_jobs = fitted.core.searcher_, fitted.core.ballots_, fitted.core.n_jobs
    rules = [Rule(JURY, "uniform"), Rule(min(_WIDER_CIRCLE, searcher.n_eligible - 1), "distance")]
    room = 8 * len(rules) * ballots.table.n_columns
    for near in searcher.nearest(searcher.rows[rows], rules[1].k + 1, True, n_jobs, room):
        others = searcher.leave_out(near, rows[near.positions()])
        yield near.positions(), count_votes(others, ballots, rules, "share", n_jobs=n_jobs)


def _usual(errors: np.ndarray, values: np.ndarray) -> float:
    """The median error; or where most rows are matched exactly, a small part of their spread."""
    return float(max(np.median(errors), _LEAST_ERROR * np.abs(values - np.median(values)).mean()))


def _stand_alone(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
    """Whether at most one neighbour sides with a row. A wild value sways the means around it."""
    values, own = fitted.targets[jury_of(fitted, rows)[1]], fitted.targets[rows, None]
    halfway = np.abs(values.mean(axis=1, keepdims=True) - own) / 2
    return (np.abs(values - own) <= halfway).sum(axis=1) <= 1
