"""Brute force: pass every row through a vector filter, and measure the few that are left.

Each query starts in the coarsest form. If too many rows survive there, it moves on to a sharper
one, and at last to the exact scan, so awkward data costs little more than the form that suits it.
"""

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES, PANEL_ROWS
from nearkin.kernels.distance import Formula
from nearkin.kernels.found import Found
from nearkin.kernels.shortlist import GAVE_UP, Shortlist
from nearkin.kernels.sift import sift
from nearkin.kernels.tiles import compiled_tile
from nearkin.search.filtering import settle
from nearkin.search.forms import Form, forms_for
from nearkin.search.frame import golden_stride
from nearkin.search.scan import ExactScan
from nearkin.search.threads import LONGEST_STEP, checkpoint, spread

#: Enough queries to hide the time that the rows take to come from memory.
_MOST_QUERIES = 80 * GROUP_QUERIES
#: Coordinates packed at a time: few enough to stay in the cache between the passes over them.
_PIECE = 1 << 16
#: With fewer queries than this, one that needs a sharper form says little about the data.
_TELLING_QUERIES = 16


class Panels:
    """The rows in one form: kept packed, or packed piece by piece during each pass.

    They are visited in a scattered order. In sorted data each row would be nearer than the last.
    """

    def __init__(self, rows: np.ndarray, form: Form) -> None:
        self.form, self._rows = form, rows
        self._stride = golden_stride(len(rows))
        self._n_panels = -(-len(rows) // PANEL_ROWS)
        self._piece = max(_PIECE // (PANEL_ROWS * form.frame.n_dimensions), 1)
        self._kept: tuple[np.ndarray, np.ndarray] | None = None

    def keep(self, n_jobs: int | None) -> None:
        if self._kept is not None:
            return
        panels, notes = self._allocate(self._n_panels)
        spread(
            lambda start, stop: self._pack(start, panels[start:stop], notes[start:stop]),
            self._n_panels,
            PANEL_ROWS * (self.form.frame.n_dimensions + 10),
            n_jobs,
            largest=self._piece,
        )
        self._kept = panels, notes

    def fill(self, points: np.ndarray, shortlist: Shortlist) -> None:
        form, kept = self.form, self._kept
        tile = compiled_tile(form.kind, form.frame.p).address
        packed_queries = form.pack_queries(points)
        sums = _aligned((GROUP_QUERIES, 4 * PANEL_ROWS)).view(np.float32)
        gates = np.zeros((GROUP_QUERIES, 3), np.float32)
        panel_cost = form.nanoseconds_per_pair * PANEL_ROWS * max(len(points), GROUP_QUERIES)
        step = self._piece if kept is None else max(int(LONGEST_STEP / panel_cost), 1)
        for start in range(0, self._n_panels, step):
            checkpoint()
            if kept is None:
                packed = self._allocate(min(step, self._n_panels - start))
                self._pack(start, *packed)
            else:
                packed = kept[0][start : start + step], kept[1][start : start + step]
            order = start * PANEL_ROWS, len(self._rows), self._stride
            sift(
                form.kind,
                tile,
                form.n_words,
                *packed,
                *order,
                *packed_queries,
                shortlist,
                sums,
                gates,
            )
            if shortlist.counts.max() == GAVE_UP:
                return

    def _allocate(self, n_panels: int) -> tuple[np.ndarray, np.ndarray]:
        panel_bytes = PANEL_ROWS * self.form.n_words * self.form.word.itemsize
        notes = _aligned((n_panels, 16 * PANEL_ROWS)).view(np.float32)
        return _aligned((n_panels, panel_bytes)), notes

    def _pack(self, start: int, panels: np.ndarray, notes: np.ndarray) -> None:
        n_rows = len(self._rows)
        positions = np.arange(start * PANEL_ROWS, min((start + len(panels)) * PANEL_ROWS, n_rows))
        points = self.form.frame.embed(self._rows, positions * self._stride % n_rows)
        self.form.pack_rows(points, panels, notes)


def _aligned(shape: tuple[int, int]) -> np.ndarray:
    """Bytes that begin on a cache line, so that no vector load straddles two."""
    memory = np.empty(shape[0] * shape[1] + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start - 64].reshape(shape)


class BruteIndex:
    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._rows, self._exact = rows, ExactScan(rows, formula)
        self.ladder = [Panels(rows, form) for form in forms_for(rows, formula)]

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        self.search_some(queries, np.arange(len(queries)), found, n_jobs)

    def search_some(
        self, queries: np.ndarray, chosen: np.ndarray, found: Found, n_jobs: int | None
    ) -> None:
        ladder, n_rows = self.ladder, len(self._rows)
        for panels in ladder:
            if panels is ladder[0]:
                panels.keep(n_jobs)
            form = panels.form
            left = settle(
                self._rows,
                queries,
                chosen,
                found,
                n_jobs,
                frame=form.frame,
                precision=form.precision,
                fill=panels.fill,
                capacity=2 * found.rows.shape[1] + 64 + n_rows // form.rows_per_survivor,
                nanoseconds_each=n_rows * form.nanoseconds_per_pair + 300 * found.k,
                most_at_once=_MOST_QUERIES,
                multiple=GROUP_QUERIES,
            )
            if len(left) == 0:
                return
            chosen = left
        self._exact.search_some(queries, chosen, found, n_jobs)
