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
from nearkin.kernels.vectors import DOUBLE_LANES, count_below, load, shifted, store

GAVE_UP = -1
_INFINITY_BITS = 0x7FF << 52
#: Up to this k, the uppers are kept in falling order, by whole vectors. For a larger one they are
#: listed as they come, and a third of them is dropped when the list is full.
_MOST_SORTED = 8 * DOUBLE_LANES


class Shortlist(NamedTuple):
    k: int
    uppers: np.ndarray  # (n_queries, `room_for_uppers`) the smallest upper bounds
    n_uppers: np.ndarray  # (n_queries,) how many, for a large k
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


def room_for_uppers(k: int) -> int:
    """Whole vectors, and a cache line more for the last one to shift from."""
    n_held = k if k <= _MOST_SORTED else k + k // 2
    return k and n_held + -n_held % DOUBLE_LANES + 8


@kernel
def open_all(shortlist: Shortlist, points: np.ndarray, slack: Slack, first_limit: float) -> None:
    """Empty the lists, and set each query's first limit from a sum that no answer exceeds."""
    for query in range(len(points)):
        forget_uppers(shortlist, query)
        largest = largest_coordinate(points[query])
        error = slack.gain * power(slack.eta * largest + 1e-300, slack.inner) + slack.absolute
        shortlist.slacks[query] = power(error, slack.outer) + slack.underflow
        shortlist.limits[query] = first_limit * shortlist.stretch + shortlist.slacks[query]
        shortlist.counts[query] = 0
        if not largest <= slack.largest_query:
            shortlist.counts[query], shortlist.limits[query] = GAVE_UP, -np.inf


@inlined
def forget_uppers(shortlist: Shortlist, query: int) -> None:
    shortlist.n_uppers[query] = 0
    for place in range(shortlist.uppers.shape[1] if shortlist.k <= _MOST_SORTED else 0):
        shortlist.uppers[query, place] = np.inf if place < shortlist.k else -np.inf


@inlined
def consider(shortlist: Shortlist, query: int, lower: float, upper: float, row: int) -> None:
    """Whether a row is listed, or moves the limit, is hard to foresee and so takes no branch."""
    capacity = shortlist.rows.shape[1]
    if shortlist.counts[query] == capacity:
        update_limit(shortlist, query)
        _purge(shortlist.lowers, shortlist.rows, shortlist.counts, query, shortlist.limits[query])
        if 8 * shortlist.counts[query] > 7 * capacity:
            shortlist.counts[query], shortlist.limits[query] = GAVE_UP, -np.inf
    count, limit = shortlist.counts[query], shortlist.limits[query]
    if count == GAVE_UP:
        return
    shortlist.lowers[query, np.uintp(count)], shortlist.rows[query, np.uintp(count)] = lower, row
    shortlist.counts[query] = count + (lower <= limit)
    k, uppers = shortlist.k, shortlist.uppers
    if k > _MOST_SORTED:
        n_held = shortlist.n_uppers[query]
        uppers[query, np.uintp(n_held)] = upper
        shortlist.n_uppers[query] = n_held = n_held + (upper < limit)
        if n_held == k + k // 2 or (n_held == k and limit == np.inf):
            update_limit(shortlist, query)
    elif k:
        for start in range(0, k, DOUBLE_LANES):
            held, end = load(uppers, query, start), np.uintp(start + DOUBLE_LANES)
            store(uppers, query, start, max(min(held, upper), shifted(held, uppers[query, end])))
        lower_limit(shortlist, query, uppers[query, 0])


@inlined
def lower_limit(shortlist: Shortlist, query: int, upper: float) -> None:
    """For when k rows, which may yet be considered, are known to have at most that sum."""
    limit = upper * shortlist.stretch + shortlist.slacks[query]
    shortlist.limits[query] = min(shortlist.limits[query], limit)


@inlined
def update_limit(shortlist: Shortlist, query: int) -> None:
    """Take in the upper bounds that have been waiting, which only a large k has."""
    if shortlist.n_uppers[query] >= shortlist.k > _MOST_SORTED:
        kth = _keep_smallest(shortlist.uppers, query, shortlist.n_uppers[query], shortlist.k)
        shortlist.n_uppers[query] = shortlist.k
        lower_limit(shortlist, query, kth)


@inlined
def conclude(shortlist: Shortlist, query: int) -> None:
    """Drop the rows that the final limit rules out."""
    update_limit(shortlist, query)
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
    kept, own_lowers, own_rows = 0, lowers[query], rows[query]
    for i in range(counts[query]):
        lower = own_lowers[i]
        own_lowers[np.uintp(kept)], own_rows[np.uintp(kept)] = lower, own_rows[i]
        kept += lower <= limit
    counts[query] = kept


@routine
def _keep_smallest(uppers: np.ndarray, query: int, n_held: int, k: int) -> float:
    """Move the k smallest of a query's uppers to the front, and return the largest of them.

    They are not negative, and so order like their bits, among which a threshold is bisected for.
    """
    values = uppers[query]
    for place in range(n_held, n_held + -n_held % DOUBLE_LANES):
        values[place] = np.inf
    low, high = 0, _INFINITY_BITS
    while low + 1 < high:  # at most k values are below `low`, and at least k below `high`
        middle, n_below = low + (high - low) // 2, 0
        for start in range(0, n_held, DOUBLE_LANES):
            n_below += count_below(load(uppers, query, start), np.int64(middle).view(np.float64))
        if n_below == k:
            low, high = middle - 1, middle
        else:
            low, high = (middle, high) if n_below < k else (low, middle)
    kept, largest = 0, 0.0
    for place in range(n_held):
        value = values[np.uintp(kept)] = values[place]
        is_below = value < np.int64(high).view(np.float64)
        largest = max(largest, value if is_below else 0.0)
        kept += value < np.int64(low).view(np.float64)
    for place in range(kept, k):
        values[place] = largest
    return largest
