"""Taking a pipeline apart into its preprocessing, the earlier steps, and the estimator at its end.

A bare estimator counts as a pipeline with no preprocessing.
"""

from copy import copy
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from nearkin.tuning.dataset import Dataset


def is_pipeline(estimator: Any) -> bool:
    """Whether this is a pipeline known to do nothing with its last step but call it."""
    kind = type(estimator)
    return kind is Pipeline or (kind.__module__, kind.__name__) == ("imblearn.pipeline", "Pipeline")


def find_end(estimator: Any) -> tuple[str, Any]:
    """The prefix of the last estimator's parameters, and that estimator."""
    if not is_pipeline(estimator) or not estimator.steps:
        return "", estimator
    name, last = estimator.steps[-1]
    prefix, end = find_end(last)
    return f"{name}__{prefix}", end


def with_end(estimator: Any, end: Any) -> Any:
    """A pipeline with the very same preprocessing, fitted or not, and another last estimator."""
    if not is_pipeline(estimator):
        return end
    name, last = estimator.steps[-1]
    pipeline = copy(estimator)
    pipeline.steps = [*estimator.steps[:-1], (name, with_end(last, end))]
    return pipeline


class FittedPreprocessing:
    """Preprocessing fitted on one fold, ready to feed any number of last estimators.

    The pipeline itself does the fitting, so its routing, caching and resampling all apply.
    """

    def __init__(self, estimator: Any, train: Dataset) -> None:
        self._recorder = _Recorder(find_end(estimator)[1])
        self._pipeline = with_end(clone(estimator), self._recorder)
        self._pipeline.fit(train.X, train.y, **train.fit_params)

    def fit_end(self, end: Any) -> Any:
        X, y, params = self._recorder.arguments_
        return clone(end).fit(X, y, **params)

    def transform(self, X: Any) -> Any:
        return self._pipeline.predict(X)

    def followed_by(self, end: Any) -> Any:
        return with_end(self._pipeline, end)


class _Recorder(BaseEstimator):
    """Stands at the end of a pipeline and hands back what reaches it."""

    def __init__(self, replaces: Any) -> None:
        self.replaces = replaces

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.arguments_ = X, y, params
        return self

    def predict(self, X: Any) -> Any:
        return X

    def get_metadata_routing(self) -> Any:
        return self.replaces.get_metadata_routing()
