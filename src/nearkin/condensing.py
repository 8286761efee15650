"""Smaller models: the real rows that matter, with k and the weighting chosen anew."""

from typing import Any

from sklearn.base import clone, is_classifier

from nearkin.auto import AutoKNeighbors
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor, take_rows
from nearkin.fitting import choose_prototypes, condensed, count_kept
from nearkin.progress import Progress, no_progress


def condense(model: Any, keep: float = 0.1, *, progress: Progress | None = None) -> Any:
    """Make a smaller model, of only some of a fitted model's rows.

    The rows are those that best predict the others, and k and ``weights`` are chosen anew. Every
    class keeps a row, and the rows are weighted so that the mean probabilities are the whole
    table's class shares. ``model`` itself is left as it is.

    Parameters
    ----------
    model : a fitted k-nearest classifier or regressor with one output, plain or automatic
        An automatic one keeps its space. ``honest_score(..., condense=keep)`` scores the result.
    keep : float, default=0.1
        The share of the rows to keep, at most.
    progress : callable, default=None
        Called with a stage's name, its steps done and its steps in all.

    Returns
    -------
    estimator
        Fitted, and of the same class as ``model``.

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
    small, progress = clone(model), progress or no_progress
    if isinstance(model, AutoKNeighbors):
        whole = model.model_
        n_kept = count_kept(whole.core, keep, whole.columns.match)
        small.model_, _ = condensed(whole, n_kept, model.n_jobs, progress)
    else:
        core = model.model_
        chosen = choose_prototypes(core, count_kept(core, keep), model.n_jobs, progress)
        small.model_ = take_rows(core, chosen.rows, chosen.targets(core), model.n_jobs)
        small.set_params(n_neighbors=chosen.rule.k, weights=chosen.rule.weights)
    # The class weights have become part of the rows' own.
    return small.set_params(class_weight=None) if is_classifier(small) else small
