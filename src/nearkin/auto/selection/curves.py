"""The record of a search: how each setting did at each k, fold by fold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearkin.methods.intervals import HeldOut

#: A smaller share of the loss does not repay a vote twice as wide.
_LEAST_GAIN = 1e-3


class Geometry(NamedTuple):
    """What one neighbour search needs. ``p`` is None unless the metric is Minkowski's."""

    scaling: str
    metric: str
    p: float | None


@dataclass(frozen=True, eq=False)
class Curve:
    """One scaling, metric and weighting. ``scores`` and ``losses`` are (n_folds, n_ks)."""

    scaling: str
    metric: str
    p: float | None
    weights: str
    ks: np.ndarray
    scores: np.ndarray
    losses: np.ndarray
    fold_sizes: np.ndarray

    @property
    def geometry(self) -> Geometry:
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
        return np.average(self.losses, axis=0, weights=self.fold_sizes)

    @property
    def best_k(self) -> int:
        return int(self.ks[first_least(self.loss)])

    @property
    def needs_larger_k(self) -> bool:
        """Whether the best k is near the last, and clearly better than any half as large."""
        smaller = self.loss[self.ks <= max(self.best_k // 2, self.ks[0])]
        is_falling = self.loss.min() < (1 - _LEAST_GAIN) * smaller.min()
        return bool(is_falling and self.best_k >= 0.75 * self.ks[-1])

    @property
    def label(self) -> str:
        metric = self.metric if self.p is None else f"p={self.p:g}"
        return f"{self.scaling}, {metric}, {self.weights}"

    def __repr__(self) -> str:
        return f"<Curve {self.label}: k from {self.ks[0]} to {self.ks[-1]}, best {self.best_k}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "scaling": self.scaling,
            "metric": self.metric,
            "p": json_power(self.p),
            "weights": self.weights,
            "ks": self.ks.tolist(),
            "mean": self.mean.tolist(),
            "std": self.std.tolist(),
            "loss": self.loss.tolist(),
        }


@dataclass(frozen=True, eq=False)
class Tuning:
    """The curves among which the winner has the least loss.

    A loss sees how sure each prediction was, so it tells settings apart with fewer rows than a
    count of right answers does. These scores took part in the choice and flatter the winner.
    """

    curves: list[Curve]
    best_curve: Curve
    best_k: int
    score_name: str
    loss_name: str
    validation: str
    held_out: HeldOut | None = None  # the winner's predictions in a regression; not in format 1

    @classmethod
    def of_given(cls, geometry: Geometry, k: int) -> "Tuning":
        """Settings that nothing has scored, for a table with no target."""
        unknown = np.full((1, 1), np.nan)
        curve = Curve(*geometry, "uniform", np.array([k]), unknown, unknown, np.ones(1, np.int64))
        return cls([curve], curve, k, "score", "loss", "no validation")

    def __repr__(self) -> str:
        best, n_tried = self.best_curve, sum(len(curve.ks) for curve in self.curves)
        score = best.mean[best.ks == self.best_k][0]
        return (
            f"<Tuning: k={self.best_k}, {best.label}; {self.score_name} {score:.3f}; "
            f"best of {n_tried:,} by {self.validation}>"
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "validation": self.validation,
            "score_name": self.score_name,
            "loss_name": self.loss_name,
            "best_curve": self.curves.index(self.best_curve),
            "best_k": self.best_k,
            "curves": [curve.to_dict() for curve in self.curves],
        }


def best_of(curves: list[Curve]) -> Curve:
    return curves[first_least(np.array([curve.loss.min() for curve in curves]))]


def first_least(losses: np.ndarray) -> int:
    """Simpler settings come first, and rounding must not make a later one win."""
    return int(np.argmax(losses <= losses.min() * (1 + 1e-9)))


def json_power(p: float | None) -> float | str | None:
    return "inf" if p == np.inf else p
