"""Rearranging lists of neighbours that differ in length, without touching their padding."""

import numpy as np

from nearkin.kernels.heaps import Heaps, set_all
from nearkin.kernels.jit import kernel


@kernel
def leave_out(
    distances: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    listed_as: np.ndarray,
    new_distances: np.ndarray,
    new_ids: np.ndarray,
) -> None:
    """Copy each query's list without its own one of ``rows``, as far as the new arrays have room.

    A row that is ``listed_as`` its duplicate group is taken out by adding ``~row`` after the group.
    The new arrays may share memory with the old, unless they are wider.
    """
    width = new_ids.shape[1]
    for query in range(len(counts)):
        row, count, kept = rows[query], counts[query], np.uintp(0)
        for place in range(count):
            distance, id = distances[query, place], ids[query, place]
            if id != row and kept < width:
                new_distances[query, kept], new_ids[query, kept] = distance, id
                kept += np.uintp(1)
                if id == listed_as[query]:
                    new_distances[query, kept], new_ids[query, kept] = distance, ~row
                    kept += np.uintp(1)
        for place in range(np.intp(kept), count if width == ids.shape[1] else width):
            new_distances[query, place], new_ids[query, place] = np.inf, 0
        counts[query] = kept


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
