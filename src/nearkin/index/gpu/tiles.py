"""The rows in tiles on a device, and each query's lowest scores among them.

A search is bound by the device's memory, so each score is written once and read once. No shape
depends on the data, so the host need not wait for one block before it sends the next.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from nearkin.index.filter_space import FilterSpace
from nearkin.index.gpu import halves
from nearkin.threads import checkpoint, parallel_for

Result = TypeVar("Result")

#: Scores that one minimum stands for.
_GROUP = 32
#: Queries in a block: enough to hide the reading of the tile behind the writing of their scores.
_BLOCK_QUERIES = 512
#: Coordinates that one thread embeds at a time, and that go to the device together.
_CACHED_VALUES, _SENT_VALUES = 1 << 16, 1 << 23


class Room(NamedTuple):
    """Bytes of a device's memory."""

    for_rows: float
    for_scores: int


def room_on(device: torch.device) -> Room:
    if device.type == "cpu":
        return Room(math.inf, 16 << 20)
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    free = torch.cuda.mem_get_info(device)[0] + cached
    return Room(free * 2 // 3, min(free // 8, 1 << 30))


class Lowest(NamedTuple):
    scores: np.ndarray  # (n_queries, m), rising; padding has the score of a far row, or infinity
    rows: np.ndarray  # (n_queries, m)
    squares: np.ndarray  # (n_queries,) as `pack_queries` gives them


class Tiles:
    """Tiles that the device has no room for stay on the host, and visit it once in each pass."""

    def __init__(
        self, rows: np.ndarray, space: FilterSpace, device: torch.device, n_jobs: int | None
    ) -> None:
        self._space, self._device = space, device
        room, n_terms = room_on(device), halves.count_terms(space.n_dimensions)
        self._score_bytes = room.for_scores
        length = room.for_scores // (4 * max(_BLOCK_QUERIES, n_terms))
        self._length = max(length // _GROUP**2, 1) * _GROUP**2
        self._tiles: list[Tensor] = []
        self._n_resident = int(min(room.for_rows / (2 * n_terms * self._length), len(rows)))
        for which in np.split(np.arange(len(rows)), range(self._length, len(rows), self._length)):
            self._tiles.append(self._run(partial(self._pack, rows, which, n_jobs)))

    def lowest(self, points: np.ndarray, m: int) -> Lowest:
        """One pass over the rows, for queries that `embed` has made points of."""
        return self._run(partial(self._pass, points, m))

    def embed(self, matrix: np.ndarray, which: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The space's points in float32, where a huge coordinate is infinite."""
        n_dimensions = self._space.n_dimensions
        points = np.empty((len(which), n_dimensions), np.float32)

        def embed_piece(start: int, stop: int) -> None:
            with np.errstate(over="ignore", under="ignore"):
                points[start:stop] = self._space.embed(matrix, which[start:stop])

        largest = max(_CACHED_VALUES // n_dimensions, 1)
        parallel_for(embed_piece, len(which), 2 * n_dimensions, n_jobs, largest=largest)
        return points

    def _pack(self, rows: np.ndarray, which: np.ndarray, n_jobs: int | None) -> Tensor:
        """Each piece goes straight to where its tile stays, so the device holds no second copy."""
        n_dimensions = self._space.n_dimensions
        far = halves.pack_rows(self._send(np.full((1, n_dimensions), np.inf, np.float32)))
        home = self._device if len(self._tiles) < self._n_resident else "cpu"
        tile = far.to(home).repeat(len(which) + -len(which) % _GROUP**2, 1)
        step = max(min(_SENT_VALUES, self._score_bytes // 16) // n_dimensions, 1)
        for start in range(0, len(which), step):
            points = self.embed(rows, which[start : start + step], n_jobs)
            tile[start : start + len(points)] = halves.pack_rows(self._send(points))
        _wait_for(tile)  # a search may come on another stream
        return tile

    def _pass(self, points: np.ndarray, m: int) -> Lowest:
        queries, squares = halves.pack_queries(self._send(points))
        queries = queries.to(halves.operand_type(self._device))
        scores = queries.new_full((len(points), m), math.inf, dtype=torch.float32)
        rows = torch.zeros_like(scores, dtype=torch.int64)

        def merge(tile: Tensor, first: int) -> None:
            step = max(self._score_bytes // (4 * len(tile)), 1)
            for start in range(0, len(points), step):
                checkpoint()
                block = slice(start, start + step)
                new_scores, new_rows = smallest(halves.multiply(queries[block], tile), m)
                scores[block], order = torch.cat([scores[block], new_scores], 1).topk(m, 1, False)
                rows[block] = torch.cat([rows[block], new_rows + first], 1).gather(1, order)
            _wait_for(scores)  # a short queue lets Ctrl-C through

        first = 0
        for piece in (piece for tile in self._tiles for piece in tile.split(self._length)):
            merge(piece.to(self._device).to(queries.dtype), first)  # freed before the next is sent
            first += len(piece)
        return Lowest(*(result.cpu().numpy() for result in (scores, rows, squares)))

    def _send(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _run(self, work: Callable[[], Result]) -> Result:
        """Work on the device. Whenever its memory runs out, halve all that is held there."""
        while True:
            try:
                with torch.autocast(self._device.type, enabled=False):  # for this thread only
                    return work()
            except RuntimeError as error:
                is_least = self._n_resident == 0 and self._score_bytes <= 4 * _GROUP**2
                if is_least or not _is_out_of_memory(error):
                    raise
            # Only out here has the traceback let go of the failed attempt's tensors.
            self._length = max(self._length // (2 * _GROUP**2), 1) * _GROUP**2
            self._score_bytes = max(self._score_bytes // 2, 4 * self._length)
            self._n_resident = kept = min(self._n_resident, len(self._tiles)) // 2
            self._tiles[kept:] = [tile.cpu() for tile in self._tiles[kept:]]


def smallest(scores: Tensor, m: int) -> tuple[Tensor, Tensor]:
    """Each query's m smallest scores, or all that it has, and their columns, in no order.

    They lie in the m groups with the smallest minima. Taking minima reads the scores once, where
    `topk` reads them several times.
    """
    n_queries, n_columns = scores.shape
    n_groups, left_over = divmod(n_columns, _GROUP)
    if left_over or n_groups < 2 * m:
        return scores.topk(min(m, n_columns), 1, largest=False, sorted=False)
    # A group is every n_groups-th column, so that neighbouring threads read neighbouring scores.
    grouped = scores.view(n_queries, _GROUP, n_groups)
    _, groups = smallest(grouped.amin(1), m)
    members = grouped.gather(2, groups[:, None, :].expand(-1, _GROUP, -1))
    values, places = members.flatten(1).topk(m, 1, largest=False, sorted=False)
    return values, places // m * n_groups + groups.gather(1, places % m)


def _is_out_of_memory(error: RuntimeError) -> bool:
    """cuBLAS and the driver allocate past PyTorch, and so raise a plain error."""
    signs = "out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "CUBLAS_STATUS_NOT_INITIALIZED"
    return any(sign in str(error) for sign in signs)


def _wait_for(matrix: Tensor) -> None:
    """Reading a value waits for all earlier work on the stream, on any kind of device."""
    matrix[0, 0].item()
