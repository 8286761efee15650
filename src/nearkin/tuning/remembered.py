"""Letting a fitted model answer the same queries again and again from one search.

This is how a scorer of any kind shares the search. It gets a real estimator, and whatever it asks
of it is answered rightly; only the fold's own queries are answered sooner.
"""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from nearkin.search import Matrix, Neighborhoods, Searcher

#: Huge groups of tied rows are found afresh rather than kept beyond this many entries in all, or
#: beyond `_ROOM_FOR_TIES` times the places asked for if that is more.
_ENTRIES_ALWAYS_KEPT = 1 << 24
_ROOM_FOR_TIES = 4


def remembering(model: Any, queries: Matrix, n_places: int) -> Any:
    """A shallow copy of a model that looks for the first places of these queries only once."""
    twin = copy(model)
    n_places = min(n_places, model.searcher_.count_candidates(queries))
    twin.searcher_ = _Remembering(model.searcher_, queries, n_places, model.ties == "share")
    return twin


class _Remembering:
    def __init__(self, searcher: Searcher, queries: Matrix, n_places: int, with_ties: bool) -> None:
        self._searcher, self._queries = searcher, queries
        self._n_places, self._with_ties = n_places, with_ties
        self._batches: list[Neighborhoods] = []

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as asked by pickle and copy, before there is a searcher
            raise AttributeError(name)
        return getattr(self._searcher, name)

    def nearest(
        self, queries: Matrix | None, k: int, with_ties: bool, *args: Any, **kwargs: Any
    ) -> Iterator[Neighborhoods]:
        if k > self._n_places or with_ties != self._with_ties or not _equal(queries, self._queries):
            return self._searcher.nearest(queries, k, with_ties, *args, **kwargs)
        if self._batches:
            return iter(self._batches)
        return self._keep(
            self._searcher.nearest(queries, self._n_places, with_ties, *args, **kwargs)
        )

    def _keep(self, batches: Iterator[Neighborhoods]) -> Iterator[Neighborhoods]:
        expected = self._queries.shape[0] * (self._n_places + 8)
        room = max(_ROOM_FOR_TIES * expected, _ENTRIES_ALWAYS_KEPT)
        kept = []
        for near in batches:
            room -= near.voters.size
            kept.append(near)
            if room < 0:
                kept.clear()
            yield near
        self._batches = kept


def _equal(given: Matrix | None, known: Matrix) -> bool:
    if given is known:
        return True
    if given is None or type(given) is not type(known) or given.shape != known.shape:
        return False
    if isinstance(given, np.ndarray):
        return np.array_equal(given, known) or np.array_equal(given, known, equal_nan=True)
    return (given != known).nnz == 0
