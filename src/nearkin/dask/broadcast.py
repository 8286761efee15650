"""A model that fits on one machine, applied to a collection that does not."""

from typing import Any

import dask.array as da
import joblib
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from nearkin.dask.estimators import ShardedLearner
from nearkin.dask.graph import Graph
from nearkin.dask.partitions import Place, as_delayed, count_rows, partitions_of
from nearkin.estimators import Learner


def predict(model: Any, X: Any) -> da.Array:
    """Predict each partition of a Dask collection with a model of one machine, lazily.

    Parameters
    ----------
    model : fitted estimator
        It goes to each worker once. Unless it has an ``n_jobs``, each task uses one thread.
    X : Dask array or data frame

    Returns
    -------
    Dask array
        Partitioned like X.
    """
    if isinstance(model, ShardedLearner):
        return model.predict(X)
    check_is_fitted(model)
    last, empty = model, np.empty(0)
    while hasattr(last, "steps") or hasattr(last, "best_estimator_"):
        last = last[-1] if hasattr(last, "steps") else last.best_estimator_
    if isinstance(last, Learner):  # it may have several outputs, and more labels than classes
        targets, labels = last.model_.targets, last.model_.labels
        shape = (0, targets.values.shape[1]) if targets.is_2d else 0
        empty = np.empty(shape, np.result_type(*labels) if labels else np.float64)
    elif is_classifier(model):
        empty = empty.astype(model.classes_.dtype)
    return _apply(model, "predict", X, empty)


def predict_proba(model: Any, X: Any) -> da.Array | list[da.Array]:
    """Give a classifier's probabilities for each partition of a Dask collection, lazily.

    Parameters
    ----------
    model, X
        As in `predict`.

    Returns
    -------
    Dask array of shape (n_rows, n_classes), or a list of them for several outputs
    """
    if not hasattr(model, "predict_proba"):
        raise TypeError(f"{type(model).__name__} has no predict_proba.")
    if isinstance(model, ShardedLearner):
        return model.predict_proba(X)
    check_is_fitted(model)
    if not isinstance(model.classes_, list):
        return _apply(model, "predict_proba", X, np.empty((0, len(model.classes_))))
    ends = np.cumsum([len(classes) for classes in model.classes_]).tolist()
    side_by_side = _apply(model, "predict_proba", X, np.empty((0, ends[-1])))
    return [side_by_side[:, start:stop] for start, stop in zip([0, *ends], ends, strict=False)]


def _apply(model: Any, method: str, X: Any, empty: np.ndarray) -> da.Array:
    shared, rows = as_delayed(model, "model"), partitions_of(X)
    calls = [
        (_answer, shared, method, empty, place, part)
        for place, part in zip(rows.places(), rows.parts, strict=True)
    ]
    return Graph().array(method, calls, rows.lengths, empty)


def _answer(model: Any, method: str, empty: np.ndarray, place: Place, X: Any) -> np.ndarray:
    if count_rows(X) == 0:
        return empty
    with place.locating_errors(), joblib.parallel_config(n_jobs=1):
        answer = getattr(model, method)(X)
    return np.hstack(answer) if isinstance(answer, list) else np.asarray(answer)
