"""The brute-force filter: run tiles, and shortlist the rows whose sums may be within the limit.

Write x and q for a row and a query, x' and q' for their quantised forms, e for the notes' ERROR
(at least the distance from a point to its quantised form), T for the tile's sum and L for the
limit. Every form tests all the lanes of a panel with the same few vector operations,

    BASE - pull * ERROR + factor * STEP * T  <=  ceiling,

where (pull, factor, ceiling) is the query's *gate*. Few lanes pass, and only those are bracketed.

Byte products (p = 2)
    By the triangle inequality, |x - q| is within e_x + e_q of |x' - q'|, whose square is
    |x'|^2 + |q'|^2 - 2 STEP_x STEP_q T. With R = sqrt(L) + e_q, a row within the limit has
    |x' - q'| <= R + e_x. Squared and rearranged, that is

        (|x'|^2 - e_x^2) - 2 R e_x - 2 STEP_q STEP_x T  <=  R^2 - |q'|^2.

    EXTRA is the squared norm. As 2 R e_x <= R^2 + e_x^2 and 2 |x'.q'| <= |x'|^2 + |q'|^2, moving
    each of the four squares by ROUNDING to the safe side covers the float32 arithmetic.
Byte differences (p = 1)
    STEP * T is within e_x + e_q of the distance between the clamped points. Clamping only
    shortens a distance, and by no more than the sum of the two EXTRA notes.
Float differences
    T is the sum. Its rounding is relative, and is part of the limit.
"""

import math

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.packing import BASE, ERROR, EXTRA, ROUNDING, STEP
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, conclude, consider
from nearkin.kernels.tiles import BYTE_PRODUCTS, run_tile
from nearkin.kernels.vectors import lanes_not_above, load, lowest_lane

#: Panels are visited in blocks that stay in the L2 cache while all the queries pass over them.
_BLOCK_BYTES = 1 << 18


@kernel
def sift(
    kind: int,
    tile: int,
    n_words: int,
    panels: np.ndarray,
    row_notes: np.ndarray,
    first_position: int,
    n_rows: int,
    stride: int,
    groups: np.ndarray,
    query_notes: np.ndarray,
    shortlist: Shortlist,
    sums: np.ndarray,
    gates: np.ndarray,
) -> None:
    """Pass some panels, and conclude after the last row.

    ``panels`` and ``groups`` have one row of bytes each. ``row_notes`` is (n_panels, 4 *
    PANEL_ROWS), by note. Position i holds row ``i * stride % n_rows``. ``sums`` (GROUP_QUERIES,
    PANEL_ROWS) and ``gates`` (GROUP_QUERIES, 3) are float32 scratch space.
    """
    n_queries = len(shortlist.counts)
    block = max(_BLOCK_BYTES // (panels.shape[1] + 4 * row_notes.shape[1]), 1)
    for first_panel in range(0, len(panels), block):
        for group in range(len(groups)):
            first_query = group * GROUP_QUERIES
            n_members = min(GROUP_QUERIES, n_queries - first_query)
            is_wanted = False
            for i in range(n_members):
                query = first_query + i
                _set_gate(kind, query_notes[query], shortlist.limits[query], gates[i])
                is_wanted |= shortlist.counts[query] != GAVE_UP
            if not is_wanted:
                continue

            for panel in range(first_panel, min(first_panel + block, len(panels))):
                words, query_words = panels[panel].ctypes.data, groups[group].ctypes.data
                run_tile(tile, words, query_words, n_words, sums.ctypes.data)
                passed = _members_with_a_lane(row_notes, panel, sums, gates, n_members)
                while passed:
                    i = lowest_lane(passed)
                    passed &= passed - 1
                    query, lanes = first_query + i, _test(row_notes, panel, sums, gates, i)
                    while lanes:
                        lane = lowest_lane(lanes)
                        lanes &= lanes - 1
                        position = first_position + panel * PANEL_ROWS + lane
                        if position < n_rows:
                            lower, upper = _bracket(
                                kind, row_notes[panel], lane, query_notes[query], sums[i, lane]
                            )
                            consider(shortlist, query, lower, upper, position)
                    _set_gate(kind, query_notes[query], shortlist.limits[query], gates[i])

    if first_position + len(panels) * PANEL_ROWS >= n_rows:
        for query in range(n_queries):
            conclude(shortlist, query)
            for place in range(shortlist.counts[query]):
                shortlist.rows[query, place] = shortlist.rows[query, place] * stride % n_rows


@inlined
def _members_with_a_lane(
    row_notes: np.ndarray, panel: int, sums: np.ndarray, gates: np.ndarray, n_members: int
) -> int:
    """A bit for each query of the group that any row passes. Nearly every tile ends here."""
    passed = 0
    for i in range(GROUP_QUERIES):
        passed |= (_test(row_notes, panel, sums, gates, i) != 0) << i
    return passed & ((1 << n_members) - 1)


@inlined
def _test(row_notes: np.ndarray, panel: int, sums: np.ndarray, gates: np.ndarray, i: int) -> int:
    base = load(row_notes, panel, BASE * PANEL_ROWS)
    error = load(row_notes, panel, ERROR * PANEL_ROWS)
    step = load(row_notes, panel, STEP * PANEL_ROWS)
    value = base - error * gates[i, 0] + step * gates[i, 1] * load(sums, i, 0)
    return lanes_not_above(value, gates[i, 2])


@inlined
def _set_gate(kind: int, notes: np.ndarray, limit: float, gate: np.ndarray) -> None:
    if kind == BYTE_PRODUCTS and limit >= 0:
        reach = math.sqrt(limit) + notes[ERROR]
        gate[0], gate[1] = 2 * reach, -2 * notes[STEP]
        gate[2] = reach * reach * (1 + ROUNDING) - notes[EXTRA] * (1 - ROUNDING)
    else:
        gate[0], gate[1], gate[2] = 1, 1 - ROUNDING, (limit + notes[ERROR]) * (1 + ROUNDING)


@inlined
def _bracket(
    kind: int, row_notes: np.ndarray, lane: int, query_notes: np.ndarray, tile_sum: float
) -> tuple[float, float]:
    error = np.float64(row_notes[ERROR * PANEL_ROWS + lane]) + query_notes[ERROR]
    extra = np.float64(row_notes[EXTRA * PANEL_ROWS + lane]) + query_notes[EXTRA]
    total = np.float64(row_notes[STEP * PANEL_ROWS + lane]) * tile_sum
    if kind != BYTE_PRODUCTS:
        return total * (1 - ROUNDING) - error, total * (1 + ROUNDING) + error + extra
    square = extra - 2 * query_notes[STEP] * total
    nearest = max(math.sqrt(max(square - ROUNDING * extra, 0.0)) - error, 0.0)
    farthest = math.sqrt(square + ROUNDING * extra) + error
    return nearest * nearest, farthest * farthest
