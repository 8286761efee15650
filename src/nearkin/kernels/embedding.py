"""Reading rows into the filter space."""

import math

import numpy as np

from nearkin.kernels.distance import COSINE, SMALLEST_SAFE_SUM, Formula, prepare
from nearkin.kernels.jit import kernel, reassociated
from nearkin.kernels.rows import Rows, prefetch_row, read_row

#: Coordinates are clamped to this, which keeps them finite and brings no two points farther apart.
LARGEST_COORDINATE = 1e290


@kernel
def embed_rows(
    formula: Formula,
    rows: Rows,
    which: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    unit: float,
    points: np.ndarray,
) -> None:
    """Set ``points[i, :n_features]`` to (row ``which[i]`` - centre) * scale.

    A further column, if there is one, is ``unit`` for a row of zeros: that puts it at a right angle
    to every other row.
    """
    for i in range(len(which)):
        prefetch_row(rows, which[min(i + 4, len(which) - 1)])
        point = points[i, : len(centre)]
        read_row(rows, which[i], point)
        if not _normalise_quickly(formula.kind, point):
            prepare(formula.kind, point)
        is_zero = True
        for j in range(len(centre)):
            is_zero &= point[j] == 0
            value = (point[j] - centre[j]) * scale[j]
            point[j] = min(max(value, -LARGEST_COORDINATE), LARGEST_COORDINATE)
        if points.shape[1] > len(centre):
            points[i, len(centre)] = unit * is_zero


@reassociated
def _normalise_quickly(kind: int | None, point: np.ndarray) -> bool:
    """`prepare` for the usual row under cosine, with the squares summed in any order."""
    if kind is None or kind != COSINE:
        return False
    squares = 0.0
    for j in range(len(point)):
        squares += point[j] * point[j]
    if not SMALLEST_SAFE_SUM < squares < 1e300:
        return False
    factor = 1 / math.sqrt(squares)
    for j in range(len(point)):
        point[j] *= factor
    return True
