"""The way into search for everything above it."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nearkin.kernels.crowds import list_members
from nearkin.kernels.found import empty_found
from nearkin.search.choice import build_index
from nearkin.search.crowds import find_crowds, no_crowds
from nearkin.search.growing import IndexedPart, JoinedIndex, count_kept, stack
from nearkin.search.index import Index, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.neighborhoods import Neighborhoods
from nearkin.search.precomputed import GivenDistances, check_distances, own_distances
from nearkin.search.store import check_values, laid_out_like, own_copy

IndexBuilder = Callable[[Matrix, Metric, str, int, int | None], Index]

#: What one batch of queries and their neighbours may take. Two batches can be alive at once.
_BATCH_BYTES = 48 << 20
#: A neighbour's distance and voter, and the copies made while renumbering them.
_BYTES_PER_ENTRY = 32
_FIRST_RADIUS_CAPACITY = 64
_ONLY = slice(0, 1)


class Searcher:
    """Training rows and an index over them.

    In every search, ``queries=None`` means each training row, left out by its row number. Batches
    come in no fixed order: each says which queries it answers.

    Parameters
    ----------
    eligible : boolean array of shape (n_rows,), optional
        The rows that may be neighbours. The others keep their row numbers.
    """

    def __init__(
        self,
        rows: Matrix,
        metric: Metric,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        eligible: np.ndarray | None = None,
        builder: IndexBuilder = build_index,
    ) -> None:
        self.metric = metric
        self._algorithm, self._leaf_size, self._builder = algorithm, leaf_size, builder
        self.crowds = no_crowds()
        if metric.is_precomputed:
            self._hold([own_distances(rows)], [], eligible, n_jobs)
        else:
            self._hold([own_copy(rows, metric.allows_nan, n_jobs)], [], eligible, n_jobs)
        self.index(n_jobs)

    def extended(
        self, rows: Matrix, eligible: np.ndarray | None = None, n_jobs: int | None = None
    ) -> Self:
        """A searcher with these rows too, which shares most of this one's index.

        ``eligible`` covers the old rows and the new. What is missing of the index is built by the
        next search.
        """
        check_values(rows, self.metric.allows_nan)
        new = own_copy(laid_out_like(self._parts[0], rows), self.metric.allows_nan, n_jobs)
        n_kept = count_kept(self._parts, new.shape[0]) if self._agrees_with(eligible) else 0
        parts = [*self._parts[:n_kept], stack([*self._parts[n_kept:], new])]
        grown = copy.copy(self)
        grown._hold(parts, self._indexed[:n_kept], eligible, n_jobs)
        return grown

    def _agrees_with(self, eligible: np.ndarray | None) -> bool:
        """Whether the present rows stay as eligible as they are."""
        if eligible is None:
            return self.n_eligible == self.n_rows
        before = True if self._eligible is None else self._eligible
        return bool((eligible[: self.n_rows] == before).all())

    def _hold(
        self,
        parts: list[Matrix],
        indexed: list[IndexedPart | None],
        eligible: np.ndarray | None,
        n_jobs: int | None,
    ) -> None:
        """Take on the parts, of which only the last is new, and the indexes of the first few."""
        self._parts, self._indexed, self._eligible = parts, indexed, eligible
        self._whole: Matrix | None = None
        self._index: Index | None = None
        self.n_rows: int = sum(part.shape[0] for part in parts)
        self.n_eligible = self.n_rows if eligible is None else int(np.count_nonzero(eligible))
        if not self.metric.is_precomputed:
            first = self.n_rows - parts[-1].shape[0]
            crowds = find_crowds(parts[-1], None if eligible is None else eligible[first:], n_jobs)
            self.crowds = self.crowds.continued(first, crowds)
        self._number_points(eligible)

    @property
    def rows(self) -> Matrix:
        """All the training rows."""
        if self._whole is None:
            self._whole = stack(self._parts)
        return self._whole

    def _number_points(self, eligible: np.ndarray | None) -> None:
        """The index holds *points*: the eligible rows, less all but the first of each crowd."""
        self._n_points = self.n_rows
        self._row_of_point = self._voter_of_row = None
        starts, members = self.crowds
        if self.n_eligible == self.n_rows and len(members) == 0:
            return
        is_point = np.ones(self.n_rows, np.bool_) if eligible is None else eligible.copy()
        is_point[members] = False
        is_point[members[starts[:-1]]] = True
        self._row_of_point = np.flatnonzero(is_point)
        self._n_points = len(self._row_of_point)
        self._voter_of_row = np.arange(self.n_rows)
        crowd_voters = self.n_rows + np.arange(len(starts) - 1)
        self._voter_of_row[members] = np.repeat(crowd_voters, self.crowds.sizes)

    def index(self, n_jobs: int | None = None) -> Index:
        if self._index is None:
            self._index = self._build(n_jobs)
        return self._index

    def _build(self, n_jobs: int | None) -> Index:
        if self.metric.is_precomputed:
            return GivenDistances(self._row_of_point)
        indexed = list(self._indexed)
        indexed += [self._index_part(i, n_jobs) for i in range(len(indexed), len(self._parts))]
        self._indexed = indexed
        in_use = [part for part in indexed if part is not None]
        return in_use[0].searchable if len(in_use) == 1 else JoinedIndex(in_use)

    def _index_part(self, number: int, n_jobs: int | None) -> IndexedPart | None:
        """None for a part that has no points."""
        points = self._parts[number]
        first = first_row = sum(part.shape[0] for part in self._parts[:number])
        if self._row_of_point is not None:
            first, stop = self._row_of_point.searchsorted([first_row, first_row + points.shape[0]])
            if first == stop:
                return None
            if stop - first < points.shape[0]:
                points = points[self._row_of_point[first:stop] - first_row]
        index = self._builder(points, self.metric, self._algorithm, self._leaf_size, n_jobs)
        return IndexedPart(index, first, points.shape[0])

    def __getstate__(self) -> dict[str, Any]:
        # An index is laid out for one CPU, and quick to build again.
        return {**self.__dict__, "_index": None, "_indexed": [], "_whole": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        # joblib maps large arrays read-only, for which every kernel would be compiled again.
        self.metric = replace(self.metric, formula=copy.deepcopy(self.metric.formula))
        self.crowds = copy.deepcopy(self.crowds)

    def count_queries(self, queries: Matrix | None) -> int:
        return self.n_rows if queries is None else queries.shape[0]

    def count_candidates(self, queries: Matrix | None) -> int:
        """The largest k that can be asked for."""
        return self.n_eligible - (queries is None)

    def check_k(self, queries: Matrix | None, k: int) -> None:
        if k <= self.count_candidates(queries):
            return
        inequality = "<" if queries is None else "<="
        weightless = " (rows of weight 0 do not count)" if self.n_eligible < self.n_rows else ""
        raise ValueError(
            f"Expected n_neighbors {inequality} n_samples_fit, but n_neighbors = {k}, "
            f"n_samples_fit = {self.n_eligible}, n_samples = {self.count_queries(queries)}"
            f"{weightless}. Choose a smaller k."
        )

    def kneighbors(
        self, queries: Matrix | None, k: int, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers, each of shape (n_queries, k)."""
        self.check_k(queries, k)
        shape = (self.count_queries(queries), k)
        distances, rows = np.empty(shape), np.empty(shape, np.int64)
        for near in self.nearest(queries, k, False, n_jobs):
            if near.voters.shape == shape:
                return near.distances, near.voters
            distances[near.queries], rows[near.queries] = near.distances[:, :k], near.voters[:, :k]
        return distances, rows

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        with_ties: bool,
        n_jobs: int | None = None,
        bytes_per_query: int = 0,
    ) -> Iterator[Neighborhoods]:
        """Batches that cover at least the first k places of each query.

        With ties, every row tied with the k-th is there too, and crowds stay whole. Without, the
        voters are plain row numbers. ``bytes_per_query`` is what the caller adds to a batch.
        """
        self.check_k(queries, k)
        n_places = k + (queries is None)
        n_points = min(n_places, self._n_points)
        capacity = self._capacity(n_points) if with_ties else n_points
        bytes_per_query += _BYTES_PER_ENTRY * (n_places - n_points)
        for near in self._search(
            queries, n_points, np.inf, capacity, with_ties, n_jobs, bytes_per_query
        ):
            if not with_ties:
                near = self.list_rows(near, n_places)
            if queries is None:
                near = self.leave_out(near, near.positions(), with_ties)
            yield near

    def nearest_to_one(
        self, query: np.ndarray, k: int, with_ties: bool, n_jobs: int | None
    ) -> Neighborhoods | None:
        """A shortcut to `nearest` for one dense row. None if anything is out of the ordinary."""
        is_finite = np.count_nonzero(np.isfinite(query)) == query.size
        if k > self._n_points or self.metric.formula is None or not is_finite:
            return None
        capacity = self._capacity(k) if with_ties else k
        near = self._search_batch(query, _ONLY, k, np.inf, capacity, n_jobs)
        if with_ties:
            return near if near.counts[0] <= capacity else None
        near.counts[0] = k
        return self.list_rows(near, k)

    def _capacity(self, k: int) -> int:
        """Room for k points and the usual number of ties."""
        return min(k + 16 + k // 2, self._n_points)

    def within(
        self,
        queries: Matrix | None,
        radius: float,
        whole_crowds: bool,
        n_jobs: int | None = None,
        bytes_per_query: int = 0,
    ) -> Iterator[Neighborhoods]:
        """Batches of all the voters at ``radius`` or nearer; plain rows unless ``whole_crowds``."""
        capacity = min(_FIRST_RADIUS_CAPACITY, self._n_points)
        for near in self._search(queries, 0, radius, capacity, True, n_jobs, bytes_per_query):
            for part in [near] if whole_crowds else self._list_all_rows(near):
                if queries is None:
                    part = self.leave_out(part, part.positions(), whole_crowds)
                yield part

    def list_rows(self, near: Neighborhoods, n_places: int) -> Neighborhoods:
        """Replace crowds by their members, as far as the first ``n_places``."""
        if len(self.crowds.members) == 0:
            return near
        found = empty_found(len(near.counts), n_places, n_places)
        list_members(near.distances, near.voters, near.counts, self.n_rows, *self.crowds, found)
        return Neighborhoods(near.queries, found.distances, found.rows, found.counts)

    def _list_all_rows(self, near: Neighborhoods) -> Iterator[Neighborhoods]:
        if len(self.crowds.members) == 0:
            yield near
            return
        sizes = np.r_[1, self.crowds.sizes][np.maximum(near.voters - self.n_rows + 1, 0)]
        for which, capacity in _by_need((sizes * near.listed).sum(axis=1), 0):
            yield self.list_rows(near.select(which), capacity)

    def leave_out(
        self, near: Neighborhoods, own: np.ndarray, whole_crowds: bool = True
    ) -> Neighborhoods:
        """Take from each query's voters the training row ``own`` that the query stands for."""
        if whole_crowds and self._voter_of_row is not None:
            return near.without(own, self._voter_of_row[own])
        return near.without(own, own)

    def _search(
        self,
        queries: Matrix | None,
        k: int,
        radius: float,
        capacity: int,
        whole_reach: bool,
        n_jobs: int | None,
        bytes_per_query: int,
    ) -> Iterator[Neighborhoods]:
        """Search batch by batch, and again with more room where a query's reach did not fit."""
        if queries is None:
            queries = self.rows
        elif self.metric.is_precomputed:
            check_distances(queries)
        else:
            check_values(queries, self.metric.allows_nan)
        n_queries = queries.shape[0]
        bytes_per_query += self._bytes_to_lay_out(queries)

        def search(which: slice | np.ndarray, capacity: int) -> Neighborhoods:
            return self._search_batch(queries[which], which, k, radius, capacity, n_jobs)

        step = _batch_size(capacity, bytes_per_query)
        for start in range(0, n_queries, step):
            near = search(slice(start, min(start + step, n_queries)), capacity)
            if not whole_reach:
                np.minimum(near.counts, capacity, out=near.counts)
            if not whole_reach or near.counts.max() <= capacity:
                yield near
                continue
            fits = near.counts <= capacity
            cramped, needs = near.positions()[~fits], near.counts[~fits]
            if fits.any():
                yield (near := near.select(fits))
            for which, room in _by_need(needs, bytes_per_query):
                near = search(cramped[which], room)
                np.minimum(near.counts, room, out=near.counts)  # an exact fit may ask for more
                yield near

    def _search_batch(
        self,
        batch: Matrix,
        which: slice | np.ndarray,
        k: int,
        radius: float,
        capacity: int,
        n_jobs: int | None,
    ) -> Neighborhoods:
        if not self.metric.is_precomputed:
            batch = laid_out_like(self._parts[0], batch)
        found = empty_found(batch.shape[0], capacity, k, radius)
        self.index(n_jobs).search(batch, found, n_jobs)
        if k and found.distances[found.distances[:, k - 1].argmax(), k - 1] == np.inf:
            self._refuse_overflow()
        voters = found.rows
        if self._row_of_point is not None and self._voter_of_row is not None:
            voters = self._voter_of_row[self._row_of_point[voters]]
        return Neighborhoods(which, found.distances, voters, found.counts)

    def _bytes_to_lay_out(self, queries: Matrix) -> int:
        """What `laid_out_like` may take for one query."""
        if isinstance(self._parts[0], np.ndarray) and not self.metric.is_precomputed:
            return 8 * queries.shape[1]
        return 32 * queries.size // queries.shape[0]  # a sparse matrix's size is what it stores

    def _refuse_overflow(self) -> None:
        if self.metric.formula is not None and not self.metric.allows_nan:
            raise ValueError(
                "A distance is too large for float64 (above 1.8e308). Rescale the data, or use a "
                "larger p if it is close to 0."
            )


def _batch_size(capacity: int, bytes_per_query: int) -> int:
    return max(_BATCH_BYTES // (_BYTES_PER_ENTRY * capacity + bytes_per_query), 1)


def _by_need(needs: np.ndarray, bytes_per_query: int) -> Iterator[tuple[np.ndarray, int]]:
    """Cut queries into batches, each with the capacity that its neediest query asks for."""
    order = np.argsort(-needs, kind="stable")
    while len(order):
        capacity = max(int(needs[order[0]]), 1)
        which, order = np.split(order, [_batch_size(capacity, bytes_per_query)])
        yield np.sort(which), capacity
