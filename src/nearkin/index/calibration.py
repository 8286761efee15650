"""The least effort at which the IVF index finds a share of the true neighbours.

The effort is set on two samples, whose neighbours are found exactly. Training rows stand for the
queries of a graph. But a new query has no copies among the rows, and may lie between them: for
those stand mixtures of a cell's rows, with the same spread. The recall is then measured on a third
sample, of other training rows.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.index import ivf
from nearkin.index.protocol import SearchParams

_ROWS, _MIXTURES, _MEASURED = 768, 512, 512
#: The training rows that the samples take.
N_HELD_OUT = _ROWS + _MEASURED
_STANDARD_ERRORS = 2.5
#: The least effort that is tried, and the ratio of two efforts that are as good as equal.
_LEAST_EFFORT, _RESOLUTION = 1 / 16, 1.05
#: The queries whose work is counted for an estimate of time.
_TIMED = 48


class _Sample(NamedTuple):
    queries: np.ndarray
    distances: np.ndarray  # the true ones of the first places
    n_own: int  # the places that a query takes itself


class Calibrator:
    """For up to ``most_k`` neighbours. ``held_out`` are rows that no centre was fitted to."""

    def __init__(
        self, index: ivf.IVFIndex, held_out: np.ndarray, most_k: int, n_jobs: int | None
    ) -> None:
        self._index, self.most_k = index, most_k
        rows, measured = np.split(index.flat.rows[held_out], [_ROWS])
        halves = index.flat.rows[index.draw_from_cells(_MIXTURES, 4)] / np.float64(2)
        with np.errstate(over="ignore", invalid="ignore"):
            mixtures = np.nan_to_num(halves[:, :3].sum(axis=1) - halves[:, 3])
        true = index.search(np.vstack([rows, mixtures, measured]), _first(most_k + 1, n_jobs))
        distances = np.split(true.distances, [_ROWS, _ROWS + _MIXTURES])
        self._rows, self._mixtures, self._measured = map(
            _Sample, (rows, mixtures, measured), distances, (1, 0, 1)
        )

    def calibrate(self, k: int, recall: float, n_jobs: int | None) -> tuple[float, float]:
        """The effort, and the recall that is measured at it, which is at least the one given."""
        effort = self._least_effort(self._rows, k, recall, _LEAST_EFFORT, None, n_jobs)
        misses = self._misses(self._mixtures, slice(None), k, effort, n_jobs)
        if not _is_met(misses, recall):
            effort = self._least_effort(self._mixtures, k, recall, effort, misses, n_jobs)
        while True:
            measured = 1 - self._misses(self._measured, slice(None), k, effort, n_jobs).mean()
            if measured >= recall:
                return effort, float(measured)
            effort = min(effort * _RESOLUTION, 1.0)

    def nanoseconds_per_query(self, k: int, effort: float, n_jobs: int | None) -> float:
        index, queries = self._index, self._rows.queries[:_TIMED]
        n_pairs = index.search_with(queries, _first(k + 1, n_jobs), effort)[1] / _TIMED
        return ivf.nanoseconds_per_query(len(index.flat.rows), index.quantizer, k, n_pairs)

    def _least_effort(
        self,
        sample: _Sample,
        k: int,
        recall: float,
        low: float,
        low_misses: np.ndarray | None,
        n_jobs: int | None,
    ) -> float:
        """Bisect. More effort never loses a row, so only some queries need searching again."""
        high, high_misses = 1.0, np.zeros(len(sample.queries))
        low_misses = high_misses + 1 if low_misses is None else low_misses
        while high > low * _RESOLUTION:
            effort, misses = math.sqrt(low * high), high_misses.copy()
            which = np.flatnonzero(low_misses != high_misses)
            misses[which] = self._misses(sample, which, k, effort, n_jobs)
            if _is_met(misses, recall):
                high, high_misses = effort, misses
            else:
                low, low_misses = effort, misses
        return high

    def _misses(
        self, sample: _Sample, which: slice | np.ndarray, k: int, effort: float, n_jobs: int | None
    ) -> np.ndarray:
        """The share of its neighbours that each query loses. A row that ties is as good."""
        n_places = k + sample.n_own
        found = self._index.search_with(sample.queries[which], _first(n_places, n_jobs), effort)[0]
        return (found.distances > sample.distances[which, n_places - 1, None]).sum(axis=1) / k


def _first(k: int, n_jobs: int | None) -> SearchParams:
    return SearchParams(k, np.inf, k, n_jobs)


def _is_met(misses: np.ndarray, recall: float) -> bool:
    """By a lower confidence bound. The last term is for misses too rare to show in the sample."""
    n = len(misses)
    return bool(
        1 - misses.mean() - _STANDARD_ERRORS * misses.std() / math.sqrt(n) - 1 / n >= recall
    )
