"""Smaller models: the real rows that matter, with k and the weighting chosen anew."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from nearkin.auto import AutoKNeighbors, Progress
from nearkin.auto.condensed import condensed
from nearkin.auto.model import AutoModel
from nearkin.auto.selection.prototypes import choose_prototypes, count_kept
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.estimators.fitting import take_rows


def condense(model: Any, keep: float = 0.1, *, progress: Progress | None = None) -> Any:
    """A new model of at most the share ``keep`` of a fitted model's rows.

    The rows are those that best predict the others, and k and ``weights`` are chosen anew. Every
    class keeps a row, and the rows are weighted so that the mean probabilities are the whole
    table's class shares. ``model`` itself is left as it is.

    Parameters
    ----------
    model : a fitted k-nearest classifier or regressor with one output, plain or automatic
        An automatic one keeps its space. ``honest_score(..., condense=keep)`` scores the result.
    keep : float, default=0.1
    progress : callable, default=None
        Called with a stage's name, its steps done and its steps in all.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> condense(KNeighborsClassifier().fit(*load_iris(return_X_y=True)), keep=0.2).n_samples_fit_
    30
    """
    if not isinstance(model, KNeighborsClassifier | KNeighborsRegressor | AutoKNeighbors):
        raise TypeError(
            f"condense takes a k-nearest classifier or regressor, not {type(model).__name__}."
        )
    small = clone(model)
    if isinstance(model, AutoKNeighbors):
        whole = model.model_
        become_condensed(small, whole, count_kept(whole.core, keep), progress)
        return small
    core = model.model_
    chosen = choose_prototypes(core, count_kept(core, keep), model.n_jobs, progress)
    small.model_ = take_rows(core, chosen.rows, chosen.targets(core.targets), model.n_jobs)
    _drop_class_weight(small)
    return small.set_params(n_neighbors=chosen.rule.k, weights=chosen.rule.weights)


def become_condensed(
    model: AutoKNeighbors, whole: AutoModel, n_kept: int, progress: Progress | None
) -> np.ndarray:
    """Give an estimator the condensed model of ``whole``. Returns the positions of its rows."""
    model.model_, rows = condensed(whole, n_kept, model.n_jobs, progress)
    _drop_class_weight(model)
    return rows


def _drop_class_weight(model: Any) -> None:
    """It has become part of the rows' weights."""
    if is_classifier(model):
        model.set_params(class_weight=None)
