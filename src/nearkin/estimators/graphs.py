"""Neighbour graphs, as transformers for a pipeline and as functions."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.exceptions import EfficiencyWarning

from nearkin.core.inputs import check_keeps_zeros
from nearkin.estimators.base import KNeighborsMixin, NeighborsBase, RadiusNeighborsMixin
from nearkin.estimators.parameters import check_parameter, check_parameters
from nearkin.estimators.unsupervised import NearestNeighbors
from nearkin.warn import warn


class GraphTransformer(TransformerMixin, NeighborsBase):
    """Turns each row into its edges to the training rows."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows of X, of shape (n_samples, n_features). ``y`` is ignored."""
        return self._fit(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each training row: the class's name in lower case, and the row's number."""
        n_rows = self.n_samples_fit_
        if input_features is not None:
            self._check_names(list(input_features))
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{row}" for row in range(n_rows)], dtype=object)

    def _check_names(self, names: list[str]) -> None:
        if names != list(getattr(self, "feature_names_in_", names)):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to the number of features, "
                f"{self.n_features_in_}, got {len(names)}."
            )


class KNeighborsTransformer(KNeighborsMixin, GraphTransformer):
    """Turn rows into the sparse graph of their k nearest training rows.

    Estimators with ``metric="precomputed"`` take that graph, ours and scikit-learn's alike. The
    other parameters are those of `NearestNeighbors`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds the distance or 1.
    n_neighbors : int, default=5
        With distances, one more is stored, since a training row is its own nearest.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [3], [7]]).toarray()
    array([[0., 3., 0.],
           [3., 0., 0.],
           [0., 4., 0.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        recall: float | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device
        self.recall = recall

    def transform(self, X: Any) -> Any:
        """A CSR matrix of shape (n_queries, n_samples_fit), each row stored nearest first."""
        check_parameters(self, "n_neighbors")
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


class RadiusNeighborsTransformer(RadiusNeighborsMixin, GraphTransformer):
    """Turn rows into the sparse graph of the training rows within a radius.

    The parameters are those of `KNeighborsTransformer`, with ``radius`` for ``n_neighbors``, and
    without ``recall``.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.mode = mode
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device

    def transform(self, X: Any) -> Any:
        """A CSR matrix of shape (n_queries, n_samples_fit), with distances nearest first."""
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
    """The graph from each row of X to its k nearest, as a square CSR matrix.

    X may be a fitted estimator with the same metric. ``include_self`` lets a row be its own
    neighbour; ``"auto"`` does so if ``mode`` is ``"connectivity"``.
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
    """The graph from each row of X to those within ``radius``; otherwise as `kneighbors_graph`."""
    check_parameter(radius_neighbors_graph, "radius", radius)
    search, queries = _search_among(X, mode, include_self, metric, p, metric_params, n_jobs)
    return search.radius_neighbors_graph(queries, radius, mode)


def sort_graph_by_row_values(
    graph: Any, copy: bool = False, warn_when_not_sorted: bool = True
) -> Any:
    """Store each row of a sparse graph of distances nearest first, in place unless ``copy``.

    scikit-learn's estimators want a precomputed graph in this order. Ours take any.
    """
    if not sparse.issparse(graph):
        raise TypeError(f"graph must be a sparse matrix, got {type(graph).__name__}.")
    check_keeps_zeros(graph)
    if graph.format != "csr" and not copy:
        raise ValueError("Only CSR can be sorted in place. Use copy=True to allow the conversion.")
    graph = graph.tocsr(copy=copy)
    order = np.lexsort((graph.data, np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))))
    if (np.diff(order) < 0).any():
        if warn_when_not_sorted:
            warn("The graph was not sorted by row values.", EfficiencyWarning)
        graph.data[:], graph.indices[:] = graph.data[order], graph.indices[order]
        graph.has_sorted_indices = graph.has_canonical_format = False
    return graph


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
    own, others = one.effective_metric_params_, other.effective_metric_params_
    return (
        one.effective_metric_ == other.effective_metric_
        and own.keys() == others.keys()
        and all(np.array_equal(own[key], others[key]) for key in own)
    )
