"""Searching for any number of queries, in batches of bounded memory.

Batches come in no fixed order: each says which queries it answers. ``extra_bytes`` is what the
caller will allocate for each query of a batch.
"""

from collections.abc import Iterator

import numpy as np

from nearkin.core.matrices import check_values
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.searcher import Searcher
from nearkin.index import Matrix, SearchParams
from nearkin.kernels.duplicates import list_members
from nearkin.kernels.heaps import empty_heaps
from nearkin.progress import metered

#: What one batch of queries and their neighbours may take. Two batches can be alive at once.
_BATCH_BYTES = 48 << 20
#: How many times as much it may take if the caller keeps all the neighbours anyway.
_KEPT_BATCHES = 4
#: A neighbour's distance and id, and the copies made while renumbering them.
_BYTES_PER_ENTRY = 32
#: A radius search begins with a small batch, which shows how much room its queries need.
_FIRST_RADIUS_CAPACITY, _FIRST_RADIUS_QUERIES = 64, 2048


def check_k(searcher: Searcher, queries: Queries, k: int) -> None:
    """Refuse a k for which there are too few rows."""
    leaves_out, n_rows = queries.exclude is not None, searcher.n_eligible
    if k > n_rows - leaves_out:
        weightless = " (rows of weight 0 do not count)" if n_rows < searcher.n_rows else ""
        raise ValueError(
            f"Expected n_neighbors {'<' if leaves_out else '<='} n_samples_fit, but n_neighbors = "
            f"{k}, n_samples_fit = {n_rows}, n_samples = {queries.points.shape[0]}{weightless}. "
            "Choose a smaller k."
        )


def kneighbors(
    searcher: Searcher, queries: Queries, k: int, n_jobs: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and row numbers, each of shape (n_queries, k).

    Where fewer than k rows have a query's key, the last distances are infinite.
    """
    check_k(searcher, queries, k)
    n_queries, n_places = queries.points.shape[0], k + (queries.exclude is not None)
    # One batch can be the result itself, and lets an index put all the queries in order.
    room = _BYTES_PER_ENTRY * n_places * n_queries
    result = None
    for near in _first_places(searcher, queries, n_places, False, n_jobs, room=room):
        if queries.exclude is not None:
            excluded = queries.exclude[near.queries]
            near = near.without(excluded, excluded, n_jobs, k)
        if len(near.counts) == n_queries:
            return near.distances, near.ids
        distances, rows = result = result or _empty_result(n_queries, k)
        distances[near.queries], rows[near.queries] = near.distances, near.ids
    return result or _empty_result(0, k)


def _empty_result(n_queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)


def nearest(
    searcher: Searcher,
    queries: Queries,
    k: int,
    with_ties: bool,
    n_jobs: int | None = None,
    extra_bytes: int = 0,
) -> Iterator[Neighbors]:
    """The first k places of each query, or as many as there are rows.

    With ties, every row tied with the k-th is there too, and duplicate groups stay whole. Without,
    the ids are row numbers.
    """
    n_places = min(k + (queries.exclude is not None), searcher.n_eligible)
    for near in _first_places(searcher, queries, n_places, with_ties, n_jobs, extra_bytes):
        yield _excluding(searcher, near, queries, with_ties, n_jobs)


def _first_places(
    searcher: Searcher,
    queries: Queries,
    n_places: int,
    with_ties: bool,
    n_jobs: int | None,
    extra_bytes: int = 0,
    room: int = 0,
) -> Iterator[Neighbors]:
    """`nearest`, before any row is excluded."""
    n_points = capacity = min(n_places, searcher.n_points)
    if with_ties:
        capacity = min(n_points + 16 + n_points // 2, searcher.n_points)
    params = SearchParams(n_points, np.inf, capacity, n_jobs, 0, queries.keys)
    extra_bytes += _BYTES_PER_ENTRY * (n_places - n_points)
    for near in _in_batches(searcher, queries, params, with_ties, extra_bytes, room):
        yield near if with_ties else _list_rows(searcher, near, n_places)


def within(
    searcher: Searcher,
    queries: Queries,
    radius: float,
    whole_groups: bool,
    n_jobs: int | None = None,
    extra_bytes: int = 0,
    are_kept: bool = False,
) -> Iterator[Neighbors]:
    """All neighbours at ``radius`` or nearer. The ids are row numbers, unless ``whole_groups``.

    If they ``are_kept``, batches are larger, and so their queries lie closer together.
    """
    capacity = min(_FIRST_RADIUS_CAPACITY, searcher.n_points)
    params = SearchParams(0, radius, capacity, n_jobs, 0, queries.keys)
    room = _KEPT_BATCHES * _BATCH_BYTES if are_kept else 0
    for near in _in_batches(searcher, queries, params, True, extra_bytes, room):
        for part in [near] if whole_groups else _list_all_rows(searcher, near):
            yield _excluding(searcher, part, queries, whole_groups, n_jobs)


def _in_batches(
    searcher: Searcher,
    queries: Queries,
    params: SearchParams,
    wants_all: bool,
    extra_bytes: int,
    room: int = 0,
) -> Iterator[Neighbors]:
    """If ``wants_all``, a query that has more neighbours than fit is searched for again.

    ``room`` is the bytes that a batch may take, if not the usual.
    """
    points, capacity = queries.points, params.capacity
    if queries.exclude is None or points is not searcher.rows:
        check_values(points, searcher.metric, searcher.names)
    n_queries = points.shape[0]
    if n_queries > 1:
        extra_bytes += searcher.bytes_to_lay_out(points)
    step, search = _batch_size(capacity, extra_bytes, room), metered(searcher.search, n_queries)
    if params.k == 0 and n_queries > 4 * _FIRST_RADIUS_QUERIES:
        step = min(step, _FIRST_RADIUS_QUERIES)
    start = 0
    while start < n_queries:
        which = slice(start, start := min(start + step, n_queries))
        if step < n_queries or which.start:
            params = params._replace(n_later=n_queries - which.stop, capacity=capacity)
            near = search(points[which], which, params)
        else:
            near = search(points, which, params)
        if params.k == 0 and start < n_queries:
            capacity = min(_room_for(near.counts), searcher.n_points)
            step = _batch_size(capacity, extra_bytes, room)
        if not wants_all:
            np.minimum(near.counts, capacity, out=near.counts)
        if not wants_all or near.counts.item(near.counts.argmax()) <= params.capacity:
            yield near
        else:
            yield from _with_more_room(searcher, points, near, params, extra_bytes)


def _room_for(counts: np.ndarray) -> int:
    """A capacity for the next batch of a radius search, which a few crowded queries do not set."""
    return int(min(1.1 * counts.max(), 4 * counts.mean())) + 8


def _with_more_room(
    searcher: Searcher, points: Matrix, near: Neighbors, params: SearchParams, extra_bytes: int
) -> Iterator[Neighbors]:
    fits = near.counts <= params.capacity
    cramped, needs = near.positions()[~fits], near.counts[~fits]
    if fits.any():
        yield near.select(fits)
    copied = 8 * points.size // points.shape[0]
    for which, capacity in _by_need(needs, extra_bytes + copied):
        near = searcher.search(
            points[cramped[which]], cramped[which], params._replace(capacity=capacity)
        )
        np.minimum(near.counts, capacity, out=near.counts)  # an exact fit may ask for more
        yield near


def _excluding(
    searcher: Searcher, near: Neighbors, queries: Queries, whole_groups: bool, n_jobs: int | None
) -> Neighbors:
    if queries.exclude is None:
        return near
    rows = queries.exclude[near.queries]
    return near.without(rows, searcher.ids_of(rows) if whole_groups else rows, n_jobs)


def _list_rows(searcher: Searcher, near: Neighbors, n_places: int) -> Neighbors:
    """Replace duplicate groups by their members, as far as the first ``n_places``."""
    if len(searcher.duplicates.members) == 0:
        return near
    heaps = empty_heaps(len(near.counts), n_places, n_places)
    list_members(*near[1:], searcher.n_rows, *searcher.duplicates, heaps)
    return Neighbors(near.queries, heaps.distances, heaps.rows, heaps.counts)


def _list_all_rows(searcher: Searcher, near: Neighbors) -> Iterator[Neighbors]:
    if len(searcher.duplicates.members) == 0:
        yield near
        return
    sizes = np.r_[1, searcher.duplicates.sizes][np.maximum(near.ids - searcher.n_rows + 1, 0)]
    for which, capacity in _by_need((sizes * near.listed).sum(axis=1), 0):
        yield _list_rows(searcher, near.select(which), capacity)


def _batch_size(capacity: int, extra_bytes: int, room: int = 0) -> int:
    return max(max(room, _BATCH_BYTES) // (_BYTES_PER_ENTRY * capacity + extra_bytes), 1)


def _by_need(needs: np.ndarray, extra_bytes: int) -> Iterator[tuple[np.ndarray, int]]:
    """Cut queries into batches, each with the largest capacity that one of its queries needs."""
    order = np.argsort(-needs, kind="stable")
    while len(order):
        capacity = max(int(needs[order[0]]), 1)
        which, order = np.split(order, [_batch_size(capacity, extra_bytes)])
        yield np.sort(which), capacity
