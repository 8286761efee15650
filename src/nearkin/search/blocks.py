"""Brute force for metrics that are measured elsewhere, a block of pairs at a time."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin.kernels.custom import is_compiled, measure_compiled
from nearkin.kernels.found import Found, finish_all, offer_block
from nearkin.search.index import Matrix
from nearkin.search.threads import checkpoint, spread

_QUERIES_PER_BLOCK = 64
_VALUES_PER_BLOCK = 1 << 15
_MOST_ROWS_PER_BLOCK = 2048


class BlockFunction(NamedTuple):
    """``measure(queries, rows)`` gives all their distances, from float64 copies of them."""

    measure: Callable[[Matrix, Matrix], np.ndarray]
    frees_gil: bool
    takes_sparse: bool = False
    complaint: str = "The metric returned a negative distance or NaN."


def from_callable(function: Callable[..., float], params: Mapping[str, Any]) -> BlockFunction:
    """For a function of two rows. If Numba compiles it, the loop around it is compiled too."""
    if not is_compiled(function):
        return BlockFunction(partial(_call_on_pairs, partial(function, **params)), False, True)
    call = inspect.signature(function).bind(None, None, **params)  # compiled calls go by position
    call.apply_defaults()
    return BlockFunction(partial(_call_compiled, function, call.args[2:]), True)


def from_scipy(name: str, params: Mapping[str, Any], on_booleans: bool) -> BlockFunction:
    return BlockFunction(partial(_call_scipy, name, dict(params), on_booleans), True)


def skipping(marker: float, squared: bool) -> BlockFunction:
    """For the variants of ``nan_euclidean``. ``marker`` means a missing value, as NaN does."""
    return BlockFunction(partial(_skip_missing, marker, squared), True)


def refusing(complaint: str) -> BlockFunction:
    """For a metric under which no pair has a distance."""
    return BlockFunction(_undefined, False, complaint=complaint)


class BlockScan:
    """Measures every pair. Nothing is assumed of the metric, so no row can be ruled out."""

    name = "brute"

    def __init__(self, rows: Matrix, function: BlockFunction) -> None:
        self._rows, self._function = rows, function
        self._width = rows.shape[1] if isinstance(rows, np.ndarray) else 1

    def search(self, queries: Matrix, found: Found, n_jobs: int | None) -> None:
        n_rows = self._rows.shape[0]
        step = min(max(_VALUES_PER_BLOCK // self._width, 1), _MOST_ROWS_PER_BLOCK)

        def scan(start: int, stop: int) -> None:
            points = queries[start:stop].astype(np.float64)
            for first in range(0, n_rows, step):
                checkpoint()
                rows = self._rows[first : first + step].astype(np.float64)
                block = np.require(self._function.measure(points, rows), np.float64, ["C", "W"])
                if not block.min() >= 0:
                    raise ValueError(self._function.complaint)
                offer_block(found, start, block, first)
            finish_all(found, start, stop)

        n_jobs = n_jobs if self._function.frees_gil else 1
        cost = n_rows * (5 + self._width)
        spread(scan, queries.shape[0], cost, n_jobs, largest=_QUERIES_PER_BLOCK)


def _call_on_pairs(function: Callable[..., float], queries: Matrix, rows: Matrix) -> np.ndarray:
    if sparse.issparse(rows):  # a sparse row is passed as a matrix of one row
        queries, rows = sparse.csr_matrix(queries), sparse.csr_matrix(rows)
    others = list(rows)
    block = np.array([[function(query, row) for row in others] for query in queries], np.float64)
    if block.size != queries.shape[0] * len(others):
        raise ValueError(f"The metric must return one number, not {block.shape[2:]} of them.")
    return block.reshape(-1, len(others))


def _call_compiled(
    function: Callable[..., float], arguments: tuple[Any, ...], queries: Matrix, rows: Matrix
) -> np.ndarray:
    return measure_compiled(function, arguments, queries, rows)  # by name, when it is pickled


def _call_scipy(
    name: str, params: dict[str, Any], on_booleans: bool, queries: Matrix, rows: Matrix
) -> np.ndarray:
    from scipy.spatial.distance import cdist  # slow to import, and seldom needed

    if on_booleans:
        queries, rows = queries != 0, rows != 0
    block = cdist(queries, rows, name, **params)
    if np.isnan(block.max()):  # SciPy divides 0 by 0 for two rows of zeros, which are equal
        block[np.ix_(~queries.any(axis=1), ~rows.any(axis=1))] = 0
    return block


def _skip_missing(marker: float, squared: bool, queries: Matrix, rows: Matrix) -> np.ndarray:
    sums, present = np.zeros((2, len(queries), len(rows)))
    queries, rows = (np.where(values == marker, np.nan, values) for values in (queries, rows))
    for own, theirs in zip(queries.T, rows.T, strict=True):
        gaps = own[:, None] - theirs
        sums += np.fmax(gaps * gaps, 0)
        present += gaps == gaps
    squares = np.where(present, sums * (rows.shape[1] / np.maximum(present, 1)), np.inf)
    return squares if squared else np.sqrt(squares)


def _undefined(queries: Matrix, rows: Matrix) -> np.ndarray:
    return np.full((len(queries), len(rows)), np.nan)
