"""Sorting rows into k-means cells, and giving each a bit for each coordinate of its residual.

The result suits any CPU, and a model file holds it as it is.
"""

import math
import sys
from dataclasses import replace
from functools import cache
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from nearkin.arrays import ArrayType, Float32Matrix, Floats, Integers, Mask
from nearkin.index.cell_plan import PIECE
from nearkin.index.centres import ROUNDS, SAMPLE_ROWS_PER_CELL, count_cells
from nearkin.index.filter_space import FilterSpace, unscaled_space
from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.distance import Formula
from nearkin.kernels.lookups import MOST_AXES
from nearkin.kernels.residual_filter import (
    CodedCentres,
    CodePanels,
    Work,
    find_nearest_centres,
    interleave_codes,
)
from nearkin.kernels.residuals import BLOCK, Rotation, round_residuals, turn
from nearkin.kernels.vectors import aligned
from nearkin.threads import parallel_for

#: A centre is the mean of at least this many rows, so that it gives none of them away.
_FEWEST_IN_CELL = 4
#: The standard deviations that the bounds on a distance from a centre allow for.
_CENTRE_DEVIATIONS, _CENTRE_BITS = 0.75, 4
#: The origin is rounded to this many steps in each unit of the filter space.
_ORIGIN_STEPS = 16
#: Cells are padded to a multiple of this many rows.
PAIR_ROWS = 2 * PANEL_ROWS
#: No coordinate of a turned point, and no term of a code, is larger.
_LARGEST_COORDINATE, _LARGEST_TERM = 1e15, 1e31


class Codes(NamedTuple):
    """Rows in order of their cells, with all that their codes refer to."""

    origin: Floats  # the filter space's centre
    unit: float  # and its unit
    flips: Mask  # the axes that the rotation reverses
    centres: Float32Matrix
    sizes: Integers  # of the cells
    rows: Integers
    codes: Annotated[np.ndarray, ArrayType(np.uint8, 3)]  # (n_rows, 1, n_axes / 8)
    terms: Float32Matrix  # (n_rows, 3)

    def is_sound(self) -> bool:
        """Whether the arrays, as they came from a model file, are safe for the kernels."""
        (n_cells, n_axes), n_rows, sizes = self.centres.shape, len(self.rows), self.sizes
        return bool(
            0 < n_axes == len(self.flips) == n_axes // BLOCK * BLOCK <= MOST_AXES
            and 0 < self.unit <= sys.float_info.max
            and 0 < n_cells == len(sizes)
            and 0 < sizes.min() <= sizes.max() <= n_rows == sizes.sum()
            and self.codes.shape == (n_rows, 1, n_axes // 8)
            and self.terms.shape == (n_rows, 3)
            and 0 <= self.terms.min() <= self.terms.max() < _LARGEST_TERM
            and np.abs(self.centres).max() < _LARGEST_COORDINATE
            and self.rows.min() == 0 <= self.rows.max() < n_rows
            and np.bincount(self.rows).max() == 1
        )

    def fits(self, shape: tuple[int, ...], formula: Formula | None) -> bool:
        """Whether these can be the codes of a matrix of this shape."""
        if formula is None or (space := unscaled_space(np.zeros((1, shape[1])), formula)) is None:
            return False
        sizes = len(self.rows), len(self.origin), len(self.flips)
        return sizes == (shape[0], len(space.centre), count_axes(space))

    def space(self, rows: np.ndarray, formula: Formula) -> FilterSpace:
        space = unscaled_space(rows, formula)
        assert space is not None
        return space.moved(self.origin.copy(), self.unit)

    def without(self, is_removed: np.ndarray) -> Self | None:
        """The rows keep their numbers. None if a centre would then stand for too few."""
        is_kept = ~is_removed[self.rows]
        sizes = np.add.reduceat(is_kept, self.sizes.cumsum() - self.sizes, dtype=np.int64)
        if (sizes < np.minimum(self.sizes, _FEWEST_IN_CELL)).any():
            return None
        rows, codes, terms = (a.compress(is_kept, 0) for a in (self.rows, self.codes, self.terms))
        return self._replace(sizes=sizes, rows=rows, codes=codes, terms=terms)


def count_axes(space: FilterSpace) -> int:
    return -(-space.n_dimensions // BLOCK) * BLOCK


def rotation_of(flips: np.ndarray) -> Rotation:
    signs = np.where(flips, -1, 1).astype(np.float32)
    return Rotation(signs, _cosine_transform(BLOCK), _cosine_transform(len(flips) // BLOCK))


@cache
def _cosine_transform(size: int) -> np.ndarray:
    """The orthogonal matrix of the DCT-IV, whose entries are all small."""
    middles, matrix = np.arange(size) + 0.5, aligned((size, size), np.float32)
    matrix[:] = np.cos(np.outer(middles, middles) * np.pi / size) * math.sqrt(2 / size)
    return matrix


def turned(rotation: Rotation, points: np.ndarray) -> np.ndarray:
    n_axes = len(rotation.signs)
    result = aligned((len(points), n_axes), np.float32, np.empty)
    turn(rotation, points, aligned((2, n_axes), np.float32), result)
    return result


def in_panels(codes: np.ndarray, terms: np.ndarray, which: np.ndarray) -> CodePanels:
    """Position i gets the item ``which[i]``, or is vacant if that is -1."""
    n_pairs, shape = len(which) // PAIR_ROWS, (*codes.shape[1:], PAIR_ROWS)
    planes = aligned((n_pairs, math.prod(shape)), np.uint8).reshape(n_pairs, *shape)
    panels = CodePanels(planes, aligned((2 * n_pairs, 3 * PANEL_ROWS), np.float32, np.empty))
    codes, terms = (np.require(a, requirements=["C", "W"]) for a in (codes, terms))
    interleave_codes(codes, terms, which, panels)
    return panels


def _code_residuals(
    points: np.ndarray, centres: np.ndarray, homes: np.ndarray, bits: int
) -> tuple[np.ndarray, np.ndarray]:
    """The codes and the terms of turned points, which are overwritten."""
    levels, terms = np.zeros(points.shape, np.uint8), np.empty((len(points), 3), np.float32)
    round_residuals(points, centres, homes, bits, levels, terms)
    planes = levels[:, None] & (1 << np.arange(bits, dtype=np.uint8)[::-1, None])
    return np.packbits(planes, bitorder="little").reshape(len(points), bits, -1), terms


def coded_centres(points: np.ndarray) -> CodedCentres:
    n_cells, n_axes = points.shape
    stored = aligned((n_cells + 1, n_axes), np.float32)
    stored[:-1] = points
    codes, terms = _code_residuals(
        stored[:-1].copy(), stored, np.full(n_cells, n_cells), _CENTRE_BITS
    )
    which = np.r_[np.arange(n_cells), np.full(-n_cells % PAIR_ROWS, -1)]
    share = _CENTRE_DEVIATIONS / math.sqrt(n_axes)
    return CodedCentres(stored, in_panels(codes, terms, which), share)


def new_work(centres: CodedCentres, n_queries: int = 1) -> Work:
    n_axes, n_padded = centres.points.shape[1], len(centres.codes.terms) * PANEL_ROWS
    return Work(
        aligned((1, n_axes), np.float32),
        aligned((1, n_axes), np.int8)[0],
        aligned((1, 4 * n_axes), np.int8)[0],
        aligned((2, PANEL_ROWS), np.float32),
        aligned((n_queries, n_padded), np.float32, np.empty),
        np.empty(n_queries),
        np.empty(n_queries),
        np.empty(n_queries, np.int64),
    )


def nearest_centres(centres: CodedCentres, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each turned point's nearest centre, and its squared distance."""
    homes, squares = np.empty(len(points), np.int64), np.empty(len(points))
    find_nearest_centres(centres, points, new_work(centres), homes, squares)
    return homes, squares


def nanoseconds_to_scan(n_rows: float, n_axes: int) -> float:
    """Roughly, for one query and codes that are in the cache."""
    return n_rows * (n_axes + 128) / 24 / PANEL_ROWS


def encode(rows: np.ndarray, space: FilterSpace, order: np.ndarray, n_jobs: int | None) -> Codes:
    """The centres are fitted to the first rows in an order. Each cell's rows keep that order."""
    n_rows, n_axes, n_cells = len(rows), count_axes(space), count_cells(len(rows)) // 2
    # The space's centre is a median, and so holds values of rows that may later be removed.
    steps = np.where(space.scale > 0, _ORIGIN_STEPS * space.scale, np.inf)
    space = replace(space, centre=np.round(space.centre * _ORIGIN_STEPS * space.scale) / steps)
    flips = np.random.default_rng(0).random(n_axes) < 0.5
    rotation, sample = rotation_of(flips), order[: SAMPLE_ROWS_PER_CELL * n_cells]
    points = np.empty((len(sample), n_axes), np.float32)

    def read(start: int, stop: int) -> None:
        points[start:stop] = turned(rotation, space.embed(rows, sample[start:stop]))

    parallel_for(read, len(sample), 3 * n_axes, n_jobs, largest=PIECE // n_axes)
    centres = _k_means(points, n_cells, n_jobs)
    codes, terms = np.empty((n_rows, 1, n_axes // 8), np.uint8), np.empty((n_rows, 3), "f4")
    homes = np.empty(n_rows, np.int16)

    def code(start: int, stop: int) -> None:
        some = slice(start, stop)
        points = turned(rotation, space.embed(rows, np.arange(start, stop)))
        homes[some] = found = nearest_centres(centres, points)[0]
        codes[some], terms[some] = _code_residuals(points, centres.points, found, 1)

    each = 4 * n_axes + nanoseconds_to_scan(_CENTRE_BITS * n_cells, n_axes)
    parallel_for(code, n_rows, each, n_jobs, largest=PIECE // n_axes)
    by_cell, sizes = order[np.argsort(homes[order], kind="stable")], np.bincount(homes)
    used = np.flatnonzero(sizes)
    cells = centres.points[used], sizes[used], by_cell
    return Codes(space.centre, space.unit, flips, *cells, codes[by_cell], terms[by_cell])


def _k_means(sample: np.ndarray, n_cells: int, n_jobs: int | None) -> CodedCentres:
    centres, homes = coded_centres(sample[:n_cells]), np.empty(len(sample), np.int64)

    def assign(start: int, stop: int) -> None:
        homes[start:stop] = nearest_centres(centres, sample[start:stop])[0]

    each = nanoseconds_to_scan(_CENTRE_BITS * n_cells, sample.shape[1])
    for _ in range(ROUNDS):
        parallel_for(assign, len(sample), each, n_jobs)
        sizes = np.bincount(homes)
        shares = (1 / sizes[homes]).astype(np.float32)
        means = sparse.csc_array((shares, homes, np.arange(len(homes) + 1))) @ sample
        centres = coded_centres(means[sizes >= _FEWEST_IN_CELL])
    return centres
