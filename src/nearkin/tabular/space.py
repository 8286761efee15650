"""A space: the map from a row's fields to the point at which it is searched for.

A row gets the same bits whatever rows come with it. Each step works element by element and in a
fixed order. A matrix product from BLAS would not do: its sums follow the shape of the batch, so
equal rows would drift apart. The bits are the same on any machine too, except in a logistic space,
whose exponentials may differ in the last one.
"""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.arrays import FloatMatrix, Floats
from nearkin.columns import Axes, Encoding
from nearkin.tabular.margins import Margins
from nearkin.threads import LONGEST_STEP, parallel_for

#: Values per piece of work: few enough to stay in the cache.
_PIECE = 1 << 15
#: Coordinates stop here, so that a wild value makes its row far away instead of infinite.
_FARTHEST = 1e100
_ALL = slice(None)


@dataclass(frozen=True)
class Space:
    """``damp((axes - centre) * scale) * weights``, then ``@ projection`` if there is one.

    An axis of weight 0 is dropped. Damping slows the values beyond ``damped_beyond``.
    With ``keeps_axes``, the projection's coordinates come after the weighted axes, not instead.
    With ``intercepts``, they are a logistic regression's log odds, and become the square roots of
    its probabilities, times ``stretch``.
    Last come the ``margins`` of boosted trees, if there are any.
    """

    axes: Axes
    centre: Floats
    scale: Floats
    weights: Floats
    damped_beyond: float | None = None
    projection: FloatMatrix | None = None
    keeps_axes: bool = False
    margins: Margins | None = None
    intercepts: Floats | None = None
    stretch: float = 1.0

    @property
    def n_dimensions(self) -> int:
        return self._n_linear + (self.margins.n_dimensions if self.margins else 0)

    @property
    def _n_linear(self) -> int:
        """The coordinates before the margins."""
        if self.projection is None:
            return int(np.count_nonzero(self.weights))
        return self.projection.shape[1] + len(self.projection) * self.keeps_axes

    def embed(
        self, cells: np.ndarray, n_jobs: int | None = None, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """The points of these rows, or of all, as an array of shape (n_rows, n_dimensions)."""
        points = np.empty((len(cells if rows is None else rows), self.n_dimensions))

        def embed_piece(start: int, stop: int) -> None:
            piece = cells[start:stop] if rows is None else cells[rows[start:stop]]
            points[start:stop, :n_linear] = self._project(self.weighted(piece))
            if self.margins:
                points[start:stop, n_linear:] = self.margins.values(piece)

        n_linear, nanoseconds = self._n_linear, 5 * len(self.scale)
        nanoseconds += 0 if self.projection is None else self.projection.size
        nanoseconds += self.margins.nanoseconds_per_row if self.margins else 0
        largest = max(min(_PIECE // self.n_dimensions, int(LONGEST_STEP / nanoseconds)), 64)
        parallel_for(embed_piece, len(points), nanoseconds, n_jobs, largest=largest)
        return points

    def weighted(self, cells: np.ndarray) -> np.ndarray:
        """The rows just before the projection."""
        kept = _ALL if self.weights.all() else self.weights != 0
        return self.standardise(self.axes.values(cells), kept) * self.weights[kept]

    def standardise(self, values: np.ndarray, kept: slice | np.ndarray = _ALL) -> np.ndarray:
        """From the values on all axes to those on the ``kept`` ones, before their weights."""
        with np.errstate(over="ignore"):
            scaled = (values[:, kept] - self.centre[kept]) * self.scale[kept]
        return _damp(np.clip(scaled, -_FARTHEST, _FARTHEST), self.damped_beyond)

    def split_distances(
        self, cells: np.ndarray, others: np.ndarray, p: float
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Each field's share of distance**p between pairs of rows, shaped like ``cells``.

        Also the share of the margins, if there are any. It is part of the fields' shares as well.

        A share is the field's difference times the derivative of distance**p with respect to it.
        By Euler's theorem on homogeneous functions these add up to the whole, in a projected space
        too. There a share is negative if that difference offsets the others.
        """
        steps = self.weighted(cells) - self.weighted(others)
        differences = self._project(steps)
        if self.margins:
            changes = self.margins.values(cells) - self.margins.values(others)
            differences = np.hstack([differences, changes])
        widest = np.abs(differences).max(axis=1, keepdims=True)
        slopes = np.sign(differences) * _power(
            np.abs(differences) / np.where(widest > 0, widest, 1), p - 1
        )
        slopes, tree_slopes = np.split(slopes, [self._n_linear], axis=1)
        if self.intercepts is not None:  # probabilities have no parts, so the axes share all
            slopes = slopes[:, : steps.shape[1]]
        elif self.projection is not None:
            direct, projected = np.split(slopes, [-self.projection.shape[1]], axis=1)
            slopes = projected @ self.projection.T + (direct if self.keeps_axes else 0)
        parts = steps * slopes
        shares = np.zeros(cells.shape)
        np.add.at(shares.T, self.axes.fields[self.weights != 0], parts.T)
        of_trees = (differences[:, self._n_linear :] * tree_slopes).sum(axis=1)
        totals = shares.sum(axis=1) + of_trees
        totals[totals <= 0] = 1
        if self.margins is None:
            return shares / totals[:, None], None
        shares += self.margins.split_changes(cells, others, tree_slopes)
        return shares / totals[:, None], of_trees / totals

    def fits(self, encoding: Encoding) -> bool:
        """Whether the arrays, as they came from a model file, fit each other and these fields."""
        axes, projection, n_kept = self.axes, self.projection, np.count_nonzero(self.weights)
        return bool(
            axes.fits(encoding)
            and len(axes.fields) == len(self.centre) == len(self.scale) == len(self.weights)
            and n_kept
            and (np.abs(self.weights) <= 1).all()
            and (self.damped_beyond is None or 0 <= self.damped_beyond < np.inf)
            and (projection is None or (projection.shape[1] > 0 and len(projection) == n_kept))
            and (self.intercepts is None or self._fits_classes(self.intercepts))
            and (self.margins is None or self.margins.fits(encoding))
        )

    def forgetting(self, vacant: dict[int, np.ndarray]) -> "Space":
        """Without what it learned of these codes of each field."""
        margins = self.margins and self.margins.forgetting(vacant)
        return replace(self, axes=self.axes.forgetting(vacant), margins=margins)

    def _fits_classes(self, intercepts: np.ndarray) -> bool:
        n_classes = 0 if self.projection is None else self.projection.shape[1]
        return self.keeps_axes and 0 < n_classes == len(intercepts) and 0 <= self.stretch < 1e50

    def _project(self, rows: np.ndarray) -> np.ndarray:
        if self.projection is None:
            return rows
        points = np.zeros((self.projection.shape[1], len(rows)))
        if len(rows) == 1:  # the same sums in the same order, in one call
            points += (self.projection * rows.T).cumsum(axis=0)[-1:].T
        else:
            term = np.empty_like(points)
            for values, loadings in zip(np.ascontiguousarray(rows.T), self.projection, strict=True):
                points += np.multiply(loadings[:, None], values, out=term)
        if self.intercepts is not None:
            points = self.stretch * np.sqrt(_softmax(points + self.intercepts[:, None]))
        return np.hstack([rows, points.T]) if self.keeps_axes else points.T


def _softmax(log_odds: np.ndarray) -> np.ndarray:
    """Of shape (n_classes, n_rows). A running sum has one order, whatever the number of rows."""
    odds = np.exp(log_odds - log_odds.max(axis=0))
    return odds / odds.cumsum(axis=0)[-1]


def _damp(values: np.ndarray, limit: float | None) -> np.ndarray:
    """Let values grow only as a square root beyond ``limit``, in place. The slope has no jump."""
    if limit is not None:
        outside = np.abs(values) > limit
        far = values[outside]
        values[outside] = np.copysign(limit + np.sqrt(2 * (np.abs(far) - limit) + 1) - 1, far)
    return values


def _power(bases: np.ndarray, exponent: float) -> np.ndarray:
    return np.power(bases, exponent, out=np.zeros_like(bases), where=bases > 0)
