"""The filter on short codes, for the cells that are near each query.

**Brackets.** Let u be the query's difference from a centre, rounded to u', and d its
distance from a row with the residual r, whose code stands for r'. Then d^2 = |r|^2 + |u|^2 - 2 r.u,
and the *estimate* has r'.u' in place of r.u. As r - r' is at a right angle to r, its product with u
is that with u - r, which is at most ERROR d. Rounding u adds at most |r'| |u - u'|. So with a =
ERROR, and a slack of (|r'|^2 + |u|^2) times the relative errors of u' and of float32,

    |estimate - d^2| <= 2 a d + slack,

which puts d between sqrt(estimate - slack + a^2) - a and sqrt(estimate + slack + a^2) + a. That is
certain. In m dimensions only about 1 / sqrt(m) of an error points the worst way, so an approximate
search takes a ``share`` of both errors.

**Cells.** A row is nearer to its own centre c than to the query's nearest centre h. So if it is
within d of the query, |q - c| <= |q - h| + 2 d. An approximate search visits the cells that meet
this with its *effort* times the k-th distance as d. The centres have codes too, of 4 bits.

A cell stays in the cache while all the queries of a batch pass it. Each query still meets its cells
in the order in which it would alone, and so gets the same answer.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.lookups import LARGEST_LEVEL, look_up, make_tables
from nearkin.kernels.residuals import ERROR, FACTOR, SQUARE, TINY_SQUARE, rounding
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, conclude, consider, update_limit
from nearkin.kernels.vectors import (
    lanes_not_above,
    least_lane,
    load,
    lowest_lane,
    store,
    store_as_bytes,
    sum_of_lanes,
    zeros_like,
)

#: The SQUARE of a position that holds no row. Clamped points have far smaller ones.
VACANT = 1e35
#: The cells within this share of the allowed distance come first, and tighten it for the rest.
_NEAR = 0.4


class CodePanels(NamedTuple):
    """Codes, interleaved for `look_up`. Panels come in pairs."""

    planes: np.ndarray  # (n_pairs, bits, n_bytes, 2 * PANEL_ROWS) uint8, the highest bit first
    terms: np.ndarray  # (n_panels, 3 * PANEL_ROWS) float32, by term


class CodedCentres(NamedTuple):
    points: np.ndarray  # (n_cells + 1, n_axes) float32. The last is 0, the origin of their codes
    codes: CodePanels
    share: float  # of the errors, in the bounds that choose cells


class CodedCells(NamedTuple):
    codes: CodePanels  # each cell is padded to whole pairs of panels
    starts: np.ndarray  # (n_cells + 1,) each cell's first pair
    row_at: np.ndarray  # the row at each position, or -1
    usual: np.ndarray  # (n_cells,) a SQUARE that few of the cell's rows exceed
    largest: np.ndarray  # (n_cells,) the largest


class Work(NamedTuple):
    """Scratch space."""

    offset: np.ndarray  # (1, n_axes) float32, u
    levels: np.ndarray  # (n_axes,) int8, u' in steps
    tables: np.ndarray  # (4 * n_axes,) int8
    bounds: np.ndarray  # (2, PANEL_ROWS) float32
    to_centres: np.ndarray  # (n_queries, padded n_cells) float32, lower bounds; inf once visited
    to_homes: np.ndarray  # (n_queries,) |q - h|
    efforts: np.ndarray  # (n_queries,)
    visits: np.ndarray  # (n_queries,) a bit for each cell of one panel of centres


@kernel
def interleave_codes(
    codes: np.ndarray, terms: np.ndarray, which: np.ndarray, panels: CodePanels
) -> None:
    """Position i gets the item ``which[i]``, if that is not -1."""
    for position, item in enumerate(which):
        panel, lane = position // PANEL_ROWS, position % PANEL_ROWS
        for term in range(3):
            value = terms[item, term] if item >= 0 else VACANT * (term == SQUARE)
            panels.terms[panel, term * PANEL_ROWS + lane] = value
        for plane in range(codes.shape[1] if item >= 0 else 0):
            for j in range(codes.shape[2]):
                panels.planes[panel // 2, plane, j, 2 * lane + panel % 2] = codes[item, plane, j]


@kernel
def find_nearest_centres(
    centres: CodedCentres, points: np.ndarray, work: Work, homes: np.ndarray, squares: np.ndarray
) -> None:
    for i in range(len(points)):
        homes[i], squares[i] = _nearest_centre(centres, points, i, work, 0)


@kernel
def filter_near_cells(
    centres: CodedCentres,
    cells: CodedCells,
    queries: np.ndarray,
    effort: float,
    share: float,
    shortlist: Shortlist,
    work: Work,
) -> tuple[int, int]:
    """Fill and conclude the shortlist of some turned queries. Counts the panels and the candidates.

    The effort is raised for a query that is farther from its centre than the cell's rows usually
    are, and is 1 if it is farther than all.
    """
    to_centres, visits, n_panels = work.to_centres, work.visits, 0
    for query in range(len(queries)):
        home, square = _nearest_centre(centres, queries, query, work, query)
        raised = min(effort * math.sqrt(max(square / cells.usual[home], 1.0)), 1.0)
        work.efforts[query] = 1.0 if square > cells.largest[home] else raised
        work.to_homes[query], to_centres[query, home] = math.sqrt(square), np.inf
        n_panels += _scan_cell(centres, cells, home, queries, query, share, shortlist, work)
    for scale in (_NEAR, 1.0):
        for start in range(0, to_centres.shape[1], PANEL_ROWS):
            visited = 0
            for query in range(len(queries)):
                farthest = min(_farthest(shortlist, query, scale, work), VACANT)
                visits[query] = lanes_not_above(load(to_centres, query, start), farthest)
                visited |= visits[query]
            while visited:
                lane, visited = lowest_lane(visited), visited & visited - 1
                for query in range(len(queries)):
                    if visits[query] >> lane & 1:
                        cell = start + lane
                        to_centres[query, cell] = np.inf
                        n_panels += _scan_cell(
                            centres, cells, cell, queries, query, share, shortlist, work
                        )
    n_listed = 0
    for query in range(len(queries)):
        conclude(shortlist, query)
        n_listed += max(shortlist.counts[query], 0)
    return n_panels, n_listed


@inlined
def _farthest(shortlist: Shortlist, query: int, scale: float, work: Work) -> float:
    """The distance up to which a centre's cell is visited."""
    distance = math.sqrt(max(shortlist.limits[query], 0.0))
    return work.to_homes[query] + 2 * scale * work.efforts[query] * distance


@routine
def _nearest_centre(
    centres: CodedCentres, points: np.ndarray, i: int, work: Work, slot: int
) -> tuple[int, float]:
    """Also returns its squared distance, and sets ``work.to_centres[slot]``."""
    n_cells, to_centres, share = len(centres.points) - 1, work.to_centres, centres.share
    rounded = _round_offset(_subtract(centres, n_cells, points, i, work), share, work)
    least = zeros_like(to_centres) + np.inf
    for pair in range(len(centres.codes.planes)):
        panel = 2 * pair
        for products in _multiply(centres.codes, pair, rounded, work):
            estimate, slack, error = _estimate(centres.codes, panel, products, rounded, share)
            lower = math.sqrt(max(estimate - slack, 0) + error * error) - error
            store(to_centres, slot, panel * PANEL_ROWS, lower)
            least, panel = min(lower, least), panel + 1
    for cell in range(n_cells, to_centres.shape[1]):
        to_centres[slot, cell] = np.inf
    home, at_home, bound = 0, np.inf, min(np.float64(least_lane(least)), VACANT)
    for _ in range(2):  # the centre with the least bound, and then all that may be nearer
        for start in range(0, to_centres.shape[1], PANEL_ROWS):
            lanes = lanes_not_above(load(to_centres, slot, start), bound)
            while lanes:
                cell, lanes = start + lowest_lane(lanes), lanes & lanes - 1
                square = _subtract(centres, cell, points, i, work)[0]
                if square < at_home:
                    home, at_home = cell, square
        bound = min(math.sqrt(at_home), VACANT)
    return home, at_home


@routine
def _scan_cell(
    centres: CodedCentres,
    cells: CodedCells,
    cell: int,
    queries: np.ndarray,
    query: int,
    share: float,
    shortlist: Shortlist,
    work: Work,
) -> int:
    """Shortlist a cell's rows, unless its centre proves too far. Returns the panels scanned."""
    offset = _subtract(centres, cell, queries, query, work)
    is_near = math.sqrt(offset[0]) <= _farthest(shortlist, query, 1.0, work)
    if not is_near or shortlist.counts[query] == GAVE_UP:
        return 0
    rounded, limit = _round_offset(offset, share, work), shortlist.limits[query]
    root = math.sqrt(limit)
    for pair in range(cells.starts[cell], cells.starts[cell + 1]):
        products = _multiply(cells.codes, pair, rounded, work)
        for side in range(2):
            panel, own = 2 * pair + side, products[1] if side else products[0]
            estimate, slack, error = _estimate(cells.codes, panel, own, rounded, share)
            if lanes_not_above(estimate - slack - error * (2 * root), limit * (1 + 2.0**-16)):
                lower = math.sqrt(max(estimate - slack, 0) + error * error) - error
                upper = math.sqrt(max(estimate + slack, 0) + error * error) + error
                store(work.bounds, 0, 0, lower * lower)
                store(work.bounds, 1, 0, upper * upper)
                _consider_panel(cells, panel, work.bounds, shortlist, query)
                limit = shortlist.limits[query]
                root = math.sqrt(max(limit, 0.0))
    update_limit(shortlist, query)
    return 2 * (cells.starts[cell + 1] - cells.starts[cell])


@inlined
def _consider_panel(
    cells: CodedCells, panel: int, bounds: np.ndarray, shortlist: Shortlist, query: int
) -> None:
    lanes = lanes_not_above(load(bounds, 0, 0), shortlist.limits[query])
    while lanes:
        lane = lowest_lane(lanes)
        row = cells.row_at[panel * PANEL_ROWS + lane]
        if row >= 0:
            consider(
                shortlist, query, np.float64(bounds[0, lane]), np.float64(bounds[1, lane]), row
            )
        lanes &= lanes - 1 & lanes_not_above(load(bounds, 0, 0), shortlist.limits[query])


@inlined
def _subtract(
    centres: CodedCentres, cell: int, points: np.ndarray, i: int, work: Work
) -> tuple[float, float]:
    """Set ``work.offset`` to u. Returns |u|^2 and its largest coordinate."""
    squares = largest = zeros_like(points)
    for start in range(0, points.shape[1], PANEL_ROWS):
        offset = load(points, i, start) - load(centres.points, cell, start)
        store(work.offset, 0, start, offset)
        squares, largest = squares + offset * offset, max(abs(offset), largest)
    return np.float64(sum_of_lanes(squares)), -np.float64(least_lane(largest * -1))


@inlined
def _round_offset(offset: tuple[float, float], share: float, work: Work) -> Any:
    """Make the tables of u'. Returns |u|^2, the step, the levels' sum and the slack's factor."""
    n_axes, step = len(work.levels), max(offset[1], 1e-20) / LARGEST_LEVEL
    total = zeros_like(work.offset)
    for start in range(0, n_axes, PANEL_ROWS):
        codes = round(load(work.offset, 0, start) * (1 / step))
        store_as_bytes(np.intp(work.levels.ctypes.data) + start, codes)
        total = total + codes
    for start in range(0, n_axes, 16):
        make_tables(work.levels.ctypes.data + start, work.tables.ctypes.data + 4 * start)
    error = share * step / 2 * math.sqrt(n_axes / max(offset[0], TINY_SQUARE))
    return offset[0], step, sum_of_lanes(total), error + 2 * rounding(n_axes)


@inlined
def _multiply(codes: CodePanels, pair: int, rounded: Any, work: Work) -> Any:
    """The products of the query's levels with those of two panels, which are centred on 0."""
    planes, tables = codes.planes[np.uintp(pair)], work.tables.ctypes.data
    middle = np.float32(LARGEST_LEVEL * len(work.levels)) + rounded[2] * np.float32(0.5)
    first = second = zeros_like(codes.terms)
    for plane in range(len(planes)):
        sums = look_up(planes[plane].ctypes.data, tables, planes.shape[1])
        first, second = first * 2 + (sums[0] - middle), second * 2 + (sums[1] - middle)
    return first, second


@inlined
def _estimate(codes: CodePanels, panel: int, products: Any, rounded: Any, share: float) -> Any:
    """A panel's estimates, their slack, and a."""
    offset_square, step, _, looseness = rounded
    squares = load(codes.terms, panel, SQUARE * PANEL_ROWS) + offset_square
    error = load(codes.terms, panel, ERROR * PANEL_ROWS)
    estimate = squares - load(codes.terms, panel, FACTOR * PANEL_ROWS) * (2 * step) * products
    return estimate, (squares + error * error) * looseness, error * share
