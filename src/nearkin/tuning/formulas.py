"""The common scores, without the checks of input that make up most of a scorer's millisecond.

A formula takes the truth, one candidate's answers and the rows' weights (or None). It returns NaN
for any case that scikit-learn would warn about or refuse, which leaves it to the real scorer.
Operations come in scikit-learn's order, so that rounding ranks level candidates the same way.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from sklearn.utils.multiclass import type_of_target

RowWeights = np.ndarray | None

_EPSILON = np.finfo(np.float64).eps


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


def _accuracy(truth: np.ndarray, predicted: np.ndarray, weights: RowWeights) -> float:
    return np.average(truth == predicted, weights=weights)


def _count_classes(truth: np.ndarray, predicted: np.ndarray, weights: RowWeights) -> np.ndarray:
    """For each class on either side, the weight of its hits, its rows and its predictions."""
    count = partial(np.bincount, minlength=max(truth.max(), predicted.max()) + 1)
    hit = truth == predicted
    hits = count(truth[hit], None if weights is None else weights[hit])
    counts = np.array([hits, count(truth, weights), count(predicted, weights)])
    return counts[:, count(truth) + count(predicted) > 0]


def _per_class(
    measure: str, average: str, truth: np.ndarray, predicted: np.ndarray, weights: RowWeights
) -> float:
    counts = _count_classes(truth, predicted, weights)
    if counts.shape[1] < 2:
        return np.nan
    hits, rows, predictions = counts.sum(axis=1, keepdims=True) if average == "micro" else counts
    divisors = {"precision": predictions, "recall": rows, "f1": (rows + predictions) / 2}[measure]
    if not divisors.all():
        return np.nan
    return np.average(hits / divisors, weights=rows if average == "weighted" else None)


def _neg_log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: RowWeights) -> float:
    n_rows, n_classes = probabilities.shape
    if n_classes < 2 or not np.bincount(truth, minlength=n_classes).all():
        return np.nan
    if n_classes == 2:  # a scorer reads only the second column
        likelihoods = np.where(truth == 1, probabilities[:, 1], 1 - probabilities[:, 1])
    else:
        likelihoods = probabilities[np.arange(n_rows), truth]
    return np.average(np.log(likelihoods.clip(_EPSILON, 1 - _EPSILON)), weights=weights)


def _squared(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (truth - values) ** 2


def _absolute(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.abs(truth - values)


def _relative(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.abs(truth - values) / np.maximum(np.abs(truth), _EPSILON)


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


def _r2(truth: np.ndarray, values: np.ndarray, weights: RowWeights) -> float:
    scale = 1.0 if weights is None else weights[:, None]
    residual = (scale * (truth - values) ** 2).sum(axis=0)
    total = (scale * (truth - np.average(truth, axis=0, weights=weights)) ** 2).sum(axis=0)
    return (1 - residual / total).mean() if len(truth) > 1 and total.all() else np.nan


def _rows_right(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (truth == predicted).all(axis=2)


def _undefined(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.full(answers.shape[:2], np.nan)


#: By the name of the scorer.
FORMULAS = {
    "accuracy": Formula("classes", _accuracy, _rows_right),
    "balanced_accuracy": Formula("classes", partial(_per_class, "recall", "macro")),
    **{
        f"{measure}_{average}": Formula("classes", partial(_per_class, measure, average))
        for measure in ("precision", "recall", "f1")
        for average in ("macro", "micro", "weighted")
    },
    "neg_log_loss": Formula("probabilities", _neg_log_loss),
    "neg_mean_squared_error": _negated(_squared),
    "neg_root_mean_squared_error": _negated(_squared, finish=np.sqrt),
    "neg_mean_absolute_error": _negated(_absolute),
    "neg_median_absolute_error": _negated(_absolute, _median),
    "neg_mean_absolute_percentage_error": _negated(_relative),
    "r2": Formula("values", _r2, _undefined),
}
