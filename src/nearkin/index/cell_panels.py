"""Quantised rows stored by cell, and one pass of queries over the cells that they visit."""

import numpy as np

from nearkin.index.quantizers import Quantizer
from nearkin.kernels.cell_filter import filter_cells, gather_panels
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.flat_filter import BLOCK_BYTES, new_scratch
from nearkin.kernels.packing import Packed
from nearkin.kernels.shortlist import Shortlist
from nearkin.threads import LONGEST_STEP, checkpoint, parallel_for


class CellPanels:
    """Each cell is padded to whole panels. ``by_cell`` lists the rows, whose ``codes`` these are.

    Attributes
    ----------
    row_at : array of shape (n_positions,)
        The row at each position.
    starts : array of shape (n_cells,)
        Each cell's first position.
    """

    def __init__(
        self,
        quantizer: Quantizer,
        codes: Packed,
        by_cell: np.ndarray,
        sizes: np.ndarray,
        n_jobs: int | None,
    ) -> None:
        self._quantizer = quantizer
        padding, ends = -sizes % PANEL_ROWS, np.cumsum(sizes)
        self.row_at = np.insert(by_cell, np.repeat(ends, padding), 0)
        self.starts = np.cumsum(sizes + padding) - (sizes + padding)
        step = PANEL_ROWS * max(BLOCK_BYTES // (4 * PANEL_ROWS * (quantizer.n_words + 4)), 1)
        spans = zip(self.starts.tolist(), (self.starts + sizes).tolist(), strict=True)
        blocks = [
            (cell, first, min(first + step, stop))
            for cell, (start, stop) in enumerate(spans)
            for first in range(start, stop, step)
        ]
        self._blocks, self._packed = np.array(blocks, np.int64), self._pack(codes, n_jobs)

    def _pack(self, codes: Packed, n_jobs: int | None) -> Packed:
        packed = self._quantizer.empty_rows(len(self.row_at) // PANEL_ROWS)

        def pack(start: int, stop: int) -> None:
            positions = slice(start * PANEL_ROWS, stop * PANEL_ROWS)
            which = self.row_at[positions]
            for items, panels in zip(codes[:2], packed[:2], strict=True):
                gather_panels(items.view(np.int32), which, panels[start:stop].view(np.int32))
            if self._quantizer.refines:
                for items, target in zip(codes[2:], packed[2:], strict=True):
                    items.take(which, axis=0, out=target[positions], mode="clip")  # unbuffered

        each = PANEL_ROWS * (20 + self._quantizer.space.n_dimensions)
        parallel_for(pack, len(packed.words), each, n_jobs)
        return packed

    def scan(self, visits: np.ndarray, queries: Packed, shortlist: Shortlist) -> int:
        """Make the visits. Returns the number of pairs of a query and a row."""
        visitors = np.empty(len(shortlist.counts), np.uint32)
        most_pairs = int(LONGEST_STEP / self._quantizer.nanoseconds_per_pair)
        arguments = visits, queries, shortlist, new_scratch(), visitors, most_pairs
        blocks, tile, n_pairs = self._blocks, self._quantizer.tile, 0
        while len(blocks):
            checkpoint()
            n_blocks, n_new = filter_cells(tile, self._packed, blocks, *arguments)
            blocks, n_pairs = blocks[n_blocks:], n_pairs + n_new
        return n_pairs
