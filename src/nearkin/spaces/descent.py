"""Training a space by gradient descent on the error of the neighbours' vote.

A vote among the k nearest has no gradient, so here every row j votes for row i with a weight in
proportion to exp(-|z_i - z_j|^2), as in neighbourhood components analysis (Goldberger, Roweis,
Hinton and Salakhutdinov, 2004). The loss is the vote's squared error. Unlike a score for one column
at a time, this sees columns that repeat each other, and columns that tell only together.

First each axis's weight is trained, and then a small mixing of all axes. There is no penalty: a few
short steps from a sound start cannot fit much noise.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.spatial.distance import cdist

#: The steps and the rates of the two stages. More steps would begin to fit noise.
_WEIGHING_STEPS, _WEIGHING_RATE = 20, 0.2
_MIXING_STEPS, _MIXING_RATE = 15, 0.36
#: Averages the gradients of about three batches.
_MOMENTUM = 0.7
#: A step compares this many queries with this many rows, whatever the size of the table.
_FEWEST_QUERIES, _MOST_QUERIES, _MOST_ROWS = 128, 512, 2048
#: At the start, about this many rows have a say in each vote.
_FIRST_K = 20
#: A vote below exp(-this) is raised to it, because numbers near underflow are slow.
_LEAST_LOGIT = 30


def train(
    values: np.ndarray, targets: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better ``weights``, and a matrix to apply after them. The rows come in random order.

    ``targets`` has a column per class, or one of values. No row votes within its own group.
    """
    values, targets = values.astype(np.float32), targets.astype(np.float32)
    weights = (weights / _bandwidth(values[:_MOST_ROWS] * weights)).astype(np.float32)
    batches = _batches(len(values))

    def gradient(weights: np.ndarray, mixing: np.ndarray | None) -> np.ndarray:
        rows, n_queries = next(batches)
        points = values[rows] * weights if mixing is None else (values[rows] * weights) @ mixing
        return _gradient(points, targets[rows], groups[rows], n_queries)

    velocity = power = np.zeros_like(weights)
    for step in range(_WEIGHING_STEPS):
        slope = np.diag(gradient(weights, None))
        velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * slope
        power = power + (slope**2 - power) / (step + 1)
        # Scaled by its own gradients alone, an idle axis would wander as far as a useful one.
        size = np.sqrt((power + power.mean()) / 2 + 1e-20)
        weights = weights * np.exp(-_WEIGHING_RATE * velocity / size)

    mixing = np.eye(len(weights), dtype=np.float32)
    velocity, total = np.zeros_like(mixing), 0.0
    for step in range(_MIXING_STEPS):
        slope = gradient(weights, mixing)
        velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * slope
        total += float((slope**2).sum())
        mixing -= mixing @ velocity * (_MIXING_RATE / (total / (step + 1) + 1e-20) ** 0.5)
    return weights.astype(np.float64) / weights.max(), mixing.astype(np.float64)


def _bandwidth(points: np.ndarray) -> float:
    squares = np.sort(cdist(points[:32], points, "sqeuclidean"), axis=1)
    nearest, last = squares[:, np.minimum([1, _FIRST_K], len(points) // 4)].mean(axis=0)
    return float(np.sqrt(max((last - nearest) / 2, 1e-3 * squares.mean(), 1e-9)))


def _batches(n_rows: int) -> Iterator[tuple[np.ndarray, int]]:
    """Samples, going round the rows, and how many of the first of them are queries."""
    # A step that is not rounded keeps the samples nearly the same when there is one row less.
    step = min(max(n_rows / 16, _FEWEST_QUERIES), _MOST_QUERIES, n_rows)
    rows = np.arange(min(n_rows, _MOST_ROWS))
    for number in count():
        yield (rows + int(number * step)) % n_rows, int(step)


def _gradient(
    points: np.ndarray, targets: np.ndarray, groups: np.ndarray, n_queries: int
) -> np.ndarray:
    """The slope of the loss in E at ``points @ (I + E)``, for E = 0, up to a constant factor.

    With shares s, votes v and errors e, the loss rises with the logit of row j for query i by
    c_ij = s_ij e_i.(y_j - v_i), so the slope is -sum c_ij (z_i - z_j)(z_i - z_j)'. Each row of c
    adds up to 0, which removes the term z_i z_i'.
    """
    queries = points[:n_queries]
    shares = (2 * queries) @ points.T - (points**2).sum(axis=1)
    shares[groups[:n_queries, None] == groups] = -1e30
    shares -= shares.max(axis=1, keepdims=True)
    np.exp(np.maximum(shares, -_LEAST_LOGIT, out=shares), out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    votes = shares @ targets
    errors = votes - targets[:n_queries]
    pulls = shares * (errors @ targets.T - (errors * votes).sum(axis=1, keepdims=True))
    across = queries.T @ (pulls @ points)
    return across + across.T - (points.T * pulls.sum(axis=0)) @ points
