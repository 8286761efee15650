"""Search under ``nan_euclidean``. Rows are stored in panels, by column, so sums run as vectors.

A row's lower bound is the sum that `distance` makes, term for term, but without its scaling by a
power of two. That scaling changes no bit while the sum is clear of underflow and overflow. A sum
above `_HUGE` is cut down to it, and `_UNDERFLOW` is taken off the root for what tiny terms can add.
`_SHRINK` covers the rounding of the last product and root.
"""

import math
from typing import Any

import numpy as np

from nearkin.kernels.distance import Formula, read_point
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.lower_bounds import rerank_by_bounds
from nearkin.kernels.rows import Rows
from nearkin.kernels.vectors import DOUBLE_LANES, load, store, zeros_like

#: Sums of squares are trusted between the first two, well clear of underflow and overflow.
_TINY, _HUGE, _UNDERFLOW = 1e-280, 1e280, 1e-130
#: Keeps the bound below the distance, whatever the rounding.
_SHRINK = 1 - 1e-12


@kernel
def search_missing(
    formula: Formula,
    rows: Rows,
    panels: np.ndarray,
    queries: Rows,
    start: int,
    stop: int,
    heaps: Heaps,
    lowest: Heaps,
    lower_bounds: np.ndarray,
    points: np.ndarray,
) -> None:
    """Answer queries ``start:stop``, in groups of m that share one pass over the rows.

    A panel has `DOUBLE_LANES` values of each column in turn. The scratch space is ``lower_bounds``
    (m, rows in all panels) and ``points`` (m + 1, n_features).
    """
    for first in range(start, stop, len(lower_bounds)):
        n_queries = min(len(lower_bounds), stop - first)
        for i in range(n_queries):
            read_point(formula, queries, first + i, points[i])
        for panel in range(len(panels)):
            for i in range(n_queries):
                store(lower_bounds, i, panel * DOUBLE_LANES, _bound(panels, panel, points[i]))
        for i in range(n_queries - 1, -1, -1):  # last first: the point after a query is scratch
            bounds = lower_bounds[i, : len(rows.raw)]
            rerank_by_bounds(formula, rows, bounds, heaps, first + i, lowest, points[i:])


@inlined
def _bound(panels: np.ndarray, panel: int, query: np.ndarray) -> Any:
    """The vector of a panel's lower bounds. `max` turns a missing value's NaN into 0."""
    total = present = zeros_like(panels)
    for j in range(len(query)):
        differences = load(panels, panel, j * DOUBLE_LANES) - query[j]
        total = total + max(differences * differences, 0.0)
        present = present + max(differences * 0.0 + 1.0, 0.0)
    total = max(total * -1.0, -_HUGE) * -1.0 + _TINY  # above 0, so that no terms give infinity
    return max(math.sqrt(total * len(query) / present) * _SHRINK - _UNDERFLOW, 0.0)
