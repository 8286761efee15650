"""A number for each row that depends on its values alone."""

import numpy as np

from nearkin.kernels.hashes import hash_rows
from nearkin.kernels.rows import as_rows
from nearkin.threads import parallel_for


def hash_dense_rows(rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
    n_rows, n_features = rows.shape
    view, hashes = as_rows(rows), np.empty(n_rows, np.uint64)
    parallel_for(
        lambda start, stop: hash_rows(view, start, stop, hashes, np.empty(n_features)),
        n_rows,
        20 + 0.2 * n_features,
        n_jobs,
    )
    return hashes
