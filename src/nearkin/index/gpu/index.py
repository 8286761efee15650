"""The index: from a query's lowest scores to its exact neighbours."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from nearkin.index.filter_space import FilterSpace, Precision, fit_filter_space
from nearkin.index.gpu import halves
from nearkin.index.gpu.tiles import Tiles
from nearkin.index.protocol import Index, SearchParams
from nearkin.index.scan import nanoseconds_per_pair
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.rerank import rerank
from nearkin.kernels.rows import as_rows
from nearkin.kernels.shortlist import GAVE_UP
from nearkin.locks import built_once
from nearkin.threads import parallel_for

#: What the points and the lowest scores of one pass may take on the host.
_PASS_BYTES = 64 << 20
#: `halves.bracket` has allowed for the device's arithmetic. The space adds its own, and the ties.
_BRACKETED = Precision(0.0, 0.0, 0.0, halves.LONGEST_QUERY, halves.LONGEST_DISTANCE**2)


class DeviceIndex:
    """Filters on a device. ``on_cpu`` builds an index for the queries that the filter gives up."""

    name = "brute"

    def __init__(
        self,
        rows: np.ndarray,
        formula: Formula,
        device: str,
        on_cpu: Callable[[int | None], Index],
        n_jobs: int | None,
    ) -> None:
        where, space = _find_device(device), fit_filter_space(rows, formula)
        self._on_cpu = on_cpu
        self._filter = None
        if space is not None and space.n_dimensions <= halves.MOST_DIMENSIONS:
            self._filter = _Filter(rows, space, Tiles(rows, space, where, n_jobs))

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(len(queries))
        left, capacity = np.arange(len(queries)), heaps.rows.shape[1]
        if self._filter is not None:
            few = max(capacity, heaps.k + heaps.k // 2 + 8) + 1
            for m in (few, 4 * few + 256):
                left = self._filter.filter_and_rerank(queries, left, heaps, m, params.n_jobs)
        if len(left):
            heaps.take_over(left, self._fallback(params.n_jobs).search(queries[left], params))
        return heaps

    @built_once
    def _fallback(self, n_jobs: int | None) -> Index:
        return self._on_cpu(n_jobs)


class _Filter:
    def __init__(self, rows: np.ndarray, space: FilterSpace, tiles: Tiles) -> None:
        self._rows, self._space, self._tiles = rows, space, tiles

    def filter_and_rerank(
        self, queries: np.ndarray, chosen: np.ndarray, heaps: Heaps, m: int, n_jobs: int | None
    ) -> np.ndarray:
        """Answer the chosen queries that fewer than m rows are left for; return the rest."""
        m = min(m, len(self._rows) + 1)
        step = max(_PASS_BYTES // (64 * m + 8 * self._space.n_dimensions), 1)
        gave_up = np.empty(len(chosen), np.bool_)
        for start in range(0, len(chosen), step):
            some = chosen[start : start + step]
            candidates, counts = self._narrow(queries, some, heaps, m, n_jobs)
            gave_up[start : start + step] = counts == GAVE_UP
            pair_cost = nanoseconds_per_pair(self._space.formula, self._rows.shape[1])
            work = partial(self._rerank, queries, some, candidates, counts, heaps)
            parallel_for(work, len(some), pair_cost * max(counts.max(), 1), n_jobs)
        return chosen[gave_up]

    def _narrow(
        self, queries: np.ndarray, some: np.ndarray, heaps: Heaps, m: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's rows in order of score, and how many of the first are candidates."""
        space, k = self._space, heaps.k
        points = self._tiles.embed(queries, some, n_jobs)
        scores, rows, squares = self._tiles.lowest(points, m)
        is_usable = squares < np.inf
        lowers, uppers = halves.bracket(scores, np.where(is_usable, squares, 0), space.n_dimensions)

        # The lengths stand in for the largest coordinates.
        lengths = np.sqrt(squares)[:, None] / halves.GAIN + 1
        margin = space.shortlist(lengths, k, heaps.radius, 0, _BRACKETED)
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
        differences = self._space.embed(self._rows, rows) - self._space.embed(query, np.arange(1))
        truth = np.einsum("ij,ij->i", differences, differences)
        if not ((lowers <= truth) & (truth <= uppers)).all():
            raise RuntimeError(
                "This device's matrix product is less precise than float32 sums of float16 "
                "products, so it could miss neighbours. Use device='cpu'."
            )

    def _rerank(
        self,
        queries: np.ndarray,
        some: np.ndarray,
        candidates: np.ndarray,
        counts: np.ndarray,
        heaps: Heaps,
        start: int,
        stop: int,
    ) -> None:
        part, scratch = slice(start, stop), np.empty((2, self._rows.shape[1]))
        listed = as_rows(self._rows), candidates[part], counts[part]
        rerank(self._space.formula, *listed, as_rows(queries), some[part], heaps, scratch)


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
