"""Scores and predictions from rows that had no part in making the model."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from nearkin.auto.learners import AutoKNeighbors, AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.columns import as_series
from nearkin.estimators import Learner
from nearkin.evaluation import Score
from nearkin.fitting import check_share, nested_score, score_fitted, score_other, scored_answers
from nearkin.language import tr
from nearkin.progress import Progress, no_progress

#: The columns that stand in for sparse rows when their folds are planned.
_N_MIXTURES = 8


def honest_score(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    condense: float | None = None,
    every_row: bool = False,
    progress: Progress | None = None,
) -> Score:
    """Estimate how a model, once it is fitted to this table, will do on new rows.

    This is nested cross-validation. The whole fit is repeated without the rows to be scored:
    filling in, scaling, learning a space and choosing the settings. Only the columns' roles and
    the way to split are decided once.

    Parameters
    ----------
    model : any classifier or regressor, or a pipeline that ends in one
        Only its parameters are read. It need not be fitted, and is left as it is. One that is not
        automatic gets the folds that an automatic model would, and the rows of X as they are.
    X, y, groups, sample_weight, progress
        As in ``fit``. A scored row counts by its weight, and one of weight 0 is not scored.
    condense : float, default=None
        Condense each fit to this share of its rows, to score the model of `nearkin.condense`.
    every_row : bool, default=False
        Score all the rows of a large table, and not only a part.

    Returns
    -------
    Score

    Examples
    --------
    >>> from nearkin import AutoKNeighborsClassifier, read_table
    >>> from nearkin.data import IRIS
    >>> iris, model = read_table(IRIS), AutoKNeighborsClassifier(scaling="projected")
    >>> honest_score(model, iris.drop("species"), iris["species"]).standing
    'better'
    """
    if not isinstance(model, AutoKNeighbors):
        if condense is not None:
            raise TypeError(
                tr("condense= takes an Auto estimator, not {kind}.", kind=type(model).__name__)
            )
        return _score_other(model, X, y, groups, sample_weight, every_row, progress or no_progress)
    if condense is not None:
        check_share(condense, "condense")
    problem, settings = model._prepare(X, y, groups, sample_weight)
    return nested_score(problem, settings, condense, every_row, progress or no_progress)


def _score_other(
    model: Any, X: Any, y: Any, groups: Any, sample_weight: Any, every_row: bool, progress: Progress
) -> Score:
    name, is_estimator = type(model).__name__, hasattr(model, "__sklearn_tags__")
    if not is_estimator or not (is_classifier(model) or is_regressor(model)):
        raise TypeError(tr("honest_score takes a classifier or regressor, not {name}.", name=name))
    if sample_weight is not None and not has_fit_parameter(model, "sample_weight"):
        raise TypeError(tr("{name}.fit takes no sample_weight.", name=name))
    automatic = AutoKNeighborsClassifier() if is_classifier(model) else AutoKNeighborsRegressor()
    table = X
    if sparse.issparse(X):  # a few mixtures of the columns are enough to tell the rows apart
        table = X @ np.random.default_rng(0).random((X.shape[1], _N_MIXTURES))
    elif np.ndim(X[:1] if isinstance(X, list) else X) == 1:
        table = as_series(X, "text").alias("text").to_frame()
    problem, settings = automatic._prepare(table, y, groups, sample_weight)

    def answer(train: np.ndarray, test: np.ndarray, targets: np.ndarray) -> tuple[Any, Any, Any]:
        weights = (
            {} if sample_weight is None else {"sample_weight": np.asarray(sample_weight)[train]}
        )
        fitted = clone(model).fit(_safe_indexing(X, train), targets, **weights)
        rows = _safe_indexing(X, test)
        proba = fitted.predict_proba(rows) if hasattr(fitted, "predict_proba") else None
        return np.ravel(fitted.predict(rows)), getattr(fitted, "classes_", None), proba

    score = score_other(problem, settings, answer, every_row, progress)
    return replace(score, rivals={}, beaten_by=[]) if sparse.issparse(X) else score


def evaluate(model: AutoKNeighbors | Learner, X: Any, y: Any) -> Score:
    """Score a fitted model on a labelled table.

    Parameters
    ----------
    model : a fitted classifier or regressor with one output, plain or automatic
    X : data frame or array-like of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
        A label that the model has never seen counts as wrong.

    Returns
    -------
    Score
    """
    if not isinstance(model, AutoKNeighbors | Learner):
        raise TypeError(
            tr("evaluate takes a classifier or regressor, not {kind}.", kind=type(model).__name__)
        )
    return score_fitted(model._predictor(), X, y)


def cross_predict(
    model: Any, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None
) -> pl.DataFrame:
    """Predict each row of a labelled table by a model that was made without it.

    The whole fit is repeated for each fold. Leaving a row out of the search alone would not do,
    because its target has shaped the space and the choice of the settings.

    Parameters
    ----------
    model, X, y, groups, sample_weight
        As in `honest_score`.

    Returns
    -------
    polars.DataFrame
        A row for each of X, with ``prediction`` and each class's ``probability_LABEL``. A row that
        no split tests, such as the earliest under validation in time, is null.
    """
    score = honest_score(model, X, y, groups, sample_weight=sample_weight, every_row=True)
    return scored_answers(score, len(y))
