"""PCA projections: a point's coordinates along the few axes where the data varies most.

Any orthogonal axes give a lower bound on Euclidean distance, so a poor choice costs only time.

**Rounding.** Take m unit axes in n dimensions. Storing a point and an axis as float32, and summing
their n products in any order, moves a coordinate by less than (n + 4) 2^-24 times the point's
norm, and so moves the projection by less than sqrt(m) times that. `PCAProjection.rounding` has a
tenth to spare, for the axes' own float64 errors and the second-order terms.
"""

import math
from dataclasses import dataclass

import numpy as np

from nearkin.index.filter_space import FilterSpace, spaced
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.projection import narrow, project
from nearkin.threads import one_blas_thread

_AXIS_COUNTS = (32, 64, 96, 128)
#: Rows that the axes are fitted to; as many again test them.
_SAMPLE_ROWS = 1280
_TEST_QUERIES = 48
#: In fewer dimensions projecting saves too little; in more, its sample takes too much memory.
FEWEST_DIMENSIONS, MOST_DIMENSIONS = 96, 6000
FEWEST_ROWS = 4 * _SAMPLE_ROWS


@dataclass(frozen=True)
class PCAProjection:
    """Orthonormal axes, stored in strips of `PANEL_ROWS` columns."""

    strips: np.ndarray  # (n_axes // PANEL_ROWS, n_dimensions, PANEL_ROWS), float32
    passing: float  # the share of rows that it is expected not to rule out

    @property
    def n_axes(self) -> int:
        return len(self.strips) * PANEL_ROWS

    @property
    def rounding(self) -> float:
        return 1.1 * (self.strips.shape[1] + 4) * 2.0**-24 * math.sqrt(self.n_axes)

    def project(self, points: np.ndarray) -> np.ndarray:
        result = np.empty((len(points), self.n_axes), np.float32)
        project(_as_float32(points), self.strips, result)
        return result.astype(np.float64)


def nanoseconds_to_fit(n_dimensions: int) -> float:
    return 3e6 + 5e4 * n_dimensions


@one_blas_thread()
def fit_projections(rows: np.ndarray, space: FilterSpace, k: int) -> list[PCAProjection]:
    """Projections on a few numbers of axes, each with the share of a sample that it passes."""
    which = spaced(len(rows), 2 * _SAMPLE_ROWS + _TEST_QUERIES)
    fitting, tested, queries = (
        _as_float32(space.embed(rows, part))
        for part in np.split(which, [_SAMPLE_ROWS, 2 * _SAMPLE_ROWS])
    )
    counts = [count for count in _AXIS_COUNTS if 2 * count <= space.n_dimensions]
    axes = _principal_axes(fitting, counts[-1])

    # The sample's neighbours are farther than the true ones, as they are early in a real pass.
    rank = min(k * _SAMPLE_ROWS // len(rows), _SAMPLE_ROWS - 1)
    limits = np.partition(_squared_distances(queries, tested), rank)[:, [rank]]
    queries, tested = queries @ axes.astype(np.float32), tested @ axes.astype(np.float32)
    passed = (_squared_distances(queries[:, :n], tested[:, :n]) <= limits for n in counts)
    return [
        PCAProjection(_as_strips(axes[:, :n]), float(mask.mean()))
        for n, mask in zip(counts, passed, strict=True)
    ]


def _principal_axes(sample: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns near the leading principal axes, by two rounds of subspace iteration."""
    norms = np.linalg.norm(sample, axis=1, keepdims=True)
    sample = sample / np.maximum(norms, max(np.median(norms), 1e-20))  # outliers get no more say
    axes = np.random.default_rng(0).standard_normal((sample.shape[1], count + 16), np.float32)
    for _ in range(2):
        axes = sample.T @ (sample @ axes)
    axes = np.linalg.qr(axes.astype(np.float64))[0]
    scores = sample @ axes.astype(np.float32)
    return axes @ np.linalg.eigh((scores.T @ scores).astype(np.float64))[1][:, : -count - 1 : -1]


def _as_strips(axes: np.ndarray) -> np.ndarray:
    """The same space, turned so that no coordinate towers over the rest and coarsens the bytes."""
    n_dimensions, count = axes.shape
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((count, count)))[0]
    strips = (axes @ turn).reshape(n_dimensions, -1, PANEL_ROWS).swapaxes(0, 1)
    return np.ascontiguousarray(strips, np.float32)


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * (a @ b.T)


def _as_float32(points: np.ndarray) -> np.ndarray:
    narrow(points, singles := np.empty(points.shape, np.float32))
    return singles
