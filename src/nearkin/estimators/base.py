"""Fitting a search, and asking it for the k nearest rows or for those within a radius."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from nearkin.estimators.inputs import check_matrix, naming_columns
from nearkin.estimators.parameters import check_parameter, check_parameters
from nearkin.search import Matrix, Neighborhoods, Searcher, resolve_metric
from nearkin.search.choice import check_algorithm
from nearkin.search.device import builder_for
from nearkin.search.neighborhoods import NeighborLists, as_lists


class NeighborsBase(BaseEstimator):
    """An estimator that owns a `Searcher`, as ``searcher_``."""

    algorithm: str
    device: str = "cpu"
    leaf_size: int
    metric: str | Callable[..., float]
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    p: float

    #: Parameters that may be None at ``fit``, because a search can be given them.
    _may_be_none: tuple[str, ...] = ()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that is refused or interrupted leaves the model as it was."""
        before = self.__dict__.copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _start_fit(self, X: Any) -> Matrix:
        check_parameters(self, may_be_none=self._may_be_none)
        if isinstance(X, NeighborsBase):  # as in scikit-learn, a fitted search stands for its rows
            X.check_queries(None)
            X = X.searcher_.rows
        elif hasattr(type(X), "query_radius"):  # and so does a tree
            X = np.asarray(X.data)
        return check_matrix(self, X, fitting=True)

    def _fit_searcher(self, X: Matrix, eligible: np.ndarray | None = None) -> None:
        metric = resolve_metric(self.metric, self.p, self.metric_params, X.shape[1])
        if isinstance(X, np.ndarray):  # sparse rows go to brute force, whatever was asked for
            check_algorithm(metric, self.algorithm)
        builder = builder_for(self.device)
        with naming_columns(self):
            self.searcher_: Searcher = Searcher(
                X, metric, self.algorithm, int(self.leaf_size), self.n_jobs, eligible, builder
            )
        self.effective_metric_, self.effective_metric_params_ = metric.name, metric.params
        self.n_samples_fit_ = X.shape[0]

    def _start_batch(self, X: Any) -> Matrix:
        """`_start_fit` for ``partial_fit``."""
        if not self.__sklearn_is_fitted__():
            return self._start_fit(X)
        check_parameters(self, may_be_none=self._may_be_none)
        return check_matrix(self, X, fitting=False)

    def _add_to_searcher(self, X: Matrix, eligible: np.ndarray | None = None) -> None:
        """`_fit_searcher` for ``partial_fit``. ``eligible`` covers the old rows too."""
        if not self.__sklearn_is_fitted__():
            self._fit_searcher(X, eligible)
            return
        with naming_columns(self):
            self.searcher_ = self.searcher_.extended(X, eligible, self.n_jobs)
        self.n_samples_fit_ = self.searcher_.n_rows

    def _fit_rows(self, X: Any) -> Self:
        with self._all_or_nothing():
            self._fit_searcher(self._start_fit(X))
        return self

    def check_queries(self, X: Any) -> Matrix | None:
        """X as ``searcher_`` takes it, once the estimator is known to be fitted."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        check_parameter(self, "n_jobs", self.n_jobs)
        return None if X is None else check_matrix(self, X, fitting=False)

    @property
    def algorithm_(self) -> str:
        """The algorithm in use. Under ``"auto"``, the one chosen for the latest queries."""
        self.check_queries(None)
        return self.searcher_.index(self.n_jobs).name

    def __sklearn_is_fitted__(self) -> bool:
        return "searcher_" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def can_grow(estimator: NeighborsBase) -> bool:
    """The condition for ``partial_fit``."""
    if estimator.metric == "precomputed":
        raise AttributeError("partial_fit cannot add rows to a precomputed matrix of distances.")
    return True


class KNeighborsMixin(NeighborsBase):
    n_neighbors: int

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
        queries = self.check_queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_parameter(self, "n_neighbors", k)
        with naming_columns(self):
            distances, rows = self.searcher_.kneighbors(queries, int(k), self.n_jobs)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        Its values are ones if ``mode`` is ``"connectivity"``, or distances if ``"distance"``.
        """
        check_graph_mode(mode)
        distances, rows = self.kneighbors(X, n_neighbors)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        lists = NeighborLists(distances.ravel(), rows.ravel(), starts)
        return as_graph(lists, self.n_samples_fit_, mode)


class RadiusNeighborsMixin(NeighborsBase):
    radius: float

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
        lists = self._list_within(X, radius, sort_results)
        rows = _split(lists.rows, lists.starts)
        return (_split(lists.distances, lists.starts), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        Its values are ones if ``mode`` is ``"connectivity"``, or distances if ``"distance"``.
        """
        check_graph_mode(mode)
        lists = self._list_within(X, radius, sort_results and mode == "distance")
        return as_graph(lists, self.n_samples_fit_, mode)

    def count_neighbors(self, X: Any = None, radius: Any = None) -> np.ndarray:
        """How many rows `radius_neighbors` would find for each query, without keeping them."""
        queries = self.check_queries(X)
        counts = np.empty(self.searcher_.count_queries(queries), np.int64)
        with naming_columns(self):
            for near in self._search_within(queries, radius):
                counts[near.queries] = near.counts
        return counts

    def _list_within(self, X: Any, radius: Any, by_distance: bool) -> NeighborLists:
        queries = self.check_queries(X)
        n_queries = self.searcher_.count_queries(queries)
        with naming_columns(self):
            return as_lists(self._search_within(queries, radius), n_queries, by_distance)

    def _search_within(self, queries: Matrix | None, radius: Any) -> Iterator[Neighborhoods]:
        radius = self.radius if radius is None else radius
        if np.ndim(radius) == 0:
            check_parameter(self, "radius", radius)
            return self.searcher_.within(queries, float(radius), False, self.n_jobs)
        radii, n_queries = np.ravel(radius).astype(float), self.searcher_.count_queries(queries)
        if len(radii) != n_queries:
            raise ValueError(f"radius has {len(radii)} items for {n_queries} queries.")
        check_parameter(self, "radius", radii.min())
        batches = self.searcher_.within(queries, radii.max(), False, self.n_jobs)
        return (near.narrowed(radii) for near in batches)


def check_graph_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(
            f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" '
            "instead."
        )


def as_graph(lists: NeighborLists, n_rows: int, mode: str) -> Any:
    values = lists.distances if mode == "distance" else np.ones(len(lists.rows))
    wants_array = get_config().get("sparse_interface") == "sparray"
    container = sparse.csr_array if wants_array else sparse.csr_matrix
    return container((values, lists.rows, lists.starts), shape=(len(lists.starts) - 1, n_rows))


def _split(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    pieces = (values[start:stop] for start, stop in pairwise(starts.tolist()))
    return np.fromiter(pieces, object, len(starts) - 1)
