"""Writing a task graph as one layer: `dask.delayed` would make a layer of every task."""

import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

PREFIX = "nearkin-"


class Graph:
    def __init__(self) -> None:
        self._token = uuid.uuid4().hex
        self._tasks: dict[Any, Task] = {}
        self._inputs: dict[Any, Any] = {}
        self._n_tasks: Counter[str] = Counter()

    def add(self, kind: str, function: Callable[..., Any], *args: Any) -> TaskRef:
        """A call in which each `Delayed` or `TaskRef` argument stands for its value."""
        key = (self._name(kind), self._n_tasks[kind])
        self._n_tasks[kind] += 1
        return self._put(key, function, args)

    def compute(self, results: Sequence[TaskRef]) -> list[Any]:
        return list(dask.compute(*self.as_delayed(results), optimize_graph=False))

    def persist(self, results: Sequence[TaskRef]) -> list[Delayed]:
        """Start on the results, and keep them where they are made."""
        return list(dask.persist(*self.as_delayed(results), optimize_graph=False))

    def array(
        self,
        kind: str,
        calls: Sequence[tuple[Any, ...]],
        lengths: Sequence[int] | None,
        empty: np.ndarray,
    ) -> da.Array:
        """A lazy array like ``empty``, with a block of rows for each (function, *args)."""
        name = self._name(kind)
        for i, (function, *args) in enumerate(calls):
            self._put((name, i) + (0,) * (empty.ndim - 1), function, args)
        rows = (np.nan,) * len(calls) if lengths is None else tuple(lengths)
        chunks = (rows, *((width,) for width in empty.shape[1:]))
        return da.Array(self._layered(name), name, chunks, meta=empty)

    def _name(self, kind: str) -> str:
        return f"{PREFIX}{kind}-{self._token}"

    def _put(self, key: Any, function: Callable[..., Any], args: Sequence[Any]) -> TaskRef:
        self._inputs.update((arg.key, arg) for arg in args if isinstance(arg, Delayed))
        references = (TaskRef(arg.key) if isinstance(arg, Delayed) else arg for arg in args)
        self._tasks[key] = Task(key, function, *references)
        return TaskRef(key)

    def _layered(self, name: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, dict(self._tasks), list(self._inputs.values()))

    def as_delayed(self, results: Sequence[TaskRef]) -> list[Delayed]:
        name = self._name("tasks")
        layers = self._layered(name)
        return [Delayed(result.key, layers, layer=name) for result in results]
