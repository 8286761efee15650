"""scikit-learn's checks for any estimator, and its signatures."""

import inspect

import pytest
import sklearn.impute
import sklearn.neighbors
from sklearn.utils import estimator_checks

import nearkin
from nearkin import estimators

NAMES = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "KNNImputer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
]
DEFAULTS = [getattr(nearkin, name)() for name in NAMES]
VARIANTS = [
    nearkin.KNeighborsClassifier(weights="distance", ties="first", algorithm="kd_tree"),
    nearkin.KNeighborsRegressor(metric="precomputed"),
    nearkin.RadiusNeighborsClassifier(radius=30, weights="distance"),
]
NOT_REPEATS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


def expected_failures(estimator):
    if estimator.metric == "precomputed":
        checks = ["check_estimator_sparse_array", "check_estimator_sparse_matrix"]
        return dict.fromkeys(checks, "formats that drop distances of 0 are refused") | {
            "check_estimators_nan_inf": "its queries have the wrong width, which is refused first"
        }
    if isinstance(estimator, nearkin.RadiusNeighborsClassifier) and estimator.radius == 1:
        checks = ["check_classifiers_one_label_sample_weights", "check_class_weight_classifiers"]
        return dict.fromkeys(checks + NOT_REPEATS, "some queries have no row within radius 1")
    if isinstance(estimator, nearkin.KNeighborsClassifier | nearkin.KNeighborsRegressor):
        return dict.fromkeys(NOT_REPEATS, "a weight multiplies a vote; a repeat takes a place")
    return {}


@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
@pytest.mark.filterwarnings("ignore:n_neighbors .* is more than")
@estimator_checks.parametrize_with_checks(
    DEFAULTS + VARIANTS, expected_failed_checks=expected_failures
)
def test_common_check(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
@pytest.mark.parametrize("estimator", DEFAULTS, ids=NAMES)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_default_and_method_of_scikit_learn_is_here(name):
    ours, theirs = (
        getattr(nearkin, name),
        getattr(sklearn.impute if name == "KNNImputer" else sklearn.neighbors, name),
    )
    assert theirs().get_params().items() <= ours().get_params().items()
    for method, function in inspect.getmembers(theirs, inspect.isfunction):
        if not method.startswith(("_", "set_")):
            wanted = list(inspect.signature(function).parameters)
            assert (
                list(inspect.signature(getattr(ours, method)).parameters)[: len(wanted)] == wanted
            )


def test_every_estimator_is_exported():
    classes = {name for name, value in vars(estimators).items() if isinstance(value, type)}
    public = classes - {"Learner", "Shell"}
    assert all(getattr(nearkin, name) is getattr(estimators, name) for name in public)
    assert all(getattr(nearkin, name) is not None for name in nearkin.__all__)
