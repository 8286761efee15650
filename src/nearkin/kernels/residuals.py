"""Short codes of a row's *residual*, its difference from its cell's centre.

Points are first turned by a fixed rotation, which spreads a residual evenly over the coordinates.
Each coordinate is then rounded to 1 or 4 bits. As in RaBitQ (Gao and Long, 2024), the rounded
residual is scaled by a FACTOR to the r' whose difference from the true r is at a right angle to r.
ERROR is the length of that difference, and SQUARE is |r|^2. `residual_filter` uses the three.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.jit import inlined, kernel, reassociated
from nearkin.kernels.packing import LARGEST_BYTE_COORDINATE
from nearkin.kernels.vectors import load, store, zeros_like

#: The positions of a row's three terms.
SQUARE, FACTOR, ERROR = range(3)
#: A turned point has a multiple of this many coordinates.
BLOCK = 32
#: A smaller square is treated as 0, since float32 sums of it could underflow.
TINY_SQUARE = 1e-28
#: In standard deviations, the step that suits 16 levels. Two levels have only a sign.
_STEP = 0.335


class Rotation(NamedTuple):
    """Flips signs, turns each block of coordinates, and then turns the blocks among each other."""

    signs: np.ndarray  # (n_blocks * BLOCK,) float32, as are the others
    within: np.ndarray  # (BLOCK, BLOCK), orthogonal
    across: np.ndarray  # (n_blocks, n_blocks), orthogonal


@kernel
def turn(rotation: Rotation, points: np.ndarray, work: np.ndarray, turned: np.ndarray) -> None:
    """Clamp, pad and rotate the points. ``work`` has two rows of zeros, as long as the turned."""
    signs, within, across = rotation
    for i in range(len(points)):
        for j in range(points.shape[1]):
            value = min(max(points[i, j], -LARGEST_BYTE_COORDINATE), LARGEST_BYTE_COORDINATE)
            work[0, j] = np.float32(value) * signs[j]
        for start in range(0, len(signs), PANEL_ROWS):
            block, total = work[0, start - start % BLOCK :], zeros_like(work)
            for j in range(BLOCK):
                total = total + load(within, j, start % BLOCK) * block[j]
            store(work, 1, start, total)
        for start in range(0, len(signs), PANEL_ROWS):
            weights, total = across[start // BLOCK], zeros_like(work)
            for j in range(len(weights)):
                total = total + load(work, 1, j * BLOCK + start % BLOCK) * weights[j]
            store(turned, i, start, total)


@kernel
def round_residuals(
    points: np.ndarray,
    centres: np.ndarray,
    homes: np.ndarray,
    bits: int,
    levels: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Give each coordinate a level from 0 to 2^bits - 1. The turned points become residuals."""
    n_axes = points.shape[1]
    for i in range(len(points)):
        square = _subtract(points[i], centres[homes[i]])
        terms[i, SQUARE], terms[i, FACTOR], terms[i, ERROR] = square, 0, 0
        if square < TINY_SQUARE:
            continue
        per_step = np.float32(math.sqrt(n_axes / square) / _STEP)
        product, rounded_square = _round(points[i], per_step, bits, levels[i])
        terms[i, FACTOR] = factor = square / product
        excess = max(factor * factor * rounded_square - square, 0.0)
        terms[i, ERROR] = math.sqrt(excess + rounding(n_axes) * (square + excess))


@inlined
def rounding(n_axes: int) -> float:
    """Four times the relative error of a float32 sum over the axes, and a few more operations."""
    return (n_axes + 16) * 2.0**-22


@reassociated
def _subtract(point: np.ndarray, centre: np.ndarray) -> float:
    square = np.float32(0)
    for j in range(len(point)):
        point[j] -= centre[j]
        square += point[j] * point[j]
    return np.float64(square)


@reassociated
def _round(values: np.ndarray, per_step: Any, bits: int, levels: np.ndarray) -> tuple[Any, Any]:
    """Returns the rounded values' product with the values, and with themselves."""
    half, product, square = np.float32(1 << bits - 1), np.float32(0), np.float32(0)
    for j in range(len(levels)):
        level = min(max(np.floor(values[j] * per_step), -half), half - np.float32(1))
        levels[j] = np.int32(level + half)
        level += np.float32(0.5)
        product += level * values[j]
        square += level * level
    return product, square
