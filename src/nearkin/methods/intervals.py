"""Prediction intervals, from cross-fitted errors.

Each error is measured in units of how much its row's neighbours disagreed. A new row gets the
quantiles of those ratios among rows with a similar prediction, times its own neighbours' spread.
The same errors chose the settings, so the coverage is measured and not guaranteed.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.core.model import Model
from nearkin.core.neighbors import Queries
from nearkin.core.rules import Rule
from nearkin.core.scores import safe_unit
from nearkin.language import tr
from nearkin.locks import built_once

#: A spread is taken over at least this many neighbours, whatever the model's k.
_FEWEST_NEIGHBORS = 20
#: A band of predictions has a third of the rows, within these bounds; and at least enough for
#: this many to fall outside the interval.
_ROWS_IN_BAND, _ROWS_OUTSIDE, _MOST_BANDS = (200, 500), 20, 20
#: Neighbours can agree by chance. So each spread is raised by this share of the mean error among
#: this many rows with similar predictions.
_FLOOR, _ROWS_FOR_FLOOR = 0.5, 60
#: From n errors, ranges are 1 + _FEW_ERRORS / n times as wide; under drift, this much wider again.
_FEW_ERRORS, _NEXT_PERIOD = 5.0, 1.15
#: Values pile up at one that this share of similar rows have.
_PILE = 0.3


class Spreads(NamedTuple):
    """Measures how far the neighbours' values lie from a prediction."""

    moments: Model  # whose targets are the values, centred and scaled, and their squares
    centre: float
    unit: float

    def measure(self, queries: Queries, rule: Rule, n_jobs: int | None) -> np.ndarray:
        """Each query's prediction, and its neighbours' root mean square distance from that."""
        most = self.moments.searcher.n_eligible - (queries.exclude is not None)
        wide = Rule(min(max(rule.k, _FEWEST_NEIGHBORS), most))
        (tallies,) = self.moments.answer(queries, [rule, wide], "tallies", n_jobs).tallies
        predicted, (means, squares) = tallies[0, :, 0], tallies[1].T
        spreads = np.sqrt(np.maximum(squares - means**2, 0) + (means - predicted) ** 2)
        return self.unit * np.array([predicted + self.centre, spreads])


@built_once
def spreads_of(model: Model) -> Spreads:
    values = model.targets.values[:, 0]
    unit = safe_unit(values)
    centre = float(np.median(values / unit))
    scaled = values / unit - centre
    return Spreads(model.with_values(np.c_[scaled, scaled**2]), centre, unit)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows whose values were predicted without them, in rising order of the prediction."""

    predicted: Floats
    spreads: Floats
    actual: Floats
    weights: Floats
    rows: Integers  # their positions among the training rows
    #: The ranges are widened by this factor. At 1, they are as older models gave them.
    widening: float = 1.0
    #: Whether the errors came from few periods, so that the next may err to the other side.
    drifts: bool = False

    @classmethod
    def of(cls, *columns: np.ndarray) -> "HeldOut":
        order = np.lexsort(columns[::-1])
        predicted, spreads, actual, weights, rows = (column[order] for column in columns)
        return cls(predicted, spreads, actual, weights, rows)

    def widened(self, drifts: bool) -> "HeldOut":
        """Few errors flatter: they chose the settings and the scales, and they lack the tails."""
        n_effective = 1 / np.square(self.weights / self.weights.sum()).sum()
        widening = (1 + _FEW_ERRORS / n_effective) * (_NEXT_PERIOD if drifts else 1)
        return replace(self, widening=float(widening), drifts=drifts)

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.predicted, self.spreads, self.actual, self.weights, self.rows

    def moved(self, old: np.ndarray, new: np.ndarray) -> "HeldOut":
        """Only the rows at the rising positions ``old``, which now have the positions ``new``."""
        is_kept = np.isin(self.rows, old)
        *columns, rows = (column[is_kept] for column in self._columns)
        moved = HeldOut.of(*columns, new[np.searchsorted(old, rows)])
        return replace(moved, widening=self.widening, drifts=self.drifts)

    def is_sound(self) -> bool:
        """Whether the arrays, as they came from a model file, fit together."""
        are_alike = len({len(column) for column in self._columns}) == 1
        return (
            are_alike
            and 1 <= self.widening < np.inf
            and bool((self.spreads >= 0).all() and (self.weights > 0).all())
        )

    def can_give(self, coverage: float) -> bool:
        return len(self.actual) >= _fewest_rows(coverage)

    def check(self, coverage: float) -> None:
        if not self.can_give(coverage):
            raise ValueError(
                tr(
                    "An interval with coverage {coverage:g} takes the errors of at least "
                    "{fewest:,} rows, and this model has {n_rows:,}. Ask for a lower "
                    "coverage, or fit on more rows.",
                    coverage=coverage,
                    fewest=_fewest_rows(coverage),
                    n_rows=len(self.actual),
                )
            )

    def fill_spreads(
        self, predicted: np.ndarray, spreads: np.ndarray, n_voters: np.ndarray, k: int
    ) -> np.ndarray:
        """Correct the spreads of rows for which only a few training rows can vote.

        A few values agree by chance, and a single one always does. So the neighbours that are
        lacking count with the usual spread of similar predictions. A mean of fewer than k values
        also errs more: its variance is 1 + 1/n times that of one value.
        """
        lacking = 1 - n_voters / min(_FEWEST_NEIGHBORS, len(self.actual))
        if self.widening == 1:  # an older model's ranges stay as they were
            return spreads
        bands = self._bands(_ROWS_FOR_FLOOR)
        usual = self._between(bands, [self.spreads[rows].mean() for rows in bands], predicted)
        filled = spreads + np.maximum(lacking, 0) * np.maximum(usual - spreads, 0)
        return filled * np.sqrt((1 + 1 / np.clip(n_voters, 1, k)) / (1 + 1 / k))

    def bounds(self, predicted: np.ndarray, spreads: np.ndarray, coverage: float) -> np.ndarray:
        """The intervals of new rows, of shape (n_rows, 2). Each holds its own prediction."""
        errors, weights = self.actual - self.predicted, self.weights
        narrow = self._bands(_ROWS_FOR_FLOOR)
        usual = [np.average(np.abs(errors[rows]), weights=weights[rows]) for rows in narrow]
        own_scales = self.spreads + _FLOOR * self._between(narrow, usual, self.predicted)
        scales = spreads + _FLOOR * self._between(narrow, usual, predicted)
        ratios = np.divide(errors, own_scales, out=np.zeros(len(errors)), where=own_scales > 0)

        size = np.clip(len(errors) / 3, *_ROWS_IN_BAND)
        wide = self._bands(max(size, _ROWS_OUTSIDE / (1 - coverage)))
        ends = np.array([central_range(ratios[rows], weights[rows], coverage) for rows in wide])
        if self.drifts:
            ends = np.abs(ends).max(axis=1, keepdims=True) * [-1, 1]
        low, high = (self._between(wide, end, predicted) * scales for end in ends.T)
        steps = np.c_[np.minimum(low, 0), np.maximum(high, 0)]
        bounds = predicted[:, None] + self.widening * steps
        if self.widening == 1:  # an older model's ranges stay as they were
            return bounds
        values, counts = np.unique(self.actual, return_counts=True)
        for value in values[counts > (1 - coverage) * len(errors)]:
            # A range cannot do without a value, such as 0, that this many rows like it have.
            shares = [
                np.average(self.actual[rows] == value, weights=weights[rows]) for rows in narrow
            ]
            rows = self._between(narrow, shares, predicted) > max(1 - coverage, _PILE)
            bounds[rows] = np.c_[
                np.minimum(bounds[rows, 0], value), np.maximum(bounds[rows, 1], value)
            ]
        return bounds

    def _bands(self, size: float) -> list[slice]:
        """Runs of about this many rows, each of which overlaps half of the next."""
        n_rows = len(self.actual)
        n_halves = int(np.clip(round(2 * n_rows / size), 2, 2 * _MOST_BANDS))
        edges = np.arange(n_halves + 1) * n_rows // n_halves
        return list(map(slice, edges[:-2], edges[2:]))

    def _between(self, bands: list[slice], values: Any, predicted: np.ndarray) -> np.ndarray:
        """Interpolate a value of each band, which stands at its middle prediction."""
        middles = [self.predicted[(rows.start + rows.stop) // 2] for rows in bands]
        return np.interp(predicted, middles, values)


def central_range(values: np.ndarray, weights: np.ndarray, coverage: float) -> np.ndarray:
    """Where one more value will fall: n values part the line into n + 1 equally likely parts."""
    order = np.lexsort((weights, values))
    shares = weights[order] / weights.mean()
    below = (np.cumsum(shares) - shares / 2 + 0.5) / (len(values) + 1)
    return np.interp([(1 - coverage) / 2, (1 + coverage) / 2], below, values[order])


def check_coverage(coverage: Any) -> float:
    if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
        raise ValueError(
            tr(
                "coverage must be a share between 0 and 1, such as 0.9. Got {coverage!r}.",
                coverage=coverage,
            )
        )
    return float(coverage)


def _fewest_rows(coverage: float) -> int:
    return int(np.ceil(2 / (1 - coverage) - 1 - 1e-9))
