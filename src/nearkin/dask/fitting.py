"""From partitions to shards, reading each partition once.

Classes, class weights and the scale of the sums belong to the whole training set. So the partitions
are first read and kept as *parts*; the client gathers their totals; and each part is then
replaced by its shard.
"""

from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed

from nearkin.core import Model, Schema, Searcher, Targets
from nearkin.core.targets import Totals, check_any_weight
from nearkin.dask.graph import Graph
from nearkin.dask.partitions import Place, beside, check_pairing, count_rows, partitions_of
from nearkin.dask.placement import SHARD, placing_shards
from nearkin.dask.shards import Shard, footprint
from nearkin.index import IndexParams, Matrix
from nearkin.metrics import Metric


class Settings(NamedTuple):
    """What a worker needs to know to make a shard."""

    schema: Schema
    metric: Metric
    params: IndexParams
    classifying: bool
    class_weight: Any
    n_jobs: int


class ShardedModel(NamedTuple):
    """What the client knows of the shards. Empty partitions have none."""

    schema: Schema
    metric: Metric
    shards: list[Delayed]
    lengths: list[int]
    n_eligible: int
    recall: float  # the least of the shards'
    classes: list[np.ndarray]  # for each output of a classifier
    n_outputs: int
    is_2d: bool


@dataclass(frozen=True)
class _Part:
    rows: Matrix
    targets: Targets

    def __sizeof__(self) -> int:
        return footprint(self)


class _Summary(NamedTuple):
    n_rows: int
    n_outputs: int
    is_2d: bool
    totals: Totals


def fit_shards(settings: Settings, X: Any, y: Any, sample_weight: Any) -> ShardedModel:
    numbers, parts, summaries = _read_parts(settings, X, y, sample_weight)
    totals = Totals.of_all([summary.totals for summary in summaries])
    lengths = [summary.n_rows for summary in summaries]

    graph = Graph()
    places = map(Place, numbers, accumulate(lengths, initial=0))
    building = [
        graph.add(SHARD, _build_shard, settings, place, part, totals)
        for place, part in zip(places, parts, strict=True)
    ]
    with placing_shards(building, parts, lengths):
        shards = graph.persist(building)
    del parts, graph  # so that each part is freed as soon as its shard is built

    graph, read = Graph(), attrgetter("model.searcher.n_eligible", "model.searcher.recall")
    ready = graph.compute([graph.add("ready", read, shard) for shard in shards])
    n_eligible, recall = sum(count for count, _ in ready), min(share for _, share in ready)
    check_any_weight(n_eligible)
    _, n_outputs, is_2d, _ = summaries[0]
    return ShardedModel(
        *settings[:2], shards, lengths, n_eligible, recall, totals.classes, n_outputs, is_2d
    )


def _read_parts(
    settings: Settings, X: Any, y: Any, sample_weight: Any
) -> tuple[list[int], list[Delayed], list[_Summary]]:
    """The numbers, the parts and the summaries of the partitions that have rows."""
    graph, rows = Graph(), partitions_of(X)
    columns = beside(graph, rows, y=y, sample_weight=sample_weight)
    parts = graph.persist(
        [
            graph.add("part", _read_part, settings, place, part, *others)
            for place, part, others in zip(rows.places(), rows.parts, columns, strict=True)
        ]
    )
    graph = Graph()
    summaries = graph.compute([graph.add("totals", _summarise, part) for part in parts])
    filled = [i for i, summary in enumerate(summaries) if summary is not None]
    if not filled:
        raise ValueError("X has no rows: every partition is empty.")
    return filled, [parts[i] for i in filled], [summaries[i] for i in filled]


def _read_part(settings: Settings, place: Place, X: Any, y: Any, weights: Any) -> _Part | None:
    with place.locating_errors():
        check_pairing(X, y=y, sample_weight=weights)
        if (n_rows := count_rows(X)) == 0:
            return None
        return _Part(
            settings.schema.read(X), Targets.read(y, n_rows, settings.classifying, weights)
        )


def _summarise(part: _Part | None) -> _Summary | None:
    if part is None:
        return None
    n_rows, n_outputs = part.targets.values.shape
    return _Summary(n_rows, n_outputs, part.targets.is_2d, part.targets.totals())


def _build_shard(settings: Settings, place: Place, part: _Part, totals: Totals) -> Shard:
    schema, metric, params, _, class_weight, n_jobs = settings
    targets = part.targets.with_classes(totals.classes).weighted(class_weight, totals)
    with place.locating_errors():
        searcher = Searcher.of(
            part.rows, metric, params, eligible=targets.eligible, names=schema.names, n_jobs=n_jobs
        )
    model = Model(schema, searcher, targets)
    model.label_weights()  # now, so that Dask sees the shard's whole size
    return Shard(place.first_row or 0, model)
