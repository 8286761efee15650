"""The flat index: pass every row through a vector filter, and rerank the few that are left.

The quantizers make a *cascade*. Each query starts with the coarsest. If too many rows survive, it
moves on to a more precise one, and at last to the exact scan, so awkward data costs little more
than the quantizer that suits it. Nothing is packed before the first search, which tells how much
work is worth doing.
"""

from dataclasses import replace

import numpy as np

from nearkin.index import pca
from nearkin.index.filter_space import fit_filter_space
from nearkin.index.panels import Panels
from nearkin.index.protocol import SearchParams
from nearkin.index.quantizers import Quantizer, quantizers_for
from nearkin.index.scan import ExactScan, nanoseconds_to_select
from nearkin.kernels.background import is_compiling
from nearkin.kernels.cpu import GROUP_QUERIES
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.tiles import BYTE_DIFFERENCES, BYTE_PRODUCTS
from nearkin.locks import lock_of

#: Enough queries to hide the time that the rows take to come from memory.
_MOST_QUERIES = 80 * GROUP_QUERIES
#: That fewer queries than this need a more precise quantizer says little about the data.
_TELLING_QUERIES = 16
#: A cluster is at least this many times farther from the centre than it is wide.
_TIGHTNESS = 8
#: The most coordinates of queries that are sorted into clusters at a time.
_MOST_EMBEDDED = 6 << 20


class FlatIndex:
    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self.rows, self._exact = rows, ExactScan(rows, formula)
        self.space = fit_filter_space(rows, formula)
        self.cascade = [Panels(rows, quantizer) for quantizer in quantizers_for(rows, self.space)]
        self.projections: list[pca.PCAProjection] = []  # those that were considered
        self._may_project = pca.suits(*rows.shape) and any(
            panels.quantizer.kind == BYTE_PRODUCTS for panels in self.cascade
        )

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        self.search_some(queries, np.arange(len(queries)), heaps, params.n_jobs)
        return heaps

    def search_some(
        self, queries: np.ndarray, chosen: np.ndarray, heaps: Heaps, n_jobs: int | None
    ) -> None:
        """Answer only the chosen queries."""
        self.plan(len(chosen), heaps.k)
        cascade = self.cascade  # another thread may replace it, but never changes it
        for panels in cascade:
            if len(chosen) == 0:
                return
            panels.n_queries += len(chosen)
            is_usual = 2 * panels.n_queries > cascade[0].n_queries
            if panels is cascade[0] or (is_usual and panels.n_queries >= _TELLING_QUERIES):
                panels.keep(n_jobs)
            else:
                panels.kept = None
                if len(chosen) * self._exact.pair_cost <= panels.quantizer.nanoseconds_to_pack:
                    continue
            chosen = self._search_stage(panels, queries, chosen, heaps, n_jobs)
            if panels is cascade[0] and len(chosen) >= _TELLING_QUERIES:
                parts = np.array_split(chosen, -(-len(chosen) * queries.shape[1] // _MOST_EMBEDDED))
                left = (self._search_clusters(queries, part, heaps, n_jobs) for part in parts)
                chosen = np.concatenate(list(left))
        if len(chosen):
            self._exact.search_some(queries, chosen, heaps, n_jobs)

    def plan(self, n_queries: int, k: int) -> None:
        """Suit the cascade to this many queries more."""
        if self._may_project and not is_compiling():  # or its sample might be fitted in vain
            self._consider_projection(self.cascade[0].n_queries + n_queries, k)

    @property
    def whole_quantizers(self) -> list[Quantizer]:
        """Those of the cascade that have no projection."""
        quantizers = (panels.quantizer for panels in self.cascade)
        return [quantizer for quantizer in quantizers if quantizer.projection is None]

    def nanoseconds_per_query(self, k: int) -> float:
        """The estimated time of one query, once the rows are packed."""
        if not self.cascade:
            return self._exact.nanoseconds_per_query(k)
        return self.nanoseconds_with(self.cascade[0].quantizer, k)

    def nanoseconds_to_build(self) -> float:
        if not self.cascade or self.cascade[0].kept is not None:
            return 0.0
        return len(self.rows) * self.cascade[0].quantizer.nanoseconds_to_pack

    def nanoseconds_with(self, quantizer: Quantizer, k: int) -> float:
        n_rows, reranking = len(self.rows), 600 + 2.5 * k * self._exact.pair_cost
        selecting = nanoseconds_to_select(n_rows, k)
        return n_rows * quantizer.nanoseconds_per_pair + selecting + reranking

    def _consider_projection(self, n_queries: int, k: int) -> None:
        """Put a projection in front, once there have been queries enough to repay finding one."""
        whole = self.cascade[0].quantizer

        def total(quantizer: Quantizer) -> float:
            return (
                n_queries * self.nanoseconds_with(quantizer, k)
                + len(self.rows) * quantizer.nanoseconds_to_pack
            )

        searching = n_queries * self.nanoseconds_with(whole, k)
        if searching < 12 * pca.nanoseconds_to_fit(whole.space.n_dimensions):
            return
        with lock_of(self):
            if not self._may_project:
                return
            self.projections = pca.fit_projections(self.rows, whole.space, k)
            best = min(map(whole.with_projection, self.projections), key=total)
            if self.nanoseconds_with(best, k) < 0.75 * self.nanoseconds_with(whole, k):
                quantizers = best, *(panels.quantizer for panels in self.cascade)
                self.cascade = [Panels(self.rows, quantizer) for quantizer in quantizers]
            self._may_project = False

    def _search_clusters(
        self, queries: np.ndarray, chosen: np.ndarray, heaps: Heaps, n_jobs: int | None
    ) -> np.ndarray:
        """Give each tight group of queries that lies far from the centre a centre of its own.

        A coarse quantizer's error grows with a point's distance from the centre, so it cannot tell
        the rows of a far cluster apart. Returns the queries that are left.
        """
        quantizers = self.whole_quantizers
        quantizer = quantizers[quantizers[0].kind == BYTE_DIFFERENCES]  # one step would not suit
        saving = quantizers[-1].nanoseconds_per_pair - quantizer.nanoseconds_per_pair
        points, left, n_misses = quantizer.space.embed(queries, chosen), [], 0
        while len(chosen) and n_misses < _TELLING_QUERIES:
            is_near = np.abs(points - points[0]).max(axis=1) <= np.abs(points[0]).max() / _TIGHTNESS
            group, chosen, points = chosen[is_near], chosen[~is_near], points[~is_near]
            if len(group) * saving > quantizer.nanoseconds_to_pack:
                centred = replace(quantizer, space=quantizer.space.centred_on(queries, group[:15]))
                group = self._search_stage(
                    Panels(self.rows, centred), queries, group, heaps, n_jobs
                )
            else:
                n_misses += 1
            left.append(group)
        return np.concatenate([*left, chosen])

    def _search_stage(
        self,
        panels: Panels,
        queries: np.ndarray,
        chosen: np.ndarray,
        heaps: Heaps,
        n_jobs: int | None,
    ) -> np.ndarray:
        quantizer = panels.quantizer
        return panels.filter.answer(
            queries,
            chosen,
            heaps,
            n_jobs,
            panels.fill,
            capacity=2 * heaps.rows.shape[1] + 64 + len(self.rows) // quantizer.rows_per_survivor,
            nanoseconds_each=self.nanoseconds_with(quantizer, heaps.k),
            most_at_once=_MOST_QUERIES,
            multiple=GROUP_QUERIES,
            ranges_per_thread=1 if panels.kept is None else 4,  # each range packs the rows anew
        )
