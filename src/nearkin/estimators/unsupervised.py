"""Neighbour search without targets."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from nearkin.estimators.base import KNeighborsMixin, RadiusNeighborsMixin, can_grow


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(KNeighborsMixin, RadiusNeighborsMixin):
    """Find the nearest training rows.

    The parameters are those of `KNeighborsClassifier` that concern the search, and ``radius``,
    the default for `radius_neighbors`.

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=2).fit([[0], [3], [7]]).kneighbors([[6]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    device: str = "cpu"

    _may_be_none = ("n_neighbors", "radius")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows of X, of shape (n_samples, n_features). ``y`` is ignored."""
        return self._fit(X)

    @available_if(can_grow)
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows, numbered after the present ones. The answers are those of one ``fit``."""
        return self._add(X)

    @available_if(can_grow)
    def remove(self, rows: Any) -> Self:
        """Remove training rows by number, with the answers that a ``fit`` without them would give.

        Later rows move up.
        """
        return self._remove(rows)
