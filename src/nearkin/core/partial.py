"""Voting among several models that each hold some of the training rows.

A model's k-th distance is never below that of all the models together, so its *partial top-k* holds
every row of its own that can vote. Merging these, and cutting them at their joint k-th distance,
leaves what one search of all rows would find.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nearkin.core.label_weights import LabelWeights
from nearkin.core.model import Model
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.rules import Rule
from nearkin.core.votes import Answers, Detail, count_votes, gather
from nearkin.kernels.distance import TIE_TOLERANCE


class Request(NamedTuple):
    """What is asked of each of the models."""

    rules: Sequence[Rule]
    for_votes: bool  # or else for row numbers
    n_jobs: int
    classes: Sequence[np.ndarray] = ()  # of all the models together, for each output

    @property
    def n_places(self) -> int:
        return max(rule.n_places for rule in self.rules)

    @property
    def with_ties(self) -> bool:
        return self.rules[0].keeps_groups


class PartialTopK(NamedTuple):
    """Entries in order of query, then distance, then row number.

    With ties, an entry stands for all rows at its exact distance, so a million equal rows take
    one.
    """

    queries: np.ndarray
    distances: np.ndarray
    rows: np.ndarray | None  # numbers in the whole training set, unless it is for votes
    outputs: list[LabelWeights]  # each with a row per entry

    def answer(self, request: Request, detail: Detail) -> Answers:
        """What `Model.answer` would give, once all the models' entries are merged."""
        rules, _, n_jobs, classes = request
        batches = (
            (near, count_votes(near, self.outputs, rules, detail, n_jobs, classes))
            for near in self._neighbors()
        )
        return gather(batches, self.queries[-1] + 1)

    def _neighbors(self) -> Iterator[Neighbors]:
        """Batches whose ids are entries. A query with many does not pad those with few."""
        counts = np.bincount(self.queries)
        starts, magnitudes = np.cumsum(counts) - counts, np.frexp(counts)[1]
        for magnitude in np.unique(magnitudes):
            which = np.flatnonzero(magnitudes == magnitude)
            places = np.minimum(np.arange(counts[which].max()), counts[which, None] - 1)
            ids = starts[which, None] + places
            yield Neighbors(which, self.distances[ids], ids, counts[which])


def search_part(
    model: Model, first_row: int, queries: Queries, request: Request
) -> PartialTopK | None:
    """The entries of one model, whose rows are numbered from ``first_row``; None if it has none."""
    if model.searcher.n_eligible == 0 or queries.points.shape[0] == 0:
        return None
    parts = []
    for near in model.neighbors(queries, request.rules, request.n_jobs):
        listed = near.listed
        which = np.repeat(near.positions().astype(np.int32), listed.sum(axis=1))
        distances, ids = near.distances[listed], near.ids[listed]
        if request.for_votes:
            outputs = [output.selected(ids) for output in model.label_weights()]
            part = PartialTopK(which, distances, None, outputs)
            parts.append(_take(part, np.arange(len(ids)), True) if request.with_ties else part)
        else:
            parts.append(PartialTopK(which, distances, first_row + ids, []))
    whole = _concatenate(parts)
    if (whole.queries[1:] >= whole.queries[:-1]).all():
        return whole
    return _take(whole, np.argsort(whole.queries, kind="stable"), False)


def merge(request: Request, *parts: PartialTopK | None) -> PartialTopK | None:
    """One list from those of consecutive models."""
    if not (given := [part for part in parts if part is not None]):
        return None
    whole = _concatenate(given)
    # Complex numbers sort by real, then imaginary part. The stable sort merges the sorted runs, and
    # keeps equal distances in the order of the models, which is that of the rows.
    keys = whole.queries.astype(np.complex128)
    keys.imag = whole.distances
    order = np.argsort(keys, kind="stable")
    return _take(whole, order[_can_vote(whole, order, request)], request.with_ties)


def _concatenate(parts: Sequence[PartialTopK]) -> PartialTopK:
    if len(parts) == 1:
        return parts[0]
    queries, distances, rows, outputs = zip(*parts, strict=True)
    return PartialTopK(
        np.concatenate(queries),
        np.concatenate(distances),
        None if rows[0] is None else np.concatenate(rows),
        [first.followed_by(*others) for first, *others in zip(*outputs, strict=True)],
    )


def _take(part: PartialTopK, order: np.ndarray, pool_ties: bool) -> PartialTopK:
    """The entries ``order``, with each run at one distance from one query pooled if asked."""
    queries, distances = part.queries[order], part.distances[order]
    is_first = np.ones(len(order), np.bool_)
    if pool_ties:
        is_first[1:] = (queries[1:] != queries[:-1]) | (distances[1:] != distances[:-1])
    starts = np.r_[np.flatnonzero(is_first), len(order)]
    return PartialTopK(
        queries[is_first],
        distances[is_first],
        None if part.rows is None else part.rows[order],
        [output.pooled(starts, order) for output in part.outputs],
    )


def _can_vote(part: PartialTopK, order: np.ndarray, request: Request) -> np.ndarray:
    """The mask of the sorted entries that take one of the places, or tie with the last of them."""
    queries = part.queries[order]
    sizes = part.outputs[0].table.sizes[order] if part.outputs else np.ones(len(order), np.int64)
    before = np.cumsum(sizes) - sizes
    counts = np.bincount(queries)
    placed = before - before[(np.cumsum(counts) - counts)[queries]] < request.n_places
    if not request.with_ties:
        return placed
    distances, last = part.distances[order], np.zeros(len(counts))
    np.maximum.at(last, queries[placed], distances[placed])
    with np.errstate(over="ignore"):
        return distances <= last[queries] * (1 + TIE_TOLERANCE)
