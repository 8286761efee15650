"""The tails of each numeric column, which show a far row whatever the space makes of it."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from nearkin.arrays import ArrayType, Mask

#: A value scores a point for each of these shares of the training rows that it lies beyond.
_SHARES = 0.5 ** np.arange(3, 9)
#: How far outside its range a value may be, in ranges: with a short tail, a long one, and in time.
_LEAST_MARGIN, _MOST_MARGIN, _TIME_MARGIN = 0.5, 6, 3
#: The same for a time along which a trend is followed, since that may not go on for long.
_TREND_MARGIN = 1
#: A margin ends where the tail would leave about one value in ten to this power.
_DECADES = 5
_WIDE_QUANTILE = 0.995
_MOST_SCORED = 1 << 22  # values at a time


class Tails(NamedTuple):
    #: (2, n_columns): how far below and above its range a value may lie.
    margins: Annotated[np.ndarray, ArrayType(np.float64, 2, is_finite=False)]
    #: (2, n_shares, n_columns): the low quantiles and the high ones.
    cuts: Annotated[np.ndarray, ArrayType(np.float64, 3, is_finite=False)]
    threshold: float  # a row that scores more is extreme in too many columns at once
    are_times: Mask

    @classmethod
    def of(cls, values: np.ndarray, are_times: np.ndarray, has_trend: bool = False) -> Self:
        """Measure the training rows. NaN is ignored. Times run on, so they have no tails."""
        n_shares = len(_SHARES)
        ends = np.stack([_order_statistics(column) for column in values.T], axis=-1)
        with np.errstate(all="ignore"):
            extent = ends[1, 0] - ends[0, 0]
            ranges = _extrapolated(ends[:, 0], ends[:, 1], ends[:, 2], len(values)) / extent
            ranges = np.clip(np.nan_to_num(ranges), _LEAST_MARGIN, _MOST_MARGIN)
            ranges[:, are_times] = _TREND_MARGIN if has_trend else _TIME_MARGIN
            margins = np.where(extent > 0, ranges * extent, np.inf)
        ends[..., are_times] = np.nan
        scores = _scores(values, ends[:, 3 + n_shares :])
        usual, wide = np.quantile(scores, [0.5, _WIDE_QUANTILE], method="higher")
        threshold = wide + max((wide - usual) / 2, n_shares)
        return cls(margins, ends[:, 3 : 3 + n_shares], threshold, are_times)

    def are_extreme(self, values: np.ndarray) -> np.ndarray:
        return _scores(values, self.cuts) > self.threshold


def _extrapolated(
    extreme: np.ndarray, decile: np.ndarray, median: np.ndarray, n_rows: int
) -> np.ndarray:
    """How much farther each tail goes, from how far it goes for each tenfold drop in its share."""
    inner, outer = np.log10(5), max(np.log10(n_rows / 10), 0.5)
    beyond = max(_DECADES - np.log10(n_rows), 1)
    first, second = np.abs(decile - median) / inner, np.abs(extreme - decile) / outer
    growth = np.maximum(second / first, 1) ** (2 / (inner + outer))  # 1 unless the tail is heavy
    return second * beyond * growth ** ((outer + beyond) / 2)


def _order_statistics(column: np.ndarray) -> np.ndarray:
    """From each end: the extreme, the decile, the median, the cuts, and those with a row out."""
    ordered = np.sort(column[~np.isnan(column)])
    cuts = (_SHARES * len(ordered)).astype(np.intp)
    ranks = np.r_[0, len(ordered) // 10, len(ordered) // 2, cuts, cuts + 1]
    if not len(ordered):
        return np.full((2, len(ranks)), np.nan)
    return np.array([ordered.take(ranks, mode="clip"), ordered[::-1].take(ranks, mode="clip")])


def _scores(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """About the sum of -log2 of each value's tail probability."""
    scores, step = np.empty(len(values)), max(_MOST_SCORED // cuts.size, 1)
    for start in range(0, len(values), step):
        piece = values[start : start + step, None]
        scores[start : start + step] = ((piece < cuts[0]) | (piece > cuts[1])).sum(axis=(1, 2))
    return scores
