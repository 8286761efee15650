"""One answer from the indexes of several parts of the rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nearkin.index.protocol import Index, Matrix, SearchParams
from nearkin.kernels.custom import offer_lists
from nearkin.kernels.heaps import Heaps, finish_all


class IndexedPart(NamedTuple):
    index: Index  # type: ignore[assignment]  # hides `tuple.index`
    first: int  # the number of its first row in the whole
    size: int  # without the rows that have been removed


class JoinedIndex:
    """The indexes of several parts, searched as one."""

    def __init__(self, parts: Sequence[IndexedPart]) -> None:
        self._parts = parts

    @property
    def name(self) -> str:
        return self._parts[0].index.name

    def search(self, queries: Matrix, params: SearchParams) -> Heaps:
        def search(part: IndexedPart) -> tuple[Heaps, np.ndarray, int]:
            k, capacity = min(params.k, part.size), min(params.capacity, part.size)
            found = part.index.search(queries, params._replace(k=k, capacity=capacity))
            return found, found.listed, part.first

        return merged(params.new_heaps(queries.shape[0]), map(search, self._parts))


def merged(heaps: Heaps, results: Iterable[tuple[Heaps, np.ndarray, int]]) -> Heaps:
    """Fill empty heaps from results, each with the mask of its places to take and its first row."""
    n_queries, capacity = heaps.rows.shape
    needs = np.zeros(n_queries, np.int64)
    for found, is_taken, first in results:
        starts = np.zeros(n_queries + 1, np.int64)
        np.cumsum(n_taken := is_taken.sum(axis=1), out=starts[1:])
        needs += n_taken + np.maximum(found.counts - found.rows.shape[1], 0)
        offer_lists(heaps, starts, found.rows[is_taken] + first, found.distances[is_taken])
    finish_all(heaps, 0, n_queries)
    # Where the list is full, a search may have had more neighbours than it had room for.
    np.copyto(heaps.counts, needs, where=heaps.counts >= capacity)
    return heaps
