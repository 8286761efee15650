"""The graph of a search: blocks of queries visit every shard, and their slates merge in a tree."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef

from nearkin.dask.fitting import TrainingSet
from nearkin.dask.graph import Graph
from nearkin.dask.partitions import Partitions, Place, count_rows, partitions_of
from nearkin.dask.shards import Shard
from nearkin.dask.slates import Request, Slate, merge
from nearkin.estimators.inputs import check_matrix, naming_columns
from nearkin.search import Matrix
from nearkin.search.store import check_values

#: Queries in a block times their places. Its slate then takes about 7 MB for each output.
_ENTRIES_PER_BLOCK = 1 << 17
#: The most blocks into which a partition of unknown length is cut.
_MOST_BLIND_BLOCKS = 16
_SLATES_PER_MERGE = 8


class Block(NamedTuple):
    """One of the consecutive pieces of a partition. Past the partition's end, it is empty."""

    number: int
    n_blocks: int
    usual_length: int

    def of(self, rows: Any) -> Any:
        length = max(self.usual_length, -(-count_rows(rows) // self.n_blocks))
        return rows[self.number * length : (self.number + 1) * length]


class Search:
    """The tasks that search for X, or for each training row if it is None."""

    def __init__(self, training: TrainingSet, blank: Any, X: Any, request: Request) -> None:
        self.graph = Graph()
        self._training, self._request = training, request
        self._leaves_out = X is None
        self.queries = (
            Partitions(training.shards, training.lengths) if X is None else partitions_of(X)
        )
        #: Each partition as a checked matrix.
        self.rows = [
            self.graph.add("queries", attrgetter("searcher.rows"), part)
            if X is None
            else self.graph.add("queries", _read_queries, blank, place, part)
            for place, part in zip(self.queries.places(), self.queries.parts, strict=True)
        ]

    def answer(self, finish: Callable[[Slate], Any]) -> list[list[tuple[Block, TaskRef]]]:
        """For each partition and each of its blocks, ``finish`` of the last slate.

        That is None for an empty block.
        """
        return [
            [(block, self._answer_block(i, block, finish)) for block in self._blocks(i)]
            for i in range(len(self.rows))
        ]

    def arrays(
        self, finish: Callable[[Slate], list[np.ndarray]], empties: list[np.ndarray]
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
        usual = max(_ENTRIES_PER_BLOCK // self._request.n_places, 1)
        if self.queries.lengths is not None:
            n_blocks = max(-(-self.queries.lengths[partition] // usual), 1)
        else:  # counting would not be lazy; guess that it is as long as the training partitions
            n_blocks = min(-(-max(self._training.lengths) // usual), _MOST_BLIND_BLOCKS)
        return [Block(i, n_blocks, usual) for i in range(n_blocks)]

    def _answer_block(
        self, partition: int, block: Block, finish: Callable[[Slate], Any]
    ) -> TaskRef:
        add, request = self.graph.add, self._request
        queries = add("block", Block.of, block, self.rows[partition])
        own = {partition: block.number * block.usual_length} if self._leaves_out else {}
        slates = [
            add("search", Shard.search, shard, queries, request, own.get(i))
            for i, shard in enumerate(self._training.shards)
        ]
        while len(slates) > _SLATES_PER_MERGE:
            slates = [
                add("merge", merge, request, *slates[start : start + _SLATES_PER_MERGE])
                for start in range(0, len(slates), _SLATES_PER_MERGE)
            ]
        return add("finish", _finish_block, finish, request, *slates)


def _read_queries(blank: Any, place: Place, X: Any) -> Matrix:
    if count_rows(X) == 0:
        return np.empty((0, blank.n_features_in_))
    with place.locating_errors(), naming_columns(blank):
        queries = check_matrix(blank, X, fitting=False)
        check_values(queries, blank.__sklearn_tags__().input_tags.allow_nan)
    # A data frame's values lie by column, and every shard would have to turn them.
    return np.ascontiguousarray(queries) if isinstance(queries, np.ndarray) else queries


def _finish_block(finish: Callable[[Slate], Any], request: Request, *slates: Slate | None) -> Any:
    slate = merge(request, *slates)
    return None if slate is None else finish(slate)


def _join_answers(which: int, empty: np.ndarray, *answers: list[np.ndarray] | None) -> np.ndarray:
    return np.concatenate([empty, *(answer[which] for answer in answers if answer is not None)])
