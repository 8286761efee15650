"""From what users pass as X, y and weights to partitions that hold the same rows."""

import math
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.task_spec import DataNode

from nearkin.core.labels import as_labels
from nearkin.core.matrices import BadValueError
from nearkin.dask.graph import PREFIX, Graph


class Place(NamedTuple):
    """Where a partition lies in its collection."""

    partition: int
    first_row: int | None

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Keep a complaint about a row of the partition from pointing at the wrong row."""
        try:
            yield
        except ValueError as error:
            if self.first_row == 0:
                raise
            if self.first_row is not None and isinstance(error, BadValueError):
                is_nan, row, column = error.args
                raise BadValueError(is_nan, self.first_row + row, column) from None
            raise ValueError(
                f"In partition {self.partition}, counting rows from its start: {error}"
            ) from None


class Partitions(NamedTuple):
    parts: list[Delayed]
    lengths: list[int] | None  # a data frame's are unknown until it is read

    def places(self) -> list[Place]:
        if self.lengths is None:
            return [Place(i, None) for i in range(len(self.parts))]
        return [Place(i, row) for i, row in enumerate(accumulate(self.lengths[:-1], initial=0))]

    def counted(self) -> list[int]:
        """The lengths, even if that takes a pass over the data."""
        if self.lengths is not None:
            return self.lengths
        graph = Graph()
        return graph.compute([graph.add("length", count_rows, part) for part in self.parts])


def count_rows(part: Any) -> int:
    return part.shape[0] if hasattr(part, "shape") else len(part)


def partitions_of(data: Any) -> Partitions:
    """A Dask collection's blocks of whole rows. Anything else is one partition.

    The graph is not optimised. That would merge partitions, and give X and y each a shuffle of its
    own, either of which can pair rows with other rows' labels.
    """
    if isinstance(data, da.Array):
        whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        lengths = None if math.isnan(data.shape[0]) else [int(n) for n in data.chunks[0]]
        return Partitions(list(whole_rows.to_delayed(optimize_graph=False).ravel()), lengths)
    if hasattr(data, "npartitions") and hasattr(data, "index"):
        steps = [type(step).__name__ for step in data.expr.walk()]
        if all(step == "Projection" or step.startswith("ReadParquet") for step in steps):
            data = data.simplify()  # reads only the chosen columns, and merges no partitions
        return Partitions(data.to_delayed(optimize_graph=False), None)
    if dask.is_dask_collection(data):
        raise TypeError(f"Expected a Dask array or data frame, got a {type(data).__name__}.")
    return Partitions([as_delayed(data, "input")], [count_rows(data)])


def as_delayed(value: Any, kind: str) -> Delayed:
    """A task that holds the value. Unlike `dask.delayed`, this does not look inside it."""
    key = f"{PREFIX}{kind}-{uuid.uuid4().hex}"
    return Delayed(key, {key: DataNode(key, value)})


def stand_in(X: Any) -> Any:
    """Something in memory with X's columns, on which to check them."""
    if isinstance(X, da.Array):
        if X.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, rows and columns; it has {X.ndim}.")
        return np.zeros((1, X.shape[1]))
    if not dask.is_dask_collection(X):
        return X
    if not hasattr(X, "columns") or X.ndim != 2:
        raise ValueError(f"X must be a Dask array or data frame, got a {type(X).__name__}.")
    import pandas as pd

    return pd.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)


def beside(graph: Graph, rows: Partitions, **columns: Any) -> Iterator[tuple[Any, ...]]:
    """For each partition of X, the matching rows of each column, as arguments for a task."""
    aligned: list[list[Any]] = []
    for name, column in columns.items():
        if column is None or np.isscalar(column):
            aligned.append([column] * len(rows.parts))
            continue
        given = partitions_of(column)
        if given.lengths == rows.lengths and len(given.parts) == len(rows.parts):
            aligned.append(given.parts)
            continue
        lengths = rows.counted()
        rows = rows._replace(lengths=lengths)
        aligned.append(_recut(graph, given, lengths, name))
    return zip(*aligned, strict=True)


def _recut(graph: Graph, column: Partitions, lengths: list[int], name: str) -> list[Any]:
    given = column.counted()
    if given == lengths:
        return column.parts
    if sum(given) != sum(lengths):
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {sum(lengths)} "
            f"rows and {name} has {sum(given)}."
        )
    arrays = [graph.add("column", as_labels, part) for part in column.parts]
    starts = np.r_[0, np.cumsum(given)]
    result = []
    for start, stop in pairwise(accumulate(lengths, initial=0)):
        first = min(int(np.searchsorted(starts, start, "right")), len(given)) - 1
        last = max(int(np.searchsorted(starts, stop)), first + 1)
        window = slice(start - starts[first], stop - starts[first])
        result.append(graph.add("recut", _window_of, window, *arrays[first:last]))
    return result


def _window_of(window: slice, *arrays: np.ndarray) -> np.ndarray:
    return join_rows(arrays)[window]


def join_rows(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate, without letting an empty array's type count."""
    filled = [array for array in arrays if len(array)] or arrays[:1]
    return filled[0] if len(filled) == 1 else np.concatenate(filled)


def check_pairing(X: Any, **columns: Any) -> None:
    """Refuse partitions that were taken to hold the same rows and do not."""
    for name, column in columns.items():
        if column is not None and not np.isscalar(column) and count_rows(column) != count_rows(X):
            raise ValueError(
                f"X has {count_rows(X)} rows and {name} has {count_rows(column)}. Take both from "
                "one data frame, or give them the same partitions."
            )
