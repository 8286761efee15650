"""A ball tree that needs nothing of a metric but `distance` and the triangle inequality.

No row of a ball is nearer to a query than the ball's centre, less its radius. The metrics served
are fractions of at most 1, rounded once, so `_SLACK` covers the errors of the three distances.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import Formula, distance, read_point
from nearkin.kernels.heaps import Heaps, current_bound, finish, offer
from nearkin.kernels.jit import kernel
from nearkin.kernels.rows import Rows

_SLACK = 1e-15


class Balls(NamedTuple):
    """A complete binary tree: ball b splits into 2b + 1 and 2b + 2, and the last are leaves."""

    centres: np.ndarray  # (n_balls,) row numbers
    radii: np.ndarray  # (n_balls,)
    leaf_starts: np.ndarray  # leaf i has the rows order[leaf_starts[i]:leaf_starts[i + 1]]
    order: np.ndarray


@kernel
def measure_pairs(
    formula: Formula,
    rows: Rows,
    some: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    points: np.ndarray,
) -> None:
    """The distance from row ``some[i]`` to row ``others[i]``. ``points`` is (2, n_features)."""
    for i in range(len(some)):
        read_point(formula, rows, some[i], points[0])
        if i == 0 or others[i] != others[i - 1]:
            read_point(formula, rows, others[i], points[1])
        distances[i] = distance(formula, points[0], points[1])


@kernel
def search_balls(
    formula: Formula,
    rows: Rows,
    balls: Balls,
    queries: Rows,
    start: int,
    stop: int,
    heaps: Heaps,
    waiting: np.ndarray,
    lower_bounds: np.ndarray,
    points: np.ndarray,
) -> None:
    """Answer queries ``start:stop``, depth first and nearer ball first.

    The stack is ``waiting`` and ``lower_bounds``, each longer than the tree is deep.
    """
    query_point, point = points[0], points[1]
    first_leaf = len(balls.radii) // 2
    for query in range(start, stop):
        read_point(formula, queries, query, query_point)
        waiting[0], lower_bounds[0], top = 0, 0.0, 1
        while top:
            top -= 1
            ball = waiting[top]
            if lower_bounds[top] > current_bound(heaps, query):
                continue
            if ball >= first_leaf:
                leaf = ball - first_leaf
                for row in balls.order[balls.leaf_starts[leaf] : balls.leaf_starts[leaf + 1]]:
                    read_point(formula, rows, row, point)
                    offer(heaps, query, distance(formula, query_point, point), row)
                continue
            for child in range(2 * ball + 1, 2 * ball + 3):
                read_point(formula, rows, balls.centres[child], point)
                lower_bounds[top] = (
                    distance(formula, query_point, point) - balls.radii[child] - _SLACK
                )
                waiting[top] = child
                top += 1
            if lower_bounds[top - 1] > lower_bounds[top - 2]:
                lower_bounds[top - 1], lower_bounds[top - 2] = (
                    lower_bounds[top - 2],
                    lower_bounds[top - 1],
                )
                waiting[top - 1], waiting[top - 2] = waiting[top - 2], waiting[top - 1]
        finish(heaps, query)
