"""One pass of the queries over all the rows, with one quantizer."""

from functools import partial

import numpy as np

from nearkin.index.filter_space import golden_stride
from nearkin.index.filtering import Filter
from nearkin.index.quantizers import Quantizer
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.flat_filter import Scratch, filter_panels, new_scratch
from nearkin.kernels.packing import Packed
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, conclude_scattered
from nearkin.locks import lock_of
from nearkin.threads import LONGEST_STEP, checkpoint, parallel_for

#: Coordinates packed at a time: few enough to stay in the cache between the passes over them.
_PIECE = 1 << 16
#: A projection that lets through more than one pair in this many costs more than it saves.
_PAIRS_PER_REFINEMENT = 6
#: But a few queries are still cheaper to refine against every row than to pack the rows anew for.
_FEWEST_BUDGETED = 192


class Panels:
    """The quantised rows: kept packed, or packed piece by piece during each pass.

    They are visited in a scattered order. In sorted data each row would be nearer than the last.
    """

    def __init__(self, rows: np.ndarray, quantizer: Quantizer) -> None:
        self.quantizer, self._rows = quantizer, rows
        self.kept: Packed | None = None
        self.n_queries = 0  # that have come to this stage of the cascade; approximate under threads
        self._stride = golden_stride(len(rows))
        self._n_panels = -(-len(rows) // PANEL_ROWS)
        self._piece = max(_PIECE // (PANEL_ROWS * quantizer.space.n_dimensions), 1)
        self.filter = Filter(
            rows, quantizer.space, quantizer.precision, partial(new_room, quantizer)
        )

    def keep(self, n_jobs: int | None) -> None:
        """Pack all the rows, unless they are packed."""
        if self.kept is None:
            with lock_of(self):
                if self.kept is None:
                    self.kept = self._pack_all(n_jobs)

    def _pack_all(self, n_jobs: int | None) -> Packed:
        packed = self.quantizer.empty_rows(self._n_panels)
        parallel_for(
            lambda start, stop: self._pack(start, _part(packed, start, stop)),
            self._n_panels,
            PANEL_ROWS * self.quantizer.nanoseconds_to_pack,
            n_jobs,
            largest=self._piece,
        )
        return packed

    def fill(
        self, _: object, points: np.ndarray, shortlist: Shortlist, room: tuple[Packed, Scratch]
    ) -> None:
        """Filter all the rows for these queries, and conclude their shortlist."""
        quantizer, kept, n_rows = self.quantizer, self.kept, len(self._rows)
        tile, queries, scratch = (
            quantizer.tile,
            quantizer.encode_queries(points, into=room[0]),
            room[1],
        )
        panel_pairs = PANEL_ROWS * max(len(points), _FEWEST_BUDGETED)
        step = self._piece
        if kept is not None:
            step = max(int(LONGEST_STEP / (quantizer.nanoseconds_per_pair * panel_pairs)), 1)
        # Until a query has met many times k rows, its limit rules out few.
        warming_up = len(points) * (64 + 16 * shortlist.k)
        for start in range(0, self._n_panels, step):
            checkpoint()
            stop = min(start + step, self._n_panels)
            if kept is None:
                self._pack(start, rows := quantizer.empty_rows(stop - start))
            else:
                rows = kept if step >= self._n_panels else _part(kept, start, stop)
            positions = start * PANEL_ROWS, n_rows
            budget = (stop - start) * panel_pairs // _PAIRS_PER_REFINEMENT + warming_up
            if not filter_panels(tile, rows, positions, queries, shortlist, scratch, budget):
                shortlist.counts[:] = GAVE_UP
            if stop < self._n_panels and shortlist.counts.max() == GAVE_UP:
                return
        conclude_scattered(shortlist, self._stride, n_rows)

    def _pack(self, start: int, packed: Packed) -> None:
        n_rows = len(self._rows)
        stop = min((start + len(packed.words)) * PANEL_ROWS, n_rows)
        which = np.arange(start * PANEL_ROWS, stop) * self._stride % n_rows
        self.quantizer.pack_rows(self.quantizer.space.embed(self._rows, which), packed)


def _part(packed: Packed, start: int, stop: int) -> Packed:
    panels, rows = slice(start, stop), slice(start * PANEL_ROWS, stop * PANEL_ROWS)
    words, error_terms, whole_codes, whole_terms = packed
    return Packed(words[panels], error_terms[panels], whole_codes[rows], whole_terms[rows])


def new_room(quantizer: Quantizer, n_queries: int) -> tuple[Packed, Scratch]:
    """The scratch space of `Panels.fill`."""
    return quantizer.empty_queries(n_queries), new_scratch()
