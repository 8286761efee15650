"""Valuing training rows by what they do for the other rows' soft votes.

Take a query whose neighbours' weighted label vectors add up to A, and their weights to S. Its vote
is A / S, and for its own label vector y the squared error is |A|^2 / S^2 - 2 A.y / S + |y|^2.
Adding or removing one neighbour changes |A|^2, A.y and S by a few terms, so every neighbour is
valued in one pass.
"""

import numpy as np

from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.label_weights import WeightTable


@kernel
def value_rows(
    table: WeightTable,
    queries: np.ndarray,
    neighbors: np.ndarray,
    nearness: np.ndarray,
    kept: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add to each row's value how much lower the queries' errors are with it than without.

    ``neighbors`` and ``nearness`` (n_rows, m) list each row's neighbours, kept or not, and their
    weights in its vote. In ``table``, a row's last entry is its own weight. ``scratch`` is zeroed,
    of shape (2, n_columns).
    """
    total, truth = scratch[0], scratch[1]
    for query in queries:
        own_weight = _add(table, query, 0.0, truth)
        _add(table, query, 1 / own_weight, truth)
        weight_sum = 1.0  # a faint vote for nothing, so that no sum is ever 0
        for i, row in enumerate(neighbors[query]):
            if kept[row]:
                weight_sum += nearness[query, i] * _add(table, row, nearness[query, i], total)
        square = product = 0.0
        for i, row in enumerate(neighbors[query]):
            if kept[row]:
                with_total, with_truth, _ = _products(table, row, total, truth)
                square += nearness[query, i] * with_total
                product += nearness[query, i] * with_truth
        error = _error(square, product, weight_sum)

        for i, row in enumerate(neighbors[query]):
            sign = -1.0 if kept[row] else 1.0
            step = sign * nearness[query, i]
            with_total, with_truth, with_itself = _products(table, row, total, truth)
            changed = _error(
                square + step * (2 * with_total + step * with_itself),
                product + step * with_truth,
                weight_sum + step * table.values[table.starts[row + 1] - 1],
            )
            values[row] += own_weight * sign * (error - changed)
        for row in neighbors[query]:
            _clear(table, row, total)
        _clear(table, query, truth)


@inlined
def _error(square: float, product: float, weight_sum: float) -> float:
    return (square / weight_sum - 2 * product) / weight_sum


@inlined
def _add(table: WeightTable, row: int, factor: float, vector: np.ndarray) -> float:
    """Add a multiple of a row's label vector, and return the row's weight."""
    last = table.starts[row + 1] - 1
    for entry in range(table.starts[row], last):
        vector[table.columns[entry]] += factor * table.values[entry]
    return table.values[last]


@inlined
def _products(
    table: WeightTable, row: int, first: np.ndarray, second: np.ndarray
) -> tuple[float, float, float]:
    """The dot products of a row's label vector with two others, and with itself."""
    a = b = c = 0.0
    for entry in range(table.starts[row], table.starts[row + 1] - 1):
        column, value = table.columns[entry], table.values[entry]
        a, b, c = a + value * first[column], b + value * second[column], c + value * value
    return a, b, c


@inlined
def _clear(table: WeightTable, row: int, vector: np.ndarray) -> None:
    for entry in range(table.starts[row], table.starts[row + 1] - 1):
        vector[table.columns[entry]] = 0
