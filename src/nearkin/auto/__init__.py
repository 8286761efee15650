"""Estimators that take a raw table and choose their own settings, and scores that hold on new rows.

These are shells. They check their parameters, and leave the work to `nearkin.fitting`, which makes
a `nearkin.tabular.TableModel`.
"""

from nearkin.auto.checking import settings_of
from nearkin.auto.learners import (
    AutoKNeighbors,
    AutoKNeighborsClassifier,
    AutoKNeighborsRegressor,
    PredictionWarning,
)
from nearkin.auto.scoring import cross_predict, evaluate, honest_score
from nearkin.auto.searching import AutoNearestNeighbors
from nearkin.columns import Column
from nearkin.evaluation import Score, thresholds
from nearkin.fitting import audit
from nearkin.tabular import Tuning
from nearkin.training import infer_task

__all__ = [
    "AutoKNeighborsClassifier",
    "AutoKNeighborsRegressor",
    "AutoNearestNeighbors",
    "Column",
    "PredictionWarning",
    "Score",
    "Tuning",
    "audit",
    "cross_predict",
    "evaluate",
    "honest_score",
    "infer_task",
    "thresholds",
]


def __dir__() -> list[str]:
    return __all__
