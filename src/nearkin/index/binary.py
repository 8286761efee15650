"""The indexes for dense rows under the Hamming and Jaccard metrics."""

import numpy as np

from nearkin.index.protocol import SearchParams
from nearkin.index.scan import nanoseconds_per_pair
from nearkin.kernels.binary import search_bits
from nearkin.kernels.distance import HAMMING, JACCARD, Formula
from nearkin.kernels.heaps import Heaps, empty_heaps
from nearkin.kernels.lower_bounds import STRIP
from nearkin.kernels.metric_tree import Balls, measure_pairs, search_balls
from nearkin.kernels.rows import as_rows
from nearkin.progress import count_answered
from nearkin.threads import parallel_for

_VALUES_PER_PIECE = 1 << 18


class BitScan:
    """Brute force on bit planes: of whole-number codes for Hamming, of "is not 0" for Jaccard."""

    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._rows, self._formula = as_rows(rows), formula
        self._least, self._most = 0, 1
        if formula.kind == HAMMING:
            self._least, self._most = int(rows.min()), int(rows.max())
        self._n_planes = max((self._most - self._least).bit_length(), 1)
        self._planes = np.ascontiguousarray(self._pack(rows)[:, :, :-1].transpose(1, 2, 0))

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        index = self._formula, self._rows, self._planes
        asked = as_rows(queries), self._pack(queries)
        n_rows, n_features = self._planes.shape[2], queries.shape[1]

        def search(start: int, stop: int) -> None:
            lowest = empty_heaps(1, heaps.k, heaps.k)
            scratch = np.empty(n_rows), np.empty((3, STRIP), np.uint64), np.empty((2, n_features))
            search_bits(*index, *asked, start, stop, heaps, lowest, *scratch)
            count_answered(stop - start)

        # Allows for a query that ties with many rows, which are then reranked.
        cost = n_rows * (2 + n_features / 50) + self._planes.size / 2
        parallel_for(search, len(queries), cost, params.n_jobs)
        return heaps

    def _pack(self, matrix: np.ndarray) -> np.ndarray:
        """Words of shape (n_rows, n_words, n_planes + 1); the last marks values without a code."""
        n_rows, n_features = matrix.shape
        packed = np.zeros((n_rows, self._n_planes + 1, -(-n_features // 64) * 8), np.uint8)
        step = max(_VALUES_PER_PIECE // n_features, 1)
        for start in range(0, n_rows, step):
            values = matrix[start : start + step]
            if self._formula.kind == JACCARD:
                values = values != 0
            codes = np.clip(values, np.float32(self._least), np.float32(self._most)).astype("i4")
            uncoded = codes != values
            codes -= self._least
            planes = [(codes >> bit) & 1 != 0 for bit in range(self._n_planes)]
            bits = np.packbits(np.stack([*planes, uncoded], axis=1), axis=2)
            packed[start : start + step, :, : bits.shape[2]] = bits
        return np.ascontiguousarray(packed.view(np.uint64).transpose(0, 2, 1))


class MetricTree:
    """A ball tree whose centres are rows, since a mean of codes or of sets means nothing."""

    name = "ball_tree"

    def __init__(
        self, rows: np.ndarray, formula: Formula, leaf_size: int, n_jobs: int | None
    ) -> None:
        self._rows, self._formula = as_rows(rows), formula
        self._n_rows, self._n_features = rows.shape
        self._pair_cost = 5 + nanoseconds_per_pair(formula, self._n_features)
        depth = ((self._n_rows - 1) // leaf_size).bit_length()
        self._depth = min(depth, self._n_rows.bit_length() - 1)  # no leaf is empty
        self._balls = self._build(n_jobs)

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        index, query_rows = (self._formula, self._rows, self._balls), as_rows(queries)

        def search(start: int, stop: int) -> None:
            stack = np.empty(self._depth + 2, np.int64), np.empty(self._depth + 2)
            points = np.empty((2, self._n_features))
            search_balls(*index, query_rows, start, stop, heaps, *stack, points)
            count_answered(stop - start)

        parallel_for(search, len(queries), self._n_rows * self._pair_cost / 2, params.n_jobs)
        return heaps

    def _build(self, n_jobs: int | None) -> Balls:
        """Level by level, halve each ball by which of two far-apart rows is nearer."""
        order, centres, radii = np.arange(self._n_rows), [], []
        for level in range(self._depth + 1):
            starts = (np.arange(2**level + 1) * self._n_rows) >> level
            from_any = self._measure(order, starts, order[starts[:-1]], n_jobs)
            from_one = self._measure(order, starts, order[_argmax_each(from_any, starts)], n_jobs)
            from_other = self._measure(order, starts, order[_argmax_each(from_one, starts)], n_jobs)
            centres.append(order[_argmax_each(-np.maximum(from_one, from_other), starts)])
            from_centre = self._measure(order, starts, centres[-1], n_jobs)
            radii.append(np.maximum.reduceat(from_centre, starts[:-1]))
            balls = np.repeat(np.arange(2**level), np.diff(starts))
            order = order[np.lexsort((from_one - from_other, balls))]
        return Balls(np.concatenate(centres), np.concatenate(radii), starts, order)

    def _measure(
        self, order: np.ndarray, starts: np.ndarray, pivots: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        """Each row's distance from the pivot of its ball."""
        others, distances = np.repeat(pivots, np.diff(starts)), np.empty(self._n_rows)

        def measure(start: int, stop: int) -> None:
            pairs = order[start:stop], others[start:stop], distances[start:stop]
            measure_pairs(self._formula, self._rows, *pairs, np.empty((2, self._n_features)))

        parallel_for(measure, self._n_rows, self._pair_cost, n_jobs)
        return distances


def _argmax_each(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The position of the largest value in each ``starts[i]:starts[i + 1]``."""
    largest = np.repeat(np.maximum.reduceat(values, starts[:-1]), np.diff(starts))
    hits = np.flatnonzero(values == largest)
    return hits[np.searchsorted(hits, starts[:-1])]
