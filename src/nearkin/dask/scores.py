"""Accuracy and R² of several voting rules, as sums that add up from block to block."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nearkin.core.labels import check_labels, check_sample_weight, check_targets
from nearkin.core.partial import PartialTopK
from nearkin.core.scores import Hits, Squares
from nearkin.dask.partitions import Place, beside, check_pairing, count_rows
from nearkin.dask.queries import Block, SearchGraph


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


def score_rules(
    search: SearchGraph,
    predict: Callable[[PartialTopK], np.ndarray],
    y: Any,
    sample_weight: Any,
) -> np.ndarray:
    """``predict`` gives an array of shape (n_rules, n_queries, n_outputs)."""
    graph, measures, classifying = search.graph, [], bool(search.model.classes)
    columns = beside(graph, search.queries, y=y, sample_weight=sample_weight)
    for place, rows, others, blocks in zip(
        search.queries.places(), search.rows, columns, search.answer(predict), strict=True
    ):
        truth = graph.add("truth", _read_truth, classifying, place, rows, *others)
        for block, predicted in blocks:
            measures.append(graph.add("score", _measure, classifying, block, predicted, truth))
    measured = [measure for measure in graph.compute(measures) if measure is not None]
    if not measured:
        raise ValueError("There is nothing to score: no row has a weight above zero.")
    return (Hits if classifying else Squares).score(measured)


def _read_truth(
    classifying: bool, place: Place, rows: Any, y: Any, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray] | None:
    with place.locating_errors():
        check_pairing(rows, y=y, sample_weight=sample_weight)
        if (n_rows := count_rows(rows)) == 0:
            return None
        weights = check_sample_weight(sample_weight, n_rows)
        truth = (check_labels if classifying else check_targets)(y, n_rows).reshape(n_rows, -1)
    return truth, np.ones(n_rows) if weights is None else weights


def _measure(classifying: bool, block: Block, predicted: np.ndarray | None, given: Any) -> Any:
    if predicted is None:
        return None
    truth, weights = map(block.of, given)
    if truth.shape[1] != predicted.shape[2]:
        raise ValueError(f"y has {truth.shape[1]} outputs, but the model has {predicted.shape[2]}.")
    return (
        (Hits if classifying else Squares).of(truth, predicted, weights) if weights.any() else None
    )
