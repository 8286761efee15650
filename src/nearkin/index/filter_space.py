"""The space where filters work, and how far its distances can be from the true ones.

A filter space maps rows to float64 points whose Minkowski distance (for p < 1, without the root)
rises with the metric: columns are scaled for weights, rows are normalised for cosine, places lie on
a sphere for haversine. So one set of filters serves all these metrics.

**The limit.** Let D be a row's true distance in the filter space, and F what a filter makes of it.
Rounding a coordinate moves a point by at most eta times its norm, and a row's norm is at most the
query's plus D. So, with the relative errors of summing on both sides,

    |F - D| <= rho D + sigma,    where rho = eta + summing errors, sigma = 2 eta |q| + a,

and a is the absolute error of the exact routine.

If k rows have F <= T, the k-th true distance is at most (T + sigma) / (1 - rho), and a row that is
tied with it or nearer has

    F <= g T + (g + 1) sigma,    where g = (1 + rho) (1 + tolerance) / (1 - rho).

Filters hold F to a power P. By convexity, for any t > 0,

    F^P <= (1 + t)^(P-1) g^P T^P + (1 + 1/t)^(P-1) ((g + 1) sigma)^P,

which is the shortlist's ``T^P * stretch + slack``: no root is taken in the inner loops.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.kernels import distance
from nearkin.kernels.distance import TIE_TOLERANCE, Formula
from nearkin.kernels.embedding import embed_rows
from nearkin.kernels.powers import ROUGHNESS
from nearkin.kernels.rows import as_rows
from nearkin.kernels.shortlist import Shortlist, Slack, open_all, room_for_uppers
from nearkin.kernels.vectors import aligned

_EPSILON = 2.0**-52
_CENTRING_ERROR = 2 * _EPSILON
#: A sample has fewer rows if it would have more values, down to 15.
_SAMPLE_ROWS, _SAMPLE_VALUES = 101, 1 << 18
#: Above this p, sums of powers leave the range of floats, and the largest difference stands in:
#: the distance is between it and n_dimensions^(1/p) times it.
_LARGEST_POWER = 8
#: Larger angles have lost the precision that the haversine space counts on.
_LARGEST_ANGLE = 1e6
_DIRECTIONS = (distance.COSINE, distance.CORRELATION)
_WITHOUT_SPACE = (distance.HAMMING, distance.JACCARD, distance.NAN_EUCLIDEAN)


class Precision(NamedTuple):
    """What a filter's own arithmetic adds to the space's errors."""

    coordinate: float  # the relative error of storing a coordinate
    addition: float  # the relative error of one operation
    underflow: float  # a sum's absolute error
    largest_query: float  # the largest coordinate that a query may have
    trusted: float  # sums below this have not overflowed, and involve no clamped coordinate


@dataclass(frozen=True)
class FilterSpace:
    """The map from rows to points: ``(row - centre) * scale``, then ``@ mixing``."""

    formula: Formula
    n_dimensions: int
    centre: np.ndarray
    scale: np.ndarray
    unit: float = 1.0  # the power of two in ``scale`` that brings typical coordinates near 1
    eta: float = 0.0  # the relative error of a coordinate
    mixing: np.ndarray | None = None  # a matrix that is applied last

    @property
    def p(self) -> float:
        """The power that filters sum."""
        return self.formula.p if self.formula.p <= _LARGEST_POWER else np.inf

    @property
    def has_rough_powers(self) -> bool:
        return self.p < np.inf and not self.p.is_integer()

    def embed(self, matrix: np.ndarray, which: np.ndarray) -> np.ndarray:
        """The points (len(which), n_dimensions) of some rows of a matrix in a storage type."""
        if self.formula.kind == distance.HAVERSINE:
            points = _on_sphere(matrix.take(which, axis=0))
            return ((points - self.centre[:, None]) * self.scale[:, None]).T.copy()
        points = np.empty((len(which), self.n_dimensions))
        embed_rows(self.formula, as_rows(matrix), which, self.centre, self.scale, self.unit, points)
        return points if self.mixing is None else points @ self.mixing

    def uncentred(self) -> "FilterSpace":
        """The space without centring, for float64 filters: unweighted coordinates stay exact."""
        if self.eta > _CENTRING_ERROR:
            return self
        return replace(self, centre=np.zeros_like(self.centre), eta=0.0)

    def moved(self, centre: np.ndarray, unit: float) -> "FilterSpace":
        """An unscaled space, given a centre and a unit."""
        scale, eta = self.scale * unit, self.eta + _CENTRING_ERROR
        return replace(self, centre=centre, scale=scale, unit=unit, eta=eta)

    def centred_on(self, matrix: np.ndarray, which: np.ndarray) -> "FilterSpace":
        """The space centred on the median of some rows, which outliers do not move."""
        return replace(self, centre=_median(self._unscaled_points(matrix, which)))

    def _unscaled_points(self, matrix: np.ndarray, which: np.ndarray) -> np.ndarray:
        n = len(self.centre)
        plain = replace(self, centre=np.zeros(n), scale=np.ones(n), mixing=None)
        return plain.embed(matrix, which)[:, :n]

    def sample(self, rows: np.ndarray) -> np.ndarray:
        return self.embed(rows, _sample_of(rows))

    def shortlist(
        self, points: np.ndarray, k: int, radius: float, capacity: int, precision: Precision
    ) -> Shortlist:
        """An empty shortlist for these queries, with the limit that the module's text derives."""
        shortlist, slack, first_limit = self.blank_shortlist(
            len(points), k, radius, capacity, precision
        )
        open_all(shortlist, points, slack, first_limit)
        return shortlist

    def blank_shortlist(
        self, n_queries: int, k: int, radius: float, capacity: int, precision: Precision
    ) -> tuple[Shortlist, Slack, float]:
        """A reusable shortlist, its slack and its first limit: the arguments of `open_all`."""
        p = self.formula.p
        exponent, power = min(p, 1.0), 1.0 if self.p == np.inf else max(self.p, 1.0)
        eta = self.eta + precision.coordinate
        summing = (self.n_dimensions + 32) * (precision.addition + _EPSILON) + 1e-12
        summing += ROUGHNESS * self.has_rough_powers
        rho = min(eta**exponent + summing, 1 - _EPSILON)
        growth = (1 + rho) * (1 + TIE_TOLERANCE) / (1 - rho)
        to_norm = self.n_dimensions ** (1 / max(p, 1.0))  # from the largest coordinate
        if self.p != p and k:
            growth *= to_norm
        absolute = self._absolute_error()
        t = min(max(eta, absolute, 1e-30), 0.01) ** (1 / 3)  # coordinates are near 1
        stretch = (1 + t) ** (power - 1) * growth**power

        shortlist = Shortlist(
            int(k),
            aligned((n_queries, room_for_uppers(k)), np.float64, np.empty),
            np.empty(n_queries, np.int64),
            np.empty((n_queries, capacity)),
            np.empty((n_queries, capacity), np.int64),
            np.empty(n_queries, np.int64),
            np.empty(n_queries),
            stretch,
            np.empty(n_queries),
            precision.trusted**exponent,
        )
        gain = (1 + 1 / t) ** (1 - 1 / power) * (growth + 1) * (1 + 16 * _EPSILON)
        underflow = precision.underflow
        if p < 1:  # the power of a coordinate that underflowed is far larger than it
            underflow = 4 * self.n_dimensions * growth * underflow**p
        slack = Slack(
            gain * to_norm,
            2 * eta,
            exponent,
            gain * absolute,
            power,
            underflow,
            precision.largest_query,
        )
        first_limit = np.inf if k else self.from_metric(radius)
        # Python's floats raise on overflow, and no sum that large is trusted.
        return (
            shortlist,
            slack,
            first_limit**power if first_limit < 1e300 ** (1 / power) else np.inf,
        )

    def from_metric(self, value: float) -> float:
        """From a distance under the metric to one in the filter space."""
        if self.formula.kind == distance.SQEUCLIDEAN:
            value = math.sqrt(value)
        elif self.formula.kind in _DIRECTIONS:
            value = math.sqrt(2 * value)
        elif self.formula.kind == distance.HAVERSINE:
            value = 2 * math.sin(min(value, math.pi) / 2)
        return (value * self.unit) ** min(self.formula.p, 1.0)

    def _absolute_error(self) -> float:
        """The absolute error of the exact routine, which is mostly that of underflow."""
        if self.formula.kind in _DIRECTIONS:
            # Less than 1e-27 may count as parallel, and `embed` sums a length in another order.
            return self.from_metric(1e-27) + (self.n_dimensions + 8) * _EPSILON * self.unit
        if self.formula.kind == distance.HAVERSINE:
            return self.from_metric(1e-7)  # the root of a sum that can cancel
        return self.from_metric(1e-322 * self.n_dimensions)


def spaced(n_rows: int, most: int) -> np.ndarray:
    """Up to ``most`` row numbers that follow no period in the data."""
    return np.arange(min(n_rows, most)) * golden_stride(n_rows) % n_rows


def is_euclidean(formula: Formula) -> bool:
    """Whether the metric is Euclidean in its filter space, which sound parameters give it."""
    return formula.p == 2 and formula.kind not in _WITHOUT_SPACE


def golden_stride(n_rows: int) -> int:
    """A step that visits every row once, and at any moment has covered all parts evenly."""
    stride = max(int(n_rows * 0.6180339887), 1)
    while math.gcd(stride, n_rows) != 1:
        stride += 1
    return stride


def fit_filter_space(rows: np.ndarray, formula: Formula) -> FilterSpace | None:
    """A filter space that is centred on these rows, or None if the metric has none."""
    space = unscaled_space(rows, formula)
    if space is None:
        return None
    sample = space._unscaled_points(rows, _sample_of(rows))
    centre = _median(sample)
    with np.errstate(over="ignore", under="ignore"):
        sizes = np.sort((np.abs(sample - centre) * space.scale).max(axis=1))
        sizes = sizes[sizes > 0]
        typical = min(max(sizes[len(sizes) // 2], 1e-300), 1e300) if len(sizes) else 1.0
        unit = math.ldexp(1.0, -math.frexp(typical)[1])
        scale = space.scale * unit
    if not ((scale >= 1e-305) & (scale <= 1e305) | (space.scale == 0)).all():
        return None
    return space.moved(centre, unit)


def _sample_of(rows: np.ndarray) -> np.ndarray:
    return spaced(len(rows), min(max(_SAMPLE_VALUES // rows.shape[1], 15), _SAMPLE_ROWS))


def _median(points: np.ndarray) -> np.ndarray:
    return np.sort(points, axis=0)[len(points) // 2]


def unscaled_space(rows: np.ndarray, formula: Formula) -> FilterSpace | None:
    n_features = rows.shape[1]
    space = FilterSpace(formula, n_features, np.zeros(n_features), np.ones(n_features))
    if formula.kind in _DIRECTIONS:
        return replace(space, n_dimensions=n_features + 1)  # an axis for rows of length 0
    if formula.kind == distance.HAVERSINE:
        is_sound = max(float(rows.max()), -float(rows.min())) <= _LARGEST_ANGLE
        return FilterSpace(formula, 3, np.zeros(3), np.ones(3)) if is_sound else None
    if formula.kind == distance.MAHALANOBIS:
        return _whitening(space)
    if formula.kind not in (distance.MINKOWSKI, distance.SQEUCLIDEAN):
        return None
    if len(formula.weights) == 0:
        return space
    counted = formula.weights > 0
    with np.errstate(over="ignore", under="ignore"):
        scale = formula.weights ** (1 / formula.p) * counted
    is_sound = ((scale[counted] > 1e-100) & (scale[counted] < 1e100)).all()
    return replace(space, scale=scale, eta=_EPSILON) if is_sound else None


def _whitening(space: FilterSpace) -> FilterSpace | None:
    """With VI = S C S for a diagonal S, and C = L L', the distance is Euclidean after S and L.

    The factoring, the product and the exact routine each err by a few n^2 epsilon |C| on a sum
    that is at least C's least eigenvalue, for a difference of length 1.
    """
    matrix = space.formula.matrix
    if not ((np.diag(matrix) > 1e-200) & (np.diag(matrix) < 1e200)).all():
        return None
    scale = np.sqrt(np.diag(matrix))
    given = matrix / scale / scale[:, None]
    symmetric = (given + given.T) / 2
    error = 16 * len(matrix) ** 2 * _EPSILON * np.abs(given).max()
    least = np.linalg.eigvalsh(symmetric)[0]
    if not error < 1e-4 * least:
        return None
    return replace(space, scale=scale, eta=error / least, mixing=np.linalg.cholesky(symmetric))


def _on_sphere(places: np.ndarray) -> np.ndarray:
    """Shape (3, n_places). The tangent of half an angle gives both its sine and its cosine."""
    angles = places.T.astype(np.float64, order="C")
    with np.errstate(under="ignore"):
        tangents = np.tan(angles / 2)
        ratios = 2 / (1 + tangents * tangents)
        (up, east), (across, ahead) = tangents * ratios, ratios - 1
        points = np.array([across * ahead, across * east, up])
    points[:, np.maximum(*np.abs(angles)) > _LARGEST_ANGLE] = 1e285  # which makes a query unusable
    return points
