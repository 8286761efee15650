"""Where the training rows lie, so that a row far from all of them can be told.

Two things make a row *far*. Its nearest training row may be beyond a fence set by how the training
rows themselves are spaced. Or one of its values may be far outside that column's range, which the
distance misses when the column has little weight.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.search import Matrix, Searcher
from nearkin.search.crowds import SMALLEST_CROWD

#: The fence is this many of the widest usual gaps; a stray value, this many ranges outside one.
_MARGIN = 3
_USUAL_GAPS = 0.99
_SAMPLE_SIZE = 1000
#: Enough for all pairs among them, and for a metric that is a Python function.
_SMALL_SAMPLE_SIZE = 64


@dataclass(frozen=True)
class Territory:
    """Plain numbers, so that a model file can hold them."""

    #: Rising: for a sample of training rows, the distance to the nearest other one.
    spacings: np.ndarray
    #: A row with no training row within this distance is far.
    fence: float
    #: Each numeric column's range.
    lows: np.ndarray
    highs: np.ndarray

    def is_far(self, nearest: np.ndarray, values: Matrix) -> np.ndarray:
        """Which rows are far, given each one's nearest distance and its numeric columns."""
        far = nearest > self.fence
        far[self.strays(values)[0]] = True
        return far

    def strays(self, values: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the values that are far outside their column's range."""
        with np.errstate(over="ignore", invalid="ignore"):
            # A constant column gives no scale to judge by.
            margins = np.where(self.highs > self.lows, _MARGIN * (self.highs - self.lows), np.inf)
            floors, ceilings = self.lows - margins, self.highs + margins
        if isinstance(values, np.ndarray):
            rows, columns = np.nonzero((values < floors) | (values > ceilings))
            return rows, columns
        cells = values.tocoo()
        stray = (cells.data < floors[cells.col]) | (cells.data > ceilings[cells.col])
        return cells.row[stray], cells.col[stray]

    def isolation(self, nearest: np.ndarray) -> np.ndarray:
        """The share of training rows that have a nearer neighbour than this."""
        nearer = np.searchsorted(self.spacings, nearest * (1 - TIE_TOLERANCE))
        return nearer / max(len(self.spacings), 1)


def survey(
    searcher: Searcher,
    values: Matrix | None = None,
    eligible: np.ndarray | None = None,
    n_jobs: int | None = None,
    order: np.ndarray | None = None,
) -> Territory:
    """Measure the training rows, at the cost of searching for a thousand of them.

    Parameters
    ----------
    values : matrix of shape (n_rows, n_numeric_columns), default=the searcher's rows
        The columns whose ranges count, in any unit. NaN is ignored.
    eligible : boolean array of shape (n_rows,), optional
        As given to the searcher.
    order : array of row numbers, optional
        The eligible rows, already shuffled. The sample is then the first of them.
    """
    values = searcher.rows if values is None else values
    rows = np.arange(searcher.n_rows) if eligible is None else np.flatnonzero(eligible)
    size = _SAMPLE_SIZE if searcher.metric.function is None else _SMALL_SAMPLE_SIZE
    if order is None:
        order = np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)
    sample = order[:size]
    if searcher.metric.is_precomputed:
        return _survey_distances(searcher, sample)
    spacings, gaps = _spacings_and_gaps(searcher, sample, n_jobs)
    # In few dimensions the gaps of ordinary rows have a long tail, all of it tiny beside the
    # data's own breadth. Equal rows have no gaps at all.
    fence = max(
        _MARGIN * _quantile(gaps, _USUAL_GAPS),
        _quantile(_pair_distances(searcher, sample[:_SMALL_SAMPLE_SIZE]), 0.25),
    )
    return Territory(spacings, fence, *_ranges(values if eligible is None else values[rows]))


def _survey_distances(searcher: Searcher, sample: np.ndarray) -> Territory:
    """For a precomputed matrix, which may hold only a few distances per row, and has no ranges."""
    spacings, gaps = [], []
    for row in sample.tolist():
        given = searcher.rows[row : row + 1]
        if isinstance(given, np.ndarray):
            others = np.delete(given, row).astype(np.float64)
        else:
            others = given.data[given.indices != row].astype(np.float64)
        spacings.append(np.min(others, initial=np.inf))
        gaps.append(others[others > 0].min(initial=np.inf))
    fence, no_ranges = _MARGIN * _quantile(np.array(gaps), _USUAL_GAPS), np.zeros(searcher.n_rows)
    return Territory(np.sort(spacings), fence, no_ranges, no_ranges)


def _spacings_and_gaps(
    searcher: Searcher, sample: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each sampled row's distance to the nearest other row, and to the nearest unequal one."""
    if searcher.n_eligible < 2:
        return np.empty(0), np.empty(0)
    spacings, gaps = [], []
    k = min(SMALLEST_CROWD + 1, searcher.n_eligible)  # a crowd counts once, so this sees past it
    for near in searcher.nearest(searcher.rows[sample], k, True, n_jobs):
        apart = np.where(near.listed & (near.distances > 0), near.distances, np.inf).min(axis=1)
        twins = near.listed & (near.distances == 0)
        has_twin = (twins.sum(axis=1) > 1) | (twins & (near.voters >= searcher.n_rows)).any(axis=1)
        spacings.append(np.where(has_twin, 0, apart))
        gaps.append(apart)
    every = np.sort(np.concatenate(spacings))
    return every[np.isfinite(every)], np.concatenate(gaps)


def _pair_distances(searcher: Searcher, sample: np.ndarray) -> np.ndarray:
    rows = searcher.rows[sample]
    return Searcher(rows, searcher.metric).kneighbors(rows, len(sample))[0]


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
