"""Cutting fields into the bins on which a booster splits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.kernels.booster import N_BINS, NO_EDGE, Features
from nearkin.spaces.learning import level_means
from nearkin.tabular import bins_of
from nearkin.training import Problem, medians

#: The edges come from at most this many rows.
_SAMPLE_ROWS = 20_000
#: The classes by whose shares a category of many levels is described.
_MOST_MEANS = 4
#: Few enough rows to stay in the cache while they are binned.
_ROWS_PER_PIECE = 4096


class Binned(NamedTuple):
    features: Features
    bins: np.ndarray  # (n_features, n_rows)
    sizes: np.ndarray  # the bins that each feature has
    unordered: np.ndarray  # which features' bins are a category's levels


class _Feature(NamedTuple):
    field: int
    edges: np.ndarray
    code_bins: np.ndarray
    size: int
    unordered: bool = False
    training_bins: np.ndarray | None = None  # if they are not those that a new row would get


def bin_rows(
    problem: Problem,
    fields: np.ndarray,
    known: np.ndarray,
    n_training: int,
    asked: np.ndarray,
    phase: float,
) -> Binned:
    """Learn features from the ``known`` rows. Bin the first ``n_training``, and then ``asked``.

    ``phase``, between 0 and 1, shifts the quantiles, so that several boosters cut in other places.
    """
    found: list[_Feature] = []
    for field in fields.tolist():
        if problem.encoding.kinds[field] == "code":
            found += _of_category(problem, field, known, n_training, phase)
        else:
            found.append(_of_number(field, problem.cells[known[:_SAMPLE_ROWS], field], phase))
    edges = np.full((len(found), N_BINS - 1), NO_EDGE)
    for padded, feature in zip(edges, found, strict=True):
        padded[: len(feature.edges)] = feature.edges
    features = Features(
        np.array([feature.field for feature in found], np.int64),
        edges,
        np.cumsum([0, *(len(feature.code_bins) for feature in found)], dtype=np.int64),
        np.concatenate([feature.code_bins for feature in found]).astype(np.uint8),
    )
    rows = np.r_[known[:n_training], asked]
    pieces = np.array_split(rows, len(rows) // _ROWS_PER_PIECE + 1)
    bins = np.hstack([bins_of(features, problem.cells[piece]) for piece in pieces])
    for of_rows, feature in zip(bins, found, strict=True):
        if feature.training_bins is not None:
            of_rows[:n_training] = feature.training_bins
    sizes = np.array([feature.size for feature in found], np.int64)
    return Binned(features, bins, sizes, np.array([feature.unordered for feature in found]))


def _of_number(field: int, values: np.ndarray, phase: float) -> _Feature:
    """A missing value has the last bin, or the median's if there is none to learn from."""
    is_missing = np.isnan(values)
    edges = _edges(values[~is_missing], phase)
    median = medians(values[:, None])
    missing = len(edges) + 1 if is_missing.any() else np.searchsorted(edges, median[0])
    return _Feature(field, edges, np.array([missing]), len(edges) + 2)


def _of_category(
    problem: Problem, field: int, known: np.ndarray, n_training: int, phase: float
) -> Iterator[_Feature]:
    """A bin for each of the commonest levels. If there are more, also bins of the levels' means."""
    n_levels, no_edges = len(problem.encoding.category_of(field).levels), np.empty(0)
    size = min(n_levels + 1, N_BINS)
    yield _Feature(field, no_edges, np.arange(size), size, unordered=True)
    if n_levels >= N_BINS:
        table, held_out = level_means(problem, field, known, _MOST_MEANS, n_training)
        for means, of_rows in zip(table.T, held_out.T, strict=True):
            edges = _edges(of_rows[:_SAMPLE_ROWS], phase)
            code_bins, row_bins = np.searchsorted(edges, means), np.searchsorted(edges, of_rows)
            yield _Feature(field, no_edges, code_bins, len(edges) + 2, training_bins=row_bins)


def _edges(values: np.ndarray, phase: float) -> np.ndarray:
    """Midpoints between distinct values, few enough to leave a bin for missing ones."""
    distinct, counts = np.unique(values, return_counts=True)
    midpoints = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) < N_BINS:
        return midpoints
    # Half by rows and half by distinct values, so that a common value wastes few bins.
    below = np.cumsum(counts + len(values) / len(distinct))[:-1] / (2 * len(values))
    places = np.searchsorted(below, (np.arange(N_BINS - 2) + phase) / (N_BINS - 2))
    return midpoints[np.unique(np.minimum(places, len(midpoints) - 1))]
