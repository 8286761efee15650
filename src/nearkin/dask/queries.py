"""The graph of a search: blocks of queries visit every shard, and the results merge in a tree."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef

from nearkin.core import Schema
from nearkin.core.matrices import check_values
from nearkin.core.partial import PartialTopK, Request, merge
from nearkin.dask.fitting import ShardedModel
from nearkin.dask.graph import Graph
from nearkin.dask.partitions import Partitions, Place, count_rows, partitions_of
from nearkin.dask.shards import Shard
from nearkin.index import Matrix
from nearkin.metrics import Metric

#: Queries in a block times their places. Its partial top-k then takes about 7 MB for each output.
_ENTRIES_PER_BLOCK = 1 << 17
#: The most blocks into which a partition of unknown length is cut.
_MOST_GUESSED_BLOCKS = 16
#: More would hold many lists in one task's memory, and fewer would make many small tasks.
_LISTS_PER_MERGE = 8


class Block(NamedTuple):
    """One of the consecutive pieces of a partition. Past the partition's end, it is empty."""

    number: int
    n_blocks: int
    usual_length: int

    def of(self, rows: Any) -> Any:
        length = max(self.usual_length, -(-count_rows(rows) // self.n_blocks))
        return rows[self.number * length : (self.number + 1) * length]


class SearchGraph:
    """The tasks that search for X, or for each training row if it is None."""

    def __init__(self, model: ShardedModel, X: Any, request: Request) -> None:
        self.graph = Graph()
        self.model, self.request = model, request
        self._leaves_out = X is None
        self.queries = Partitions(model.shards, model.lengths) if X is None else partitions_of(X)
        #: Each partition as a checked matrix.
        self.rows = [
            self.graph.add("queries", attrgetter("model.searcher.rows"), part)
            if X is None
            else self.graph.add("queries", _read_queries, model.schema, model.metric, place, part)
            for place, part in zip(self.queries.places(), self.queries.parts, strict=True)
        ]

    def answer(self, finish: Callable[[PartialTopK], Any]) -> list[list[tuple[Block, TaskRef]]]:
        """For each partition and each of its blocks, ``finish`` of the merged top-k.

        That is None for an empty block.
        """
        return [
            [(block, self._answer_block(i, block, finish)) for block in self._blocks(i)]
            for i in range(len(self.rows))
        ]

    def arrays(
        self, finish: Callable[[PartialTopK], list[np.ndarray]], empties: list[np.ndarray]
    ) -> list[da.Array]:
        """The results of ``finish`` as lazy arrays like ``empties``, partitioned like X."""
        answers = [[answer for _, answer in blocks] for blocks in self.answer(finish)]
        return [
            self.graph.array(
                f"result{i}",
                [(_join_answers, i, empty, *blocks) for blocks in answers],
                self.queries.lengths,
                empty,
            )
            for i, empty in enumerate(empties)
        ]

    def _blocks(self, partition: int) -> list[Block]:
        usual = max(_ENTRIES_PER_BLOCK // self.request.n_places, 1)
        if self.queries.lengths is not None:
            n_blocks = max(-(-self.queries.lengths[partition] // usual), 1)
        else:  # counting would not be lazy; guess that it is as long as the training partitions
            n_blocks = min(-(-max(self.model.lengths) // usual), _MOST_GUESSED_BLOCKS)
        return [Block(i, n_blocks, usual) for i in range(n_blocks)]

    def _answer_block(
        self, partition: int, block: Block, finish: Callable[[PartialTopK], Any]
    ) -> TaskRef:
        add, request = self.graph.add, self.request
        queries = add("block", Block.of, block, self.rows[partition])
        first_left_out = {partition: block.number * block.usual_length} if self._leaves_out else {}
        parts = [
            add("search", Shard.search, shard, queries, request, first_left_out.get(i))
            for i, shard in enumerate(self.model.shards)
        ]
        while len(parts) > _LISTS_PER_MERGE:
            parts = [
                add("merge", merge, request, *parts[start : start + _LISTS_PER_MERGE])
                for start in range(0, len(parts), _LISTS_PER_MERGE)
            ]
        return add("finish", _finish_block, finish, request, *parts)


def _read_queries(schema: Schema, metric: Metric, place: Place, X: Any) -> Matrix:
    if count_rows(X) == 0:
        return np.empty((0, schema.n_features))
    with place.locating_errors():
        queries = schema.read(X)
        check_values(queries, metric, schema.names)
    # A data frame's values lie by column, and every shard would have to turn them.
    return np.ascontiguousarray(queries) if isinstance(queries, np.ndarray) else queries


def _finish_block(
    finish: Callable[[PartialTopK], Any], request: Request, *parts: PartialTopK | None
) -> Any:
    merged = merge(request, *parts)
    return None if merged is None else finish(merged)


def _join_answers(which: int, empty: np.ndarray, *answers: list[np.ndarray] | None) -> np.ndarray:
    return np.concatenate([empty, *(answer[which] for answer in answers if answer is not None)])
