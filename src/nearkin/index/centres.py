"""The centres of the IVF index's cells: k-means on a sample, and what follows from them.

Centres lie in the filter space or, if that is wide, in a projection of it. A point is *located*
there as float32. Any centres give valid bounds, so poor ones cost only time.

**Rounding.** Locating brings no two points farther apart, except that it moves each point y by at
most e |y|. A row at distance F from the query q has a norm of at most |q| + F, so the two are
located at most F (1 + e) + 2 e |q| apart. `widen` gives that.
"""

import math

import numpy as np
from scipy import sparse

from nearkin.index.pca import PCAProjection, as_float32
from nearkin.index.quantizers import Quantizer
from nearkin.kernels import cell_bounds
from nearkin.kernels.cell_bounds import Cells, CentrePanels
from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.packing import ERROR, EXTRA, Packed
from nearkin.kernels.vectors import aligned
from nearkin.threads import one_blas_thread, parallel_for

#: k-means runs on a sample for a few rounds. Rough centres cost some speed, but never an answer.
SAMPLE_ROWS_PER_CELL = 32
ROUNDS = 4
#: There is a slope and a support for each pair of cells.
_MOST_CELLS = 4096
#: The squared distance of the centres that pad a panel. Located points are far nearer.
_REMOTE = 1e35
#: Few enough for their supports to be transposed in the cache.
_CELLS_AT_ONCE = 64


def count_cells(n_rows: int, n_queries: float = math.inf) -> int:
    """About as many as balance the time spent on centres and on rows. Few queries repay fewer."""
    n_cells = min(math.isqrt(4 * n_rows), n_rows // 128, _MOST_CELLS)
    return max(n_cells // 2 if 4 * n_queries < n_rows else n_cells, 1)


def nanoseconds_to_locate(n_cells: int, quantizer: Quantizer) -> float:
    """Roughly what a point's sums for all the centres cost. Wide rows mostly get a projection."""
    return n_cells * quantizer.for_axes(min(quantizer.n_axes, 64)).nanoseconds_in_tile


def nanoseconds_to_train(n_cells: int, quantizer: Quantizer) -> float:
    rounds = (ROUNDS + 1) * (50 + nanoseconds_to_locate(n_cells, quantizer))
    return 6e6 + SAMPLE_ROWS_PER_CELL * n_cells * (rounds + 6 * quantizer.space.n_dimensions)


def locate(points: np.ndarray, projection: PCAProjection | None) -> np.ndarray:
    return as_float32(points) if projection is None else projection.project(points)


def widen(distances: np.ndarray, norms: np.ndarray, projection: PCAProjection | None) -> np.ndarray:
    """The most that located points can be apart, from their distance and one's norm."""
    error = 2.0**-23 + (0 if projection is None else projection.rounding)
    return (distances * (1 + error) + 2 * error * norms) * (1 + 2.0**-22)  # and so as float32


class Centres:
    """Located ``points`` (n_cells, n_axes). Other points come as ``quantizer``'s queries."""

    def __init__(self, points: np.ndarray, quantizer: Quantizer) -> None:
        self.points, self.quantizer = points, quantizer
        self._packed = quantizer.empty_rows(-(-len(points) // PANEL_ROWS))
        quantizer.pack_rows(points, self._packed)
        self._terms = self._packed.error_terms.reshape(-1, 4, PANEL_ROWS)
        self._terms[-1, EXTRA, (len(points) - 1) % PANEL_ROWS + 1 :] = _REMOTE
        self.n_padded = len(self._terms) * PANEL_ROWS
        self._nanoseconds_each = 30 + nanoseconds_to_locate(len(points), quantizer)

    def __len__(self) -> int:
        return len(self.points)

    def nearest(
        self, codes: Packed, n_points: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest centre, and about its squared distance."""
        homes, squares = np.empty(n_points, np.int16), np.empty(n_points, np.float32)

        def find(start: int, stop: int) -> None:
            which, found = np.arange(start, stop), (homes[start:stop], squares[start:stop])
            cell_bounds.find_nearest(self._panels(), codes, which, *found)

        parallel_for(find, n_points, self._nanoseconds_each, n_jobs)
        return homes, squares

    def cells(
        self, codes: Packed, homes: np.ndarray, by_cell: np.ndarray, n_jobs: int | None
    ) -> Cells:
        """The cells of some points. ``by_cell`` lists those in order of their homes."""
        sizes, shape = np.bincount(homes, minlength=self.n_padded), (len(self), self.n_padded)
        starts, as_points = np.r_[0, np.cumsum(sizes)], self.quantizer.encode_queries(self.points)
        as_points.error_terms[:, ERROR] += self._terms[:, ERROR].ravel()[: len(self)]
        gaps, by_own = aligned(shape, np.float32, np.empty), aligned(shape, np.float32, np.empty)
        supports = aligned(shape, np.float32, np.empty)
        supports[:, len(self) :] = -np.inf

        def measure(start: int, stop: int) -> None:
            panels, some = self._panels(), slice(start, stop)
            cell_bounds.measure_gaps(panels, as_points, np.arange(start, stop), gaps)
            by_own[some], members = -np.inf, by_cell[starts[start] : starts[stop]]
            cell_bounds.measure_supports(panels, codes, homes, members, gaps, by_own)
            supports[:, some] = by_own[some, : len(self)].T
            np.divide(np.float32(1 - panels.rounding), gaps[some], out=gaps[some])

        each = (GROUP_QUERIES + len(by_cell) / len(self)) * self._nanoseconds_each
        parallel_for(measure, len(self), each, n_jobs, largest=_CELLS_AT_ONCE)
        return Cells(sizes, gaps, supports)

    def no_visits(self, n_queries: int) -> np.ndarray:
        """A row of bits for each cell, with one for each query that is to scan it."""
        return np.zeros((self.n_padded, -(-n_queries // 64)), np.int64)

    def visits_within(
        self,
        cells: Cells,
        codes: Packed,
        homes: np.ndarray,
        distances: np.ndarray,
        shares: float | np.ndarray = 1,
    ) -> np.ndarray:
        """A query visits the cells that may have a row within its distance; none if that is NaN."""
        visits, which = self.no_visits(len(homes)), np.flatnonzero(~np.isnan(distances))
        lines = np.empty(GROUP_QUERIES * len(self._terms) + 1, np.int64)
        hits = np.empty(GROUP_QUERIES * self.n_padded, np.uint32)
        shares = np.full(len(homes), shares, np.float32)
        arguments = cells, codes, homes, which, distances, shares, lines, hits, visits
        cell_bounds.visit_within(self._panels(), *arguments)
        return visits

    def _panels(self) -> CentrePanels:
        return CentrePanels(
            self.quantizer.tile,
            self._packed,
            (self.points.shape[1] + 24) * 2.0**-22,
            np.empty(GROUP_QUERIES, np.uintp),
            np.empty((GROUP_QUERIES, 4), np.float32),
            *aligned((2, GROUP_QUERIES * PANEL_ROWS), np.float32).reshape(2, -1, PANEL_ROWS),
        )


@one_blas_thread()
def k_means(
    sample: np.ndarray, codes: Packed, quantizer: Quantizer, n_cells: int, n_jobs: int | None
) -> tuple[Centres, np.ndarray]:
    """Up to ``n_cells`` centres, from Lloyd's rounds on the first points, and each point's cell.

    Near centres tend to follow each other.
    """
    points = sample[:n_cells]
    for _ in range(ROUNDS):
        homes = Centres(points, quantizer).nearest(codes, len(sample), n_jobs)[0]
        sizes = np.bincount(homes)
        homes = (np.cumsum(sizes > 0) - 1)[homes]
        shares = (1 / sizes[sizes > 0]).astype(np.float32)[homes]
        points = sparse.csc_array((shares, homes, np.arange(len(homes) + 1))) @ sample
    order = _by_halving(points, np.arange(len(points)))
    return Centres(points[order], quantizer), np.argsort(order).astype(np.int16)[homes]


def _by_halving(points: np.ndarray, which: np.ndarray) -> np.ndarray:
    if len(which) <= 6:
        return which
    some = points[which].astype(np.float64)
    some -= some.mean(axis=0)
    direction = some.T @ (some @ some[np.vecdot(some, some).argmax()])
    ordered, half = which[np.argsort(some @ direction, kind="stable")], len(which) // 2
    return np.concatenate([_by_halving(points, part) for part in (ordered[:half], ordered[half:])])
