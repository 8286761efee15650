"""Filter, then rerank: the pattern of every fast index."""

from collections.abc import Callable

import numpy as np

from nearkin.index.filter_space import FilterSpace, Precision
from nearkin.index.scan import TYPICAL_WITHIN_RADIUS, nanoseconds_per_pair
from nearkin.kernels.directions import narrow_directions
from nearkin.kernels.distance import COSINE
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.rerank import rerank
from nearkin.kernels.rerank_together import new_candidates, rerank_together
from nearkin.kernels.rows import as_rows
from nearkin.kernels.shortlist import GAVE_UP, Shortlist
from nearkin.kernels.vectors import aligned
from nearkin.progress import count_answered
from nearkin.threads import LONGEST_STEP, checkpoint, count_threads, parallel_for

#: What the shortlists and points of all threads may take together.
_WORKING_BYTES = 64 << 20
#: Fewer nanoseconds of reranking than this never repay compiling the quicker kernel.
_LONG_RERANK = 4e6
#: In fewer columns, an exact cosine is hardly slower than a second filter.
_FEWEST_NARROWED = 64


def filter_and_rerank(
    rows: np.ndarray,
    queries: np.ndarray,
    chosen: np.ndarray,
    heaps: Heaps,
    n_jobs: int | None,
    *,
    space: FilterSpace,
    precision: Precision,
    fill: Callable[[np.ndarray, np.ndarray, Shortlist], object],
    capacity: int,
    nanoseconds_each: float,
    most_at_once: int,
    **cutting: int,
) -> np.ndarray:
    """Answer the chosen queries that a filter narrows down to ``capacity`` rows; return the rest.

    ``fill`` runs the filter on some queries, given by number and as points, and concludes their
    shortlist. ``cutting`` is for `parallel_for`.
    """
    formula, row_view, query_view = space.formula, as_rows(rows), as_rows(queries)
    narrows = formula.kind == COSINE and heaps.k > 0 and rows.shape[1] >= _FEWEST_NARROWED
    capacity = min(capacity, len(rows))
    pair_cost = nanoseconds_per_pair(formula, rows.shape[1])
    step = max(int(4 * LONGEST_STEP / (capacity * pair_cost)), 1)
    n_pairs = len(chosen) * (1 + (heaps.k or TYPICAL_WITHIN_RADIUS))
    together = n_pairs * (50 + pair_cost) >= _LONG_RERANK
    measure: Callable[..., None] = rerank_together if together else rerank
    gave_up = np.empty(len(chosen), np.bool_)

    def answer(start: int, stop: int) -> None:
        some = chosen[start:stop]
        points = space.embed(queries, some)
        shortlist = space.shortlist(points, heaps.k, heaps.radius, capacity, precision)
        fill(some, points, shortlist)
        if narrows:
            pair = aligned((2, rows.shape[1]), np.float64)
            order = np.argsort(shortlist.rows[:, 0])  # queries that share rows find them cached
            narrow_directions(row_view, query_view, some, order, shortlist, space.unit, pair)
        gave_up[start:stop] = shortlist.counts == GAVE_UP
        scratch: list[object] = [np.empty((2, rows.shape[1]))]
        if together:
            scratch.append(new_candidates(capacity, rows.shape[1]))
        for first in range(0, len(some), step):
            checkpoint()
            part = slice(first, first + step)
            candidates = shortlist.rows[part], shortlist.counts[part]
            measure(formula, row_view, *candidates, query_view, some[part], heaps, *scratch)
        count_answered(len(some) - int(np.count_nonzero(gave_up[start:stop])))

    bytes_each = 16 * capacity + 8 * heaps.k + 32 * space.n_dimensions
    if len(chosen) > 1:
        most_at_once = min(most_at_once, _WORKING_BYTES // (bytes_each * count_threads(n_jobs)))
    parallel_for(answer, len(chosen), nanoseconds_each, n_jobs, largest=most_at_once, **cutting)
    return chosen[gave_up]
