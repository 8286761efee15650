"""What a search is asked, and what it finds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nearkin.index import Matrix
from nearkin.kernels.heaps import empty_heaps
from nearkin.kernels.lists import join_lists, leave_out, move_lists
from nearkin.kernels.vectors import DOUBLE_LANES
from nearkin.threads import parallel_for


class Queries(NamedTuple):
    """The points to search for."""

    points: Matrix  # (n_queries, n_features)
    exclude: np.ndarray | None = None  # for each, a training row that is not its neighbour
    keys: np.ndarray | None = None  # for each, the key that its neighbours must have

    def take(self, which: np.ndarray) -> "Queries":
        exclude, keys = (None if part is None else part[which] for part in self[1:])
        return Queries(self.points[which], exclude, keys)


class Neighbors(NamedTuple):
    """The neighbours of a batch of queries, nearest first. Past its count, a query has padding.

    An id is a row number, or ``n_rows + g`` for all of duplicate group g, or ``~row`` just after a
    group to take an excluded row out of it. Only `nearkin.core` reads the last two.
    """

    queries: slice | np.ndarray  # which of the queries these are
    distances: np.ndarray  # (n_queries, capacity)
    ids: np.ndarray  # (n_queries, capacity)
    counts: np.ndarray  # (n_queries,)

    @property
    def listed(self) -> np.ndarray:
        """The mask of entries that are not padding."""
        return np.arange(self.ids.shape[1]) < self.counts[:, None]

    @property
    def nearest(self) -> np.ndarray:
        """Each query's least distance; infinity if it has no neighbour."""
        return np.where(self.counts > 0, self.distances[:, 0], np.inf)

    def positions(self) -> np.ndarray:
        """``queries`` as an array."""
        if isinstance(self.queries, slice):
            return np.arange(self.queries.start, self.queries.stop)
        return self.queries

    def select(self, which: np.ndarray) -> "Neighbors":
        return Neighbors(
            self.positions()[which], self.distances[which], self.ids[which], self.counts[which]
        )

    def without(
        self, rows: np.ndarray, ids: np.ndarray, n_jobs: int | None, width: int | None = None
    ) -> "Neighbors":
        """Leave out one row for each query. This reuses the arrays where it can.

        ``ids`` are those under which the rows are listed, if at all. ``width`` cuts the lists.
        """
        rows, ids = (numbers.astype(np.int64, copy=False) for numbers in (rows, ids))
        n_queries, capacity = self.ids.shape
        width = capacity + bool((ids != rows).any()) if width is None else width
        size, old = n_queries * width, (self.distances, self.ids)
        flat = (a.ravel()[:size] if width <= capacity else np.empty(size, a.dtype) for a in old)
        new_distances, new_ids = (values.reshape(n_queries, width) for values in flat)
        arrays = *old, self.counts, rows, ids, new_distances, new_ids

        def copy(start: int, stop: int) -> None:
            leave_out(*(array[start:stop] for array in arrays))

        # Narrower lists overwrite those of earlier queries, so they are written in order.
        parallel_for(copy, n_queries, capacity, 1 if width < capacity else n_jobs)
        return Neighbors(self.queries, new_distances, new_ids, self.counts)

    def narrowed(self, radii: np.ndarray) -> "Neighbors":
        """Only those within each query's own radius. ``radii`` covers all batches."""
        inside = self.listed & (self.distances <= radii[self.queries, None])
        return self._replace(counts=inside.sum(axis=1))


class Graph(NamedTuple):
    """Query q has the neighbours ``rows[starts[q]:starts[q + 1]]``, at those ``distances``."""

    distances: np.ndarray
    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def of_arrays(cls, distances: np.ndarray, rows: np.ndarray) -> "Graph":
        """From arrays of shape (n_queries, k)."""
        return cls(distances.ravel(), rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1]))

    @classmethod
    def of_batches(
        cls, batches: Iterable[Neighbors], n_queries: int, by_distance: bool, n_jobs: int | None
    ) -> "Graph":
        """From batches of single rows. Each query's rows come by distance, or else by number."""
        pieces, counts = [], np.zeros(n_queries, np.int64)
        for near in batches:
            counts[near.queries] = near.counts
            pieces.append((near.positions(), cls._of_batch(near, by_distance, n_jobs)))

        starts = np.r_[0, np.cumsum(counts)]
        graph = cls(np.empty(starts[-1]), np.empty(starts[-1], np.int64), starts)
        while pieces:
            graph._fill(*pieces.pop(), n_jobs)
        return graph

    def _fill(self, queries: np.ndarray, piece: "Graph", n_jobs: int | None) -> None:
        def move(start: int, stop: int) -> None:
            move_lists(piece[:2], piece.starts[start:], self[:2], self.starts[queries[start:stop]])

        parallel_for(move, len(queries), 10 + 5 * len(piece.rows) / len(queries), n_jobs)

    @classmethod
    def _of_batch(cls, near: Neighbors, by_distance: bool, n_jobs: int | None) -> "Graph":
        starts, capacity = np.r_[0, np.cumsum(near.counts)], near.ids.shape[1]
        joined = np.empty(starts[-1]), np.empty(starts[-1], np.int64)

        def join(start: int, stop: int) -> None:
            lists = near.distances[start:stop], near.ids[start:stop], starts[start : stop + 1]
            keys, places = (
                np.empty((1, capacity + DOUBLE_LANES)),
                np.tile(np.arange(capacity), (2, 1)),
            )
            join_lists(*lists, joined, not by_distance, empty_heaps(1, capacity, 0), keys, places)

        parallel_for(join, len(near.counts), 10 * capacity, n_jobs)
        return cls(*joined, starts)
