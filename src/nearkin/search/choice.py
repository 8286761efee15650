"""Which index serves a metric, an algorithm's name and a kind of matrix."""

import numpy as np
from sklearn.metrics import DistanceMetric

from nearkin.kernels.distance import NAN_EUCLIDEAN
from nearkin.search.blocks import BlockScan
from nearkin.search.dense import dense_index
from nearkin.search.gaps import GapScan
from nearkin.search.index import Index, Matrix
from nearkin.search.metrics import VALID_METRICS, Metric
from nearkin.search.mismatch import MISMATCH_KINDS, mismatch_index
from nearkin.search.sparse import SPARSE_KINDS, SparseIndex

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")


def build_index(
    rows: Matrix, metric: Metric, algorithm: str, leaf_size: int, n_jobs: int | None
) -> Index:
    is_sparse = not isinstance(rows, np.ndarray)
    if metric.function is not None and (metric.function.takes_sparse or not is_sparse):
        return BlockScan(rows, metric.function)
    formula = metric.formula
    if formula is None or (is_sparse and formula.kind not in SPARSE_KINDS):
        raise ValueError(
            f"Metric {metric.label!r} not valid for sparse input. Pass a dense array, or use a "
            "Minkowski metric, 'cosine', 'jaccard' or a plain Python function."
        )
    if is_sparse:
        return SparseIndex(rows, formula, n_jobs)
    if formula.kind == NAN_EUCLIDEAN:
        return GapScan(rows, formula)
    builder = mismatch_index if formula.kind in MISMATCH_KINDS else dense_index
    return builder(rows, formula, algorithm, leaf_size, n_jobs)


def check_algorithm(metric: Metric, algorithm: str) -> None:
    """Refuse an algorithm, asked for by name, that does not serve the metric."""
    if metric.flaw and algorithm != "brute":  # which, as in scikit-learn, waits for a query
        raise ValueError(metric.flaw)
    if algorithm in ("auto", "brute") or isinstance(metric.name, DistanceMetric):
        return
    name = metric.name if isinstance(metric.name, str) else "pyfunc"
    if name not in VALID_METRICS[algorithm]:
        allowed = ["auto", *(other for other in VALID_METRICS if name in VALID_METRICS[other])]
        raise ValueError(
            f"Metric {metric.label!r} not valid for algorithm={algorithm!r}. Choose an "
            f"algorithm from {allowed}."
        )
