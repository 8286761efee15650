"""A number for each row that depends on its values alone."""

import numpy as np

from nearkin.kernels.hashes import hash_rows
from nearkin.kernels.rows import as_rows
from nearkin.threads import parallel_for


def hash_dense_rows(rows: np.ndarray, n_jobs: int | None, n_columns: int = 0) -> np.ndarray:
    """Of all the columns, or the first so many."""
    n_rows, n_features = len(rows), n_columns or rows.shape[1]
    view, hashes = as_rows(rows), np.empty(n_rows, np.uint64)
    parallel_for(
        lambda start, stop: hash_rows(view, start, stop, hashes, np.empty(n_features)),
        n_rows,
        20 + 0.2 * n_features,
        n_jobs,
    )
    return hashes
