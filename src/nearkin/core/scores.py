"""Comparing answers with the truth.

Classes come as labels or as numbers from 0; values have shape (n_rows, n_outputs); ``weights`` are
the rows', or None. Operations are in scikit-learn's order, so that equal scores stay equal after
rounding. A score that scikit-learn would warn about or refuse is NaN.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.core.labels import check_labels, check_sample_weight, holds_text

RowWeights = np.ndarray | None

_EPSILON = np.finfo(np.float64).eps


def are_right(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Whether every output of a row is right. The outputs are the last axis."""
    is_numeric = predicted.dtype.kind in "biuf" or truth.dtype.kind in "biuf"
    if is_numeric and (holds_text(predicted) or holds_text(truth)):
        raise ValueError("Mix of label input types (string and number) in y and the classes.")
    return (truth == predicted).all(axis=-1)


def accuracy(truth: np.ndarray, predicted: np.ndarray, weights: RowWeights = None) -> float:
    right = are_right(truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1))
    return float(np.average(right, weights=weights))


def checked_accuracy(y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
    """`accuracy` for what users pass to ``score``."""
    truth = check_labels(y, len(predicted))
    if predicted.shape != truth.shape:
        raise ValueError(f"y has shape {truth.shape}, but predictions have {predicted.shape}.")
    return accuracy(truth, predicted, check_sample_weight(sample_weight, len(truth)))


def confusion(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts of shape (n_classes, n_classes), by true and predicted class."""
    return np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)


def class_average(
    measure: str, average: str, truth: np.ndarray, predicted: np.ndarray, weights: RowWeights
) -> float:
    """Precision, recall or F1, as a "macro", "micro" or "weighted" average."""
    count = partial(np.bincount, minlength=max(truth.max(), predicted.max()) + 1)
    hit = truth == predicted
    hits = count(truth[hit], None if weights is None else weights[hit])
    counts = np.array([hits, count(truth, weights), count(predicted, weights)])
    counts = counts[:, count(truth) + count(predicted) > 0]
    if counts.shape[1] < 2:
        return np.nan
    hits, rows, predictions = counts.sum(axis=1, keepdims=True) if average == "micro" else counts
    divisors = {"precision": predictions, "recall": rows, "f1": (rows + predictions) / 2}[measure]
    if not divisors.all():
        return np.nan
    return np.average(hits / divisors, weights=rows if average == "weighted" else None)


def log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: RowWeights = None) -> float:
    n_rows, n_classes = probabilities.shape
    if n_classes < 2 or not np.bincount(truth, minlength=n_classes).all():
        return np.nan
    if n_classes == 2:  # a scorer reads only the second column
        likelihoods = np.where(truth == 1, probabilities[:, 1], 1 - probabilities[:, 1])
    else:
        likelihoods = probabilities[np.arange(n_rows), truth]
    return mean_log_loss(likelihoods, weights)


def mean_log_loss(likelihoods: np.ndarray, weights: RowWeights = None) -> float:
    """From the probability that each row's true class was given."""
    return float(-np.average(np.log(likelihoods.clip(_EPSILON, 1 - _EPSILON)), weights=weights))


def brier_losses(truth: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's, from probabilities of shape (..., n_rows, n_classes), which are overwritten."""
    rows, columns = np.nonzero(classes == truth[:, None])
    probabilities[..., rows, columns] -= 1
    return np.einsum("...c,...c->...", probabilities, probabilities) + ~np.isin(truth, classes)


def squared_errors(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (truth - values) ** 2


def absolute_errors(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.abs(truth - values)


def relative_errors(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.abs(truth - values) / np.maximum(np.abs(truth), _EPSILON)


def safe_unit(*arrays: np.ndarray) -> float:
    """A power of two in which these values can be squared without overflow."""
    return float(np.ldexp(0.5, np.frexp(max(np.abs(array).max() for array in arrays))[1]))


def rmse(truth: np.ndarray, values: np.ndarray, weights: RowWeights = None) -> float:
    unit = safe_unit(truth, values)
    squares = squared_errors(truth / unit, values / unit)
    return unit * float(np.sqrt(np.average(squares, weights=weights)))


def r2(truth: np.ndarray, values: np.ndarray, weights: RowWeights = None) -> float:
    scale = 1.0 if weights is None else weights[:, None]
    residual = (scale * squared_errors(truth, values)).sum(axis=0)
    mean = np.average(truth, axis=0, weights=weights)
    total = (scale * squared_errors(truth, mean)).sum(axis=0)
    return float((1 - residual / total).mean()) if len(truth) > 1 and total.all() else np.nan


class Hits(NamedTuple):
    """What the accuracy of several rules needs of one block of rows."""

    weight: float
    right: np.ndarray  # (n_rules,)

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Self:
        return cls(weights.sum(), (are_right(truth, predicted) * weights).sum(axis=1))

    @staticmethod
    def score(blocks: Sequence[Any]) -> np.ndarray:
        weight, right = (np.sum(column, axis=0) for column in zip(*blocks, strict=True))
        return right / weight


class Squares(NamedTuple):
    """What the R² of several rules needs of one block of rows."""

    weight: float
    mean: np.ndarray  # (n_outputs,)
    about_mean: np.ndarray  # (n_outputs,)
    residual: np.ndarray  # (n_rules, n_outputs)

    @classmethod
    def of(cls, truth: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Self:
        mean = _mean(truth, weights)
        about_mean = np.einsum("i,io->o", weights, squared_errors(truth, mean))
        residual = np.einsum("i,rio->ro", weights, squared_errors(truth, values))
        return cls(weights.sum(), mean, about_mean, residual)

    @staticmethod
    def score(blocks: Sequence[Any]) -> np.ndarray:
        weights, means, about_means, residuals = map(np.array, zip(*blocks, strict=True))
        total = about_means.sum(axis=0) + weights @ (means - _mean(means, weights)) ** 2
        residual = residuals.sum(axis=0)
        # As in scikit-learn, a constant output scores 1 if it is met exactly, and otherwise 0.
        unexplained = np.divide(residual, total, out=(residual > 0) * 1.0, where=total > 0)
        return (1 - unexplained).mean(axis=1)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each column, which is exact for a constant one."""
    return values[0] + np.average(values - values[0], axis=0, weights=weights)
