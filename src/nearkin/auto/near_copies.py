"""Finding rows that lie far closer to each other than to the rest, among distinct rows."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from nearkin.auto.groupings import FEWEST_COPIES, FEWEST_GROUPS, are_kinds, joined
from nearkin.auto.measurements import Nearest

#: Gaps are counted at each of these chances. Few wide ones are evidence, and so are many narrow.
_LEVELS = (1e-4, 1e-3, 1e-2, 5e-2)
#: How unlikely that count must be, even if gaps were half as common again as the theory says.
_SIGNIFICANCE, _ALLOWANCE = 1e-4, 1.5
#: In many dimensions distances bunch, so a narrower gap than this can surprise without mattering.
_NARROWEST_GAP = 1.3


class _Gaps(NamedTuple):
    """The most surprising gap among each row's neighbours."""

    n_inside: np.ndarray  # the neighbours before it
    radius: np.ndarray  # the distance of the last of those
    chance: np.ndarray  # of so wide a gap


def find_near_copies(
    sample: Nearest, targets: np.ndarray | None, n_jobs: int | None
) -> np.ndarray | None:
    """A group for each row of the sample's table, or None if the sample shows no near copies."""
    gaps = _find_gaps(sample)
    found = _clear_gaps(gaps, len(sample.table))
    if found is None or (targets is not None and not _give_away(gaps, sample, targets)):
        return None
    radius = float(np.quantile(gaps.radius[found], 0.9))
    largest = 2 * int(np.quantile(gaps.n_inside[found], 0.9) + 1)
    if len(sample.rows) == len(sample.table):
        return _link(sample, gaps, radius, largest)
    near = sample.table.nearest(len(sample.table), min(largest, sample.rows.shape[1]), n_jobs)
    return _link(near, _find_gaps(near, _dimensions(sample)), radius, largest)


def _dimensions(near: Nearest) -> float:
    """How many dimensions the rows fill, from how the distance grows with the neighbour's rank."""
    k = near.rows.shape[1]
    growth = np.median(np.log(near.distances[:, -1] / near.distances[:, k // 2]))
    return float(max(np.log(k / (k // 2 + 1)) / max(growth, 1e-9), 1))


def _find_gaps(near: Nearest, dimensions: float | None = None) -> _Gaps:
    """Among rows scattered in m dimensions, (d[j] / d[j + 1]) ** (m j) is uniform from 0 to 1."""
    widths = np.diff(np.log(near.distances), axis=1)
    j = np.arange(1, widths.shape[1] + 1)
    # Close to a row, there are no more dimensions than columns in which its neighbours differ.
    m = np.minimum(dimensions or _dimensions(near), near.n_differing[:, :-1])
    surprise = np.where(widths < np.log(_NARROWEST_GAP), 0, m * j * widths - np.log(j * (j + 1)))
    rows, last = np.arange(len(widths)), surprise.argmax(axis=1)
    return _Gaps(last + 1, near.distances[rows, last], np.exp(-surprise[rows, last]))


def _clear_gaps(gaps: _Gaps, n_rows: int) -> np.ndarray | None:
    """The rows with a gap, if they are far more than by chance and their groups are small."""
    n_sampled = len(gaps.chance)
    for level in _LEVELS:
        found = np.flatnonzero(gaps.chance < level)
        sizes = gaps.n_inside[found] + 1
        n_groups = (1 / _n_sampled_together(sizes, n_sampled / n_rows)).sum()
        if (
            len(found) >= FEWEST_COPIES * n_sampled
            and n_groups >= FEWEST_GROUPS
            and stats.poisson.sf(n_groups - 1, _ALLOWANCE * level * n_sampled) < _SIGNIFICANCE
            and not are_kinds(sizes, n_rows / np.median(sizes))
        ):
            return found
    return None


def _give_away(gaps: _Gaps, near: Nearest, targets: np.ndarray) -> bool:
    """Whether the nearest row before a gap tells the target better than those after it."""
    rows = np.flatnonzero(gaps.chance < _LEVELS[-1])
    sizes, listed = gaps.n_inside[rows] + 1, near.rows[rows]
    beyond = np.minimum(sizes[:, None] - 1 + np.arange(8), listed.shape[1] - 1)
    others = targets[np.c_[listed[:, 0], np.take_along_axis(listed, beyond, axis=1)]]
    errors = np.abs(others - targets[rows, None])
    if targets.dtype.kind == "i":
        if np.median(np.bincount(targets)[targets[rows]] / sizes) < 2:
            return False  # the groups are the classes
        errors = np.sign(errors)
    gains = errors[:, 1:].mean(axis=1) - errors[:, 0]
    variance = (_n_sampled_together(sizes, len(near.rows) / len(targets)) * gains**2).sum()
    return bool(gains.sum() > 1.5 * np.sqrt(variance))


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
