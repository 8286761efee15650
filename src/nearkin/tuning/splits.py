"""Cutting a data set into training, validation and test parts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, check_random_state, indexable

from nearkin.core.labels import as_labels, number_classes

_PARTS = ("training", "validation", "test")
#: A quota this near to a whole number counts as that number.
_ROUNDING = 1e-9


def train_validation_test_split(
    X: Any,
    y: Any,
    sizes: Sequence[float] = (0.6, 0.2, 0.2),
    shuffle: bool = True,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[Any, Any, Any, Any, Any, Any]:
    """Split each class into three parts of the given proportions.

    Every class gets at least one training row. If y is not a column of classes (it has fractions,
    several columns, or numbers that are mostly distinct), the rows are split as a whole.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
    sizes : three fractions that add up to 1, default=(0.6, 0.2, 0.2)
    shuffle : bool, default=True
        If False, the first rows of each class train, the next validate and the last test, and
        each part keeps the order of the rows.
    random_state : int or RandomState, default=None
        Seeds the shuffle.

    Returns
    -------
    X_train, X_val, X_test, y_train, y_val, y_test
        Of the same types as X and y.

    Examples
    --------
    >>> train_validation_test_split(list(range(10)), list("aaaaabbbbb"), shuffle=False)[:3]
    ([0, 1, 2, 5, 6, 7], [3, 8], [4, 9])
    """
    fractions = _check_sizes(sizes)
    if y is None:
        raise ValueError("y is needed, to split each class in the same proportions.")
    X, y = indexable(X, y)
    classes = _classes_of_rows(as_labels(y))
    n_rows = len(classes)
    order = check_random_state(random_state).permutation(n_rows) if shuffle else np.arange(n_rows)
    counts = _apportion(np.bincount(classes), fractions)
    for name, fraction, total in zip(_PARTS, fractions, counts.sum(axis=0), strict=True):
        if fraction > 0 and total == 0:
            raise ValueError(
                f"With {n_rows} rows and sizes={tuple(sizes)}, the {name} part would be empty."
            )
    parts = np.empty(n_rows, np.int8)
    by_class = np.argsort(classes[order], kind="stable")
    parts[by_class] = np.repeat(np.tile(np.arange(3), len(counts)), counts.ravel())
    return tuple(_safe_indexing(data, order[parts == part]) for data in (X, y) for part in range(3))


def _check_sizes(sizes: Sequence[float]) -> np.ndarray:
    fractions = np.asarray(sizes)
    if (
        fractions.shape != (3,)
        or fractions.dtype.kind not in "iuf"
        or not (fractions[0] > 0 and fractions.min() >= 0 and abs(fractions.sum() - 1) < 1e-6)
    ):
        raise ValueError(
            "sizes must be three fractions, for training (above 0), validation and test, that add "
            f"up to 1, such as (0.6, 0.2, 0.2). Got {sizes!r}."
        )
    return fractions / fractions.sum()


def _classes_of_rows(labels: np.ndarray) -> np.ndarray:
    """Each row's class number; all 0 for targets that are not classes."""
    n_rows = len(labels)
    one_class = np.zeros(n_rows, np.int64)
    if labels.size != n_rows or (labels.dtype.kind == "f" and (labels != np.floor(labels)).any()):
        return one_class
    classes, numbers = number_classes(labels.ravel())
    return one_class if labels.dtype.kind in "iuf" and len(classes) > n_rows / 2 else numbers


def _apportion(class_sizes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """The rows of each class in each part: its quota, rounded so that the totals stay right."""
    quotas = class_sizes[:, None] * fractions
    counts = np.floor(quotas + _ROUNDING).astype(np.int64)
    counts[:, 0] = np.maximum(counts[:, 0], 1)
    owed = (quotas - counts).sum(axis=0)
    for size, quota, count in zip(class_sizes, quotas, counts, strict=True):
        for _ in range(size - count.sum()):
            part = np.where(count < quota - _ROUNDING, owed, -np.inf).argmax()
            count[part] += 1
            owed[part] -= 1
    return counts
