"""Keeping the nearest rows of each query, in (distance, row number) order.

A search calls `offer` with every row that it cannot rule out, in any order, and then `finish`.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.kernels.jit import inlined, kernel, routine


class Found(NamedTuple):
    """What a search is asked for, and its answer.

    A query's *reach* is its k-th distance, widened by the tie tolerance, or ``radius`` if ``k``
    is 0. After `finish`, each query has the rows within reach, nearest first, then padding
    (infinity, row 0). If they do not all fit, it has the nearest, and its count is a capacity
    that would do.
    """

    distances: np.ndarray  # (n_queries, capacity); until `finish`, a heap with the farthest first
    rows: np.ndarray  # (n_queries, capacity)
    counts: np.ndarray  # (n_queries,)
    k: int
    radius: float


def empty_found(n_queries: int, capacity: int, k: int, radius: float = np.inf) -> Found:
    shape = (n_queries, capacity)
    counts = np.zeros(n_queries, np.int64)
    return Found(np.empty(shape), np.empty(shape, np.int64), counts, int(k), float(radius))


@inlined
def reach_so_far(found: Found, query: int) -> float:
    """A distance beyond which `offer` has no use for a row."""
    if found.k == 0 or found.counts[query] < found.distances.shape[1]:
        return found.radius
    return found.distances[query, 0] * (1 + TIE_TOLERANCE)


@inlined
def offer(found: Found, query: int, distance: float, row: int) -> None:
    if distance > reach_so_far(found, query):
        return
    distances, rows, count = found.distances[query], found.rows[query], found.counts[query]
    found.counts[query] = count + 1
    if count < len(rows):
        _sift_up(distances, rows, count, distance, row)
    elif _precedes(distance, row, distances[0], rows[0]):
        _sift_down(distances, rows, len(rows), distance, row)


@routine
def finish(found: Found, query: int) -> None:
    distances, rows = found.distances[query], found.rows[query]
    held = min(found.counts[query], len(rows))
    for last in range(held - 1, 0, -1):
        distance, row = distances[last], rows[last]
        distances[last], rows[last] = distances[0], rows[0]
        _sift_down(distances, rows, last, distance, row)
    kept = held
    if 0 < found.k < held:
        reach = distances[found.k - 1] * (1 + TIE_TOLERANCE)
        while distances[kept - 1] > reach:
            kept -= 1
    if kept < len(rows):
        found.counts[query] = kept
    for place in range(kept, len(rows)):
        distances[place], rows[place] = np.inf, 0


@kernel
def offer_block(found: Found, first_query: int, block: np.ndarray, first_row: int) -> None:
    """Offer a (queries, rows) block of distances that were measured elsewhere."""
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            offer(found, first_query + i, block[i, j], first_row + j)


@kernel
def finish_all(found: Found, start: int, stop: int) -> None:
    for query in range(start, stop):
        finish(found, query)


@inlined
def _precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inlined
def _sift_up(distances: np.ndarray, rows: np.ndarray, at: int, distance: float, row: int) -> None:
    while at > 0:
        parent = (at - 1) >> 1
        if _precedes(distance, row, distances[parent], rows[parent]):
            break
        distances[at], rows[at] = distances[parent], rows[parent]
        at = parent
    distances[at], rows[at] = distance, row


@inlined
def _sift_down(
    distances: np.ndarray, rows: np.ndarray, size: int, distance: float, row: int
) -> None:
    """Replace the top of the heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        sibling = min(child + 1, size - 1)
        child += _precedes(distances[child], rows[child], distances[sibling], rows[sibling])
        if not _precedes(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at = child
    distances[at], rows[at] = distance, row
