"""Searches whose distances are measured elsewhere."""

from collections.abc import Callable

import numpy as np

from nearkin.kernels.found import Found, finish_all, offer_block
from nearkin.search.threads import checkpoint


class CallableScan:
    """Calls a Python function on every pair. Nothing is assumed of it, so no tree can prune."""

    name = "brute"

    def __init__(
        self, rows: np.ndarray, function: Callable[[np.ndarray, np.ndarray], float]
    ) -> None:
        self._rows, self._function = rows, function

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        for i, query in enumerate(queries):
            checkpoint()
            point = query.astype(np.float64)
            measured = (self._function(point, row.astype(np.float64)) for row in self._rows)
            distances = np.fromiter(measured, np.float64, len(self._rows))
            if not (distances >= 0).all():
                raise ValueError("The metric returned a negative distance or NaN.")
            offer_block(found, i, distances[None], 0)
        finish_all(found, 0, len(queries))
