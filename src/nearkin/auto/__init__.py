"""From a raw table to a tuned model, and to a score that will hold on new rows.

The parts, each of which uses only those above it::

    encoding    a raw table as one float matrix
    rows        the training rows, in an order and in folds that follow from their contents
    copies      the rows that must stay on one side of a split
    spaces      the point at which a plain estimator searches for a row
    scoring     predictions as a score with its interval
    selection   the choice of space, metric, weighting and k

``fitting`` runs them in turn to make a ``model``, and the ``estimators`` are shells around that.
``evaluation`` repeats the fit without the rows that it scores, and ``importance`` without each
column. ``comparables`` lists neighbours, also for ``unsupervised``, which has no target.
``updating`` changes a model's rows, ``forgetting`` clears what quotes the removed ones, and
``condensed`` keeps only those that matter. ``auditing`` lists duplicates, outliers and doubtful
labels. ``packing`` is for the model file.
"""

from nearkin.auto.answers import cross_predict
from nearkin.auto.auditing import audit
from nearkin.auto.base import AutoKNeighbors, PredictionWarning
from nearkin.auto.encoding.columns import ROLES, Column
from nearkin.auto.encoding.task import Task, infer_task
from nearkin.auto.estimators import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto.evaluation import evaluate, honest_score
from nearkin.auto.packing import pack, unpack
from nearkin.auto.scoring.scores import ClassScore, Mistake, Score
from nearkin.auto.scoring.threshold_table import Thresholds, thresholds
from nearkin.auto.selection.curves import Curve, Tuning
from nearkin.auto.selection.tuner import Progress
from nearkin.auto.unsupervised import AutoNearestNeighbors

__all__ = [
    "ROLES",
    "AutoKNeighbors",
    "AutoKNeighborsClassifier",
    "AutoKNeighborsRegressor",
    "AutoNearestNeighbors",
    "ClassScore",
    "Column",
    "Curve",
    "Mistake",
    "PredictionWarning",
    "Progress",
    "Score",
    "Task",
    "Thresholds",
    "Tuning",
    "audit",
    "cross_predict",
    "evaluate",
    "honest_score",
    "infer_task",
    "pack",
    "thresholds",
    "unpack",
]
