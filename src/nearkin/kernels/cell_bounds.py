"""A point's nearest centre, and lower bounds on its distance from the rows of every other cell.

Points meet the centres in the tiles, so both are quantised. A centre *is* its quantised form, and a
point y lies within its error term e_y of its own, y'. Write s(y, c) for a squared distance, and
S(y, c) for what the tile makes of s(y', c). In m dimensions they differ by at most
(m + 24) 2^-24 (s + EXTRA_y), apart from underflow. The ``rounding`` g is four times that factor,
which leaves room for the few float32 operations below.

Take a query q, whose *home* is the centre h, and a row x of the cell with centre c. The function
f(y) = s(y, c) - s(y, h) is affine, with a gradient of length 2 |c - h|. The cell's *support*
towards h is at least f(x) for each of its rows, so they all lie behind one plane:

    |q - x|  >=  (f(q') - support) / (2 |c - h|) - e_q.

A support of 0 would be the bisector of c and h, but most cells end well short of it. It is measured
on the rows, by f(x) <= f(x') + 2 |c - h| e_x, so it holds whatever the homes are. The nearest
centres make the best ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.flat_filter import list_hits
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.packing import ERROR, EXTRA, STEP, Packed, fill_group
from nearkin.kernels.tiles import BYTE_PRODUCTS, TileCall, run_tile
from nearkin.kernels.vectors import (
    lanes_not_above,
    least_lane,
    load,
    lowest_lane,
    store,
    tag_of,
    tagged,
    zeros_like,
)

#: Added to each EXTRA. Times g, it is far above what float32 sums lose to underflow.
_UNDERFLOW = 1e-20
#: What is kept of each member of a group.
_EXTRA, _FACTOR, _AT_HOME, _LENGTH = range(4)


class CentrePanels(NamedTuple):
    """The centres, padded to whole panels with very remote ones, and scratch space."""

    tile: TileCall
    packed: Packed
    rounding: float
    group: np.ndarray  # (GROUP_QUERIES,) uintp
    members: np.ndarray  # (GROUP_QUERIES, 4) float32
    sums: np.ndarray  # (GROUP_QUERIES, PANEL_ROWS) float32
    squares: np.ndarray  # the same


class Cells(NamedTuple):
    """What the bounds need to know of the cells. Padding counts as empty cells."""

    sizes: np.ndarray  # (n_padded,)
    slopes: np.ndarray  # (n_cells, n_padded) float32, at most 1 / (2 |c - h|)
    supports: np.ndarray  # (n_cells, n_padded) float32, by h and then c; -infinity if c is empty


@kernel
def find_nearest(
    centres: CentrePanels,
    points: Packed,
    which: np.ndarray,
    homes: np.ndarray,
    home_squares: np.ndarray,
) -> None:
    """Find the nearest centre of each of some points, and its sum S for it, both to four digits."""
    least = centres.squares
    for first in range(0, len(which), GROUP_QUERIES):
        n_members = _gather(centres, points, which[first:])
        for i in range(n_members):
            store(least, i, 0, zeros_like(least) + np.inf)
        for panel in range(len(centres.packed.words)):
            terms = _run(centres, panel)
            for i in range(n_members):
                squares = tagged(_squares(centres, terms, i), panel)
                store(least, i, 0, min(squares, load(least, i, 0)))
        for i in range(n_members):
            home_squares[first + i] = square = least_lane(load(least, i, 0))
            lane = lowest_lane(lanes_not_above(load(least, i, 0), square))
            homes[first + i] = tag_of(square) * PANEL_ROWS + lane


@kernel
def measure_gaps(
    centres: CentrePanels, points: Packed, which: np.ndarray, gaps: np.ndarray
) -> None:
    """Set ``gaps[point]`` to at least twice a point's distances from the centres."""
    g = centres.rounding
    for first in range(0, len(which), GROUP_QUERIES):
        n_members = _gather(centres, points, which[first:])
        for panel in range(len(centres.packed.words)):
            terms = _run(centres, panel)
            for i in range(n_members):
                point = which[first + i]
                squares = _squares(centres, terms, i) * (1 + g) + _rounding(centres, i)
                lengths = math.sqrt(squares) + points.error_terms[point, ERROR]
                store(gaps, point, panel * PANEL_ROWS, lengths * (2 + 2 * g))


@kernel
def measure_supports(
    centres: CentrePanels,
    points: Packed,
    homes: np.ndarray,
    which: np.ndarray,
    gaps: np.ndarray,
    supports: np.ndarray,
) -> None:
    """Raise ``supports[c, h]`` to cover the points ``which``, which come in order of their homes.

    ``gaps[c, h]`` is at least 2 |c - h|.
    """
    while len(which):
        n_members, home = 1, homes[which[0]]
        while n_members < min(len(which), GROUP_QUERIES) and homes[which[n_members]] == home:
            n_members += 1
        members, which = which[:n_members], which[n_members:]
        _gather(centres, points, members)
        _measure_homes(centres, homes, members)
        for i in range(n_members):
            centres.members[i, _LENGTH] = points.error_terms[members[i], ERROR]
        for panel in range(len(centres.packed.words)):
            terms, start = _run(centres, panel), panel * PANEL_ROWS
            support, gap = load(supports, home, start), load(gaps, home, start)
            for i in range(n_members):
                support = max(
                    gap * centres.members[i, _LENGTH] - _rises(centres, terms, i), support
                )
            store(supports, home, start, support)


@kernel
def visit_within(
    centres: CentrePanels,
    cells: Cells,
    queries: Packed,
    homes: np.ndarray,
    which: np.ndarray,
    distances: np.ndarray,
    shares: np.ndarray,
    lines: np.ndarray,
    hits: np.ndarray,
    visits: np.ndarray,
) -> None:
    """Send some queries to the cells whose bound is at most their own distance.

    With a share below 1, a query needs to be nearer: its distance to the bisector must be at most
    that share of the largest at which the cell would be visited. A share of the bound itself would
    skip the cells across a gap, where a query that lies in the gap has its neighbours.

    Bit q of ``visits[c]`` says that query q is to scan cell c. ``lines`` and ``hits`` are scratch
    space for `list_hits`, with room for a group's panels and cells.
    """
    for first in range(0, len(which), GROUP_QUERIES):
        members, n_lines = which[first : first + GROUP_QUERIES], 0
        _gather(centres, queries, members)
        _measure_homes(centres, homes, members)
        for i, query in enumerate(members):
            length = shares[query] * distances[query] + queries.error_terms[query, ERROR]
            centres.members[i, _LENGTH] = length * (1 + centres.rounding)
        for panel in range(len(centres.packed.words)):
            terms, start = _run(centres, panel), panel * PANEL_ROWS
            for i in range(len(members)):
                member = np.uintp(members[i])
                home, share = np.uint16(homes[member]), shares[member]
                beyond = _rises(centres, terms, i) - load(cells.supports, home, start) * share
                bounds = beyond * load(cells.slopes, home, start)
                lanes = lanes_not_above(bounds, centres.members[i, _LENGTH])
                lines[np.uintp(n_lines)] = (i << 16 | start) << 32 | lanes
                n_lines += lanes != 0
        for hit in hits[: list_hits(lines, n_lines, hits)]:
            _visit(visits, members[hit >> 16], hit & 0xFFFF)


@kernel
def visit_homes(cells: Cells, n_rows: int, homes: np.ndarray, visits: np.ndarray) -> None:
    """Send each query to its home, and to the cells nearest to that until they hold ``n_rows``."""
    for query, home in enumerate(homes):
        _visit(visits, query, home)
        held = cells.sizes[home]
        while held < n_rows:
            nearest, steepest = 0, -1.0
            for cell, slope in enumerate(cells.slopes[home]):
                if slope > steepest and not visits[cell, query >> 6] >> (query & 63) & 1:
                    nearest, steepest = cell, slope
            _visit(visits, query, nearest)
            held += cells.sizes[nearest]


@inlined
def _visit(visits: np.ndarray, query: int, cell: int) -> None:
    visits[cell, np.uintp(query >> 6)] |= 1 << (query & 63)


@routine
def _gather(centres: CentrePanels, points: Packed, which: np.ndarray) -> int:
    """Make a group of the first of these points. Returns its size."""
    n_members, is_bytes = min(len(which), GROUP_QUERIES), centres.tile.kind == BYTE_PRODUCTS
    fill_group(points, which, centres.group)
    for i in range(n_members):
        terms = points.error_terms[which[i]]
        centres.members[i, _EXTRA] = terms[EXTRA]
        centres.members[i, _FACTOR] = -2 * terms[STEP] if is_bytes else 1
    return n_members


@routine
def _measure_homes(centres: CentrePanels, homes: np.ndarray, members: np.ndarray) -> None:
    """Find what `_rises` subtracts: the most that s can be at home, and a sum's rounding."""
    for i in range(len(members)):
        panel, lane = divmod(homes[members[i]], PANEL_ROWS)
        if i == 0 or panel != homes[members[i - 1]] // PANEL_ROWS:
            _run(centres, panel)
        store(centres.squares, 0, 0, _squares(centres, _terms(centres, panel), i))
        at_home = centres.squares[0, lane] * (1 + centres.rounding)
        centres.members[i, _AT_HOME] = at_home + 2 * _rounding(centres, i)


@inlined
def _run(centres: CentrePanels, panel: int) -> Any:
    """Run the tile for the group and a panel, and return the panel's `_terms`."""
    operands = centres.packed.words[panel].ctypes.data, centres.group.ctypes.data
    run_tile(centres.tile.address, *operands, centres.tile.n_words, centres.sums.ctypes.data)
    return _terms(centres, panel)


@inlined
def _terms(centres: CentrePanels, panel: int) -> Any:
    terms = centres.packed.error_terms
    return load(terms, panel, EXTRA * PANEL_ROWS), load(terms, panel, STEP * PANEL_ROWS)


@inlined
def _squares(centres: CentrePanels, terms: Any, i: int) -> Any:
    """Member i's sums S for the panel that was run last."""
    products = terms[1] * centres.members[i, _FACTOR] * load(centres.sums, i, 0)
    return terms[0] + centres.members[i, _EXTRA] + products


@inlined
def _rises(centres: CentrePanels, terms: Any, i: int) -> Any:
    """At most s(y', c) - s(y', h), for member i with the home h and each centre c of the panel."""
    return _squares(centres, terms, i) * (1 - centres.rounding) - centres.members[i, _AT_HOME]


@inlined
def _rounding(centres: CentrePanels, i: int) -> float:
    """The part of the rounding error in member i's sums that does not grow with them."""
    return centres.rounding * (centres.members[i, _EXTRA] + _UNDERFLOW)
