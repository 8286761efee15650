"""The record of a search: how each setting did at each k, fold by fold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import FloatMatrix, Integers
from nearkin.columns import frame_as_html
from nearkin.core import WEIGHTINGS, Rule
from nearkin.language import tr
from nearkin.messages import Message, Splitting
from nearkin.scalings import SCALINGS

#: A k twice as large must lower the loss by this share, or no larger one is tried.
_LEAST_GAIN = 1e-3


class Geometry(NamedTuple):
    """What one neighbour search needs. ``p`` is None unless the metric is Minkowski's."""

    scaling: str
    metric: str
    p: float | None

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`, which has no infinity."""
        return self._asdict() | {"p": "inf" if self.p == np.inf else self.p}


@dataclass(frozen=True, eq=False)
class Curve:
    """How one scaling, metric and weighting did at each k.

    Attributes
    ----------
    scaling, metric, p, weights
        The settings. ``p`` is None unless the metric is Minkowski's.
    ks : ndarray of shape (n_ks,)
    scores, losses : ndarray of shape (n_folds, n_ks)
    fold_sizes : ndarray of shape (n_folds,)
        The number of rows that each fold scored.
    """

    scaling: str
    metric: str
    p: float | None
    weights: str
    ks: Integers
    scores: FloatMatrix
    losses: FloatMatrix
    fold_sizes: Integers

    @property
    def geometry(self) -> Geometry:
        """The scaling, the metric and p."""
        return Geometry(self.scaling, self.metric, self.p)

    @property
    def mean(self) -> np.ndarray:
        """The score over all validation rows, at each k."""
        return np.average(self.scores, axis=0, weights=self.fold_sizes)

    @property
    def std(self) -> np.ndarray:
        """The score's standard deviation over the folds, at each k."""
        return self.scores.std(axis=0)

    @property
    def loss(self) -> np.ndarray:
        """The loss over all validation rows, at each k."""
        return np.average(self.losses, axis=0, weights=self.fold_sizes)

    @property
    def best_k(self) -> int:
        """The k with the least loss."""
        return int(self.ks[first_least(self.loss)])

    @property
    def needs_larger_k(self) -> bool:
        """Whether the best k is near the last, and clearly better than any half as large."""
        smaller = self.loss[self.ks <= max(self.best_k // 2, self.ks[0])]
        is_falling = self.loss.min() < (1 - _LEAST_GAIN) * smaller.min()
        return bool(is_falling and self.best_k >= 0.75 * self.ks[-1])

    @property
    def label(self) -> str:
        """The settings in a few words."""
        metric = self.metric if self.p is None else f"p={self.p:g}"
        return f"{self.scaling}, {metric}, {self.weights}"

    def __repr__(self) -> str:
        return tr(
            "<Curve {label}: k from {first} to {last}, best {best_k}>",
            label=self.label,
            first=self.ks[0],
            last=self.ks[-1],
            best_k=self.best_k,
        )

    def to_dict(self) -> dict[str, Any]:
        """Give the settings and the figures at each k.

        Returns
        -------
        dict
            Ready for `json.dumps`.
        """
        return {
            **self.geometry.to_dict(),
            "weights": self.weights,
            "ks": self.ks.tolist(),
            "mean": self.mean.tolist(),
            "std": self.std.tolist(),
            "loss": self.loss.tolist(),
        }


@dataclass(frozen=True, eq=False)
class Tuning:
    """How every setting did in validation. The winner has the least loss.

    A loss sees how sure each prediction was, so it tells settings apart with fewer rows than a
    count of right answers does. These scores took part in the choice, and so flatter the winner.

    Attributes
    ----------
    curves : list of Curve
    best_curve : Curve
    best_k : int
    score_name, loss_name : str
        What the curves' scores and losses measure.
    validation : str
        Which rows were scored.
    """

    curves: list[Curve]
    best: int  # the winner's position among the curves
    best_k: int
    classifying: bool
    splitting: Message

    @property
    def best_curve(self) -> Curve:
        return self.curves[self.best]

    @property
    def rule(self) -> Rule:
        return Rule(self.best_k, self.best_curve.weights)

    @property
    def score_name(self) -> str:
        return "accuracy" if self.classifying else "R²"

    @property
    def loss_name(self) -> str:
        return "Brier score" if self.classifying else "relative squared error"

    @property
    def validation(self) -> str:
        return str(self.splitting)

    def __repr__(self) -> str:
        best, n_tried = self.best_curve, sum(len(curve.ks) for curve in self.curves)
        score = best.mean[best.ks == self.best_k][0]
        return tr(
            "<Tuning: k={best_k}, {label}; {score_name} {score:.3f}; best of {n_tried:,} by "
            "{validation}>",
            best_k=self.best_k,
            label=best.label,
            score_name=tr(self.score_name),
            score=score,
            n_tried=n_tried,
            validation=self.validation,
        )

    def to_frame(self) -> pl.DataFrame:
        """Set out each curve at its best k, the winner first.

        Returns
        -------
        polars.DataFrame
        """
        lines = [
            c.geometry._asdict()
            | {"weights": c.weights, "n_neighbors": c.best_k}
            | {self.score_name: c.mean[first_least(c.loss)], self.loss_name: c.loss.min()}
            for c in sorted(self.curves, key=lambda c: (c is not self.best_curve, c.loss.min()))
        ]
        return pl.DataFrame(lines, strict=False)

    def _repr_html_(self) -> str:
        return frame_as_html(
            self.to_frame(), [tr("Chosen by {validation}.", validation=self.validation)]
        )

    def to_dict(self) -> dict[str, Any]:
        """Give every curve and the winner.

        Returns
        -------
        dict
            Ready for `json.dumps`.
        """
        return {
            "validation": self.validation,
            "score_name": self.score_name,
            "loss_name": self.loss_name,
            "best_curve": self.best,
            "best_k": self.best_k,
            "curves": [curve.to_dict() for curve in self.curves],
        }


def untuned(geometry: Geometry, k: int) -> Tuning:
    """The record of settings that nothing has scored, for a table with no target."""
    unknown = np.full((1, 1), np.nan)
    curve = Curve(*geometry, "uniform", np.array([k]), unknown, unknown, np.ones(1, np.int64))
    return Tuning([curve], 0, k, False, Splitting.NONE())


def is_sound(tuning: Tuning) -> bool:
    """Whether the curves and the winner, as they came from a model file, fit together."""
    for curve in tuning.curves:
        counts = curve.fold_sizes, curve.ks
        are_known = curve.scaling in SCALINGS and curve.weights in WEIGHTINGS
        have_shape = curve.scores.shape == curve.losses.shape == tuple(map(len, counts))
        if not (are_known and have_shape and all(len(n) and n.min() > 0 for n in counts)):
            return False
    return 0 <= tuning.best < len(tuning.curves) and tuning.best_k in tuning.best_curve.ks


def best_of(curves: list[Curve]) -> Curve:
    return curves[first_least(np.array([curve.loss.min() for curve in curves]))]


def first_least(losses: np.ndarray) -> int:
    """The position of the least loss. Simpler settings come first, and so win near ties."""
    return int(np.argmax(losses <= losses.min() * (1 + 1e-9)))
