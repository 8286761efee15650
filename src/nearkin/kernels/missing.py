"""Search under ``nan_euclidean``, with the rows stored by column so that sums run as vectors.

A row's lower bound is the sum that `distance` makes, term for term, but without its scaling by a
power of two. That scaling changes no bit while the sum is clear of underflow and overflow; any
other sum gives a bound of 0. `_SHRINK` covers the rounding of the last product and root.
"""

import math

import numpy as np

from nearkin.kernels.distance import Formula, read_point
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.jit import kernel, routine
from nearkin.kernels.lower_bounds import STRIP, rerank_by_bounds
from nearkin.kernels.rows import Rows

_TINY, _HUGE = 1e-280, 1e280
_SHRINK = 1 - 1e-12


@kernel
def search_missing(
    formula: Formula,
    rows: Rows,
    columns: np.ndarray,
    queries: Rows,
    start: int,
    stop: int,
    heaps: Heaps,
    lowest: Heaps,
    lower_bounds: np.ndarray,
    strips: np.ndarray,
    points: np.ndarray,
) -> None:
    """Answer queries ``start:stop``. ``columns`` is the transpose of the rows, as float64.

    ``strips`` is scratch space of shape (2, STRIP); the rest is as in `rerank_by_bounds`.
    """
    for query in range(start, stop):
        read_point(formula, queries, query, points[0])
        for first in range(0, len(lower_bounds), STRIP):
            _set_lower_bounds(
                columns, first, points[0], strips, lower_bounds[first : first + STRIP]
            )
        rerank_by_bounds(formula, rows, lower_bounds, heaps, query, lowest, points)


@routine
def _set_lower_bounds(
    columns: np.ndarray, first: int, query: np.ndarray, strips: np.ndarray, lower_bounds: np.ndarray
) -> None:
    n, sums, present = len(lower_bounds), strips[0], strips[1]
    for i in range(n):
        sums[i] = present[i] = 0
    for j in range(len(query)):
        own, theirs = query[j], columns[j, first : first + n]
        if math.isnan(own):
            continue
        for i in range(n):
            difference = own - theirs[i]
            sums[i] += difference * difference if difference == difference else 0.0
            present[i] += 1.0 if difference == difference else 0.0
    for i in range(n):
        bound = _SHRINK * math.sqrt(sums[i] * (len(query) / present[i]))
        bound = bound if (sums[i] > _TINY) & (sums[i] < _HUGE) else 0.0
        lower_bounds[i] = bound if present[i] > 0 else np.inf
