"""Filter, then rerank: the pattern of every fast index."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nearkin.index.filter_space import FilterSpace, Precision
from nearkin.index.scan import TYPICAL_WITHIN_RADIUS, nanoseconds_per_pair
from nearkin.kernels.directions import narrow_directions
from nearkin.kernels.distance import COSINE
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.jit import with_fixed_types
from nearkin.kernels.rerank import rerank
from nearkin.kernels.rerank_together import new_candidates, rerank_together
from nearkin.kernels.rows import Rows, as_rows
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, Slack, open_all
from nearkin.kernels.vectors import aligned
from nearkin.progress import count_answered
from nearkin.threads import LONGEST_STEP, WORTH_A_THREAD, checkpoint, count_threads, parallel_for

#: Runs a filter on some queries, given by number and as points, and concludes their shortlist.
#: Its last argument is its scratch space.
Fill = Callable[[np.ndarray, np.ndarray, Shortlist, Any], object]

#: What the shortlists and points of all threads may take together.
_WORKING_BYTES = 64 << 20
#: Arrays for batches of so many shapes are kept for the next call, if each takes at most so much.
_MOST_SPARES, _SPARE_BYTES = 8, 1 << 20
#: Fewer nanoseconds of reranking than this never repay compiling the quicker kernel.
_LONG_RERANK = 4e6
#: In fewer columns, an exact cosine is hardly slower than a second filter.
_FEWEST_NARROWED = 64
_NONE_LEFT = np.empty(0, np.int64)


class _Arrays(NamedTuple):
    """All that a batch of one size needs. For a few queries, making it takes most of the time."""

    shortlist: Shortlist
    slack: Slack
    first_limit: float
    pair: np.ndarray  # (2, n_features)
    candidates: Any  # for `rerank_together`, if that is used
    scratch: Any  # the filter's own


class Filter:
    """Rows, and the space in which they are filtered. ``new_scratch`` takes a batch's size."""

    def __init__(
        self,
        rows: np.ndarray,
        space: FilterSpace,
        precision: Precision,
        new_scratch: Callable[[int], Any] = lambda _: None,
    ) -> None:
        self._rows, self._space, self._precision = as_rows(rows), space, precision
        self._n_rows, self._n_features = rows.shape
        self._new_scratch, self._spares = new_scratch, dict[tuple[float, ...], _Arrays]()
        self._pair_cost = nanoseconds_per_pair(space.formula, self._n_features)
        self._narrows = space.formula.kind == COSINE and self._n_features >= _FEWEST_NARROWED
        # Not shared between filters, because the formula's type depends on the metric.
        self._open, self._rerank = with_fixed_types(open_all), with_fixed_types(rerank)
        self._reranks_together = False

    def answer(
        self,
        queries: np.ndarray,
        chosen: np.ndarray,
        heaps: Heaps,
        n_jobs: int | None,
        fill: Fill,
        capacity: int,
        nanoseconds_each: float,
        most_at_once: int,
        **cutting: int,
    ) -> np.ndarray:
        """Answer the chosen queries that are narrowed down to ``capacity`` rows; return the rest.

        ``cutting`` is for `parallel_for`.
        """
        capacity, n_queries = min(capacity, self._n_rows), len(chosen)
        if n_queries == 1:
            return self._answer_batch(queries, chosen, heaps, fill, capacity)
        n_pairs = n_queries * (1 + (heaps.k or TYPICAL_WITHIN_RADIUS))
        self._reranks_together |= n_pairs * (50 + self._pair_cost) >= _LONG_RERANK
        if n_queries * nanoseconds_each >= WORTH_A_THREAD:
            room = _WORKING_BYTES // count_threads(n_jobs)
            most_at_once = min(most_at_once, room // self._bytes_each(heaps.k, capacity))
        left = {0: _NONE_LEFT}

        def answer(start: int, stop: int) -> None:
            left[start] = self._answer_batch(queries, chosen[start:stop], heaps, fill, capacity)

        parallel_for(answer, n_queries, nanoseconds_each, n_jobs, largest=most_at_once, **cutting)
        return np.concatenate([left[start] for start in sorted(left)])

    def _answer_batch(
        self, queries: np.ndarray, some: np.ndarray, heaps: Heaps, fill: Fill, capacity: int
    ) -> np.ndarray:
        space, rows, query_rows = self._space, self._rows, as_rows(queries)
        shape = len(some), heaps.k, heaps.radius, capacity
        arrays = self._spares.pop(shape, None) or self._new_arrays(*shape)  # no thread shares them
        shortlist, slack, first_limit, pair, _, scratch = arrays
        points = space.embed(queries, some)
        self._open(shortlist, points, slack, first_limit)
        fill(some, points, shortlist, scratch)
        if self._narrows and heaps.k:
            order = shortlist.rows[:, 0].argsort()  # queries that share rows find them cached
            narrow_directions(rows, query_rows, some, order, shortlist, space.unit, pair)
        step = int(4 * LONGEST_STEP / (capacity * self._pair_cost)) or 1
        if step >= len(some):
            self._measure(shortlist.rows, shortlist.counts, query_rows, some, heaps, arrays)
        else:
            for part in (slice(first, first + step) for first in range(0, len(some), step)):
                checkpoint()
                listed = shortlist.rows[part], shortlist.counts[part]
                self._measure(*listed, query_rows, some[part], heaps, arrays)
        left = _NONE_LEFT
        if shortlist.counts.item(shortlist.counts.argmin()) == GAVE_UP:  # quicker than `min`
            left = some[shortlist.counts == GAVE_UP]
        count_answered(len(some) - len(left))
        if len(some) * self._bytes_each(heaps.k, capacity) <= _SPARE_BYTES:
            if len(self._spares) >= _MOST_SPARES:
                self._spares = {}
            self._spares[shape] = arrays
        return left

    def _measure(
        self,
        rows: np.ndarray,
        counts: np.ndarray,
        queries: Rows,
        some: np.ndarray,
        heaps: Heaps,
        arrays: _Arrays,
    ) -> None:
        job = self._space.formula, self._rows, rows, counts, queries, some, heaps, arrays.pair
        if arrays.candidates is None or len(some) == 1:
            self._rerank(*job)
        else:
            rerank_together(*job, arrays.candidates)

    def _new_arrays(self, n_queries: int, k: int, radius: float, capacity: int) -> _Arrays:
        return _Arrays(
            *self._space.blank_shortlist(n_queries, k, radius, capacity, self._precision),
            aligned((2, self._n_features), np.float64),
            new_candidates(capacity, self._n_features) if self._reranks_together else None,
            self._new_scratch(n_queries),
        )

    def _bytes_each(self, k: int, capacity: int) -> int:
        return 16 * capacity + 8 * k + 32 * self._space.n_dimensions
