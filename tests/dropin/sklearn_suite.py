"""A pytest plugin that runs scikit-learn's installed neighbour tests on nearkin's classes.

    python -m pytest -p tests.dropin.sklearn_suite

The run fails if a case fails unexpectedly, if an expected failure passes, or if fewer than 95% of
the cases of ``test_neighbors`` pass. Cases that would pass without nearkin are left out.
"""

import os
import re
from collections import Counter

import numpy as np
import pytest
import sklearn.impute
import sklearn.neighbors
from sklearn.neighbors import _ball_tree, _base, _kd_tree

from nearkin import estimators
from nearkin.estimators.base import KNeighborsMixin, NeighborsBase

#: Each test module, with its package.
MODULES = {
    **dict.fromkeys(["test_neighbors", "test_graph", "test_neighbors_pipeline"], "neighbors"),
    **dict.fromkeys(["test_neighbors_tree", "test_lof"], "neighbors"),
    "test_knn": "impute",
}
LEAST_SHARE = 0.95

#: Patterns of the cases that fail, and why they do.
EXPECTED_FAILURES = {
    r"test_neighbors_minkowski_semimetric_algo_error": "our trees take any p > 0",
    r"test_neighbors_minkowski_semimetric_algo_warn": "p < 1 needs no fallback, and so no warning",
    r"test_neighbors_metrics\[.*minkowski": "our k-d tree takes column weights",
    r"test_predict_sparse_ball_kd_tree": "our trees take sparse queries",
    r"test_k_and_radius_neighbors_duplicates": "equally near rows come in the order of the rows",
    r"test_KNeighborsClassifier_raise_on_all_zero_weights": "all-zero weights count as uniform",
    r"test_auto_algorithm\[.*_tree": "their rule for 'auto' builds a tree over ten rows",
    r"test_isomap": "Isomap, given our class by this plugin, reads the private _fit_X",
    r"test_lof_input_dtype_preservation\[float32": "our results are float64 for any input",
    r"test_lof_duplicate_samples": "equal rows get sound factors, and so no warning",
}
#: These try scikit-learn's own helpers and classes, and would pass without nearkin.
NOT_ABOUT_US = (
    r"test_is_sorted_by_data|test_valid_metrics_has_no|.*_check_precomputed"
    r"|test_neighbors_heap|test_node_heap|test_simultaneous_sort"
)
#: Kernel density estimation is no neighbour search, and nearkin has none.
NOT_COVERED = r"test_kernel_density|test_gaussian_kde"

outcomes = {module: Counter() for module in MODULES}


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(args):
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    args += ["--pyargs", *(f"sklearn.{home}.tests.{module}" for module, home in MODULES.items())]


def pytest_collection():
    for name in set(sklearn.neighbors.__all__) & set(vars(estimators)):
        if not name.startswith("VALID_METRICS"):  # their lists say what we must accept
            setattr(sklearn.neighbors, name, getattr(estimators, name))
    sklearn.impute.KNNImputer = estimators.KNNImputer
    _kd_tree.KDTree, _ball_tree.BallTree = estimators.KDTree, estimators.BallTree
    # The tests tell estimators apart by a private base class, and read private members whose
    # equivalents are public here.
    _base.KNeighborsMixin = KNeighborsMixin
    NeighborsBase._fit_method = NeighborsBase.algorithm_
    estimators.LocalOutlierFactor._fit_X = property(lambda self: self.searcher_.rows)
    estimators.LocalOutlierFactor._predict = lambda self: np.where(
        self.negative_outlier_factor_ < self.offset_, -1, 1
    )


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not re.match(f"{NOT_ABOUT_US}|{NOT_COVERED}", item.name)]
    for item in items:
        for pattern, reason in EXPECTED_FAILURES.items():
            if re.match(pattern, item.name):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
        outcomes[item.path.stem][report.passed] += 1
    return report


def pytest_terminal_summary(terminalreporter):
    for module, counts in outcomes.items():
        terminalreporter.write_line(
            f"{module}: nearkin passes {counts[True]} of {counts.total()}, {_share(module):.1%}"
        )


def pytest_sessionfinish(session):
    if _share("test_neighbors") < LEAST_SHARE:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _share(module):
    return outcomes[module][True] / max(outcomes[module].total(), 1)
