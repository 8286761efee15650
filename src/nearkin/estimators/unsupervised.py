"""Neighbour search without targets."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from nearkin.estimators.base import KNeighborsMixin, RadiusNeighborsMixin, can_grow
from nearkin.estimators.fitting import remove_rows


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(KNeighborsMixin, RadiusNeighborsMixin):
    """Find the nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows `kneighbors` finds, unless it is told.
    radius : float, default=1.0
        How far `radius_neighbors` looks, unless it is told.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, device, recall
        As on `KNeighborsClassifier`.

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=2).fit([[0], [3], [7]]).kneighbors([[6]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    device: str = "cpu"

    _may_be_none = ("n_neighbors", "radius")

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

    @available_if(can_grow)
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows, numbered after the present ones. The answers become those of one ``fit``.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        return self._add(X)

    @available_if(can_grow)
    def remove(self, rows: Any) -> Self:
        """Remove training rows. The answers become those of a ``fit`` without them.

        Parameters
        ----------
        rows : int or array-like of int
            Row numbers. Later rows move up.

        Returns
        -------
        self
        """
        return self._remove(lambda model: remove_rows(self, model, rows))
