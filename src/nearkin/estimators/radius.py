"""The classifier and regressor in which every row within a radius votes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from nearkin.core import Rule
from nearkin.core.parameters import check_parameters, invalid_parameter
from nearkin.estimators.base import RadiusNeighborsMixin
from nearkin.estimators.learner import Classifier, Regressor
from nearkin.warn import warn


def _radius_rule(estimator: Any) -> Rule:
    weights = estimator.weights
    if not callable(weights) and weights not in ("uniform", "distance", None):
        raise invalid_parameter(
            estimator, "weights", weights, "'uniform', 'distance' or a callable"
        )
    check_parameters(estimator, "radius", "ties")
    return Rule(0, weights, estimator.ties, float(estimator.radius))


@dataclass(eq=False, repr=False)
class RadiusNeighborsClassifier(Classifier, RadiusNeighborsMixin):
    """Classify by the vote of all training rows within a radius.

    Parameters
    ----------
    radius : float, default=1.0
        Rows at this distance or nearer vote. It can be changed on a fitted model.
    weights : {"uniform", "distance"} or callable, default="uniform"
        A callable maps (n_queries, n) distances to weights of the same shape. It is called on
        queries that have the same number n of neighbours.
    outlier_label : label, list of labels or "most_frequent", default=None
        The prediction for a query without neighbours; a list has one for each output. With None,
        such a query is an error.
    ties : {"share", "first"}, default="share"
        Whether a level vote goes to the class whose rows are nearest, or to the first class.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, class_weight, device
        As on `KNeighborsClassifier`.

    Attributes
    ----------
    outlier_label_ : list of labels, one for each output, or None

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(radius=2, outlier_label="unknown")
    >>> model.fit([[1], [3], [4]], ["red", "blue", "blue"]).predict([[0], [3]]).tolist()
    ['red', 'blue']
    """

    radius: float = 1.0
    _: KW_ONLY
    outlier_label: Any = None
    ties: str = "share"
    class_weight: Any = None

    _rule = _radius_rule

    @property
    def outlier_label_(self) -> list[Any] | None:
        """For each output, the prediction for a query without neighbours; or None."""
        return self.model_.outlier_labels


@dataclass(eq=False, repr=False)
class RadiusNeighborsRegressor(Regressor, RadiusNeighborsMixin):
    """Predict the vote-weighted mean of the targets within a radius, or NaN if there are none.

    Parameters
    ----------
    radius, weights, algorithm, leaf_size, metric, p, metric_params, n_jobs, device
        As on `RadiusNeighborsClassifier`.

    Examples
    --------
    >>> RadiusNeighborsRegressor(radius=2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    radius: float = 1.0

    ties = "share"  # no places are contested, and this rule's sums do not depend on row order

    _rule = _radius_rule

    def predict(self, X: Any) -> np.ndarray:
        """Predict each query by the rows within the radius.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            NaN, with a warning, for a query without neighbours.
        """
        means = super().predict(X)
        if np.isnan(means).any():
            warn("One or more samples have no neighbors within specified radius; predicting NaN.")
        return means
