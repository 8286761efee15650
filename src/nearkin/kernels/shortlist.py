"""The rows that a filter cannot rule out.

A filter brackets each row's *sum*, its distance to some power, between a lower and an upper bound.
The k-th smallest upper bound so far sets a query's *limit*; a row whose lower bound is above the
limit is no neighbour. No row is reranked until the filter is done, by when the limit
has dropped and few rows are left.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import power
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.packing import largest_coordinate

GAVE_UP = -1
_MOST_SORTED = 24


class Shortlist(NamedTuple):
    uppers: np.ndarray  # (n_queries, k) heaps, largest first
    lowers: np.ndarray  # (n_queries, capacity)
    rows: np.ndarray  # (n_queries, capacity)
    counts: np.ndarray  # (n_queries,) or GAVE_UP, if the filter does not narrow the rows down
    limits: np.ndarray  # (n_queries,)
    # limit = k-th upper bound * stretch + slack, to allow for ties and rounding: see `FilterSpace`
    stretch: float
    slacks: np.ndarray  # (n_queries,)
    trusted: float  # larger sums may have overflowed or been clamped


class Slack(NamedTuple):
    """At a largest coordinate x, the slack is (gain (eta x)^inner + absolute)^outer + underflow."""

    gain: float
    eta: float
    inner: float
    absolute: float
    outer: float
    underflow: float
    largest_query: float  # a query with a larger coordinate is given up


@kernel
def open_all(shortlist: Shortlist, points: np.ndarray, slack: Slack, first_limit: float) -> None:
    """Empty the lists, and set each query's first limit from a sum that no answer exceeds."""
    for query in range(len(points)):
        for place in range(shortlist.uppers.shape[1]):
            shortlist.uppers[query, place] = np.inf
        largest = largest_coordinate(points[query])
        error = slack.gain * power(slack.eta * largest + 1e-300, slack.inner) + slack.absolute
        shortlist.slacks[query] = power(error, slack.outer) + slack.underflow
        shortlist.limits[query] = first_limit * shortlist.stretch + shortlist.slacks[query]
        shortlist.counts[query] = 0
        if not largest <= slack.largest_query:
            shortlist.counts[query], shortlist.limits[query] = GAVE_UP, -np.inf


@inlined
def consider(shortlist: Shortlist, query: int, lower: float, upper: float, row: int) -> None:
    if not lower <= shortlist.limits[query]:
        return
    capacity = shortlist.rows.shape[1]
    if shortlist.counts[query] == capacity:
        _purge(shortlist.lowers, shortlist.rows, shortlist.counts, query, shortlist.limits[query])
        if 8 * shortlist.counts[query] > 7 * capacity:
            shortlist.counts[query], shortlist.limits[query] = GAVE_UP, -np.inf
            return
    count = shortlist.counts[query]
    shortlist.lowers[query, count], shortlist.rows[query, count] = lower, row
    shortlist.counts[query] = count + 1
    heap = shortlist.uppers[query]
    if len(heap) and upper < heap[0]:
        _replace_largest(heap, upper)
        shortlist.limits[query] = heap[0] * shortlist.stretch + shortlist.slacks[query]


@inlined
def lower_limit(shortlist: Shortlist, query: int, upper: float) -> None:
    """For when k rows, which may yet be considered, are known to have at most that sum."""
    heap = shortlist.uppers[query]
    for place in range(len(heap)):
        heap[place] = min(heap[place], upper)
    shortlist.limits[query] = heap[0] * shortlist.stretch + shortlist.slacks[query]


@inlined
def conclude(shortlist: Shortlist, query: int) -> None:
    """Drop the rows that the final limit rules out."""
    if shortlist.counts[query] == GAVE_UP or not shortlist.limits[query] < shortlist.trusted:
        shortlist.counts[query] = GAVE_UP
    else:
        _purge(shortlist.lowers, shortlist.rows, shortlist.counts, query, shortlist.limits[query])


@kernel
def conclude_scattered(shortlist: Shortlist, stride: int, n_rows: int) -> None:
    """Conclude lists of positions, where position i stands for row ``i * stride % n_rows``."""
    for query in range(len(shortlist.counts)):
        conclude(shortlist, query)
        for place in range(shortlist.counts[query]):
            shortlist.rows[query, place] = shortlist.rows[query, place] * stride % n_rows


@routine
def _purge(
    lowers: np.ndarray, rows: np.ndarray, counts: np.ndarray, query: int, limit: float
) -> None:
    kept = 0
    for i in range(counts[query]):
        lower = lowers[query, i]
        lowers[query, kept], rows[query, kept] = lower, rows[query, i]
        kept += lower <= limit
    counts[query] = kept


@inlined
def _replace_largest(heap: np.ndarray, value: float) -> None:
    at, last = 0, len(heap) - 1
    if last < _MOST_SORTED:  # falling order is a heap too, and is kept without a branch
        above = value
        for at in range(last):
            below = heap[at + 1]
            heap[at] = max(above, below)
            above = min(value, below)
        heap[last] = above
        return
    while 2 * at < last:
        child = 2 * at + 1
        child += heap[min(child + 1, last)] > heap[child]
        if heap[child] <= value:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = value
