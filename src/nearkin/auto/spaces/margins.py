"""The coordinates that boosted trees add to a space."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.kernels.booster import Features, Trees, add_changes, add_margins, find_bins
from nearkin.kernels.jit import with_fixed_types
from nearkin.threads import parallel_for

#: The rows that go through all trees together: few enough to stay in the cache.
_PIECE = 1024
_find_bins = with_fixed_types(find_bins)
_add_margins = with_fixed_types(add_margins)


class Booster(NamedTuple):
    features: Features
    trees: Trees

    @property
    def n_trees(self) -> int:
        return len(self.trees.splits)


@dataclass(frozen=True)
class Margins:
    """``scale`` times the sum of the boosters' margins, which are values or log odds."""

    boosters: tuple[Booster, ...]
    scale: float = 1.0

    @property
    def n_dimensions(self) -> int:
        return self.boosters[0].trees.leaves.shape[1]

    @property
    def nanoseconds_per_row(self) -> int:
        return sum(booster.n_trees for booster in self.boosters) * (self.n_dimensions + 1)

    def values(self, cells: np.ndarray) -> np.ndarray:
        """Of shape (n_rows, n_dimensions)."""
        cells = np.ascontiguousarray(cells)
        margins, leaf = np.zeros((self.n_dimensions, len(cells))), np.zeros(len(cells), np.uint8)
        for features, trees in self.boosters:
            _add_margins(trees, bins_of(features, cells), leaf, margins)
        return margins.T * self.scale

    def split_changes(
        self, cells: np.ndarray, others: np.ndarray, slopes: np.ndarray
    ) -> np.ndarray:
        """Each field's part of ``slopes`` . (values(cells) - values(others)).

        The result is shaped like ``cells``. A field on which two rows agree has no part.
        """
        parts = np.zeros(cells.shape)

        def split_piece(start: int, stop: int) -> None:
            pairs, own = np.vstack([others[start:stop], cells[start:stop]]), parts[start:stop]
            own_slopes = np.ascontiguousarray(slopes[start:stop].T * self.scale)
            leaf = np.zeros(len(pairs), np.uint8)
            for features, trees in self.boosters:
                changes = np.zeros((len(features.fields), stop - start))
                add_changes(trees, bins_of(features, pairs), own_slopes, leaf, changes)
                np.add.at(own.T, features.fields, changes)

        parallel_for(split_piece, len(cells), 6 * self.nanoseconds_per_row, 1, largest=_PIECE)
        return parts


def bins_of(features: Features, cells: np.ndarray) -> np.ndarray:
    """Of shape (n_features, n_rows)."""
    bins = np.empty((len(features.fields), len(cells)), np.uint8)
    _find_bins(features, np.ascontiguousarray(cells, np.float64), bins)
    return bins
