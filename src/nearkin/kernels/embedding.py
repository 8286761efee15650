"""Reading rows into the filter space."""

import numpy as np

from nearkin.kernels.distance import Formula, read_point
from nearkin.kernels.jit import kernel
from nearkin.kernels.rows import Rows, prefetch_row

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
        read_point(formula, rows, which[i], point)
        is_zero = True
        for j in range(len(centre)):
            is_zero &= point[j] == 0
            value = (point[j] - centre[j]) * scale[j]
            point[j] = min(max(value, -LARGEST_COORDINATE), LARGEST_COORDINATE)
        if points.shape[1] > len(centre):
            points[i, len(centre)] = unit * is_zero
