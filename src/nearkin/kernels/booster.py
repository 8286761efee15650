"""Reading a booster: a sum of oblivious trees over binned features.

A *feature* is a field cut into at most 64 bins, so a split is a feature and a 64-bit mask of the
bins that go right. An oblivious tree makes one split per level, and each sets one bit of the leaf's
number. A margin is a sum of leaves in tree order, so it has the same bits in any batch, on any CPU.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.jit import kernel, routine

#: A split's bins fit the bits of one word.
N_BINS = 64
#: Fills the places of the edges that a feature does not have. No value lies above it.
NO_EDGE = np.finfo(np.float64).max
#: The levels of a tree. A shallower tree has empty masks in its last levels.
DEPTH = 6
#: More classes than this share margins, which bounds the size of a tree.
MOST_MARGINS = 32


class Features(NamedTuple):
    #: (n_features,): the field that each one reads.
    fields: np.ndarray
    #: (n_features, N_BINS - 1), rising: a number's bin is the count of the edges below it.
    edges: np.ndarray
    #: (n_features + 1,): where each feature's part of ``code_bins`` starts.
    starts: np.ndarray
    #: A category has a bin for each code, and a last for all beyond. A number has one, for NaN.
    code_bins: np.ndarray


class Trees(NamedTuple):
    splits: np.ndarray  # (n_trees, depth): the feature of each level
    masks: np.ndarray  # (n_trees, depth)
    leaves: np.ndarray  # (n_trees, n_margins, 2**depth)


@kernel
def find_bins(features: Features, cells: np.ndarray, bins: np.ndarray) -> None:
    """Fill in ``bins`` (n_features, n_rows) from ``cells`` (n_rows, n_fields)."""
    for j in range(len(features.fields)):
        field, edges = features.fields[j], features.edges[j]
        first, last = features.starts[j], features.starts[j + 1] - 1
        for i in range(len(cells)):
            value = cells[i, field]
            if first < last or np.isnan(value):
                place = first + int(value) if 0 <= value < last - first else last
                bins[j, i] = features.code_bins[place]
                continue
            n_below, step = 0, N_BINS // 2
            while step:
                n_below += step * (edges[n_below + step - 1] < value)
                step //= 2
            bins[j, i] = n_below


@kernel
def add_margins(trees: Trees, bins: np.ndarray, leaf: np.ndarray, margins: np.ndarray) -> None:
    """Add each row's leaves to ``margins`` (n_margins, n_rows). ``leaf`` is scratch, per row."""
    for tree in range(len(trees.splits)):
        for level in range(trees.splits.shape[1]):
            descend(bins[trees.splits[tree, level]], trees.masks[tree, level], level, leaf)
        for c in range(len(margins)):
            values, sums = trees.leaves[tree, c], margins[c]
            for i in range(len(leaf)):
                sums[i] += values[leaf[i]]


@kernel
def add_changes(
    trees: Trees, bins: np.ndarray, slopes: np.ndarray, leaf: np.ndarray, changes: np.ndarray
) -> None:
    """Divide among the features the change in ``slopes`` . margins between pairs of rows.

    ``bins`` (n_features, 2 * n_pairs) has the first row of each pair, and then each second row. In
    each tree the first row takes the second's side, one level at a time, and what that changes is
    added to ``changes`` (n_features, n_pairs) for the level's feature.
    """
    n_pairs, depth = changes.shape[1], trees.splits.shape[1]
    for tree in range(len(trees.splits)):
        for level in range(depth):
            descend(bins[trees.splits[tree, level]], trees.masks[tree, level], level, leaf)
        for level in range(depth):
            own, bit = changes[trees.splits[tree, level]], np.uint8(1 << level)
            for c in range(len(slopes)):
                values = trees.leaves[tree, c]
                for i in range(n_pairs):
                    moved = np.uint8(leaf[i] ^ (leaf[i] ^ leaf[n_pairs + i]) & bit)
                    own[i] += slopes[c, i] * (np.float64(values[moved]) - values[leaf[i]])
            for i in range(n_pairs):
                leaf[i] ^= (leaf[i] ^ leaf[n_pairs + i]) & bit


@routine
def descend(bins: np.ndarray, mask: np.uint64, level: int, leaf: np.ndarray) -> None:
    """Set this level's bit in each row's leaf number, and clear the higher ones."""
    bit = 1 << level
    for i in range(len(leaf)):
        leaf[i] = leaf[i] & (bit - 1) | (bit if (mask >> bins[i]) & np.uint64(1) else 0)
