"""A point's nearest centre, and lower bounds on its distance from the rows of every other cell.

Points and centres are float32, and are taken as exact here: `nearkin.index.centres` allows for
how they were made. Write s(y, c) for a squared distance, and S(y, c) for the float32 tile's sum. In
m dimensions they differ by at most (m + 4) 2^-24 s, apart from underflow. The cells' ``rounding``
g is eight times that factor, which leaves room for the few float32 operations below.

Let q be a query with the nearest centre h, and x a row of the cell with centre c. That cell's
radius r is at least |x - c|, and so much above 0 that g r^2 covers any underflow.

The ball
    By the triangle inequality, |q - x| >= sqrt(S(q, c)) (1 - g) - r.
The bisector
    f(y) = s(y, c) - s(y, h) is affine, with a gradient of length 2 |c - h|. The row was put in its
    cell because S(x, c) <= S(x, h). So f(x) is positive only by rounding, and is below g r^2:

        |q - x|  >=  (f(q) - f(x)) / (2 |c - h|)
                 >=  (S(q, c) (1 - g) - S(q, h) (1 + g) - g r^2) / (2 |c - h|).
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.tiles import run_tile
from nearkin.kernels.vectors import lanes_not_above, least_lane, load, lowest_lane, store


class CentrePanels(NamedTuple):
    """The centres, padded to whole panels with centres at infinity."""

    tile: int  # the address of the tile for float32 squared differences
    panels: np.ndarray  # (n_panels, n_dimensions * PANEL_ROWS) float32
    group: np.ndarray  # scratch: (n_dimensions, GROUP_QUERIES) float32
    sums: np.ndarray  # scratch: (GROUP_QUERIES, PANEL_ROWS) float32


class Cells(NamedTuple):
    """What the bounds need to know of the cells. Each array is padded like the centres."""

    sizes: np.ndarray  # (n_cells,)
    radii: np.ndarray  # (1, n_cells) float32
    slopes: np.ndarray  # (n_cells, n_cells) float32, at most 1 / (2 |c - h|)
    rounding: float


@kernel
def find_nearest(
    centres: CentrePanels,
    points: np.ndarray,
    squares: np.ndarray,
    homes: np.ndarray,
    home_squares: np.ndarray,
) -> None:
    """Find each point's nearest centre, and its sum S for it.

    The sums for all centres are left in ``squares``, if that has a row for each point. Else it is
    scratch space, with `GROUP_QUERIES` rows.
    """
    for first in range(0, len(points), GROUP_QUERIES):
        n_members, line = min(GROUP_QUERIES, len(points) - first), first % len(squares)
        for i in range(n_members):
            for j in range(points.shape[1]):
                centres.group[j, i] = points[first + i, j]
        for panel in range(len(centres.panels)):
            operands = centres.panels[panel].ctypes.data, centres.group.ctypes.data
            run_tile(centres.tile, *operands, points.shape[1], centres.sums.ctypes.data)
            for i in range(n_members):
                store(squares, line + i, panel * PANEL_ROWS, load(centres.sums, i, 0))
        for i in range(n_members):
            homes[first + i] = home = _position_of_least(squares, line + i)
            home_squares[first + i] = squares[line + i, home]


@kernel
def bound_cells(cells: Cells, homes: np.ndarray, squares: np.ndarray) -> None:
    """Replace each query's sums by its lower bounds. Its own cell's is minus infinity."""
    g = cells.rounding
    for query in range(len(homes)):
        home = homes[query]
        at_home = squares[query, home] * (1 + g)
        for start in range(0, squares.shape[1], PANEL_ROWS):
            square, radius = load(squares, query, start), load(cells.radii, 0, start)
            to_ball = math.sqrt(square) * (1 - g) - radius
            rise = square * (1 - g) - radius * radius * g - at_home
            store(squares, query, start, max(to_ball, rise * load(cells.slopes, home, start)))
        squares[query, home] = -np.inf


@kernel
def visit_nearest(sizes: np.ndarray, n_rows: int, bounds: np.ndarray, visits: np.ndarray) -> None:
    """Send each query to its cells of lowest bound, until these hold ``n_rows`` rows.

    Bit q of ``visits[c]`` says that query q is to scan cell c. Its bound then becomes infinite.
    """
    for query in range(len(bounds)):
        held = 0
        while held < n_rows:
            cell = _position_of_least(bounds, query)
            _visit(bounds, visits, query, cell)
            held += sizes[cell]


@kernel
def visit_within(distances: np.ndarray, bounds: np.ndarray, visits: np.ndarray) -> None:
    """Send each query to the cells whose bound is at most its own finite distance."""
    for query in range(len(bounds)):
        for start in range(0, bounds.shape[1], PANEL_ROWS):
            lanes = lanes_not_above(load(bounds, query, start), distances[query])
            while lanes:
                _visit(bounds, visits, query, start + lowest_lane(lanes))
                lanes &= lanes - 1


@inlined
def _visit(bounds: np.ndarray, visits: np.ndarray, query: int, cell: int) -> None:
    visits[cell, query >> 6] |= 1 << (query & 63)
    bounds[query, cell] = np.inf


@routine
def _position_of_least(values: np.ndarray, row: int) -> int:
    lowest = load(values, row, 0)
    for start in range(PANEL_ROWS, values.shape[1], PANEL_ROWS):
        lowest = min(lowest, load(values, row, start))
    least, start = least_lane(lowest), 0
    while not lanes_not_above(load(values, row, start), least):
        start += PANEL_ROWS
    return start + lowest_lane(lanes_not_above(load(values, row, start), least))
