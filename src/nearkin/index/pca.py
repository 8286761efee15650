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
from nearkin.kernels.vectors import aligned
from nearkin.threads import one_blas_thread

#: The numbers of axes that are tried.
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

    strips: np.ndarray  # (n_strips, n_dimensions, PANEL_ROWS), float32
    passing: float  # the share of rows that it is expected not to rule out
    variance: float = 1.0  # the share of a typical point's squared norm that it keeps

    @property
    def n_axes(self) -> int:
        return min(len(self.strips) * PANEL_ROWS, self.strips.shape[1])

    @property
    def is_rotation(self) -> bool:
        """Whether it has all the axes, and so keeps distances."""
        return self.n_axes == self.strips.shape[1]

    @property
    def rounding(self) -> float:
        return 1.1 * (self.strips.shape[1] + 4) * 2.0**-24 * math.sqrt(self.n_axes)

    def project(self, points: np.ndarray) -> np.ndarray:
        result = np.empty((len(points), len(self.strips) * PANEL_ROWS), np.float32)
        project(as_float32(points), self.strips, result)
        return np.ascontiguousarray(result[:, : self.n_axes])


def nanoseconds_to_fit(n_dimensions: int) -> float:
    return 3e6 + 5e4 * n_dimensions


def suits(n_rows: int, n_dimensions: int) -> bool:
    return n_rows >= FEWEST_ROWS and FEWEST_DIMENSIONS <= n_dimensions <= MOST_DIMENSIONS


@one_blas_thread()
def fit_projections(
    rows: np.ndarray,
    space: FilterSpace,
    k: int,
    order: np.ndarray | None = None,
    most_axes: int = _AXIS_COUNTS[-1],
) -> list[PCAProjection]:
    """Projections on rising numbers of axes, from a sample or the first rows in an order."""
    n_sampled = 2 * _SAMPLE_ROWS + _TEST_QUERIES
    which = spaced(len(rows), n_sampled) if order is None else order[:n_sampled]
    fitting, tested, queries = (
        as_float32(space.embed(rows, part))
        for part in np.split(which, [_SAMPLE_ROWS, 2 * _SAMPLE_ROWS])
    )
    counts = [count for count in _AXIS_COUNTS if count <= min(space.n_dimensions / 2, most_axes)]
    axes = _principal_axes(fitting, counts[-1])

    # The sample's neighbours are farther than the true ones, as they are early in a real pass.
    rank = min(k * _SAMPLE_ROWS // len(rows), _SAMPLE_ROWS - 1)
    limits = np.partition(squared_distances(queries, tested), rank)[:, [rank]]
    wholes = np.vecdot(tested, tested).clip(1e-30)
    queries, tested = queries @ axes.astype(np.float32), tested @ axes.astype(np.float32)
    return [
        PCAProjection(
            _as_strips(axes[:, :n]),
            float(np.mean(squared_distances(queries[:, :n], tested[:, :n]) <= limits)),
            float(np.median(np.vecdot(tested[:, :n], tested[:, :n]) / wholes)),
        )
        for n in counts
    ]


@one_blas_thread()
def rotation(n_dimensions: int) -> PCAProjection:
    """All the axes, turned: bytes then suit even columns of very unequal spread."""
    return PCAProjection(_as_strips(np.eye(n_dimensions)), 0.0)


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
    padded = np.pad(axes @ turn, [(0, 0), (0, -count % PANEL_ROWS)])
    strips = padded.reshape(n_dimensions, -1, PANEL_ROWS).swapaxes(0, 1)
    stored = aligned((len(strips), strips[0].size), np.float32).reshape(strips.shape)
    stored[:] = strips
    return stored


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * (a @ b.T)


def as_float32(points: np.ndarray) -> np.ndarray:
    narrow(points, singles := np.empty(points.shape, np.float32))
    return singles
