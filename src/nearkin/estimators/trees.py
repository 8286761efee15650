"""scikit-learn's `KDTree` and `BallTree`: the same search, behind their methods."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from nearkin.estimators.unsupervised import NearestNeighbors
from nearkin.metrics import VALID_METRICS


class _Tree:
    _algorithm: ClassVar[str]
    valid_metrics: ClassVar[list[str]]

    def __init__(
        self,
        X: Any,
        leaf_size: int = 40,
        metric: str | Callable[..., float] = "minkowski",
        **metric_params: Any,
    ) -> None:
        self._search = NearestNeighbors(
            algorithm=self._algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=metric_params.get("p", 2) if metric in ("minkowski", "p") else 2,
            metric_params=metric_params,
        ).fit(_without_names(X))

    @property
    def data(self) -> np.ndarray:
        """A float64 copy of the rows."""
        return self._search.searcher_.rows.astype(np.float64)

    def query(
        self,
        X: Any,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """Find the nearest rows, ordered by distance and then by row number.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        k : int, default=1
        return_distance : bool, default=True
        dualtree, breadth_first, sort_results : bool
            Accepted as in scikit-learn, and without effect.

        Returns
        -------
        distances : ndarray of shape (n_queries, k)
            Only if ``return_distance``.
        rows : ndarray of shape (n_queries, k)
        """
        return self._search.kneighbors(_without_names(X), k, return_distance)

    def query_radius(
        self,
        X: Any,
        r: Any,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """Find the rows within a radius.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        r : float or array-like of shape (n_queries,)
        return_distance : bool, default=False
        count_only : bool, default=False
            Whether to return only the number of rows for each query.
        sort_results : bool, default=False
            Whether to order each query's rows by distance. This needs ``return_distance``.

        Returns
        -------
        rows : ndarray of shape (n_queries,), holding an array or a count for each query
        distances : ndarray of shape (n_queries,), holding an array for each query
            Only if ``return_distance``.
        """
        if count_only and return_distance:
            raise ValueError("count_only and return_distance cannot both be true.")
        X = _without_names(X)
        if count_only:
            return self._search.count_neighbors(X, r)
        found = self._search.radius_neighbors(X, r, return_distance, sort_results)
        return found[::-1] if return_distance else found

    def two_point_correlation(self, X: Any, r: Any, dualtree: bool = False) -> np.ndarray:
        """Count the pairs of a query and a row that lie within each radius.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        r : float or array-like of shape (n_radii,)
        dualtree : bool
            Accepted as in scikit-learn, and without effect.

        Returns
        -------
        ndarray of shape (n_radii,)
        """
        radii = np.atleast_1d(r).tolist()
        return np.array([self.query_radius(X, radius, count_only=True).sum() for radius in radii])


class KDTree(_Tree):
    """A k-d tree over the rows of X.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    leaf_size : int, default=40
    metric : str, default="minkowski"
        A name in ``valid_metrics``.
    **metric_params
        The metric's parameters, such as ``p``.

    Examples
    --------
    >>> KDTree([[0], [3], [7]]).query([[6]], k=2)
    (array([[1., 3.]]), array([[2, 1]]))
    """

    _algorithm = "kd_tree"
    valid_metrics = VALID_METRICS["kd_tree"]


class BallTree(_Tree):
    """A ball tree over the rows of X.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    leaf_size : int, default=40
    metric : str or callable, default="minkowski"
        A name in ``valid_metrics``.
    **metric_params
        The metric's parameters, such as ``p``.

    Examples
    --------
    >>> BallTree([[0], [3], [7]]).query_radius([[6]], r=3, count_only=True)
    array([2])
    """

    _algorithm = "ball_tree"
    valid_metrics = VALID_METRICS["ball_tree"]


def _without_names(X: Any) -> Any:
    """A tree matches columns by position, so two tables need not name them alike."""
    if sparse.issparse(X):
        raise TypeError("A tree needs dense rows. Use NearestNeighbors for a sparse matrix.")
    return np.asarray(X) if hasattr(X, "columns") else X
