"""Search under ``nan_euclidean``, with the rows stored by column so that sums run as vectors.

A row's floor is the sum that `distance` makes, term for term, but without its scaling by a power
of two. That scaling changes no bit while the sum is clear of underflow and overflow; any other sum
gives a floor of 0. `_SHRINK` covers the rounding of the last product and root.
"""

import math

import numpy as np

from nearkin.kernels.distance import Formula, read_point
from nearkin.kernels.floors import STRIP, answer_from_floors
from nearkin.kernels.found import Found
from nearkin.kernels.jit import kernel, routine
from nearkin.kernels.rows import Rows

_TINY, _HUGE = 1e-280, 1e280
_SHRINK = 1 - 1e-12


@kernel
def search_gaps(
    formula: Formula,
    rows: Rows,
    columns: np.ndarray,
    queries: Rows,
    start: int,
    stop: int,
    found: Found,
    lowest: Found,
    floors: np.ndarray,
    strips: np.ndarray,
    points: np.ndarray,
) -> None:
    """Answer queries ``start:stop``. ``columns`` is the transpose of the rows, as float64.

    ``strips`` is scratch space of shape (2, STRIP); the rest is as in `answer_from_floors`.
    """
    for query in range(start, stop):
        read_point(formula, queries, query, points[0])
        for first in range(0, len(floors), STRIP):
            _set_floors(columns, first, points[0], strips, floors[first : first + STRIP])
        answer_from_floors(formula, rows, floors, found, query, lowest, points)


@routine
def _set_floors(
    columns: np.ndarray, first: int, query: np.ndarray, strips: np.ndarray, floors: np.ndarray
) -> None:
    n, sums, present = len(floors), strips[0], strips[1]
    for i in range(n):
        sums[i] = present[i] = 0
    for j in range(len(query)):
        own, theirs = query[j], columns[j, first : first + n]
        if math.isnan(own):
            continue
        for i in range(n):
            gap = own - theirs[i]
            sums[i] += gap * gap if gap == gap else 0.0
            present[i] += 1.0 if gap == gap else 0.0
    for i in range(n):
        floor = _SHRINK * math.sqrt(sums[i] * (len(query) / present[i]))
        floor = floor if (sums[i] > _TINY) & (sums[i] < _HUGE) else 0.0
        floors[i] = floor if present[i] > 0 else np.inf
