"""From what users pass as X to a numeric matrix with the right columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from nearkin.search import Matrix
from nearkin.search.store import BadValueError

_EXACT_INTEGERS = 2**53
#: Sparse formats that add or drop zeros as they see fit.
_PADDED_FORMATS = ("bsr", "dia", "dok")


def check_matrix(estimator: BaseEstimator, X: Any, *, fitting: bool) -> Matrix:
    """Convert X without copying where possible. The search checks its values for NaN."""
    if not fitting and _is_ready(estimator, X):
        return X
    if (
        sparse.issparse(X)
        and X.format in _PADDED_FORMATS
        and get_tags(estimator).input_tags.pairwise
    ):
        raise TypeError(
            f"A {X.format!r} matrix of distances is not supported due to its handling of explicit "
            "zeros: a distance of 0 cannot be told from none. Use CSR, CSC, COO or LIL."
        )
    matrix = validate_data(
        estimator, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False
    )
    if matrix.dtype.kind not in "biuf" or matrix.dtype.itemsize > 8:
        if matrix.dtype.kind in "mM":
            raise ValueError("X holds dates or durations. Convert them to numbers first.")
        matrix = matrix.astype(np.float64)
    _refuse_inexact_integers(estimator, X, matrix)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
        matrix.check_format()  # SciPy builds from any indices, and the kernels trust them
    return matrix


def _is_ready(estimator: BaseEstimator, X: Any) -> bool:
    """Whether X plainly needs no checking: scikit-learn's takes longer than a small search."""
    return (
        type(X) is np.ndarray
        and X.dtype.char in "df"
        and X.ndim == 2
        and len(X) > 0
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
    )


def _refuse_inexact_integers(estimator: BaseEstimator, X: Any, matrix: Any) -> None:
    is_array = isinstance(X, np.ndarray) or sparse.issparse(X)
    if matrix.dtype.itemsize < 8 or (is_array and X.dtype.kind == "f"):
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
                    f"Column {_column_name(estimator, column)!r} of X holds the integer {value}, "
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


def _column_name(estimator: BaseEstimator, column: int) -> int | str:
    names = getattr(estimator, "feature_names_in_", None)
    return column if names is None else str(names[column])


@contextmanager
def naming_columns(estimator: BaseEstimator) -> Iterator[None]:
    """Let the search's complaint about a cell give the column's name, if it has one."""
    try:
        yield
    except BadValueError as error:
        is_nan, row, column = error.args
        raise BadValueError(is_nan, row, _column_name(estimator, column)) from None
