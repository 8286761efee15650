"""The index for rows with missing values, under ``nan_euclidean``."""

import numpy as np

from nearkin.kernels.distance import Formula
from nearkin.kernels.floors import STRIP
from nearkin.kernels.found import Found, empty_found
from nearkin.kernels.gaps import search_gaps
from nearkin.kernels.rows import as_rows
from nearkin.search.threads import spread


class GapScan:
    """Brute force: without the triangle inequality, no tree can rule rows out."""

    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._index = formula, as_rows(rows), np.array(rows.T, np.float64, order="C")
        self._n_rows, self._n_features = rows.shape

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        query_rows = as_rows(queries)

        def search(start: int, stop: int) -> None:
            lowest, floors = empty_found(1, found.k, found.k), np.empty(self._n_rows)
            scratch = np.empty((2, STRIP)), np.empty((2, self._n_features))
            search_gaps(*self._index, query_rows, start, stop, found, lowest, floors, *scratch)

        # Allows for queries with few values, which tie with many rows that are then measured.
        spread(search, len(queries), self._n_rows * (5 + self._n_features), n_jobs)
