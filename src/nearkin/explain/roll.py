"""Reading one query's vote back as rows: who voted, who tied, and what any of them add up to."""

from typing import NamedTuple

import numpy as np

from nearkin.explain.records import Tie
from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.search import Neighborhoods, Searcher
from nearkin.voting import Ballots

#: A tie may bring in this many rows beyond k before it is summarised.
_MOST_EXTRA_ROWS = 20
#: How many rows to list from within a radius.
_ROWS_WITHOUT_K = 30


class Roll(NamedTuple):
    """Some voters of one query, numbered as in `Neighborhoods`."""

    voters: np.ndarray
    distances: np.ndarray
    place_shares: np.ndarray  # as in `Votes`

    @classmethod
    def of(cls, near: Neighborhoods, query: int, place_shares: np.ndarray) -> "Roll":
        count = near.counts[query]
        return cls(near.voters[query, :count], near.distances[query, :count], place_shares[:count])

    def select(self, which: np.ndarray | slice) -> "Roll":
        return Roll(*(array[which] for array in self))

    def sizes(self, ballots: Ballots) -> np.ndarray:
        """How many rows each voter stands for: -1 for one that is taken out of its crowd."""
        return np.where(self.voters < 0, -1, ballots.table.sizes[self.voters])

    def totals(self, ballots: Ballots, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """What these voters add to each column of the tally, and last their share of the vote."""
        table, taken_out = ballots.table, self.voters < 0
        voters = np.where(taken_out, ~self.voters, self.voters)
        starts, lengths = table.starts[voters], table.starts[voters + 1] - table.starts[voters]
        entries = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
        weights = np.repeat(np.where(taken_out, -factors, factors) * self.place_shares, lengths)
        parts = weights * table.values[entries]
        return np.bincount(table.columns[entries], parts, table.n_columns + 1)


def with_places(roll: Roll, ballots: Ballots, k: int, ties: str) -> Roll:
    """The voters that have one of the k places, or a part of one. The search brings more."""
    if k == 0:
        return roll
    if ties == "first":
        return roll.select(slice(k))
    return roll.select(roll.distances <= _kth_distance(roll, ballots, k) * (1 + TIE_TOLERANCE))


def find_tie(roll: Roll, ballots: Ballots, k: int, ties: str) -> Tie | None:
    """The tie for the last places, in a roll that was searched with its ties."""
    distance, sizes = _kth_distance(roll, ballots, k), roll.sizes(ballots)
    n_before = int(sizes[roll.distances < distance * (1 - TIE_TOLERANCE)].sum())
    n_tied = int(sizes[is_tied(roll.distances, distance)].sum())
    return Tie(distance, n_tied, k - n_before, ties == "share") if n_before + n_tied > k else None


def is_tied(distances: np.ndarray, kth: float) -> np.ndarray:
    return (distances >= kth * (1 - TIE_TOLERANCE)) & (distances <= kth * (1 + TIE_TOLERANCE))


def split(roll: Roll, searcher: Searcher, ballots: Ballots, k: int) -> tuple[Roll, Roll]:
    """The first rows, one by one, and the rest. A crowd is never listed whole."""
    n_rows, n_listed = int(roll.sizes(ballots).sum()), k or _ROWS_WITHOUT_K
    if n_rows <= n_listed + _MOST_EXTRA_ROWS:
        n_listed = n_rows
    rows, sources = _first_rows(roll, searcher, n_listed)
    listed = roll.select(sources)._replace(voters=rows)

    from_crowd = roll.voters[sources] != rows
    taken_out = listed.select(from_crowd)._replace(voters=~rows[from_crowd])
    unlisted = np.ones(len(roll.voters), np.bool_)
    unlisted[sources[~from_crowd]] = False
    rest = Roll(*map(np.concatenate, zip(roll.select(unlisted), taken_out, strict=True)))
    return listed, _without_empty_rings(rest, ballots)


def _kth_distance(roll: Roll, ballots: Ballots, k: int) -> float:
    # The running minimum from the right lets a left-out row shrink the crowd before it.
    ends = np.minimum.accumulate(roll.sizes(ballots).cumsum()[::-1])[::-1]
    return float(roll.distances[np.searchsorted(ends, k)])


def _first_rows(roll: Roll, searcher: Searcher, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The first n rows by (distance, row number), and the entry of the roll that each is from."""
    is_crowd = roll.voters >= searcher.n_rows
    sources = np.flatnonzero(~is_crowd & (roll.voters >= 0))[:n]
    rows = roll.voters[sources]
    starts, members = searcher.crowds
    for entry in np.flatnonzero(is_crowd):
        crowd = roll.voters[entry] - searcher.n_rows
        head = members[starts[crowd] : starts[crowd + 1]][: n + 1]
        head = np.setdiff1d(head, ~roll.voters[roll.voters < 0])
        rows, sources = np.r_[rows, head], np.r_[sources, np.full(len(head), entry)]
    order = np.lexsort((rows, roll.distances[sources]))[:n]
    return rows[order], sources[order]


def _without_empty_rings(roll: Roll, ballots: Ballots) -> Roll:
    """Drop the distances at which every row has been taken out."""
    _, rings = np.unique(roll.distances, return_inverse=True)
    return roll.select(np.bincount(rings, roll.sizes(ballots))[rings] > 0)
