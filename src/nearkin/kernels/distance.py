"""The one routine per metric that defines a distance.

Everything here is float64, with terms added in column order and no fused multiply-add, so a pair
of rows has the same distance on every path. A column where both rows are 0 adds exactly nothing
to the Minkowski and cosine sums, which is what lets sparse rows give the dense rows' bits.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.kernels.jit import inlined, routine
from nearkin.kernels.rows import Rows, read_row

#: The usual kind differs from the rest in type, so that its kernels compile without them.
MINKOWSKI = None
SQEUCLIDEAN, COSINE, CORRELATION, HAVERSINE, HAMMING, JACCARD, MAHALANOBIS, NAN_EUCLIDEAN = range(8)

#: Distances, and vote totals, that agree to this relative tolerance are tied.
TIE_TOLERANCE = 1e-9

#: Whole powers up to this are taken by multiplying, which is quicker than the general function.
_LARGEST_MULTIPLIED_POWER = 64
#: Above this, terms lost to underflow are below a sum's last bit.
SMALLEST_SAFE_SUM = 1e-280
#: Half the squared chord between unit vectors that differ by their rounding alone.
_PARALLEL = 1e-28


class Formula(NamedTuple):
    kind: int | None
    p: float  # the Minkowski power; 2 for the other kinds
    weights: np.ndarray  # (n_features,) for a weighted Minkowski distance, else empty
    matrix: np.ndarray  # the inverse covariance for MAHALANOBIS, else empty


@inlined
def read_point(formula: Formula, rows: Rows, row: int, point: np.ndarray) -> None:
    """Read a row in the form that `distance` takes."""
    read_row(rows, row, point)
    prepare(formula.kind, point)


@routine
def prepare(kind: int | None, point: np.ndarray) -> None:
    if kind is None:
        return
    if kind in (COSINE, CORRELATION):
        normalise(point, kind == CORRELATION)


@routine
def normalise(point: np.ndarray, centre: bool) -> None:
    """Scale to length 1, after removing the mean if ``centre``. Length 0 stays 0."""
    squares = 0.0 if centre else _sum_of_squares(point)
    if not SMALLEST_SAFE_SUM < squares < np.inf:
        largest = 0.0
        for j in range(len(point)):
            largest = max(largest, abs(point[j]))
        unit = _power_of_two_below(largest)
        for j in range(len(point)):
            point[j] /= unit
        if centre:
            _subtract_mean(point)
        squares = _sum_of_squares(point)
    factor = 1 / math.sqrt(squares) if squares > 0 else 0.0
    for j in range(len(point)):
        point[j] *= factor


@inlined
def distance(formula: Formula, a: np.ndarray, b: np.ndarray) -> float:
    """The distance between two points from `read_point`."""
    if formula.kind is MINKOWSKI and formula.p == 2 and len(formula.weights) == 0:
        squares = _squared_differences(a, b)
        if SMALLEST_SAFE_SUM < squares < np.inf:  # `_minkowski`'s usual case, without the call
            return math.sqrt(squares)
    return _any_distance(formula.kind, formula, a, b)


@routine
def _any_distance(kind: int | None, formula: Formula, a: np.ndarray, b: np.ndarray) -> float:
    if kind is None:
        return _minkowski(a, b, formula.p, formula.weights)
    if kind == SQEUCLIDEAN:
        return _squared_differences(a, b)
    if kind in (COSINE, CORRELATION):
        return _cosine(a, b)
    if kind == HAVERSINE:
        return _haversine(a, b)
    if kind == MAHALANOBIS:
        return _mahalanobis(a, b, formula.matrix)
    if kind == NAN_EUCLIDEAN:
        return _nan_euclidean(a, b)
    return _mismatch(a, b, kind == JACCARD)


@inlined
def _minkowski(a: np.ndarray, b: np.ndarray, p: float, weights: np.ndarray) -> float:
    """(sum w |a - b|^p)^(1/p); for infinite p, the largest difference where w > 0."""
    if p < np.inf:
        total = _sum_of_powers(a, b, p, weights, 1.0)
        if SMALLEST_SAFE_SUM < total < np.inf:
            return _root(total, p)
    largest = _largest_difference(a, b, weights)
    if p == np.inf or largest == 0 or largest == np.inf:
        return largest
    # Dividing by a power of two is exact and so keeps ties, but leaves up to 2^p to sum.
    unit = _power_of_two_below(largest) if p <= _LARGEST_MULTIPLIED_POWER else largest
    return unit * _root(_sum_of_powers(a, b, p, weights, unit), p)


@routine
def _sum_of_powers(
    a: np.ndarray, b: np.ndarray, p: float, weights: np.ndarray, unit: float
) -> float:
    total = 0.0
    if len(weights) == 0 and unit == 1 and p == 1:
        for j in range(len(a)):
            total += abs(a[j] - b[j])
        return total
    for j in range(len(a)):
        weight = weights[j] if len(weights) else 1.0
        if weight > 0:
            difference = abs(a[j] - b[j])
            total += weight * power(difference if unit == 1 else difference / unit, p)
    return total


@inlined
def power(base: float, p: float) -> float:
    """base^p, by multiplying when p is a small whole number."""
    if p > _LARGEST_MULTIPLIED_POWER or p != int(p):
        return base**p
    result = base
    for _ in range(int(p) - 1):
        result = result * base
    return result


@inlined
def _root(total: float, p: float) -> float:
    return total if p == 1 else math.sqrt(total) if p == 2 else total ** (1 / p)


@inlined
def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    """1 - a.b for unit vectors. A zero row is at 0 from another and at 1 from all the rest."""
    product = squares = 0.0
    for j in range(len(a)):
        product += a[j] * b[j]
        squares += (a[j] - b[j]) * (a[j] - b[j])
    if squares / 2 < _PARALLEL:
        return 0.0
    # Half the squared chord is the same number without cancellation at small angles, while the
    # product is exactly 0 for rows that have no column in common.
    return squares / 2 if product > 0.5 else min(1 - product, 2.0)


@inlined
def _haversine(a: np.ndarray, b: np.ndarray) -> float:
    """The angle between two (latitude, longitude) pairs, all in radians."""
    north, east = math.sin((a[0] - b[0]) / 2), math.sin((a[1] - b[1]) / 2)
    squared = north * north + math.cos(a[0]) * math.cos(b[0]) * east * east
    return 2 * math.asin(math.sqrt(min(max(squared, 0.0), 1.0)))


@inlined
def _mahalanobis(a: np.ndarray, b: np.ndarray, matrix: np.ndarray) -> float:
    """sqrt((a - b)' matrix (a - b))."""
    largest = _largest_difference(a, b, matrix[0, :0])
    if largest == np.inf:
        return largest
    unit = _power_of_two_below(max(largest, 1e-300))
    shrink = 1 / unit
    total = 0.0
    for i in range(len(a)):
        mixed = 0.0
        for j in range(len(a)):
            mixed += matrix[i, j] * ((a[j] - b[j]) * shrink)
        total += mixed * ((a[i] - b[i]) * shrink)
    return unit * math.sqrt(max(total, 0.0))


@inlined
def _nan_euclidean(a: np.ndarray, b: np.ndarray) -> float:
    """Euclidean over the columns that both rows have, scaled up to all; infinite if none."""
    largest, present = 0.0, 0
    for j in range(len(a)):
        if not math.isnan(a[j] - b[j]):
            largest = max(largest, abs(a[j] - b[j]))
            present += 1
    if present == 0 or largest == np.inf:
        return np.inf
    unit = _power_of_two_below(largest)
    total = 0.0
    for j in range(len(a)):
        difference = (a[j] - b[j]) / unit
        if not math.isnan(difference):
            total += difference * difference
    return unit * math.sqrt(total * (len(a) / present))


@inlined
def _mismatch(a: np.ndarray, b: np.ndarray, jaccard: bool) -> float:
    """Hamming: the share of columns that differ. Jaccard: the same for sets of non-zero columns."""
    different = counted = 0
    for j in range(len(a)):
        different += (a[j] != 0) != (b[j] != 0) if jaccard else a[j] != b[j]
        counted += (a[j] != 0) | (b[j] != 0) if jaccard else True
    return different / max(counted, 1)


@inlined
def _squared_differences(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total


@inlined
def _sum_of_squares(point: np.ndarray) -> float:
    total = 0.0
    for j in range(len(point)):
        total += point[j] * point[j]
    return total


@inlined
def _largest_difference(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    largest = 0.0
    for j in range(len(a)):
        if len(weights) == 0 or weights[j] > 0:
            largest = max(largest, abs(a[j] - b[j]))
    return largest


@inlined
def _subtract_mean(point: np.ndarray) -> None:
    first, total = point[0], 0.0
    for j in range(len(point)):
        point[j] -= first  # so that a constant row becomes exactly 0
        total += point[j]
    for j in range(len(point)):
        point[j] -= total / len(point)


@inlined
def _power_of_two_below(value: float) -> float:
    return math.ldexp(0.5, math.frexp(value)[1])
