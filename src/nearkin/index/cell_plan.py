"""An IVF index's plan, made from a sample, and the share of rows that it would leave to scan."""

import math

import numpy as np

from nearkin.index import pca
from nearkin.index.centres import SAMPLE_ROWS_PER_CELL, Centres, k_means, locate_rows
from nearkin.index.filter_space import spaced
from nearkin.index.pca import squared_distances
from nearkin.index.quantizers import Quantizer
from nearkin.kernels.tiles import BYTE_PRODUCTS
from nearkin.threads import one_blas_thread

#: In more dimensions, a rotation costs more than the finer bytes save.
_MOST_TURNED = 128
#: Centres lie on the fewest axes that keep this share of the variance.
_VARIANCE = 0.8
_QUERIES = 32
#: The sample neighbours from whose distances the k-th distance among all the rows is estimated.
_RANKS = 16
#: Bytes cannot tell a query's neighbours apart if it is this many times farther from the origin.
_REMOTE = 15


def projections_for(
    rows: np.ndarray, quantizer: Quantizer, order: np.ndarray
) -> list[pca.PCAProjection]:
    """New projections for a plan, if it could use one."""
    if quantizer.space.n_dimensions > _MOST_TURNED and pca.suits(*rows.shape):
        return pca.fit_projections(rows, quantizer.space, 1, order)
    return []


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
        space, projection = quantizer.space, quantizer.projection
        if projection is None and space.n_dimensions > _MOST_TURNED:
            projection = next((each for each in projections if each.variance >= _VARIANCE), None)
        elif projection is None and quantizer.kind == BYTE_PRODUCTS:
            projection = pca.rotation(space.n_dimensions)
            quantizer = quantizer.with_projection(projection)
        self.quantizer, self.n_cells = quantizer, n_cells
        self._rows, self._which = rows, order[: SAMPLE_ROWS_PER_CELL * n_cells].copy()
        self._sample = locate_rows(rows, self._which, space, projection, n_jobs)
        points, self._homes = k_means(self._sample, n_cells, n_jobs)
        self.centres = Centres(points, projection)

    @one_blas_thread()
    @np.errstate(all="ignore")
    def share_scanned(self, queries: np.ndarray, k: int, radius: float) -> float:
        """An estimate for an exact search, by the bounds of `nearkin.kernels.cell_bounds`."""
        space, centres = self.quantizer.space, self.centres
        like_queries = queries if len(queries) >= _QUERIES else self._rows
        # From the end, as the queries may be the rows, whose first ones became centres.
        points = space.embed(
            like_queries, len(like_queries) - 1 - spaced(len(like_queries), _QUERIES)
        )
        located = centres.locate(points)
        distances = self._kth_distances(points, located, k) if k else space.from_metric(radius)

        offsets, radii = (
            self._sample - centres.points[self._homes],
            np.zeros(len(centres), np.float32),
        )
        np.maximum.at(radii, self._homes, np.sqrt(np.vecdot(offsets, offsets)))
        squares = squared_distances(located, centres.points).clip(0)
        rises = squares - squares.min(axis=1, keepdims=True)
        to_bisectors = rises / (2 * centres.gaps(squares.argmin(axis=1)))
        is_pruned = distances < np.maximum(np.sqrt(squares) - radii, to_bisectors).T
        if self.quantizer.kind == BYTE_PRODUCTS:
            is_pruned &= np.sqrt(np.vecdot(points, points)) < _REMOTE * distances
        return 1 - float(is_pruned.mean(axis=1)[self._homes].mean())

    def _kth_distances(self, points: np.ndarray, located: np.ndarray, k: int) -> np.ndarray:
        """A neighbour's distance grows like a power of its rank, which the sample shows."""
        rank = k * len(self._which) / len(self._rows)  # in the sample
        n_near = min(max(_RANKS, math.ceil(rank) + 2), len(self._which) - 1)
        near = np.argpartition(squared_distances(located, self._sample), n_near)[:, :n_near]
        distances = np.empty(near.shape)
        for point, which, own in zip(points, self._which[near], distances, strict=True):
            offsets = self.quantizer.space.embed(self._rows, which) - point
            own[:] = np.sort(np.sqrt(np.vecdot(offsets, offsets)))
        at = min(max(math.ceil(rank), 2), n_near)  # the first may be the query itself
        growth = np.median(distances[:, 7] / distances[:, 1].clip(1e-300))
        return distances[:, at - 1] * (rank / at) ** math.log(max(growth, 1), 4)
