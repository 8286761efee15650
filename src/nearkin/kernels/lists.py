"""Rearranging lists of neighbours that differ in length, without touching their padding."""

import numpy as np

from nearkin.kernels.heaps import Heaps, set_all
from nearkin.kernels.jit import kernel


@kernel
def drop_rows(
    distances: np.ndarray, ids: np.ndarray, counts: np.ndarray, dropped: np.ndarray
) -> None:
    """Take row ``dropped[query]`` out of each query's list, if it is there."""
    for query in range(len(counts)):
        kept = 0
        for place in range(counts[query]):
            row = ids[query, place]
            distances[query, kept], ids[query, kept] = distances[query, place], row
            kept += row != dropped[query]
        if kept < counts[query]:
            distances[query, kept], ids[query, kept], counts[query] = np.inf, 0, kept


@kernel
def drop_one(
    distances: np.ndarray, ids: np.ndarray, counts: np.ndarray, dropped: np.ndarray
) -> None:
    """Close up flat lists of one width, each without row ``dropped[query]`` or its last place."""
    width = len(ids) // len(counts)
    for query in range(len(counts)):
        first, at = query * width, 0
        while at < width - 1 and (at >= counts[query] or ids[first + at] != dropped[query]):
            at += 1
        counts[query] -= at < counts[query]
        for place in range(width - 1):
            target = np.uintp(first - query + place)
            source = np.uintp(first + place + (place >= at))
            distances[target], ids[target] = distances[source], ids[source]


@kernel
def join_lists(
    distances: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    joined: tuple[np.ndarray, np.ndarray],
    by_row: bool,
    ordered: Heaps,
    keys: np.ndarray,
    places: np.ndarray,
) -> None:
    """Write query q's distances and rows to ``starts[q]:starts[q + 1]`` of the ``joined`` pair.

    The rest is scratch space for sorting by `set_all`: ``ordered`` is a heap for one query, and
    ``places`` (2, capacity) begins with 0, 1, 2 and so on.
    """
    for query in range(len(starts) - 1):
        first, count, order = starts[query], starts[query + 1] - starts[query], places[0]
        if by_row:
            for place in range(count):
                keys[0, place] = ids[query, place]
            ordered.counts[0], order = 0, ordered.rows[0]
            set_all(ordered, 0, keys, places[0, :count], places[1])
        for place in range(count):
            joined[0][first + place] = distances[query, order[place]]
            joined[1][first + place] = ids[query, order[place]]


@kernel
def move_lists(
    source: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    target: tuple[np.ndarray, np.ndarray],
    new_starts: np.ndarray,
) -> None:
    """Copy each query's distances and rows from one joined pair to their place in another."""
    for query in range(len(new_starts)):
        shift = new_starts[query] - starts[query]
        for at in range(starts[query], starts[query + 1]):
            target[0][at + shift], target[1][at + shift] = source[0][at], source[1][at]
