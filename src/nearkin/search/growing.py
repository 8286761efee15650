"""Rows that arrive in batches, held in a few *parts* that each have an index.

Each part is more than twice as long as the next (the logarithmic method of Bentley and Saxe), so
n rows lie in O(log n) parts, and a row is indexed O(log n) times however the batches are cut.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.kernels.custom import offer_lists
from nearkin.kernels.found import Found, empty_found, finish_all
from nearkin.search.index import Index, Matrix

#: A part with fewer rows is quicker to index again than to search by itself.
_SHORTEST_PART = 256


def count_kept(parts: Sequence[Matrix], n_new: int) -> int:
    """How many of the first parts stay as they are. The others merge with the new rows."""
    n_kept = len(parts)
    while n_kept and parts[n_kept - 1].shape[0] <= max(2 * n_new, _SHORTEST_PART):
        n_kept -= 1
        n_new += parts[n_kept].shape[0]
    return n_kept


def stack(parts: Sequence[Matrix]) -> Matrix:
    """One matrix of all the parts. Storage types promote to a storage type, and exactly."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return sparse.vstack(parts, format="csr")


class IndexedPart(NamedTuple):
    searchable: Index
    first: int  # the number of its first row in the whole
    size: int


class JoinedIndex:
    """The indexes of several parts, searched as one."""

    def __init__(self, parts: Sequence[IndexedPart]) -> None:
        self._parts = parts

    @property
    def name(self) -> str:
        return self._parts[0].searchable.name

    def search(self, queries: Matrix, found: Found, n_jobs: int | None) -> None:
        n_queries, capacity = found.rows.shape
        needs = np.zeros(n_queries, np.int64)
        for index, first, size in self._parts:
            own = empty_found(n_queries, min(capacity, size), min(found.k, size), found.radius)
            index.search(queries, own, n_jobs)
            needs += own.counts
            listed = np.arange(own.rows.shape[1]) < own.counts[:, None]
            starts = np.zeros(n_queries + 1, np.int64)
            np.cumsum(listed.sum(axis=1), out=starts[1:])
            offer_lists(found, starts, own.rows[listed] + first, own.distances[listed])
        finish_all(found, 0, n_queries)
        # Where the list is full, a part may have had rows within reach that it had no room for.
        np.copyto(found.counts, needs, where=found.counts >= capacity)
