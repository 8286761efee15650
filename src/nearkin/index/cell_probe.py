"""How long an IVF index would take, found out for a small share of the time at stake."""

import math
from functools import partial

import numpy as np

from nearkin.index import ivf
from nearkin.index.cell_plan import CellPlan
from nearkin.index.centres import SAMPLE_ROWS_PER_CELL, count_cells, nanoseconds_to_train
from nearkin.index.filter_space import spaced
from nearkin.index.flat import FlatIndex
from nearkin.index.protocol import Demand
from nearkin.index.quantizers import Quantizer
from nearkin.kernels.cpu import GROUP_QUERIES
from nearkin.locks import built_once, is_built

#: The share of the time to beat that fitting centres may take, and the fewest that tell anything.
_PROBING, _FEWEST_CELLS = 0.03, 64
#: Cells must save this many nanoseconds, as their kernels are more to compile or load.
_LEAST_SAVING = 5e7
#: Cells that leave more of the rows to scan are not worth the risk of a poor estimate.
_MOST_SCANNED = 0.6
#: A search makes three passes, and bounds the cells before them.
_PASSES = 4


class CellProbe:
    """Keeps the centres that it has fitted, for later estimates and for the index itself."""

    def __init__(self, flat: FlatIndex) -> None:
        self._flat, self._n_cells = flat, count_cells(len(flat.rows))
        self._plan: CellPlan | None = None
        self._quantizer = flat.whole_quantizers[0]

    @built_once
    def build(self, n_jobs: int | None) -> ivf.IVFIndex:
        plan = self._plan if self._has_enough_cells() else None
        refining = self._quantizer if self._quantizer.refines else None
        return ivf.IVFIndex(self._flat, n_jobs, plan, quantizer=refining, n_cells=self._n_cells)

    def nanoseconds(
        self, queries: np.ndarray, demand: Demand, to_beat: float, n_jobs: int | None
    ) -> float:
        """The estimated time, with the build; infinity if cells cannot gain or show no promise."""
        if not is_built(self, "build"):
            self._n_cells = count_cells(len(self._flat.rows), demand.n_queries)
        if self._least_cost(4 / self._n_cells, len(queries), demand) > to_beat:
            return math.inf
        if not is_built(self, "build"):
            self._fit_centres(_PROBING * to_beat, n_jobs)
        if self._plan is None:
            return math.inf
        share = self._plan.share_scanned(queries, demand.k, demand.radius, n_jobs)
        return self._least_cost(share, len(queries), demand) if share < _MOST_SCANNED else math.inf

    def _least_cost(self, share: float, batch_size: int, demand: Demand) -> float:
        """With the quickest quantizer, which a build will then use."""
        cost = partial(self._cost, share, batch_size, demand)
        if not is_built(self, "build"):
            whole = self._flat.whole_quantizers[0]
            projected = map(whole.with_projection, self._flat.projections)
            self._quantizer = min([whole, *projected], key=cost)
        return cost(self._quantizer)

    def _has_enough_cells(self) -> bool:
        return self._plan is not None and 2 * self._plan.n_cells >= self._n_cells

    def _fit_centres(self, budget: float, n_jobs: int | None) -> None:
        """As many as the budget allows, if that is twice as many as before."""
        flat, n_cells = self._flat, self._n_cells
        quantizer = flat.whole_quantizers[0]
        while n_cells and nanoseconds_to_train(n_cells, quantizer) > budget:
            n_cells = math.floor(0.9 * n_cells)
        if n_cells >= (2 * self._plan.n_cells if self._plan else _FEWEST_CELLS):
            order = spaced(len(flat.rows), SAMPLE_ROWS_PER_CELL * n_cells)
            self._plan = CellPlan(flat.rows, quantizer, flat.projections, order, n_cells, n_jobs)

    def _cost(self, share: float, batch_size: int, demand: Demand, quantizer: Quantizer) -> float:
        n_rows, n_cells = len(self._flat.rows), self._n_cells
        to_build = _LEAST_SAVING
        if not is_built(self, "build"):
            to_build += ivf.nanoseconds_to_build(n_rows, n_cells, quantizer)
            if not self._has_enough_cells():
                to_build += nanoseconds_to_train(n_cells, quantizer)
        # A cell's last group of queries is half empty.
        filled = min(share + GROUP_QUERIES / 2 / batch_size, share * GROUP_QUERIES)
        each = ivf.nanoseconds_per_query(n_rows, n_cells, quantizer, demand.k, n_rows * filled)
        return demand.nanoseconds(each, to_build, _PASSES)
