"""Splitting distances by column.

This only apportions a distance; the search measures it.
"""

import numpy as np

from nearkin.kernels.distance import Formula
from nearkin.metrics.metric import Metric


def distance_shares(
    metric: Metric, queries: np.ndarray, rows: np.ndarray, columns: np.ndarray | None = None
) -> np.ndarray | None:
    """Each column's share of the distances from queries (n, d) to their rows (n, m, d).

    The shares of a pair add up to 1, or are all 0 if its rows are equal. The result is None if the
    metric is no sum over columns. ``columns`` says which of the metric's these d are, if not all.
    """
    formula, terms_of = metric.formula, metric.traits.terms
    if formula is None or terms_of is None:
        return None
    if columns is not None and len(formula.weights):
        formula = formula._replace(weights=formula.weights[columns])
    with np.errstate(under="ignore"):
        terms = terms_of(formula, np.asarray(queries, float)[:, None], np.asarray(rows, float))
        return _divide(terms, terms.sum(axis=-1, keepdims=True))


def ignores_zero_columns(metric: Metric) -> bool:
    """Whether columns in which both rows are 0 can be left out of `distance_shares`."""
    return metric.formula is None or not metric.traits.needs_every_column


def power_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    weights = formula.weights if len(formula.weights) else np.ones(b.shape[-1])
    differences = np.nan_to_num(np.abs(a / 2 - b / 2)) * (weights > 0)
    return _at_most_one(differences) ** formula.p * (weights if formula.p < np.inf else 1)


def cosine_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (_direction(a) - _direction(b)) ** 2


def correlation_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return cosine_terms(formula, *(rows - rows.mean(axis=-1, keepdims=True) for rows in (a, b)))


def haversine_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    terms = np.sin((a - b) / 2) ** 2
    terms[..., 1] *= np.cos(a[..., 0]) * np.cos(b[..., 0])
    return terms


def mahalanobis_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    differences = _at_most_one(a - b)
    return differences * (differences @ formula.matrix)


def hamming_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a != b) * 1.0


def jaccard_terms(formula: Formula, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return hamming_terms(formula, a != 0, b != 0)


def _direction(rows: np.ndarray) -> np.ndarray:
    rows = _at_most_one(rows)
    return _divide(rows, np.linalg.norm(rows, axis=-1, keepdims=True))


def _at_most_one(rows: np.ndarray) -> np.ndarray:
    """Scaled along the last axis so that no power overflows."""
    return _divide(rows, np.abs(rows).max(axis=-1, keepdims=True, initial=0))


def _divide(parts: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return parts / np.where(whole == 0, 1, whole)
