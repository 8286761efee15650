"""Readers: from a metric's name, its ``metric_params`` and the number of columns to a `Metric`.

A reader takes the parameters that it knows out of ``params``, and refuses any that are left.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from nearkin.kernels import distance
from nearkin.kernels.distance import Formula
from nearkin.metrics.functions import from_callable, from_scipy, refusing, skipping
from nearkin.metrics.metric import Metric

_NAME_OF_POWER = {1.0: "manhattan", 2.0: "euclidean", np.inf: "chebyshev"}


def _formula(
    kind: int | None,
    p: float = 2.0,
    weights: np.ndarray | None = None,
    matrix: np.ndarray | None = None,
) -> Formula:
    return Formula(
        kind,
        float(p),
        np.empty(0) if weights is None else weights,
        np.empty((0, 0)) if matrix is None else matrix,
    )


def minkowski(name: str, params: dict[str, Any], n_features: int, p: Any = None) -> Metric:
    """``p`` is the power that the name stands for; without one, it is in ``params``."""
    p = params.pop("p") if p is None else p
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) > 0:
        raise ValueError(f"p must be a number greater than 0, got {p!r}.")
    weights = _take_weights(params, n_features)
    refuse_unused("minkowski", params)
    formula = _formula(distance.MINKOWSKI, float(p), weights)
    if weights is None and float(p) in _NAME_OF_POWER:
        return Metric(_NAME_OF_POWER[float(p)], {}, formula)
    return Metric("minkowski", {"p": p, "w": weights}, formula)


def seuclidean(name: str, params: dict[str, Any], n_features: int) -> Metric:
    variances = _take_array(params, "V", (n_features,))
    refuse_unused("seuclidean", params)
    if variances is None:
        raise ValueError("The seuclidean metric needs metric_params={'V': column_variances}.")
    if variances.min() < np.finfo(np.float64).tiny:
        raise ValueError(
            f"metric_params['V'] must be above 0, but column {variances.argmin()} has "
            f"{variances.min()}. Leave out a constant column, or give it a variance of 1."
        )
    formula = _formula(distance.MINKOWSKI, 2, 1 / variances)
    return Metric("seuclidean", {"V": variances}, formula)


def mahalanobis(name: str, params: dict[str, Any], n_features: int) -> Metric:
    key = "V" if params.get("VI") is None else "VI"
    given = _take_array(params, key, (n_features, n_features))
    refuse_unused("mahalanobis", params)
    if given is None:
        raise ValueError(
            "The mahalanobis metric needs metric_params={'VI': inverse_covariance} or "
            "{'V': covariance}."
        )
    # Judged at unit diagonal, so that the columns' units do not matter.
    scale = np.sqrt(np.abs(given.diagonal()))
    scale[scale == 0] = 1
    least = np.linalg.eigvalsh((given / 2 + given.T / 2) / scale / scale[:, None])[0]
    if key == "V" and least < 1e-15 * n_features:
        raise ValueError(
            "metric_params['V'] is singular, or no covariance. Pass {'VI': np.linalg.pinv(V)}."
        )
    if least < -1e-6:  # no bound holds, yet the pairs at hand may all have a distance
        function = from_scipy("mahalanobis", {"VI": given}, False)._replace(
            complaint="A squared distance is negative: metric_params['VI'] is not positive "
            "semi-definite. If it inverts a singular covariance, use np.linalg.pinv."
        )
        return Metric("mahalanobis", {key: given}, function=function)
    inverse = given if key == "VI" else np.ascontiguousarray(np.linalg.inv(given))
    return Metric("mahalanobis", {key: given}, _formula(distance.MAHALANOBIS, matrix=inverse))


def compiled(
    name: str, params: dict[str, Any], n_features: int, kind: int, on_booleans: bool = False
) -> Metric:
    """For a formula with no parameters. With column weights, the metric is left to SciPy."""
    if params.get("w") is not None:
        return by_scipy(name, params, n_features, on_booleans)
    refuse_unused(name, params)
    return Metric(name, {}, _formula(kind))


def by_scipy(
    name: str,
    params: dict[str, Any],
    n_features: int,
    on_booleans: bool = False,
    scipy_name: str = "",
) -> Metric:
    """``on_booleans`` reads each value as "is not 0"."""
    weights = _take_weights(params, n_features)
    refuse_unused(name, params)
    passed = {} if weights is None else {"w": weights}
    return Metric(name, passed, function=from_scipy(scipy_name or name, passed, on_booleans))


def haversine(name: str, params: dict[str, Any], n_features: int) -> Metric:
    refuse_unused(name, params)
    if n_features != 2:
        flaw = "Haversine distance only valid in 2 dimensions: latitude and longitude."
        return Metric(name, {}, function=refusing(flaw), flaw=flaw)
    return Metric(name, {}, _formula(distance.HAVERSINE))


def precomputed(name: str, params: dict[str, Any], n_features: int) -> Metric:
    refuse_unused(name, params)
    return Metric(name, {})


def nan_euclidean(name: str, params: dict[str, Any], n_features: int) -> Metric:
    given = dict(params)
    params.pop("copy", None)
    marker, squared = params.pop("missing_values", np.nan), params.pop("squared", False)
    refuse_unused("nan_euclidean", params)
    if not isinstance(marker, Real):
        raise ValueError(f"metric_params['missing_values'] must be a number, got {marker!r}.")
    if np.isnan(float(marker)) and not squared:
        return Metric("nan_euclidean", given, _formula(distance.NAN_EUCLIDEAN))
    return Metric("nan_euclidean", given, function=skipping(float(marker), squared))


def custom(metric: Any, params: dict[str, Any], n_features: int) -> Metric:
    arguments = dict(params)
    function = arguments.pop("func", None) if isinstance(metric, str) else metric
    if not callable(function):
        raise ValueError("The pyfunc metric needs metric_params={'func': a_callable}.")
    return Metric(metric, params, function=from_callable(function, arguments))


def _take_weights(params: dict[str, Any], n_features: int) -> np.ndarray | None:
    weights = _take_array(params, "w", (n_features,))
    if weights is not None and weights.min() < 0:
        raise ValueError("metric_params['w'] cannot contain negative weights.")
    return weights


def _take_array(params: dict[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray | None:
    """Remove a parameter from ``params``, and return a checked copy."""
    given = params.pop(key, None)
    if given is None:
        return None
    array = np.array(given, dtype=np.float64, order="C")
    if array.shape != shape:
        raise ValueError(
            f"metric_params[{key!r}] needs shape {shape} for {shape[0]} features, "
            f"got shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"metric_params[{key!r}] cannot contain NaN or infinity.")
    return array


def refuse_unused(metric: str, params: Mapping[str, Any]) -> None:
    if unused := [key for key, value in params.items() if value is not None]:
        raise ValueError(f"The {metric} metric does not take metric_params {unused}.")
