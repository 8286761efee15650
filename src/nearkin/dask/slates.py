"""Slates: the nearest voters among some of the shards, with all that the vote needs of them.

A shard's k-th distance is never below that of all shards together, so its slate holds every row
of its own that can vote. Merging slates and cutting them at their joint k-th distance therefore
leaves what one search of all rows would find.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.kernels.rings import BallotTable
from nearkin.search import Neighborhoods
from nearkin.voting.ballots import joined, pooled


class Request(NamedTuple):
    """What a block of queries asks of the shards."""

    n_places: int
    with_ties: bool
    with_ballots: bool  # or else with row numbers
    n_jobs: int


class Slate(NamedTuple):
    """Entries in order of query, then distance, then row number.

    With ties, an entry stands for all rows at its exact distance, so a million equal rows travel
    as one ballot.
    """

    queries: np.ndarray
    distances: np.ndarray
    rows: np.ndarray | None  # row numbers in the whole training set, if there are no ballots
    tables: list[BallotTable]  # for each output, a voter per entry

    def neighborhoods(self) -> Iterator[Neighborhoods]:
        """Batches whose voters are entries. A query with many does not pad those with few."""
        counts = np.bincount(self.queries)
        starts, magnitudes = np.cumsum(counts) - counts, np.frexp(counts)[1]
        for magnitude in np.unique(magnitudes):
            which = np.flatnonzero(magnitudes == magnitude)
            places = np.minimum(np.arange(counts[which].max()), counts[which, None] - 1)
            voters = starts[which, None] + places
            yield Neighborhoods(which, self.distances[voters], voters, counts[which])


def merge(request: Request, *slates: Slate | None) -> Slate | None:
    """One slate from those of consecutive shards. None is a slate without queries."""
    if not (given := [slate for slate in slates if slate is not None]):
        return None
    whole = concatenated(given)
    # Complex numbers sort by real, then imaginary part. The stable sort merges the slates' sorted
    # runs, and keeps equal distances in the order of the shards, which is that of the rows.
    keys = whole.queries.astype(np.complex128)
    keys.imag = whole.distances
    order = np.argsort(keys, kind="stable")
    return reordered(whole, order[_within_reach(whole, order, request)], request.with_ties)


def concatenated(slates: Sequence[Slate]) -> Slate:
    if len(slates) == 1:
        return slates[0]
    queries, distances, rows, tables = zip(*slates, strict=True)
    return Slate(
        np.concatenate(queries),
        np.concatenate(distances),
        None if rows[0] is None else np.concatenate(rows),
        [joined(*output) for output in zip(*tables, strict=True)],
    )


def reordered(slate: Slate, order: np.ndarray, pool_ties: bool) -> Slate:
    """The entries ``order``, with each run at one distance from one query pooled if asked."""
    queries, distances = slate.queries[order], slate.distances[order]
    is_first = np.ones(len(order), np.bool_)
    if pool_ties:
        is_first[1:] = (queries[1:] != queries[:-1]) | (distances[1:] != distances[:-1])
    starts = np.r_[np.flatnonzero(is_first), len(order)]
    return Slate(
        queries[is_first],
        distances[is_first],
        None if slate.rows is None else slate.rows[order],
        [pooled(table, starts, order) for table in slate.tables],
    )


def _within_reach(slate: Slate, order: np.ndarray, request: Request) -> np.ndarray:
    """The mask of the sorted entries that take one of the places, or tie with the last of them."""
    queries = slate.queries[order]
    sizes = slate.tables[0].sizes[order] if slate.tables else np.ones(len(order), np.int64)
    before = np.cumsum(sizes) - sizes
    counts = np.bincount(queries)
    placed = before - before[(np.cumsum(counts) - counts)[queries]] < request.n_places
    if not request.with_ties:
        return placed
    distances, last = slate.distances[order], np.zeros(len(counts))
    np.maximum.at(last, queries[placed], distances[placed])
    with np.errstate(over="ignore"):
        return distances <= last[queries] * (1 + TIE_TOLERANCE)
