"""A second filter for cosine, whose exact distance adds two sums in order and so is slow.

Bytes cannot tell apart the rows of a tight cluster. Here their products with the query are summed
in float64, in any order. For n columns, that cosine is within (2 n + 8) 2^-53 of the product of
the two unit vectors, whose squared lengths are as near 1.
"""

import math

import numpy as np

from nearkin.kernels.distance import normalise
from nearkin.kernels.jit import kernel, reassociated
from nearkin.kernels.rows import STORAGE_TYPES, Rows, read_row
from nearkin.kernels.shortlist import Shortlist, conclude, consider, forget_uppers, update_limit
from nearkin.kernels.vectors import prefetch_start

_SINGLES = STORAGE_TYPES.index(np.dtype(np.float32))


@kernel
def narrow_directions(
    rows: Rows,
    queries: Rows,
    chosen: np.ndarray,
    order: np.ndarray,
    shortlist: Shortlist,
    unit: float,
    points: np.ndarray,
) -> None:
    """Shorten concluded lists in an order. ``unit`` is the space's, and ``points`` is scratch."""
    query_point, point, k = points[0], points[1], shortlist.k
    error = (len(point) + 8) * 2.0**-49
    for i in order:
        count = shortlist.counts[i]
        if 2 * count <= 3 * k:
            continue
        read_row(queries, chosen[i], query_point)
        normalise(query_point, False)
        # The old limit may come from likely brackets, and so be below these rows' lower bounds.
        shortlist.counts[i], shortlist.limits[i] = 0, np.inf
        forget_uppers(shortlist, i)
        for place in range(count):
            row, following = shortlist.rows[i, place], shortlist.rows[i, min(place + 2, count - 1)]
            prefetch_start(rows.raw[following], min(rows.raw.shape[1], 4096))
            if rows.storage == _SINGLES:  # as embeddings usually are
                product, squares = _product_and_squares(query_point, rows.raw[row].view(np.float32))
            else:
                read_row(rows, row, point)
                product, squares = _product_and_squares(query_point, point)
            lower, upper = shortlist.lowers[i, place], np.inf
            if 1e-280 < squares < 1e280:
                chord = 2 - 2 * product / math.sqrt(squares)
                lower, upper = (chord - error) * unit * unit, (chord + error) * unit * unit
            consider(shortlist, i, lower, upper, row)
        update_limit(shortlist, i)
        if shortlist.limits[i] < np.inf:
            conclude(shortlist, i)


@reassociated
def _product_and_squares(query: np.ndarray, point: np.ndarray) -> tuple[float, float]:
    product = squares = 0.0
    for j in range(len(point)):
        value = np.float64(point[j])
        product += query[j] * value
        squares += value * value
    return product, squares
