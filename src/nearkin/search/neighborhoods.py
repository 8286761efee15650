"""What a search hands to the vote."""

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
