"""Fitting a search, and asking it for the k nearest rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from nearkin.estimators.inputs import check_matrix, naming_columns
from nearkin.estimators.parameters import check_parameter, check_parameters
from nearkin.search import Matrix, Searcher, resolve_metric


class NeighborsBase(BaseEstimator):
    """An estimator that owns a `Searcher`, as ``searcher_``."""

    algorithm: str
    leaf_size: int
    metric: str | Callable[..., float]
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    p: float

    def _start_fit(self, X: Any) -> Matrix:
        check_parameters(self)
        # A fit that fails must not leave the old rows beside the new columns or labels.
        self.__dict__.pop("searcher_", None)
        return check_matrix(self, X, fitting=True)

    def _fit_searcher(self, X: Matrix, eligible: np.ndarray | None = None) -> None:
        metric = resolve_metric(self.metric, self.p, self.metric_params, X.shape[1])
        with naming_columns(self):
            self.searcher_ = Searcher(
                X, metric, self.algorithm, self.leaf_size, self.n_jobs, eligible
            )
        self.effective_metric_, self.effective_metric_params_ = metric.name, metric.params
        self.n_samples_fit_ = X.shape[0]

    def check_queries(self, X: Any) -> Matrix | None:
        """X as ``searcher_`` takes it, once the estimator is known to be fitted."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        check_parameters(self, "n_jobs")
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
        return tags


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
        return as_graph(distances.ravel(), rows.ravel(), starts, self.n_samples_fit_, mode)


def check_graph_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(
            f'Unsupported mode, must be one of "connectivity" or "distance" but got "{mode}".'
        )


def as_graph(
    distances: np.ndarray, rows: np.ndarray, starts: np.ndarray, n_rows: int, mode: str
) -> Any:
    values = distances if mode == "distance" else np.ones(len(rows))
    wants_array = get_config().get("sparse_interface") == "sparray"
    container = sparse.csr_array if wants_array else sparse.csr_matrix
    return container((values, rows, starts), shape=(len(starts) - 1, n_rows))
