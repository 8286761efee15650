"""The coded index: cells of rows with a bit for each coordinate, for an approximate search.

The codes are an eighth the size of bytes, so a query need not share them with others to be quick.
One kernel therefore serves one query and a million, with the same answers.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nearkin.index import coding
from nearkin.index.cell_plan import PIECE
from nearkin.index.coding import Codes
from nearkin.index.filter_space import FilterSpace, Precision, spaced
from nearkin.index.filtering import Filter
from nearkin.index.protocol import Index, SearchParams
from nearkin.index.scan import nanoseconds_per_pair
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.jit import with_fixed_types
from nearkin.kernels.residual_filter import CodedCells, Work, filter_near_cells
from nearkin.kernels.residuals import SQUARE, turn
from nearkin.kernels.shortlist import Shortlist
from nearkin.kernels.vectors import aligned
from nearkin.threads import LONGEST_STEP, parallel_for

_PRECISION = Precision(2.0**-22, 0.0, 1e-18, 1e9, 1e18)
_MOST_QUERIES = 256


def _deviations_for(recall: float) -> float:
    """The standard deviations that a bracket allows for. A row is lost only if two fail together.

    On text embeddings, that takes about an eighth of the share that may be missed.
    """
    return max(1 + math.log(0.02 / max(1 - recall, 1e-4)) / 6, 0.8)


class _Scratch(NamedTuple):
    queries: np.ndarray  # turned
    turning: np.ndarray
    work: Work


class CodedIndex:
    """Searches the rows that have codes. ``fallback`` answers where those are too coarse."""

    least_effort = 1 / 128

    def __init__(
        self,
        rows: np.ndarray,
        space: FilterSpace,
        codes: Codes,
        recall: float,
        fallback: Callable[[int | None], Index],
    ) -> None:
        self.rows, self.codes, self._space, self._fallback = rows, codes, space, fallback
        self._rotation = coding.rotation_of(codes.flips)
        self._centres = centres = coding.coded_centres(codes.centres)
        self._cells, n_axes = _lay_out(codes), len(codes.flips)
        self._share = min(_deviations_for(recall) / math.sqrt(n_axes), 1.0)
        self._turn, self._filter_cells = map(with_fixed_types, (turn, filter_near_cells))
        self._nanoseconds_for_all = coding.nanoseconds_to_scan(len(codes.rows), n_axes)

        def new_scratch(n_queries: int) -> _Scratch:
            turned, turning = (aligned((n, n_axes), np.float32) for n in (n_queries, 2))
            return _Scratch(turned, turning, coding.new_work(centres, n_queries))

        self._filter = Filter(rows, space, _PRECISION, new_scratch)

    def search_with(
        self, queries: np.ndarray, params: SearchParams, effort: float
    ) -> tuple[Heaps, float]:
        """Also returns an estimate of the nanoseconds that it took."""
        heaps, chosen, n_jobs = (
            params.new_heaps(len(queries)),
            np.arange(len(queries)),
            params.n_jobs,
        )
        times: list[float] = []
        fill, each = partial(self._fill, effort, times), self._nanoseconds_for_all / 4
        most = min(int(LONGEST_STEP / each) + 1, _MOST_QUERIES)
        for capacity in (16 * params.capacity + 1024, 64 * params.capacity + 16384):
            chosen = self._filter.answer(queries, chosen, heaps, n_jobs, fill, capacity, each, most)
            if len(chosen) == 0:
                return heaps, sum(times)
        heaps.take_over(chosen, self._fallback(n_jobs).search(queries[chosen], params))
        return heaps, sum(times) + len(chosen) * self.nanoseconds_by_flat(params.k)

    def _fill(
        self,
        effort: float,
        times: list[float],
        _: object,
        points: np.ndarray,
        shortlist: Shortlist,
        scratch: _Scratch,
    ) -> None:
        (queries, turning, work), n_axes = scratch, scratch.queries.shape[1]
        self._turn(self._rotation, points, turning, queries)
        n_panels, n_listed = self._filter_cells(
            self._centres, self._cells, queries, effort, self._share, shortlist, work
        )
        reranking = n_listed * nanoseconds_per_pair(self._space.formula, n_axes) / 2
        times.append(coding.nanoseconds_to_scan(n_panels * PANEL_ROWS, n_axes) + reranking)

    def nanoseconds_by_flat(self, _: int) -> float:
        """The estimated time of a lone query without the cells. Bytes are eight times the size."""
        return 8 * self._nanoseconds_for_all

    def are_inside(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The mask of the queries that a lower effort applies to."""
        is_inside, n_axes = np.empty(len(queries), np.bool_), len(self.codes.flips)

        def find(start: int, stop: int) -> None:
            points = self._space.embed(queries, np.arange(start, stop))
            points = coding.turned(self._rotation, points)
            homes, squares = coding.nearest_centres(self._centres, points)
            is_inside[start:stop] = squares <= self._cells.largest[homes]

        parallel_for(find, len(queries), 8 * n_axes, n_jobs, largest=PIECE // n_axes)
        return is_inside

    @property
    def by_cell(self) -> tuple[np.ndarray, np.ndarray]:
        """The row numbers in order of their cells, and the cells' sizes."""
        return self.codes.rows, self.codes.sizes

    def held_out(self, n_rows: int) -> np.ndarray:
        """Rows from the later half of each cell, which no centre was fitted to."""
        rows, sizes = self.by_cell
        later = rows[np.arange(len(rows)) >= np.repeat(sizes.cumsum() - sizes // 2, sizes)]
        return later[spaced(len(later), n_rows)]


def _lay_out(codes: Codes) -> CodedCells:
    sizes, squares = codes.sizes, codes.terms[:, SQUARE]
    ends, padding = sizes.cumsum(), -sizes % coding.PAIR_ROWS
    which = np.insert(np.arange(len(squares)), np.repeat(ends, padding), -1)
    means = (np.add.reduceat(squares, ends - sizes, dtype=np.float64) / sizes).clip(1e-30)
    sample = spaced(len(squares), 4096)
    ratios = squares[sample] / means[np.searchsorted(ends, sample, "right")]
    return CodedCells(
        coding.in_panels(codes.codes, codes.terms, which),
        np.r_[0, (sizes + padding).cumsum() // coding.PAIR_ROWS],
        np.r_[codes.rows, -1][which],
        means * max(np.quantile(ratios, 0.9), 1),
        np.maximum.reduceat(squares, ends - sizes) * (1 + 2.0**-16),
    )
