"""Splitting distances by column.

This only apportions a distance; the search measures it.
"""

import numpy as np

from nearkin.kernels import distance
from nearkin.kernels.distance import Formula
from nearkin.search import Metric

#: Under these a column of zeros takes a part of the distance, or has its place in the formula.
_NEED_EVERY_COLUMN = (distance.CORRELATION, distance.HAVERSINE, distance.MAHALANOBIS)


def distance_shares(
    metric: Metric, queries: np.ndarray, rows: np.ndarray, columns: np.ndarray | None = None
) -> np.ndarray | None:
    """Each column's share of the distances from queries (n, d) to their rows (n, m, d).

    The shares of a pair add up to 1, or are all 0 if its rows are equal. The result is None if the
    metric is no sum over columns. ``columns`` says which of the metric's these d are, if not all.
    """
    if (formula := metric.formula) is None:
        return None
    if columns is not None and len(formula.weights):
        formula = formula._replace(weights=formula.weights[columns])
    with np.errstate(under="ignore"):
        terms = _terms(formula, np.asarray(queries, float)[:, None], np.asarray(rows, float))
        return None if terms is None else _divide(terms, terms.sum(axis=-1, keepdims=True))


def ignores_zero_columns(metric: Metric) -> bool:
    """Whether columns in which both rows are 0 can be left out of `distance_shares`."""
    return metric.formula is None or metric.formula.kind not in _NEED_EVERY_COLUMN


def apportion(
    shares: np.ndarray, distances: np.ndarray, votes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's `ColumnPart.nearness` and `ColumnPart.distance`.

    ``shares`` (m, d) and ``distances`` (m,) are those of the neighbours, who have these ``votes``,
    followed by those of some ordinary training rows.
    """
    distances = np.where(np.isfinite(distances), distances, 0)
    parts = shares * _at_most_one(distances)[:, None]
    left = _divide(votes, votes.sum()) @ parts[: len(votes)]
    saved = np.maximum(parts[len(votes) :].mean(axis=0) - left, 0)
    return _divide(saved, saved.sum()), _divide(left, left.sum())


def _terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray | None:
    """What each column adds to the metric's sum, up to a factor per pair."""
    match formula.kind:
        case distance.MINKOWSKI | distance.SQEUCLIDEAN | distance.NAN_EUCLIDEAN:
            weights = formula.weights if len(formula.weights) else np.ones(b.shape[-1])
            gaps = np.nan_to_num(np.abs(a / 2 - b / 2)) * (weights > 0)
            return _at_most_one(gaps) ** formula.p * (weights if formula.p < np.inf else 1)
        case distance.COSINE:
            return (_direction(a) - _direction(b)) ** 2
        case distance.CORRELATION:
            a, b = (rows - rows.mean(axis=-1, keepdims=True) for rows in (a, b))
            return (_direction(a) - _direction(b)) ** 2
        case distance.HAVERSINE:
            terms = np.sin((a - b) / 2) ** 2
            terms[..., 1] *= np.cos(a[..., 0]) * np.cos(b[..., 0])
            return terms
        case distance.MAHALANOBIS:
            gaps = _at_most_one(a - b)
            return gaps * (gaps @ formula.matrix)
        case distance.HAMMING:
            return (a != b) * 1.0
        case distance.JACCARD:
            return ((a != 0) != (b != 0)) * 1.0
    return None


def _direction(rows: np.ndarray) -> np.ndarray:
    rows = _at_most_one(rows)
    return _divide(rows, np.linalg.norm(rows, axis=-1, keepdims=True))


def _at_most_one(rows: np.ndarray) -> np.ndarray:
    """Scaled along the last axis so that no power overflows."""
    return _divide(rows, np.abs(rows).max(axis=-1, keepdims=True, initial=0))


def _divide(parts: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return parts / np.where(whole == 0, 1, whole)
