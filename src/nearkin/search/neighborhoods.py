"""What a search hands to the vote."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Neighborhoods(NamedTuple):
    """The voters near some of the queries, nearest first.

    A voter is a row number, or ``n_rows + c`` for the whole of crowd c, or ``~row`` just after a
    crowd to take a left-out row out of it. Past its count, a query's entries are padding.
    """

    queries: slice | np.ndarray  # which of the queries these are
    distances: np.ndarray  # (n_queries, capacity)
    voters: np.ndarray  # (n_queries, capacity)
    counts: np.ndarray  # (n_queries,)

    @property
    def listed(self) -> np.ndarray:
        """The mask of entries that are not padding."""
        return np.arange(self.voters.shape[1]) < self.counts[:, None]

    def positions(self) -> np.ndarray:
        """``queries`` as an array."""
        if isinstance(self.queries, slice):
            return np.arange(self.queries.start, self.queries.stop)
        return self.queries

    def select(self, which: np.ndarray) -> "Neighborhoods":
        return Neighborhoods(
            self.positions()[which], self.distances[which], self.voters[which], self.counts[which]
        )

    def without(self, own_rows: np.ndarray, own_voters: np.ndarray) -> "Neighborhoods":
        """Leave out one row per query, which is listed, if at all, under ``own_voters``."""
        matches = (self.voters == own_voters[:, None]) & self.listed
        is_listed, at = matches.any(axis=1), matches.argmax(axis=1)
        in_crowd = is_listed & (own_voters != own_rows)
        growth = np.where(in_crowd, 1, np.where(is_listed, -1, 0))

        capacity = self.voters.shape[1]
        places = np.arange(capacity + in_crowd.any())
        moved = places >= (at + in_crowd)[:, None]
        sources = np.minimum(places - moved * growth[:, None], capacity - 1)
        distances = np.take_along_axis(self.distances, sources, axis=1)
        voters = np.take_along_axis(self.voters, sources, axis=1)
        voters[in_crowd, at[in_crowd] + 1] = ~own_rows[in_crowd]
        return Neighborhoods(self.queries, distances, voters, self.counts + growth)

    def narrowed(self, radii: np.ndarray) -> "Neighborhoods":
        """Only the voters within each query's own radius. ``radii`` covers all batches."""
        inside = self.listed & (self.distances <= radii[self.queries, None])
        return self._replace(counts=inside.sum(axis=1))


class NeighborLists(NamedTuple):
    """Query q has the neighbours ``rows[starts[q]:starts[q + 1]]``, at those ``distances``."""

    distances: np.ndarray
    rows: np.ndarray
    starts: np.ndarray


def as_lists(batches: Iterable[Neighborhoods], n_queries: int, by_distance: bool) -> NeighborLists:
    """Join batches of plain rows, in the order of the queries and then by distance or by row."""
    pieces, counts = [], np.zeros(n_queries, np.int64)
    for near in batches:
        distances, rows, listed = near.distances, near.voters, near.listed
        if not by_distance:
            order = np.argsort(np.where(listed, rows, np.iinfo(np.int64).max), axis=1)
            distances, rows = (np.take_along_axis(a, order, axis=1) for a in (distances, rows))
        counts[near.queries] = near.counts
        pieces.append((near.queries, distances[listed], rows[listed]))

    starts = np.r_[0, np.cumsum(counts)]
    lists = NeighborLists(np.empty(starts[-1]), np.empty(starts[-1], np.int64), starts)
    while pieces:
        queries, distances, rows = pieces.pop()
        shifts = starts[1:][queries] - np.cumsum(counts[queries])
        places = np.arange(len(rows)) + np.repeat(shifts, counts[queries])
        lists.distances[places], lists.rows[places] = distances, rows
    return lists
