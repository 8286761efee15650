"""A filter for a few queries, which takes the rows one after another, unpacked.

Packing the rows for the tiles takes longer than a few queries do. Here the queries lie across the
lanes of a float32 vector instead, and each coordinate of a row meets all of them at once.
"""

from typing import Any

import numpy as np

from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.shortlist import Shortlist, consider
from nearkin.kernels.tree_search import add_term
from nearkin.kernels.vectors import load, prefetch, store, zeros_like

#: Longer rows are summed in runs of this many columns, since rounding errors grow with a sum.
RUN = 512


@kernel
def sum_directly(points: np.ndarray, p: float, queries: np.ndarray, sums: np.ndarray) -> None:
    """Set ``sums[i]`` to the sums from ``points[i]`` to the queries (n_dimensions, PANEL_ROWS).

    Four points go together, for enough independent sums to keep the CPU busy.
    """
    last = len(points) - 1
    for start in range(0, len(queries), RUN):
        run = queries[start : start + RUN]
        for w in range(0, len(points), 4):
            x, y, z = min(w + 1, last), min(w + 2, last), min(w + 3, last)
            four = points[w, start:], points[x, start:], points[y, start:], points[z, start:]
            # With p known inside it, the loop is twice as quick.
            totals = _sum_four(four, run, 2) if p == 2 else _sum_four(four, run, p)
            for i, total in enumerate(totals):
                if start == 0:
                    store(sums, min(w + i, last), 0, total)
                elif w + i <= last:
                    earlier = load(sums, w + i, 0)
                    store(sums, w + i, 0, max(earlier, total) if p == np.inf else earlier + total)


@inlined
def _sum_four(points: Any, queries: np.ndarray, p: float) -> Any:
    a = b = c = d = zeros_like(queries)
    ahead = np.intp(points[3].ctypes.data) + 20 * len(points[3])
    for j in range(len(queries)):
        prefetch(ahead + 16 * j)
        own = load(queries, j, 0)
        a, b = add_term(a, own - points[0][j], p), add_term(b, own - points[1][j], p)
        c, d = add_term(c, own - points[2][j], p), add_term(d, own - points[3][j], p)
    return a, b, c, d


@kernel
def consider_sums(shortlist: Shortlist, first_row: int, sums: np.ndarray) -> None:
    for query in range(len(shortlist.counts)):
        limit = shortlist.limits[query]
        for i in range(len(sums)):
            if sums[i, query] <= limit:
                total = np.float64(sums[i, query])
                consider(shortlist, query, total, total, first_row + i)
                limit = shortlist.limits[query]
