"""The IVF index: the flat filter, on only those k-means cells that may hold a neighbour.

A query scans cells in three rounds. Its own comes first, which bounds its k-th distance. Then come
the cells whose lower bound is a small share of that distance, which hold most neighbours and so
tighten it. The last round takes every cell that is still not ruled out.

An approximate search stops after the second round, and its *effort* is that share. It is raised
in proportion for a query that is farther from its centre than nine rows in ten are. A query
that is farther than all the cell's rows is searched for exactly.
"""

from functools import partial

import numpy as np

from nearkin.index.cell_panels import CellPanels
from nearkin.index.cell_plan import CellPlan, projections_for
from nearkin.index.centres import Centres, count_cells, nanoseconds_to_locate
from nearkin.index.filter_space import spaced
from nearkin.index.filtering import filter_and_rerank
from nearkin.index.flat import FlatIndex
from nearkin.index.protocol import USUAL_K, SearchParams
from nearkin.index.quantizers import Quantizer
from nearkin.index.scan import TYPICAL_WITHIN_RADIUS, nanoseconds_to_select
from nearkin.kernels import cell_bounds
from nearkin.kernels.cell_filter import conclude_listed
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.flat_filter import Packed
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.shortlist import Shortlist
from nearkin.threads import parallel_for

#: The effort of an exact search's second round.
_NEAR = 0.2
_MOST_QUERIES = 1024
#: Coordinates embedded at a time.
_PIECE = 1 << 17
#: Queries are put in order by about one centre for this many.
_QUERIES_PER_CENTRE = 384
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


def nanoseconds_to_build(n_rows: int, quantizer: Quantizer) -> float:
    """Roughly, once there are centres."""
    locating = nanoseconds_to_locate(count_cells(n_rows), quantizer.n_axes)
    return 2e6 + n_rows * (250 + quantizer.nanoseconds_to_pack + locating)


def nanoseconds_per_query(n_rows: int, quantizer: Quantizer, k: int, n_pairs: float) -> float:
    """Roughly, for a query that meets ``n_pairs`` rows."""
    locating = 1.5 * nanoseconds_to_locate(count_cells(n_rows), quantizer.n_axes)
    tiles = 1.1 * n_pairs * quantizer.nanoseconds_in_tile
    # Near rows come first, so that fewer pass than in the flat index.
    passing = n_rows * quantizer.nanoseconds_refining / 2 + nanoseconds_to_select(n_rows, k) / 3
    reranking = 600 + (k or TYPICAL_WITHIN_RADIUS) * (40 + quantizer.space.n_dimensions)
    return quantizer.nanoseconds_to_pack + locating + tiles + passing + reranking


def _usual_squares(homes: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each cell, a squared distance from its centre that few rows exceed. All are positive."""
    means = np.bincount(homes, squares, len(sizes)) / sizes.clip(1) + 1e-30
    return means * max(np.quantile(squares[:4096] / means[homes[:4096]], 0.9), 1)


class IVFIndex:
    """The rows of a flat index that has a filter space, stored by cell.

    Within a cell they come in ``order``, or else scattered. The flat index answers the queries for
    which the quantizer is too coarse.
    """

    name = "ivf"

    def __init__(
        self,
        flat: FlatIndex,
        n_jobs: int | None,
        plan: CellPlan | None = None,
        order: np.ndarray | None = None,
    ) -> None:
        rows, n_rows = flat.rows, len(flat.rows)
        order = spaced(n_rows, n_rows) if order is None else order
        if plan is None:
            flat.plan(n_rows, min(USUAL_K, n_rows))
            quantizer = flat.cascade[0].quantizer
            projections = flat.projections or projections_for(rows, quantizer, order)
            plan = CellPlan(rows, quantizer, projections, order, count_cells(n_rows), n_jobs)
        self.flat, self.quantizer, self.centres = flat, plan.quantizer, plan.centres
        codes = self.quantizer.empty_codes(n_rows)
        homes, squares = self._assign(rows, self.centres, n_jobs, codes)
        self.cells = self.centres.cells(homes, squares)
        by_cell, sizes = order[np.argsort(homes[order], kind="stable")], self.cells.sizes
        self._panels = CellPanels(self.quantizer, codes, by_cell, sizes, n_jobs)
        self._usual_squares = _usual_squares(homes[order], squares[order], sizes)

    def _assign(
        self, matrix: np.ndarray, centres: Centres, n_jobs: int | None, codes: Packed | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`Centres.nearest` for a matrix, which is encoded on the way if there are ``codes``."""
        quantizer, space = self.quantizer, self.quantizer.space
        homes, squares = np.empty(len(matrix), np.int16), np.empty(len(matrix), np.float32)

        def assign(start: int, stop: int) -> None:
            points = space.embed(matrix, np.arange(start, stop))
            located = centres.locate(points)
            homes[start:stop], squares[start:stop] = centres.nearest(located)
            if codes is not None:
                part = Packed(*(array[start:stop] for array in codes))
                quantizer.encode_rows(points, part, located)

        each = quantizer.nanoseconds_to_pack + nanoseconds_to_locate(*centres.points.shape)
        parallel_for(assign, len(matrix), each, n_jobs, largest=_PIECE // space.n_dimensions)
        return homes, squares

    def draw_from_cells(self, n_groups: int, size: int) -> np.ndarray:
        """Groups of row numbers, each from one cell. A cell is drawn as often as its rows."""
        rng, sizes = np.random.default_rng(0), self.cells.sizes
        cells = rng.choice(len(sizes), (n_groups, 1), p=sizes / sizes.sum())
        offsets = rng.integers(sizes[cells], size=(n_groups, size))
        return self._panels.row_at[self._panels.starts[cells] + offsets]

    def are_inside(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The mask of the queries that may be searched for approximately."""
        return self._are_inside(*self._assign(queries, self.centres, n_jobs))

    def _are_inside(self, homes: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return np.sqrt(squares) <= self.cells.radii[0, homes]

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        return self.search_with(queries, params, 1.0)[0]

    def search_with(
        self, queries: np.ndarray, params: SearchParams, effort: float
    ) -> tuple[Heaps, int]:
        """Search, exactly if the effort is 1. Also returns the number of pairs filtered."""
        heaps, space = params.new_heaps(len(queries)), self.quantizer.space
        chosen = self._in_cell_order(queries, params.n_jobs)
        n_pairs: list[int] = []
        for capacity in (4 * params.capacity + 128, 16 * params.capacity + 2048):
            chosen = filter_and_rerank(
                self.flat.rows,
                queries,
                chosen,
                heaps,
                params.n_jobs,
                space=space,
                precision=self.quantizer.precision,
                fill=partial(self._fill, effort, n_pairs),
                capacity=capacity,
                nanoseconds_each=5e3 + 10 * space.n_dimensions,
                most_at_once=_MOST_QUERIES,
                together=True,
                ranges_per_thread=1,
            )
            if len(chosen) == 0:
                return heaps, sum(n_pairs)
        self.flat.search_some(queries, chosen, heaps, params.n_jobs)
        return heaps, sum(n_pairs) + len(chosen) * len(self.flat.rows)

    def _in_cell_order(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """An order in which the queries of a batch visit mostly the same cells."""
        if len(queries) <= _MOST_QUERIES:
            return np.arange(len(queries))
        step = -(-len(self.centres) // max(len(queries) // _QUERIES_PER_CENTRE, PANEL_ROWS))
        some = Centres(self.centres.points[::step], self.centres.projection)
        return np.argsort(self._assign(queries, some, n_jobs)[0], kind="stable")

    def _fill(
        self, effort: float, n_pairs: list[int], points: np.ndarray, shortlist: Shortlist
    ) -> None:
        centres, cells, k = self.centres, self.cells, shortlist.uppers.shape[1]
        located = centres.locate(points)
        bounds = np.empty((len(points), centres.n_padded), np.float32)
        homes, squares = centres.nearest(located, bounds)
        cell_bounds.bound_cells(cells, homes, bounds)
        queries = self.quantizer.encode_queries(points, located)
        visits = np.zeros((len(centres), -(-len(points) // 64)), np.int64)
        with np.errstate(over="ignore", under="ignore"):
            norms = np.sqrt(np.vecdot(points, points))

        def scan_within(shares: float | np.ndarray) -> None:
            limits = shortlist.limits.clip(0)  # negative for a query that has given up
            distances = np.minimum(centres.widen(np.sqrt(limits), norms), _LARGEST_SINGLE) * shares
            cell_bounds.visit_within(distances.astype(np.float32), bounds, visits)
            n_pairs.append(self._panels.scan(visits, queries, shortlist))

        if k:
            cell_bounds.visit_nearest(cells.sizes, min(2 * k, len(self.flat.rows)), bounds, visits)
            n_pairs.append(self._panels.scan(visits, queries, shortlist))
            remoteness = np.sqrt(squares / self._usual_squares[homes]).clip(1)
            scan_within(_NEAR if effort == 1 else np.minimum(effort * remoteness, 1))
        is_exact = (effort == 1) | ~self._are_inside(homes, squares)
        if is_exact.any():
            scan_within(is_exact)
        conclude_listed(shortlist, self._panels.row_at)
