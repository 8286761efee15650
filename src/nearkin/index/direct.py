"""Brute force for a few queries on many rows, with nothing built."""

import threading

import numpy as np

from nearkin.index.filter_space import FilterSpace, Precision, spaced
from nearkin.index.filtering import Filter
from nearkin.index.protocol import Demand, Index, SearchParams
from nearkin.index.quantizers import SINGLE
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.direct import RUN, consider_sums, sum_directly
from nearkin.kernels.distance import MINKOWSKI, SQEUCLIDEAN
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.shortlist import Shortlist, conclude_scattered
from nearkin.kernels.vectors import aligned
from nearkin.threads import count_threads, run_all

#: A piece's sums and coordinates stay in the cache.
_MOST_ROWS, _MOST_COORDINATES = 4096, 1 << 19
#: With fewer coordinates than this, the time saved never repays compiling the kernels.
FEWEST_COORDINATES = 1 << 22


def nanoseconds_directly(n_rows: int, space: FilterSpace, demand: Demand) -> float:
    """The estimated time of these searches."""
    n_passes = demand.n_calls * -(-demand.n_queries // (demand.n_calls * PANEL_ROWS))
    term = 0.6 if space.p in (1, 2, np.inf) else 2 if space.p.is_integer() else 8
    term += 0 if _can_be_plain(space) else 1
    return n_passes * n_rows * (40 + term * space.n_dimensions)


class DirectScan:
    name = "brute"

    def __init__(self, rows: np.ndarray, space: FilterSpace, fallback: Index) -> None:
        """``fallback`` answers the queries for which float32 is too coarse."""
        self._is_plain = _can_be_plain(space)
        if self._is_plain:
            n = space.n_dimensions
            space = FilterSpace(space.formula, n, np.zeros(n), np.ones(n))
        self._rows, self._space, self._fallback = rows, space, fallback
        self._filter = Filter(rows, space, _precision(space.n_dimensions))

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        left = self._filter.answer(
            queries,
            np.arange(len(queries)),
            heaps,
            params.n_jobs,
            lambda _, points, shortlist, __: self._fill(points, shortlist, params.n_jobs),
            capacity=2 * params.capacity + 64 + len(self._rows) // 96,
            nanoseconds_each=self._rows.size / PANEL_ROWS,
            most_at_once=PANEL_ROWS,
            multiple=PANEL_ROWS,
        )
        if len(left):
            heaps.take_over(left, self._fallback.search(queries[left], params))
        return heaps

    def _fill(self, points: np.ndarray, shortlist: Shortlist, n_jobs: int | None) -> None:
        """If these are all the queries, the threads are free to share out the rows."""
        space, n_rows, lock = self._space, len(self._rows), threading.Lock()
        queries = aligned((space.n_dimensions, PANEL_ROWS), np.float32)
        # The shortlist has given up on a query that is any larger.
        queries[:, : len(points)] = points.clip(-SINGLE.largest_query, SINGLE.largest_query).T
        step = min(max(_MOST_COORDINATES // space.n_dimensions, 1), _MOST_ROWS)

        def scan(start: int) -> None:
            singles = self._singles(start, min(start + step, n_rows))
            sums = np.empty((len(singles), PANEL_ROWS), np.float32)
            sum_directly(singles, space.p, queries, sums)
            with lock:
                consider_sums(shortlist, start, sums)

        n_pieces = -(-n_rows // step)  # scattered, or in sorted data each would beat the last
        run_all(scan, (spaced(n_pieces, n_pieces) * step).tolist(), count_threads(n_jobs))
        conclude_scattered(shortlist, 1, n_rows)

    def _singles(self, start: int, stop: int) -> np.ndarray:
        points = self._rows[start:stop]
        if not self._is_plain:
            points = self._space.embed(self._rows, np.arange(start, stop))
        with np.errstate(over="ignore", under="ignore"):  # an infinite row has an infinite sum
            return points.astype(np.float32, copy=False)


def _precision(n: int) -> Precision:
    """A filter space counts n + 32 roundings. A term meets those of its run, and one per run."""
    n_roundings = min(n, RUN + n // RUN)
    return SINGLE._replace(addition=SINGLE.addition * (n_roundings + 32) / (n + 32))


def _can_be_plain(space: FilterSpace) -> bool:
    """Whether the space only centres and rescales, and float32 can do without both."""
    if space.formula.kind not in (MINKOWSKI, SQEUCLIDEAN) or len(space.formula.weights):
        return False
    return 1e-4 < space.unit < 1e3 and np.abs(space.centre).max() < 10 / space.unit
