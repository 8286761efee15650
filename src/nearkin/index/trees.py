"""The k-d tree and the ball tree: one partition of the points, bounded in two ways."""

import math
from functools import partial
from typing import Any

import numpy as np

from nearkin.index.filter_space import FilterSpace, Precision
from nearkin.index.filtering import Filter
from nearkin.index.protocol import SearchParams
from nearkin.index.scan import TYPICAL_WITHIN_RADIUS, ExactScan, nanoseconds_per_pair
from nearkin.kernels import tree_search
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.shortlist import Shortlist
from nearkin.kernels.tree_build import MAX_DEPTH, NODE, SWAP_BLOCK, grow
from nearkin.kernels.tree_search import Stack, Tree
from nearkin.kernels.vectors import DOUBLE_LANES
from nearkin.threads import LONGEST_STEP, checkpoint, count_threads, parallel_for, run_all

_PRECISION = Precision(0.0, 2.0**-50, 1e-290, 1e280, 1e270)

#: A tree numbers its rows, and the padding after them, in int32.
MOST_TREE_ROWS = 2**31 - 1 - 2 * DOUBLE_LANES
#: Coordinates embedded at a time, and the most that one task builds a whole subtree of.
_PIECE = 1 << 16
#: Fewer queries than this gain nothing from being put in order.
_FEWEST_ORDERED = 512
_MOST_QUERIES = 2048


def nanoseconds_to_build(n_rows: int, space: FilterSpace, leaf_size: int) -> float:
    depth = math.log2(2 + n_rows / leaf_size)
    return 2e5 + n_rows * depth * (3 + 1.5 * space.n_dimensions)


def nanoseconds_per_query(
    n_rows: int, space: FilterSpace, leaf_size: int, k: int, n_leaves: float
) -> float:
    """Roughly, for a query that scans ``n_leaves`` leaves."""
    n, k = space.n_dimensions, k or TYPICAL_WITHIN_RADIUS
    term = 0.3 if space.p in (1, 2, np.inf) else 0.5 if space.p.is_integer() else 1.5
    cache_misses = min(0.8 + math.sqrt(8e-6 * n_rows * n) / 5, 3.5)
    leaves = n_leaves * (40 + term * n * min(leaf_size, n_rows)) * cache_misses
    return 400 + leaves + k * (80 + 6 * math.log2(k + 1) + n)


class KDTree:
    name = "kd_tree"

    def __init__(
        self, rows: np.ndarray, space: FilterSpace, leaf_size: int, n_jobs: int | None
    ) -> None:
        if len(rows) > MOST_TREE_ROWS:
            raise ValueError(f"A tree holds at most {MOST_TREE_ROWS:,} rows; use brute force.")
        self._rows, self._space, self._exact = rows, space, ExactScan(rows, space.formula)
        leaf_size = min(int(leaf_size), len(rows))
        columns = _embed_by_column(rows, space, n_jobs)
        self.tree = Tree(columns, _build(columns, len(rows), leaf_size, n_jobs), space.p)
        self._filter = Filter(rows, space, _PRECISION, lambda _: _new_stack(space))
        # A query may have to scan every leaf, so a step is bounded in leaves and not in queries.
        leaf_cost = leaf_size * nanoseconds_per_pair(space.formula, space.n_dimensions)
        self._most_leaves = int(LONGEST_STEP / leaf_cost) + 1

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps, n_jobs = params.new_heaps(len(queries)), params.n_jobs
        # Sums are as precise as float64, so only real ties overfill a shortlist: give them room.
        capacity, chosen = 2 * params.capacity + 48, self._in_tree_order(queries, n_jobs)
        while len(chosen):
            each = (200 + 20 * capacity) * self._space.n_dimensions / 3
            chosen = self._filter.answer(
                queries, chosen, heaps, n_jobs, self._fill, capacity, each, _MOST_QUERIES
            )
            capacity *= 16
            if len(chosen) and capacity > 4 * len(self._rows):
                self._exact.search_some(queries, chosen, heaps, n_jobs)
                break
        return heaps

    @property
    def n_leaves(self) -> int:
        return (len(self.tree.nodes) + 1) // 2

    def count_leaves(self, points: np.ndarray, k: int, radius: float) -> float:
        """The mean number of leaves that the search scans for these points of its filter space."""
        capacity = min(8 * k + 256, len(self._rows))
        shortlist = self._space.shortlist(points, k, radius, capacity, _PRECISION)
        return self._fill(None, points, shortlist, _new_stack(self._space)) / len(points)

    def _fill(self, _: object, points: np.ndarray, shortlist: Shortlist, stack: Stack) -> int:
        done = n_leaves = 0
        while done < len(points):
            checkpoint()
            done, scanned = self._traverse(points, done, self._most_leaves, shortlist, stack)
            n_leaves += scanned
        return n_leaves

    def _traverse(self, *arguments: Any) -> tuple[int, int]:
        return tree_search.search_boxes(self.tree, *arguments)

    def _in_tree_order(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        order = np.arange(len(queries))
        if len(queries) < _FEWEST_ORDERED:
            return order
        homes = np.empty(len(queries), np.int64)

        def find(start: int, stop: int) -> None:
            points = self._space.embed(queries, order[start:stop])
            tree_search.find_homes(self.tree.nodes, points, homes[start:stop])

        n_dimensions = self._space.n_dimensions
        parallel_for(find, len(queries), 50 + n_dimensions, n_jobs, largest=_PIECE // n_dimensions)
        return np.sort(homes << 32 | order) & 0xFFFF_FFFF  # several times quicker than `argsort`


class BallTree(KDTree):
    name = "ball_tree"

    def __init__(
        self, rows: np.ndarray, space: FilterSpace, leaf_size: int, n_jobs: int | None
    ) -> None:
        super().__init__(rows, space, leaf_size, n_jobs)
        nodes = self.tree.nodes
        self._balls = np.empty((len(nodes), space.n_dimensions + 1))
        # Runs of nodes with about equal numbers of coordinates; the root needs no ball.
        work = np.cumsum(nodes["stop"][1:] - nodes["start"][1:], dtype=np.int64)
        runs = work * space.n_dimensions // (16 * _PIECE)
        tasks = np.split(np.arange(1, len(nodes)), np.flatnonzero(np.diff(runs)) + 1)
        run_all(self._fit_balls, tasks, count_threads(n_jobs) if len(tasks) > 1 else 1)

    def _fit_balls(self, which: np.ndarray) -> None:
        tree_search.fit_balls(self.tree, which, self._balls, np.empty((1, DOUBLE_LANES)))

    def _traverse(self, *arguments: Any) -> tuple[int, int]:
        return tree_search.search_balls(self.tree, self._balls, *arguments)


def _new_stack(space: FilterSpace) -> Stack:
    return Stack(
        np.empty((MAX_DEPTH + 2, 2), np.int64),
        np.empty((MAX_DEPTH + 2, 2)),
        np.zeros(space.n_dimensions),
        np.empty((1, DOUBLE_LANES)),
    )


def _embed_by_column(rows: np.ndarray, space: FilterSpace, n_jobs: int | None) -> np.ndarray:
    n_rows, n_dimensions = len(rows), space.n_dimensions
    # An odd number of cache lines per column, or the columns of a leaf would evict each other.
    columns = np.empty((n_dimensions + 1, 8 * ((n_rows + DOUBLE_LANES + 7) // 8 | 1)))
    columns[:, n_rows:] = 0

    def embed(start: int, stop: int) -> None:
        which = np.arange(start, stop)
        columns[:-1, start:stop] = space.embed(rows, which).T
        columns[-1, start:stop] = which

    parallel_for(embed, n_rows, 10 + 2 * n_dimensions, n_jobs, largest=_PIECE // n_dimensions)
    return columns


def _build(columns: np.ndarray, n_rows: int, leaf_size: int, n_jobs: int | None) -> np.ndarray:
    """Split the top of the tree level by level, each node a task, down to whole subtrees."""
    largest_subtree = max(_PIECE // len(columns), leaf_size)
    n_threads = count_threads(n_jobs) if n_rows > largest_subtree else 1
    built: dict[tuple[int, int], np.ndarray] = {}

    def build(span: tuple[int, int], depth: int) -> None:
        size = span[1] - span[0]
        is_whole = size <= largest_subtree
        nodes = np.empty(2 * size if is_whole else 3, NODE)
        scratch = np.empty((MAX_DEPTH, 3), np.int64), np.empty((2, SWAP_BLOCK), np.int64)
        n_nodes = grow(columns, *span, depth, leaf_size if is_whole else size - 1, nodes, *scratch)
        built[span] = nodes[:n_nodes].copy()

    def children(span: tuple[int, int]) -> list[tuple[int, int]]:
        if span[1] - span[0] <= largest_subtree:
            return []
        return built[span][["start", "stop"]][1:].tolist()

    level, depth = [(0, n_rows)], 0
    while level:
        run_all(partial(build, depth=depth), level, n_threads)
        level, depth = [child for span in level for child in children(span)], depth + 1

    def in_preorder(span: tuple[int, int]) -> list[np.ndarray]:
        if not children(span):
            return [built[span]]
        low, high = map(in_preorder, children(span))
        root = built[span][:1]
        root["to_high"] = 1 + sum(map(len, low))
        return [root, *low, *high]

    return np.concatenate([part.view(np.uint8) for part in in_preorder((0, n_rows))]).view(NODE)
