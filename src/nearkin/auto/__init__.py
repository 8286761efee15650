"""From a raw table to a tuned model, and to a score that will hold on new rows.

A row travels through four forms, at fit and at predict alike::

    frames    whatever the user passed, as a Polars frame
    columns   the columns in use, typed, with nulls; the others are set aside, each with a reason
    fields    one float matrix: numbers, category codes, a date's places in cycles, and vectors
    spaces    the point at which a plain estimator searches, the same bits in any batch

A vector is one of the ``embeddings``, or free text as its ``vocabulary`` maps it. ``vectors``
scales each as one column, and ``text_choice`` leaves out the text that does not help.
``training`` and ``problem`` put rows and columns in an order that follows from their contents
(``shuffle``). ``dependence`` tests for what validation must keep apart: ``copies`` and ``drift``.
``learning`` proposes the spaces (from ``statistics`` and ``descent``), ``folds`` splits the rows,
``trials`` scores every k and weighting with one neighbour search, and ``tuner`` picks the winner.
``boosted`` adds the ``margins`` of trees, which ``boosting`` trains on the bins from ``binning``.
The result is a ``model``, and ``novelty`` flags the cells of new rows that it is not prepared for.
``evaluation`` repeats all that without the rows that it scores, and ``importance`` without each
column. ``cost_score`` and ``threshold_table`` say what the scored answers find and cost.
``comparables`` lists neighbours, also for ``unsupervised``, which has no target. ``updating``
changes a model's rows, ``forgetting`` clears what quotes the removed ones, and ``condensed`` keeps
only the ``prototypes``. ``auditing`` lists duplicates, outliers and doubtful labels.
``packing`` is for the model file.
"""

from nearkin.auto.answers import cross_predict
from nearkin.auto.auditing import audit
from nearkin.auto.base import AutoKNeighbors, PredictionWarning
from nearkin.auto.columns import ROLES, Column
from nearkin.auto.curves import Curve, Tuning
from nearkin.auto.estimators import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto.evaluation import evaluate, honest_score
from nearkin.auto.packing import pack, unpack
from nearkin.auto.scores import ClassScore, Mistake, Score
from nearkin.auto.task import Task, infer_task
from nearkin.auto.threshold_table import Thresholds, thresholds
from nearkin.auto.tuner import Progress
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
