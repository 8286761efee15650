"""The indexes for dense rows under a compiled metric."""

import numpy as np

from nearkin.kernels.distance import Formula
from nearkin.search.auto import AutoIndex
from nearkin.search.brute import BruteIndex
from nearkin.search.frame import fit_frame
from nearkin.search.index import Index
from nearkin.search.scan import ExactScan
from nearkin.search.trees import BallTree, KDTree


def dense_index(
    rows: np.ndarray, formula: Formula, algorithm: str, leaf_size: int, n_jobs: int | None
) -> Index:
    if algorithm == "auto":
        return AutoIndex(rows, formula, leaf_size)
    if algorithm == "brute":
        return BruteIndex(rows, formula)
    frame = fit_frame(rows, formula)
    if frame is None:
        return ExactScan(rows, formula)
    return (KDTree if algorithm == "kd_tree" else BallTree)(
        rows, frame.uncentred(), leaf_size, n_jobs
    )
