"""Reranking the rows that a lower bound on their distance from a query does not rule out."""

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE, Formula, distance, read_point
from nearkin.kernels.heaps import Heaps, finish, offer
from nearkin.kernels.jit import routine
from nearkin.kernels.rows import Rows


@routine
def rerank_by_bounds(
    formula: Formula,
    rows: Rows,
    lower_bounds: np.ndarray,
    heaps: Heaps,
    query: int,
    lowest: Heaps,
    points: np.ndarray,
) -> None:
    """Answer the query in ``points[0]`` from the dense rows that ``lower_bounds`` leaves in.

    ``points[1]`` is scratch space, and so is ``lowest``, for `keep_lowest`.
    """
    kth_bound = heaps.radius
    if heaps.k:
        keep_lowest(lower_bounds, lowest)
        kth_bound = 0.0
        for row in lowest.rows[0]:
            kth_bound = max(kth_bound, _measure(formula, rows, row, points))
        kth_bound *= 1 + TIE_TOLERANCE
    for row in range(len(lower_bounds)):
        if lower_bounds[row] <= kth_bound:
            offer(heaps, query, _measure(formula, rows, row, points), row)
    finish(heaps, query)


@routine
def keep_lowest(lower_bounds: np.ndarray, lowest: Heaps) -> None:
    """Put the k rows with the lowest bounds in ``lowest``, a heap for one query of capacity k.

    The farthest of any k rows limits the k-th distance, and these make that limit tight.
    """
    lowest.counts[0] = 0
    for row in range(lowest.k):
        offer(lowest, 0, lower_bounds[row], row)
    highest = lowest.distances[0, 0]
    for row in range(lowest.k, len(lower_bounds)):
        if lower_bounds[row] < highest:
            offer(lowest, 0, lower_bounds[row], row)
            highest = lowest.distances[0, 0]


@routine
def _measure(formula: Formula, rows: Rows, row: int, points: np.ndarray) -> float:
    read_point(formula, rows, row, points[1])
    return distance(formula, points[0], points[1])
