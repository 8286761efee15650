"""An IVF index's plan, made from a sample, and the share of rows that it would leave to scan."""

import math

import numpy as np

from nearkin.index import pca
from nearkin.index.centres import SAMPLE_ROWS_PER_CELL, k_means, locate
from nearkin.index.filter_space import FilterSpace, spaced
from nearkin.index.pca import squared_distances
from nearkin.index.quantizers import Quantizer
from nearkin.kernels.cell_bounds import Cells
from nearkin.kernels.tiles import BYTE_PRODUCTS
from nearkin.locks import built_once
from nearkin.threads import one_blas_thread, parallel_for

#: In more dimensions, a rotation costs more than the finer bytes save.
MOST_TURNED = 128
#: Centres lie on the fewest axes that keep this share of the variance.
_VARIANCE = 0.8
#: Coordinates embedded at a time.
PIECE = 1 << 18
#: The queries from which the cost of a plan is estimated.
_QUERIES = 32
#: All of a cell's rows reach farther than its sample, whose supports are negative.
_SAMPLED_SUPPORT = 0.6
#: The sample neighbours from whose distances the k-th distance among all the rows is estimated.
_RANKS = 16
#: Bytes cannot tell a query's neighbours apart if it is this many times farther from the origin.
_REMOTE = 15


def projections_for(
    rows: np.ndarray, quantizer: Quantizer, order: np.ndarray
) -> list[pca.PCAProjection]:
    """New projections for a plan, if it could use one."""
    space = quantizer.space
    if space.n_dimensions <= MOST_TURNED or not pca.suits(*rows.shape):
        return []
    return few_axes(rows, space, order) or pca.fit_projections(rows, space, 1, order)


def few_axes(rows: np.ndarray, space: FilterSpace, order: np.ndarray) -> list[pca.PCAProjection]:
    """Projections to 32 axes or fewer, if they keep most of the variance. They are quick to fit."""
    few = pca.fit_projections(rows, space, 1, order, most_axes=32)
    return few if few[0].variance >= _VARIANCE else []


class CellPlan:
    """A quantizer like the given one, and centres that are fitted to the first rows in an order.

    ``projections`` are those that have been fitted to the rows already, if any.
    """

    def __init__(
        self,
        rows: np.ndarray,
        quantizer: Quantizer,
        projections: list[pca.PCAProjection],
        order: np.ndarray,
        n_cells: int,
        n_jobs: int | None,
    ) -> None:
        space, projection = quantizer.space, None
        if space.n_dimensions > MOST_TURNED:
            projection = next((each for each in projections if each.variance >= _VARIANCE), None)
        elif quantizer.kind == BYTE_PRODUCTS:
            projection = pca.rotation(space.n_dimensions)
            quantizer = quantizer.with_projection(projection)
        self.quantizer, self.projection, self.n_cells = quantizer, projection, n_cells
        self._rows, self._which = rows, order[: SAMPLE_ROWS_PER_CELL * n_cells].copy()
        n_axes = space.n_dimensions if projection is None else projection.n_axes
        located = quantizer.for_axes(n_axes)
        self._sample = np.empty((len(self._which), n_axes), np.float32)
        self._codes = located.empty_queries(len(self._which))

        def read(start: int, stop: int) -> None:
            some = slice(start, stop)
            self._sample[some] = locate(space.embed(rows, self._which[some]), projection)
            located.encode_queries(self._sample[some], into=self._codes.part(some))

        each, largest = 2 * quantizer.nanoseconds_to_pack, PIECE // space.n_dimensions
        parallel_for(read, len(self._which), each, n_jobs, largest=largest)
        self.centres, self._homes = k_means(self._sample, self._codes, located, n_cells, n_jobs)

    @one_blas_thread()
    @np.errstate(all="ignore")
    def share_scanned(
        self, queries: np.ndarray, k: int, radius: float, n_jobs: int | None
    ) -> float:
        """An estimate for an exact search, by the bounds of `nearkin.kernels.cell_bounds`."""
        space, centres = self.quantizer.space, self.centres
        like_queries = queries if len(queries) >= _QUERIES else self._rows
        # From the end, as the queries may be the rows, whose first ones became centres.
        points = space.embed(
            like_queries, len(like_queries) - 1 - spaced(len(like_queries), _QUERIES)
        )
        located = locate(points, self.projection)
        distances = self._kth_distances(points, located, k) if k else space.from_metric(radius)

        codes = centres.quantizer.encode_queries(located)
        if self.quantizer.kind == BYTE_PRODUCTS:
            is_near = np.sqrt(np.vecdot(points, points)) < _REMOTE * distances
            distances = np.where(is_near, distances, np.inf)
        cells, homes = self._cells(n_jobs), centres.nearest(codes, len(points), 1)[0]
        visits = centres.visits_within(
            cells, codes, homes, np.resize(np.nan_to_num(distances, nan=np.inf), len(points))
        )
        n_visitors = np.bitwise_count(visits.view(np.uint64)).sum(axis=1)
        return float(np.average(n_visitors, weights=cells.sizes)) / len(points)

    @built_once
    def _cells(self, n_jobs: int | None) -> Cells:
        by_cell = np.argsort(self._homes, kind="stable")
        cells = self.centres.cells(self._codes, self._homes, by_cell, n_jobs)
        cells.supports[:] *= _SAMPLED_SUPPORT
        return cells

    def _kth_distances(self, points: np.ndarray, located: np.ndarray, k: int) -> np.ndarray:
        """A neighbour's distance grows like a power of its rank, which the sample shows."""
        rank = k * len(self._which) / len(self._rows)  # in the sample
        n_near = min(max(_RANKS, math.ceil(rank) + 2), len(self._which) - 1)
        near = np.argpartition(squared_distances(located, self._sample), n_near)[:, :n_near]
        distances = np.empty(near.shape)
        for point, which, of_point in zip(points, self._which[near], distances, strict=True):
            offsets = self.quantizer.space.embed(self._rows, which) - point
            of_point[:] = np.sort(np.sqrt(np.vecdot(offsets, offsets)))
        at = min(max(math.ceil(rank), 2), n_near)  # the first may be the query itself
        growth = np.median(distances[:, 7] / distances[:, 1].clip(1e-300))
        return distances[:, at - 1] * (rank / at) ** math.log(max(growth, 1), 4)
