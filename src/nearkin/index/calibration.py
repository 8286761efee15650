"""The least effort at which an index of cells finds a share of the true neighbours.

The effort is set on samples whose neighbours are found exactly. Training rows stand for the queries
of a graph. But a new query has no copies among the rows, and may lie between them: for those stand
mixtures of rows. Those of a cell's rows are like ordinary queries. The other kinds fall in the gaps
between clusters and the hollows of a curved surface. Each kind must meet the share on its own. The
recall is then measured on other training rows.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.index.coded import CodedIndex
from nearkin.index.ivf import IVFIndex
from nearkin.index.protocol import Index, SearchParams
from nearkin.kernels.heaps import Heaps
from nearkin.threads import one_blas_thread

#: The sizes of the samples: rows to calibrate on, mixtures of each kind, and rows to measure on.
_ROWS, _MIXTURES, _MEASURED = 768, 512, 512
#: The training rows that the samples take.
N_HELD_OUT = _ROWS + _MEASURED
#: The rows that each mixture of all rows is made of.
_MIXED = 256
#: A sample must clear the recall by this many standard errors, so that other queries meet it too.
_STANDARD_ERRORS = 2.5
#: The ratio of two efforts that are as good as equal.
_RESOLUTION = 1.05
#: The queries whose work is counted for an estimate of time.
_TIMED = 48


class _Sample(NamedTuple):
    queries: np.ndarray
    distances: np.ndarray  # the true ones of the first places
    n_own: int  # the places that a query takes itself
    n_exact: int = 0  # further queries, which need no search to know that they miss nothing

    def meets(self, recall: float, misses: np.ndarray) -> bool:
        """By a lower confidence bound. The last term is for misses too rare to show."""
        misses = np.pad(misses, (0, self.n_exact))
        error = _STANDARD_ERRORS * misses.std() / math.sqrt(len(misses))
        return bool(1 - misses.mean() - error - 1 / len(misses) >= recall)


class Calibrator:
    """For k neighbours. ``held_out`` are rows that no centre was fitted to."""

    def __init__(
        self,
        index: IVFIndex | CodedIndex,
        exact: Index,
        held_out: np.ndarray,
        k: int,
        n_jobs: int | None,
    ) -> None:
        self._index, self._k, self._n_jobs = index, k, n_jobs
        rows, measured = np.split(index.rows[held_out], [_ROWS])
        mixtures = _mix_all(rows[:_MIXED]), *_mix_pairs(rows[:_MIXTURES], rows[-_MIXTURES:])
        inside = [each[index.are_inside(each, n_jobs)] for each in mixtures]
        new = _mix_fours(index.rows[_draw_fours(*index.by_cell)]), *inside
        queries = np.vstack([rows, measured, *new])
        true = exact.search(queries, SearchParams(k + 1, np.inf, k + 1, n_jobs)).distances
        parts = (np.split(each, [_ROWS, N_HELD_OUT]) for each in (queries, true))
        self._rows, self._measured, self._new = map(_Sample, *parts, (1, 1, 0))
        ends = np.cumsum([len(each) for each in new])
        self._kinds = np.split(np.arange(ends[-1]), ends[:-1])

    def calibrate(self, recall: float) -> tuple[float, float]:
        """The effort, and the recall that is measured at it, which is at least the one given."""
        effort = low = self._least_effort(self._rows, recall, self._index.least_effort, None)
        misses = self._misses(self._new, slice(None), low)  # quicker all at once
        for kind in self._kinds:
            queries, distances = self._new.queries[kind], self._new.distances[kind]
            sample = _Sample(queries, distances, 0, _MIXTURES - len(kind))
            if not sample.meets(recall, misses[kind]):
                enough = self._least_effort(sample, recall, low, misses[kind])
                effort = max(effort, enough)
        while effort < 1:
            measured = 1 - self._misses(self._measured, slice(None), effort).mean()
            if measured >= recall:
                return effort, float(measured)
            effort *= _RESOLUTION
        return 1.0, 1.0

    def nanoseconds_per_query(self, effort: float) -> float:
        return self._search(self._rows.queries[:_TIMED], self._k + 1, effort)[1] / _TIMED

    def _least_effort(
        self, sample: _Sample, recall: float, low: float, low_misses: np.ndarray | None
    ) -> float:
        """Bisect. More effort never loses a row, so only some queries need searching again."""
        high, high_misses = 1.0, np.zeros(len(sample.queries))
        low_misses = high_misses + 1 if low_misses is None else low_misses
        while high > low * _RESOLUTION:
            effort, misses = math.sqrt(low * high), high_misses.copy()
            which = np.flatnonzero(low_misses != high_misses)
            misses[which] = self._misses(sample, which, effort)
            if sample.meets(recall, misses):
                high, high_misses = effort, misses
            else:
                low, low_misses = effort, misses
        return high

    def _misses(self, sample: _Sample, which: slice | np.ndarray, effort: float) -> np.ndarray:
        """The share of its neighbours that each query loses. A row that ties is as good."""
        n_places = self._k + sample.n_own
        found = self._search(sample.queries[which], n_places, effort)[0]
        return (found.distances > sample.distances[which, n_places - 1, None]).sum(axis=1) / self._k

    def _search(self, queries: np.ndarray, k: int, effort: float) -> tuple[Heaps, float]:
        return self._index.search_with(queries, SearchParams(k, np.inf, k, self._n_jobs), effort)


def _draw_fours(by_cell: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Groups of four row numbers, each from one cell. A cell is drawn as often as its rows."""
    rng = np.random.default_rng(0)
    cells = rng.choice(len(sizes), (_MIXTURES, 1), p=sizes / sizes.sum())
    offsets = rng.integers(sizes[cells], size=(_MIXTURES, 4))
    return by_cell[(sizes.cumsum() - sizes)[cells] + offsets]


@np.errstate(all="ignore")
def _mix_fours(groups: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.einsum("j,ijk->ik", [0.5, 0.5, 0.5, -0.5], groups), copy=False)


@one_blas_thread()
@np.errstate(all="ignore")
def _mix_all(rows: np.ndarray) -> np.ndarray:
    """Draws from the normal distribution that has the rows' mean and covariance."""
    weights = np.random.default_rng(0).standard_normal((_MIXTURES, len(rows))) / len(rows) ** 0.5
    weights += 1 / len(rows) - weights.mean(axis=1, keepdims=True)
    return np.nan_to_num(weights @ rows.astype(np.float64), copy=False)


@np.errstate(all="ignore")
def _mix_pairs(rows: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
    """The points halfway from each row to another, and those halfway to the mean."""
    halves = others / np.float64(2)
    return [np.nan_to_num(rows / np.float64(2) + end) for end in (halves, halves.mean(axis=0))]
