"""The flat filter on rows that are stored by cell: each cell meets the queries that visit it."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.flat_filter import (
    Packed,
    Scratch,
    bracket,
    filter_group,
    gate_values,
    set_gate,
)
from nearkin.kernels.jit import kernel, routine
from nearkin.kernels.shortlist import Shortlist, conclude, lower_limit
from nearkin.kernels.tiles import TileCall, run_tile
from nearkin.kernels.vectors import TAG_MASK, count_below, load, lowest_lane, store, tagged


class Gathering(NamedTuple):
    """Scratch space for the queries that visit a cell."""

    visitors: np.ndarray  # (n_queries,)
    group: np.ndarray  # (words in a query, GROUP_QUERIES) int32
    minima: np.ndarray  # (GROUP_QUERIES, at least k and a multiple of PANEL_ROWS) float32
    best: np.ndarray  # (minima.shape[1],)
    sums: np.ndarray  # (at most TAG_MASK panels * GROUP_QUERIES, PANEL_ROWS) float32


@kernel
def filter_cells(
    tile: TileCall,
    rows: Packed,
    blocks: np.ndarray,
    visits: np.ndarray,
    queries: Packed,
    shortlist: Shortlist,
    scratch: Scratch,
    gathering: Gathering,
    most_pairs: int,
) -> tuple[int, int]:
    """Shortlist rows by position, block by block. Returns the blocks and the pairs that it did.

    A block is (cell, first position, last position + 1). The queries' words are int32, a row for
    each.
    """
    visitors, group, n_pairs = gathering.visitors, gathering.group, 0
    for block in range(len(blocks)):
        cell, start, stop = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        n_visitors = 0
        for word in range(visits.shape[1]):
            bits = visits[cell, word]
            while bits:
                visitors[n_visitors] = 64 * word + lowest_lane(bits)
                n_visitors += 1
                bits &= bits - 1
        panels = start // PANEL_ROWS, (stop + PANEL_ROWS - 1) // PANEL_ROWS
        for first in range(0, n_visitors, GROUP_QUERIES):
            n_members, is_first = min(GROUP_QUERIES, n_visitors - first), False
            for i in range(n_members):
                scratch.members[i] = query = visitors[first + i]
                is_first |= shortlist.limits[query] == np.inf
                for j in range(len(group)):
                    group[j, i] = queries.words[query, j]
            if is_first:
                _set_first_limits(
                    tile, rows, start, stop, queries, n_members, shortlist, scratch, gathering
                )
            words = group.ctypes.data
            filter_group(
                tile, rows, panels, (0, stop), queries, words, n_members, shortlist, scratch
            )
        n_pairs += n_visitors * (stop - start)
        if n_pairs > most_pairs:
            return block + 1, n_pairs
    return len(blocks), n_pairs


@routine
def _set_first_limits(
    tile: TileCall,
    rows: Packed,
    start: int,
    stop: int,
    queries: Packed,
    n_members: int,
    shortlist: Shortlist,
    scratch: Scratch,
    gathering: Gathering,
) -> None:
    """Give a limit to the members that have none, which spares them most of the filter's hits.

    The largest upper bound of any k rows bounds the k-th distance. To find k near rows without a
    branch, each lane keeps its least gate value, tagged with the panel that it came from.
    """
    minima, best, k = gathering.minima, gathering.best, shortlist.uppers.shape[1]
    first_panel, n_sets = start // PANEL_ROWS, minima.shape[1] // PANEL_ROWS
    n_panels = min((stop - start) // PANEL_ROWS, len(gathering.sums) // GROUP_QUERIES)  # no padding
    if k == 0 or n_panels <= n_sets:
        return
    for i in range(n_members):
        set_gate(tile.kind, queries.error_terms[scratch.members[i]], 0.0, scratch.gates[i])
        for lane in range(minima.shape[1]):
            minima[i, lane] = np.inf
    for step in range(n_panels):
        panel, turn, at = first_panel + step, step // n_sets, step % n_sets * PANEL_ROWS
        operands = rows.words[panel].ctypes.data, gathering.group.ctypes.data
        sums = gathering.sums[step * GROUP_QUERIES :]
        run_tile(tile.address, *operands, tile.n_words, sums.ctypes.data)
        for i in range(n_members):
            values = gate_values(rows.error_terms, panel, sums, scratch.gates, i)
            values = tagged(values - scratch.gates[i, 2], turn)
            store(minima, i, at, min(values, load(minima, i, at)))
    for i in range(n_members):
        query, n_best, largest = scratch.members[i], 0, 0.0
        if shortlist.limits[query] != np.inf:
            continue
        for lane in range(minima.shape[1]):
            rank = 0
            for at in range(0, minima.shape[1], PANEL_ROWS):
                rank += count_below(load(minima, i, at), minima[i, lane])
            best[n_best] = lane
            n_best += rank < k
        for lane in best[:n_best]:
            turn = np.float32(minima[i, lane]).view(np.int32) & TAG_MASK
            row = turn * minima.shape[1] + lane
            total = gathering.sums[row // PANEL_ROWS * GROUP_QUERIES + i, row % PANEL_ROWS]
            largest = max(largest, bracket(tile.kind, rows, start + row, queries, query, total)[1])
        lower_limit(shortlist, query, largest)


@kernel
def gather_panels(items: np.ndarray, row_at: np.ndarray, panels: np.ndarray) -> None:
    """`interleave` the rows ``row_at`` of ``items``."""
    for panel in range(len(panels)):
        target = panels[panel]
        for i in range(PANEL_ROWS):
            item = items[row_at[panel * PANEL_ROWS + i]]
            for j in range(len(item)):
                target[np.uintp(j * PANEL_ROWS + i)] = item[j]


@kernel
def conclude_listed(shortlist: Shortlist, row_at: np.ndarray) -> None:
    """Conclude lists of positions, where position i stands for row ``row_at[i]``."""
    for query in range(len(shortlist.counts)):
        conclude(shortlist, query)
        for place in range(shortlist.counts[query]):
            shortlist.rows[query, place] = row_at[shortlist.rows[query, place]]
