"""The filter on tiles: shortlist the rows whose sums may be within a query's limit.

Which lanes pass a gate cannot be foreseen, so no branch depends on it. The work is a few short
loops, each of which lists what the next one takes: tiles give *lines* (a member of the group, with
its lanes that passed), lines give *hits* (a member and a row), and hits give brackets.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.brackets import bracket, gate_values, load_terms, set_gate
from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.packing import Packed, fill_group
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, consider, lower_limit
from nearkin.kernels.tiles import TileCall, run_tile
from nearkin.kernels.vectors import (
    CODE_BLOCK,
    aligned,
    count_below,
    lanes_not_above,
    load,
    lowest_lane,
    multiply_codes,
    prefetch,
    prefetch_start,
    store,
    tag_of,
    tagged,
    zeros_like,
)

#: Panels are visited in blocks that stay in the L2 cache while all the queries pass over them.
BLOCK_BYTES = 1 << 18
#: The rows from which a query's first limit is taken, and so the most whose sums are kept.
_FIRST_ROWS = 1024
_N_SLOTS = _FIRST_ROWS // PANEL_ROWS
#: After this many lines, the limits and gates are brought up to date.
_ENOUGH_LINES = 24
#: A *place* in the sums is ``(slot * _SLOT + member) * PANEL_ROWS + lane``.
_SLOT = 16
#: The hits by which fetching a row's whole codes comes before their use.
_AHEAD = 4
_LARGE = float(np.finfo(np.float32).max)


class Scratch(NamedTuple):
    """Indices are unsigned, which spares Numba's test for negative ones."""

    members: np.ndarray  # (GROUP_QUERIES,) uint32, the queries of the group
    group: np.ndarray  # (GROUP_QUERIES,) uintp, the addresses of their words
    gates: np.ndarray  # (GROUP_QUERIES, 4) float32
    sums: np.ndarray  # (_N_SLOTS * _SLOT, PANEL_ROWS) float32, the tiles that may have hits
    panels: np.ndarray  # (_N_SLOTS,) uint32, the panel in each slot
    lines: np.ndarray  # int64: the place of the first lane << 32 | the lanes
    hits: np.ndarray  # uint32 places
    bounds: np.ndarray  # (n_hits, 2) their brackets
    minima: np.ndarray  # (1, _FIRST_ROWS) float32


def new_scratch() -> Scratch:
    most_hits = _FIRST_ROWS * GROUP_QUERIES + 1
    return Scratch(
        np.empty(GROUP_QUERIES, np.uint32),
        np.empty(GROUP_QUERIES, np.uintp),
        np.empty((GROUP_QUERIES, 4), np.float32),
        aligned((_N_SLOTS * _SLOT, PANEL_ROWS), np.float32, np.empty),
        np.empty(_N_SLOTS, np.uint32),
        np.empty(_N_SLOTS * GROUP_QUERIES + 1, np.int64),
        np.empty(most_hits, np.uint32),
        np.empty((most_hits, 2)),
        np.empty((1, _FIRST_ROWS), np.float32),
    )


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
        for first in range(0, n_queries, GROUP_QUERIES):
            n_members = min(GROUP_QUERIES, n_queries - first)
            for i in range(n_members):
                scratch.members[i] = first + i
            n_hits = filter_group(
                tile, rows, panels, positions, queries, n_members, shortlist, scratch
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
    n_members: int,
    shortlist: Shortlist,
    scratch: Scratch,
) -> int:
    """Shortlist a range of panels for the first of ``scratch.members``.

    ``positions`` are that of the first of ``rows``, and that where padding begins. Returns the
    number of hits.
    """
    (panel, stop), n_rows, n_all_hits = panels, positions[1] - positions[0], 0
    fill_group(queries, scratch.members[:n_members], scratch.group)
    for i in range(n_members, GROUP_QUERIES):  # only a NaN passes, from a query that has given up
        scratch.members[i] = query = scratch.members[n_members - 1]
        set_gate(tile.kind, queries.error_terms[query], -np.inf, scratch.gates[i])
    while panel < stop:
        is_first, has_given_up = False, True
        for i in range(n_members):
            query = scratch.members[i]
            limit = shortlist.limits[query]
            set_gate(tile.kind, queries.error_terms[query], limit, scratch.gates[i])
            is_first |= limit == np.inf
            has_given_up &= shortlist.counts[query] == GAVE_UP
        if has_given_up:
            break
        end = min(panel + _N_SLOTS, stop) if is_first else stop
        if is_first:
            for slot in range(end - panel):
                _run(tile, rows.words, panel + slot, n_members, scratch, slot)
            whole = panel, min(end, n_rows // PANEL_ROWS)
            _set_first_limits(tile.kind, rows, whole, queries, n_members, shortlist, scratch)
        panel, n_lines = _list_lines(tile, rows, panel, end, n_members, is_first, scratch)
        n_hits = list_hits(scratch.lines, n_lines, scratch.hits)
        _bracket_hits(tile.kind, rows, queries, n_hits, scratch)
        for hit in range(n_hits):
            query, row = _pair_at(scratch, scratch.hits[hit])
            if row < n_rows:
                lower, upper = scratch.bounds[hit, 0], scratch.bounds[hit, 1]
                consider(shortlist, query, lower, upper, positions[0] + row)
        n_all_hits += n_hits
    return n_all_hits


@routine
def _list_lines(
    tile: TileCall,
    rows: Packed,
    start: int,
    stop: int,
    n_members: int,
    has_sums: bool,
    scratch: Scratch,
) -> tuple[int, int]:
    """Test panels until there are enough lines. Returns the next panel, and the lines."""
    n_lines = slot = 0
    for panel in range(start, stop):
        if not has_sums:
            if n_lines >= _ENOUGH_LINES:
                return panel, n_lines
            _run(tile, rows.words, panel, n_members, scratch, slot)
        scratch.panels[np.uintp(slot)], n_before = panel, n_lines
        terms = load_terms(rows.error_terms, panel)
        for i in range(GROUP_QUERIES):
            if i == 1 == n_members:  # a loop of fixed length is unrolled
                break
            line, gate = slot * _SLOT + i, scratch.gates[i]
            values = gate_values(terms, load(scratch.sums, line, 0), gate)
            lanes = lanes_not_above(values, gate[2])
            scratch.lines[np.uintp(n_lines)] = line * PANEL_ROWS << 32 | lanes
            n_lines += lanes != 0
        slot += has_sums | (n_lines > n_before)
    return stop, n_lines


@routine
def list_hits(lines: np.ndarray, n_lines: int, hits: np.ndarray) -> int:
    """List the places of some lines' lanes, and return their number. The lines are used up.

    Each pass takes one lane from every line that has any left.
    """
    n_hits = 0
    while n_lines:
        n_left = 0
        for i in range(n_lines):
            line = lines[i]
            hits[np.uintp(n_hits + i)] = (line >> 32) + lowest_lane(line)
            lines[np.uintp(n_left)] = line = line & (line - 1)
            n_left += line & 0xFFFF_FFFF != 0
        n_hits, n_lines = n_hits + n_lines, n_left
    return n_hits


@routine
def _bracket_hits(kind: int, rows: Packed, queries: Packed, n_hits: int, scratch: Scratch) -> None:
    hits, bounds = scratch.hits, scratch.bounds
    if len(rows.whole_terms) == 0:
        for hit in range(n_hits):
            place = hits[hit]
            query, row = _pair_at(scratch, place)
            total = np.float64(scratch.sums[place // PANEL_ROWS, place % PANEL_ROWS])
            own = rows.error_terms[row // PANEL_ROWS, row % PANEL_ROWS :]
            found = bracket(kind, total, own, PANEL_ROWS, queries.error_terms[query])
            bounds[hit, 0], bounds[hit, 1] = found
        return
    width = rows.whole_codes.shape[1]
    for hit in range(-_AHEAD, n_hits):
        if hit + _AHEAD < n_hits:
            row = _pair_at(scratch, hits[hit + _AHEAD])[1]
            prefetch(np.intp(rows.whole_terms[row].ctypes.data))
            prefetch_start(rows.whole_codes[row], min(width, 1024))
        if hit >= 0:
            query, row = _pair_at(scratch, hits[hit])
            codes = rows.whole_codes[row].ctypes.data, queries.whole_codes[query].ctypes.data
            bounds[hit, 0] = multiply_codes(*codes, width // CODE_BLOCK)
    for hit in range(n_hits):
        query, row = _pair_at(scratch, hits[hit])
        found = bracket(kind, bounds[hit, 0], rows.whole_terms[row], 1, queries.whole_terms[query])
        bounds[hit, 0], bounds[hit, 1] = found


@routine
def _set_first_limits(
    kind: int,
    rows: Packed,
    panels: tuple[int, int],
    queries: Packed,
    n_members: int,
    shortlist: Shortlist,
    scratch: Scratch,
) -> None:
    """Give a limit to the members that have none, which spares them most of their hits.

    The largest upper bound of any k rows bounds the k-th distance. To find k near rows without a
    branch, each lane of a few vectors keeps its least gate value, tagged with its slot.
    """
    minima, k, n_panels = scratch.minima, shortlist.k, panels[1] - panels[0]
    n_vectors = -(-2 * k // PANEL_ROWS)
    if not 0 < n_vectors < n_panels:
        return
    for slot in range(n_panels):
        scratch.panels[slot] = panels[0] + slot
    for i in range(n_members):
        query, gate, n_hits = scratch.members[i], scratch.gates[i], 0
        if shortlist.limits[query] != np.inf:
            continue
        set_gate(kind, queries.error_terms[query], 0.0, gate)
        for vector in range(n_vectors):
            least = tagged(zeros_like(minima) + _LARGE, vector)
            for slot in range(vector, n_panels, n_vectors):
                sums = load(scratch.sums, slot * _SLOT + i, 0)
                values = gate_values(load_terms(rows.error_terms, panels[0] + slot), sums, gate)
                least = min(tagged(values - gate[2], slot), least)
            store(minima, 0, vector * PANEL_ROWS, least)
        for lane in range(n_vectors * PANEL_ROWS):
            rank, slot = 0, tag_of(minima[0, lane])
            for vector in range(n_vectors):
                rank += count_below(load(minima, 0, vector * PANEL_ROWS), minima[0, lane])
            scratch.hits[np.uintp(n_hits)] = (slot * _SLOT + i) * PANEL_ROWS + lane % PANEL_ROWS
            n_hits += rank < k
        _bracket_hits(kind, rows, queries, n_hits, scratch)
        largest = 0.0
        for hit in range(n_hits):
            largest = max(largest, scratch.bounds[hit, 1])
        lower_limit(shortlist, query, largest)
        set_gate(kind, queries.error_terms[query], shortlist.limits[query], gate)


@inlined
def _run(
    tile: TileCall, panels: np.ndarray, panel: int, n_members: int, scratch: Scratch, slot: int
) -> None:
    operands = panels[np.uintp(panel)].ctypes.data, scratch.group.ctypes.data
    sums = scratch.sums[np.uintp(slot * _SLOT)]
    address = tile.address_for_one if n_members == 1 else tile.address
    run_tile(address, *operands, tile.n_words, sums.ctypes.data)


@inlined
def _pair_at(scratch: Scratch, place: int) -> tuple[int, int]:
    """The query and the row."""
    line, lane = divmod(place, PANEL_ROWS)
    return scratch.members[line % _SLOT], scratch.panels[line // _SLOT] * PANEL_ROWS + lane
