"""A filter for a few queries, which takes the rows one after another, unpacked.

Packing the rows for the tiles takes longer than a few queries do. Here the queries lie across the
lanes of a float32 vector instead, and each coordinate of a row meets all of them at once.
"""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.shortlist import Shortlist, consider
from nearkin.kernels.tree_search import add_term
from nearkin.kernels.vectors import load, prefetch, store, zeros_like


@kernel
def sum_directly(points: np.ndarray, p: float, queries: np.ndarray, sums: np.ndarray) -> None:
    """Set ``sums[i]`` to the sums from ``points[i]`` to the queries (n_dimensions, PANEL_ROWS).

    Four points go together, for enough independent sums to keep the CPU busy.
    """
    last = len(points) - 1
    for w in range(0, len(points), 4):
        x, y, z = min(w + 1, last), min(w + 2, last), min(w + 3, last)
        ahead = np.intp(points[w].ctypes.data) + 8 * points.strides[0]
        a = b = c = d = zeros_like(queries)
        if p == 2:  # spelt out, since a choice of p inside the loop would halve its speed
            for j in range(len(queries)):
                prefetch(ahead + 16 * j)
                own = load(queries, j, 0)
                a, b = add_term(a, own - points[w, j], 2), add_term(b, own - points[x, j], 2)
                c, d = add_term(c, own - points[y, j], 2), add_term(d, own - points[z, j], 2)
        else:
            for j in range(len(queries)):
                own = load(queries, j, 0)
                a, b = add_term(a, own - points[w, j], p), add_term(b, own - points[x, j], p)
                c, d = add_term(c, own - points[y, j], p), add_term(d, own - points[z, j], p)
        for i, total in (w, a), (x, b), (y, c), (z, d):
            store(sums, i, 0, total)


@kernel
def consider_sums(shortlist: Shortlist, first_row: int, sums: np.ndarray) -> None:
    for query in range(len(shortlist.counts)):
        limit = shortlist.limits[query]
        for i in range(len(sums)):
            if sums[i, query] <= limit:
                total = np.float64(sums[i, query])
                consider(shortlist, query, total, total, first_row + i)
                limit = shortlist.limits[query]
