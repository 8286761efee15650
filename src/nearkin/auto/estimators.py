"""The classifier and the regressor that choose their own settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from nearkin.auto.base import AutoKNeighbors
from nearkin.core.scores import checked_accuracy


class AutoKNeighborsClassifier(ClassifierMixin, AutoKNeighbors):
    """Classify the rows of a raw table by their nearest neighbours, with no settings to choose.

    Id, constant and free-text columns are set aside. The space, the metric, the weighting and k
    are chosen by validation. For each of the first five parameters, None leaves the choice open,
    one value fixes it, and a list or range narrows it.

    Parameters
    ----------
    n_neighbors : int or list, default=None
        None tries up to 50 or 200, and more while the best k is at the end of the range.
    weights : str or list, default=None
        As on `KNeighborsClassifier`. None tries "uniform", "distance", "shepard" and "shepard2".
    p : float or list, default=None
        The power of the Minkowski metric. None tries 1 and 2.
    metric : str or list, default=None
        None is ``"minkowski"``.
    scaling : str or list, default=None
        ``"none"``, ``"standard"``, ``"minmax"`` or ``"robust"``; or a space learned from the
        target: ``"weighted"``, ``"whitened"``, ``"projected"``, ``"stretched"``, ``"trained"``
        or ``"boosted"``. None tries ``"standard"``, ``"projected"`` and ``"boosted"``.
    cv : "loo", int, float or splitter, default=None
        Leave-one-out, a number of folds, the share of rows in one validation part, or a
        scikit-learn splitter or list of splits. None is leave-one-out, or five folds if there are
        groups or copies, or forward folds if there is a time column or a date that shows drift.
    columns : dict, default=None
        Roles by column name, in place of those that would be chosen: ``"number"``,
        ``"boolean"``, ``"category"``, ``"date"``, ``"clock"``, ``"id"``, ``"group"``,
        ``"time"`` or ``"ignore"``; or ``"match"``, to take
        neighbours only from rows with the same value.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the samples.
    n_jobs : int, default=None
        The number of threads. It never changes an answer.
    class_weight : dict or "balanced", default=None
        Multiplies the votes of each class's rows, and their part in choosing the settings.
    costs : dict or array-like of shape (n_classes, n_classes), default=None
        ``{label: the cost of missing it}``, where other labels cost 1; or a matrix by true and
        predicted class, in the order of ``classes_``. `predict` then gives the class of least
        expected cost, and `predict_proba` is unchanged. It can be changed on a fitted model.

    Attributes
    ----------
    columns_ : list of Column
        Each column's role, with the reason.
    used_columns_ : list of str
    id_column_ : str or None
        The column that names the rows, or else the name of a pandas index.
    best_params_ : dict
    tuning_ : Tuning
        How every setting did. For a score that will hold on new rows, use `honest_score`.
    notes_ : list of str
        What deserves a look, such as a class with a single row.
    estimator_ : KNeighborsClassifier
        The plain model, fitted on ``embed(X)``. A learned space has seen the training rows'
        targets, so a score from leaving them out of this model flatters.
    training_rows_ : polars.DataFrame
        The used columns and the id, in the user's units.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"id": [1, 2, 3, 4], "size": ["1.5", "1.1", "7", "?"]})
    >>> model = AutoKNeighborsClassifier().fit(table, ["small", "small", "big", "small"])
    >>> [column.role for column in model.columns_]
    ['id', 'number']
    """

    def __init__(
        self,
        n_neighbors: Any = None,
        *,
        weights: Any = None,
        p: Any = None,
        metric: Any = None,
        scaling: Any = None,
        cv: Any = None,
        columns: Mapping[Any, str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        class_weight: Any = None,
        costs: Any = None,
    ) -> None:
        super().__init__(
            n_neighbors,
            weights=weights,
            p=p,
            metric=metric,
            scaling=scaling,
            cv=cv,
            columns=columns,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight
        self.costs = costs

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.core.targets.classes[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are predicted right."""
        return checked_accuracy(y, self.predict(X), sample_weight)

    def predict_proba(self, X: Any) -> Any:
        """Of shape (n_queries, n_classes): 99% each class's share of the vote, 1% of all rows."""
        return self._assess_aloud(X, with_proba=True).proba


class AutoKNeighborsRegressor(RegressorMixin, AutoKNeighbors):
    """Predict a number for the rows of a raw table, with no settings to choose.

    The parameters and attributes are those of `AutoKNeighborsClassifier`, without ``class_weight``
    and ``costs``.

    Examples
    --------
    >>> model = AutoKNeighborsRegressor().fit([[0.5], [1.5], [8.5], [9.5]], [10, 10, 90, 90])
    >>> model.predict([[9.0]])
    array([90.])
    """

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Lower and upper bounds, of shape (n_queries, 2), that hold this share of actual values.

        They come from the errors of validation among rows with a similar prediction, and are wider
        where the neighbours disagree. They hold for rows that are like the training rows.
        """
        view = self.view()
        view.check_interval(coverage)
        rows = view.training.read(X)
        return view.interval(rows, self._warn(view.assess(rows, False)), coverage)
