"""Hamming and Jaccard search on rows packed 64 columns to a word.

A value is a small whole-number code, and *plane* b of a row holds bit b of each of its codes. Two
rows differ in the columns where any plane differs. Counting has no rounding error, so the counts
give the very distance that `distance` would, and nothing is reranked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nearkin.kernels.heaps import Heaps, current_bound, finish, offer
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.vectors import (
    DOUBLE_LANES,
    Vector,
    call,
    lanes_not_above,
    load,
    lowest_lane,
    splat,
    store,
    zeros_like,
)

#: Panels are visited in blocks that stay in the nearest cache while all the queries pass over them.
_BLOCK_WORDS = 3 << 10


@kernel
def search_bits(
    panels: np.ndarray,
    n_rows: int,
    stride: int,
    n_features: int,
    queries: np.ndarray,
    start: int,
    stop: int,
    heaps: Heaps,
    counts: np.ndarray,
) -> None:
    """Answer queries ``start:stop``: under Hamming, or under Jaccard if ``n_features`` is 0.

    A panel holds (n_words, n_planes, DOUBLE_LANES) words, and position i among the panels stands
    for row ``i * stride % n_rows``. ``queries`` has shape (n_queries, n_words, n_planes + 1): its
    last plane marks the values that have no code. ``counts`` (2, DOUBLE_LANES) is scratch space.
    """
    block = max(_BLOCK_WORDS // panels.shape[1], 1)
    for first in range(0, len(panels), block):
        for query in range(start, stop):
            panel, last = first, min(first + block, len(panels))
            while panel < last:
                words, bound = queries[query], _widened_bound(heaps, query)
                panel, lanes = _find_lanes(panels, panel, last, words, n_features, bound, counts)
                while lanes:
                    lane = lowest_lane(lanes)
                    lanes &= lanes - 1
                    position = panel * DOUBLE_LANES + lane
                    if position < n_rows:
                        distance = counts[0, lane] / max(counts[1, lane], 1.0)
                        offer(heaps, query, distance, position * stride % n_rows)
                panel += 1
    for query in range(start, stop):
        finish(heaps, query)


@routine
def _find_lanes(
    panels: np.ndarray,
    start: int,
    stop: int,
    words: np.ndarray,
    n_features: int,
    bound: float,
    counts: np.ndarray,
) -> tuple[int, int]:
    """The first panel with lanes within the bound, and those. Its distances go in ``counts``."""
    if n_features and words.shape[1] == 2:
        start = _skip_far(panels, start, stop, words, bound * n_features)
    for panel in range(start, stop):
        if n_features:
            different = _count_different(panels, panel, words)
            counted = zeros_like(counts) + n_features
        else:
            different, counted = _count_sets(panels, panel, words)
        lanes = lanes_not_above(different, counted * bound)
        if lanes:
            store(counts, 0, 0, different)
            store(counts, 1, 0, counted)
            return panel, lanes
    return stop, 0


@routine
def _skip_far(panels: np.ndarray, start: int, stop: int, words: np.ndarray, most: float) -> int:
    """For one plane, where looping over a single panel would take longer than the counting."""
    first = start
    while first + 4 <= stop:
        four = panels[np.uintp(first) :]
        a = b = c = d = zeros_like(panels)
        for word in range(len(words)):
            own, uncoded, at = words[word, 0], words[word, 1], word * DOUBLE_LANES
            a = _add_ones(a, load(four, 0, at) ^ own | uncoded)
            b = _add_ones(b, load(four, 1, at) ^ own | uncoded)
            c = _add_ones(c, load(four, 2, at) ^ own | uncoded)
            d = _add_ones(d, load(four, 3, at) ^ own | uncoded)
        least = min(min(_as_floats(a), _as_floats(b)), min(_as_floats(c), _as_floats(d)))
        if lanes_not_above(least, most):
            break
        first += 4
    return first


@inlined
def _widened_bound(heaps: Heaps, query: int) -> float:
    """Allows for the rounding of a product, where the distance has that of a quotient."""
    return current_bound(heaps, query) * (1 + 1e-15)


@inlined
def _count_different(panels: np.ndarray, panel: int, words: np.ndarray) -> Any:
    total, n_planes = zeros_like(panels), words.shape[1] - 1
    for word in range(len(words)):
        differing = zeros_like(panels) | words[word, n_planes]
        for plane in range(n_planes):
            theirs = load(panels, panel, (word * n_planes + plane) * DOUBLE_LANES)
            differing = differing | (theirs ^ words[word, plane])
        total = _add_ones(total, differing)
    return _as_floats(total)


@inlined
def _count_sets(panels: np.ndarray, panel: int, words: np.ndarray) -> tuple[Any, Any]:
    """The columns that one row has, and those that either has."""
    one = either = zeros_like(panels)
    for word in range(len(words)):
        theirs = load(panels, panel, word * DOUBLE_LANES)
        one = _add_ones(one, theirs ^ words[word, 0])
        either = _add_ones(either, theirs | words[word, 0])
    return _as_floats(one), _as_floats(either)


@intrinsic
def _add_ones(_: Any, total: Any, words: Any) -> Any:
    """Add to each lane the number of bits that are set in its word."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        ones = call(builder, f"ctpop.v{DOUBLE_LANES}i64", arguments[1].type, arguments[1])
        return builder.add(arguments[0], ones)

    return total(total, words), emit


@intrinsic
def _as_floats(_: Any, counts: Any) -> Any:
    """A count in the lowest bits of 2^52 adds itself to it. Few CPUs can convert 64-bit lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        offset = splat(builder, ir.DoubleType()(2.0**52), DOUBLE_LANES)
        bits = builder.or_(arguments[0], builder.bitcast(offset, arguments[0].type))
        return builder.fsub(builder.bitcast(bits, offset.type), offset)

    return Vector(types.float64)(counts), emit
