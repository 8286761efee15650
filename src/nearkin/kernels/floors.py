"""Choosing the rows to measure, given a *floor* under each one's distance from a query."""

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE, Formula, distance, read_point
from nearkin.kernels.found import Found, finish, offer
from nearkin.kernels.jit import routine
from nearkin.kernels.rows import Rows

#: Floors worked out at a time, so that their running sums stay in the nearest cache.
STRIP = 512


@routine
def answer_from_floors(
    formula: Formula,
    rows: Rows,
    floors: np.ndarray,
    found: Found,
    query: int,
    lowest: Found,
    points: np.ndarray,
) -> None:
    """Measure the dense rows whose floors are within reach of the query in ``points[0]``.

    ``points[1]`` is scratch space, and so is ``lowest``, for `keep_lowest`.
    """
    reach = found.radius
    if found.k:
        keep_lowest(floors, lowest)
        reach = 0.0
        for row in lowest.rows[0]:
            reach = max(reach, _measure(formula, rows, row, points))
        reach *= 1 + TIE_TOLERANCE
    for row in range(len(floors)):
        if floors[row] <= reach:
            offer(found, query, _measure(formula, rows, row, points), row)
    finish(found, query)


@routine
def keep_lowest(floors: np.ndarray, lowest: Found) -> None:
    """Put the rows with the k lowest floors in ``lowest``, a heap for one query of capacity k.

    The farthest of any k rows limits the k-th distance, and these make that limit tight.
    """
    lowest.counts[0] = 0
    for row in range(lowest.k):
        offer(lowest, 0, floors[row], row)
    highest = lowest.distances[0, 0]
    for row in range(lowest.k, len(floors)):
        if floors[row] < highest:
            offer(lowest, 0, floors[row], row)
            highest = lowest.distances[0, 0]


@routine
def _measure(formula: Formula, rows: Rows, row: int, points: np.ndarray) -> float:
    read_point(formula, rows, row, points[1])
    return distance(formula, points[0], points[1])
