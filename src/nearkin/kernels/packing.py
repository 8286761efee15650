"""Quantising points to bytes, with error terms that say how far that may have moved them."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.kernels.cpu import ROW_BYTE_OFFSET, RUN_WORDS
from nearkin.kernels.jit import inlined, kernel, reassociated

#: The positions of a packed point's four *error terms*, which ``brackets`` derives.
BASE, ERROR, STEP, EXTRA = range(4)
#: A query needs no BASE. In its place is the share of the errors that its brackets allow for.
SHARE = BASE

#: Covers the float32 rounding in ``brackets``: a few operations, each off by 2^-24 at most.
ROUNDING = 2.0**-19
#: Coordinates are clamped to this, so that squared norms stay far inside float32's range.
LARGEST_BYTE_COORDINATE = 1e12
#: A 16-bit sum takes up to 64 products. Rounding 64 codes adds at most 4 to their norm, and by
#: Cauchy-Schwarz two norms of 181 give at most 32,761. On the way there, the sum may wrap around.
_LARGEST_RUN_NORM = 176.9


class Packed(NamedTuple):
    """Rows, padded to whole panels, or queries."""

    words: np.ndarray  # a row of bytes for each panel or query
    error_terms: np.ndarray  # (n_panels, 4 * PANEL_ROWS) by term, or (n_queries, 4)
    # If the words are projected, the whole points: int8 for rows, int16 for queries. Else empty.
    whole_codes: np.ndarray  # (n_points, a multiple of CODE_BLOCK)
    whole_terms: np.ndarray  # (n_points, 4)

    def part(self, points: slice) -> "Packed":
        """For arrays that have a row for each point."""
        return Packed(*(array[points] for array in self))


class Coding(NamedTuple):
    largest: int  # the size of a code
    offset: int = 0  # added to each
    run: int = 0  # if not 0, the coordinates whose products a tile adds in two 16-bit sums


@inlined
def fill_group(points: Packed, members: np.ndarray, group: np.ndarray) -> None:
    """Give a tile these points, and the last one again for any places that are left."""
    for i in range(len(group)):
        group[i] = points.words[np.uintp(members[min(i, len(members) - 1)])].ctypes.data


@kernel
def quantise_each(
    points: np.ndarray, coding: Coding, codes: np.ndarray, error_terms: np.ndarray
) -> None:
    """Codes for byte products. Each point has its own step, so an outlier coarsens no other.

    The ERROR terms come in holding any error that the points have already.
    """
    for i in range(len(points)):
        point = points[i]
        largest = min(largest_coordinate(point), LARGEST_BYTE_COORDINATE)
        step = max(largest / coding.largest, 1e-15)
        for start in range(0, len(point) if coding.run else 0, max(coding.run, 1)):
            norm = _larger_half_norm(point[start : start + coding.run], largest)
            step = max(step, norm / _LARGEST_RUN_NORM)
        step = float(np.float32(step))
        squared_error, squared_codes = _round_squares(point, largest, step, coding.offset, codes[i])
        squared_norm = step * step * squared_codes
        error = (math.sqrt(squared_error) + error_terms[i, ERROR]) * (
            1 + ROUNDING
        ) + step * ROUNDING
        error_terms[i, BASE] = squared_norm * (1 - ROUNDING) - error * error * (1 + ROUNDING)
        error_terms[i, ERROR], error_terms[i, STEP], error_terms[i, EXTRA] = (
            error,
            step,
            squared_norm,
        )


@kernel
def quantise_alike(
    points: np.ndarray, step: float, codes: np.ndarray, error_terms: np.ndarray
) -> None:
    """Codes for byte differences, with one step for all. Values out of range are clamped."""
    for i in range(len(points)):
        error, excess = _round_absolute(points[i], step, codes[i])
        error_terms[i, BASE], error_terms[i, STEP] = 0, step
        error_terms[i, ERROR] = (error + step * ROUNDING) * (1 + ROUNDING)
        error_terms[i, EXTRA] = excess * (1 + ROUNDING)


@kernel
def finish_queries(codes: np.ndarray, n_runs: int, queries: Packed) -> None:
    """Give the queries their words, which are the rows of the int8 ``codes``, and a SHARE of 1.

    Before the words comes the start of each run's sum, which undoes the offset of the rows' bytes.
    """
    for i in range(len(codes)):
        own, stored = codes[i], queries.words[i]
        for j in range(len(own)):
            stored[np.uintp(4 * n_runs + j)] = own[j]
        for run in range(n_runs):
            some = own[4 * RUN_WORDS * run : 4 * RUN_WORDS * (run + 1)] if RUN_WORDS else own
            first, both = _add_codes(some)
            start = -ROW_BYTE_OFFSET * both
            if RUN_WORDS:
                start = -ROW_BYTE_OFFSET * first & 0xFFFF | -ROW_BYTE_OFFSET * (both - first) << 16
            for byte in range(4):
                stored[4 * run + byte] = start >> 8 * byte
        queries.error_terms[i, SHARE] = 1
        if len(queries.whole_terms):
            queries.whole_terms[i, SHARE] = 1


@inlined
def _add_codes(codes: np.ndarray) -> tuple[int, int]:
    """The sum of the first two codes of each four, and that of all."""
    first = both = np.int32(0)
    for j in range(len(codes)):
        first = np.int32(first + (0 if j & 2 else codes[j]))
        both = np.int32(both + codes[j])
    return int(first), int(both)


@kernel
def interleave(items: np.ndarray, size: int, groups: np.ndarray) -> None:
    """Write rows into groups of ``size``, so that item j of all a group's rows is contiguous."""
    for group in range(len(groups)):
        members, target = items[group * size : (group + 1) * size], groups[group]
        for j in range(items.shape[1]):
            for i in range(size):
                target[np.uintp(j * size + i)] = members[i, j]


@reassociated
def largest_coordinate(point: np.ndarray) -> float:
    # Without their signs, floats order like their bits, and an integer maximum vectorises.
    bits, largest = point.view(np.int64), 0
    for j in range(len(point)):
        largest = max(largest, bits[j] & 0x7FFF_FFFF_FFFF_FFFF)
    return np.int64(largest).view(np.float64)


@reassociated
def _larger_half_norm(run: np.ndarray, largest: float) -> float:
    """The first two coordinates of each four go to one 16-bit sum, the last two to the other."""
    first = both = 0.0
    for j in range(len(run)):
        square = min(run[j] * run[j], largest * largest)
        first += 0.0 if j & 2 else square
        both += square
    return math.sqrt(max(first, both - first))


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
