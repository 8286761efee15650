"""Finding rows that lie far closer to each other than to the rest, among distinct rows."""

from typing import NamedTuple

import numpy as np
from scipy import special

from nearkin.training.groupings import (
    FEWEST_COPIES,
    FEWEST_GROUPS,
    N_COMPARED,
    are_classes,
    are_recurring,
    joined,
    mean_errors,
)
from nearkin.training.measurements import Nearest

#: The rows are counted whose gap is less likely than each of these. A few wide gaps are evidence of
#: copies, and so are many narrow ones.
_LEVELS = (1e-4, 1e-3, 1e-2, 5e-2)
#: How unlikely that count must be, even if gaps were half as common again as the theory says.
_SIGNIFICANCE, _ALLOWANCE = 1e-4, 1.5
#: In many dimensions distances bunch, so a narrower gap than this can surprise without mattering.
_NARROWEST_GAP, _WIDE_GAP = 1.3, 5.0
#: Counts of differing columns rise in whole steps, which leave small gaps everywhere.
_NARROWEST_COUNTED_GAP = 2.1
#: Gaps are more than a real table's unevenness if the first share of rows has one, or the second
#: share a wide one.
_MOST_ROWS, _MANY_ROWS = 0.45, 0.15
#: A copy's target is off by less than this share of what other neighbours' are.
_SAME_TARGET = 0.1
#: In standard deviations: rows that are farther apart are not duplicates, however alone they are.
_CLOSE = 0.1


class _Gaps(NamedTuple):
    """The most surprising gap among each row's neighbours."""

    n_inside: np.ndarray  # the neighbours before it
    radius: np.ndarray  # the distance of the last of those
    chance: np.ndarray  # of so wide a gap
    is_wide: np.ndarray


def find_near_copies(
    sample: Nearest, targets: np.ndarray | None, n_jobs: int | None
) -> np.ndarray | None:
    """A group for each row of the sample's table, or None if the sample shows no near copies."""
    dimensions = _dimensions(sample)
    gaps = _find_gaps(sample, dimensions)
    found = _clear_gaps(gaps, len(sample.table), targets)
    if found is None or not _are_copies(found, gaps, sample, targets):
        return None
    size = int(np.quantile(gaps.n_inside[found], 0.7) + 1)
    has_gap = gaps.chance < _LEVELS[-1]
    # Where most rows are copied, the clearest gaps are only those of the tightest groups.
    typical = np.flatnonzero(has_gap) if has_gap.mean() > _MOST_ROWS else found
    radius = float(np.quantile(gaps.radius[typical[gaps.n_inside[typical] < size]], 0.9))
    largest = 2 * size
    near = sample.of_all_rows(largest, n_jobs)
    return _link(near, _find_gaps(near, dimensions), radius, largest)


def clear_copies(near: Nearest) -> np.ndarray:
    """Groups of the few rows that lie too close for chance, even in the whole table."""
    gaps = _find_gaps(near, _dimensions(near))
    is_clear = gaps.is_wide & (gaps.chance < _LEVELS[2] / len(near.rows)) & (gaps.radius < _CLOSE)
    rows = np.flatnonzero(is_clear)
    return joined(rows, near.rows[rows, gaps.n_inside[rows] - 1], len(near.rows))


def _dimensions(near: Nearest) -> float:
    """How many dimensions the rows fill, from how the distance grows with the neighbour's rank."""
    if near.counts_columns:
        return len(near.table.is_code)
    k = near.rows.shape[1]
    growth = np.median(np.log(near.distances[:, -1] / near.distances[:, k // 2]))
    return float(max(np.log(k / (k // 2 + 1)) / max(growth, 1e-9), 1))


def _find_gaps(near: Nearest, dimensions: float) -> _Gaps:
    """Among rows scattered in m dimensions, (d[j] / d[j + 1]) ** (m j) is uniform from 0 to 1."""
    widths = np.diff(np.log(near.distances), axis=1)
    j = np.arange(1, widths.shape[1] + 1)
    if near.counts_columns:
        m, narrowest = np.array(dimensions), _NARROWEST_COUNTED_GAP
    else:  # close to a row, there are no more dimensions than columns in which others differ
        m, narrowest = np.minimum(dimensions, near.n_differing[:, :-1]), _NARROWEST_GAP
    surprise = np.where(widths < np.log(narrowest), 0, m * j * widths - np.log(j * (j + 1)))
    last = np.arange(len(widths)), surprise.argmax(axis=1)
    chance = np.exp(-surprise[last])
    is_wide = (chance < _LEVELS[-1]) & (widths[last] > np.log(_WIDE_GAP))
    return _Gaps(last[1] + 1, near.distances[last], chance, is_wide)


def _clear_gaps(gaps: _Gaps, n_rows: int, targets: np.ndarray | None) -> np.ndarray | None:
    """The rows with a gap, if they are far more than by chance and their groups are small."""
    n_sampled = len(gaps.chance)
    for level in _LEVELS:
        found = np.flatnonzero(gaps.chance < level)
        sizes = gaps.n_inside[found] + 1
        n_groups = (1 / _n_sampled_together(sizes, n_sampled / n_rows)).sum()
        if (
            len(found) >= FEWEST_COPIES * n_sampled
            and n_groups >= FEWEST_GROUPS
            and special.pdtrc(np.floor(n_groups - 1), _ALLOWANCE * level * n_sampled)
            < _SIGNIFICANCE
        ):
            are_small = not are_recurring(sizes, n_rows / np.median(sizes))
            return found if are_small or _is_oversampled(gaps, targets) else None
    return None


def _is_oversampled(gaps: _Gaps, targets: np.ndarray | None) -> bool:
    """Whether nearly all rows of one class lie in groups, and hardly any of another."""
    if targets is None or targets.dtype.kind != "i":
        return False
    classes = targets[: len(gaps.chance)]
    sizes = np.bincount(classes)
    shares = (np.bincount(classes, gaps.chance < _LEVELS[0]) / np.maximum(sizes, 1))[sizes >= 50]
    return bool(len(shares) and shares.max() > 0.85 and shares.min() < 0.05)


def _are_copies(found: np.ndarray, gaps: _Gaps, near: Nearest, targets: np.ndarray | None) -> bool:
    """Whether the gaps are more than the uneven texture that real tables have.

    They are if most rows have one, or many a wide one, or if the rows inside share their target.
    """
    has_gap = gaps.chance < _LEVELS[-1]
    are_usual = has_gap.mean() > _MOST_ROWS or gaps.is_wide.mean() > _MANY_ROWS
    if near.counts_columns and has_gap.mean() <= _MOST_ROWS:
        return False  # in a coarse table, some rows are this alike by chance
    if targets is None:
        return bool(are_usual or gaps.is_wide[found].mean() > 0.5)
    rows = np.flatnonzero(has_gap)
    sizes, listed = gaps.n_inside[rows] + 1, near.rows[rows]
    if are_classes(targets, rows, sizes):
        return False
    beyond = np.minimum(sizes[:, None] - 1 + np.arange(N_COMPARED), listed.shape[1] - 1)
    inside = mean_errors(targets[rows], targets[listed[:, :1]])
    outside = mean_errors(targets[rows], targets[np.take_along_axis(listed, beyond, axis=1)])
    gains = outside - inside
    variance = (_n_sampled_together(sizes, len(near.rows) / len(targets)) * gains**2).sum()
    is_found = np.isin(rows, found)
    share_target = inside[is_found].sum() < _SAME_TARGET * outside[is_found].sum()
    return bool(gains.sum() > 1.5 * np.sqrt(variance) and (are_usual or share_target))


def _n_sampled_together(sizes: np.ndarray, sampled_share: float) -> np.ndarray:
    """How many rows of a sampled row's group are in the sample, to count as one observation."""
    return 1 + (sizes - 1) * sampled_share


def _link(near: Nearest, gaps: _Gaps, radius: float, largest: int) -> np.ndarray:
    """Join the rows before a gap, given how far apart and how many the clearest copies are."""
    has_gap = (gaps.chance < _LEVELS[-1]) & (gaps.radius <= 3 * radius) & (gaps.n_inside < largest)
    is_link = near.distances <= np.where(has_gap, gaps.radius, 0)[:, None]
    if has_gap.mean() > 1 / 3:  # then the other rows have copies too, in crowded places
        is_link |= near.distances <= 1.25 * radius
    rows, places = np.nonzero(is_link)
    others, lengths = near.rows[rows, places], near.distances[rows, places]
    while True:  # where links run on from group to group, drop the longest
        groups = joined(rows, others, len(is_link))
        is_chained = (np.bincount(groups) > 2 * largest)[groups[rows]]
        if not is_chained.any():
            return groups
        kept = ~is_chained | (lengths < 0.9 * lengths[is_chained].max())
        rows, others, lengths = rows[kept], others[kept], lengths[kept]
