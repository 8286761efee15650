"""Which index serves a metric, an algorithm's name and a kind of matrix."""

from nearkin.search.blocks import CallableScan
from nearkin.search.dense import dense_index
from nearkin.search.index import Index, Matrix
from nearkin.search.metrics import Metric

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")


def build_index(
    rows: Matrix, metric: Metric, algorithm: str, leaf_size: int, n_jobs: int | None
) -> Index:
    if metric.formula is None:
        return CallableScan(rows, metric.function)
    return dense_index(rows, metric.formula, algorithm, leaf_size, n_jobs)
