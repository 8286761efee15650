"""From a metric's name and parameters to its definition."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from nearkin.kernels import distance
from nearkin.kernels.distance import Formula

_POWERS = {
    "euclidean": 2.0,
    "l2": 2.0,
    "manhattan": 1.0,
    "cityblock": 1.0,
    "l1": 1.0,
    "chebyshev": np.inf,
    "infinity": np.inf,
}
_NAME_OF_POWER = {1.0: "manhattan", 2.0: "euclidean", np.inf: "chebyshev"}
_PLAIN_KINDS = {
    "sqeuclidean": distance.SQEUCLIDEAN,
    "cosine": distance.COSINE,
    "correlation": distance.CORRELATION,
    "haversine": distance.HAVERSINE,
    "hamming": distance.HAMMING,
    "jaccard": distance.JACCARD,
    "nan_euclidean": distance.NAN_EUCLIDEAN,
}


@dataclass(frozen=True)
class Metric:
    """A metric with its parameters checked. It has either a ``formula`` or a ``function``."""

    name: str | Callable[..., float]  # scikit-learn's ``effective_metric_``
    params: dict[str, Any]  # and its ``effective_metric_params_``
    formula: Formula | None = None
    function: Callable[[np.ndarray, np.ndarray], float] | None = None

    @property
    def allows_nan(self) -> bool:
        return self.name == "nan_euclidean"


def resolve_metric(
    metric: str | Callable[..., float],
    p: float | None,
    metric_params: Mapping[str, Any] | None,
    n_features: int,
) -> Metric:
    params = dict(metric_params or {})
    if callable(metric):
        return Metric(metric, params, function=partial(metric, **params))
    if metric in ("minkowski", "p"):
        return _minkowski(params.pop("p", p), params, n_features)
    if metric in _POWERS:
        return _minkowski(_POWERS[metric], params, n_features)
    if metric not in _PLAIN_KINDS:
        known = ", ".join(sorted(["minkowski", *_POWERS, *_PLAIN_KINDS]))
        raise ValueError(f"Unknown metric {metric!r}. Use a callable or one of: {known}.")
    _refuse_unused(metric, params)
    if metric == "haversine" and n_features != 2:
        raise ValueError("Haversine distance only valid in 2 dimensions: latitude and longitude.")
    return Metric(metric, {}, make_formula(_PLAIN_KINDS[metric]))


def make_formula(
    kind: int, p: float = 2.0, weights: np.ndarray | None = None, matrix: np.ndarray | None = None
) -> Formula:
    return Formula(
        kind,
        float(p),
        np.empty(0) if weights is None else weights,
        np.empty((0, 0)) if matrix is None else matrix,
    )


def _minkowski(p: Any, params: dict[str, Any], n_features: int) -> Metric:
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) > 0:
        raise ValueError(f"p must be a number greater than 0, got {p!r}.")
    weights = params.pop("w", None)
    _refuse_unused("minkowski", params)
    if weights is None:
        formula = make_formula(distance.MINKOWSKI, float(p))
        if float(p) in _NAME_OF_POWER:
            return Metric(_NAME_OF_POWER[float(p)], {}, formula)
        return Metric("minkowski", {"p": p, "w": None}, formula)
    weights = np.array(weights, dtype=np.float64)
    if weights.shape != (n_features,):
        raise ValueError(
            f"metric_params['w'] needs one weight for each of the {n_features} features, "
            f"got shape {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("metric_params['w'] cannot contain negative weights, NaN or infinity.")
    formula = make_formula(distance.MINKOWSKI, float(p), weights)
    return Metric("minkowski", {"p": p, "w": weights}, formula)


def _refuse_unused(metric: str, params: Mapping[str, Any]) -> None:
    if params:
        raise ValueError(f"The {metric} metric does not take metric_params {sorted(params)}.")
