"""A shard: the model of one partition of the training set, kept on a worker."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.core import Model, Queries
from nearkin.core.partial import PartialTopK, Request, search_part
from nearkin.index import Matrix


@dataclass(frozen=True)
class Shard:
    first_row: int
    model: Model

    def search(self, points: Matrix, request: Request, own_from: int | None) -> PartialTopK | None:
        """Queries that are this shard's own rows, from ``own_from`` on, are left out."""
        exclude = None if own_from is None else own_from + np.arange(points.shape[0])
        return search_part(self.model, self.first_row, Queries(points, exclude), request)

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill to disk."""
        return footprint(self)


def footprint(root: object) -> int:
    """The bytes of the arrays that an object holds, each counted once."""
    total, seen, waiting = 0, set(), [root]
    while waiting:
        item: Any = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray):
            if isinstance(item.base, np.ndarray):
                waiting.append(item.base)
            else:
                total += item.nbytes
        elif isinstance(item, list | tuple):
            waiting.extend(item)
        elif not callable(item):
            waiting.extend(getattr(item, "__dict__", {}).values())
    return total
