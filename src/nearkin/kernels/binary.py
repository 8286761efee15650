"""Hamming and Jaccard search on rows packed 64 columns to a word.

A value is a small whole-number code, and *plane* b of a row holds bit b of each of its codes. Two
rows differ in the columns where any plane differs. Counting has no rounding error, so a row's
lower bound is its distance.
"""

import numpy as np

from nearkin.kernels.distance import JACCARD, Formula, read_point
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.lower_bounds import STRIP, rerank_by_bounds
from nearkin.kernels.rows import Rows

_PAIRS, _NIBBLES, _BYTES, _ONES = (np.uint64(2**64 // n) for n in (3, 5, 17, 255))


@kernel
def search_bits(
    formula: Formula,
    rows: Rows,
    planes: np.ndarray,
    queries: Rows,
    query_planes: np.ndarray,
    start: int,
    stop: int,
    heaps: Heaps,
    lowest: Heaps,
    lower_bounds: np.ndarray,
    strips: np.ndarray,
    points: np.ndarray,
) -> None:
    """Answer queries ``start:stop``.

    ``planes`` has shape (n_words, n_planes, n_rows). ``query_planes`` has (n_queries, n_words,
    n_planes + 1): its last plane marks the values that have no code. The rest is scratch space:
    ``lowest`` for `keep_lowest`, ``lower_bounds`` (n_rows,), ``strips`` (3, STRIP), ``points`` (2,
    n_features).
    """
    for query in range(start, stop):
        for first in range(0, len(lower_bounds), STRIP):
            strip = lower_bounds[first : first + STRIP]
            _count(formula, planes, first, query_planes[query], points.shape[1], strips, strip)
        read_point(formula, queries, query, points[0])
        rerank_by_bounds(formula, rows, lower_bounds, heaps, query, lowest, points)


@routine
def _count(
    formula: Formula,
    planes: np.ndarray,
    first: int,
    query: np.ndarray,
    n_features: int,
    strips: np.ndarray,
    lower_bounds: np.ndarray,
) -> None:
    """The distances of the rows from ``first`` on. Inner loops run over rows, as vectors."""
    n, n_planes = len(lower_bounds), planes.shape[1]
    differing, different, counted = strips[0], strips[1], strips[2]
    different[:] = 0
    counted[:] = 0 if formula.kind == JACCARD else n_features
    for word in range(len(planes)):
        if formula.kind == JACCARD:
            own, theirs = query[word, 0], planes[word, 0, first : first + n]
            for i in range(n):
                different[i] += _count_ones(own ^ theirs[i])
                counted[i] += _count_ones(own | theirs[i])
            continue
        differing[:] = query[word, n_planes]
        for plane in range(n_planes):
            own, theirs = query[word, plane], planes[word, plane, first : first + n]
            for i in range(n):
                differing[i] |= own ^ theirs[i]
        for i in range(n):
            different[i] += _count_ones(differing[i])
    for i in range(n):
        lower_bounds[i] = float(different[i]) / max(float(counted[i]), 1.0)


@inlined
def _count_ones(word: np.uint64) -> np.uint64:
    """LLVM knows this sideways addition, and uses the CPU's instruction if it has one."""
    word = word - ((word >> np.uint64(1)) & _PAIRS)
    word = (word & _NIBBLES) + ((word >> np.uint64(2)) & _NIBBLES)
    word = (word + (word >> np.uint64(4))) & _BYTES
    return (word * _ONES) >> np.uint64(56)
