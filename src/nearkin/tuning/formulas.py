"""The named scorers, without the checks of input that make up most of a scorer's millisecond.

A formula takes the truth, one candidate's answers and the rows' weights (or None). It returns NaN
for any case that scikit-learn would warn about or refuse, which leaves it to the real scorer.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from sklearn.utils.multiclass import type_of_target

from nearkin.core import scores
from nearkin.core.scores import RowWeights


class Formula(NamedTuple):
    #: "classes": class numbers, (n_rows,). "probabilities": (n_rows, n_classes), beside the true
    #: class numbers. "values": (n_rows, n_outputs).
    reads: Literal["classes", "probabilities", "values"]
    score: Callable[[np.ndarray, np.ndarray, RowWeights], float]
    #: The score of each row taken alone, given the truth (n_rows, n_outputs) and all candidates'
    #: answers (n_candidates, n_rows, n_outputs). Here NaN is the score itself.
    score_rows: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


def are_plain_classes(classes: np.ndarray) -> bool:
    """Whether scikit-learn's metrics take these labels."""
    if classes.dtype == object:
        return all(isinstance(label, str) for label in classes)
    return classes.dtype.kind in "biuU" or type_of_target(classes) in ("binary", "multiclass")


def _neg_log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: RowWeights) -> float:
    return -scores.log_loss(truth, probabilities, weights)


def _median(losses: np.ndarray, axis: int, weights: RowWeights) -> np.ndarray:
    return np.median(losses, axis) if weights is None else np.array(np.nan)


def _negated(
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray],
    over_rows: Callable[..., np.ndarray] = np.average,
    finish: np.ufunc = np.positive,
) -> Formula:
    """An error, taken over the rows of each output and then averaged over the outputs."""

    def score(truth: np.ndarray, values: np.ndarray, weights: RowWeights) -> float:
        return -finish(over_rows(loss(truth, values), axis=0, weights=weights)).mean()

    return Formula("values", score, lambda truth, values: -finish(loss(truth, values)).mean(axis=2))


def _undefined(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.full(answers.shape[:2], np.nan)


#: By the name of the scorer.
FORMULAS = {
    "accuracy": Formula("classes", scores.accuracy, scores.are_right),
    "balanced_accuracy": Formula("classes", partial(scores.class_average, "recall", "macro")),
    **{
        f"{measure}_{average}": Formula("classes", partial(scores.class_average, measure, average))
        for measure in ("precision", "recall", "f1")
        for average in ("macro", "micro", "weighted")
    },
    "neg_log_loss": Formula("probabilities", _neg_log_loss),
    "neg_mean_squared_error": _negated(scores.squared_errors),
    "neg_root_mean_squared_error": _negated(scores.squared_errors, finish=np.sqrt),
    "neg_mean_absolute_error": _negated(scores.absolute_errors),
    "neg_median_absolute_error": _negated(scores.absolute_errors, _median),
    "neg_mean_absolute_percentage_error": _negated(scores.relative_errors),
    "r2": Formula("values", scores.r2, _undefined),
}
