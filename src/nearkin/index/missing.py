"""The index for rows with missing values, under ``nan_euclidean``."""

import numpy as np

from nearkin.index.protocol import SearchParams
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps, empty_heaps
from nearkin.kernels.missing import search_missing
from nearkin.kernels.rows import as_rows
from nearkin.kernels.vectors import DOUBLE_LANES, aligned
from nearkin.progress import count_answered
from nearkin.threads import LONGEST_STEP, parallel_for

#: Queries that share one pass over the rows, which is otherwise bound by memory.
_QUERIES_PER_PASS = 8


class MissingValueScan:
    """Brute force: without the triangle inequality, no tree can rule rows out."""

    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._n_rows, self._n_features = rows.shape
        self._n_padded = -(-len(rows) // DOUBLE_LANES) * DOUBLE_LANES
        panels = aligned(
            (self._n_padded // DOUBLE_LANES, DOUBLE_LANES * self._n_features), np.float64
        )
        for lane in range(DOUBLE_LANES):
            in_lane = rows[lane::DOUBLE_LANES]
            panels[: len(in_lane), lane::DOUBLE_LANES] = in_lane
        self._index = formula, as_rows(rows), panels

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        query_rows = as_rows(queries)

        def search(start: int, stop: int) -> None:
            m = min(_QUERIES_PER_PASS, stop - start)
            lowest, lower_bounds = empty_heaps(1, heaps.k, heaps.k), np.empty((m, self._n_padded))
            points = np.empty((m + 1, self._n_features))
            search_missing(
                *self._index, query_rows, start, stop, heaps, lowest, lower_bounds, points
            )
            count_answered(stop - start)

        # Allows for queries with few values, which tie with many rows that are then reranked.
        cost = self._n_rows * (5 + self._n_features)
        largest = max(int(LONGEST_STEP / cost), _QUERIES_PER_PASS)
        parallel_for(search, len(queries), cost, params.n_jobs, largest=largest)
        return heaps
