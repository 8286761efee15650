"""Filter, then measure: the pattern of every fast index."""

from collections.abc import Callable

import numpy as np

from nearkin.kernels.found import Found
from nearkin.kernels.measure import measure_candidates
from nearkin.kernels.rows import as_rows
from nearkin.kernels.shortlist import GAVE_UP, Shortlist
from nearkin.search.frame import Frame, Precision
from nearkin.search.scan import nanoseconds_per_pair
from nearkin.search.threads import LONGEST_STEP, checkpoint, count_threads, spread

#: What the shortlists and points of all threads may take together.
_WORKING_BYTES = 64 << 20


def settle(
    rows: np.ndarray,
    queries: np.ndarray,
    chosen: np.ndarray,
    found: Found,
    n_jobs: int | None,
    *,
    frame: Frame,
    precision: Precision,
    fill: Callable[[np.ndarray, Shortlist], object],
    capacity: int,
    nanoseconds_each: float,
    most_at_once: int,
    **cutting: int,
) -> np.ndarray:
    """Answer the chosen queries that a filter narrows down to ``capacity`` rows; return the rest.

    ``fill`` runs the filter on some queries' points, and concludes their shortlist. ``cutting`` is
    for `spread`.
    """
    formula, row_view, query_view = frame.formula, as_rows(rows), as_rows(queries)
    capacity = min(capacity, len(rows))
    longest_measuring = capacity * nanoseconds_per_pair(formula, rows.shape[1])
    step = max(int(4 * LONGEST_STEP / longest_measuring), 1)
    gave_up = np.empty(len(chosen), np.bool_)

    def answer(start: int, stop: int) -> None:
        some = chosen[start:stop]
        points = frame.embed(queries, some)
        shortlist = frame.shortlist(points, found.k, found.radius, capacity, precision)
        fill(points, shortlist)
        gave_up[start:stop] = shortlist.counts == GAVE_UP
        scratch = np.empty((2, rows.shape[1]))
        for first in range(0, len(some), step):
            checkpoint()
            part = slice(first, first + step)
            candidates = shortlist.rows[part], shortlist.counts[part]
            measure_candidates(
                formula, row_view, *candidates, query_view, some[part], found, scratch
            )

    bytes_each = 16 * capacity + 8 * found.k + 32 * frame.n_dimensions
    if len(chosen) > 1:
        most_at_once = min(most_at_once, _WORKING_BYTES // (bytes_each * count_threads(n_jobs)))
    spread(answer, len(chosen), nanoseconds_each, n_jobs, largest=most_at_once, **cutting)
    return chosen[gave_up]
