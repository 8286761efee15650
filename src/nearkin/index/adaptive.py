"""``algorithm="auto"``: the exact scan, the flat index, the k-d tree or IVF, by estimated time.

The choice waits for the queries. An index is built once it would have repaid its cost on the
searches so far, this one included, so a few queries never pay for a build, and a long series of
small calls loses at most one build's time.

A tree's speed depends on the data's real dimension, which the number of columns does not tell. It
is probed, where that may pay, by counting the leaves that a few queries scan in a small tree.
Cells are probed by fitting centres to a sample, for a small share of the time at stake.
The estimates never look at a clock.

After its first answer, a search does not wait for the compiler. While a kernel is compiled in the
background, the index that last answered does so again, or else the exact scan.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nearkin.index import trees
from nearkin.index.cell_probe import CellProbe
from nearkin.index.direct import FEWEST_COORDINATES, DirectScan, nanoseconds_directly
from nearkin.index.filter_space import FilterSpace, is_euclidean, spaced
from nearkin.index.flat import FlatIndex
from nearkin.index.ivf import IVFIndex
from nearkin.index.protocol import USUAL_K, Demand, Index, SearchParams
from nearkin.index.scan import TYPICAL_WITHIN_RADIUS, ExactScan
from nearkin.kernels.background import NotCompiledError, is_compiling, without_waiting
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps
from nearkin.locks import built_once, is_built, lock_of

#: Nanoseconds that it takes to find out if a filter pays.
_PLANNING = 1e6
#: Enough queries to estimate a cost, and few enough to add little to it.
_PROBE_QUERIES = 24
#: A probe is made only if it may save this many times its own cost.
_GAIN_PER_PROBING = 4
#: A probe searches a sample of the rows, so that it costs a small part of a real build.
_FEWEST_SAMPLE_ROWS, _ROWS_PER_SAMPLE_ROW = 1000, 24
#: An exact scan of more nanoseconds gives way to the direct scan, which then repays its compiling.
_LONG_SCAN = 5e7
#: With more terms than this, an exact scan is hardly quicker than the compiler.
_MOST_SCANNED = 2e9


class _Option(NamedTuple):
    nanoseconds: float
    name: str
    build: Callable[[int | None], Index]


def _quickest(*options: _Option | None) -> _Option:
    return min(filter(None, options), key=lambda option: option.nanoseconds)


class AdaptiveIndex:
    def __init__(self, rows: np.ndarray, formula: Formula, leaf_size: int) -> None:
        self._rows, self._formula, self._leaf_size = rows, formula, leaf_size
        self._exact = ExactScan(rows, formula)
        self._n_calls = self._n_queries = 0  # approximate under threads: they only guide the choice
        self._choice: tuple[tuple[float, ...], Index] | None = None  # and what it was made for
        self._answered: Index | None = None
        self._lacks_kernel = False

    @property
    def name(self) -> str:
        """What answered the last search; before any, what would answer as many queries as rows."""
        if self._answered is not None:
            return self._answered.name
        demand = Demand(1, len(self._rows), min(USUAL_K, len(self._rows)), np.inf)
        throwaway = AdaptiveIndex(self._rows, self._formula, self._leaf_size)
        return throwaway._choose(self._rows, demand, 1).name

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        self._n_calls += 1
        self._n_queries += len(queries)
        can_scan = queries.size * len(self._rows) < _MOST_SCANNED
        if (last := self._answered) is None or params.n_later:
            if can_scan:
                self._exact.load_kernel()
            return self._choose_and_search(queries, params)
        if not (self._lacks_kernel and is_compiling()):  # or a build would be begun in vain
            try:
                self._lacks_kernel = False
                return without_waiting(self._choose_and_search, queries, params)
            except NotCompiledError:
                self._lacks_kernel = True
        with suppress(NotCompiledError):
            return without_waiting(last.search, queries, params)
        return (self._exact if can_scan else last).search(queries, params)

    def _choose_and_search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        n_queries = self._n_queries + params.n_later
        # Choose again only when something has about doubled.
        sizes = n_queries, len(queries), params.k
        occasion, choice = (*map(int.bit_length, sizes), params.radius), self._choice
        if choice is None or choice[0] != occasion:
            with lock_of(self):
                choice = self._choice
                if choice is None or choice[0] != occasion:
                    n_calls = min(self._n_calls, n_queries // len(queries))
                    demand = Demand(n_calls, n_queries, params.k, params.radius)
                    index = self._choose(queries, demand, params.n_jobs).build(params.n_jobs)
                    choice = self._choice = occasion, index
        heaps, self._answered = choice[1].search(queries, params), choice[1]
        return heaps

    @built_once
    def _flat(self) -> FlatIndex:
        return FlatIndex(self._rows, self._formula)

    @built_once
    def _tree_space(self) -> FilterSpace | None:
        """The filter space of the k-d tree, or None if there can be no tree."""
        space = self._flat().space
        return (
            None if space is None or len(self._rows) > trees.MOST_TREE_ROWS else space.uncentred()
        )

    @built_once
    def _tree(self, n_jobs: int | None) -> trees.KDTree:
        space = self._tree_space()
        assert space is not None
        return trees.KDTree(self._rows, space, self._leaf_size, n_jobs)

    @built_once
    def _cell_probe(self) -> CellProbe:
        return CellProbe(self._flat())

    def _choose(self, queries: np.ndarray, demand: Demand, n_jobs: int | None) -> _Option:
        measuring = demand.n_queries * self._exact.nanoseconds_per_query(demand.k)
        best = _Option(measuring, self._exact.name, lambda _: self._exact)
        pairs = demand.n_queries * len(self._rows) * self._exact.pair_cost
        if pairs < demand.nanoseconds(0, _PLANNING):
            return best
        self._flat().plan(demand.n_queries, demand.k)
        direct = self._directly(demand)
        best = direct if direct and measuring > _LONG_SCAN else _quickest(best, direct)
        best = _quickest(best, self._by_flat(demand))
        best = _quickest(best, self._by_tree(queries, demand, best.nanoseconds))
        return _quickest(best, self._by_ivf(queries, demand, best.nanoseconds, n_jobs))

    def _by_flat(self, demand: Demand) -> _Option:
        flat = self._flat()
        total = demand.nanoseconds(
            flat.nanoseconds_per_query(demand.k), flat.nanoseconds_to_build()
        )
        return _Option(total, flat.name, lambda _: flat)

    def _directly(self, demand: Demand) -> _Option | None:
        flat = self._flat()
        if (space := flat.space) is None or self._rows.size < FEWEST_COORDINATES:
            return None
        total = nanoseconds_directly(len(self._rows), space, demand)
        return _Option(total, DirectScan.name, lambda _: DirectScan(self._rows, space, flat))

    def _by_ivf(
        self, queries: np.ndarray, demand: Demand, to_beat: float, n_jobs: int | None
    ) -> _Option | None:
        if not is_euclidean(self._formula) or self._flat().space is None:
            return None
        probe = self._cell_probe()
        total = probe.nanoseconds(queries, demand, to_beat, n_jobs)
        return _Option(total, IVFIndex.name, probe.build)

    def _by_tree(self, queries: np.ndarray, demand: Demand, to_beat: float) -> _Option | None:
        space, n_rows, k = self._tree_space(), len(self._rows), demand.k
        if space is None:
            return None

        def to_build(n_rows: int) -> float:
            if is_built(self, "_tree"):
                return 0
            return trees.nanoseconds_to_build(n_rows, space, self._leaf_size)

        def per_query(n_rows: int, n_leaves: float) -> float:
            return trees.nanoseconds_per_query(n_rows, space, self._leaf_size, k, n_leaves)

        def cost(n_leaves: float) -> float:
            return demand.nanoseconds(per_query(n_rows, n_leaves), to_build(n_rows))

        # Without a probe, all that is known is that the dimension is between 1 and the columns'.
        n_leaves = self._leaves_in(space.n_dimensions, n_rows, k)
        n_probed = n_rows if is_built(self, "_tree") else _sample_size(n_rows, k)
        n_probes = max(_PROBE_QUERIES * 8 // max(k, 8), 4)
        probing = to_build(n_probed) + n_probes * per_query(
            n_probed, self._leaves_in(space.n_dimensions, n_probed, k)
        )
        may_gain = min(cost(n_leaves), to_beat) - cost(self._leaves_in(1, n_rows, k))
        if cost(n_leaves) > to_beat / 2 and may_gain > _GAIN_PER_PROBING * probing:
            like_queries = queries if len(queries) >= n_probes else self._rows
            points = space.embed(like_queries, spaced(len(like_queries), n_probes))
            n_leaves = self._probe(space, points, n_probed, demand)
        return _Option(cost(n_leaves), trees.KDTree.name, self._tree)

    def _leaves_in(self, n_dimensions: int, n_rows: int, k: int) -> float:
        """About how many leaves a query scans in data that fills so many dimensions."""
        held = (k or TYPICAL_WITHIN_RADIUS) / self._leaf_size
        touched = (1 + 1.4 * held ** (1 / n_dimensions)) ** min(0.85 * n_dimensions, 40)
        return 1 / (1 / (touched + held) + 1 / (1 + 1.5 * n_rows / self._leaf_size))

    def _probe(
        self, space: FilterSpace, points: np.ndarray, n_probed: int, demand: Demand
    ) -> float:
        """The leaves that a query would scan, from those that it scans in a tree over a sample.

        If it scans few of them, it is held in on all sides, and more rows change little. If it
        scans nearly all, the count grows almost like the rows. The exponent is fitted in between.
        """
        n_rows = len(self._rows)
        if n_probed < n_rows:
            tree = trees.KDTree(self._rows[spaced(n_rows, n_probed)], space, self._leaf_size, 1)
        else:
            tree = self._tree(1)
        n_leaves = tree.count_leaves(points, demand.k, demand.radius)
        return n_leaves * (n_rows / n_probed) ** (0.06 + 0.75 * n_leaves / tree.n_leaves)


def _sample_size(n_rows: int, k: int) -> int:
    size = max(n_rows // _ROWS_PER_SAMPLE_ROW, _FEWEST_SAMPLE_ROWS, 2 * k)
    return size if 2 * size < n_rows else n_rows
