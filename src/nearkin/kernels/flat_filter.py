"""The flat index's filter: run tiles, and shortlist the rows whose sums may be within the limit.

Write x and q for a row and a query, x' and q' for the same after quantising, e for the error term
ERROR (at least the distance that quantising moved a point), T for the tile's sum and L for the
limit. Every quantizer tests all the lanes of a panel with the same few vector operations,

    BASE - pull * ERROR + factor * STEP * T  <=  ceiling,

where (pull, factor, ceiling) is the query's *gate*. Few lanes pass, and only those are bracketed.

Byte products (p = 2)
    By the triangle inequality, |x - q| is within e_x + e_q of |x' - q'|, whose square is
    |x'|^2 + |q'|^2 - 2 STEP_x STEP_q T. With R = sqrt(L) + e_q, a row within the limit has
    |x' - q'| <= R + e_x. Squared and rearranged, that is

        (|x'|^2 - e_x^2) - 2 R e_x - 2 STEP_q STEP_x T  <=  R^2 - |q'|^2.

    EXTRA is the squared norm. As 2 R e_x <= R^2 + e_x^2 and 2 |x'.q'| <= |x'|^2 + |q'|^2, moving
    each of the four squares by ROUNDING to the safe side covers the float32 arithmetic.
Byte products of a PCA projection
    The tile sees only each point's projection on a few orthogonal axes. Projecting brings no two
    points farther apart, so the gate holds. But T then gives no upper bound: a lane that passes is
    *refined*, by the product of the codes of the whole points, and bracketed from that.
Byte differences (p = 1)
    STEP * T is within e_x + e_q of the distance between the clamped points. Clamping only
    shortens a distance, and by no more than the sum of the two EXTRA terms.
Float differences
    T is the sum. Its rounding is relative, and is part of the limit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.packing import BASE, ERROR, EXTRA, ROUNDING, STEP
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, consider
from nearkin.kernels.tiles import BYTE_PRODUCTS, TileCall, run_tile
from nearkin.kernels.vectors import (
    CODE_BLOCK,
    lanes_not_above,
    load,
    lowest_lane,
    multiply_codes,
    prefetch,
)

#: Panels are visited in blocks that stay in the L2 cache while all the queries pass over them.
BLOCK_BYTES = 1 << 18
#: After this many hits, the limits and gates are brought up to date.
_ENOUGH_HITS = 16
MOST_HITS = _ENOUGH_HITS + GROUP_QUERIES * PANEL_ROWS


class Packed(NamedTuple):
    """Rows or queries, padded to whole panels or groups."""

    words: np.ndarray  # a row of bytes for each panel or group
    error_terms: np.ndarray  # (n_panels, 4 * PANEL_ROWS) by term, or (n_queries, 4)
    # If the words are projected, the whole points: int8 for rows, int16 for queries. Else empty.
    whole_codes: np.ndarray  # (n_points, a multiple of CODE_BLOCK)
    whole_terms: np.ndarray  # (n_points, 4)


class Scratch(NamedTuple):
    members: np.ndarray  # (GROUP_QUERIES,) the queries of the group
    sums: np.ndarray  # (GROUP_QUERIES, PANEL_ROWS) float32
    gates: np.ndarray  # (GROUP_QUERIES, 3) float32
    hits: np.ndarray  # (MOST_HITS, 2) the lanes that passed: a member of the group, and a row
    hit_sums: np.ndarray  # (MOST_HITS,) float32


@kernel
def filter_panels(
    tile: TileCall,
    rows: Packed,
    positions: tuple[int, int],
    queries: Packed,
    shortlist: Shortlist,
    scratch: Scratch,
    most_refined: int,
) -> bool:
    """Shortlist some rows, by position; stop and return False if too many need refining."""
    n_queries, n_panels, n_refined = len(shortlist.counts), len(rows.words), 0
    block = max(BLOCK_BYTES // (rows.words.shape[1] + 4 * rows.error_terms.shape[1]), 1)
    for first_panel in range(0, n_panels, block):
        panels = first_panel, min(first_panel + block, n_panels)
        for group in range(len(queries.words)):
            n_members = min(GROUP_QUERIES, n_queries - group * GROUP_QUERIES)
            for i in range(n_members):
                scratch.members[i] = group * GROUP_QUERIES + i
            words = queries.words[group].ctypes.data
            n_hits = filter_group(
                tile, rows, panels, positions, queries, words, n_members, shortlist, scratch
            )
            n_refined += n_hits * (len(rows.whole_terms) > 0)
            if n_refined > most_refined:
                return False
    return True


@inlined
def filter_group(
    tile: TileCall,
    rows: Packed,
    panels: tuple[int, int],
    positions: tuple[int, int],
    queries: Packed,
    words: int,
    n_members: int,
    shortlist: Shortlist,
    scratch: Scratch,
) -> int:
    """Shortlist a range of panels for ``scratch.members``, whose ``words`` are at an address.

    ``positions`` are that of the first of ``rows``, and that where padding begins. Returns the
    number of lanes that passed.
    """
    panel, n_passed = panels[0], 0
    while panel < panels[1]:
        members = 0
        for i in range(n_members):
            query = scratch.members[i]
            limit = shortlist.limits[query]
            set_gate(tile.kind, queries.error_terms[query], limit, scratch.gates[i])
            members |= (shortlist.counts[query] != GAVE_UP) << i
        if not members:
            break
        panel, n_hits = _gather_hits(tile, rows, panel, panels[1], words, members, scratch)
        for hit in range(n_hits):
            query, row = scratch.members[scratch.hits[hit, 0]], scratch.hits[hit, 1]
            if positions[0] + row < positions[1]:
                lower, upper = bracket(tile.kind, rows, row, queries, query, scratch.hit_sums[hit])
                consider(shortlist, query, lower, upper, positions[0] + row)
        n_passed += n_hits
    return n_passed


@routine
def _gather_hits(
    tile: TileCall, rows: Packed, start: int, stop: int, words: int, members: int, scratch: Scratch
) -> tuple[int, int]:
    """Run tiles until a few lanes have passed. Returns the next panel, and the number of hits."""
    sums, gates, n_hits = scratch.sums, scratch.gates, 0
    for panel in range(start, stop):
        run_tile(tile.address, rows.words[panel].ctypes.data, words, tile.n_words, sums.ctypes.data)
        passed = 0
        for i in range(GROUP_QUERIES):
            passed |= (_test(rows.error_terms, panel, sums, gates, i) != 0) << i
        passed &= members
        while passed:  # nearly every tile has ended by here
            i = lowest_lane(passed)
            passed &= passed - 1
            lanes = _test(rows.error_terms, panel, sums, gates, i)
            while lanes:
                lane = lowest_lane(lanes)
                lanes &= lanes - 1
                row = panel * PANEL_ROWS + lane
                scratch.hits[n_hits, 0], scratch.hits[n_hits, 1] = i, row
                scratch.hit_sums[n_hits] = sums[i, lane]
                n_hits += 1
                if len(rows.whole_terms):  # arrives while the next tiles run
                    prefetch(np.intp(rows.whole_terms[row].ctypes.data))
                    for offset in range(0, min(rows.whole_codes.shape[1], 1024), 64):
                        prefetch(np.intp(rows.whole_codes[row].ctypes.data) + offset)
        if n_hits >= _ENOUGH_HITS:
            return panel + 1, n_hits
    return stop, n_hits


@inlined
def _test(row_terms: np.ndarray, panel: int, sums: np.ndarray, gates: np.ndarray, i: int) -> int:
    return lanes_not_above(gate_values(row_terms, panel, sums, gates, i), gates[i, 2])


@inlined
def gate_values(
    row_terms: np.ndarray, panel: int, sums: np.ndarray, gates: np.ndarray, i: int
) -> Any:
    """The vector that member i's gate compares with its ceiling."""
    base = load(row_terms, panel, BASE * PANEL_ROWS)
    error = load(row_terms, panel, ERROR * PANEL_ROWS)
    step = load(row_terms, panel, STEP * PANEL_ROWS)
    return base - error * gates[i, 0] + step * gates[i, 1] * load(sums, i, 0)


@inlined
def set_gate(kind: int, error_terms: np.ndarray, limit: float, gate: np.ndarray) -> None:
    if kind == BYTE_PRODUCTS and limit >= 0:
        widened = math.sqrt(limit) + error_terms[ERROR]
        gate[0], gate[1] = 2 * widened, -2 * error_terms[STEP]
        gate[2] = widened * widened * (1 + ROUNDING) - error_terms[EXTRA] * (1 - ROUNDING)
    else:
        gate[0], gate[1], gate[2] = 1, 1 - ROUNDING, (limit + error_terms[ERROR]) * (1 + ROUNDING)


@inlined
def bracket(
    kind: int, rows: Packed, row: int, queries: Packed, query: int, tile_sum: float
) -> tuple[float, float]:
    if len(rows.whole_terms):
        error_terms, query_terms, stride = rows.whole_terms[row], queries.whole_terms[query], 1
        codes = rows.whole_codes[row].ctypes.data, queries.whole_codes[query].ctypes.data
        total = np.float64(multiply_codes(*codes, rows.whole_codes.shape[1] // CODE_BLOCK))
    else:
        error_terms = rows.error_terms[row // PANEL_ROWS, row % PANEL_ROWS :]
        query_terms, stride = queries.error_terms[query], PANEL_ROWS
        total = np.float64(tile_sum)
    error = np.float64(error_terms[ERROR * stride]) + query_terms[ERROR]
    extra = np.float64(error_terms[EXTRA * stride]) + query_terms[EXTRA]
    total *= error_terms[STEP * stride]
    if kind != BYTE_PRODUCTS:
        return total * (1 - ROUNDING) - error, total * (1 + ROUNDING) + error + extra
    square = extra - 2 * query_terms[STEP] * total
    nearest = max(math.sqrt(max(square - ROUNDING * extra, 0.0)) - error, 0.0)
    farthest = math.sqrt(square + ROUNDING * extra) + error
    return nearest * nearest, farthest * farthest
