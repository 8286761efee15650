"""Neighbour graphs, as transformers for a pipeline and as functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.core.parameters import check_parameter, check_parameters
from nearkin.estimators.base import KNeighborsMixin, NeighborsBase, RadiusNeighborsMixin
from nearkin.estimators.unsupervised import NearestNeighbors


@dataclass(eq=False, repr=False, kw_only=True)
class GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsBase):
    """Turns each row into its edges to the training rows."""

    mode: str = "distance"
    device: str = "cpu"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the training rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        return self._fit(X)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsTransformer(KNeighborsMixin, GraphTransformer):
    """Turn rows into the sparse graph of their k nearest training rows.

    Estimators with ``metric="precomputed"`` take that graph, ours and scikit-learn's alike.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds the distance or 1.
    n_neighbors : int, default=5
        With distances, one more is stored, since a training row is its own nearest.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, device, recall
        As on `KNeighborsClassifier`.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [3], [7]]).toarray()
    array([[0., 3., 0.],
           [3., 0., 0.],
           [0., 4., 0.]])
    """

    def transform(self, X: Any) -> Any:
        """Join each query to its nearest training rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
            Each query's edges are stored nearest first.
        """
        check_parameters(self, "n_neighbors")
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


@dataclass(eq=False, repr=False, kw_only=True)
class RadiusNeighborsTransformer(RadiusNeighborsMixin, GraphTransformer):
    """Turn rows into the sparse graph of the training rows within a radius.

    Parameters
    ----------
    radius : float, default=1.0
        Rows at this distance or nearer get an edge.
    mode, algorithm, leaf_size, metric, p, metric_params, n_jobs, device
        As on `KNeighborsTransformer`.

    Examples
    --------
    >>> RadiusNeighborsTransformer(radius=3).fit([[0], [3], [7]]).transform([[5]]).toarray()
    array([[0., 2., 2.]])
    """

    def transform(self, X: Any) -> Any:
        """Join each query to the training rows within the radius.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
            With distances, each query's edges are stored nearest first.
        """
        return self.radius_neighbors_graph(X, mode=self.mode, sort_results=True)


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Join each row of X to its k nearest rows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Or a fitted estimator that has the same metric.
    n_neighbors : int
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether an edge holds 1 or the distance.
    metric, p, metric_params, n_jobs
        As on `KNeighborsClassifier`.
    include_self : bool or "auto", default=False
        Whether a row is its own neighbour. Under "auto" it is, if ``mode`` is "connectivity".

    Returns
    -------
    CSR matrix of shape (n_samples, n_samples)

    Examples
    --------
    >>> kneighbors_graph([[0], [3], [7]], 1).indices.tolist()
    [1, 0, 1]
    """
    check_parameter(kneighbors_graph, "n_neighbors", n_neighbors)
    search, queries = _search_among(X, mode, include_self, metric, p, metric_params, n_jobs)
    return search.kneighbors_graph(queries, n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Join each row of X to the rows within a radius.

    Parameters
    ----------
    radius : float
    X, mode, metric, p, metric_params, include_self, n_jobs
        As in `kneighbors_graph`.

    Returns
    -------
    CSR matrix of shape (n_samples, n_samples)
    """
    check_parameter(radius_neighbors_graph, "radius", radius)
    search, queries = _search_among(X, mode, include_self, metric, p, metric_params, n_jobs)
    return search.radius_neighbors_graph(queries, radius, mode)


def _search_among(
    X: Any,
    mode: str,
    include_self: bool | str,
    metric: str | Callable[..., float],
    p: float,
    metric_params: dict[str, Any] | None,
    n_jobs: int | None,
) -> tuple[NearestNeighbors, Any]:
    """A search over the rows of X, and the queries that stand for those rows."""
    if include_self not in (True, False, "auto"):
        raise ValueError(f"include_self must be True, False or 'auto', got {include_self!r}.")
    search = NearestNeighbors(metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs).fit(X)
    if isinstance(X, NeighborsBase) and not _have_one_metric(X, search):
        raise ValueError(
            f"The estimator's metric, {X.effective_metric_!r}, or its parameters are not those "
            "passed here. Pass the same metric, p and metric_params."
        )
    with_self = mode == "connectivity" if include_self == "auto" else include_self
    if not with_self:
        return search, None
    return search, X.searcher_.rows if isinstance(X, NeighborsBase) else X


def _have_one_metric(one: NeighborsBase, other: NeighborsBase) -> bool:
    params, others = one.effective_metric_params_, other.effective_metric_params_
    return (
        one.effective_metric_ == other.effective_metric_
        and params.keys() == others.keys()
        and all(np.array_equal(params[key], others[key]) for key in params)
    )
