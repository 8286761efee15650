"""The flat filter on rows that are stored by cell: each cell meets the queries that visit it."""

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.flat_filter import Scratch, filter_group
from nearkin.kernels.jit import kernel
from nearkin.kernels.packing import Packed
from nearkin.kernels.shortlist import Shortlist, conclude, update_limit
from nearkin.kernels.tiles import TileCall
from nearkin.kernels.vectors import lowest_lane, prefetch_start


@kernel
def filter_cells(
    tile: TileCall,
    rows: Packed,
    blocks: np.ndarray,
    visits: np.ndarray,
    queries: Packed,
    shortlist: Shortlist,
    scratch: Scratch,
    visitors: np.ndarray,
    most_pairs: int,
) -> tuple[int, int]:
    """Shortlist rows by position, block by block. Returns the blocks and the pairs that it did.

    A block is (cell, first position, last position + 1). ``visitors`` is scratch, for each query.
    """
    n_pairs = 0
    for block in range(len(blocks)):
        if n_pairs > most_pairs:
            return block, n_pairs
        cell, start, stop = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        n_visitors = 0
        for word in range(visits.shape[1]):
            bits = visits[cell, word]
            while bits:
                visitors[np.uintp(n_visitors)] = 64 * word + lowest_lane(bits)
                n_visitors += 1
                bits &= bits - 1
        panels = start // PANEL_ROWS, (stop + PANEL_ROWS - 1) // PANEL_ROWS
        for first in range(0, n_visitors, GROUP_QUERIES):
            n_members = min(GROUP_QUERIES, n_visitors - first)
            for i in range(n_members):
                scratch.members[i] = visitors[first + i]
            filter_group(tile, rows, panels, (0, stop), queries, n_members, shortlist, scratch)
        n_pairs += n_visitors * (stop - start)
    for query in range(len(shortlist.counts)):
        update_limit(shortlist, query)
    return len(blocks), n_pairs


@kernel
def gather_panels(items: np.ndarray, row_at: np.ndarray, panels: np.ndarray) -> None:
    """`interleave` the rows ``row_at`` of ``items``."""
    for panel in range(len(panels)):
        target = panels[panel]
        for i in range(PANEL_ROWS):
            position = panel * PANEL_ROWS + i
            item, later = items[row_at[position]], items[row_at[min(position + 8, len(row_at) - 1)]]
            prefetch_start(later, min(4 * len(later) + 60, 1024))
            for j in range(len(item)):
                target[np.uintp(j * PANEL_ROWS + i)] = item[j]


@kernel
def conclude_listed(shortlist: Shortlist, row_at: np.ndarray) -> None:
    """Conclude lists of positions, where position i stands for row ``row_at[i]``."""
    for query in range(len(shortlist.counts)):
        conclude(shortlist, query)
        for place in range(shortlist.counts[query]):
            shortlist.rows[query, place] = row_at[shortlist.rows[query, place]]
