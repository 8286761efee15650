"""From a fitted estimator to a condensed one."""

from dataclasses import replace
from numbers import Real
from typing import Any

from sklearn.base import clone

from nearkin.auto import Progress
from nearkin.condensing.prototypes import choose_prototypes
from nearkin.core import Model
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.estimators.fitting import take_rows
from nearkin.text import count


def condense(model: Any, keep: float = 0.1, *, progress: Progress | None = None) -> Any:
    """A new model of at most the share ``keep`` of a fitted model's rows.

    The rows are those that best predict the others, and k and ``weights`` are chosen anew. Every
    class keeps a row, and the rows are weighted so that the mean probabilities are the whole
    table's class shares. ``model`` itself is left as it is.

    Parameters
    ----------
    model : a fitted k-nearest classifier or regressor with one output
    keep : float, default=0.1
    progress : callable, default=None
        Called with a stage's name, its steps done and its steps in all.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> condense(KNeighborsClassifier().fit(*load_iris(return_X_y=True)), keep=0.2).n_samples_fit_
    30
    """
    if not isinstance(model, KNeighborsClassifier | KNeighborsRegressor):
        raise TypeError(
            f"condense takes a k-nearest classifier or regressor, not {type(model).__name__}."
        )
    core, report = model.fitted_model(), progress or (lambda *_: None)
    rows, weights, rule = choose_prototypes(
        core, _count_kept(core, keep), model.n_jobs, lambda *steps: report("Condensing", *steps)
    )
    small = clone(model).set_params(n_neighbors=rule.k, weights=rule.weights)
    if core.targets.classes:
        small.set_params(class_weight=None)  # it is part of the rows' weights
    targets = replace(core.targets.take(rows), sample_weight=weights, weights=weights)
    small.model_ = take_rows(core, rows, targets, model.n_jobs)
    return small


def _count_kept(core: Model, keep: Any) -> int:
    if isinstance(keep, bool) or not isinstance(keep, Real) or not 0 < float(keep) < 1:
        raise ValueError(f"keep must be a share between 0 and 1, such as 0.1. Got {keep!r}.")
    if core.targets.values.shape[1] > 1:
        raise ValueError("condense takes a model with one output.")
    if core.searcher.metric.is_precomputed:
        raise ValueError("A model of precomputed distances cannot be condensed: it has no rows.")
    n_rows = core.searcher.n_rows
    n_kept = min(int(float(keep) * n_rows * (1 + 1e-12)), core.searcher.n_eligible)
    n_classes = sum(int((counts > 0).sum()) for counts in core.targets.census().counts)
    if n_kept < max(n_classes, 2):
        need = f"each of the {n_classes:,} classes needs one" if n_classes > 2 else "it takes 2"
        raise ValueError(f"keep={keep} leaves {count(n_kept, 'row')} of {n_rows:,}, but {need}.")
    return n_kept
