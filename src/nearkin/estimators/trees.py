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
        """The distances and numbers of the k nearest rows, each of shape (n_queries, k).

        They are always sorted. The last three parameters could only change the speed: they are
        accepted and have no effect.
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
        """The rows within ``r``, one radius or one for each query: an array for each query.

        With ``return_distance``, their distances come second. ``count_only`` gives their number.
        """
        if count_only and return_distance:
            raise ValueError("count_only and return_distance cannot both be true.")
        X = _without_names(X)
        if count_only:
            return self._search.count_neighbors(X, r)
        found = self._search.radius_neighbors(X, r, return_distance, sort_results)
        return found[::-1] if return_distance else found

    def two_point_correlation(self, X: Any, r: Any, dualtree: bool = False) -> np.ndarray:
        """For each radius in ``r``, how many pairs of a query and a row are that near."""
        radii = np.atleast_1d(r).tolist()
        return np.array([self.query_radius(X, radius, count_only=True).sum() for radius in radii])


class KDTree(_Tree):
    """A k-d tree over the rows of X. Further keywords are the metric's parameters.

    Examples
    --------
    >>> KDTree([[0], [3], [7]]).query([[6]], k=2)
    (array([[1., 3.]]), array([[2, 1]]))
    """

    _algorithm = "kd_tree"
    valid_metrics = VALID_METRICS["kd_tree"]


class BallTree(_Tree):
    """A ball tree over the rows of X. Further keywords are the metric's parameters.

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
