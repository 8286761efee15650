"""A `Booster`. Kernels trust their arguments, so every position in it is checked here.

``fields``, ``edges``, ``starts``, ``code_bins``   its `Features`
``splits``, ``masks``, ``leaves``                  its `Trees`
"""

import numpy as np

from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.packing.stored import Stored, require
from nearkin.auto.spaces.boosting import DEPTH, MOST_MARGINS
from nearkin.auto.spaces.margins import Booster
from nearkin.kernels.booster import N_BINS, Features, Trees

_LARGEST_LEAF = 1e6


def write(stored: Stored, booster: Booster) -> None:
    stored.put("booster", booster.features._asdict() | booster.trees._asdict())


def read(stored: Stored, encoding: Encoding) -> Booster:
    features = _read_features(stored, encoding)
    splits = _positions(stored, "splits", len(features.fields), None, DEPTH)
    masks = stored.take("booster.masks", "u", *splits.shape)
    leaves = stored.take("booster.leaves", "f", len(splits), None, 1 << DEPTH)
    require(0 < leaves.shape[1] <= MOST_MARGINS, "booster.leaves")
    require(np.abs(leaves).max() <= _LARGEST_LEAF, "booster.leaves")
    return Booster(features, Trees(splits, _own(masks, np.uint64), _own(leaves, np.float32)))


def _read_features(stored: Stored, encoding: Encoding) -> Features:
    fields = _positions(stored, "fields", len(encoding.fields), None)
    edges = _own(stored.take("booster.edges", "f", len(fields), N_BINS - 1), np.float64)
    require((edges[:, 1:] >= edges[:, :-1]).all(), "booster.edges")
    code_bins = _positions(stored, "code_bins", N_BINS, None).astype(np.uint8)
    starts = _positions(stored, "starts", len(code_bins) + 1, len(fields) + 1)
    lengths = np.diff(starts)
    fit = np.where(encoding.kinds[fields] == "code", lengths > 1, lengths == 1)
    require(fit.all() and starts[0] == 0 and starts[-1] == len(code_bins), "booster.starts")
    return Features(fields, edges, starts, code_bins)


def _positions(stored: Stored, name: str, limit: int, *shape: int | None) -> np.ndarray:
    array = stored.take(f"booster.{name}", "iu", *shape)
    require(array.size and array.min() >= 0 and array.max() < limit, f"booster.{name}")
    return _own(array, np.int64)


def _own(array: np.ndarray, dtype: type) -> np.ndarray:
    """A copy in the one type and layout that the kernels are compiled for."""
    return np.array(array, dtype, order="C")
