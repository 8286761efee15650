"""An exact index from which some rows have been removed, without building it again."""

import numpy as np

from nearkin.index.joined import merged
from nearkin.index.protocol import Index, Matrix, SearchParams
from nearkin.kernels.heaps import Heaps


class ThinnedIndex:
    """The rows keep their numbers. A query that meets removed rows asks for so many more."""

    def __init__(self, index: Index, is_removed: np.ndarray) -> None:
        self._index, self._is_removed = index, is_removed
        self._n_left = len(is_removed) - int(np.count_nonzero(is_removed))

    @property
    def name(self) -> str:
        return self._index.name

    def search(self, queries: Matrix, params: SearchParams) -> Heaps:
        heaps, n_rows, n_more = self._index.search(queries, params), len(self._is_removed), 2
        again = np.flatnonzero((self._is_removed[heaps.rows] & heaps.listed).any(axis=1))
        while len(again):
            k, capacity = (min(n + n_more, n_rows) for n in (params.k, params.capacity))
            wider = params._replace(k=k if params.k else 0, capacity=capacity, n_later=0)
            found = self._index.search(queries[again], wider)
            is_met = self._is_removed[found.rows] & found.listed
            kept = merged(params.new_heaps(len(again)), [(found, found.listed & ~is_met, 0)])
            heaps.take_over(again, kept)
            # An answer is whole once the extra places are as many as the removed rows in it.
            again, n_more = again[is_met.sum(axis=1) > n_more], 4 * n_more
        np.minimum(heaps.counts, self._n_left, out=heaps.counts)
        return heaps
