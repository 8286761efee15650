"""Accuracy and R² of several voting rules, as sums that add up from block to block."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nearkin.dask.partitions import Place, beside, check_pairing, count_rows
from nearkin.dask.queries import Block, Search
from nearkin.dask.slates import Slate
from nearkin.estimators import targets


class Validation(NamedTuple):
    """The outcome of ``validate``. Of equal scores, the first candidate is the best."""

    params: list[dict[str, Any]]
    scores: np.ndarray

    @property
    def best_params(self) -> dict[str, Any]:
        return self.params[int(np.argmax(self.scores))]

    @property
    def best_score(self) -> float:
        return float(np.max(self.scores))


class Scorer(NamedTuple):
    check: Callable[[Any, int], np.ndarray]  # of y, given the number of rows
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]  # predictions, y, weights
    total: Callable[[Sequence[Any]], np.ndarray]  # from the blocks' measures to a score per rule


def score_rules(
    search: Search,
    predict: Callable[[Slate], np.ndarray],
    scorer: Scorer,
    y: Any,
    sample_weight: Any,
) -> np.ndarray:
    """``predict`` gives an array of shape (n_rules, n_queries, n_outputs)."""
    graph, measures = search.graph, []
    columns = beside(graph, search.queries, y=y, sample_weight=sample_weight)
    for place, rows, others, blocks in zip(
        search.queries.places(), search.rows, columns, search.answer(predict), strict=True
    ):
        truth = graph.add("truth", _read_truth, scorer, place, rows, *others)
        for block, predicted in blocks:
            measures.append(graph.add("score", _measure, scorer, block, predicted, truth))
    measured = [measure for measure in graph.compute(measures) if measure is not None]
    if not measured:
        raise ValueError("There is nothing to score: no row has a weight above zero.")
    return scorer.total(measured)


def _read_truth(
    scorer: Scorer, place: Place, rows: Any, y: Any, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray] | None:
    with place.locating_errors():
        check_pairing(rows, y=y, sample_weight=sample_weight)
        if (n_rows := count_rows(rows)) == 0:
            return None
        weights = targets.check_sample_weight(sample_weight, n_rows)
        truth = scorer.check(y, n_rows).reshape(n_rows, -1)
    return truth, np.ones(n_rows) if weights is None else weights


def _measure(scorer: Scorer, block: Block, predicted: np.ndarray | None, given: Any) -> Any:
    if predicted is None:
        return None
    truth, weights = map(block.of, given)
    if truth.shape[1] != predicted.shape[2]:
        raise ValueError(f"y has {truth.shape[1]} outputs, but the model has {predicted.shape[2]}.")
    return scorer.measure(predicted, truth, weights) if weights.any() else None


def _count_right(predicted: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Any:
    kinds = {predicted.dtype.kind, labels.dtype.kind}
    if kinds & set("US") and kinds & set("biuf"):
        raise ValueError("Mix of label input types (string and number) in y and the classes.")
    return ((predicted == labels).all(axis=2) * weights).sum(axis=1), weights.sum()


def _accuracy(blocks: Sequence[Any]) -> np.ndarray:
    right, weight = (np.sum(column, axis=0) for column in zip(*blocks, strict=True))
    return right / weight


def _sum_squares(predicted: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Any:
    mean = _mean(values, weights)
    missed = np.einsum("i,rio->ro", weights, (predicted - values) ** 2)
    return weights.sum(), mean, np.einsum("i,io->o", weights, (values - mean) ** 2), missed


def _r2(blocks: Sequence[Any]) -> np.ndarray:
    weights, means, within, missed = map(np.array, zip(*blocks, strict=True))
    spread = within.sum(axis=0) + weights @ (means - _mean(means, weights)) ** 2
    missed = missed.sum(axis=0)
    # As in scikit-learn, a constant output scores 1 if it is met exactly, and otherwise 0.
    unexplained = np.divide(missed, spread, out=(missed > 0) * 1.0, where=spread > 0)
    return (1 - unexplained).mean(axis=1)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each column, which is exact for a constant one."""
    return values[0] + np.average(values - values[0], axis=0, weights=weights)


ACCURACY = Scorer(targets.check_labels, _count_right, _accuracy)
R2 = Scorer(targets.check_targets, _sum_squares, _r2)
