"""``recall=``: an index of cells, at the least effort that finds that share of the true neighbours.

Wide rows whose variance is spread over many axes, such as embeddings, get the coded index. Others
get the IVF index, whose bytes and projections serve them better.

Every sample is drawn by the rows' contents, and the effort depends on k but not on the queries. So
a query's answer is the same in any batch, on any number of threads and for any order of the rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.index import coding
from nearkin.index.calibration import N_HELD_OUT, Calibrator
from nearkin.index.cell_plan import MOST_TURNED, CellPlan, few_axes, projections_for
from nearkin.index.centres import count_cells
from nearkin.index.coded import CodedIndex
from nearkin.index.coding import Codes
from nearkin.index.filter_space import fit_filter_space, spaced
from nearkin.index.flat import FlatIndex
from nearkin.index.hashes import hash_dense_rows
from nearkin.index.ivf import IVFIndex
from nearkin.index.protocol import Index, IndexParams, SearchParams
from nearkin.index.quantizers import quantizers_for
from nearkin.index.thinned import ThinnedIndex
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.lookups import MOST_AXES
from nearkin.locks import built_once, lock_of
from nearkin.progress import uncounted

#: With fewer rows, in all or for each neighbour, or in fewer columns, an exact search is as quick.
_FEWEST_ROWS, _FEWEST_ROWS_PER_K, _FEWEST_COLUMNS = 10_000, 50, 8
#: An approximate search must save this share of an exact one's time.
_LEAST_SAVING = 0.15


class Calibration(NamedTuple):
    """The dear part of an approximate index, for the k of its fit. A model file holds it."""

    effort: float = 1.0  # at 1, the search is exact
    recall: float = 1.0  # as measured
    codes: Codes | None = None  # None for the IVF index, whose cells suit one CPU
    n_removed: int = 0  # the rows that have been removed since it was made

    def is_sound(self) -> bool:
        return 0 < self.effort <= 1 and 0 < self.recall <= 1 and self.n_removed >= 0

    def fits(self, shape: tuple[int, ...], formula: Formula | None) -> bool:
        """Whether it can be that of a matrix of this shape."""
        return self.codes is None or self.codes.fits(shape, formula)


class _Cells(NamedTuple):
    index: IVFIndex | CodedIndex  # type: ignore[assignment]  # hides `tuple.index`
    held_out: Callable[[int], np.ndarray]  # gives so many rows that no centre was fitted to


class _OnDemand:
    """An index that is built on first use."""

    def __init__(self, build: Callable[[int | None], Index]) -> None:
        self._build = build

    @built_once
    def index(self, n_jobs: int | None) -> Index:
        return self._build(n_jobs)


class ApproximateIndex:
    """``make_exact`` builds the index that answers where nothing is gained, and within a radius."""

    def __init__(
        self,
        rows: np.ndarray,
        formula: Formula,
        params: IndexParams,
        make_exact: Callable[[int | None], Index],
        known: Calibration | None = None,
    ) -> None:
        self._rows, self._formula, self._params = rows, formula, params
        self._recall = params.recall or 1.0
        self._make_exact, self._codes = make_exact, known and known.codes
        self._exact = _OnDemand(make_exact).index
        was_ivf = known is not None and known.effort < 1 and known.codes is None
        self._may_code = params.may_code and not was_ivf
        self._calibrations = {} if known is None else {params.k: known}
        self._was_exact: bool | None = None  # the last search

    @property
    def name(self) -> str:
        known = self._calibrations.get(self._params.k)
        is_exact = known and known.effort == 1 if self._was_exact is None else self._was_exact
        return self._exact(None).name if is_exact else IVFIndex.name

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        # The rows that set the effort for k take a place themselves, as in a graph.
        k = params.k - (params.k == self._params.k + 1)
        effort, n_jobs = self.calibration(params.n_jobs, k).effort, params.n_jobs
        if effort < 1 and (cells := self._cells(n_jobs)):
            self._was_exact = False
            return cells.index.search_with(queries, params, effort)[0]
        self._was_exact = True
        return self._exact(n_jobs).search(queries, params)

    def calibration(self, n_jobs: int | None, k: int | None = None) -> Calibration:
        """By default, for the k of the build parameters."""
        k = self._params.k if k is None else k
        if k not in self._calibrations:
            with lock_of(self), uncounted():
                if k not in self._calibrations:
                    self._calibrations[k] = self._calibrate(k, n_jobs)
        return self._calibrations[k]

    def without(self, is_removed: np.ndarray, n_jobs: int | None) -> "ApproximateIndex | None":
        """The index that the other rows' codes make. None if it needs new cells."""
        known = self.calibration(n_jobs)
        if known.codes is None or (codes := known.codes.without(is_removed)) is None:
            return None

        def make_exact(n_jobs: int | None) -> Index:
            return ThinnedIndex(self._exact(n_jobs), is_removed)

        known = known._replace(codes=codes)
        return ApproximateIndex(self._rows, self._formula, self._params, make_exact, known)

    def _calibrate(self, k: int, n_jobs: int | None) -> Calibration:
        n_rows = len(self._rows if self._codes is None else self._codes.rows)
        is_large = n_rows >= max(_FEWEST_ROWS, _FEWEST_ROWS_PER_K * k)
        if k == 0 or not is_large or self._rows.shape[1] < _FEWEST_COLUMNS:
            return Calibration()
        if (cells := self._cells(n_jobs)) is None:
            return Calibration()
        index = cells.index
        # The coded index cannot search exactly, and what does is not kept for the samples alone.
        truth = index if isinstance(index, IVFIndex) else self._make_exact(n_jobs)
        calibrator = Calibrator(index, truth, cells.held_out(N_HELD_OUT), k, n_jobs)
        effort, recall = calibrator.calibrate(self._recall)
        exact = index.nanoseconds_by_flat(k)
        if truth is index:
            exact = min(exact, calibrator.nanoseconds_per_query(1))
        if effort == 1 or calibrator.nanoseconds_per_query(effort) >= (1 - _LEAST_SAVING) * exact:
            return Calibration()
        return Calibration(effort, recall, index.codes if isinstance(index, CodedIndex) else None)

    @built_once
    def _cells(self, n_jobs: int | None) -> _Cells | None:
        """None without a filter space."""
        rows, n_rows, codes = self._rows, len(self._rows), self._codes
        if codes is None:
            order = np.argsort(hash_dense_rows(rows, n_jobs))[spaced(n_rows, n_rows)]
            if (space := fit_filter_space(rows[order[:N_HELD_OUT]], self._formula)) is None:
                return None
            is_wide = self._may_code and MOST_TURNED < space.n_dimensions <= MOST_AXES
            projections = few_axes(rows, space, order) if is_wide else []
            if projections or not is_wide:
                quantizer, last = quantizers_for(rows, space)[0], order[-N_HELD_OUT:].copy()
                projections = projections or projections_for(rows, quantizer, order)
                plan = CellPlan(rows, quantizer, projections, order, count_cells(n_rows), n_jobs)
                ivf = IVFIndex(FlatIndex(rows, self._formula), n_jobs, plan, order)
                return _Cells(ivf, lambda n: last[-n:])
            codes = coding.encode(rows, space, order, n_jobs)
        coded = CodedIndex(rows, codes.space(rows, self._formula), codes, self._recall, self._exact)
        return _Cells(coded, coded.held_out)
