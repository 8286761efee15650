"""The IVF index: the flat filter, on only those k-means cells that may hold a neighbour.

A query scans cells in three rounds. Its own comes first, which bounds its k-th distance. Then come
the cells whose lower bound is a small share of that distance, which hold most neighbours and so
tighten it. The last round takes every cell that is still not ruled out.

An approximate search stops after a second round whose extent is its *effort*: the share of
`cell_bounds.visit_within`. That is raised in proportion for a query that is farther from its centre
than nine rows in ten are. A query that is farther than all the cell's rows is searched for exactly.
The others get likely brackets (`nearkin.kernels.brackets`), and so fewer rows to rerank.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nearkin.index.cell_panels import CellPanels
from nearkin.index.cell_plan import PIECE, CellPlan, projections_for
from nearkin.index.centres import count_cells, locate, nanoseconds_to_locate, widen
from nearkin.index.filter_space import spaced
from nearkin.index.filtering import Filter
from nearkin.index.flat import FlatIndex
from nearkin.index.protocol import SearchParams
from nearkin.index.quantizers import Quantizer
from nearkin.index.scan import TYPICAL_WITHIN_RADIUS, nanoseconds_to_select
from nearkin.kernels import cell_bounds
from nearkin.kernels.cell_filter import conclude_listed
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.packing import Packed
from nearkin.kernels.shortlist import Shortlist
from nearkin.threads import parallel_for

#: The share of the k-th distance that an exact search's second round covers.
_NEAR = 0.2
#: Enough to fill most groups. Among many cells, more share what is read from memory.
_QUERIES_AT_ONCE = 2048


class _Homes(NamedTuple):
    """Each query's cell, and by how much its effort is raised: infinitely if it lies outside."""

    cells: np.ndarray
    remoteness: np.ndarray


def nanoseconds_to_build(n_rows: int, n_cells: int, quantizer: Quantizer) -> float:
    """Roughly, once there are centres."""
    locating = 2 * nanoseconds_to_locate(n_cells, quantizer)
    return 2e6 + n_rows * (250 + quantizer.nanoseconds_to_pack + locating)


def nanoseconds_per_query(
    n_rows: int, n_cells: int, quantizer: Quantizer, k: int, n_pairs: float
) -> float:
    """Roughly, for a query that meets ``n_pairs`` rows."""
    locating = 3 * nanoseconds_to_locate(n_cells, quantizer)
    tiles = 1.1 * n_pairs * quantizer.nanoseconds_in_tile
    # Near rows come first, so that fewer pass than in the flat index.
    passing = n_rows * quantizer.nanoseconds_refining / 3 + nanoseconds_to_select(n_rows, k) / 2
    reranking = 600 + (k or TYPICAL_WITHIN_RADIUS) * (40 + quantizer.space.n_dimensions)
    return quantizer.nanoseconds_to_pack + locating + tiles + passing + reranking


def _usual_squares(homes: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each cell, a squared distance from its centre that few rows exceed. All are positive."""
    means = (np.bincount(homes, squares, len(sizes)) / sizes.clip(1)).clip(1e-30)
    return means * max(np.quantile(squares[:4096] / means[homes[:4096]], 0.9), 1)


class IVFIndex:
    """The rows of a flat index that has a filter space, stored by cell.

    Within a cell they come in ``order``, or else scattered. The plan's quantizer packs them, unless
    another is given. The flat index answers the queries for which that is too coarse. Without a
    plan, one is made, of ``n_cells`` if given.
    """

    name = "ivf"
    least_effort = 1 / 16

    def __init__(
        self,
        flat: FlatIndex,
        n_jobs: int | None,
        plan: CellPlan | None = None,
        order: np.ndarray | None = None,
        quantizer: Quantizer | None = None,
        n_cells: int | None = None,
    ) -> None:
        rows, n_rows = flat.rows, len(flat.rows)
        order = spaced(n_rows, n_rows) if order is None else order
        if plan is None:
            whole = flat.whole_quantizers[0]
            projections = flat.projections or projections_for(rows, whole, order)
            plan = CellPlan(rows, whole, projections, order, n_cells or count_cells(n_rows), n_jobs)
        self.flat, self.quantizer, self.centres = flat, quantizer or plan.quantizer, plan.centres
        self.rows, self._projection = rows, plan.projection
        # If so, a query's one set of codes serves against both the rows and the centres.
        self._shares_axes = plan.projection is self.quantizer.projection is not None
        codes = self.quantizer.empty_codes(n_rows)
        located = self.centres.quantizer.empty_queries(n_rows)
        homes, squares = self._assign(rows, n_jobs, (codes, located))
        self._by_cell = order[np.argsort(homes[order], kind="stable")]
        self.cells = self.centres.cells(located, homes, self._by_cell, n_jobs)
        del located, plan  # before the panels take as much again
        self._panels = CellPanels(self.quantizer, codes, self._by_cell, self.cells.sizes, n_jobs)
        self._usual_squares = _usual_squares(homes[order], squares[order], self.cells.sizes)
        self._largest_squares = np.full(len(self.centres), -np.inf, np.float32)
        np.maximum.at(self._largest_squares, homes, squares)
        self._of_rows = self._homes_from(homes, squares)
        self._filter = Filter(rows, self.quantizer.space, self.quantizer.precision)

    def _assign(
        self, matrix: np.ndarray, n_jobs: int | None, kept: tuple[Packed, Packed] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`Centres.nearest` for a matrix. ``kept`` gets its codes, as rows and for the centres."""
        quantizer, space, centres = self.quantizer, self.quantizer.space, self.centres
        homes, squares = np.empty(len(matrix), np.int16), np.empty(len(matrix), np.float32)

        def assign(start: int, stop: int) -> None:
            some, points = slice(start, stop), space.embed(matrix, np.arange(start, stop))
            located = locate(points, self._projection)
            codes = centres.quantizer.encode_queries(located, into=kept and kept[1].part(some))
            homes[some], squares[some] = centres.nearest(codes, len(points), 1)
            if kept is not None:
                projected = located if self._shares_axes else None
                quantizer.encode_rows(points, kept[0].part(some), projected)

        locating = nanoseconds_to_locate(len(centres), centres.quantizer)
        each = quantizer.nanoseconds_to_pack + locating
        parallel_for(assign, len(matrix), each, n_jobs, largest=PIECE // space.n_dimensions)
        return homes, squares

    @property
    def by_cell(self) -> tuple[np.ndarray, np.ndarray]:
        """The row numbers in order of their cells, and the cells' sizes."""
        return self._by_cell, self.cells.sizes

    def nanoseconds_by_flat(self, k: int) -> float:
        """The estimated time of a query without the cells."""
        return self.flat.nanoseconds_with(self.quantizer, k)

    def are_inside(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The mask of the queries that may be searched for approximately."""
        return np.isfinite(self._homes_from(*self._assign(queries, n_jobs)).remoteness)

    def _homes_from(self, cells: np.ndarray, squares: np.ndarray) -> _Homes:
        remoteness = np.sqrt((squares / self._usual_squares[cells]).clip(1, 1e6), dtype=np.float32)
        remoteness[squares > self._largest_squares[cells]] = np.inf
        return _Homes(cells, remoteness)

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        return self.search_with(queries, params, 1.0)[0]

    def search_with(
        self, queries: np.ndarray, params: SearchParams, effort: float
    ) -> tuple[Heaps, float]:
        """Search, exactly if the effort is 1. Also returns an estimate of the nanoseconds taken."""
        heaps, space = params.new_heaps(len(queries)), self.quantizer.space
        # In order of their homes, the queries of a range visit mostly the same cells.
        if queries is self.rows:
            homes, chosen = self._of_rows, self._by_cell
        else:
            homes = self._homes_from(*self._assign(queries, params.n_jobs))
            chosen = np.argsort(homes.cells, kind="stable")
        n_pairs: list[int] = []
        for capacity in (4 * params.capacity + 128, 16 * params.capacity + 2048):
            chosen = self._filter.answer(
                queries,
                chosen,
                heaps,
                params.n_jobs,
                partial(self._fill, homes, effort, n_pairs),
                capacity=capacity,
                nanoseconds_each=5e3 + 10 * space.n_dimensions,
                most_at_once=max(_QUERIES_AT_ONCE, 2 * len(self.centres)),
                ranges_per_thread=1,
            )
            if len(chosen) == 0:
                break
        self.flat.search_some(queries, chosen, heaps, params.n_jobs)
        n_rows, n_queries = len(self.rows), len(queries)
        pairs_each = (sum(n_pairs) + len(chosen) * n_rows) / max(n_queries, 1)
        each = nanoseconds_per_query(n_rows, len(self.centres), self.quantizer, heaps.k, pairs_each)
        return heaps, n_queries * each

    def _fill(
        self,
        all_homes: _Homes,
        effort: float,
        n_pairs: list[int],
        which: np.ndarray,
        points: np.ndarray,
        shortlist: Shortlist,
        _: None,
    ) -> None:
        centres, cells = self.centres, self.cells
        homes, remoteness = all_homes.cells[which], all_homes.remoteness[which]
        is_exact = (effort == 1) | np.isinf(remoteness)
        located = locate(points, self._projection)
        queries = self.quantizer.encode_queries(points, located if self._shares_axes else None)
        codes = queries if self._shares_axes else centres.quantizer.encode_queries(located)
        self.quantizer.assume_random_errors(queries, np.flatnonzero(~is_exact))
        with np.errstate(over="ignore", under="ignore"):
            norms = np.sqrt(np.vecdot(points, points))
        visited = centres.no_visits(len(points))

        def scan_within(scales: np.ndarray, shares: float | np.ndarray = 1) -> None:
            with np.errstate(invalid="ignore"):  # a query that has given up has a negative limit
                distances = widen(np.sqrt(shortlist.limits), norms, self._projection) * scales
            visits = centres.visits_within(cells, codes, homes, distances, shares) & ~visited
            n_pairs.append(self._panels.scan(visits, queries, shortlist))
            np.bitwise_or(visited, visits, out=visited)

        if shortlist.k:
            n_rows = min(2 * shortlist.k, len(self.rows))
            cell_bounds.visit_homes(cells, n_rows, homes, visited)
            n_pairs.append(self._panels.scan(visited, queries, shortlist))
            shares = np.where(is_exact, 1, np.minimum(effort * remoteness, 1))
            scan_within(np.where(is_exact, _NEAR, 1), shares)
        if is_exact.any():
            scan_within(np.where(is_exact, 1, np.nan))  # NaN visits nothing
        conclude_listed(shortlist, self._panels.row_at)
