"""The indexes for dense rows under a compiled metric."""

import numpy as np

from nearkin.kernels.distance import Formula
from nearkin.search.index import Index
from nearkin.search.scan import ExactScan


def dense_index(
    rows: np.ndarray, formula: Formula, algorithm: str, leaf_size: int, n_jobs: int | None
) -> Index:
    return ExactScan(rows, formula)
