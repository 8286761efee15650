"""``recall=``: the IVF index at the least effort that finds that share of the true neighbours.

Every sample is drawn by the rows' contents, and the effort depends on k but not on the queries. So
a query's answer is the same in any batch, on any number of threads and for any order of the rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.index.calibration import N_HELD_OUT, Calibrator
from nearkin.index.cell_plan import CellPlan, projections_for
from nearkin.index.centres import count_cells
from nearkin.index.filter_space import fit_filter_space, spaced
from nearkin.index.flat import FlatIndex
from nearkin.index.hashes import hash_dense_rows
from nearkin.index.ivf import IVFIndex
from nearkin.index.protocol import Index, IndexParams, SearchParams
from nearkin.index.quantizers import quantizers_for
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps
from nearkin.locks import built_once, lock_of
from nearkin.progress import uncounted

#: With fewer rows, in all or for each neighbour, or in fewer columns, an exact search is as quick.
_FEWEST_ROWS, _FEWEST_ROWS_PER_K, _FEWEST_COLUMNS = 10_000, 50, 8
#: An approximate search must save this share of an exact one's time.
_LEAST_SAVING = 0.15


class _Setting(NamedTuple):
    """What searches for one k, and the recall that was measured for it."""

    index: Index  # type: ignore[assignment]  # hides `tuple.index`
    recall: float = 1.0


class _AtEffort(NamedTuple):
    cells: IVFIndex
    effort: float
    name: str = IVFIndex.name

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        return self.cells.search_with(queries, params, self.effort)[0]


class ApproximateIndex:
    """``make_exact`` builds the index that answers where nothing is gained, and within a radius."""

    def __init__(
        self,
        rows: np.ndarray,
        formula: Formula,
        params: IndexParams,
        make_exact: Callable[[int | None], Index],
    ) -> None:
        self._rows, self._formula, self._make_exact = rows, formula, make_exact
        self._k, self._recall = params.k, params.recall or 1.0
        self._settings: dict[int, _Setting] = {}
        self._calibrator: Calibrator | None = None
        self._latest: Index | None = None

    @property
    def name(self) -> str:
        return IVFIndex.name if self._latest is None else self._latest.name

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        # The rows that set the effort for k take a place themselves, as in a graph.
        k = self._k if params.k == self._k + 1 else params.k
        return self._setting(k, params.n_jobs).index.search(queries, params)

    def measure_recall(self, n_jobs: int | None) -> float:
        """For the k of the build parameters."""
        return self._setting(self._k, n_jobs).recall

    def _setting(self, k: int, n_jobs: int | None) -> _Setting:
        if k not in self._settings:
            with lock_of(self), uncounted():
                if k not in self._settings:
                    self._settings[k] = self._with_cells(k, n_jobs) or _Setting(self._exact(n_jobs))
        self._latest = self._settings[k].index
        return self._settings[k]

    def _with_cells(self, k: int, n_jobs: int | None) -> _Setting | None:
        """None if the cells would gain nothing."""
        n_rows, n_columns = self._rows.shape
        is_large = n_rows >= max(_FEWEST_ROWS, _FEWEST_ROWS_PER_K * k)
        if k == 0 or not is_large or n_columns < _FEWEST_COLUMNS:
            return None
        if (built := self._cells(n_jobs)) is None:
            return None
        cells, held_out = built
        if self._calibrator is None or self._calibrator.most_k < k:
            self._calibrator = Calibrator(cells, held_out, k, n_jobs)
        effort, recall = self._calibrator.calibrate(k, self._recall, n_jobs)
        approximate, exact = (
            self._calibrator.nanoseconds_per_query(k, e, n_jobs) for e in (effort, 1)
        )
        flat = cells.flat.nanoseconds_with(cells.quantizer, k)
        if approximate < (1 - _LEAST_SAVING) * min(exact, flat):
            return _Setting(_AtEffort(cells, effort), recall)
        return _Setting(cells) if exact < flat else None

    @built_once
    def _exact(self, n_jobs: int | None) -> Index:
        return self._make_exact(n_jobs)

    @built_once
    def _cells(self, n_jobs: int | None) -> tuple[IVFIndex, np.ndarray] | None:
        """The index and some rows that no centre was fitted to; None without a filter space."""
        rows, n_rows = self._rows, len(self._rows)
        order = np.argsort(hash_dense_rows(rows, n_jobs))[spaced(n_rows, n_rows)]
        space = fit_filter_space(rows[order[:N_HELD_OUT]], self._formula)
        if space is None:
            return None
        quantizer = quantizers_for(rows, space)[0]
        projections = projections_for(rows, quantizer, order)
        plan = CellPlan(rows, quantizer, projections, order, count_cells(n_rows), n_jobs)
        cells = IVFIndex(FlatIndex(rows, self._formula), n_jobs, plan, order)
        return cells, order[-N_HELD_OUT:].copy()
