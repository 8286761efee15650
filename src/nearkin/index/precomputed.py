"""Search when each query is given as its distances from the training rows.

In a sparse matrix, a stored 0 is a distance of 0, and a row that is not stored is no neighbour.
"""

import numpy as np
from scipy import sparse

from nearkin.index.protocol import Matrix, SearchParams
from nearkin.kernels.custom import offer_lists
from nearkin.kernels.heaps import Heaps, finish_all, offer_block
from nearkin.threads import parallel_for


class GivenDistances:
    """Picks the nearest among the given ``columns``, or among all."""

    name = "brute"

    def __init__(self, columns: np.ndarray | None) -> None:
        self._columns = columns

    def search(self, queries: Matrix, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(queries.shape[0])
        if not isinstance(queries, np.ndarray):
            self._search_graph(queries, heaps)
            return heaps

        def pick(start: int, stop: int) -> None:
            block = np.require(self._chosen(queries[start:stop]), np.float64, ["C", "W"])
            offer_block(heaps, start, block, 0)
            finish_all(heaps, start, stop)

        parallel_for(pick, len(queries), 3 * queries.shape[1], params.n_jobs)
        return heaps

    def _search_graph(self, queries: sparse.csr_array, heaps: Heaps) -> None:
        graph = sparse.csr_array(self._chosen(queries), dtype=np.float64, copy=True)
        graph.sum_duplicates()
        fewest = np.diff(graph.indptr).min()
        if fewest < heaps.k:
            raise ValueError(
                f"{heaps.k} neighbors per samples are required, but some samples have only "
                f"{fewest} in the sparse matrix of distances. Store more, or choose a smaller k. "
                "With X=None, and with a kernel such as gaussian weights, one extra is needed."
            )
        offer_lists(
            heaps, graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data
        )
        finish_all(heaps, 0, graph.shape[0])

    def _chosen(self, queries: Matrix) -> Matrix:
        return queries if self._columns is None else queries[:, self._columns]
