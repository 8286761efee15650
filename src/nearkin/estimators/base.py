"""Fitting a search, and asking it for the k nearest rows or for those within a radius."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import Tags

from nearkin.core import Model, Neighbors, Searcher, search
from nearkin.core.neighbors import Graph
from nearkin.core.parameters import check_parameter, check_parameters
from nearkin.estimators.fitting import fit_model
from nearkin.estimators.shell import Shell


@dataclass(eq=False, repr=False, kw_only=True)
class NeighborsBase(Shell[Model]):
    """The parameters of the search, and the fitting that all plain estimators share."""

    algorithm: str = "auto"
    leaf_size: int = 30
    metric: str | Callable[..., float] = "minkowski"
    p: float = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    #: Parameters that may be None at ``fit``, because a search can be given them.
    _may_be_none: ClassVar[tuple[str, ...]] = ()

    def _fit(self, X: Any, *targets: Any) -> Self:
        check_parameters(self, may_be_none=self._may_be_none)
        if isinstance(X, NeighborsBase):  # as in scikit-learn, a fitted search stands for its rows
            X = X.searcher_.rows
        elif hasattr(type(X), "query_radius"):  # and so does a tree
            X = np.asarray(X.data)
        return self._update(lambda _: fit_model(self, X, *targets))

    def _add(self, X: Any, *targets: Any) -> Self:
        check_parameters(self, may_be_none=self._may_be_none)
        return self._update(
            lambda earlier: fit_model(self, X, *targets, earlier=earlier, more_may_come=True)
        )

    @property
    def searcher_(self) -> Searcher:
        """The search. Its ``rows`` are the training rows."""
        return self.model_.searcher

    @property
    def algorithm_(self) -> str:
        """The algorithm in use. Under ``"auto"``, the one chosen for the latest queries."""
        return self.searcher_.algorithm

    @property
    def effective_metric_(self) -> str | Callable[..., float]:
        """The metric in use, such as ``"euclidean"`` for Minkowski's with p = 2."""
        return self.searcher_.metric.name

    @property
    def effective_metric_params_(self) -> dict[str, Any]:
        """The parameters of the metric in use."""
        return self.searcher_.metric.params

    @property
    def n_samples_fit_(self) -> int:
        """The number of training rows."""
        return self.searcher_.n_rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def can_grow(estimator: NeighborsBase) -> bool:
    """The condition for ``partial_fit`` and ``remove``."""
    if estimator.metric == "precomputed":
        raise AttributeError("The rows of a precomputed matrix of distances cannot be changed.")
    return True


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsMixin(NeighborsBase):
    n_neighbors: int = 5
    recall: float | None = None

    @property
    def recall_(self) -> float:
        """The measured share of the true neighbours that a search finds; 1 if it is exact."""
        return self.searcher_.recall

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows, ordered by distance and then by row number.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. None means each training row, which is not its own neighbour.
        n_neighbors : int, default=None
            How many rows to find, if not the estimator's ``n_neighbors``.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if ``return_distance``.
        rows : ndarray of shape (n_queries, n_neighbors)
        """
        distances, rows = self._kneighbors(self.model_, X, n_neighbors)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Find the nearest training rows, as a sparse graph.

        Parameters
        ----------
        X, n_neighbors
            As in `kneighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or the distance.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
        """
        check_graph_mode(mode)
        model = self.model_
        graph = Graph.of_arrays(*self._kneighbors(model, X, n_neighbors))
        return as_sparse(graph, model.searcher.n_rows, mode)

    def _kneighbors(self, model: Model, X: Any, k: int | None) -> tuple[np.ndarray, np.ndarray]:
        queries, k = model.queries(X), self.n_neighbors if k is None else k
        check_parameter(self, "n_neighbors", k)
        return search.kneighbors(model.searcher, queries, int(k), self.n_jobs)


@dataclass(eq=False, repr=False, kw_only=True)
class RadiusNeighborsMixin(NeighborsBase):
    radius: float = 1.0

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows at ``radius`` or nearer.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. None means each training row, which is not its own neighbour.
        radius : float or array-like of shape (n_queries,), default=None
            How far to look, if not the estimator's ``radius``.
        return_distance : bool, default=True
        sort_results : bool, default=False
            Whether to order each query's rows by distance first, or only by row number.

        Returns
        -------
        distances : ndarray of shape (n_queries,), holding an array for each query
            Only if ``return_distance``.
        rows : ndarray of shape (n_queries,), holding an array for each query
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        graph = Graph.of_batches(*self._within(self.model_, X, radius), sort_results, self.n_jobs)
        rows = _split(graph.rows, graph.starts)
        return (_split(graph.distances, graph.starts), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows at ``radius`` or nearer, as a sparse graph.

        Parameters
        ----------
        X, radius, sort_results
            As in `radius_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or the distance.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
        """
        check_graph_mode(mode)
        model, by_distance = self.model_, sort_results and mode == "distance"
        graph = Graph.of_batches(*self._within(model, X, radius), by_distance, self.n_jobs)
        return as_sparse(graph, model.searcher.n_rows, mode)

    def count_neighbors(self, X: Any = None, radius: Any = None) -> np.ndarray:
        """Count the training rows at ``radius`` or nearer, without keeping them in memory.

        Parameters
        ----------
        X, radius
            As in `radius_neighbors`.

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        batches, n_queries = self._within(self.model_, X, radius, are_kept=False)
        counts = np.empty(n_queries, np.int64)
        for near in batches:
            counts[near.queries] = near.counts
        return counts

    def _within(
        self, model: Model, X: Any, radius: Any, are_kept: bool = True
    ) -> tuple[Iterator[Neighbors], int]:
        """The batches of neighbours, and the number of queries."""
        queries, radius = model.queries(X), self.radius if radius is None else radius
        n_queries, radii = queries.points.shape[0], None
        if np.ndim(radius):
            radii = np.ravel(radius).astype(float)
            if len(radii) != n_queries:
                raise ValueError(f"radius has {len(radii)} items for {n_queries} queries.")
        check_parameter(self, "radius", radius if radii is None else radii.min())
        largest = float(np.max(radius))
        batches = search.within(model.searcher, queries, largest, False, self.n_jobs, 0, are_kept)
        return batches if radii is None else (near.narrowed(radii) for near in batches), n_queries


def check_graph_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(
            f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" '
            "instead."
        )


def as_sparse(graph: Graph, n_rows: int, mode: str) -> Any:
    values = graph.distances if mode == "distance" else np.ones(len(graph.rows))
    wants_array = get_config().get("sparse_interface") == "sparray"
    container = sparse.csr_array if wants_array else sparse.csr_matrix
    return container((values, graph.rows, graph.starts), shape=(len(graph.starts) - 1, n_rows))


def _split(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    pieces = (values[start:stop] for start, stop in pairwise(starts.tolist()))
    return np.fromiter(pieces, object, len(starts) - 1)
