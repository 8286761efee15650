"""Search when each query is given as its distances from the training rows.

In a sparse matrix, a stored 0 is a distance of 0, and a row that is not stored is no neighbour.
"""

import numpy as np
from scipy import sparse

from nearkin.kernels.custom import offer_lists
from nearkin.kernels.found import Found, finish_all, offer_block
from nearkin.search.index import Matrix
from nearkin.search.store import check_values
from nearkin.search.threads import spread


def check_distances(distances: Matrix) -> None:
    check_values(distances, allow_nan=False)
    values = distances if isinstance(distances, np.ndarray) else distances.data
    if values.size and values.min() < 0:
        row, column = np.unravel_index(distances.argmin(), distances.shape)
        raise ValueError(
            "Negative values in data passed to precomputed distance matrix, such as "
            f"{values.min()} at row {row}, column {column}."
        )


def own_distances(distances: Matrix) -> Matrix:
    """A checked copy of the distances among the training rows."""
    check_distances(distances)
    if distances.shape[0] != distances.shape[1]:
        raise ValueError(
            "Precomputed matrix must be square, with a row and a column for each training row. "
            f"Got shape {distances.shape}."
        )
    return distances.copy()


class GivenDistances:
    """Picks the nearest among the given ``columns``, or among all."""

    name = "brute"

    def __init__(self, columns: np.ndarray | None) -> None:
        self._columns = columns

    def search(self, queries: Matrix, found: Found, n_jobs: int | None) -> None:
        if not isinstance(queries, np.ndarray):
            self._search_graph(queries, found)
            return

        def pick(start: int, stop: int) -> None:
            block = np.require(self._chosen(queries[start:stop]), np.float64, ["C", "W"])
            offer_block(found, start, block, 0)
            finish_all(found, start, stop)

        spread(pick, len(queries), 3 * queries.shape[1], n_jobs)

    def _search_graph(self, queries: sparse.csr_array, found: Found) -> None:
        graph = sparse.csr_array(self._chosen(queries), dtype=np.float64, copy=True)
        graph.sum_duplicates()
        fewest = np.diff(graph.indptr).min()
        if fewest < found.k:
            raise ValueError(
                f"{found.k} neighbors per samples are required, but some samples have only "
                f"{fewest} in the sparse matrix of distances. Store more, or choose a smaller k. "
                "With X=None, and with triangular or gaussian weights, one extra is needed."
            )
        offer_lists(
            found, graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data
        )
        finish_all(found, 0, graph.shape[0])

    def _chosen(self, queries: Matrix) -> Matrix:
        return queries if self._columns is None else queries[:, self._columns]
