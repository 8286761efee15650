"""Letting a fitted model answer the same queries again and again from one search.

This is how a scorer of any kind shares the search. It gets a real estimator, and whatever it asks
of it is answered rightly; only the fold's own queries are answered sooner.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, fields

import numpy as np

from nearkin.core import Model, Neighbors, Queries, Rule
from nearkin.estimators import Learner
from nearkin.index import Matrix
from nearkin.locks import built_once

#: Huge groups of tied rows are found afresh rather than kept beyond this many entries in all, or
#: beyond `_ROOM_FOR_TIES` times the places asked for if that is more.
_ENTRIES_ALWAYS_KEPT = 1 << 24
_ROOM_FOR_TIES = 4


def remembering(estimator: Learner, queries: Queries, rules: Sequence[Rule]) -> Learner:
    """A copy of an estimator that searches only once for these queries under these rules."""
    model, twin = estimator.model_, copy(estimator)
    parts = {field.name: getattr(model, field.name) for field in fields(Model)}
    widest = Rule(max(rule.n_places for rule in rules), ties=rules[0].ties)
    twin.model_ = _RememberingModel(**parts, original=model, known=queries, widest=widest)
    return twin


@dataclass(frozen=True, eq=False, kw_only=True)
class _RememberingModel(Model):
    original: Model
    known: Queries
    widest: Rule

    def neighbors(
        self, queries: Queries, rules: Sequence[Rule], n_jobs: int | None, extra_bytes: int = 0
    ) -> Iterator[Neighbors]:
        is_known = (
            self.searcher is self.original.searcher
            and all(r.n_places <= self.widest.k and r.ties == self.widest.ties for r in rules)
            and queries.exclude is None
            and _equal(queries.points, self.known.points)
        )
        if is_known and (batches := self._batches(n_jobs)):
            return iter(batches)
        return super().neighbors(queries, rules, n_jobs, extra_bytes)

    @built_once
    def _batches(self, n_jobs: int | None) -> list[Neighbors]:
        """The one search, or nothing if it is too large to keep or cannot go that far."""
        expected = self.known.points.shape[0] * (min(self.widest.k, self.searcher.n_eligible) + 8)
        room, batches = max(_ROOM_FOR_TIES * expected, _ENTRIES_ALWAYS_KEPT), []
        try:
            for near in self.original.neighbors(self.known, [self.widest], n_jobs):
                if (room := room - near.ids.size) < 0:
                    return []
                batches.append(near)
        except ValueError:  # a graph of distances, say, may hold enough for the smaller k only
            return []
        return batches


def _equal(given: Matrix, known: Matrix) -> bool:
    if given is known:
        return True
    if type(given) is not type(known):
        return False
    if (given.shape, given.dtype) != (known.shape, known.dtype):
        return False
    if isinstance(given, np.ndarray):
        return np.array_equal(given, known, equal_nan=True)
    # Not `!=`: in a graph of distances, a stored 0 differs from none.
    return all(_equal(getattr(given, a), getattr(known, a)) for a in ("indptr", "indices", "data"))
