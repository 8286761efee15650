"""Keeping the nearest rows of each query, in (distance, row number) order.

A search calls `offer` with every row that it cannot rule out, in any order, and then `finish`.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.vectors import DOUBLE_LANES, count_below, load

#: Up to this many rows, comparing all pairs without a branch is quicker than a heap.
_MOST_RANKED = 128


class Heaps(NamedTuple):
    """The result of a search: a bounded heap of (distance, row) for each query.

    A query's *k-th distance bound* is its k-th distance, widened by the tie tolerance, or
    ``radius`` if ``k`` is 0. After `finish`, each query has the rows within that bound, nearest
    first, then padding (infinity, row 0). If they do not all fit, it has the nearest, and its
    count is a capacity that would hold them.
    """

    distances: np.ndarray  # (n_queries, capacity); until `finish`, a heap with the farthest first
    rows: np.ndarray  # (n_queries, capacity)
    counts: np.ndarray  # (n_queries,)
    k: int
    radius: float

    @property
    def listed(self) -> np.ndarray:
        """The mask of the places that are not padding."""
        return np.arange(self.rows.shape[1]) < self.counts[:, None]

    def take_over(self, queries: np.ndarray, found: "Heaps") -> None:
        """Give these queries the results of another search."""
        self.distances[queries], self.rows[queries], self.counts[queries] = found[:3]


def empty_heaps(n_queries: int, capacity: int, k: int, radius: float = np.inf) -> Heaps:
    shape = (n_queries, capacity)
    counts = np.zeros(n_queries, np.int64)
    return Heaps(np.empty(shape), np.empty(shape, np.int64), counts, int(k), float(radius))


@inlined
def current_bound(heaps: Heaps, query: int) -> float:
    """A distance beyond which `offer` has no use for a row."""
    if heaps.k == 0 or heaps.counts[query] < heaps.distances.shape[1]:
        return heaps.radius
    return heaps.distances[query, 0] * (1 + TIE_TOLERANCE)


@inlined
def offer(heaps: Heaps, query: int, distance: float, row: int) -> None:
    if distance > current_bound(heaps, query):
        return
    distances, rows, count = heaps.distances[query], heaps.rows[query], heaps.counts[query]
    heaps.counts[query] = count + 1
    if count < len(rows):
        _sift_up(distances, rows, count, distance, row)
    elif _precedes(distance, row, distances[0], rows[0]):
        _sift_down(distances, rows, len(rows), distance, row)


@routine
def finish(heaps: Heaps, query: int) -> None:
    distances, rows = heaps.distances[query], heaps.rows[query]
    held = min(heaps.counts[query], len(rows))
    for last in range(held - 1, 0, -1):
        distance, row = distances[last], rows[last]
        distances[last], rows[last] = distances[0], rows[0]
        _sift_down(distances, rows, last, distance, row)
    kept = held
    if 0 < heaps.k < held:
        kth_bound = distances[heaps.k - 1] * (1 + TIE_TOLERANCE)
        while distances[kept - 1] > kth_bound:
            kept -= 1
    if kept < len(rows):
        heaps.counts[query] = kept
    for place in range(kept, len(rows)):
        distances[place], rows[place] = np.inf, 0


@routine
def set_all(
    heaps: Heaps, query: int, distances: np.ndarray, rows: np.ndarray, order: np.ndarray
) -> None:
    """`offer` a query all of its rows, and `finish` it.

    The rows' distances begin ``distances[0]``, which has room for one vector more. ``order``
    is scratch space, with an item for each row.
    """
    count = len(rows)
    if count > _MOST_RANKED or not _place_by_rank(heaps, query, distances, rows, order):
        for i in range(count):
            offer(heaps, query, distances[0, i], rows[i])
        finish(heaps, query)
        return
    bound, kept = heaps.radius, 0
    if 0 < heaps.k <= count:
        bound = heaps.distances[query, heaps.k - 1] * (1 + TIE_TOLERANCE)
    for i in range(count):
        kept += distances[0, i] <= bound
    heaps.counts[query] = kept
    for place in range(kept, heaps.rows.shape[1]):
        heaps.distances[query, place], heaps.rows[query, place] = np.inf, 0


@inlined
def _place_by_rank(
    heaps: Heaps, query: int, distances: np.ndarray, rows: np.ndarray, order: np.ndarray
) -> bool:
    """Sort by counting the nearer rows, without a branch. That fails if distances are equal."""
    count, total = len(rows), 0
    for i in range(count, count + DOUBLE_LANES):
        distances[0, i] = np.inf
    for i in range(count):
        rank = 0
        for start in range(0, count, DOUBLE_LANES):
            rank += count_below(load(distances, 0, start), distances[0, i])
        total += rank
        order[rank] = i
    if 2 * total < count * (count - 1):
        return False
    for place in range(min(count, heaps.rows.shape[1])):
        i = order[place]
        heaps.distances[query, place], heaps.rows[query, place] = distances[0, i], rows[i]
    return True


@kernel
def offer_block(heaps: Heaps, first_query: int, block: np.ndarray, first_row: int) -> None:
    """Offer a (queries, rows) block of distances that were measured elsewhere."""
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            offer(heaps, first_query + i, block[i, j], first_row + j)


@kernel
def finish_all(heaps: Heaps, start: int, stop: int) -> None:
    for query in range(start, stop):
        finish(heaps, query)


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
