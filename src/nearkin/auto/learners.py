"""The classifier and the regressor that choose their own settings."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import r2_score

from nearkin.auto.checking import settings_of
from nearkin.auto.searching import TableShell
from nearkin.columns import as_known, check_y, read_y, type_table
from nearkin.core.inputs import check_row_numbers
from nearkin.core.scores import checked_accuracy
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor, check_has_y, costs_of
from nearkin.explain import Explanations, explain
from nearkin.fitting import Settings, change_rows, fit, prepare
from nearkin.language import mark, tr
from nearkin.prediction import Assessment, FlagCounts
from nearkin.progress import Progress, no_progress
from nearkin.tables import check_polars_runs
from nearkin.tabular import TableModel, Tuning, read_new_rows, rows_with_ids
from nearkin.text import sentences
from nearkin.training import Problem
from nearkin.warn import warn

_CROSS_FITTING = mark("nearkin.auto.cross_predict gives cross-fitted answers.")
_STAND_IN = mark("Such a row gets the answer of a vote among all training rows.")


class PredictionWarning(UserWarning):
    """Some predictions deserve less trust than the model's score suggests."""


@dataclass(eq=False, repr=False)
class AutoKNeighbors(TableShell):
    """What the classifier and the regressor share."""

    n_neighbors: Any = None
    _: KW_ONLY
    weights: Any = None
    p: Any = None
    metric: Any = None
    scaling: Any = None
    cv: Any = None
    random_state: Any = 0

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Give each column its role, choose the settings by validation, and keep all rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_columns)
            Numbers, categories, booleans and dates, as such or as text. Cells may be missing.
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,) or a column's name, default=None
            Rows of one group, such as one person's, stay on the same side of every split.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's vote, and its part in choosing the settings. A row of weight 0
            only helps to show what kind each column is.
        progress : callable, default=None
            Called with a stage's name, its steps done and its steps in all.

        Returns
        -------
        self
        """
        problem, settings = self._prepare(X, y, groups, sample_weight)
        model = fit(problem, settings, progress or no_progress)
        return self._update(lambda _: model)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Add rows. On an unfitted model, this is `fit`. A refused batch changes nothing.

        The space and the settings are chosen anew if the rows bring a new category or class, or
        once the table has tripled. Otherwise both stay.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : ignored
            New classes are accepted without it.

        Returns
        -------
        self
        """

        def add(model: TableModel | None) -> TableModel:
            if model is None:
                return fit(*self._prepare(X, y, None, sample_weight))
            check_has_y(self, y)
            added = read_new_rows(model, X, y, sample_weight)
            return change_rows(model, np.empty(0, np.int64), added, settings_of(self))

        return self._update(add)

    def remove(self, ids: Any, *, by_position: bool = False) -> Self:
        """Take out every row that has one of these ids.

        The rows are not in a file that is saved afterwards. But the space was learned with them,
        so only a new `fit` removes all their influence.

        Parameters
        ----------
        ids : an id, or a list of them
            With no ``id_column_``, these are positions, and later rows move up. An unknown id is
            an error, which changes nothing.
        by_position : bool, default=False
            Take them for positions in any case. A model with a private id needs this, since a
            number might have been meant as that column's.

        Returns
        -------
        self
        """

        def without_rows(model: TableModel) -> TableModel:
            check_polars_runs()
            n_rows = model.table.height
            rows = check_row_numbers(ids, n_rows) if by_position else rows_with_ids(model, ids)
            return change_rows(model, rows, None, settings_of(self))

        return self._remove(without_rows)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row. A `PredictionWarning` sums up the rows to distrust.

        Parameters
        ----------
        X : data frame, array-like, dict of one row, or list of dicts
            A frame's columns are found by name, and an array's by position.

        Returns
        -------
        ndarray of shape (n_rows,)
            A row with no value at all, or with no match, gets the commonest class or the mean.
        """
        return self._warn(self.assess(X, with_proba=False, abstain=0)).predictions

    def assess(self, X: Any, *, with_proba: bool = True, abstain: float = 0.05) -> Assessment:
        """Predict each row, and flag those whose predictions deserve less trust. This never warns.

        Parameters
        ----------
        X : data frame, array-like, dict of one row, or list of dicts
        with_proba : bool, default=True
            Whether to keep every class's probability, which takes memory if there are many.
        abstain : float, default=0.05
            The share of ordinary rows that are ``unknown``: those farthest from any training row.
            A larger share catches more rows of a kind that the model has never seen.

        Returns
        -------
        Assessment
            ``predictions``, ``proba``, ``confidence``, the ``nearest`` distance, the masks ``far``,
            ``unknown`` and ``empty``, the ``flags``, and each row's ``warnings`` in words.
        """
        if not isinstance(abstain, Real) or not 0 <= abstain < 1:
            raise ValueError(
                tr(
                    "abstain must be a share below 1, such as 0.05. Got {abstain!r}.",
                    abstain=abstain,
                )
            )
        predictor = self._predictor()
        return predictor.assess(predictor.training.read(X), with_proba, abstain)

    def explain(self, X: Any = None) -> Explanations:
        """Trace each row's prediction to its neighbours, in the table's own columns and units.

        Parameters
        ----------
        X : data frame, array-like, dict of one row, or list of dicts, default=None
            None explains each training row as the others would predict it. If the space is
            boosted, that happens in the space of the row's fold, which was learned without it.

        Returns
        -------
        Explanations
            One for each row. Print it, or index it.
        """
        predictor = self._predictor()
        return explain(predictor, None if X is None else predictor.training.read(X))

    def summary(self) -> dict[str, Any]:
        """Say what the fit decided.

        Returns
        -------
        dict
            The task, the columns, the settings, the tuning and the notes, ready for `json.dumps`.
        """
        return self.model_.summary()

    @property
    def tuning_(self) -> Tuning:
        """How every setting did. For a score that will hold on new rows, use `honest_score`."""
        return self.model_.tuned.tuning

    @property
    def best_params_(self) -> dict[str, Any]:
        """The chosen scaling, metric, p, weights and n_neighbors."""
        tuned = self.model_.tuned
        return {
            **tuned.geometry._asdict(),
            "weights": tuned.rule.weights,
            "n_neighbors": tuned.rule.k,
        }

    @property
    def estimator_(self) -> KNeighborsClassifier | KNeighborsRegressor:
        """The plain estimator with the chosen settings, fitted on the embedded training rows."""
        model = self.model_
        if model.columns.match is not None:
            raise AttributeError(
                tr(
                    "This model has no estimator_, since a plain one cannot match {match!r}.",
                    match=model.columns.match,
                )
            )
        kind = KNeighborsClassifier if is_classifier(self) else KNeighborsRegressor
        (_, metric, p), (k, weights, *_) = model.tuned.geometry, model.tuned.rule
        k = min(k, model.core.searcher.n_eligible)
        plain = kind(k, weights=weights, metric=metric, p=p or 2, n_jobs=self.n_jobs)
        plain.model_ = replace(model.core, schema=model.core.schema._replace(owner=kind.__name__))
        return plain.set_params(costs=costs.given) if (costs := costs_of(self)) else plain

    def _prepare(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> tuple[Problem, Settings]:
        settings, roles = settings_of(self), self._roles()
        check_has_y(self, y)
        if isinstance(groups, str):
            roles, groups = {**roles, groups: "group"}, None
        table = type_table(X, roles)
        return prepare(table, y, settings, groups, sample_weight), settings

    def _warn(self, found: Assessment) -> Assessment:
        if found.flags:
            counts = FlagCounts().add(found.flags, np.arange(len(found.predictions)))
            stand_in = tr(_STAND_IN) if found.empty.any() else ""
            warn(sentences(*counts.notes("row", tr(_CROSS_FITTING)), stand_in), PredictionWarning)
        return found


@dataclass(eq=False, repr=False, kw_only=True)
class AutoKNeighborsClassifier(ClassifierMixin, AutoKNeighbors):
    """Classify the rows of a raw table by their nearest neighbours, with no settings to choose.

    Ids, constants and text that does not help are set aside. The space, the metric, the weighting
    and k are chosen by validation. For each of the first five parameters, None leaves the choice
    open, one value fixes it, and a list or range narrows it.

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
        target: ``"weighted"``, ``"whitened"``, ``"projected"``, ``"stretched"``, ``"trained"``,
        ``"logistic"`` or ``"boosted"``. None tries ``"standard"``, ``"projected"`` and
        ``"boosted"``, and for embeddings ``"logistic"``.
    cv : "loo", int, float or splitter, default=None
        Leave-one-out, a number of folds, the share of rows in one validation part, or a
        scikit-learn splitter or list of splits. None is leave-one-out, or five folds if there are
        groups, subjects or copies, or forward folds if there is a time column or if the rows
        drift over time.
    columns : dict, default=None
        Roles by column name, in place of those that would be chosen: ``"number"``,
        ``"boolean"``, ``"category"``, ``"ordered"``, ``"date"``, ``"clock"``, ``"embedding"``,
        ``"text"``, ``"id"``, ``"group"``, ``"time"`` or ``"ignore"``; ``"latitude"`` and
        ``"longitude"``; ``"show"``, to store a column only to show it with the neighbours; or
        ``"match"``, to take neighbours only from rows with the same value.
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
        targets, so a score from leaving them out of this model flatters. It never adjusts values.
        A model that matches a column has no plain equivalent.
    training_rows_ : polars.DataFrame
        The used columns, those to show and the id, in the user's units.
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

    class_weight: Any = None
    costs: Any = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return self.model_.targets.classes[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on a labelled table.

        Parameters
        ----------
        X : data frame or array-like
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), default=None

        Returns
        -------
        float
            The share of the rows that are predicted right.
        """
        predicted = self.predict(X)
        actual = as_known(check_y(y, len(predicted), True), self.classes_)
        return checked_accuracy(actual, predicted, sample_weight)

    def predict_proba(self, X: Any) -> Any:
        """Give each class's probability. A `PredictionWarning` sums up the rows to distrust.

        Parameters
        ----------
        X : data frame, array-like, dict of one row, or list of dicts

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            99% of a probability is the class's share of the vote, and 1% its share of all rows.
        """
        return self._warn(self.assess(X, abstain=0)).proba


@dataclass(eq=False, repr=False, kw_only=True)
class AutoKNeighborsRegressor(RegressorMixin, AutoKNeighbors):
    """Predict a number for the rows of a raw table, with no settings to choose.

    Parameters
    ----------
    n_neighbors, weights, p, metric, scaling, cv, columns, random_state, n_jobs
        As on `AutoKNeighborsClassifier`.
    adjust : bool or None, default=None
        Whether each neighbour's value is adjusted for how the neighbour differs from the row, by
        the slopes of a linear model. This lets predictions follow a trend beyond the training
        range. None adjusts as far as validation supports it, and True in full.
    keep_wild : bool, default=False
        Let the few targets that look mistyped vote too. Otherwise they get the weight 0, and
        ``notes_`` names them.

    Attributes
    ----------
    columns_, used_columns_, id_column_, best_params_, tuning_, notes_, estimator_, training_rows_
        As on `AutoKNeighborsClassifier`.

    Examples
    --------
    >>> model = AutoKNeighborsRegressor().fit([[0.5], [1.5], [8.5], [9.5]], [10, 10, 90, 90])
    >>> model.predict([[9.0]])
    array([90.])
    """

    adjust: bool | None = None
    keep_wild: bool = False

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure R² on a labelled table.

        Parameters
        ----------
        X : data frame or array-like
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), default=None

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        actual, _ = read_y(y, len(predicted), False, self.model_.columns.target)
        return float(r2_score(actual, predicted, sample_weight=sample_weight))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Give a range for each row's value.

        The ranges come from the errors of validation among rows with a similar prediction, and are
        wider where the neighbours disagree. They hold for rows that are like the training rows.

        Parameters
        ----------
        X : data frame, array-like, dict of one row, or list of dicts
        coverage : float, default=0.9
            The share of the actual values that their ranges should hold.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and the upper bounds.
        """
        predictor = self._predictor()
        predictor.check_interval(coverage)
        rows = predictor.training.read(X)
        return predictor.interval(rows, self._warn(predictor.assess(rows, False)), coverage)
