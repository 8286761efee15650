"""Letting a fitted model answer the same queries again and again from one search.

This is how a scorer of any kind shares the search. It gets a real estimator, and whatever it asks
of it is answered rightly; only the fold's own queries are answered sooner.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.search import Matrix, Neighborhoods

#: Huge groups of tied rows are found afresh rather than kept beyond this many entries in all, or
#: beyond `_ROOM_FOR_TIES` times the places asked for if that is more.
_ENTRIES_ALWAYS_KEPT = 1 << 24
_ROOM_FOR_TIES = 4


def remembering(model: Any, queries: Matrix, n_places: int) -> Any:
    """A shallow copy of a model that looks for the first places of these queries only once."""
    twin = copy(model)
    twin.searcher_ = _RememberingSearcher(model, queries, n_places)
    return twin


class _RememberingSearcher:
    def __init__(self, model: Any, queries: Matrix, n_places: int) -> None:
        self._searcher, self._queries = model.searcher_, queries
        self._n_places = min(n_places, model.searcher_.count_candidates(queries))
        self._with_ties, self._n_jobs = model.ties == "share", model.n_jobs

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as asked by pickle and copy, before there is a searcher
            raise AttributeError(name)
        return getattr(self._searcher, name)

    def nearest(
        self, queries: Matrix | None, k: int, with_ties: bool, *args: Any, **kwargs: Any
    ) -> Iterator[Neighborhoods]:
        covered = k <= self._n_places and with_ties == self._with_ties
        if covered and _equal(queries, self._queries) and self._batches:
            return iter(self._batches)
        return self._searcher.nearest(queries, k, with_ties, *args, **kwargs)

    @cached_property
    def _batches(self) -> list[Neighborhoods]:
        """The one search, or nothing if it is too large to keep or cannot go that far."""
        expected = self._queries.shape[0] * (self._n_places + 8)
        room = max(_ROOM_FOR_TIES * expected, _ENTRIES_ALWAYS_KEPT)
        search = self._queries, self._n_places, self._with_ties, self._n_jobs
        batches = []
        try:
            for near in self._searcher.nearest(*search):
                if (room := room - near.voters.size) < 0:
                    return []
                batches.append(near)
        except ValueError:  # a graph of distances, say, may hold enough for the smaller k only
            return []
        return batches


def _equal(given: Matrix | None, known: Matrix) -> bool:
    if given is known:
        return True
    if given is None or type(given) is not type(known):
        return False
    if (given.shape, given.dtype) != (known.shape, known.dtype):
        return False
    if isinstance(given, np.ndarray):
        return np.array_equal(given, known, equal_nan=True)
    # Not `!=`: in a graph of distances, a stored 0 differs from none.
    return all(_equal(getattr(given, a), getattr(known, a)) for a in ("indptr", "indices", "data"))
