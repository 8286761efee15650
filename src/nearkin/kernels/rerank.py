"""Exact distances for a filter's candidates, or for all rows."""

import numpy as np

from nearkin.kernels.distance import Formula, distance, read_point
from nearkin.kernels.heaps import Heaps, finish, offer
from nearkin.kernels.jit import kernel
from nearkin.kernels.rows import Rows, prefetch_row


@kernel
def measure_range(
    formula: Formula,
    rows: Rows,
    start: int,
    stop: int,
    queries: Rows,
    chosen: np.ndarray,
    heaps: Heaps,
    points: np.ndarray,
) -> None:
    """Offer rows ``start:stop`` to the chosen queries, and finish them after the last row.

    ``points`` is scratch space of shape (len(chosen) + 1, n_features).
    """
    point = points[len(chosen)]
    for i in range(len(chosen)):
        read_point(formula, queries, chosen[i], points[i])
    for row in range(start, stop):
        read_point(formula, rows, row, point)
        for i in range(len(chosen)):
            offer(heaps, chosen[i], distance(formula, points[i], point), row)
    if stop == len(rows.raw):
        for query in chosen:
            finish(heaps, query)


@kernel
def rerank(
    formula: Formula,
    rows: Rows,
    candidates: np.ndarray,
    counts: np.ndarray,
    queries: Rows,
    chosen: np.ndarray,
    heaps: Heaps,
    points: np.ndarray,
) -> None:
    """Answer query ``chosen[i]`` from the rows ``candidates[i, :counts[i]]``.

    A negative count skips the query. ``points`` is scratch space of shape (2, n_features).
    """
    query_point, point = points[0], points[1]
    for i in range(len(chosen)):
        if counts[i] < 0:
            continue
        read_point(formula, queries, chosen[i], query_point)
        following = min(i + 1, len(chosen) - 1)
        for place in range(counts[i]):
            if place < counts[following]:
                prefetch_row(rows, candidates[following, place])
            row = candidates[i, place]
            read_point(formula, rows, row, point)
            offer(heaps, chosen[i], distance(formula, query_point, point), row)
        finish(heaps, chosen[i])


@kernel
def measure_runs(
    formula: Formula,
    rows: Rows,
    numbers: np.ndarray,
    runs: np.ndarray,
    queries: Rows,
    chosen: np.ndarray,
    heaps: Heaps,
    points: np.ndarray,
) -> None:
    """Answer each chosen query from the rows ``runs[query, 0]:runs[query, 1]``.

    ``numbers`` are what the heaps call the rows. ``points`` is scratch, of shape (2, n_features).
    """
    query_point, point = points[0], points[1]
    for query in chosen:
        read_point(formula, queries, query, query_point)
        for row in range(runs[query, 0], runs[query, 1]):
            read_point(formula, rows, row, point)
            offer(heaps, query, distance(formula, query_point, point), numbers[row])
        finish(heaps, query)
