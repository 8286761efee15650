"""What a fit is told, as plain values."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.core import Costs
from nearkin.core.parameters import InvalidParameterError
from nearkin.language import tr
from nearkin.scalings import SCALINGS
from nearkin.tabular import Geometry, Tuned


class Adjustment(NamedTuple):
    """How a regression adjusts its neighbours' values. See `Trend`."""

    is_log: bool
    strength: float


@dataclass(frozen=True)
class Settings:
    classifying: bool
    geometries: list[Geometry]  # to try
    weightings: list[str]  # to try; none leaves them to the tuner
    ks: list[int]  # to try, rising; none lets the tuner widen its range as needed
    #: None, "loo", a number of folds, a share of the rows, a splitter, or a list of splits.
    cv: Any
    seed: int
    n_jobs: int | None
    class_weight: dict[Any, float] | str | None
    costs: Costs | None
    adjust: Adjustment | bool | None  # None leaves it to validation, and True leaves only the scale
    keep_wild: bool  # whether targets that look mistyped still vote
    has_given_geometry: bool  # whether a scaling, a metric or p was given

    @classmethod
    def of(
        cls,
        classifying: bool,
        *,
        n_neighbors: Any = None,
        weights: Any = None,
        p: Any = None,
        metric: Any = None,
        scaling: Any = None,
        cv: Any = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        class_weight: Any = None,
        costs: Any = None,
        adjust: Adjustment | bool | None = None,
        keep_wild: bool = False,
    ) -> Self:
        """From the parameters of an automatic estimator, each of which is valid by itself."""
        searched = n_neighbors, weights, p, metric, scaling
        ks, weightings, powers, metrics, scalings = (
            list(dict.fromkeys(as_choices(s))) for s in searched
        )
        if powers and metrics and "minkowski" not in metrics:
            raise InvalidParameterError(
                tr("p applies only to the minkowski metric, not to {metrics}.", metrics=metrics)
            )
        if "haversine" in metrics and scalings != ["none"]:
            raise InvalidParameterError(tr("The haversine metric needs scaling 'none'."))
        geometries = [
            Geometry(space, distance, power)
            for space in scalings or [name for name in SCALINGS if SCALINGS[name].is_tried_unasked]
            for distance in metrics or ["minkowski"]
            for power in ((powers or SCALINGS[space].powers) if distance == "minkowski" else [None])
        ]
        random: Any = np.random if random_state is None else random_state
        random = random if hasattr(random, "randint") else np.random.RandomState(random)
        seed = int(random.randint(2**31 - 1))
        return cls(
            classifying,
            geometries,
            weightings,
            sorted(ks),
            cv,
            seed,
            n_jobs,
            class_weight,
            Costs.of(costs),
            adjust,
            keep_wild,
            bool(scalings or metrics or powers),
        )

    def fixed_as(self, tuned: Tuned) -> Self:
        """With the geometry, the weighting and the adjustment of an earlier fit."""
        trend = tuned.trend
        return replace(
            self,
            geometries=[tuned.geometry],
            has_given_geometry=True,
            weightings=[str(tuned.rule.weights)],
            adjust=Adjustment(trend.is_log, trend.strength) if trend else False,
        )


def as_choices(given: Any) -> list[Any]:
    """The values that a parameter allows: one, a list of them, or none if it is None."""
    if not isinstance(given, list | tuple | range | np.ndarray):
        given = [] if given is None else [given]
    return [value.item() if isinstance(value, np.generic) else value for value in given]
