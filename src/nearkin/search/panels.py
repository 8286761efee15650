"""One pass of the queries over all the rows, in one form."""

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, conclude_scattered
from nearkin.kernels.sift import MOST_HITS, Packed, Scratch, sift
from nearkin.kernels.tiles import compiled_tile
from nearkin.search.forms import Form, aligned
from nearkin.search.frame import golden_stride
from nearkin.search.threads import LONGEST_STEP, checkpoint, spread

#: Coordinates packed at a time: few enough to stay in the cache between the passes over them.
_PIECE = 1 << 16
#: A prefix that lets through more than one pair in this many costs more than it saves.
_PAIRS_PER_REFINEMENT = 6
#: But a few queries are still cheaper to refine against every row than to pack the rows anew for.
_FEWEST_BUDGETED = 192


class Panels:
    """The rows in one form: kept packed, or packed piece by piece during each pass.

    They are visited in a scattered order. In sorted data each row would be nearer than the last.
    """

    def __init__(self, rows: np.ndarray, form: Form) -> None:
        self.form, self._rows = form, rows
        self.kept: Packed | None = None
        self.n_queries = 0  # that have come to this form
        self._stride = golden_stride(len(rows))
        self._n_panels = -(-len(rows) // PANEL_ROWS)
        self._piece = max(_PIECE // (PANEL_ROWS * form.frame.n_dimensions), 1)

    def keep(self, n_jobs: int | None) -> None:
        if self.kept is not None:
            return
        packed = self.form.empty_rows(self._n_panels)
        spread(
            lambda start, stop: self._pack(start, _part(packed, start, stop)),
            self._n_panels,
            PANEL_ROWS * self.form.nanoseconds_to_pack,
            n_jobs,
            largest=self._piece,
        )
        self.kept = packed

    def fill(self, points: np.ndarray, shortlist: Shortlist) -> None:
        form, kept, n_rows = self.form, self.kept, len(self._rows)
        tile = form.kind, compiled_tile(form.kind, form.frame.p).address, form.n_words
        queries = form.pack_queries(points)
        scratch = Scratch(
            aligned((GROUP_QUERIES, PANEL_ROWS), np.float32),
            np.zeros((GROUP_QUERIES, 3), np.float32),
            np.empty((MOST_HITS, 2), np.int64),
            np.empty(MOST_HITS, np.float32),
        )
        panel_pairs = PANEL_ROWS * max(len(points), _FEWEST_BUDGETED)
        step = self._piece
        if kept is not None:
            step = max(int(LONGEST_STEP / (form.nanoseconds_per_pair * panel_pairs)), 1)
        # Until a query has met many times k rows, its limit rules out few.
        warming_up = len(points) * (64 + 16 * shortlist.uppers.shape[1])
        for start in range(0, self._n_panels, step):
            checkpoint()
            stop = min(start + step, self._n_panels)
            if kept is None:
                self._pack(start, rows := form.empty_rows(stop - start))
            else:
                rows = _part(kept, start, stop)
            positions = start * PANEL_ROWS, n_rows
            budget = (stop - start) * panel_pairs // _PAIRS_PER_REFINEMENT + warming_up
            if not sift(*tile, rows, positions, queries, shortlist, scratch, budget):
                shortlist.counts[:] = GAVE_UP
            if shortlist.counts.max() == GAVE_UP:
                return
        conclude_scattered(shortlist, self._stride, n_rows)

    def _pack(self, start: int, packed: Packed) -> None:
        n_rows = len(self._rows)
        stop = min((start + len(packed.words)) * PANEL_ROWS, n_rows)
        which = np.arange(start * PANEL_ROWS, stop) * self._stride % n_rows
        self.form.pack_rows(self.form.frame.embed(self._rows, which), packed)


def _part(packed: Packed, start: int, stop: int) -> Packed:
    panels, rows = slice(start, stop), slice(start * PANEL_ROWS, stop * PANEL_ROWS)
    words, notes, whole_codes, whole_notes = packed
    return Packed(words[panels], notes[panels], whole_codes[rows], whole_notes[rows])
