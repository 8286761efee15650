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
        left = np.flatnonzero((self._is_removed[heaps.rows] & heaps.listed).any(axis=1))
        while len(left):
            k, capacity = (min(n + n_more, n_rows) for n in (params.k, params.capacity))
            wider = params._replace(k=params.k and k, capacity=capacity, n_later=0)
            found = self._index.search(queries[left], wider)
            is_met = self._is_removed[found.rows] & found.listed
            kept = merged(params.new_heaps(len(left)), [(found, found.listed & ~is_met, 0)])
            heaps.take_over(left, kept)
            left, n_more = left[is_met.sum(axis=1) > n_more], 4 * n_more
        np.minimum(heaps.counts, self._n_left, out=heaps.counts)
        return heaps
