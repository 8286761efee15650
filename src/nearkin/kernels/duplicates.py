"""Finding groups of equal rows, and listing their members."""

import numpy as np

from nearkin.kernels.heaps import Heaps, finish, offer
from nearkin.kernels.jit import kernel


@kernel
def mark_frequent(hashes: np.ndarray, least: int, buckets: np.ndarray, marks: np.ndarray) -> None:
    """Mark each row whose hash occurs ``least`` times or more, and a few other rows.

    ``buckets`` holds zeroed byte counters, a power of two of them.
    """
    mask = np.uint64(len(buckets) - 1)
    for row in range(len(hashes)):
        bucket = (hashes[row] >> np.uint64(32)) & mask
        buckets[bucket] = min(buckets[bucket] + 1, least)
    for row in range(len(hashes)):
        marks[row] = buckets[(hashes[row] >> np.uint64(32)) & mask] == least


@kernel
def list_members(
    distances: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    n_rows: int,
    starts: np.ndarray,
    members: np.ndarray,
    heaps: Heaps,
) -> None:
    """Fill ``heaps`` with rows, replacing id ``n_rows + g`` by the members of duplicate group g."""
    capacity = heaps.rows.shape[1]
    for query in range(len(counts)):
        for place in range(counts[query]):
            id_, distance = ids[query, place], distances[query, place]
            if id_ < n_rows:
                offer(heaps, query, distance, id_)
                continue
            first, stop = starts[id_ - n_rows], starts[id_ - n_rows + 1]
            for row in members[first : min(stop, first + capacity)]:
                offer(heaps, query, distance, row)
        finish(heaps, query)
        heaps.counts[query] = min(heaps.counts[query], capacity)
