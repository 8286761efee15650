"""The centres of the IVF index's cells: k-means on a sample, and what follows from them.

Centres lie in the filter space or, if that is wide, in a projection of it. A point is *located*
there as float32. Any centres give valid bounds, so poor ones cost only time.

**Rounding.** Locating brings no two points farther apart, except that it moves each point y by at
most e |y|. A row at distance F from the query q has a norm of at most |q| + F, so the two are
located at most F (1 + e) + 2 e |q| apart. `Centres.widen` gives that.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from nearkin.index.filter_space import FilterSpace
from nearkin.index.pca import PCAProjection, as_float32, squared_distances
from nearkin.index.quantizers import Quantizer, aligned
from nearkin.kernels import tiles
from nearkin.kernels.cell_bounds import Cells, CentrePanels, find_nearest
from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS, REGISTER_BYTES
from nearkin.threads import count_threads, one_blas_thread, run_all

SAMPLE_ROWS_PER_CELL = 32
_ROUNDS = 4
#: There is a slope for each pair of cells.
_MOST_CELLS = 4096
#: Sample rows per task. It is fixed, so that no product depends on the number of threads.
_PIECE = 512
#: Added to radii and gaps. Its square is far above what float32 sums lose to underflow.
_SMALLEST_LENGTH = 1e-10


def count_cells(n_rows: int) -> int:
    """About as many as balance the time spent on centres and on rows."""
    return max(min(math.isqrt(n_rows), n_rows // 64, _MOST_CELLS), 1)


def nanoseconds_to_locate(n_cells: int, n_axes: int) -> float:
    """Roughly what finding a point's nearest centre costs."""
    return n_cells * (n_axes + 12) * 0.6 / REGISTER_BYTES


def nanoseconds_to_train(n_cells: int, quantizer: Quantizer) -> float:
    rounds = _ROUNDS * (2 * nanoseconds_to_locate(n_cells, quantizer.n_axes) + n_cells / 4)
    return 6e6 + SAMPLE_ROWS_PER_CELL * n_cells * (rounds + 3 * quantizer.space.n_dimensions)


@dataclass(frozen=True)
class Centres:
    points: np.ndarray  # (n_cells, n_axes) float32, with neighbours mostly close in order
    projection: PCAProjection | None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def n_padded(self) -> int:
        return len(self._panels) * PANEL_ROWS

    def locate(self, points: np.ndarray) -> np.ndarray:
        return _locate(points, self.projection)

    def widen(self, distances: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """The most that located points can be apart, from their distance and one's norm."""
        error = 2.0**-23 + (0 if self.projection is None else self.projection.rounding)
        return (distances * (1 + error) + 2 * error * norms) * (1 + 2.0**-22)  # and so as float32

    def nearest(
        self, located: np.ndarray, squares: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest centre and its squared distance; those to all go in ``squares``."""
        panels = CentrePanels(
            tiles.compiled_tile(tiles.SINGLE_DIFFERENCES, 2.0).address,
            self._panels,
            np.zeros((located.shape[1], GROUP_QUERIES), np.float32),
            aligned((GROUP_QUERIES, PANEL_ROWS), np.float32),
        )
        if squares is None:
            squares = aligned((GROUP_QUERIES, self.n_padded), np.float32)
        found = np.empty(len(located), np.int16), np.empty(len(located), np.float32)
        find_nearest(panels, located, squares, *found)
        return found

    def cells(self, homes: np.ndarray, squares: np.ndarray) -> Cells:
        """The cells of some rows, from the result of `nearest` for them."""
        rounding = (self.points.shape[1] + 4) * 2.0**-21
        largest = np.zeros(self.n_padded, np.float32)
        np.maximum.at(largest, homes, squares)
        radii = np.sqrt(largest) * np.float32(1 + rounding) + np.float32(_SMALLEST_LENGTH)
        slopes = np.ones((len(self), self.n_padded), np.float32)
        for start in range(0, len(self), _PIECE):
            some = slice(start, start + _PIECE)
            slopes[some, : len(self)] = (1 - rounding) / (2 * self.gaps(some))
        return Cells(np.bincount(homes, minlength=self.n_padded), radii[None], slopes, rounding)

    @one_blas_thread()
    def gaps(self, which: slice | np.ndarray) -> np.ndarray:
        """At least the distances from some centres to all."""
        points = self.points.astype(np.float64)
        lengths = np.vecdot(points, points)
        cancelled = (points.shape[1] + 4) * 2.0**-50 * (lengths[which, None] + lengths)
        return np.sqrt(squared_distances(points[which], points) + cancelled) + _SMALLEST_LENGTH

    @cached_property
    def _panels(self) -> np.ndarray:
        n_cells, n_axes = self.points.shape
        padded = np.pad(self.points, [(0, -n_cells % PANEL_ROWS), (0, 0)], constant_values=np.inf)
        panels = aligned((len(padded) // PANEL_ROWS, n_axes * PANEL_ROWS), np.float32)
        panels[:] = padded.reshape(-1, PANEL_ROWS, n_axes).swapaxes(1, 2).reshape(panels.shape)
        return panels


def _locate(points: np.ndarray, projection: PCAProjection | None) -> np.ndarray:
    return as_float32(points) if projection is None else projection.project(points)


def locate_rows(
    rows: np.ndarray,
    which: np.ndarray,
    space: FilterSpace,
    projection: PCAProjection | None,
    n_jobs: int | None,
) -> np.ndarray:
    n_axes = space.n_dimensions if projection is None else projection.n_axes
    located = np.empty((len(which), n_axes), np.float32)

    def locate(some: slice) -> None:
        located[some] = _locate(space.embed(rows, which[some]), projection)

    run_all(locate, _pieces(len(which)), count_threads(n_jobs))
    return located


@one_blas_thread()
def k_means(sample: np.ndarray, n_cells: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``n_cells`` centres, from Lloyd's rounds on the first rows, and each row's cell.

    This is NumPy alone, so that a probe that decides against cells has compiled nothing.
    """
    centres, homes = sample[:n_cells], np.empty(len(sample), np.int64)

    def assign(some: slice) -> None:
        closeness = sample[some] @ centres.T
        closeness -= np.vecdot(centres, centres) / 2
        homes[some] = closeness.argmax(axis=1)

    for _ in range(_ROUNDS):
        run_all(assign, _pieces(len(sample)), count_threads(n_jobs))
        sizes = np.bincount(homes)
        homes[:] = (np.cumsum(sizes > 0) - 1)[homes]
        shares = (1 / sizes[sizes > 0]).astype(np.float32)[homes]
        centres = sparse.csc_array((shares, homes, np.arange(len(homes) + 1))) @ sample
    order = _by_halving(centres, np.arange(len(centres)))
    return centres[order], np.argsort(order)[homes]


def _by_halving(points: np.ndarray, which: np.ndarray) -> np.ndarray:
    """An order in which near points tend to follow each other."""
    if len(which) <= 4:
        return which
    some = points[which].astype(np.float64)
    some -= some.mean(axis=0)
    direction = some.T @ (some @ some[np.vecdot(some, some).argmax()])
    halves = np.array_split(which[np.argsort(some @ direction, kind="stable")], 2)
    return np.concatenate([_by_halving(points, half) for half in halves])


def _pieces(n_rows: int) -> list[slice]:
    return [slice(start, start + _PIECE) for start in range(0, n_rows, _PIECE)]
