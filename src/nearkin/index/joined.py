"""Rows that arrive in batches, held in a few *parts* that each have an index.

Each part is more than twice as long as the next (the logarithmic method of Bentley and Saxe), so
n rows lie in O(log n) parts, and a row is indexed O(log n) times however the batches are cut.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.index.protocol import Index, Matrix, SearchParams
from nearkin.kernels.custom import offer_lists
from nearkin.kernels.heaps import Heaps, finish_all


class IndexedPart(NamedTuple):
    index: Index  # type: ignore[assignment]  # hides `tuple.index`
    first: int  # the number of its first row in the whole
    size: int


class JoinedIndex:
    """The indexes of several parts, searched as one."""

    def __init__(self, parts: Sequence[IndexedPart]) -> None:
        self._parts = parts

    @property
    def name(self) -> str:
        return self._parts[0].index.name

    def search(self, queries: Matrix, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(queries.shape[0])
        n_queries, capacity = heaps.rows.shape
        needs = np.zeros(n_queries, np.int64)
        for index, first, size in self._parts:
            found = index.search(
                queries, params._replace(k=min(params.k, size), capacity=min(capacity, size))
            )
            needs += found.counts
            listed = np.arange(found.rows.shape[1]) < found.counts[:, None]
            starts = np.zeros(n_queries + 1, np.int64)
            np.cumsum(listed.sum(axis=1), out=starts[1:])
            offer_lists(heaps, starts, found.rows[listed] + first, found.distances[listed])
        finish_all(heaps, 0, n_queries)
        # Where the list is full, a part may have had more neighbours than it had room for.
        np.copyto(heaps.counts, needs, where=heaps.counts >= capacity)
        return heaps
