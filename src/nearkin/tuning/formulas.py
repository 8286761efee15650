"""The common scores, without the checks of input that make up most of a scorer's millisecond.

A formula takes the truth, one candidate's answers and the rows' weights (or None). It returns NaN
for any case that scikit-learn would warn about or refuse, which leaves it to the real scorer.
Operations come in scikit-learn's order, so that rounding ranks level candidates the same way.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

RowWeights = np.ndarray | None


class Formula(NamedTuple):
    #: "classes": class numbers, (n_rows,). "probabilities": (n_rows, n_classes), beside the true
    #: class numbers. "values": (n_rows, n_outputs).
    reads: Literal["classes", "probabilities", "values"]
    score: Callable[[np.ndarray, np.ndarray, RowWeights], float]
    #: The score of each row taken alone, given the truth (n_rows, n_outputs) and all candidates'
    #: answers (n_candidates, n_rows, n_outputs). Here NaN is the score itself.
    score_rows: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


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
    smallest = np.finfo(np.float64).eps
    return np.average(np.log(likelihoods.clip(smallest, 1 - smallest)), weights=weights)


def _neg_error(
    loss: np.ufunc, finish: np.ufunc, truth: np.ndarray, values: np.ndarray, weights: RowWeights
) -> float:
    return -finish(np.average(loss(truth - values), axis=0, weights=weights)).mean()


def _neg_row_errors(
    loss: np.ufunc, finish: np.ufunc, truth: np.ndarray, values: np.ndarray
) -> np.ndarray:
    return -finish(loss(truth - values)).mean(axis=2)


def _error(loss: np.ufunc, finish: np.ufunc = np.positive) -> Formula:
    return Formula(
        "values", partial(_neg_error, loss, finish), partial(_neg_row_errors, loss, finish)
    )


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
    "neg_mean_squared_error": _error(np.square),
    "neg_root_mean_squared_error": _error(np.square, np.sqrt),
    "neg_mean_absolute_error": _error(np.absolute),
    "r2": Formula("values", _r2, _undefined),
}
