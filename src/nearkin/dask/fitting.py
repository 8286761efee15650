"""From partitions to shards, reading each partition once.

Classes, class weights and the scale of the ballots belong to the whole training set. So the
partitions are first read and kept as *parts*; the client gathers a small census of them; and each
part then gives way to its shard.
"""

from copy import copy
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed
from sklearn.base import is_classifier

from nearkin.dask.graph import Graph
from nearkin.dask.partitions import Place, beside, check_pairing, count_rows, partitions_of
from nearkin.dask.placement import SHARD, placing_shards
from nearkin.dask.shards import Shard, footprint
from nearkin.estimators import targets
from nearkin.estimators.inputs import check_matrix
from nearkin.search import Matrix
from nearkin.voting import class_ballots, value_ballots


class TrainingSet(NamedTuple):
    """What the client knows of the shards. Empty partitions have none."""

    shards: list[Delayed]
    lengths: list[int]
    n_eligible: int
    classes: list[np.ndarray]  # for each output of a classifier
    n_outputs: int
    outputs_2d: bool
    unit: float  # of the ballots


@dataclass(frozen=True)
class _Part:
    rows: Matrix
    targets: np.ndarray  # (n_rows, n_outputs) values, or positions in the part's own classes
    classes: list[np.ndarray]
    outputs_2d: bool
    weights: np.ndarray | None

    def __sizeof__(self) -> int:
        return footprint(self)


class _Census(NamedTuple):
    shape: tuple[int, ...]  # of the targets
    outputs_2d: bool
    largest: float
    classes: list[np.ndarray]
    counts: list[np.ndarray]  # of each class's rows of weight above 0


class _Classes(NamedTuple):
    """For one output and one part: what each of the part's classes is in the whole."""

    n_classes: int
    numbers: np.ndarray
    weights: np.ndarray | None


def fit_shards(blank: Any, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
    """``blank`` is an estimator that knows the parameters and the columns, but has no rows."""
    numbers, parts, censuses = _read_parts(blank, X, y, sample_weight)
    classes, own_classes = _unite_classes(censuses, getattr(blank, "class_weight", None))
    heaviest, n_eligible = _weigh_parts(parts, own_classes)
    largest = max(census.largest for census in censuses)
    lengths = [census.shape[0] for census in censuses]

    graph = Graph()
    places = map(Place, numbers, accumulate(lengths, initial=0))
    building = [
        graph.add(SHARD, _build_shard, blank, place, part, own, heaviest, largest)
        for place, part, own in zip(places, parts, own_classes, strict=True)
    ]
    with placing_shards(building, parts, lengths):
        shards = graph.persist(building)
    del parts, graph  # so that each part is freed as soon as its shard stands

    graph = Graph()
    unit = max(graph.compute([graph.add("ready", _unit_of, shard) for shard in shards]))
    n_outputs, outputs_2d = censuses[0].shape[1], censuses[0].outputs_2d
    return TrainingSet(shards, lengths, n_eligible, classes, n_outputs, outputs_2d, unit)


def _read_parts(
    blank: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[list[int], list[Delayed], list[_Census]]:
    """The numbers, the parts and the censuses of the partitions that have rows."""
    graph, rows = Graph(), partitions_of(X)
    columns = beside(graph, rows, y=y, sample_weight=sample_weight)
    parts = graph.persist(
        [
            graph.add("part", _read_part, blank, place, part, *others)
            for place, part, others in zip(rows.places(), rows.parts, columns, strict=True)
        ]
    )
    graph = Graph()
    censuses = graph.compute([graph.add("census", _take_census, part) for part in parts])
    filled = [i for i, census in enumerate(censuses) if census is not None]
    if not filled:
        raise ValueError("X has no rows: every partition is empty.")
    return filled, [parts[i] for i in filled], [censuses[i] for i in filled]


def _read_part(blank: Any, place: Place, X: Any, y: Any, sample_weight: Any) -> _Part | None:
    with place.locating_errors():
        check_pairing(X, y=y, sample_weight=sample_weight)
        if (n_rows := count_rows(X)) == 0:
            return None
        model = copy(blank)
        rows = check_matrix(model, X, fitting=False)
        model._fit_targets(y, n_rows)
        weights = targets.check_sample_weight(sample_weight, n_rows)
    classes = model.output_classes_ if is_classifier(model) else []
    return _Part(rows, model.targets_, classes, model.outputs_2d_, weights)


def _take_census(part: _Part | None) -> _Census | None:
    if part is None:
        return None
    present = part.targets if part.weights is None else part.targets[part.weights > 0]
    counts = [np.bincount(present[:, i], minlength=len(own)) for i, own in enumerate(part.classes)]
    largest = float(np.abs(part.targets).max())
    return _Census(part.targets.shape, part.outputs_2d, largest, part.classes, counts)


def _unite_classes(
    censuses: list[_Census], class_weight: Any
) -> tuple[list[np.ndarray], list[list[_Classes]]]:
    """Each output's classes, and for each part how its own map to them."""
    classes, numbers, counts = [], [], []
    for output in range(len(censuses[0].classes)):
        own = [census.classes[output] for census in censuses]
        united, numbered = targets.number_classes(np.concatenate(own))
        own_counts = np.concatenate([census.counts[output] for census in censuses])
        classes.append(united)
        numbers.append(np.split(numbered, np.cumsum([len(each) for each in own[:-1]], dtype=int)))
        counts.append(np.bincount(numbered, own_counts).astype(np.int64))
    weights = None if class_weight is None else targets.class_weights(class_weight, classes, counts)
    return classes, [
        [
            _Classes(len(classes[i]), own[part], weights[i][own[part]] if weights else None)
            for i, own in enumerate(numbers)
        ]
        for part in range(len(censuses))
    ]


def _weigh_parts(parts: list[Delayed], own_classes: list[list[_Classes]]) -> tuple[float, int]:
    """The largest weight of a row, and the number of rows that have any."""
    graph = Graph()
    found = graph.compute(
        [graph.add("weigh", _weigh_part, *pair) for pair in zip(parts, own_classes, strict=True)]
    )
    heaviest, n_eligible = zip(*found, strict=True)
    if sum(n_eligible) == 0:
        raise ValueError("Every row has a weight of zero: at least one must be above zero.")
    return max(heaviest), sum(n_eligible)


def _weigh_part(part: _Part, own_classes: list[_Classes]) -> tuple[float, int]:
    weights = _row_weights(part, own_classes)
    if weights is None:
        return 1.0, len(part.targets)
    return float(weights.max()), int(np.count_nonzero(weights))


def _row_weights(part: _Part, own_classes: list[_Classes]) -> np.ndarray | None:
    weights = part.weights
    for own, labels in zip(own_classes, part.targets.T, strict=False):
        if own.weights is not None:
            weights = own.weights[labels] if weights is None else weights * own.weights[labels]
    return weights


def _build_shard(
    blank: Any,
    place: Place,
    part: _Part,
    own_classes: list[_Classes],
    heaviest: float,
    largest: float,
) -> Shard:
    weights = _row_weights(part, own_classes)
    votes = weights is None or weights.any()
    model = copy(blank)
    with place.locating_errors():  # rows that cannot vote are still checked, and can be queries
        model._fit_searcher(part.rows, weights > 0 if votes and weights is not None else None)
    crowds = model.searcher_.crowds
    if not votes:
        ballots = []
    elif own_classes:
        ballots = [
            class_ballots(own.numbers[labels], own.n_classes, weights, crowds, heaviest)
            for own, labels in zip(own_classes, part.targets.T, strict=True)
        ]
    else:
        ballots = [value_ballots(part.targets, weights, crowds, heaviest, largest)]
    return Shard(place.first_row or 0, model.searcher_, ballots)


def _unit_of(shard: Shard) -> float:
    return shard.ballots[0].unit if shard.ballots else 0.0
