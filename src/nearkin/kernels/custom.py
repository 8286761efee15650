"""Distances that come from outside: a user's compiled function, or lists made beforehand."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from nearkin.kernels.heaps import Heaps, offer
from nearkin.kernels.jit import kernel


def is_compiled(function: Any) -> bool:
    """Whether Numba compiles ``function`` to code that needs no interpreter."""
    return is_jitted(function) and not function.targetoptions.get("forceobj")


@numba.njit(nogil=True)  # compiled for each function, which may allocate: so not a cached `kernel`
def measure_compiled(
    function: Callable[..., float],
    arguments: tuple[Any, ...],
    queries: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    block = np.empty((len(queries), len(rows)))
    for i in range(len(queries)):
        query = queries[i]
        for j in range(len(rows)):
            block[i, j] = function(query, rows[j], *arguments)
    return block


@kernel
def offer_lists(heaps: Heaps, starts: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> None:
    """Offer each query q the entries ``starts[q]:starts[q + 1]``."""
    for query in range(len(starts) - 1):
        for entry in range(starts[query], starts[query + 1]):
            offer(heaps, query, distances[entry], rows[entry])
