"""``algorithm="auto"``: the exact scan, brute force or the k-d tree, whichever should be quickest.

The choice waits for the queries. An index is built once it would have repaid its cost on the
searches so far, this one included, so a few queries never pay for a build, and a long series of
small calls loses at most one build's time.

A tree's speed depends on the data's real dimension, which the number of columns does not tell. It
is probed, where that may pay, by counting the leaves that a few queries scan in a small tree.
The estimates never look at a clock: the same calls make the same choice.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import Formula
from nearkin.kernels.found import Found
from nearkin.search import trees
from nearkin.search.brute import BruteIndex
from nearkin.search.frame import Frame, spaced
from nearkin.search.index import Index
from nearkin.search.scan import TYPICAL_WITHIN_RADIUS, ExactScan

#: Nanoseconds that a filter spends on a call, whatever its size, and on finding out if it pays.
_FILTER_CALL, _PLANNING = 6e4, 1e6
_PROBE_QUERIES = 24
#: A probe is made only if it may save this many times its own cost.
_GAIN_PER_PROBING = 4
_FEWEST_SAMPLE_ROWS, _ROWS_PER_SAMPLE_ROW = 1000, 24
#: What `name` assumes before the first search.
_USUAL_K = 5


class _Demand(NamedTuple):
    n_calls: int
    n_queries: int
    k: int
    radius: float

    def nanoseconds(self, per_query: float, to_build: float) -> float:
        return self.n_calls * _FILTER_CALL + self.n_queries * per_query + to_build


class AutoIndex:
    def __init__(self, rows: np.ndarray, formula: Formula, leaf_size: int) -> None:
        self._rows, self._formula, self._leaf_size = rows, formula, leaf_size
        self._exact = ExactScan(rows, formula)
        self._tree: trees.KDTree | None = None
        self._n_calls = self._n_queries = 0
        self._choice: tuple[tuple[float, ...], Index] | None = None  # and what it was made for

    @property
    def name(self) -> str:
        """What answered the last search; before any, what would answer as many queries as rows."""
        if self._choice is None:
            demand = _Demand(1, len(self._rows), min(_USUAL_K, len(self._rows)), np.inf)
            return self._choose(self._rows, demand, 1).name
        return self._choice[1].name

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        self._n_calls += 1
        self._n_queries += len(queries)
        # Think again only when something has about doubled.
        sizes = self._n_queries, len(queries), found.k
        occasion, choice = (*map(int.bit_length, sizes), found.radius), self._choice
        if choice is None or choice[0] != occasion:
            n_calls = min(self._n_calls, self._n_queries // len(queries))
            demand = _Demand(n_calls, self._n_queries, found.k, found.radius)
            choice = self._choice = occasion, self._choose(queries, demand, n_jobs)
        choice[1].search(queries, found, n_jobs)

    @cached_property
    def _brute(self) -> BruteIndex:
        return BruteIndex(self._rows, self._formula)

    @cached_property
    def _frame(self) -> Frame | None:
        if self._brute.frame is None or len(self._rows) > trees.MOST_TREE_ROWS:
            return None
        return self._brute.frame.uncentred()

    def _choose(self, queries: np.ndarray, demand: _Demand, n_jobs: int | None) -> Index:
        measuring = demand.n_queries * len(self._rows) * self._exact.pair_cost
        if measuring < demand.nanoseconds(0, _PLANNING):
            return self._exact
        scans: dict[Index, float] = {
            self._exact: demand.n_queries * self._exact.nanoseconds_per_query(demand.k),
            self._brute: demand.nanoseconds(
                self._brute.nanoseconds_per_query(demand.k), self._brute.nanoseconds_to_build()
            ),
        }
        scan = min(scans, key=scans.__getitem__)
        return self._tree_if_quicker(queries, demand, scans[scan], n_jobs) or scan

    def _tree_if_quicker(
        self, queries: np.ndarray, demand: _Demand, to_beat: float, n_jobs: int | None
    ) -> Index | None:
        frame, n_rows, k = self._frame, len(self._rows), demand.k
        if frame is None:
            return None

        def to_build(n_rows: int) -> float:
            return 0 if self._tree else trees.nanoseconds_to_build(n_rows, frame, self._leaf_size)

        def per_query(n_rows: int, n_leaves: float) -> float:
            return trees.nanoseconds_per_query(n_rows, frame, self._leaf_size, k, n_leaves)

        def cost(n_leaves: float) -> float:
            return demand.nanoseconds(per_query(n_rows, n_leaves), to_build(n_rows))

        # Without a probe, all that is known is that the dimension is between 1 and the columns'.
        n_leaves = self._leaves_in(frame.n_dimensions, n_rows, k)
        n_probed = n_rows if self._tree else _sample_size(n_rows, k)
        n_probes = max(_PROBE_QUERIES * 8 // max(k, 8), 4)
        probing = to_build(n_probed) + n_probes * per_query(
            n_probed, self._leaves_in(frame.n_dimensions, n_probed, k)
        )
        may_gain = min(cost(n_leaves), to_beat) - cost(self._leaves_in(1, n_rows, k))
        if cost(n_leaves) > to_beat / 2 and may_gain > _GAIN_PER_PROBING * probing:
            like_queries = queries if len(queries) >= n_probes else self._rows
            points = frame.embed(like_queries, spaced(len(like_queries), n_probes))
            n_leaves = self._probe(frame, points, n_probed, demand)
        if cost(n_leaves) >= to_beat:
            return None
        self._tree = self._tree or trees.KDTree(self._rows, frame, self._leaf_size, n_jobs)
        return self._tree

    def _leaves_in(self, n_dimensions: int, n_rows: int, k: int) -> float:
        """About how many leaves a query scans in data that fills so many dimensions."""
        held = (k or TYPICAL_WITHIN_RADIUS) / self._leaf_size
        touched = (1 + 1.4 * held ** (1 / n_dimensions)) ** min(0.85 * n_dimensions, 40)
        return 1 / (1 / (touched + held) + 1 / (1 + 1.5 * n_rows / self._leaf_size))

    def _probe(self, frame: Frame, points: np.ndarray, n_probed: int, demand: _Demand) -> float:
        """The leaves that a query would scan, from those that it scans in a tree over a sample.

        If it scans few of them, it is held in on all sides, and more rows change little. If it
        scans nearly all, the count grows almost like the rows. The exponent is fitted in between.
        """
        n_rows = len(self._rows)
        if n_probed < n_rows:
            tree = trees.KDTree(self._rows[spaced(n_rows, n_probed)], frame, self._leaf_size, 1)
        else:
            tree = self._tree = self._tree or trees.KDTree(self._rows, frame, self._leaf_size, 1)
        n_leaves = tree.count_leaves(points, demand.k, demand.radius)
        return n_leaves * (n_rows / n_probed) ** (0.06 + 0.75 * n_leaves / tree.n_leaves)


def _sample_size(n_rows: int, k: int) -> int:
    size = max(n_rows // _ROWS_PER_SAMPLE_ROW, _FEWEST_SAMPLE_ROWS, 2 * k)
    return size if 2 * size < n_rows else n_rows
