"""The table of metrics, and the way from a name and parameters to a `Metric`."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.distance import CORRELATION, COSINE, HAMMING, JACCARD, SQEUCLIDEAN
from nearkin.metrics import parameters as read
from nearkin.metrics import shares
from nearkin.metrics.functions import BlockFunction
from nearkin.metrics.metric import Metric, Traits


class _Record(NamedTuple):
    names: tuple[str, ...]
    read: Callable[[Any, dict[str, Any], int], Metric]
    traits: Traits


_ALL, _NO_KD_TREE = ("brute", "kd_tree", "ball_tree"), ("brute", "ball_tree")
_MINKOWSKI = Traits(_ALL, takes_sparse=True, terms=shares.power_terms)
_WITH_IVF, _IVF_NO_KD_TREE = (*_ALL, "ivf"), (*_NO_KD_TREE, "ivf")
_EUCLIDEAN = _MINKOWSKI._replace(algorithms=_WITH_IVF)
#: scikit-learn accepts "ball_tree" for these, so it is accepted here, and brute force answers.
_NOT_COMPILED = Traits(_NO_KD_TREE)

_TABLE = (
    _Record(("minkowski", "p"), read.minkowski, _EUCLIDEAN),
    _Record(("euclidean", "l2"), partial(read.minkowski, p=2.0), _EUCLIDEAN),
    _Record(("manhattan", "cityblock", "l1"), partial(read.minkowski, p=1.0), _MINKOWSKI),
    _Record(("chebyshev", "infinity"), partial(read.minkowski, p=np.inf), _MINKOWSKI),
    _Record(("sqeuclidean",), partial(read.compiled, kind=SQEUCLIDEAN), _EUCLIDEAN),
    _Record(("seuclidean",), read.seuclidean, _MINKOWSKI._replace(algorithms=_IVF_NO_KD_TREE)),
    _Record(
        ("cosine",),
        partial(read.compiled, kind=COSINE),
        Traits(_WITH_IVF, takes_sparse=True, terms=shares.cosine_terms),
    ),
    _Record(
        ("correlation",),
        partial(read.compiled, kind=CORRELATION),
        Traits(_WITH_IVF, terms=shares.correlation_terms, needs_every_column=True),
    ),
    _Record(
        ("mahalanobis",),
        read.mahalanobis,
        Traits(_IVF_NO_KD_TREE, terms=shares.mahalanobis_terms, needs_every_column=True),
    ),
    _Record(
        ("haversine",),
        read.haversine,
        Traits(_IVF_NO_KD_TREE, terms=shares.haversine_terms, needs_every_column=True),
    ),
    _Record(
        ("hamming",),
        partial(read.compiled, kind=HAMMING),
        Traits(_NO_KD_TREE, bounded_by="mismatches", terms=shares.hamming_terms),
    ),
    _Record(
        ("jaccard",),
        partial(read.compiled, kind=JACCARD, on_booleans=True),
        Traits(_NO_KD_TREE, takes_sparse=True, bounded_by="mismatches", terms=shares.jaccard_terms),
    ),
    _Record(
        ("nan_euclidean",),
        read.nan_euclidean,
        Traits(bounded_by="shared_columns", terms=shares.power_terms),
    ),
    _Record(("braycurtis", "canberra"), read.by_scipy, _NOT_COMPILED),
    _Record(
        ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"),
        partial(read.by_scipy, on_booleans=True),
        _NOT_COMPILED,
    ),
    _Record(
        ("sokalmichener",),
        partial(read.by_scipy, on_booleans=True, scipy_name="rogerstanimoto"),  # the same formula
        _NOT_COMPILED,
    ),
    _Record(("pyfunc",), read.custom, _NOT_COMPILED),
    _Record(("precomputed",), read.precomputed, Traits(takes_sparse=True)),
)
_RECORDS = dict(sorted((name, record) for record in _TABLE for name in record.names))

#: The names that each algorithm accepts.
VALID_METRICS = {
    algorithm: [name for name, record in _RECORDS.items() if algorithm in record.traits.algorithms]
    for algorithm in _WITH_IVF
}
VALID_METRICS_SPARSE = {
    "brute": [name for name, record in _RECORDS.items() if record.traits.takes_sparse],
    "kd_tree": [],
    "ball_tree": [],
    "ivf": [],
}

#: scikit-learn's `DistanceMetric` classes that have no parameters, without their "32" or "64".
_NAME_OF_CLASS = {
    f"{name.title()}Distance": name
    for name in ("chebyshev", "euclidean", "hamming", "haversine", "jaccard", "manhattan")
}


def resolve_metric(
    metric: str | Callable[..., float],
    p: float | None,
    metric_params: Mapping[str, Any] | None,
    n_features: int,
) -> Metric:
    """Check an estimator's ``metric``, ``p`` and ``metric_params`` for rows of this width."""
    params = dict(metric_params or {})
    if hasattr(metric, "pairwise"):  # one of scikit-learn's `DistanceMetric` objects
        return _distance_object(metric, params, n_features)
    if metric in ("euclidean", "l2") and params.pop("squared", False):
        metric = "sqeuclidean"
    if metric in ("minkowski", "p"):
        params["p"] = _choose_power(p, params)
    record = _RECORDS.get(metric if isinstance(metric, str) else "pyfunc")
    if record is None:
        known = ", ".join(_RECORDS)
        raise ValueError(f"Unknown metric {metric!r}. Use a callable or one of: {known}.")
    return replace(record.read(metric, params, n_features), traits=record.traits)


def _choose_power(p: float | None, params: dict[str, Any]) -> Any:
    chosen = params.pop("p", p)
    if p is not None and isinstance(chosen, Real) and chosen != p:
        warnings.warn(
            f"metric_params has p={chosen}, which is used in place of p={p}.",
            SyntaxWarning,  # the category that scikit-learn's users filter
            stacklevel=5,
        )
    return chosen


def _distance_object(metric: Any, params: dict[str, Any], n_features: int) -> Metric:
    class_name = type(metric).__name__
    read.refuse_unused(class_name, params)
    if class_name[:-2] in _NAME_OF_CLASS:
        return resolve_metric(_NAME_OF_CLASS[class_name[:-2]], None, None, n_features)
    return Metric(
        metric,
        {},
        function=BlockFunction(metric.pairwise, True, takes_sparse=True),
        traits=Traits(_ALL),
    )
