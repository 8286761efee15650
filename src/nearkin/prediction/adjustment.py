"""Adjusting each neighbour's value for how it differs from the query, as an appraiser does.

A linear model, the `Trend`, gives each row a *level*. A neighbour's adjusted value is its own,
moved by the query's level less the neighbour's. So the ordinary vote can be taken on values that
were all moved to level 0, and its mean be moved to the query's level afterwards.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask
from nearkin.columns import Axes, Encoding
from nearkin.core import Model, Queries, Rule
from nearkin.methods.intervals import spreads_of

#: A slope holds for this many of its axis's ranges beyond either end.
_REACH = 3
#: A size below this share of the smallest known one is flagged, such as 0 for "unknown".
_LEAST_SHARE = 0.25
#: A tail is long if it reaches this many times as far as the middle 80% of the values do.
_LONGEST_TAIL = 3
#: No level is farther from 0 on a log scale, so that a mistyped cell cannot overflow a prediction.
_LARGEST_LOG = 20
#: A trend may not go on, so this share of what it adds beyond the range counts as spread.
_DOUBT = 0.25
#: The least or the greatest target is a limit, such as a top rating, if this share of rows has it.
_PILE = 0.01
#: The powers of ten that float64 holds exactly. They serve to round a prediction to 13 digits.
_POWERS_OF_TEN = np.array([float(10**n) for n in range(23)])
#: The values that are worked on at a time, which bounds the memory.
_VALUES_PER_PIECE = 1 << 20


@dataclass(frozen=True, eq=False)
class Trend:
    """A linear model of the target or of its logarithm. Each array has an item for each axis."""

    axes: Axes
    are_logged: Mask
    centre: Floats
    slopes: Floats
    #: The training rows' range, beyond which the slopes count in full on the axes that ``run_on``.
    lows: Floats
    highs: Floats
    run_on: Mask
    is_log: bool
    strength: float = 1.0  # the share of the slopes that counts within the range

    def terms(self, cells: np.ndarray) -> np.ndarray:
        """Each axis's part of each row's level."""
        values, reach, logged = self.axes.values(cells), self._reach, self.are_logged
        if logged.any():  # a size of 0 counts as the smallest known one
            logs = _logged(values[:, logged])
            values[:, logged] = np.where(np.isnan(logs), self.lows[logged], logs)
        inside = np.clip(values, self.lows, self.highs)
        outside = np.clip(values, self.lows - reach, self.highs + reach) - inside
        return self.slopes * (self.strength * (inside - self.centre) + outside)

    def levels(self, cells: np.ndarray) -> np.ndarray:
        """Each row's level, which has the same bits whatever rows come with it."""
        levels, step = np.empty(len(cells)), max(_VALUES_PER_PIECE // len(self.slopes), 1)
        for start in range(0, len(cells), step):
            terms = self.terms(cells[start : start + step])
            levels[start : start + step] = np.ascontiguousarray(terms).sum(axis=1)
        return np.clip(levels, -_LARGEST_LOG, _LARGEST_LOG) if self.is_log else levels

    def too_small(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the fields of the sizes whose logarithm is not to be trusted."""
        axes = np.flatnonzero(self.are_logged & self.run_on)
        fields = self.axes.numbers[axes]
        rows, places = np.nonzero(cells[:, fields] < _LEAST_SHARE * np.exp(self.lows[axes]))
        return rows, fields[places]

    def move(self, values: np.ndarray, rises: np.ndarray) -> np.ndarray:
        """The values that rows would have, if their levels were so much higher."""
        return values * np.exp(rises) if self.is_log else values + rises

    def within_range_of(self, cells: np.ndarray) -> Self:
        """The same slopes, for these training rows. A long tail is cut off, and not followed."""
        lows, highs, run_on = self.lows.copy(), self.highs.copy(), self.run_on.copy()
        for axis in np.flatnonzero(self.slopes[: len(self.axes.numbers)]):
            values = cells[:, self.axes.numbers[axis]]
            values = _logged(values) if self.are_logged[axis] else values
            if len(values := values[~np.isnan(values)]):
                least, low, high, most = np.quantile(values, [0, 0.1, 0.9, 1])
                width = high - low
                is_long = max(low - least, most - high) > _LONGEST_TAIL * width
                run_on[axis] &= not is_long
                reach = width if is_long and width else np.inf
                lows[axis], highs[axis] = max(least, low - reach), min(most, high + reach)
        return replace(self, lows=lows, highs=highs, run_on=run_on)

    def fits(self, encoding: Encoding) -> bool:
        """Whether the arrays, as they came from a model file, fit each other and these fields."""
        arrays = self.are_logged, self.centre, self.slopes, self.lows, self.highs, self.run_on
        are_alike = {*map(len, arrays)} == {len(self.axes.fields)}
        return self.axes.fits(encoding) and are_alike and 0 <= self.strength <= 1

    @property
    def _reach(self) -> np.ndarray:
        return _REACH * (self.highs - self.lows) * self.run_on


def _logged(values: np.ndarray) -> np.ndarray:
    """NaN for the values that have no logarithm."""
    return np.log(np.where(values > 0, values, np.nan))


class Adjuster(NamedTuple):
    """A trend, applied to a model's training rows."""

    trend: Trend
    levels: np.ndarray  # of the training rows
    model: Model  # with each target moved to level 0
    limits: tuple[float, float]  # which no prediction passes

    @classmethod
    def of(cls, trend: Trend, model: Model, levels: np.ndarray) -> Self:
        """``levels`` are those of the model's rows."""
        values = model.targets.values
        moved = model.with_values(trend.move(values, -levels[:, None]))
        return cls(trend, levels, moved, limits_of(model.targets.of_voters(values)))

    def predictions(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """From the means of ``model``'s votes on queries that have these levels."""
        moved = self.trend.move(means, levels)
        # Moving a value to level 0 and back changes its last bits, and a price of 5 must stay 5.
        sizes = np.abs(moved) if self.trend.is_log else np.maximum(np.abs(moved), np.abs(levels))
        factors = _POWERS_OF_TEN[
            np.searchsorted(_POWERS_OF_TEN, 1e12 / np.maximum(sizes, 1e-10)).clip(max=22)
        ]
        is_rounded = (levels != 0) & (sizes > 1e-10) & (sizes < 1e12)
        return np.clip(
            np.where(is_rounded, np.rint(moved * factors) / factors, moved), *self.limits
        )


def measure_spreads(
    model: Model,
    adjuster: Adjuster | None,
    queries: Queries,
    cells: np.ndarray,
    rule: Rule,
    n_jobs: int | None,
) -> np.ndarray:
    """`Spreads.measure`, on the adjusted values if there is an adjuster."""
    if adjuster is None:
        return spreads_of(model).measure(queries, rule, n_jobs)
    means, spreads = spreads_of(adjuster.model).measure(queries, rule, n_jobs)
    trend, levels = adjuster.trend, adjuster.trend.levels(cells)
    predictions = adjuster.predictions(means, levels)
    spreads = trend.move(spreads, levels * trend.is_log)
    inside = replace(trend, run_on=np.zeros_like(trend.run_on)).levels(cells)
    doubts = _DOUBT * (predictions - adjuster.predictions(means, inside))
    return np.array([predictions, np.where(doubts == 0, spreads, np.hypot(spreads, doubts))])


def limits_of(values: np.ndarray) -> tuple[float, float]:
    """The ends at which the values pile up. Values that are never negative stay so."""
    low, high = float(values.min()), float(values.max())
    piles = [np.count_nonzero(values == end) >= max(_PILE * values.size, 3) for end in (low, high)]
    return low if piles[0] else 0.0 if low >= 0 else -np.inf, high if piles[1] else np.inf
