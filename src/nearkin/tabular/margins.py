"""The coordinates that boosted trees add to a space."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.columns import Encoding
from nearkin.kernels.booster import N_BINS, Features, Trees, add_changes, add_margins, find_bins
from nearkin.kernels.jit import with_fixed_types
from nearkin.threads import parallel_for

#: The rows that go through all trees together: few enough to stay in the cache.
_PIECE = 1024
#: Far above any leaf and any scale that a fit gives, and low enough that no distance overflows.
_LARGEST_LEAF, _LARGEST_SCALE = 1e6, 1e50
_find_bins = with_fixed_types(find_bins)
_add_margins = with_fixed_types(add_margins)


class Booster(NamedTuple):
    features: Features
    trees: Trees

    @property
    def n_trees(self) -> int:
        return len(self.trees.splits)

    def fits(self, encoding: Encoding) -> bool:
        """Whether every position in it is valid. The kernels trust their arguments."""
        (fields, edges, starts, code_bins), (splits, _, leaves) = self
        n_codes = np.diff(starts)
        return bool(
            _are_below(fields, len(encoding.kinds))
            and _are_below(splits, len(fields))
            and _are_below(code_bins, N_BINS)
            and len(edges) == len(n_codes) == len(fields)
            and (edges[:, 1:] >= edges[:, :-1]).all()
            and (starts[0], starts[-1]) == (0, len(code_bins))
            and np.where(encoding.kinds[fields] == "code", n_codes > 1, n_codes == 1).all()
            and np.abs(leaves).max() <= _LARGEST_LEAF
        )

    def forgetting(self, vacant: dict[int, np.ndarray]) -> "Booster":
        """With these codes of each field in the bin of the unknown ones."""
        fields, _, starts, code_bins = features = self.features
        code_bins = code_bins.copy()
        for field, bins in zip(fields.tolist(), np.split(code_bins, starts[1:-1]), strict=True):
            if field in vacant:
                bins[vacant[field][vacant[field] < len(bins)]] = bins[-1]
        return self._replace(features=features._replace(code_bins=code_bins))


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

    def fits(self, encoding: Encoding) -> bool:
        are_alike = len({booster.trees.leaves.shape for booster in self.boosters}) == 1
        have_scale = 0 <= self.scale <= _LARGEST_SCALE
        return are_alike and have_scale and all(each.fits(encoding) for each in self.boosters)

    def forgetting(self, vacant: dict[int, np.ndarray]) -> "Margins":
        return replace(self, boosters=tuple(each.forgetting(vacant) for each in self.boosters))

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
            pairs, piece = np.vstack([others[start:stop], cells[start:stop]]), parts[start:stop]
            piece_slopes = np.ascontiguousarray(slopes[start:stop].T * self.scale)
            leaf = np.zeros(len(pairs), np.uint8)
            for features, trees in self.boosters:
                changes = np.zeros((len(features.fields), stop - start))
                add_changes(trees, bins_of(features, pairs), piece_slopes, leaf, changes)
                np.add.at(piece.T, features.fields, changes)

        parallel_for(split_piece, len(cells), 6 * self.nanoseconds_per_row, 1, largest=_PIECE)
        return parts


def bins_of(features: Features, cells: np.ndarray) -> np.ndarray:
    """Of shape (n_features, n_rows)."""
    bins = np.empty((len(features.fields), len(cells)), np.uint8)
    _find_bins(features, np.ascontiguousarray(cells, np.float64), bins)
    return bins


def _are_below(positions: np.ndarray, limit: int) -> bool:
    return positions.size > 0 and 0 <= positions.min() <= positions.max() < limit
