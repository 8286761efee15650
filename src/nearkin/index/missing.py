"""The index for rows with missing values, under ``nan_euclidean``."""

import numpy as np

from nearkin.index.protocol import SearchParams
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps, empty_heaps
from nearkin.kernels.lower_bounds import STRIP
from nearkin.kernels.missing import search_missing
from nearkin.kernels.rows import as_rows
from nearkin.threads import parallel_for


class MissingValueScan:
    """Brute force: without the triangle inequality, no tree can rule rows out."""

    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._index = formula, as_rows(rows), np.array(rows.T, np.float64, order="C")
        self._n_rows, self._n_features = rows.shape

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        query_rows = as_rows(queries)

        def search(start: int, stop: int) -> None:
            lowest, lower_bounds = empty_heaps(1, heaps.k, heaps.k), np.empty(self._n_rows)
            scratch = np.empty((2, STRIP)), np.empty((2, self._n_features))
            search_missing(
                *self._index, query_rows, start, stop, heaps, lowest, lower_bounds, *scratch
            )

        # Allows for queries with few values, which tie with many rows that are then reranked.
        parallel_for(search, len(queries), self._n_rows * (5 + self._n_features), params.n_jobs)
        return heaps
