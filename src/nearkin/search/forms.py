"""The forms in which points are packed for the tiles, from quick and coarse to slow and sharp."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.kernels import cpu, packing, tiles
from nearkin.kernels.packing import Coding
from nearkin.kernels.sift import Packed
from nearkin.kernels.vectors import CODE_BLOCK
from nearkin.search.frame import Frame, Precision
from nearkin.search.prefix import Prefix

_BYTES = Precision(0.0, 0.0, 1e-30, 1e-3 * packing.LARGEST_BYTE_COORDINATE, 1e18)
_SINGLE = Precision(2.0**-24, 2.0**-23, 1e-30, 1e15, 1e30)
_DOUBLE = Precision(0.0, 2.0**-52, 1e-30, 1e280, 1e30)  # its sums end as float32 too

#: In more dimensions, sums of bytes could overflow 32 bits.
_MOST_BYTE_DIMENSIONS = 100_000
#: In fewer, bytes are hardly quicker than floats, and too coarse for points that lie so densely.
_FEWEST_BYTE_DIMENSIONS = 8

_RUN = 4 * cpu.RUN_WORDS
_ROW_CODING = Coding(127, cpu.ROW_BYTE_OFFSET, _RUN)
_QUERY_CODING = Coding(cpu.LARGEST_QUERY_BYTE, 0, _RUN)


@dataclass(frozen=True)
class Form:
    kind: int
    frame: Frame
    precision: Precision
    word: np.dtype  # an integer of a word's size
    n_words: int
    #: Measuring one row in this many costs about as much as passing them all in the next form.
    rows_per_survivor: int
    step: float = 0.0  # of the bytes, if all points share one
    prefix: Prefix | None = None

    @property
    def nanoseconds_per_pair(self) -> float:
        """Roughly what one row and one query cost."""
        operations = 1.0 if self.kind == tiles.BYTE_PRODUCTS else 2.0
        if 2 < self.frame.p < np.inf:
            operations = self.frame.p / 2 + 1
        tile = (operations * self.n_words * self.word.itemsize / 4 + 6) * 0.95 / cpu.REGISTER_BYTES
        if self.prefix is None:
            return tile
        return tile + self.prefix.passing * (45 + 0.075 * self.frame.n_dimensions)

    @property
    def nanoseconds_to_pack(self) -> float:
        """Roughly what packing one row costs."""
        n_axes = 0 if self.prefix is None else self.prefix.n_axes
        return 50 + self.frame.n_dimensions * (3 + n_axes / cpu.REGISTER_BYTES)

    def with_prefix(self, prefix: Prefix) -> "Form":
        return replace(self, n_words=prefix.n_axes // 4, prefix=prefix)

    def empty_rows(self, n_panels: int) -> Packed:
        return Packed(
            aligned((n_panels, cpu.PANEL_ROWS * self.n_words * self.word.itemsize), np.uint8),
            aligned((n_panels, 4 * cpu.PANEL_ROWS), np.float32),
            *self._empty_whole(n_panels * cpu.PANEL_ROWS, np.int8),
        )

    def pack_rows(self, points: np.ndarray, packed: Packed) -> None:
        words, notes = self._encode(points, cpu.PANEL_ROWS, _ROW_CODING, *packed[2:])
        packing.interleave(words, cpu.PANEL_ROWS, packed.words.view(self.word))
        packing.interleave(notes.view(np.int32), cpu.PANEL_ROWS, packed.notes.view(np.int32))

    def pack_queries(self, points: np.ndarray) -> Packed:
        whole = self._empty_whole(len(points), np.int16)
        words, notes = self._encode(points, cpu.GROUP_QUERIES, _QUERY_CODING, *whole)
        if self.kind == tiles.BYTE_PRODUCTS:
            words = np.column_stack([_initial_sums(words), words])
        shape = len(words) // cpu.GROUP_QUERIES, cpu.GROUP_QUERIES * words.shape[1]
        groups = np.empty(shape, self.word)
        packing.interleave(words, cpu.GROUP_QUERIES, groups)
        return Packed(groups.view(np.uint8), notes, *whole)

    def _empty_whole(self, n_points: int, code: type) -> tuple[np.ndarray, np.ndarray]:
        n_points *= self.prefix is not None
        width = -(-self.frame.n_dimensions // CODE_BLOCK) * CODE_BLOCK
        return aligned((n_points, width), code), np.zeros((n_points, 4), np.float32)

    def _encode(
        self,
        points: np.ndarray,
        multiple: int,
        coding: Coding,
        whole_codes: np.ndarray,
        whole_notes: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A row of words and a row of notes per point, padded to a multiple."""
        n_padded = -(-len(points) // multiple) * multiple
        words = np.zeros((n_padded, self.n_words), self.word)
        notes = np.zeros((n_padded, 4), np.float32)
        if self.prefix is not None:
            # As fine as the type allows, and a 32-bit sum of products with bytes.
            largest = min(np.iinfo(whole_codes.dtype).max, 2**31 // (127 * points.shape[1]))
            codes = whole_codes.view(np.uint8) if whole_codes.itemsize == 1 else whole_codes
            packing.quantise_each(points, Coding(largest), codes, whole_notes)
            norms = np.sqrt(whole_notes[:, packing.EXTRA]) + whole_notes[:, packing.ERROR]
            notes[: len(norms), packing.ERROR] = self.prefix.rounding * norms
            points = self.prefix.project(points)
        if self.kind == tiles.BYTE_PRODUCTS:
            packing.quantise_each(points, coding, words.view(np.uint8), notes)
        elif self.kind == tiles.BYTE_DIFFERENCES:
            packing.quantise_alike(points, self.step, words.view(np.uint8), notes)
        else:
            with np.errstate(over="ignore", under="ignore"):
                floats = words.view(f"f{self.word.itemsize}")
                floats[: len(points)] = points  # an infinite row only has an infinite sum
            notes[:, packing.STEP] = 1
        return words, notes


def _initial_sums(words: np.ndarray) -> np.ndarray:
    """For each run of a query's words, the start of a sum that undoes the rows' offset."""
    codes = words.view(np.int8)
    if not cpu.RUN_WORDS:
        return -cpu.ROW_BYTE_OFFSET * codes.sum(axis=1, dtype=np.int32)
    halves = (codes[:, ::2] + codes[:, 1::2]).reshape(len(words), -1, 2)
    sums = np.add.reduceat(halves, range(0, words.shape[1], cpu.RUN_WORDS), axis=1, dtype=np.int16)
    return np.ascontiguousarray(-cpu.ROW_BYTE_OFFSET * sums).view(np.int32)[:, :, 0]


def aligned(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    memory = np.zeros(shape[0] * shape[1] * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start - 64].view(dtype).reshape(shape)


def forms_for(rows: np.ndarray, frame: Frame | None) -> list[Form]:
    """The forms that this metric and this CPU allow, in the order in which to try them."""
    if frame is None or not (frame.p == np.inf or frame.p.is_integer()):
        return []
    n = frame.n_dimensions
    forms = [
        Form(tiles.SINGLE_DIFFERENCES, frame, _SINGLE, np.dtype(np.int32), n, 32),
        Form(tiles.DOUBLE_DIFFERENCES, frame.uncentred(), _DOUBLE, np.dtype(np.int64), n, 4),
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
