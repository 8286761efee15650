"""Choosing the rows to measure, given a *floor* under each one's distance from a query."""

import numpy as np

from nearkin.kernels.found import Found, offer
from nearkin.kernels.jit import routine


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
