"""The k-d tree and the ball tree: one partition of the points, bounded in two ways."""

import math
from functools import partial
from typing import Any

import numpy as np

from nearkin.kernels import tree_search
from nearkin.kernels.found import Found
from nearkin.kernels.measure import measure_candidates
from nearkin.kernels.rows import as_rows
from nearkin.kernels.shortlist import GAVE_UP, Shortlist, open_all
from nearkin.kernels.tree_build import MAX_DEPTH, NODE, SWAP_BLOCK, grow
from nearkin.kernels.tree_search import Stack, Tree
from nearkin.kernels.vectors import DOUBLE_LANES
from nearkin.search.filtering import settle
from nearkin.search.frame import Frame, Precision
from nearkin.search.scan import TYPICAL_WITHIN_RADIUS, ExactScan, nanoseconds_per_pair
from nearkin.search.threads import LONGEST_STEP, checkpoint, count_threads, run_all, spread

_PRECISION = Precision(0.0, 2.0**-50, 1e-290, 1e280, 1e270)

MOST_TREE_ROWS = 2**31 - 1 - 2 * DOUBLE_LANES
#: Coordinates embedded at a time, and the most that one task builds a whole subtree of.
_PIECE = 1 << 16
#: Fewer queries than this gain nothing from being put in order.
_FEWEST_ORDERED = 512
_MOST_QUERIES = 2048
_FIRST = np.zeros(1, np.int64)


def nanoseconds_to_build(n_rows: int, frame: Frame, leaf_size: int) -> float:
    depth = math.log2(2 + n_rows / leaf_size)
    return 2e5 + n_rows * depth * (3 + 1.5 * frame.n_dimensions)


def nanoseconds_per_query(
    n_rows: int, frame: Frame, leaf_size: int, k: int, n_leaves: float
) -> float:
    """Roughly, for a query that scans ``n_leaves`` leaves."""
    n, k = frame.n_dimensions, k or TYPICAL_WITHIN_RADIUS
    term = 0.3 if frame.p in (1, 2, np.inf) else 0.5 if frame.p.is_integer() else 10
    cache_misses = min(0.8 + math.sqrt(8e-6 * n_rows * n) / 5, 3.5)
    leaves = n_leaves * (40 + term * n * min(leaf_size, n_rows)) * cache_misses
    return 400 + leaves + k * (80 + 22 * math.log2(k + 1) + n)


class KDTree:
    name = "kd_tree"

    def __init__(self, rows: np.ndarray, frame: Frame, leaf_size: int, n_jobs: int | None) -> None:
        if len(rows) > MOST_TREE_ROWS:
            raise ValueError(f"A tree holds at most {MOST_TREE_ROWS:,} rows; use brute force.")
        self._rows, self._frame, self._exact = rows, frame, ExactScan(rows, frame.formula)
        self._leaf_size = leaf_size = min(int(leaf_size), len(rows))
        columns = _embed_by_column(rows, frame, n_jobs)
        self.tree = Tree(columns, _build(columns, len(rows), leaf_size, n_jobs), frame.p)
        self._row_view = as_rows(rows)
        self._spare: dict[tuple[int, float, int], tuple[Any, ...]] = {}

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        # Sums are as sharp as float64, so only real ties overfill a shortlist: give them room.
        capacity = 2 * found.rows.shape[1] + 48
        if len(queries) == 1 and self._answer_alone(queries, found, capacity):
            return
        chosen = self._in_tree_order(queries, n_jobs)
        while len(chosen):
            chosen = settle(
                self._rows,
                queries,
                chosen,
                found,
                n_jobs,
                frame=self._frame,
                precision=_PRECISION,
                fill=self._fill,
                capacity=capacity,
                nanoseconds_each=(200 + 20 * capacity) * self._frame.n_dimensions / 3,
                most_at_once=_MOST_QUERIES,
            )
            capacity *= 16
            if len(chosen) and capacity > 4 * len(self._rows):
                self._exact.search_some(queries, chosen, found, n_jobs)
                return

    def _answer_alone(self, query: np.ndarray, found: Found, capacity: int) -> bool:
        """`settle` for one query, which takes less time to answer than to prepare for."""
        frame, request = self._frame, (found.k, found.radius, capacity)
        spare = self._spare.pop(request, None)  # taken out, so that no other thread has it
        shortlist, slack, reach, stack, scratch = spare = spare or (
            *frame.blank_shortlist(1, *request, _PRECISION),
            self._new_stack(),
            np.empty((2, query.shape[1])),
        )
        points = frame.embed(query, _FIRST)
        open_all(shortlist, points, slack, reach)
        self._traverse(points, 0, 1, shortlist, stack)
        candidates = self._row_view, shortlist.rows, shortlist.counts
        measure_candidates(frame.formula, *candidates, as_rows(query), _FIRST, found, scratch)
        is_answered = shortlist.counts[0] != GAVE_UP
        self._spare = {request: spare}
        return is_answered

    @property
    def n_leaves(self) -> int:
        return (len(self.tree.nodes) + 1) // 2

    def count_leaves(self, points: np.ndarray, k: int, radius: float) -> float:
        """The mean number of leaves that the search scans for these points of its frame."""
        capacity = min(8 * k + 256, len(self._rows))
        shortlist = self._frame.shortlist(points, k, radius, capacity, _PRECISION)
        return self._fill(points, shortlist) / len(points)

    def _new_stack(self) -> Stack:
        return Stack(
            np.empty((MAX_DEPTH + 2, 2), np.int64),
            np.empty((MAX_DEPTH + 2, 2)),
            np.zeros(self._frame.n_dimensions),
            np.empty((1, DOUBLE_LANES)),
        )

    def _fill(self, points: np.ndarray, shortlist: Shortlist) -> int:
        stack = self._new_stack()
        # A query may have to scan every leaf, so a step is bounded in leaves and not in queries.
        leaf_cost = self._leaf_size * nanoseconds_per_pair(self._frame.formula, points.shape[1])
        most_leaves = int(LONGEST_STEP / leaf_cost) + 1
        done = n_leaves = 0
        while done < len(points):
            checkpoint()
            done, scanned = self._traverse(points, done, most_leaves, shortlist, stack)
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
            points = self._frame.embed(queries, order[start:stop])
            tree_search.find_homes(self.tree.nodes, points, homes[start:stop])

        n_dimensions = self._frame.n_dimensions
        spread(find, len(queries), 50 + n_dimensions, n_jobs, largest=_PIECE // n_dimensions)
        return np.sort(homes << 32 | order) & 0xFFFF_FFFF  # several times quicker than `argsort`


class BallTree(KDTree):
    name = "ball_tree"

    def __init__(self, rows: np.ndarray, frame: Frame, leaf_size: int, n_jobs: int | None) -> None:
        super().__init__(rows, frame, leaf_size, n_jobs)
        nodes = self.tree.nodes
        self._balls = np.empty((len(nodes), frame.n_dimensions + 1))
        # Runs of nodes with about equal numbers of coordinates; the root needs no ball.
        work = np.cumsum(nodes["stop"][1:] - nodes["start"][1:], dtype=np.int64)
        runs = work * frame.n_dimensions // (16 * _PIECE)
        tasks = np.split(np.arange(1, len(nodes)), np.flatnonzero(np.diff(runs)) + 1)
        run_all(self._fit_balls, tasks, count_threads(n_jobs) if len(tasks) > 1 else 1)

    def _fit_balls(self, which: np.ndarray) -> None:
        tree_search.fit_balls(self.tree, which, self._balls, np.empty((1, DOUBLE_LANES)))

    def _traverse(self, *arguments: Any) -> tuple[int, int]:
        return tree_search.search_balls(self.tree, self._balls, *arguments)


def _embed_by_column(rows: np.ndarray, frame: Frame, n_jobs: int | None) -> np.ndarray:
    n_rows, n_dimensions = len(rows), frame.n_dimensions
    # An odd number of cache lines per column, or the columns of a leaf would evict each other.
    columns = np.empty((n_dimensions + 1, 8 * ((n_rows + DOUBLE_LANES + 7) // 8 | 1)))
    columns[:, n_rows:] = 0

    def embed(start: int, stop: int) -> None:
        which = np.arange(start, stop)
        columns[:-1, start:stop] = frame.embed(rows, which).T
        columns[-1, start:stop] = which

    spread(embed, n_rows, 10 + 2 * n_dimensions, n_jobs, largest=_PIECE // n_dimensions)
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
