"""The tree filters: visit the nearer child first, and skip a node that is beyond the limit.

A point's *sum* is that of |difference|^p over the columns, or the largest difference for infinite
p. Sums and bounds are float64, with errors that are relative to their size and so part of the
limit. Nodes are skipped on ``>``, never ``>=``, or ties would be lost.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.distance import power
from nearkin.kernels.jit import inlined, kernel, reassociated
from nearkin.kernels.powers import ROUGHNESS
from nearkin.kernels.shortlist import Shortlist, conclude, consider
from nearkin.kernels.vectors import (
    DOUBLE_LANES,
    lanes_not_above,
    load,
    lowest_lane,
    prefetch,
    store,
    zeros_like,
)

#: Queries are ordered by their home among nodes of about this many points.
_HOME_SIZE, _HOMES_AT_ONCE = 32, 64


class Tree(NamedTuple):
    columns: np.ndarray  # (n_dimensions + 1, at least n_points + DOUBLE_LANES); see `tree_build`
    nodes: np.ndarray
    p: float


class Stack(NamedTuple):
    """Scratch space for the nodes that wait to be visited."""

    nodes: np.ndarray  # (MAX_DEPTH + 2, 2) a node, and the axis that leads to it
    bounds: np.ndarray  # (MAX_DEPTH + 2, 2) its bound, and its offset on that axis
    offsets: np.ndarray  # (n_dimensions,) zeroed
    sums: np.ndarray  # (1, DOUBLE_LANES)


@kernel
def find_homes(nodes: np.ndarray, points: np.ndarray, homes: np.ndarray) -> None:
    """The node where each point belongs. Queries in that order find their leaves cached."""
    for first in range(0, len(points), _HOMES_AT_ONCE):  # whose loads then overlap
        stop, has_moved = min(first + _HOMES_AT_ONCE, len(points)), True
        for i in range(first, stop):
            homes[i] = 0
        while has_moved:
            has_moved = False
            for i in range(first, stop):
                node = nodes[homes[i]]
                if node.to_high and node.stop - node.start > _HOME_SIZE:
                    homes[i] += 1 + (node.to_high - 1) * (points[i, node.axis] > node.low_edge)
                    has_moved = True


@kernel
def search_boxes(
    tree: Tree, points: np.ndarray, start: int, most_leaves: int, shortlist: Shortlist, stack: Stack
) -> tuple[int, int]:
    """The k-d search, from query ``start`` until ``most_leaves`` have been scanned.

    Returns the next query, and the number of leaves scanned.

    ``offsets[j]`` is column j's term of the sum from the query to the current node's box. Crossing
    a split changes one term, so the far child's bound costs the same in any dimension. Offsets
    only grow on the way down, so the subtraction in that update cancels nothing.
    """
    offsets, n_leaves = stack.offsets, 0
    for query in range(start, len(points)):
        if n_leaves >= most_leaves:
            return query, n_leaves
        point = points[query]
        at, bound, n_waiting = 0, 0.0, 0
        while at >= 0:
            node = tree.nodes[at]
            if node.to_high:
                above, below = point[node.axis] - node.low_edge, node.high_edge - point[node.axis]
                is_low = above < below
                old = offsets[node.axis]
                new = max(add_term(0.0, max(above, below, 0.0), tree.p), old)
                far_bound = max(bound, new) if tree.p == np.inf else bound + (new - old)
                stack.nodes[n_waiting, 0] = at + (node.to_high if is_low else 1)
                stack.nodes[n_waiting, 1] = node.axis
                stack.bounds[n_waiting, 0], stack.bounds[n_waiting, 1] = far_bound, new
                n_waiting += not far_bound > shortlist.limits[query]
                at += 1 if is_low else node.to_high
                continue
            _scan_leaf(tree, node.start, node.stop, point, shortlist, query, stack.sums)
            n_leaves += 1
            at = -1
            while n_waiting and at < 0:
                top = n_waiting - 1
                axis, offset = stack.nodes[top, 1], stack.bounds[top, 1]
                if stack.nodes[top, 0] < 0:
                    offsets[axis] = offset
                elif not stack.bounds[top, 0] > shortlist.limits[query]:
                    # Enter the far child, and leave an entry in its place to undo the offset.
                    at, bound = stack.nodes[top, 0], stack.bounds[top, 0]
                    stack.nodes[top, 0], stack.bounds[top, 1] = -1, offsets[axis]
                    offsets[axis] = offset
                    continue
                n_waiting = top
        conclude(shortlist, query)
    return len(points), n_leaves


@kernel
def search_balls(
    tree: Tree,
    balls: np.ndarray,
    points: np.ndarray,
    start: int,
    most_leaves: int,
    shortlist: Shortlist,
    stack: Stack,
) -> tuple[int, int]:
    """The ball search, called like `search_boxes`.

    ``balls[node]`` is a centre and then a radius. By the triangle inequality, no point of the node
    is nearer than the centre's distance less the radius. That difference can cancel, so the
    radius is stored, and the centre's distance is taken, with a margin for their rounding.
    """
    n_leaves, margin = 0, _rounding(points.shape[1])
    for query in range(start, len(points)):
        if n_leaves >= most_leaves:
            return query, n_leaves
        point = points[query]
        stack.nodes[0, 0], stack.bounds[0, 0], n_waiting = 0, 0.0, 1
        kth_bound = _to_distance(max(shortlist.limits[query], 0.0), tree.p)
        while n_waiting and shortlist.limits[query] >= 0:
            n_waiting -= 1
            at = stack.nodes[n_waiting, 0]
            if stack.bounds[n_waiting, 0] > kth_bound:
                continue
            node = tree.nodes[at]
            if node.to_high == 0:
                _scan_leaf(tree, node.start, node.stop, point, shortlist, query, stack.sums)
                kth_bound = _to_distance(max(shortlist.limits[query], 0.0), tree.p)
                n_leaves += 1
                continue
            is_low = point[node.axis] - node.low_edge < node.high_edge - point[node.axis]
            for far in (True, False):
                child = at + (node.to_high if is_low == far else 1)
                total = 0.0
                for j in range(len(point)):
                    total = add_term(total, point[j] - balls[child, j], tree.p)
                bound = _to_distance(total, tree.p) * (1 - margin) - balls[child, len(point)]
                stack.nodes[n_waiting, 0], stack.bounds[n_waiting, 0] = child, bound
                n_waiting += not bound > kth_bound
        conclude(shortlist, query)
    return len(points), n_leaves


@kernel
def fit_balls(tree: Tree, which: np.ndarray, balls: np.ndarray, sums: np.ndarray) -> None:
    """Give these nodes the mean of their points as centre, and a radius that holds them."""
    n_dimensions = len(tree.columns) - 1
    for at in which:
        start, stop, centre = tree.nodes[at].start, tree.nodes[at].stop, balls[at, :n_dimensions]
        for j in range(n_dimensions):
            centre[j] = _mean(tree.columns[j, start:stop])
        largest = 0.0
        for first in range(start, stop, DOUBLE_LANES):
            totals = _sums(tree, first, centre)
            farther = ~lanes_not_above(totals, largest) & _first_lanes(stop - first)
            store(sums, 0, 0, totals)
            while farther:
                largest = max(largest, sums[0, lowest_lane(farther)])
                farther &= farther - 1
        # Keep clear of sums that underflowed, and of those beside which a query's may overflow.
        largest *= 1 + 2 * ROUGHNESS * (tree.p % 1 > 0)
        radius = _to_distance(largest + 1e-290, tree.p) if largest < 1e270 else np.inf
        balls[at, n_dimensions] = radius * (1 + _rounding(n_dimensions))


@inlined
def _scan_leaf(
    tree: Tree,
    start: int,
    stop: int,
    point: np.ndarray,
    shortlist: Shortlist,
    query: int,
    sums: np.ndarray,
) -> None:
    for first in range(start, stop, DOUBLE_LANES):
        numbers = tree.columns[len(point), first:]
        prefetch(np.intp(numbers.ctypes.data))
        prefetch(np.intp(numbers.ctypes.data) + 4 * DOUBLE_LANES)
        totals = _sums(tree, first, point)
        lanes = lanes_not_above(totals, shortlist.limits[query]) & _first_lanes(stop - first)
        store(sums, 0, 0, totals)
        while lanes:
            lane = lowest_lane(lanes)
            total, row = sums[0, lane], int(numbers[lane])
            consider(shortlist, query, total, total, row)
            lanes &= lanes - 1
            if shortlist.k:
                lanes &= lanes_not_above(totals, shortlist.limits[query])


@inlined
def _sums(tree: Tree, first: int, point: np.ndarray) -> Any:
    totals = zeros_like(tree.columns)
    for j in range(len(point)):
        totals = add_term(totals, load(tree.columns, j, first) - point[j], tree.p)
    return totals


@inlined
def add_term(total: Any, difference: Any, p: float) -> Any:
    """For numbers and for vectors alike."""
    if p == 2:
        return total + difference * difference
    if p == 1:
        return total + abs(difference)
    if p == np.inf:
        return max(total, abs(difference))
    return total + power(abs(difference), p)


@inlined
def _to_distance(total: float, p: float) -> float:
    """What obeys the triangle inequality: the p-th root of a sum, or for p < 1 the sum itself."""
    if p == 2:
        return math.sqrt(total)
    return total if p <= 1 or p == np.inf else total ** (1 / p)


@inlined
def _rounding(n_dimensions: int) -> float:
    return (n_dimensions + 1024) * 2.0**-51


@inlined
def _first_lanes(count: int) -> int:
    return (1 << min(count, DOUBLE_LANES)) - 1


@reassociated
def _mean(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)
