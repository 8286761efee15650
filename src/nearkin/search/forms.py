"""The forms in which points are packed for the tiles, from quick and coarse to slow and sharp."""

from dataclasses import dataclass

import numpy as np

from nearkin.kernels import cpu, packing, tiles
from nearkin.kernels.distance import Formula
from nearkin.search.frame import Frame, Precision, fit_frame

_BYTES = Precision(0.0, 0.0, 1e-30, 1e-3 * packing.LARGEST_BYTE_COORDINATE, 1e18)
_SINGLE = Precision(2.0**-24, 2.0**-23, 1e-30, 1e15, 1e30)
_DOUBLE = Precision(0.0, 2.0**-52, 1e-30, 1e280, 1e30)  # its sums end as float32 too

#: In more dimensions, sums of bytes could overflow 32 bits.
_MOST_BYTE_DIMENSIONS = 100_000
#: In fewer, bytes are hardly quicker than floats, and too coarse for points that lie so densely.
_FEWEST_BYTE_DIMENSIONS = 8


@dataclass(frozen=True)
class Form:
    kind: int
    frame: Frame
    precision: Precision
    word: np.dtype
    n_words: int
    #: Measuring one row in this many costs about as much as passing them all in the next form.
    rows_per_survivor: int
    step: float = 0.0  # of the bytes, if all points share one

    @property
    def bytes_per_row(self) -> int:
        return self.n_words * self.word.itemsize + 16

    @property
    def nanoseconds_per_pair(self) -> float:
        """Roughly what a tile costs for one row and one query."""
        operations = {tiles.BYTE_PRODUCTS: 1 if cpu.BYTE_PRODUCT != "pmaddubsw" else 2}.get(
            self.kind, 1.3 if self.frame.p == np.inf else max(self.frame.p / 2, 1.3)
        )
        return (operations * self.n_words * self.word.itemsize / 4 + 5) * 0.6 / cpu.REGISTER_BYTES

    def pack_rows(self, points: np.ndarray, panels: np.ndarray, notes: np.ndarray) -> None:
        words, point_notes = self._words(points, cpu.PANEL_ROWS, is_query=False)
        _interleave(words, panels.view(self.word))
        _interleave(point_notes, notes)

    def pack_queries(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        words, notes = self._words(points, cpu.GROUP_QUERIES, is_query=True)
        if self.kind == tiles.BYTE_PRODUCTS:  # start each sum at what undoes the rows' offset
            code_sums = words.view(np.int8).sum(axis=1, dtype=np.int32)
            words = np.column_stack([-cpu.ROW_BYTE_OFFSET * code_sums, words])
        shape = (len(words) // cpu.GROUP_QUERIES, cpu.GROUP_QUERIES * words.shape[1])
        groups = np.empty(shape, self.word)
        _interleave(words, groups)
        return groups.view(np.uint8), notes

    def _words(
        self, points: np.ndarray, multiple: int, is_query: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """A row of words and a row of notes per point, padded to a multiple."""
        n_padded = -(-len(points) // multiple) * multiple
        words = np.zeros((n_padded, self.n_words), self.word)
        notes = np.zeros((n_padded, 4), np.float32)
        if self.kind == tiles.BYTE_PRODUCTS:
            coding = (cpu.LARGEST_QUERY_BYTE, 0) if is_query else (127, cpu.ROW_BYTE_OFFSET)
            packing.quantise_each(points, *coding, words.view(np.uint8), notes)
        elif self.kind == tiles.BYTE_DIFFERENCES:
            packing.quantise_alike(points, self.step, words.view(np.uint8), notes)
        else:
            with np.errstate(over="ignore", under="ignore"):
                words[: len(points)] = points  # an infinite row only has an infinite sum
            notes[:, packing.STEP] = 1
        return words, notes


def _interleave(items: np.ndarray, groups: np.ndarray) -> None:
    """Write rows into ``groups`` so that item j of all the rows of a group is contiguous."""
    n_groups, length = len(groups), items.shape[1]
    groups.reshape(n_groups, length, -1)[...] = items.reshape(n_groups, -1, length).swapaxes(1, 2)


def forms_for(rows: np.ndarray, formula: Formula) -> list[Form]:
    """The forms that this metric and this CPU allow, in the order in which to try them."""
    frame = fit_frame(rows, formula, centred=True)
    exact_frame = fit_frame(rows, formula, centred=False)
    if frame is None or exact_frame is None or not (frame.p == np.inf or frame.p.is_integer()):
        return []
    n = frame.n_dimensions
    forms = [
        Form(tiles.SINGLE_DIFFERENCES, frame, _SINGLE, np.dtype(np.float32), n, 32),
        Form(tiles.DOUBLE_DIFFERENCES, exact_frame, _DOUBLE, np.dtype(np.float64), n, 4),
    ]
    if not _FEWEST_BYTE_DIMENSIONS <= n <= _MOST_BYTE_DIMENSIONS:
        return forms
    if frame.p == 2 and cpu.BYTE_PRODUCT:
        products = Form(tiles.BYTE_PRODUCTS, frame, _BYTES, np.dtype(np.int32), -(-n // 4), 96)
        return [products, *forms]
    if frame.p == 1 and cpu.IS_X86:
        largest = np.quantile(np.abs(frame.sample(rows)).max(axis=1), 0.9)
        step = float(np.float32(np.clip(largest, 1e-6, 1e6) / 127))
        word = np.dtype(np.int64)
        return [Form(tiles.BYTE_DIFFERENCES, frame, _BYTES, word, -(-n // 8), 96, step), *forms]
    return forms
