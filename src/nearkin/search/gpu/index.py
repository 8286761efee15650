"""The index: from a query's lowest scores to its exact neighbours."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from nearkin.kernels.distance import Formula
from nearkin.kernels.found import Found, empty_found
from nearkin.kernels.measure import measure_candidates
from nearkin.kernels.rows import as_rows
from nearkin.kernels.shortlist import GAVE_UP
from nearkin.search.frame import Frame, Precision, fit_frame
from nearkin.search.gpu import halves
from nearkin.search.gpu.tiles import Tiles
from nearkin.search.index import Index
from nearkin.search.scan import nanoseconds_per_pair
from nearkin.search.threads import spread

#: What the points and the lowest scores of one pass may take on the host.
_PASS_BYTES = 64 << 20
#: `halves.bracket` has allowed for the device's arithmetic. The frame adds its own, and the ties.
_BRACKETED = Precision(0.0, 0.0, 0.0, halves.LONGEST_QUERY, halves.LONGEST_DISTANCE**2)


class DeviceIndex:
    """``on_cpu`` builds the index for what the device leaves, if it ever leaves anything."""

    name = "brute"

    def __init__(
        self,
        rows: np.ndarray,
        formula: Formula,
        device: str,
        on_cpu: Callable[[int | None], Index],
        n_jobs: int | None,
    ) -> None:
        where, frame = _find_device(device), fit_frame(rows, formula)
        self._on_cpu = on_cpu
        self._cpu_index: Index | None = None
        self._filter = None
        if frame is not None and frame.n_dimensions <= halves.MOST_DIMENSIONS:
            self._filter = _Filter(rows, frame, Tiles(rows, frame, where, n_jobs))

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        left, capacity = np.arange(len(queries)), found.rows.shape[1]
        if self._filter is not None:
            few = max(capacity, found.k + found.k // 2 + 8) + 1
            for m in (few, 4 * few + 256):
                left = self._filter.settle(queries, left, found, m, n_jobs)
        if len(left) == 0:
            return
        if self._cpu_index is None:
            self._cpu_index = self._on_cpu(n_jobs)
        own = empty_found(len(left), capacity, found.k, found.radius)
        self._cpu_index.search(queries[left], own, n_jobs)
        found.distances[left], found.rows[left] = own.distances, own.rows
        found.counts[left] = own.counts


class _Filter:
    def __init__(self, rows: np.ndarray, frame: Frame, tiles: Tiles) -> None:
        self._rows, self._frame, self._tiles = rows, frame, tiles

    def settle(
        self, queries: np.ndarray, chosen: np.ndarray, found: Found, m: int, n_jobs: int | None
    ) -> np.ndarray:
        """Answer the chosen queries that fewer than m rows are left for; return the rest."""
        m = min(m, len(self._rows) + 1)
        step = max(_PASS_BYTES // (64 * m + 8 * self._frame.n_dimensions), 1)
        gave_up = np.empty(len(chosen), np.bool_)
        for start in range(0, len(chosen), step):
            some = chosen[start : start + step]
            candidates, counts = self._narrow(queries, some, found, m, n_jobs)
            gave_up[start : start + step] = counts == GAVE_UP
            pair_cost = nanoseconds_per_pair(self._frame.formula, self._rows.shape[1])
            measure = partial(self._measure, queries, some, candidates, counts, found)
            spread(measure, len(some), pair_cost * max(counts.max(), 1), n_jobs)
        return chosen[gave_up]

    def _narrow(
        self, queries: np.ndarray, some: np.ndarray, found: Found, m: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's rows in order of score, and how many of the first can be within reach."""
        frame, k = self._frame, found.k
        points = self._tiles.embed(queries, some, n_jobs)
        scores, rows, squares = self._tiles.lowest(points, m)
        is_usable = squares < np.inf
        lowers, uppers = halves.bracket(scores, np.where(is_usable, squares, 0), frame.n_dimensions)

        lengths = (
            np.sqrt(squares)[:, None] / halves.GAIN + 1
        )  # stand in for the largest coordinates
        margin = frame.shortlist(lengths, k, found.radius, 0, _BRACKETED)
        limits = uppers[:, k - 1] * margin.stretch + margin.slacks if k else margin.limits
        counts = np.count_nonzero(lowers <= limits[:, None], axis=1)
        is_usable &= (margin.counts != GAVE_UP) & (limits < _BRACKETED.trusted)
        for i in np.flatnonzero(is_usable & (counts > 0))[:1]:
            kept = i, slice(counts[i])
            self._audit(queries[some[i], None], rows[kept], lowers[kept], uppers[kept])
        return rows, np.where(is_usable & (counts < m), counts, GAVE_UP)

    def _audit(
        self, query: np.ndarray, rows: np.ndarray, lowers: np.ndarray, uppers: np.ndarray
    ) -> None:
        """Makers do not document how their matrix units round, so try the bounds in each pass."""
        rows, lowers, uppers = rows[:32], lowers[:32], uppers[:32]
        gaps = self._frame.embed(self._rows, rows) - self._frame.embed(query, np.arange(1))
        truth = np.einsum("ij,ij->i", gaps, gaps)
        if not ((lowers <= truth) & (truth <= uppers)).all():
            raise RuntimeError(
                "This device's matrix product is less precise than float32 sums of float16 "
                "products, so it could miss neighbours. Use device='cpu'."
            )

    def _measure(
        self,
        queries: np.ndarray,
        some: np.ndarray,
        candidates: np.ndarray,
        counts: np.ndarray,
        found: Found,
        start: int,
        stop: int,
    ) -> None:
        part, scratch = slice(start, stop), np.empty((2, self._rows.shape[1]))
        listed = as_rows(self._rows), candidates[part], counts[part]
        measure_candidates(
            self._frame.formula, *listed, as_rows(queries), some[part], found, scratch
        )


def _find_device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cpu":
        return device
    n_gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (device.index or 0) >= n_gpus:
        cause = (
            f"PyTorch finds {n_gpus or 'no'} GPU{'s' * (n_gpus > 1)}"
            if torch.backends.cuda.is_built()
            else f"PyTorch {torch.__version__} was built without CUDA"
        )
        raise ValueError(f"device={name!r} is not there: {cause}. Use device='cpu'.")
    # Each thread has a current GPU of its own, and the tiles stay on one.
    return torch.device("cuda", torch.cuda.current_device()) if device.index is None else device
