"""From what users pass as X to a numeric matrix with the right columns.

Input that is not plainly in order goes through scikit-learn's checks, so that the messages are the
ones that users know. scikit-learn takes a second to import, so that waits until it is needed.
"""

from functools import cache
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from nearkin.core.labels import unmasked
from nearkin.core.matrices import Names, column_name
from nearkin.index import Matrix

#: float64 holds every integer up to this exactly.
_EXACT_INTEGERS = 2**53
#: A longer list or pandas frame is left to scikit-learn, so that it is never converted twice.
_FEW_ROWS = 1000
#: Of a latitude and of a longitude, with room for rounding.
_LARGEST_RADIANS = np.array([np.pi / 2, 2 * np.pi]) + 1e-3


class Schema(NamedTuple):
    """The columns of a model's training rows, which its queries must have too."""

    n_features: int
    names: Names = None
    are_distances: bool = False  # from the training rows, as under metric="precomputed"
    owner: str = "the model"  # what messages call it
    are_radians: bool = False  # latitudes and longitudes

    @property
    def labels(self) -> list[str]:
        """The names, or x0, x1 and so on."""
        if self.names is None:
            return [f"x{j}" for j in range(self.n_features)]
        return self.names.tolist()

    def read(self, X: Any) -> Matrix:
        """X as a matrix, without copying where possible. The search checks its values for NaN."""
        if type(X) is not np.ndarray:  # asking about frames is a twentieth of one row's time
            _refuse_polars_times(X)
        matrix = _plain_queries(self, X)
        if matrix is None:
            holder = _holder(self.owner)()
            holder.n_features_in_ = self.n_features
            if self.names is not None:
                holder.feature_names_in_ = self.names
            matrix = _convert(holder, X, self.are_distances, fitting=False)
        _refuse_inexact_integers(X, matrix, self.names)
        if self.are_radians:
            check_radians(matrix)
        return matrix


def read_training_rows(X: Any, owner: str, are_distances: bool) -> tuple[Matrix, Schema]:
    _refuse_polars_times(X)
    holder = _holder(owner)()
    matrix = _convert(holder, X, are_distances, fitting=True)
    schema = Schema(
        matrix.shape[1], getattr(holder, "feature_names_in_", None), are_distances, owner
    )
    _refuse_inexact_integers(X, matrix, schema.names)
    return matrix, schema


def check_radians(places: Matrix) -> None:
    """Refuse what must be degrees: the haversine formula would give wrong neighbours for them."""
    if (found := first_beyond_radians(places)) is not None:
        row, column = found
        raise ValueError(
            f"The haversine metric takes latitude and then longitude in radians, but row {row} has "
            f"{('latitude', 'longitude')[column]} {places[row, column]:g}. If those are degrees, "
            "multiply by pi / 180, as numpy.radians does."
        )


def first_beyond_radians(places: Matrix) -> tuple[int, int] | None:
    if not isinstance(places, np.ndarray) or places.shape[1] != 2:
        return None  # the metric refuses these itself
    beyond = np.argwhere((np.abs(places) > _LARGEST_RADIANS) & np.isfinite(places))
    return tuple(beyond[0].tolist()) if len(beyond) else None


@cache
def _holder(name: str) -> type:
    """scikit-learn's checks keep the columns on an estimator, and name its class in messages."""
    from sklearn.base import BaseEstimator

    return type(name, (BaseEstimator,), {})


def row_ids(X: Any) -> np.ndarray | None:
    """A copy of a pandas frame's index, unless it only counts the rows."""
    if not nw.dependencies.is_pandas_dataframe(X):
        return None
    ids = np.array(X.index)
    return None if ids.dtype.kind == "i" and np.array_equal(ids, np.arange(len(ids))) else ids


def _plain_queries(schema: Schema, X: Any) -> np.ndarray | None:
    """Queries that are plainly in order: scikit-learn's checks take longer than a small search."""
    names = schema.names
    if names is None and type(X) is np.ndarray:
        matrix = X
    elif names is None and (type(X) is list and len(X) <= _FEW_ROWS):
        matrix = _as_array(X)
    elif (
        names is not None
        and _is_frame(X)
        and (len(X) <= _FEW_ROWS or nw.dependencies.is_polars_dataframe(X))
        and list(X.columns) == names.tolist()
    ):
        matrix = X.to_numpy()
    else:
        return None
    has_shape = matrix.shape[1:] == (schema.n_features,) and len(matrix) > 0
    return matrix if has_shape and _is_numeric(matrix) else None


def _as_array(X: Any) -> np.ndarray:
    try:
        return np.asarray(X)
    except ValueError:
        _refuse_ragged(X)
        raise


def _convert(estimator: Any, X: Any, are_distances: bool, fitting: bool) -> Matrix:
    from sklearn.utils.validation import validate_data

    if are_distances and sparse.issparse(X):
        check_keeps_zeros(X)
    try:
        matrix = validate_data(
            estimator, unmasked(X), reset=fitting, accept_sparse="csr", ensure_all_finite=False
        )
        if not _is_numeric(matrix) and matrix.dtype.kind not in "mM":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError):
        names = getattr(estimator, "feature_names_in_", None)
        if _is_frame(X) and (names is None or list(X.columns) == names.tolist()):
            _refuse_other_than_numbers(X)
        _refuse_ragged(X)
        raise
    if matrix.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Convert them to numbers first.")
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
        matrix.check_format()  # SciPy builds from any indices, and the kernels trust them
    return matrix


def check_keeps_zeros(graph: Any) -> None:
    """Refuse distances in a sparse format that adds or drops zeros as it sees fit."""
    if graph.format in ("bsr", "dia", "dok"):
        raise TypeError(
            f"For distances, the {graph.format!r} format is not supported due to its handling of "
            "explicit zeros: a distance of 0 cannot be told from none. Use CSR, CSC, COO or LIL."
        )


def _is_numeric(matrix: Matrix) -> bool:
    return matrix.dtype.kind in "biuf" and matrix.dtype.itemsize <= 8


def _is_frame(X: Any) -> bool:
    return nw.dependencies.is_pandas_dataframe(X) or nw.dependencies.is_polars_dataframe(X)


def _refuse_ragged(X: Any) -> None:
    if not isinstance(X, list | tuple) or not all(hasattr(row, "__len__") for row in X):
        return
    for number, row in enumerate(X):
        if len(row) != len(X[0]):
            raise ValueError(
                f"Row {number} of X has {len(row)} values, but row 0 has {len(X[0])}."
            ) from None


def _refuse_polars_times(X: Any) -> None:
    """Beside numbers, Polars would hand over what it stores of them, in a unit that varies."""
    if nw.dependencies.is_polars_dataframe(X) and any(dtype.is_temporal() for dtype in X.dtypes):
        name = next(name for name, dtype in X.schema.items() if dtype.is_temporal())
        raise ValueError(
            f"Column {name!r} of X is not numeric: it holds dates, times or durations. Encode it "
            "or leave it out, or use an Auto estimator, which takes any column."
        )


def _refuse_other_than_numbers(frame: Any) -> None:
    for name in frame.columns:
        values = np.asarray(frame[name])
        for row, value in enumerate(values if values.dtype.kind in "OUSmM" else ()):
            if values.dtype.kind in "mM" or not _reads_as_number(value):
                raise ValueError(
                    f"Column {name!r} of X is not numeric: row {row} holds {str(value)!r}. Encode "
                    "it or leave it out, or use an Auto estimator, which takes any column."
                ) from None


def _reads_as_number(value: Any) -> bool:
    try:
        np.float64(value)
    except (TypeError, ValueError):
        return False
    return True


def _refuse_inexact_integers(X: Any, matrix: Any, names: Names) -> None:
    if matrix.dtype.itemsize < 8 or (matrix is X and matrix.dtype.kind == "f"):
        return
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.size == 0 or -_EXACT_INTEGERS < values.min() <= values.max() < _EXACT_INTEGERS:
        return  # never with NaN, which hides the extremes
    with np.errstate(invalid="ignore"):
        large = (matrix >= _EXACT_INTEGERS) + (matrix <= -_EXACT_INTEGERS)
    for column in np.unique(large.nonzero()[1]).tolist():
        for value in _as_given(X, column):
            if isinstance(value, int | np.integer) and int(value) != int(float(value)):
                raise ValueError(
                    f"Column {column_name(names, column)!r} of X holds the integer {value}, "
                    "which float64 cannot hold exactly. Subtract an offset, such as the column's "
                    "minimum, or convert it to float yourself if the rounding does not matter."
                )


def _as_given(X: Any, column: int) -> list[Any]:
    """A column's values before any conversion to a common type."""
    if sparse.issparse(X):
        return sparse.csc_array(X)[:, [column]].data.tolist()
    if isinstance(X, list | tuple):
        return [row[column] for row in X]
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame[:, column].to_list()
    return np.asarray(X)[:, column].tolist()


def check_row_numbers(rows: Any, n_rows: int) -> np.ndarray:
    numbers = np.ravel(list(rows) if isinstance(rows, set | frozenset) else rows)
    if numbers.size and numbers.dtype.kind not in "iu":
        hint = " For a mask, pass np.flatnonzero(mask)." * (numbers.dtype.kind == "b")
        raise TypeError(f"rows must be row numbers, not {numbers.dtype} values.{hint}")
    if len(unknown := numbers[(numbers < 0) | (numbers >= n_rows)]):
        raise ValueError(f"There is no row {unknown[0]}: the rows are numbered 0 to {n_rows - 1}.")
    if len(numbers := np.unique(numbers).astype(np.int64)) == n_rows:
        raise ValueError("That would remove every row. A model needs at least one.")
    return numbers
