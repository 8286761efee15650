"""Which index serves a metric, the build parameters and a kind of matrix."""

from functools import partial
from typing import Any

import numpy as np

from nearkin.index.adaptive import AdaptiveIndex
from nearkin.index.approximate import ApproximateIndex, Calibration
from nearkin.index.binary import BitScan
from nearkin.index.blocks import BlockScan
from nearkin.index.device import build_on_device
from nearkin.index.direct import DirectScan
from nearkin.index.filter_space import fit_filter_space, is_euclidean
from nearkin.index.flat import FlatIndex
from nearkin.index.ivf import IVFIndex
from nearkin.index.missing import MissingValueScan
from nearkin.index.partitioned import PartitionedIndex
from nearkin.index.protocol import Index, IndexParams, Matrix, SearchParams
from nearkin.index.scan import ExactScan
from nearkin.index.sparse import SparseIndex
from nearkin.index.trees import BallTree, KDTree
from nearkin.kernels.distance import JACCARD
from nearkin.metrics import Metric

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree", "ivf")


def build_index(
    rows: Matrix,
    metric: Metric,
    params: IndexParams,
    n_jobs: int | None,
    keys: np.ndarray | None = None,
    known: Calibration | None = None,
) -> Index:
    """An index over ``rows``, which it does not copy: they must not change.

    Given a key for each row, a query's neighbours are only those rows that have its key.
    """
    if keys is not None:
        build = partial(build_index, metric=metric, params=params, n_jobs=n_jobs)
        return PartitionedIndex(np.asarray(rows), keys, metric.formula, build)
    if params.device == "cpu":
        return _constructor(rows, metric, params, n_jobs, known)()
    on_cpu = partial(build_index, rows, metric, params._replace(device="cpu"))
    return build_on_device(rows, metric, params, on_cpu, n_jobs)


def expected_algorithm(rows: Matrix, metric: Metric, params: IndexParams) -> str:
    """The ``name`` that a new index would have, without building one."""
    if params.device != "cpu" or metric.is_precomputed:
        return "brute"
    construct = _constructor(rows, metric, params, 1)
    is_lazy = construct.func in (AdaptiveIndex, ApproximateIndex)
    return construct().name if is_lazy else vars(construct.func)["name"]


def _constructor(
    rows: Matrix,
    metric: Metric,
    params: IndexParams,
    n_jobs: int | None,
    known: Calibration | None = None,
) -> "partial[Any]":
    """The class of the index, with its arguments."""
    algorithm, leaf_size = params.algorithm, 2 * int(params.leaf_size)  # the largest leaf
    is_sparse = not isinstance(rows, np.ndarray)
    if metric.function is not None and (metric.function.takes_sparse or not is_sparse):
        return partial(BlockScan, rows, metric.function)
    formula = metric.formula
    if formula is None or (is_sparse and not metric.traits.takes_sparse):
        raise ValueError(
            f"Metric {metric.label!r} not valid for sparse input. Pass a dense array, or use a "
            "Minkowski metric, 'cosine', 'jaccard' or a plain Python function."
        )
    if is_sparse:
        return partial(SparseIndex, rows, formula, n_jobs)
    if metric.traits.bounded_by == "shared_columns":
        return partial(MissingValueScan, rows, formula)
    if metric.traits.bounded_by == "mismatches":
        if formula.kind == JACCARD or rows.dtype.kind in "iu":
            return partial(BitScan, rows, formula, n_jobs)
        return partial(ExactScan, rows, formula)
    if params.recall is not None and algorithm in ("auto", "ivf") and is_euclidean(formula):
        make_exact = partial(build_index, rows, metric, params._replace(recall=None))
        return partial(ApproximateIndex, rows, formula, params, make_exact, known)
    if algorithm == "auto":
        return partial(AdaptiveIndex, rows, formula, leaf_size)
    if algorithm == "brute":
        return partial(FlatIndex, rows, formula)
    space = fit_filter_space(rows, formula)
    if space is None:
        return partial(ExactScan, rows, formula)
    if algorithm == "ivf":
        return partial(IVFIndex, FlatIndex(rows, formula), n_jobs)
    tree = KDTree if algorithm == "kd_tree" else BallTree
    return partial(tree, rows, space.uncentred(), leaf_size, n_jobs)


def check_algorithm(metric: Metric, algorithm: str) -> None:
    """Refuse an algorithm, asked for by name, that does not serve the metric."""
    if metric.flaw and algorithm != "brute":  # which, as in scikit-learn, waits for a query
        raise ValueError(metric.flaw)
    allowed = ["auto", *metric.traits.algorithms]
    if "ivf" in allowed and not (metric.formula and is_euclidean(metric.formula)):
        allowed.remove("ivf")  # a Minkowski distance with another p
    if algorithm not in allowed:
        raise ValueError(
            f"Metric {metric.label!r} not valid for algorithm={algorithm!r}. Choose an "
            f"algorithm from {allowed}."
        )


def run_every_filter(rows: np.ndarray, metric: Metric) -> None:
    """Compile the filters that only large or awkward data would reach, by searching with each."""
    assert metric.formula is not None
    flat, params = FlatIndex(rows, metric.formula), SearchParams(5, np.inf, 5, 1)
    assert flat.space is not None
    DirectScan(rows, flat.space, flat).search(rows[:2], params)
    flat.plan(10**6, params.k)
    for panels in flat.cascade:
        flat.cascade = [panels]
        flat.search(rows[:2], params)
