"""Filling in missing values from the nearest rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.impute import MissingIndicator
from sklearn.utils import Tags

from nearkin.core import Model, Rule, Schema, Searcher, Weights
from nearkin.core.inputs import read_training_rows
from nearkin.core.labels import is_missing
from nearkin.core.matrices import check_values
from nearkin.core.parameters import check_parameters, invalid_parameter
from nearkin.estimators.shell import Shell
from nearkin.index import Matrix
from nearkin.methods.imputation import impute
from nearkin.metrics import Metric, resolve_metric

_FLOATS = np.float32, np.float64


@dataclass(frozen=True, eq=False)
class _Donors:
    core: Model
    has_value: np.ndarray  # (n_rows, n_features)
    marker: float  # of a missing value

    @property
    def schema(self) -> Schema:
        return self.core.schema

    def with_names(self, names: np.ndarray | None) -> Self:
        return replace(self, core=self.core.with_names(names))


@dataclass(eq=False, repr=False, kw_only=True)
class KNNImputer(OneToOneFeatureMixin, TransformerMixin, Shell[_Donors]):
    """Fill in each missing value with the mean of the k nearest rows that have that column.

    Rows that tie for the last of the k places share them, so the order of the rows does not matter.
    A row that has no column in common with any of them gets the column's mean.

    Parameters
    ----------
    missing_values : number, default=np.nan
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
    metric : "nan_euclidean" or callable, default="nan_euclidean"
        A callable is given two rows and the keyword ``missing_values``.
    copy : bool, default=True
        If False, a float array is filled in where it is.
    add_indicator : bool, default=False
        Append a column of 0 and 1 for each that had missing values in ``fit``.
    keep_empty_features : bool, default=False
        Fill a column that had no value in ``fit`` with 0, rather than drop it.
    n_jobs : int, default=None
        The number of threads. None uses the cores that the process may use.

    Examples
    --------
    >>> KNNImputer(n_neighbors=2).fit_transform([[0, 10], [1, np.nan], [2, 30], [9, 90]])[1]
    array([ 1., 20.])
    """

    missing_values: Any = np.nan
    n_neighbors: int = 5
    weights: Weights = "uniform"
    metric: str | Callable[..., float] = "nan_euclidean"
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows that values will be taken from.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        self._rule()
        if not callable(self.metric) and self.metric != "nan_euclidean":
            raise invalid_parameter(self, "metric", self.metric, "'nan_euclidean' or a callable")
        if not is_missing(self.missing_values) and not isinstance(self.missing_values, Real):
            raise invalid_parameter(self, "missing_values", self.missing_values, "NaN or a number")
        marker = np.nan if is_missing(self.missing_values) else float(self.missing_values)
        rows, schema = read_training_rows(X, type(self).__name__, False)
        rows = _with_nan(rows, marker, schema)
        searcher = Searcher.of(rows, self._metric(marker, schema), n_jobs=self.n_jobs)
        return self._update(lambda _: _Donors(Model(schema, searcher), ~np.isnan(rows), marker))

    def transform(self, X: Any) -> np.ndarray:
        """Fill in the missing values.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
        """
        model = self.model_
        given = model.schema.read(X)
        points, has_values = _with_nan(given, model.marker, model.schema), model.has_value.any(0)
        missing = np.isnan(points)
        filled = given if not self.copy and _can_hold(given) else points.copy()
        wanted = missing & has_values
        if (rows := wanted.any(axis=1)).any():
            means = impute(
                model.core, model.has_value, points[rows], wanted[rows], self._rule(), self.n_jobs
            )
            filled[wanted] = means[wanted[rows]]
        if self.keep_empty_features:
            filled[:, ~has_values] = 0
        elif not has_values.all():
            filled = filled[:, has_values]
        if self.add_indicator:
            return np.hstack([filled, missing[:, ~model.has_value.all(axis=0)]])
        return filled

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of X's columns, if ``fit`` saw none.

        Returns
        -------
        ndarray of str
        """
        has_value, names = self.model_.has_value, super().get_feature_names_out(input_features)
        indicated = names[~has_value.all(axis=0)] if self.add_indicator else []
        kept = names if self.keep_empty_features else names[has_value.any(axis=0)]
        return np.array([*kept, *(f"missingindicator_{name}" for name in indicated)], object)

    @property
    def indicator_(self) -> MissingIndicator | None:
        """What marks the missing values under ``add_indicator``, as in scikit-learn; else None."""
        model = self.model_
        if not self.add_indicator:
            return None
        example = np.where(model.has_value.all(axis=0), np.pi, model.marker)[None]
        return MissingIndicator(missing_values=self.missing_values, error_on_new=False).fit(example)

    def _rule(self) -> Rule:
        check_parameters(self)
        weights = self.weights
        if not callable(weights) and weights not in ("uniform", "distance", None):
            raise invalid_parameter(self, "weights", weights, "'uniform', 'distance' or a callable")
        if weights != "distance":
            weights = partial(_weigh_donors, weights if callable(weights) else None)
        return Rule(int(self.n_neighbors), weights)

    def _metric(self, marker: float, schema: Schema) -> Metric:
        if not callable(self.metric):
            return resolve_metric("nan_euclidean", None, None, schema.n_features)
        metric = resolve_metric(_MarkedMetric(self.metric, marker), None, None, schema.n_features)
        return replace(metric, name="nan_euclidean")  # which lets the rows hold NaN

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = is_missing(self.missing_values)
        return tags


@dataclass(frozen=True)
class _MarkedMetric:
    """Shows a user's function the rows as the user gave them. A result of NaN is no distance."""

    function: Callable[..., float]
    marker: float

    def __call__(self, *rows: np.ndarray) -> float:
        marked = (np.where(np.isnan(row), self.marker, row) for row in rows)
        distance = self.function(*marked, missing_values=self.marker)
        return np.inf if np.isnan(distance) else distance


def _weigh_donors(function: Callable[[np.ndarray], Any] | None, distances: np.ndarray) -> Any:
    """A donor with no column in common is infinitely far, and counts only if all are."""
    weights = function and function(distances)
    return np.where(np.isfinite(distances), 1.0 if weights is None else weights, 0.0)


def _with_nan(rows: Matrix, marker: float, schema: Schema) -> np.ndarray:
    """The rows as floats, with NaN for the marker. No other value may be NaN, and none infinite."""
    if sparse.issparse(rows):
        raise TypeError("KNNImputer needs dense rows, not a sparse matrix. Use X.toarray().")
    name = "nan_euclidean" if np.isnan(marker) else "euclidean"
    check_values(rows, resolve_metric(name, None, None, schema.n_features), schema.names)
    rows = rows if rows.dtype in _FLOATS else rows.astype(np.float64)
    return rows if np.isnan(marker) else np.where(rows == marker, np.nan, rows)


def _can_hold(rows: np.ndarray) -> bool:
    return rows.dtype in _FLOATS and rows.flags.writeable
