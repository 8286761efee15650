"""Metrics that have no kernel: functions from a block of queries and rows to their distances."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from nearkin.kernels.custom import is_compiled, measure_compiled

Matrix: TypeAlias = np.ndarray | sparse.csr_array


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
    for of_queries, theirs in zip(queries.T, rows.T, strict=True):
        differences = of_queries[:, None] - theirs
        sums += np.fmax(differences * differences, 0)
        present += differences == differences
    squares = np.where(present, sums * (rows.shape[1] / np.maximum(present, 1)), np.inf)
    return squares if squared else np.sqrt(squares)


def _undefined(queries: Matrix, rows: Matrix) -> np.ndarray:
    return np.full((len(queries), len(rows)), np.nan)
