"""The applicability domain: where the training rows lie, so that a row far from them can be told.

A row is *far* if its nearest training row is beyond a threshold, which is set by how the training
rows themselves are spaced; or if one of its values is far outside that column's range, which the
distance misses when the column has little weight; or, given `Tails`, if many are extreme at once.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nearkin.arrays import Floats
from nearkin.core.duplicates import SMALLEST_GROUP
from nearkin.core.model import Model
from nearkin.core.neighbors import Queries
from nearkin.core.search import kneighbors, nearest
from nearkin.core.searcher import Searcher
from nearkin.index import Matrix
from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.locks import built_once
from nearkin.methods.tails import Tails

#: The threshold is this many times a wide spacing. A value may be this many ranges outside one.
_MARGIN = 3
_WIDE_QUANTILE = 0.99
#: A smaller margin is taken only from this many spacings, and only if it is above this.
_FEWEST_SPACINGS, _LEAST_MARGIN = 100, 1.02
#: The rows whose spacing is measured: enough for that quantile to rest on ten of them.
_SAMPLE_SIZE = 1000
#: Enough for all pairs among them, and for a metric that is a Python function.
_SMALL_SAMPLE_SIZE = 64


@dataclass(frozen=True)
class Domain:
    #: Rising: for a sample of training rows, the distance to the nearest other one.
    spacings: Floats
    #: A row with no training row within this distance is far.
    threshold: float
    #: Each numeric column's range.
    lows: Floats
    highs: Floats
    #: For dense rows whose distance is measured in another space.
    tails: Tails | None = None
    #: Like ``spacings``, for rows that had no part in learning the space, if they were measured.
    new_spacings: Floats | None = None

    def fits(self, n_columns: int) -> bool:
        """Whether the arrays, as they came from a model file, suit this many numeric columns."""
        arrays = [self.lows, self.highs]
        if self.tails is not None:
            arrays += [self.tails.are_times, *self.tails.margins, *self.tails.cuts[:, 0]]
        return self.threshold >= 0 and len(arrays) in (2, 7) and {*map(len, arrays)} == {n_columns}

    def is_far(self, nearest: np.ndarray, values: Matrix) -> np.ndarray:
        """Which rows are far, given each one's nearest distance and its numeric columns."""
        far = nearest > self.threshold
        far[self.out_of_range(values)[0]] = True
        return far if self.tails is None else far | self.tails.are_extreme(np.asarray(values))

    def out_of_range(self, values: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the values that are far outside their column's range."""
        with np.errstate(over="ignore", invalid="ignore"):
            # A constant column gives no scale to judge by.
            margins = np.where(self.highs > self.lows, _MARGIN * (self.highs - self.lows), np.inf)
            below, above = (margins, margins) if self.tails is None else self.tails.margins
            lows, highs = self.lows - below, self.highs + above
        if isinstance(values, np.ndarray):
            rows, columns = np.nonzero((values < lows) | (values > highs))
            return rows, columns
        cells = values.tocoo()
        outside = (cells.data < lows[cells.col]) | (cells.data > highs[cells.col])
        return cells.row[outside], cells.col[outside]

    def beyond_range(self, values: Matrix) -> np.ndarray:
        """The mask of the values outside their column's range by any amount; given `Tails` only."""
        if self.tails is None:
            return np.zeros((values.shape[0], 0), np.bool_)
        return ((values < self.lows) | (values > self.highs)) & ~self.tails.are_times

    def after(self, before: "Domain") -> "Domain":
        """With the ``new_spacings`` of a table's earlier rows, scaled as its own spacings were."""
        old, new = _quantile(before.spacings, 0.5), _quantile(self.spacings, 0.5)
        if before.new_spacings is None or not (old and new):
            return self
        return replace(self, new_spacings=before.new_spacings * (new / old))

    def isolation(self, nearest: np.ndarray) -> np.ndarray:
        """The share of training rows that have a nearer neighbour than this."""
        spacings = self.spacings if self.new_spacings is None else self.new_spacings
        return np.searchsorted(spacings, nearest * (1 - TIE_TOLERANCE)) / max(len(spacings), 1)


@built_once
def domain_of(model: Model, n_jobs: int | None) -> Domain:
    """The domain of a plain model, whose points are the user's own columns."""
    return fit_domain(model.searcher, n_jobs=n_jobs)


def fit_domain(
    searcher: Searcher,
    values: Matrix | None = None,
    order: np.ndarray | None = None,
    n_jobs: int | None = None,
    new_spacings: np.ndarray | None = None,
) -> Domain:
    """Measure the eligible training rows, at the cost of searching for a thousand of them.

    Parameters
    ----------
    values : matrix of shape (n, n_numeric_columns), default=the eligible rows
        The columns whose ranges count, in any unit. NaN is ignored.
    order : array of row numbers, optional
        The eligible rows, already shuffled. The sample is then the first of them.
    new_spacings : array, optional
        See `Domain`. A learned space packs its own rows closer than new ones will lie.
    """
    eligible = searcher.eligible
    rows = np.arange(searcher.n_rows) if eligible is None else np.flatnonzero(eligible)
    size = _SAMPLE_SIZE if searcher.metric.function is None else _SMALL_SAMPLE_SIZE
    if order is None:
        order = np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)
    sample = order[:size]
    if searcher.metric.is_precomputed:
        return _of_given_distances(searcher, sample)

    spacings, to_unequal = _spacings(searcher, sample, n_jobs)
    few = searcher.rows[sample[:_SMALL_SAMPLE_SIZE]]
    pairs, _ = kneighbors(Searcher.of(few, searcher.metric), Queries(few), few.shape[0])
    measured = [to_unequal] if new_spacings is None else [to_unequal, new_spacings]
    threshold = max(_threshold(each, _quantile(pairs, 0.25)) for each in measured)
    if values is None:
        values = searcher.rows if eligible is None else searcher.rows[rows]
    return Domain(spacings, threshold, *_ranges(values), None, new_spacings)


def _threshold(spacings: np.ndarray, breadth: float) -> float:
    """The distance beyond which a row is far. ``breadth`` is the lower quartile of all distances.

    In many dimensions all spacings are nearly equal, and no row is three times as far as another.
    So the margin is the ratio of a wide spacing to the median one. In few dimensions, the spacings
    have a long tail, all of it tiny beside the breadth of the data, which then sets the threshold.
    """
    wide, median = (_quantile(spacings, level) for level in (_WIDE_QUANTILE, 0.5))
    ratio = min(wide / median, _MARGIN) if median and len(spacings) >= _FEWEST_SPACINGS else _MARGIN
    ratio = ratio if ratio > _LEAST_MARGIN else _MARGIN  # rows on a grid say nothing of new ones
    return max(ratio * wide, min(ratio - 1, 1) * breadth)


def _of_given_distances(searcher: Searcher, sample: np.ndarray) -> Domain:
    """A precomputed matrix may hold only a few distances per row, and has no ranges."""
    spacings, to_unequal = [], []
    for row in sample.tolist():
        given = searcher.rows[row : row + 1]
        if isinstance(given, np.ndarray):
            others = np.delete(given, row).astype(np.float64)
        else:
            others = given.data[given.indices != row].astype(np.float64)
        spacings.append(np.min(others, initial=np.inf))
        to_unequal.append(others[others > 0].min(initial=np.inf))
    threshold = _MARGIN * _quantile(np.array(to_unequal), _WIDE_QUANTILE)
    return Domain(np.sort(spacings), threshold, *np.zeros((2, searcher.n_rows)))


def _spacings(
    searcher: Searcher, sample: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each sampled row's distance to the nearest other row, and to the nearest unequal one."""
    if searcher.n_eligible < 2:
        return np.empty(0), np.empty(0)
    spacings, to_unequal = [], []
    # A duplicate group counts once in a search, so this k sees past any number of equal rows.
    for near in nearest(searcher, searcher.left_out(sample), SMALLEST_GROUP, True, n_jobs):
        apart = np.where(near.listed & (near.distances > 0), near.distances, np.inf)
        spacings.append(near.nearest)
        to_unequal.append(apart.min(axis=1))
    every = np.sort(np.concatenate(spacings))
    return every[np.isfinite(every)], np.concatenate(to_unequal)


def _quantile(distances: np.ndarray, level: float) -> float:
    apart = distances[(distances > 0) & np.isfinite(distances)]
    return float(np.quantile(apart, level, method="lower")) if len(apart) else 0.0


def _ranges(values: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value; 0 and 0 if it has none."""
    if sparse.issparse(values):
        ends = values.min(axis=0).toarray().ravel(), values.max(axis=0).toarray().ravel()
    else:
        ends = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    lows, highs = (np.nan_to_num(end.astype(np.float64)) for end in ends)
    return lows, highs
