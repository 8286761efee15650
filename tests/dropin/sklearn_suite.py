"""A pytest plugin that runs scikit-learn's installed neighbour tests on nearkin's classes.

    python -m pytest -p tests.dropin.sklearn_suite

The run fails if a case fails unexpectedly, if an expected failure passes, or if fewer than 95% of
the cases that use nearkin pass.
"""

import os
from fnmatch import fnmatchcase

import pytest
import sklearn.neighbors
import sklearn.neighbors._base

from nearkin import estimators
from nearkin.estimators.base import KNeighborsMixin, NeighborsBase

MODULES = ["test_neighbors", "test_graph", "test_neighbors_pipeline"]
LEAST_SHARE = 0.95

#: Patterns of test names, with "[" written as "<", and why those cases fail.
EXPECTED_FAILURES = {}

#: These try scikit-learn's own helpers and would pass without nearkin, so they are left out.
NOT_ABOUT_US = ("test_is_sorted_by_data", "test_sort_graph_by", "test_valid_metrics_has_no")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(args):
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    args += ["--pyargs", *(f"sklearn.neighbors.tests.{module}" for module in MODULES)]


def pytest_collection():
    for name in estimators.__all__:
        if not name.startswith("VALID_METRICS"):  # their lists say what we must accept
            setattr(sklearn.neighbors, name, getattr(estimators, name))
    # The tests tell estimators apart by a private base class, and read a private attribute that
    # is public here.
    sklearn.neighbors._base.KNeighborsMixin = KNeighborsMixin
    NeighborsBase._fit_method = NeighborsBase.algorithm_


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not item.name.startswith(NOT_ABOUT_US)]
    for item in items:
        for pattern, reason in EXPECTED_FAILURES.items():
            if fnmatchcase(item.name.replace("[", "<"), pattern):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    passed, failed, expected = (
        len(reporter.stats.get(outcome, ())) for outcome in ("passed", "failed", "xfailed")
    )
    share = passed / max(passed + failed + expected, 1)
    reporter.write_line(f"\nnearkin passes {passed} of {passed + failed + expected}: {share:.1%}")
    if share < LEAST_SHARE:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
