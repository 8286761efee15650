"""The classifier and regressor in which every row within a radius votes."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nearkin.estimators.base import RadiusNeighborsMixin
from nearkin.estimators.learner import Classifier, Detail, Learner, Polled, Regressor
from nearkin.estimators.parameters import InvalidParameterError, check_parameters
from nearkin.search import Matrix, Neighborhoods
from nearkin.voting import Rule, Weights
from nearkin.voting.rules import call_weights

#: For each kind of class array, the kinds of label that can be added to it without changing any.
_FITTING_KINDS = {"i": "iu", "u": "iu", "f": "iuf"}


class RadiusLearner(RadiusNeighborsMixin, Learner):
    weights: Weights

    def _start_fit(self, X: Any) -> Matrix:
        self.voting_rule()
        return super()._start_fit(X)

    def voting_rule(self) -> Rule:
        if not callable(self.weights) and self.weights not in ("uniform", "distance", None):
            raise InvalidParameterError(
                f"The 'weights' parameter of {type(self).__name__} must be 'uniform', 'distance' "
                f"or a callable. Got {self.weights!r} instead."
            )
        check_parameters(self, "radius", "ties")
        return Rule(0, self.weights)

    def _poll(self, queries: Matrix | None, rule: Rule, bytes_per_query: int) -> Iterator[Polled]:
        function = rule.weights if callable(rule.weights) else None
        whole_crowds = function is None and self.ties == "share"
        for near in self.searcher_.within(
            queries, float(self.radius), whole_crowds, self.n_jobs, bytes_per_query
        ):
            yield near, None if function is None else _weigh_places(function, near)


class RadiusNeighborsClassifier(Classifier, RadiusLearner):
    """Classify by the vote of all training rows within a radius.

    The other parameters are those of `KNeighborsClassifier`.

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
        Whether a level vote goes to the class whose voters are nearest, or to the first class.

    Attributes
    ----------
    outlier_label_ : list of labels, one for each output, or None

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(radius=2, outlier_label="unknown")
    >>> model.fit([[1], [3], [4]], ["red", "blue", "blue"]).predict([[0], [3]]).tolist()
    ['red', 'blue']
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "share",
        class_weight: Any = None,
        device: str = "cpu",
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.outlier_label = outlier_label
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.ties = ties
        self.class_weight = class_weight
        self.device = device

    def _settle_weights(self, more_may_come: bool) -> np.ndarray | None:
        eligible = super()._settle_weights(more_may_come)
        self.outlier_label_ = None if self.outlier_label is None else self._label_outliers()
        return eligible

    def _label_outliers(self) -> list[Any]:
        given, outputs = self.outlier_label, self.output_classes_
        if isinstance(given, str) and given == "most_frequent":
            return [
                classes[np.bincount(labels, self.sample_weight_).argmax()]
                for classes, labels in zip(outputs, self.targets_.T, strict=True)
            ]
        labels = list(given) if np.ndim(given) else [given] * len(outputs)
        if len(labels) != len(outputs):
            raise ValueError(f"outlier_label has {len(labels)} items for {len(outputs)} outputs.")
        for classes, label in zip(outputs, labels, strict=True):
            _followed_by(classes, label)
        return labels

    def _collect(self, X: Any, detail: Detail) -> list[np.ndarray]:
        results = super()._collect(X, detail)
        first = results[0]
        outliers = np.flatnonzero(first < 0 if detail == "winners" else np.isnan(first[:, 0]))
        if len(outliers) == 0:
            return results
        if self.outlier_label_ is None:
            raise ValueError(
                f"No neighbors found for test samples {np.array2string(outliers, threshold=20)} "
                f"within radius {self.radius}. Use a larger radius, or set outlier_label."
            )
        for result, classes, label in zip(
            results, self.output_classes_, self.outlier_label_, strict=True
        ):
            is_label = classes == label
            if not is_label.any():
                warnings.warn(
                    f"Outlier label {label} is not in training classes, so the queries without "
                    "neighbours have probability 0 for every class.",
                    stacklevel=3,
                )
            if detail != "winners":
                result[outliers] = is_label
        return results

    def _name(self, output: int, winners: np.ndarray) -> np.ndarray:
        classes = self.output_classes_[output]
        if self.outlier_label_ is not None:  # where nobody voted the winner is -1, the last
            classes = _followed_by(classes, self.outlier_label_[output])
        return classes[winners]


class RadiusNeighborsRegressor(Regressor, RadiusLearner):
    """Predict the vote-weighted mean of the targets within a radius, or NaN if there are none.

    The parameters are those of `RadiusNeighborsClassifier` that do not concern classes.

    Examples
    --------
    >>> RadiusNeighborsRegressor(radius=2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    ties = "share"  # no places are contested, and this rule's sums do not depend on row order

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device

    def predict(self, X: Any) -> np.ndarray:
        """The vote-weighted mean for each query. ``X=None`` predicts each row from the rest."""
        means = super().predict(X)
        if np.isnan(means).any():
            warnings.warn(
                "One or more samples have no neighbors within specified radius; predicting NaN.",
                stacklevel=2,
            )
        return means


def _weigh_places(function: Callable[[np.ndarray], Any], near: Neighborhoods) -> np.ndarray:
    """A callable's weights for lists of unequal length. It is never shown any padding."""
    weights = np.zeros(near.distances.shape)
    for count in np.unique(near.counts[near.counts > 0]):
        alike = near.counts == count
        weights[alike, :count] = call_weights(
            lambda distances: np.stack(list(function(distances))), near.distances[alike, :count]
        )
    return weights


def _followed_by(classes: np.ndarray, label: Any) -> np.ndarray:
    """The classes and then an outlier's label, in a type that is widened only if it must be."""
    if np.ndim(label):
        raise TypeError(f"An outlier_label must be a single label, got {label!r}.")
    kind, needed = classes.dtype.kind, np.min_scalar_type(label)
    if kind != "O" and needed.kind not in _FITTING_KINDS.get(kind, kind):
        raise TypeError(
            f"outlier_label {label!r} is not of the classes' type, which is {classes.dtype}."
        )
    extended = np.empty(len(classes) + 1, np.result_type(classes.dtype, needed))
    extended[:-1], extended[-1] = classes, label
    return extended
