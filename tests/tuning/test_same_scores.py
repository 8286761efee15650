"""Whatever is shared, the results are those of refitting every candidate."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from nearkin import GridSearchCV, KNeighborsClassifier, KNeighborsRegressor
from nearkin.tuning import bulk, remembered
from nearkin.tuning.formulas import FORMULAS
from nearkin.tuning.scorers import Scorer
from tests.tuning.reference import assert_same_search, lattice

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")

GRID = {"n_neighbors": [4, 1], "weights": ["uniform", "distance"]}


def falling(distances):
    return 1 / (1 + distances)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    classify=st.booleans(),
    ties=st.sampled_from(["share", "first"]),
    weighted=st.booleans(),
    ks=st.lists(st.integers(1, 12), min_size=1, max_size=3),
    weights=st.lists(
        st.sampled_from(
            ["uniform", "distance", "triangular", "gaussian", "shepard", None, falling]
        ),
        min_size=1,
        max_size=2,
    ),
    p=st.sampled_from([1, 2, 3, 0.5, np.inf]),
)
def test_scores_equal_refits(seed, classify, ties, weighted, ks, weights, p):
    X, y = lattice(seed=seed)
    model = (KNeighborsClassifier if classify else KNeighborsRegressor)(ties=ties)
    fit = {"sample_weight": np.random.default_rng(seed).permutation(36) % 6 / 3} if weighted else {}
    grid = [{"n_neighbors": ks, "weights": weights, "p": [p]}, {"n_neighbors": [2]}]
    assert_same_search(model, grid, X, y, fit, exact=True, cv=KFold(2), return_train_score=True)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_columns", [1, 2])
@pytest.mark.parametrize("classify", [True, False])
def test_formulas_replace_their_scorers_exactly(classify, n_columns, weighted, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = lattice(90, n_classes=n_columns + 1)
    X[:, 0] += y
    y = np.array(["ant", "bee", "cat"])[y] if classify else rng.normal(size=(90, n_columns))
    model = KNeighborsClassifier() if classify else KNeighborsRegressor()
    names = [name for name, formula in FORMULAS.items() if (formula.reads != "values") == classify]
    fit = {"sample_weight": rng.uniform(0.1, 3, 90)} if weighted else {}
    if weighted:  # a weighted median is left to its scorer
        names = [name for name in names if "median" not in name]
    asked = []
    monkeypatch.setattr(Scorer, "__call__", lambda self, *_: asked.append(self.name))
    assert_same_search(model, GRID, X, y, fit, not weighted, cv=2, scoring=names, refit=names[0])
    assert asked == []


@pytest.mark.parametrize("labels", [[0] * 12 + [1] * 6 + [2] * 6, [0] * 11 + [1] + [0] * 12])
def test_formulas_when_a_fold_lacks_a_class(labels):
    names = [name for name, formula in FORMULAS.items() if formula.reads != "values"]
    grid, X = {"n_neighbors": [1, 7]}, lattice(24)[0]
    assert_same_search(
        KNeighborsClassifier(), grid, X, labels, cv=KFold(3), scoring=names, refit=False
    )


def test_r2_of_a_constant_fold():
    y = np.r_[np.ones(18), np.arange(18)]
    assert_same_search(KNeighborsRegressor(), GRID, lattice()[0], y, exact=True, cv=2)


def inquisitive(model, X, y):
    """Uses the estimator in every way that a scorer might."""
    assert type(model) is KNeighborsClassifier
    distances, _ = model.kneighbors(X)
    return (
        model.score(X, y)
        + model.predict_proba(X + 0.25)[:, 0].mean()
        + model.predict(X[::-1])[0]
        + model.predict(None).mean()
        + distances.sum() / model.n_neighbors
        + model.set_params(n_neighbors=9).score(X, y)
    )


def two_scores(model, X, y):
    return {"right": model.score(X, y), "k": model.n_neighbors}


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "roc_auc"},
        {"scoring": "f1", "refit": False},
        {"scoring": inquisitive},
        {"scoring": two_scores, "refit": "k"},
        {"scoring": ("neg_brier_score", "accuracy"), "refit": "accuracy"},
        {"scoring": {"a": "accuracy", "b": inquisitive}, "refit": False},
        {"scoring": ["accuracy", "recall"], "refit": lambda results: 2},
        {"refit": lambda results: results["mean_test_score"].argmin()},
    ],
)
def test_scorers_of_every_kind(options):
    X, y = lattice(n_classes=2)
    assert_same_search(KNeighborsClassifier(), GRID, X, y, exact=True, cv=2, **options)


@pytest.mark.parametrize(
    "cv",
    [
        GroupKFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(2, random_state=0),
        [(list(range(20)), list(range(20, 36)))],
        [(np.arange(36) % 2 == 0, np.arange(36) % 2 == 1)],
    ],
)
def test_splitters(cv):
    fit = {"groups": np.arange(36) // 4}
    assert_same_search(KNeighborsClassifier(), GRID, *lattice(), fit, exact=True, cv=cv)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, y: (X.tolist(), [str(label) for label in y]),
        lambda X, y: (pd.DataFrame(X, range(100, 64, -1), ["大小", "b"]), pd.Series(y).astype(str)),
        lambda X, y: (pl.DataFrame(X), pl.Series(y)),
        lambda X, y: (sparse.coo_array(X), y),
        lambda X, y: (X, y[:, None]),
        lambda X, y: (X, np.c_[y == 0, y > 1]),
    ],
)
def test_kinds_of_input(convert):
    X, y = convert(*lattice())
    assert_same_search(KNeighborsClassifier(), GRID, X, y, exact=True, cv=KFold(2))


def test_every_parameter_can_be_searched():
    grid = [
        {"ties": ["share", "first"], "class_weight": [None, "balanced", {0: 3}]},
        {"metric": ["cosine", "chebyshev"], "n_neighbors": np.arange(2, 4)},
        {"metric_params": [{"w": np.array([1, 9])}, {"w": np.array([9, 1])}]},
        {"algorithm": ["brute", "kd_tree"], "leaf_size": [1, 5], "n_jobs": [1]},
        {},
    ]
    X, y = lattice(35)
    assert_same_search(KNeighborsClassifier(4), grid, X + 1, y, cv=2, scoring="neg_log_loss")


def test_precomputed_distances_are_cut_on_both_axes():
    X, y = lattice()
    distances = np.abs(X[:, None] - X).sum(axis=2)
    model = KNeighborsClassifier(metric="precomputed")
    found = assert_same_search(model, GRID, distances, y, exact=True, cv=2, return_train_score=True)
    direct = GridSearchCV(KNeighborsClassifier(p=1), GRID, cv=2).fit(X, y)
    assert found.best_score_ == direct.best_score_


@pytest.mark.filterwarnings("ignore:The scoring")
def test_weights_pass_by_a_named_scorer_that_takes_none():
    X, fit = lattice()[0], {"sample_weight": np.arange(1, 37)}
    scoring = ["neg_max_error", "neg_median_absolute_error"]
    assert_same_search(
        KNeighborsRegressor(), GRID, X, np.arange(36.0), fit, cv=2, scoring=scoring, refit=False
    )


def weighing(model, X, y, sample_weight=None):
    return model.score(X, y, sample_weight)


@pytest.mark.parametrize(
    "scoring",
    [
        weighing,
        lambda model, X, y: model.score(X, y),
        {"a": "recall_macro", "b": make_scorer(lambda y, predicted: np.mean(y == predicted))},
    ],
)
def test_weights_reach_the_scorers_that_take_them(scoring):
    fit = {"sample_weight": list(range(1, 37))}
    assert_same_search(
        KNeighborsClassifier(), GRID, *lattice(), fit, cv=2, scoring=scoring, refit=False
    )


@pytest.mark.parametrize("to_fit", [True, False, "other"])
def test_metadata_routing(to_fit):
    fit = {
        "sample_weight": np.arange(1, 37),
        "other": np.arange(36, 0, -1),
        "groups": np.arange(36),
    }
    with config_context(enable_metadata_routing=True):
        model = KNeighborsClassifier().set_fit_request(sample_weight=to_fit)
        model.set_score_request(sample_weight="other")
        scoring = {
            str(request): make_scorer(accuracy_score).set_score_request(sample_weight=request)
            for request in (True, False, "other")
        }
        options = {"cv": GroupKFold(2), "exact": True}
        assert_same_search(model, GRID, *lattice(), fit, scoring=scoring, refit="True", **options)
        model.set_fit_request(sample_weight=True)
        assert_same_search(model, GRID, *lattice(), fit, **options)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc_ovr", weighing])
@pytest.mark.parametrize("cramped", [False, True])
def test_one_search_per_fold_and_metric(scoring, cramped, searches, monkeypatch):
    if cramped:
        monkeypatch.setattr(bulk, "_ANSWER_BYTES", 0)
        monkeypatch.setattr(bulk, "_BYTES_PER_NEIGHBOR", 0)
    grid = [
        {"n_neighbors": [1, 2, 3], "leaf_size": [5, 9]},
        {"n_neighbors": [1, 4], "weights": ["distance"], "p": np.arange(1, 4)},
    ]
    GridSearchCV(KNeighborsClassifier(), grid, cv=2, scoring=scoring).fit(*lattice())
    assert searches == [4] * (2 * 3)
    assert_same_search(KNeighborsClassifier(), grid, *lattice(), cv=2, scoring=scoring)


def test_neighbours_too_many_to_keep_are_found_again(searches, monkeypatch):
    monkeypatch.setattr(remembered, "_ENTRIES_ALWAYS_KEPT", 0)
    monkeypatch.setattr(remembered, "_ROOM_FOR_TIES", 0)
    assert_same_search(KNeighborsClassifier(), GRID, *lattice(), cv=2, scoring=weighing)
    assert len(searches) == 2 * 4 + 2 * (1 + 4)
