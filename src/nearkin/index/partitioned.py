"""Searching only among the rows that have the same key as the query."""

from collections.abc import Callable

import numpy as np

from nearkin.index.protocol import Index, SearchParams
from nearkin.index.scan import nanoseconds_per_pair
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.rerank import measure_runs
from nearkin.kernels.rows import as_rows
from nearkin.progress import count_answered
from nearkin.threads import parallel_for

#: A partition whose queries would take longer than this to scan gets an index of its own.
_LONGEST_SCAN_NANOSECONDS = 2e6


class PartitionedIndex:
    """A query finds fewer than k rows, or none, if no more have its key."""

    name = "brute"

    def __init__(
        self,
        rows: np.ndarray,
        keys: np.ndarray,
        formula: Formula | None,
        build: Callable[[np.ndarray], Index],
    ) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._keys, self._rows = keys[self._order], rows[self._order]
        self._formula, self._build = formula, build
        self._indexes: dict[int, Index] = {}  # by the partition's first row

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        assert params.keys is not None
        keys, points = params.keys, queries
        runs = np.column_stack([np.searchsorted(self._keys, keys, s) for s in ("left", "right")])
        heaps, sizes = params.new_heaps(len(points)), runs[:, 1] - runs[:, 0]
        heaps.distances.fill(np.inf)
        heaps.rows.fill(0)

        matched = np.flatnonzero(sizes)
        matched = matched[np.argsort(runs[matched, 0], kind="stable")]
        _, firsts, counts = np.unique(runs[matched, 0], return_index=True, return_counts=True)
        cost = nanoseconds_per_pair(self._formula, points.shape[1]) if self._formula else np.inf
        is_long = cost * counts * sizes[matched[firsts]] > _LONGEST_SCAN_NANOSECONDS
        for first, count in zip(firsts[is_long], counts[is_long], strict=True):
            chosen = matched[first : first + count]
            start, stop = runs[chosen[0]].tolist()
            self._search_one(start, stop, points, chosen, heaps, params)

        scanned, formula = matched[np.repeat(~is_long, counts)], self._formula
        if formula is None or len(scanned) == 0:
            return heaps

        def scan(start: int, stop: int) -> None:
            rows, scratch = as_rows(self._rows), np.empty((2, points.shape[1]))
            which = as_rows(points), scanned[start:stop]
            measure_runs(formula, rows, self._order, runs, *which, heaps, scratch)
            count_answered(stop - start)

        parallel_for(scan, len(scanned), cost * sizes[scanned].mean(), params.n_jobs)
        return heaps

    def _search_one(
        self,
        start: int,
        stop: int,
        points: np.ndarray,
        chosen: np.ndarray,
        heaps: Heaps,
        params: SearchParams,
    ) -> None:
        """Answer the chosen queries from the index of the partition ``start:stop``."""
        if start not in self._indexes:  # two threads may both build it, with the same result
            self._indexes[start] = self._build(self._rows[start:stop])
        size = stop - start
        k, capacity = min(params.k, size), min(params.capacity, size)
        later = params.n_later * len(chosen) // len(points)
        found = self._indexes[start].search(
            points[chosen], params._replace(k=k, capacity=capacity, n_later=later, keys=None)
        )
        heaps.distances[chosen, :capacity] = found.distances
        heaps.rows[chosen, :capacity] = self._order[start + found.rows]
        heaps.counts[chosen] = np.minimum(found.counts, size)
