"""Quantizers: the ways to pack points for the tiles, from quick and coarse to slow and precise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.index.filter_space import FilterSpace, Precision
from nearkin.index.pca import PCAProjection
from nearkin.kernels import cpu, packing, tiles
from nearkin.kernels.packing import Coding, Packed
from nearkin.kernels.vectors import CODE_BLOCK, aligned

_BYTES = Precision(0.0, 0.0, 1e-30, 1e-3 * packing.LARGEST_BYTE_COORDINATE, 1e18)
SINGLE = Precision(2.0**-24, 2.0**-23, 1e-30, 1e15, 1e30)
_DOUBLE = Precision(0.0, 2.0**-52, 1e-30, 1e280, 1e30)  # its sums end as float32 too

#: In more dimensions, sums of bytes could overflow 32 bits.
_MOST_BYTE_DIMENSIONS = 100_000
#: In fewer, bytes are hardly quicker than floats, and too coarse for points that lie so densely.
_FEWEST_BYTE_DIMENSIONS = 8

#: A likely bracket reaches this many times 1 / sqrt(dimensions) of the error terms, which is about
#: two standard deviations on each side. A row is lost only if two brackets fail together.
_LIKELY = 1.5

_RUN = 4 * cpu.RUN_WORDS
_ROW_CODING = Coding(127, cpu.ROW_BYTE_OFFSET, _RUN)
_QUERY_CODING = Coding(cpu.LARGEST_QUERY_BYTE, 0, _RUN)


@dataclass(frozen=True)
class Quantizer:
    """Packs points of a filter space as bytes or floats, each with four error terms."""

    kind: int  # of tile
    space: FilterSpace
    precision: Precision
    word: np.dtype  # an integer of a word's size
    n_words: int
    #: Reranking one row in this many costs about as much as a pass with the next quantizer.
    rows_per_survivor: int
    step: float = 0.0  # of the bytes, if all points share one
    projection: PCAProjection | None = None

    @property
    def n_axes(self) -> int:
        """The coordinates that a tile sees."""
        return self.space.n_dimensions if self.projection is None else self.projection.n_axes

    @property
    def refines(self) -> bool:
        """Whether the tiles see only part of each point, so that the whole has codes as well."""
        return self.projection is not None and not self.projection.is_rotation

    @cached_property
    def tile(self) -> tiles.TileCall:
        pair = (tiles.compiled_tile(self.kind, self.space.p, n) for n in (cpu.GROUP_QUERIES, 1))
        return tiles.TileCall(self.kind, next(pair).address, next(pair).address, self.n_words)

    @cached_property
    def nanoseconds_per_pair(self) -> float:
        """Roughly what one row and one query cost, in a pass over all the rows."""
        return self.nanoseconds_in_tile + self.nanoseconds_refining

    @property
    def nanoseconds_in_tile(self) -> float:
        operations = 1.0 if self.kind == tiles.BYTE_PRODUCTS else 2.0
        if 2 < self.space.p < np.inf:
            operations = self.space.p / 2 + 1
        if self.space.has_rough_powers:
            operations = 14
        return (operations * self.n_words * self.word.itemsize / 4 + 6) * 0.95 / cpu.REGISTER_BYTES

    @property
    def nanoseconds_refining(self) -> float:
        passing = 0.0 if self.projection is None else self.projection.passing
        return passing * (45 + 0.075 * self.space.n_dimensions)

    @property
    def nanoseconds_to_pack(self) -> float:
        """Roughly what packing one row costs."""
        n_axes = 0 if self.projection is None else self.projection.n_axes
        return 50 + self.space.n_dimensions * (3 + n_axes / cpu.REGISTER_BYTES)

    def with_projection(self, projection: PCAProjection) -> "Quantizer":
        return replace(self.for_axes(projection.n_axes), projection=projection)

    def for_axes(self, n_axes: int) -> "Quantizer":
        """For points that have been projected already."""
        n_words = -(-n_axes // 4) if self.kind == tiles.BYTE_PRODUCTS else n_axes
        return replace(self, n_words=n_words, projection=None)

    def empty_rows(self, n_panels: int) -> Packed:
        return Packed(
            aligned((n_panels, cpu.PANEL_ROWS * self.n_words * self.word.itemsize), np.uint8),
            aligned((n_panels, 4 * cpu.PANEL_ROWS), np.float32),
            *self._empty_whole(n_panels * cpu.PANEL_ROWS, np.int8),
        )

    def pack_rows(self, points: np.ndarray, packed: Packed) -> None:
        n_padded = len(packed.words) * cpu.PANEL_ROWS
        words, error_terms = self._empty_words(n_padded)
        self.encode_rows(points, Packed(words, error_terms, *packed[2:]))
        packing.interleave(words, cpu.PANEL_ROWS, packed.words.view(self.word))
        packing.interleave(
            error_terms.view(np.int32), cpu.PANEL_ROWS, packed.error_terms.view(np.int32)
        )

    def empty_codes(self, n_rows: int) -> Packed:
        """Room for `encode_rows`: words and error terms with a row for each point."""
        return Packed(*self._empty_words(n_rows), *self._empty_whole(n_rows, np.int8))

    def encode_rows(
        self, points: np.ndarray, codes: Packed, projected: np.ndarray | None = None
    ) -> None:
        """``projected`` is the points' projection, if the caller has it already."""
        self._encode(points, projected, _ROW_CODING, codes)

    def empty_queries(self, n_queries: int) -> Packed:
        """Room for `encode_queries`. An odd number of cache lines each keeps a group cached."""
        n_lines = -(-(self._n_runs + self.n_words) * self.word.itemsize // 64) | 1
        words = aligned((n_queries, 64 * n_lines), np.uint8)
        error_terms = np.zeros((n_queries, 4), np.float32)
        return Packed(words, error_terms, *self._empty_whole(n_queries, np.int16))

    def encode_queries(
        self, points: np.ndarray, projected: np.ndarray | None = None, into: Packed | None = None
    ) -> Packed:
        codes = into or self.empty_queries(len(points))
        words = np.zeros((len(points), self.n_words), self.word)
        codes.error_terms.fill(0)
        codes.whole_terms.fill(0)
        self._encode(points, projected, _QUERY_CODING, Packed(words, *codes[1:]))
        packing.finish_queries(words.view(np.int8), self._n_runs, codes)
        return codes

    def assume_random_errors(self, queries: Packed, which: np.ndarray) -> None:
        """Narrow these queries' brackets from certain to likely: see `brackets`."""
        queries.error_terms[which, packing.SHARE] = min(_LIKELY / math.sqrt(self.n_axes), 1)

    @property
    def _n_runs(self) -> int:
        """The initial sums that come before a query's words."""
        if self.kind != tiles.BYTE_PRODUCTS:
            return 0
        return -(-self.n_words // cpu.RUN_WORDS) if cpu.RUN_WORDS else 1

    def _empty_words(self, n_points: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((n_points, self.n_words), self.word), np.zeros((n_points, 4), np.float32)

    def _empty_whole(self, n_points: int, code: type) -> tuple[np.ndarray, np.ndarray]:
        n_points *= self.refines
        width = -(-self.space.n_dimensions // CODE_BLOCK) * CODE_BLOCK
        return aligned((n_points, width), code), np.zeros((n_points, 4), np.float32)

    def _encode(
        self, points: np.ndarray, projected: np.ndarray | None, coding: Coding, codes: Packed
    ) -> None:
        words, error_terms, whole_codes, whole_terms = codes
        if self.refines:
            # As fine as the type allows, and a 32-bit sum of products with bytes.
            largest = min(np.iinfo(whole_codes.dtype).max, 2**31 // (127 * points.shape[1]))
            whole_codes = whole_codes.view(np.uint8) if whole_codes.itemsize == 1 else whole_codes
            packing.quantise_each(points, Coding(largest), whole_codes, whole_terms)
        if self.projection is not None:
            projected = self.projection.project(points) if projected is None else projected
            points = projected.astype(np.float64)
            if self.refines:
                norms = np.sqrt(whole_terms[:, packing.EXTRA]) + whole_terms[:, packing.ERROR]
            else:
                norms = np.sqrt(np.vecdot(points, points))
            error_terms[: len(norms), packing.ERROR] = self.projection.rounding * norms
        points = points.astype(np.float64, copy=False)
        if self.kind == tiles.BYTE_PRODUCTS:
            packing.quantise_each(points, coding, words.view(np.uint8), error_terms)
        elif self.kind == tiles.BYTE_DIFFERENCES:
            packing.quantise_alike(points, self.step, words.view(np.uint8), error_terms)
        else:
            with np.errstate(over="ignore", under="ignore"):
                floats = words.view(f"f{self.word.itemsize}")
                floats[: len(points)] = points  # an infinite row only has an infinite sum
            error_terms[:, packing.STEP] = 1


def quantizers_for(rows: np.ndarray, space: FilterSpace | None) -> list[Quantizer]:
    """The cascade: the quantizers that this metric and this CPU allow, coarsest first."""
    if space is None:
        return []
    n = space.n_dimensions
    quantizers = [
        Quantizer(tiles.SINGLE_DIFFERENCES, space, SINGLE, np.dtype(np.int32), n, 32),
        Quantizer(tiles.DOUBLE_DIFFERENCES, space.uncentred(), _DOUBLE, np.dtype(np.int64), n, 4),
    ]
    if not _FEWEST_BYTE_DIMENSIONS <= n <= _MOST_BYTE_DIMENSIONS:
        return quantizers
    if space.p == 2 and cpu.BYTE_PRODUCT:
        products = Quantizer(tiles.BYTE_PRODUCTS, space, _BYTES, np.dtype(np.int32), -(-n // 4), 96)
        return [products, *quantizers]
    if space.p == 1 and cpu.IS_X86:
        largest = np.quantile(np.abs(space.sample(rows)).max(axis=1), 0.9)
        step = float(np.float32(np.clip(largest, 1e-6, 1e6) / 127))
        word = np.dtype(np.int64)
        return [
            Quantizer(tiles.BYTE_DIFFERENCES, space, _BYTES, word, -(-n // 8), 96, step),
            *quantizers,
        ]
    return quantizers
