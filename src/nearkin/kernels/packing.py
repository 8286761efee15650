"""Quantising points to bytes, and noting how much that may have moved them."""

import math

import numpy as np

from nearkin.kernels.jit import kernel, reassociated

#: A packed point's *notes*, by position. What they mean for each form is derived in ``sift``.
BASE, ERROR, STEP, EXTRA = range(4)

#: Covers the float32 rounding in `sift`: a few operations, each off by 2^-24 at most.
ROUNDING = 2.0**-19
#: Coordinates are clamped to this, so that squared norms stay far inside float32's range.
LARGEST_BYTE_COORDINATE = 1e12


@kernel
def quantise_each(
    points: np.ndarray, largest_code: int, offset: int, codes: np.ndarray, notes: np.ndarray
) -> None:
    """For products. Each point gets its own step, so an outlier coarsens no other point."""
    for i in range(len(points)):
        largest = min(_largest(points[i]), LARGEST_BYTE_COORDINATE)
        step = float(np.float32(max(largest / largest_code, 1e-15)))
        squared_error, squared_codes = _round_squares(points[i], largest, step, offset, codes[i])
        squared_norm = step * step * squared_codes
        error = math.sqrt(squared_error) * (1 + ROUNDING) + step * ROUNDING
        notes[i, BASE] = squared_norm * (1 - ROUNDING) - error * error * (1 + ROUNDING)
        notes[i, ERROR], notes[i, STEP], notes[i, EXTRA] = error, step, squared_norm


@kernel
def quantise_alike(points: np.ndarray, step: float, codes: np.ndarray, notes: np.ndarray) -> None:
    """For differences, which need a common step. What lies beyond the bytes' range is clamped."""
    for i in range(len(points)):
        error, excess = _round_absolute(points[i], step, codes[i])
        notes[i, BASE], notes[i, STEP] = 0, step
        notes[i, ERROR] = (error + step * ROUNDING) * (1 + ROUNDING)
        notes[i, EXTRA] = excess * (1 + ROUNDING)


@reassociated
def _largest(point: np.ndarray) -> float:
    # Without their signs, floats order like their bits, and an integer maximum vectorises.
    bits, largest = point.view(np.int64), 0
    for j in range(len(point)):
        largest = max(largest, bits[j] & 0x7FFF_FFFF_FFFF_FFFF)
    return np.int64(largest).view(np.float64)


@reassociated
def _round_squares(
    point: np.ndarray, largest: float, step: float, offset: int, codes: np.ndarray
) -> tuple[float, float]:
    squared_error = squared_codes = 0.0
    per_step = 1 / step
    for j in range(len(point)):
        value = min(max(point[j], -largest), largest)
        code = np.rint(value * per_step)
        codes[j] = np.int32(code) + offset
        squared_error += (value - code * step) * (value - code * step)
        squared_codes += code * code
    return squared_error, squared_codes


@reassociated
def _round_absolute(point: np.ndarray, step: float, codes: np.ndarray) -> tuple[float, float]:
    error = excess = 0.0
    per_step = 1 / step
    for j in range(len(point)):
        value = min(max(point[j], -127 * step), 127 * step)
        code = np.rint(value * per_step)
        codes[j] = np.int32(code) + 128
        error += abs(value - code * step)
        excess += abs(point[j] - value)
    return error, excess
