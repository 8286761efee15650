"""What a tile's sum says of a distance: a quick test for a panel, and bounds for a row.

Write x and q for a row and a query, x' and q' for the same after quantising, e for the error term
ERROR (at least the distance that quantising moved a point), T for the tile's sum and L for the
limit. Every quantizer tests all the lanes of a panel with the same few vector operations,

    BASE - pull * ERROR + factor * STEP * T  <=  ceiling,

where (pull, factor, ceiling) is the query's *gate*. Few lanes pass, and only those are bracketed.

Byte products (p = 2)
    By the triangle inequality, |x - q| is within e_x + e_q of |x' - q'|, whose square is
    |x'|^2 + |q'|^2 - 2 STEP_x STEP_q T. With R = sqrt(L) + e_q, a row within the limit has
    |x' - q'| <= R + e_x. Squared and rearranged, that is

        (|x'|^2 - e_x^2) - 2 R e_x - 2 STEP_q STEP_x T  <=  R^2 - |q'|^2.

    EXTRA is the squared norm. As 2 R e_x <= R^2 + e_x^2 and 2 |x'.q'| <= |x'|^2 + |q'|^2, moving
    each of the four squares by ROUNDING to the safe side covers the float32 arithmetic.
Likely brackets, for an approximate search
    The triangle inequality is an equality only if both errors point along x - q. In m dimensions,
    about 1 / sqrt(m) of an error does, and the rest adds its square to the sum. So with a SHARE t,

        sqrt(|x' - q'|^2 - (1 - t^2) (e_x^2 + e_q^2)) - t (e_x + e_q)

    is a likely lower bound, and |x' - q'| + t (e_x + e_q) a likely upper one. The gate then has
    R = sqrt(L) + t e_q, a pull of 2 R t, and (1 - t^2) e_q^2 more in its ceiling. If t is 1, all
    this is as above.
Byte products of a PCA projection
    The tile sees only each point's projection on a few orthogonal axes. Projecting brings no two
    points farther apart, so the gate holds. But T then gives no upper bound: a lane that passes is
    *refined*, by the product of the codes of the whole points, and bracketed from that.
Byte differences (p = 1)
    STEP * T is within e_x + e_q of the distance between the clamped points. Clamping only
    shortens a distance, and by no more than the sum of the two EXTRA terms.
Float differences
    T is the sum. Its rounding is relative, and is part of the limit.
"""

import math
from typing import Any

import numpy as np

from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.jit import inlined
from nearkin.kernels.packing import BASE, ERROR, EXTRA, ROUNDING, SHARE, STEP
from nearkin.kernels.tiles import BYTE_PRODUCTS
from nearkin.kernels.vectors import load


@inlined
def load_terms(row_terms: np.ndarray, panel: int) -> Any:
    """The vectors of a panel that `gate_values` takes."""
    base = load(row_terms, panel, BASE * PANEL_ROWS)
    error = load(row_terms, panel, ERROR * PANEL_ROWS)
    return base, error, load(row_terms, panel, STEP * PANEL_ROWS)


@inlined
def gate_values(terms: Any, sums: Any, gate: np.ndarray) -> Any:
    """The vector that a gate compares with its ceiling."""
    base, error, step = terms
    return base - error * gate[0] + step * gate[1] * sums


@inlined
def set_gate(kind: int, error_terms: np.ndarray, limit: float, gate: np.ndarray) -> None:
    if kind == BYTE_PRODUCTS and limit >= 0:
        error, share = np.float64(error_terms[ERROR]), np.float64(error_terms[SHARE])
        widened = math.sqrt(limit) + share * error
        square = widened * widened + (1 - share * share) * error * error
        gate[0], gate[1] = 2 * widened * share, -2 * error_terms[STEP]
        gate[2] = square * (1 + ROUNDING) - error_terms[EXTRA] * (1 - ROUNDING)
    else:
        gate[0], gate[1], gate[2] = 1, 1 - ROUNDING, (limit + error_terms[ERROR]) * (1 + ROUNDING)


@inlined
def bracket(
    kind: int, total: float, error_terms: np.ndarray, stride: int, query_terms: np.ndarray
) -> tuple[float, float]:
    """Bounds on a row's sum, from the tile's. The row's error terms lie ``stride`` apart."""
    of_row, of_query = np.float64(error_terms[ERROR * stride]), np.float64(query_terms[ERROR])
    share = np.float64(query_terms[SHARE])
    error = share * (of_row + of_query)
    extra = np.float64(error_terms[EXTRA * stride]) + query_terms[EXTRA]
    total *= error_terms[STEP * stride]
    if kind != BYTE_PRODUCTS:
        return total * (1 - ROUNDING) - error, total * (1 + ROUNDING) + error + extra
    square = extra - 2 * query_terms[STEP] * total
    across = (1 - share * share) * (of_row * of_row + of_query * of_query)
    nearest = max(math.sqrt(max(square - ROUNDING * extra - across, 0.0)) - error, 0.0)
    farthest = math.sqrt(square + ROUNDING * extra) + error
    return nearest * nearest, farthest * farthest
