"""A shard: one partition of the training set, indexed on a worker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.dask.slates import Request, Slate, concatenated, reordered
from nearkin.search import Matrix, Neighborhoods, Searcher
from nearkin.voting import Ballots
from nearkin.voting.ballots import selected


@dataclass(frozen=True)
class Shard:
    first_row: int
    searcher: Searcher
    ballots: list[Ballots]  # none if every row has a weight of 0

    def search(self, queries: Matrix, request: Request, own_from: int | None) -> Slate | None:
        """This shard's slate. Queries that are its own rows, from ``own_from`` on, are left out."""
        if not self.ballots or queries.shape[0] == 0:
            return None
        batches = self._nearest(queries, request, own_from)
        slate = concatenated([self._slate(near, request) for near in batches])
        if (slate.queries[1:] >= slate.queries[:-1]).all():
            return slate
        return reordered(slate, np.argsort(slate.queries, kind="stable"), False)

    def _nearest(
        self, queries: Matrix, request: Request, own_from: int | None
    ) -> Iterator[Neighborhoods]:
        searcher = self.searcher
        k = min(request.n_places + (own_from is not None), searcher.n_eligible)
        for near in searcher.nearest(queries, k, request.with_ties, request.n_jobs):
            if own_from is None:
                yield near
            else:
                own = own_from + near.positions()
                yield near.without(own, self._voters_of(own) if request.with_ties else own)

    def _voters_of(self, rows: np.ndarray) -> np.ndarray:
        n_rows, crowds = self.searcher.n_rows, self.searcher.crowds
        voters = np.arange(n_rows)
        voters[crowds.members] = n_rows + np.repeat(np.arange(len(crowds.sizes)), crowds.sizes)
        return voters[rows]

    def _slate(self, near: Neighborhoods, request: Request) -> Slate:
        listed = near.listed
        queries = np.repeat(near.positions().astype(np.int32), listed.sum(axis=1))
        distances, voters = near.distances[listed], near.voters[listed]
        if not request.with_ballots:
            return Slate(queries, distances, self.first_row + voters, [])
        slate = Slate(queries, distances, None, [selected(b.table, voters) for b in self.ballots])
        return reordered(slate, np.arange(len(voters)), True) if request.with_ties else slate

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
