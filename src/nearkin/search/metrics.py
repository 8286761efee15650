"""From a metric's name and parameters to its definition."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.metrics import DistanceMetric

from nearkin.kernels import distance
from nearkin.kernels.distance import Formula
from nearkin.search.blocks import BlockFunction, from_callable, from_scipy, refusing, skipping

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
}
#: Left to SciPy.
_ON_NUMBERS = ("braycurtis", "canberra")
#: Left to SciPy, under these names, with each value read as "is not 0".
_ON_BOOLEANS = {
    "dice": "dice",
    "rogerstanimoto": "rogerstanimoto",
    "russellrao": "russellrao",
    "sokalmichener": "rogerstanimoto",  # the same formula
    "sokalsneath": "sokalsneath",
    "yule": "yule",
}
#: With column weights, these are left to SciPy too.
_WEIGHTED_BY_SCIPY = ("correlation", "cosine", "hamming", "jaccard", "sqeuclidean")

#: scikit-learn's `DistanceMetric` classes that have no parameters, without their "32" or "64".
_NAME_OF_CLASS = {
    f"{name.title()}Distance": name
    for name in ("chebyshev", "euclidean", "hamming", "haversine", "jaccard", "manhattan")
}

_MINKOWSKI = [*_POWERS, "minkowski", "p", "sqeuclidean"]
_ON_KD_TREE = [*_MINKOWSKI, "cosine", "correlation"]
_ON_BALL_TREE = [*_ON_KD_TREE, "seuclidean", "mahalanobis", "haversine", "hamming", "jaccard"]
#: "ball_tree" is accepted for these because scikit-learn accepts it, and brute force answers.
_NOT_COMPILED = [*_ON_NUMBERS, *_ON_BOOLEANS, "pyfunc"]
#: The names that each algorithm accepts.
VALID_METRICS = {
    "brute": sorted([*_ON_BALL_TREE, *_NOT_COMPILED, "nan_euclidean", "precomputed"]),
    "kd_tree": sorted(_ON_KD_TREE),
    "ball_tree": sorted([*_ON_BALL_TREE, *_NOT_COMPILED]),
}
VALID_METRICS_SPARSE = {
    "brute": sorted([*_MINKOWSKI, "seuclidean", "cosine", "jaccard", "precomputed"]),
    "kd_tree": [],
    "ball_tree": [],
}


@dataclass(frozen=True)
class Metric:
    """A metric with its parameters checked: a ``formula``, a ``function``, or "precomputed"."""

    name: str | Callable[..., float]  # scikit-learn's ``effective_metric_``
    params: dict[str, Any]  # and its ``effective_metric_params_``
    formula: Formula | None = None
    function: BlockFunction | None = None
    flaw: str = ""  # why it cannot measure rows of this width, if it cannot

    @property
    def allows_nan(self) -> bool:
        return self.name == "nan_euclidean"

    @property
    def is_precomputed(self) -> bool:
        """Whether a row holds its distances from the training rows, in place of features."""
        return self.name == "precomputed"

    @property
    def label(self) -> str:
        """What to call it in a message."""
        if isinstance(self.name, str):
            return self.name
        return getattr(self.name, "__name__", type(self.name).__name__)


def resolve_metric(
    metric: str | Callable[..., float],
    p: float | None,
    metric_params: Mapping[str, Any] | None,
    n_features: int,
) -> Metric:
    params = dict(metric_params or {})
    if isinstance(metric, DistanceMetric):
        return _distance_object(metric, params, n_features)
    if not isinstance(metric, str) or metric == "pyfunc":
        return _custom(metric, params)
    if metric in ("euclidean", "l2") and params.pop("squared", False):
        metric = "sqeuclidean"
    if metric in ("minkowski", "p"):
        return _minkowski(_choose_power(p, params), params, n_features)
    if metric in _POWERS:
        return _minkowski(_POWERS[metric], params, n_features)
    if metric == "seuclidean":
        return _standardised(params, n_features)
    if metric == "mahalanobis":
        return _mahalanobis(params, n_features)
    is_weighted = metric in _WEIGHTED_BY_SCIPY and params.get("w") is not None
    if metric in _ON_NUMBERS or metric in _ON_BOOLEANS or is_weighted:
        return _left_to_scipy(metric, params, n_features)
    if metric not in VALID_METRICS["brute"]:
        known = ", ".join(VALID_METRICS["brute"])
        raise ValueError(f"Unknown metric {metric!r}. Use a callable or one of: {known}.")
    if metric == "nan_euclidean":
        return _nan_euclidean(params)
    _refuse_unused(metric, params)
    if metric == "precomputed":
        return Metric(metric, {})
    if metric == "haversine" and n_features != 2:
        flaw = "Haversine distance only valid in 2 dimensions: latitude and longitude."
        return Metric(metric, {}, function=refusing(flaw), flaw=flaw)
    return Metric(metric, {}, make_formula(_PLAIN_KINDS[metric]))


def make_formula(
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


def _choose_power(p: float | None, params: dict[str, Any]) -> Any:
    chosen = params.pop("p", p)
    if p is not None and isinstance(chosen, Real) and chosen != p:
        warnings.warn(
            f"metric_params has p={chosen}, which is used in place of p={p}.",
            SyntaxWarning,  # the category that scikit-learn's users filter
            stacklevel=5,
        )
    return chosen


def _minkowski(p: Any, params: dict[str, Any], n_features: int) -> Metric:
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) > 0:
        raise ValueError(f"p must be a number greater than 0, got {p!r}.")
    weights = _take_weights(params, n_features)
    _refuse_unused("minkowski", params)
    formula = make_formula(distance.MINKOWSKI, float(p), weights)
    if weights is None and float(p) in _NAME_OF_POWER:
        return Metric(_NAME_OF_POWER[float(p)], {}, formula)
    return Metric("minkowski", {"p": p, "w": weights}, formula)


def _standardised(params: dict[str, Any], n_features: int) -> Metric:
    variances = _take_array(params, "V", (n_features,))
    _refuse_unused("seuclidean", params)
    if variances is None:
        raise ValueError("The seuclidean metric needs metric_params={'V': column_variances}.")
    if variances.min() < np.finfo(np.float64).tiny:
        raise ValueError(
            f"metric_params['V'] must be above 0, but column {variances.argmin()} has "
            f"{variances.min()}. Leave out a constant column, or give it a variance of 1."
        )
    formula = make_formula(distance.MINKOWSKI, 2, 1 / variances)
    return Metric("seuclidean", {"V": variances}, formula)


def _mahalanobis(params: dict[str, Any], n_features: int) -> Metric:
    key = "V" if params.get("VI") is None else "VI"
    given = _take_array(params, key, (n_features, n_features))
    _refuse_unused("mahalanobis", params)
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
    return Metric("mahalanobis", {key: given}, make_formula(distance.MAHALANOBIS, matrix=inverse))


def _left_to_scipy(metric: str, params: dict[str, Any], n_features: int) -> Metric:
    weights = _take_weights(params, n_features)
    _refuse_unused(metric, params)
    passed = {} if weights is None else {"w": weights}
    on_booleans = metric in _ON_BOOLEANS or metric == "jaccard"
    function = from_scipy(_ON_BOOLEANS.get(metric, metric), passed, on_booleans)
    return Metric(metric, passed, function=function)


def _nan_euclidean(params: dict[str, Any]) -> Metric:
    given = dict(params)
    params.pop("copy", None)
    marker, squared = params.pop("missing_values", np.nan), params.pop("squared", False)
    _refuse_unused("nan_euclidean", params)
    if not isinstance(marker, Real):
        raise ValueError(f"metric_params['missing_values'] must be a number, got {marker!r}.")
    if np.isnan(float(marker)) and not squared:
        return Metric("nan_euclidean", given, make_formula(distance.NAN_EUCLIDEAN))
    return Metric("nan_euclidean", given, function=skipping(float(marker), squared))


def _distance_object(metric: Any, params: dict[str, Any], n_features: int) -> Metric:
    class_name = type(metric).__name__
    _refuse_unused(class_name, params)
    if class_name[:-2] in _NAME_OF_CLASS:
        return resolve_metric(_NAME_OF_CLASS[class_name[:-2]], None, None, n_features)
    return Metric(metric, {}, function=BlockFunction(metric.pairwise, True, takes_sparse=True))


def _custom(metric: Any, params: dict[str, Any]) -> Metric:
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


def _refuse_unused(metric: str, params: Mapping[str, Any]) -> None:
    if unused := [key for key, value in params.items() if value is not None]:
        raise ValueError(f"The {metric} metric does not take metric_params {unused}.")
