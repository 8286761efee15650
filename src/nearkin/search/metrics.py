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
from nearkin.search.blocks import BlockFunction, from_callable, from_scipy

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

_ON_ANY_TREE = [
    *_POWERS,
    *("minkowski", "p", "sqeuclidean", "seuclidean", "mahalanobis"),
    *("cosine", "correlation", "haversine"),
]
_ALL = [*_ON_ANY_TREE, *_ON_NUMBERS, *_ON_BOOLEANS, "hamming", "jaccard", "pyfunc"]
#: The names that each algorithm accepts. For the metrics of SciPy and for callables, "ball_tree" is
#: accepted because scikit-learn accepts it, and brute force answers.
VALID_METRICS = {
    "brute": sorted([*_ALL, "nan_euclidean", "precomputed"]),
    "kd_tree": sorted(_ON_ANY_TREE),
    "ball_tree": sorted(_ALL),
}
VALID_METRICS_SPARSE = {
    "brute": sorted(
        [
            *_POWERS,
            "minkowski",
            "p",
            "sqeuclidean",
            "seuclidean",
            "cosine",
            "jaccard",
            "precomputed",
        ]
    ),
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
    if not isinstance(metric, str) or metric == "pyfunc":
        return _custom(metric, params)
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
    _refuse_unused(metric, params)
    if metric == "precomputed":
        return Metric(metric, {})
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


def _choose_power(p: float | None, params: dict[str, Any]) -> Any:
    chosen = params.pop("p", p)
    if p is not None and isinstance(chosen, Real) and chosen != p:
        warnings.warn(
            f"metric_params has p={chosen}, which is used in place of p={p}.",
            SyntaxWarning,  # the category that scikit-learn's users filter
            stacklevel=2,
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
    _refuse_unused("mahalanobis", {k: value for k, value in params.items() if value is not None})
    if given is None:
        raise ValueError(
            "The mahalanobis metric needs metric_params={'VI': inverse_covariance} or "
            "{'V': covariance}."
        )
    # Judged at unit diagonal, so that the columns' units do not matter.
    scale = np.sqrt(np.abs(given.diagonal()))
    scale[scale == 0] = 1
    least = np.linalg.eigvalsh((given / 2 + given.T / 2) / scale / scale[:, None])[0]
    if least < -1e-6:
        raise ValueError(
            f"metric_params[{key!r}] is not positive semi-definite, so some squared distances "
            "would be negative. If it inverts a singular covariance, use np.linalg.pinv."
        )
    if key == "V" and least < 1e-15 * n_features:
        raise ValueError("metric_params['V'] is singular. Pass {'VI': np.linalg.pinv(V)}.")
    inverse = given if key == "VI" else np.ascontiguousarray(np.linalg.inv(given))
    return Metric("mahalanobis", {key: given}, make_formula(distance.MAHALANOBIS, matrix=inverse))


def _left_to_scipy(metric: str, params: dict[str, Any], n_features: int) -> Metric:
    weights = _take_weights(params, n_features)
    _refuse_unused(metric, params)
    passed = {} if weights is None else {"w": weights}
    on_booleans = metric in _ON_BOOLEANS or metric == "jaccard"
    function = from_scipy(_ON_BOOLEANS.get(metric, metric), passed, on_booleans)
    return Metric(metric, passed, function=function)


def _custom(metric: Any, params: dict[str, Any]) -> Metric:
    if isinstance(metric, DistanceMetric):
        _refuse_unused(type(metric).__name__, params)
        return Metric(metric, {}, function=BlockFunction(metric.pairwise, frees_gil=True))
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
    if params:
        raise ValueError(f"The {metric} metric does not take metric_params {sorted(params)}.")
