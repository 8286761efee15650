"""Brute force for metrics that are measured elsewhere, a block of pairs at a time."""

import numpy as np

from nearkin.index.protocol import Matrix, SearchParams
from nearkin.kernels.heaps import Heaps, finish_all, offer_block
from nearkin.metrics import BlockFunction
from nearkin.progress import count_answered
from nearkin.threads import checkpoint, parallel_for

#: These keep a block of queries, a block of rows and their distances in the cache.
_QUERIES_PER_BLOCK = 64
_VALUES_PER_BLOCK = 1 << 15
_MOST_ROWS_PER_BLOCK = 2048


class BlockScan:
    """Measures every pair. Nothing is assumed of the metric, so no row can be ruled out."""

    name = "brute"

    def __init__(self, rows: Matrix, function: BlockFunction) -> None:
        self._rows, self._function = rows, function
        self._width = rows.shape[1] if isinstance(rows, np.ndarray) else 1

    def search(self, queries: Matrix, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(queries.shape[0])
        n_rows = self._rows.shape[0]
        step = min(max(_VALUES_PER_BLOCK // self._width, 1), _MOST_ROWS_PER_BLOCK)

        def scan(start: int, stop: int) -> None:
            points = queries[start:stop].astype(np.float64)
            for first in range(0, n_rows, step):
                checkpoint()
                rows = self._rows[first : first + step].astype(np.float64)
                block = np.require(self._function.measure(points, rows), np.float64, ["C", "W"])
                if not block.min() >= 0:
                    raise ValueError(self._function.complaint)
                offer_block(heaps, start, block, first)
            finish_all(heaps, start, stop)
            count_answered(stop - start)

        n_jobs = params.n_jobs if self._function.frees_gil else 1
        cost = n_rows * (5 + self._width)
        parallel_for(scan, queries.shape[0], cost, n_jobs, largest=_QUERIES_PER_BLOCK)
        return heaps
