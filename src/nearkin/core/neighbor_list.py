"""One query's vote, read back as rows: which voted, which tied, and what any of them add up to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.core.label_weights import LabelWeights
from nearkin.core.model import Model
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.rules import Rule
from nearkin.core.votes import places_taken
from nearkin.kernels.distance import TIE_TOLERANCE


@dataclass(frozen=True)
class Tie:
    """More rows at the k-th distance than there are places left for them."""

    distance: float
    n_rows: int
    n_places: int
    shared: bool  # whether they split those places, or the first of them took all

    def includes(self, distances: np.ndarray) -> np.ndarray:
        return _are_tied(distances, self.distance)


@dataclass(frozen=True, eq=False)
class NeighborList:
    """Some neighbours of one query. Only a list from `split` is sure to hold single rows."""

    model: Model
    ids: np.ndarray
    distances: np.ndarray
    place_shares: np.ndarray  # as in `Votes`

    @classmethod
    def each(
        cls, model: Model, near: Neighbors, place_shares: np.ndarray | None = None
    ) -> Iterator[Self]:
        """A list for each query of a batch."""
        shares = np.zeros(near.ids.shape) if place_shares is None else place_shares
        for i, count in enumerate(near.counts.tolist()):
            yield cls(model, near.ids[i, :count], near.distances[i, :count], shares[i, :count])

    @property
    def n_rows(self) -> int:
        return int(self._sizes.sum())

    @property
    def shares(self) -> np.ndarray:
        """Each single row's share of the vote."""
        return self.place_shares * self.model.label_weights()[0].weights_of(self.ids)

    def totals(self, output: LabelWeights, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """What these rows add to each column of the tally, and last their share of the vote."""
        table = output.selected(self.ids).table
        weights = np.repeat(factors * self.place_shares, np.diff(table.starts))
        return np.bincount(table.columns, weights * table.values, table.n_columns + 1)

    def voting(self, rule: Rule) -> Self:
        """Those that have one of the k places, or a part of one. The search brings more."""
        if rule.k == 0 or self.n_rows < rule.k:
            return self
        if rule.ties == "first":
            return self._select(slice(rule.k))
        return self._select(self.distances <= self._kth_distance(rule.k) * (1 + TIE_TOLERANCE))

    def tie(self, rule: Rule) -> Tie | None:
        """The tie for the last places, in a list that was searched with its ties."""
        if self.n_rows <= rule.k:
            return None
        distance, sizes = self._kth_distance(rule.k), self._sizes
        n_before = int(sizes[self.distances < distance * (1 - TIE_TOLERANCE)].sum())
        n_tied = int(sizes[_are_tied(self.distances, distance)].sum())
        if n_before + n_tied <= rule.k:
            return None
        return Tie(distance, n_tied, rule.k - n_before, rule.ties == "share")

    def split(self, n_first: int) -> tuple[Self, Self]:
        """The first rows by distance and then number, one by one; and the rest."""
        rows, sources = self._first_rows(n_first)
        first = replace(self._select(sources), ids=rows)
        from_group = self.ids[sources] != rows
        unlisted = np.setdiff1d(np.arange(len(self.ids)), sources[~from_group])
        rest = self._select(np.r_[unlisted, sources[from_group]])
        rest = replace(rest, ids=np.r_[self.ids[unlisted], ~rows[from_group]])
        _, groups = np.unique(rest.distances, return_inverse=True)
        return first, rest._select(np.bincount(groups, rest._sizes)[groups] > 0)

    @property
    def _sizes(self) -> np.ndarray:
        return self.model.label_weights()[0].sizes_of(self.ids)

    def _select(self, which: np.ndarray | slice) -> Self:
        arrays = self.ids[which], self.distances[which], self.place_shares[which]
        return type(self)(self.model, *arrays)

    def _kth_distance(self, k: int) -> float:
        return float(self.distances[np.searchsorted(places_taken(self._sizes), k)])

    def _first_rows(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The first n rows, and the entry that each is from."""
        searcher = self.model.searcher
        is_group = self.ids >= searcher.n_rows
        sources = np.flatnonzero(~is_group & (self.ids >= 0))[:n]
        rows = self.ids[sources]
        starts, members = searcher.duplicates
        for entry in np.flatnonzero(is_group):
            group = self.ids[entry] - searcher.n_rows
            head = members[starts[group] : starts[group + 1]][: n + 1]
            head = np.setdiff1d(head, ~self.ids[self.ids < 0])
            rows, sources = np.r_[rows, head], np.r_[sources, np.full(len(head), entry)]
        order = np.lexsort((rows, self.distances[sources]))[:n]
        return rows[order], sources[order]


def _are_tied(distances: np.ndarray, kth: float) -> np.ndarray:
    return (distances >= kth * (1 - TIE_TOLERANCE)) & (distances <= kth * (1 + TIE_TOLERANCE))


def shares_of(
    model: Model, queries: Queries, rule: Rule, rows: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """The share of each query's vote that each of its ``rows`` (n_queries, m) has."""
    shares, ids = np.zeros(rows.shape), model.searcher.ids_of(rows) if rule.keeps_groups else rows
    span = 2 * model.searcher.n_rows  # above any id
    for near, (votes, *_) in model.vote(queries, [rule], "shares", n_jobs):
        voting = near.listed & (near.ids >= 0)
        if not voting.any():
            continue
        offsets = span * np.arange(len(near.counts))[:, None]
        keys, wanted = (offsets + near.ids)[voting], offsets + ids[near.queries]
        order = np.argsort(keys)
        places = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
        shares[near.queries] = votes.place_shares[voting][places] * (keys[places] == wanted)
    return shares * model.label_weights()[0].weights_of(rows)
