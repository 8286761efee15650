"""Searches that measure every row: for small jobs, and where no bound can rule rows out."""

import math

import numpy as np

from nearkin.index.protocol import SearchParams
from nearkin.kernels.distance import MAHALANOBIS, Formula
from nearkin.kernels.heaps import Heaps, empty_heaps
from nearkin.kernels.rerank import measure_range
from nearkin.kernels.rows import as_rows
from nearkin.progress import count_answered
from nearkin.threads import LONGEST_STEP, checkpoint, parallel_for

#: Queries that share one pass over the rows, while their points fit in the cache.
_QUERIES_PER_PASS = 32
_CACHED_VALUES = 1 << 15
#: The k that a radius search is taken to be like, in estimates of time.
TYPICAL_WITHIN_RADIUS = 16


def nanoseconds_per_pair(formula: Formula, n_features: int) -> float:
    """Roughly what one exact distance costs."""
    if formula.kind == MAHALANOBIS:
        return 5 + 0.6 * n_features**2
    if formula.p in (1, 2, np.inf):
        return 4 + n_features
    return 30 + (2 if formula.p.is_integer() else 25) * n_features


def nanoseconds_to_select(n_rows: int, k: int) -> float:
    """Roughly what it costs to keep the k best so far of rows that come in no order."""
    k = k or TYPICAL_WITHIN_RADIUS
    return k * (1 + math.log(max(n_rows / k, 1))) * (24 + 5 * math.log2(k + 1))


class ExactScan:
    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._rows, self._formula = as_rows(rows), formula
        self._n_rows, self._n_features = rows.shape
        self.pair_cost = nanoseconds_per_pair(formula, self._n_features)

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        self.search_some(queries, np.arange(len(queries)), heaps, params.n_jobs)
        return heaps

    def load_kernel(self) -> None:
        """Compile or load what a search needs, by measuring no row."""
        none, points = np.empty(0, np.int64), np.empty((1, self._n_features))
        measure_range(
            self._formula, self._rows, 0, 0, self._rows, none, empty_heaps(0, 1, 1), points
        )

    def nanoseconds_per_query(self, k: int) -> float:
        return self._n_rows * self.pair_cost + nanoseconds_to_select(self._n_rows, k)

    def search_some(
        self, queries: np.ndarray, chosen: np.ndarray, heaps: Heaps, n_jobs: int | None
    ) -> None:
        """Answer only the chosen queries."""
        query_rows = as_rows(queries)
        per_pass = max(min(_QUERIES_PER_PASS, _CACHED_VALUES // self._n_features), 1)

        def scan(start: int, stop: int) -> None:
            points = np.empty((min(per_pass, stop - start) + 1, self._n_features))
            step = max(int(LONGEST_STEP / (self.pair_cost * len(points))), 1)
            for first in range(start, stop, per_pass):
                some = chosen[first : min(first + per_pass, stop)]
                for row in range(0, self._n_rows, step):
                    checkpoint()
                    end = min(row + step, self._n_rows)
                    measure_range(
                        self._formula, self._rows, row, end, query_rows, some, heaps, points
                    )
                count_answered(len(some))

        parallel_for(scan, len(chosen), self.pair_cost * self._n_rows, n_jobs)
