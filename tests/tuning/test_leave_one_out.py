import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, make_scorer
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import GridSearchCV, KNeighborsClassifier, KNeighborsRegressor
from nearkin.core import WEIGHTINGS
from nearkin.tuning.formulas import FORMULAS
from tests.tuning.reference import assert_same_search, lattice

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")

LOO = LeaveOneOut()
GRID = {"n_neighbors": [1, 4], "weights": ["gaussian"]}


def right(truth, predicted):
    return np.mean(truth == predicted)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    ties=st.sampled_from(["share", "first"]),
    class_weight=st.sampled_from([None, "balanced", {0: 2.5}]),
    weighted=st.booleans(),
    singleton=st.booleans(),
    k=st.integers(1, 13),
    weights=st.sampled_from([*WEIGHTINGS, np.exp]),
    scoring=st.sampled_from([None, make_scorer(right)]),
)
def test_equals_refits(seed, ties, class_weight, weighted, singleton, k, weights, scoring):
    X, y = lattice(13, seed=seed)
    y[0] = 7 if singleton else y[0]
    fit = {"sample_weight": np.random.default_rng(seed).permutation(13) % 5} if weighted else {}
    model = KNeighborsClassifier(ties=ties, class_weight=class_weight, weights=weights)
    options = {"cv": LOO, "scoring": scoring, "error_score": -1}
    assert_same_search(model, {"n_neighbors": [k, 3]}, X // 2, y, fit, exact=True, **options)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_probabilities_equal_those_of_refits(class_weight):
    X, y = lattice(14)
    scoring = make_scorer(log_loss, response_method="predict_proba", labels=[0, 1, 2])
    model = KNeighborsClassifier(class_weight=class_weight)
    assert_same_search(model, GRID, X, y, exact=True, cv=LOO, scoring=scoring)


def test_balanced_classes_among_crowds_of_equal_rows():
    X = np.arange(600)[:, None] % 2
    y = np.r_[np.zeros(400, int), np.ones(200, int)]
    model = KNeighborsClassifier(class_weight="balanced")
    first_share = make_scorer(lambda y, second: second[0], response_method="predict_proba")
    results = GridSearchCV(model, {}, cv=LOO, scoring=first_share).fit(X, y).cv_results_
    for row in (0, 599):
        refit = model.fit(np.delete(X, row, 0), np.delete(y, row))
        assert results[f"split{row}_test_score"][0] == refit.predict_proba(X[[row]])[0, 1]


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_regression(n_outputs):
    X, y = lattice(10)[0], np.random.default_rng(0).normal(size=(10, n_outputs)).squeeze()
    names = [name for name, formula in FORMULAS.items() if formula.reads == "values"]
    scoring = [*names, "d2_absolute_error_score", "neg_max_error"]
    fit = {"sample_weight": np.arange(1, 11)}
    assert_same_search(KNeighborsRegressor(), GRID, X, y, fit, cv=LOO, scoring=scoring, refit=False)


def test_equal_rows_are_left_out_by_number():
    search = GridSearchCV(KNeighborsRegressor(1), {}, cv=LOO, scoring="neg_mean_absolute_error")
    results = search.fit([[1]] * 3, [10, 20, 30]).cv_results_
    assert [results[f"split{row}_test_score"][0] for row in range(3)] == [-15, 0, -15]


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": ["accuracy", "f1_macro", "neg_log_loss"], "refit": "f1_macro"},
        {"scoring": lambda model, X, y: model.n_samples_fit_ + model.score(X, y)},
        {"return_train_score": True},
    ],
)
def test_other_options(options):
    X, y = lattice(10)
    assert_same_search(
        KNeighborsClassifier(), GRID, X, y.astype(str), exact=True, cv=LOO, **options
    )


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_several_outputs(scoring):
    X, y = lattice(10)
    model = KNeighborsClassifier(class_weight="balanced")
    assert_same_search(model, GRID, X, np.c_[y == 0, y < 2], exact=True, cv=LOO, scoring=scoring)


def test_precomputed_distances():
    X, y = lattice(10)
    model, distances = KNeighborsClassifier(metric="precomputed"), np.abs(X[:, None] - X).sum(2)
    assert_same_search(model, GRID, distances, y, exact=True, cv=LOO)


def test_a_pipeline_is_refitted_without_each_row():
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(weights="distance"))
    assert_same_search(model, {"kneighborsclassifier__p": [1, 2]}, *lattice(9), exact=True, cv=LOO)


def test_a_weighting_that_fails_on_some_rows_costs_only_those():
    grid = {"weights": ["uniform", lambda distances: 1.5 - distances]}
    assert_same_search(KNeighborsClassifier(2), grid, *lattice(12), cv=LOO, error_score=-1)


@pytest.mark.parametrize("scoring", [None, "accuracy", "f1_micro"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_one_search_and_no_splits(scoring, class_weight, searches, monkeypatch):
    monkeypatch.setattr(LeaveOneOut, "split", None)
    grid = {"n_neighbors": range(1, 9), "weights": list(WEIGHTINGS)}
    model = KNeighborsClassifier(class_weight=class_weight)
    GridSearchCV(model, grid, cv=LOO, scoring=scoring).fit(*lattice(50))
    assert searches == [9] * (3 if class_weight else 1)  # "balanced" goes class by class


@pytest.mark.parametrize(("cv", "scoring"), [(LOO, None), (2, "neg_log_loss")])
def test_memory_is_not_candidates_by_rows_by_classes(cv, scoring):
    n_rows, n_classes, n_candidates = 2000, 500, 100
    X, y = np.random.default_rng(0).normal(size=(n_rows, 2)), np.arange(n_rows) % n_classes
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=cv, scoring=scoring)
    search.fit(X, y).set_params(param_grid={"n_neighbors": range(1, n_candidates + 1)})
    tracemalloc.start()
    try:
        search.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n_candidates * n_rows * n_classes / 6
