"""Checking a matrix's values, and keeping them in the narrowest type that holds them exactly."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from nearkin.index import Matrix
from nearkin.kernels.rows import STORAGE_TYPES
from nearkin.metrics import Metric
from nearkin.threads import parallel_for

#: The columns' names, for messages.
Names = np.ndarray | None

_STORED = frozenset(STORAGE_TYPES)
#: Values per piece of a copy: few enough to be checked while they are in the cache.
_PIECE = 1 << 17


def own_copy(
    matrix: Matrix, metric: Metric, names: Names, n_jobs: int | None, is_own: bool = False
) -> Matrix:
    """A checked copy of training rows, which nothing else refers to. They may be one already."""
    if metric.is_precomputed:
        check_values(matrix, metric, names)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                "Precomputed matrix must be square, with a row and a column for each training row. "
                f"Got shape {matrix.shape}."
            )
        return matrix.copy()
    if sparse.issparse(matrix):
        check_values(matrix, metric, names)
        return canonical_sparse(matrix)
    sample = matrix[:: max(len(matrix) // 64, 1)]
    for dtype in STORAGE_TYPES[:-1]:
        if _copy_exactly(sample, dtype, 1) is None:
            continue
        if (copy := _copy_exactly(matrix, dtype, n_jobs, is_own)) is not None:
            return copy
    if (copy := _copy_exactly(matrix, np.dtype(np.float64), n_jobs, is_own)) is not None:
        return copy
    check_values(matrix, metric, names)
    return np.array(matrix, matrix.dtype if matrix.dtype == np.float32 else np.float64, order="C")


def _copy_exactly(
    matrix: np.ndarray, dtype: np.dtype, n_jobs: int | None, is_own: bool = False
) -> np.ndarray | None:
    """The matrix as ``dtype``, or None if a value would change or is not finite."""
    is_ready = is_own and matrix.dtype == dtype and is_laid_out(matrix)
    copy = matrix if is_ready else np.empty(matrix.shape, dtype)
    exact = True

    def copy_piece(start: int, stop: int) -> None:
        nonlocal exact
        if not exact:
            return
        source, target = matrix[start:stop], copy[start:stop]
        with np.errstate(invalid="ignore", over="ignore", under="ignore"):
            target[...] = source  # which NumPy skips if they are the same
        if (source.dtype not in (dtype, bool) and not np.array_equal(source, target)) or (
            dtype.kind == "f" and not np.isfinite(target).all()
        ):
            exact = False

    n_features = matrix.shape[1]
    parallel_for(copy_piece, len(matrix), n_features, n_jobs, largest=max(_PIECE // n_features, 1))
    return copy if exact else None


def canonical_sparse(matrix: Matrix) -> sparse.csr_array:
    """A float64 CSR copy with sorted columns, each stored once, and no stored zeros."""
    copy = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    copy.sum_duplicates()
    copy.eliminate_zeros()
    return copy


def laid_out_like(rows: Matrix, queries: Matrix) -> Matrix:
    """A batch of queries in the form that an index over ``rows`` takes."""
    if not isinstance(rows, np.ndarray):
        return canonical_sparse(queries)
    if not isinstance(queries, np.ndarray):
        queries = queries.toarray()
    if is_laid_out(queries):
        return queries
    return queries.astype(queries.dtype if queries.dtype in _STORED else np.float64, order="C")


def is_laid_out(matrix: np.ndarray) -> bool:
    """Whether an index over dense rows takes it as it is."""
    flags = matrix.flags
    return matrix.dtype in _STORED and flags.c_contiguous and flags.aligned


def stack(parts: Sequence[Matrix]) -> Matrix:
    """One matrix of all the parts. Storage types promote to a storage type, and exactly."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return sparse.vstack(parts, format="csr")


def dense(matrix: Matrix) -> np.ndarray:
    """A float64 copy."""
    return np.array(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), np.float64)


def check_values(matrix: Matrix, metric: Metric, names: Names = None) -> None:
    """Refuse a value that the metric cannot take, naming the first such cell."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if values.dtype.kind == "f" and (
        values.size > _PIECE or 0 in np.isfinite(values).tobytes()  # quicker than `all`
    ):
        _check_finite(matrix, values, metric.allows_nan, names)
    if metric.is_precomputed and values.size and values.min() < 0:
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        raise ValueError(
            "Negative values in data passed to precomputed distance matrix, such as "
            f"{values.min()} at row {row}, column {column}."
        )


def _check_finite(matrix: Matrix, values: np.ndarray, allow_nan: bool, names: Names) -> None:
    step = max(_PIECE * len(values) // values.size, 1)
    for start in range(0, len(values), step):
        piece = values[start : start + step]
        if np.isfinite(piece).all():
            continue
        refused = np.argwhere(np.isinf(piece) if allow_nan else ~np.isfinite(piece))
        if len(refused) == 0:
            continue
        row, column = start + refused[0][0], refused[0][-1]
        if not isinstance(matrix, np.ndarray):
            row, column = np.searchsorted(matrix.indptr, row, "right") - 1, matrix.indices[row]
        is_nan = np.isnan(piece[tuple(refused[0])])
        raise BadValueError(is_nan, int(row), column_name(names, int(column)))


def column_name(names: Names, column: int) -> int | str:
    return column if names is None else str(names[column])


class BadValueError(ValueError):
    """A cell of X that no distance can be computed from."""

    def __init__(self, is_nan: bool, row: int, column: int | str) -> None:
        super().__init__(is_nan, row, column)

    def __str__(self) -> str:
        is_nan, row, column = self.args
        remedy = (
            "Fill in the missing values, or use metric='nan_euclidean' or an Auto estimator."
            if is_nan
            else "Replace it with a finite value."
        )
        what = "NaN" if is_nan else "infinity"
        return f"Input X contains {what} at row {row}, column {column!r}. {remedy}"
