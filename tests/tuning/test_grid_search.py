"""The search as an estimator, and what it says when something is amiss."""

import pickle
import warnings
from inspect import signature

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from nearkin import GridSearchCV, KNeighborsClassifier, KNeighborsRegressor
from nearkin.threads import count_threads
from nearkin.tuning import EdgeWarning
from tests.tuning.reference import assert_same_search, lattice

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")

GRID = {"n_neighbors": [1, 3, 5]}


def test_signature():
    assert str(signature(GridSearchCV)) == str(signature(model_selection.GridSearchCV))


def test_the_winner_answers_after_clone_and_pickle():
    X, y = lattice()
    model = KNeighborsClassifier()
    search = pickle.loads(pickle.dumps(clone(GridSearchCV(model, GRID)).fit(X, y)))
    winner = KNeighborsClassifier(**search.best_params_).fit(X, y)
    np.testing.assert_array_equal(search.predict_proba(X), winner.predict_proba(X))
    np.testing.assert_array_equal(search.predict(X), winner.predict(X))
    assert search.score(X, y) == winner.score(X, y)
    assert (search.classes_.tolist(), search.n_features_in_) == ([0, 1, 2], 2)
    assert vars(model) == vars(KNeighborsClassifier())


def test_nested_cross_validation():
    found, expected = (
        cross_val_score(kind(KNeighborsClassifier(), GRID, cv=2), *lattice(), cv=3)
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    np.testing.assert_array_equal(found, expected)


class Contrary(KNeighborsClassifier):
    def predict(self, X):
        return (super().predict(X) + self.n_neighbors) % 3


@pytest.mark.parametrize(
    ("model", "grid"),
    [(Contrary(), GRID), (DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2]})],
)
def test_other_estimators_are_handed_over(model, grid):
    assert_same_search(model, grid, *lattice(), exact=True, cv=2)


@pytest.mark.parametrize("error_score", [np.nan, -1])
def test_failures_score_as_in_scikit_learn(error_score):
    grid = [
        {"n_neighbors": [0, 3, 18, 19, 2.5]},
        {"metric": ["?"]},
        {"weights": [np.negative, "?"]},
    ]
    options = {"cv": 2, "error_score": error_score, "return_train_score": True}
    assert_same_search(KNeighborsClassifier(), grid, *lattice(), exact=True, **options)


@pytest.mark.filterwarnings("ignore:One or more")
@pytest.mark.parametrize("cv", [2, LeaveOneOut()])
def test_a_k_beyond_the_fold_is_reported_and_ranked_last(cv):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [36, 3]}, cv=cv)
    with pytest.warns(UserWarning, match="n_neighbors = 36"):
        search.fit(*lattice())
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    with pytest.raises(ValueError, match="n_neighbors = 36"):
        search.set_params(error_score="raise").fit(*lattice())


@pytest.mark.filterwarnings("ignore:One or more")
def test_a_bad_value_is_reported():
    with pytest.warns(FitFailedWarning, match=r"(?s)2 fits failed out of a total of 4.*Got 0"):
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [0, 1]}, cv=2).fit(*lattice())


@pytest.mark.filterwarnings("ignore:Scoring failed")
def test_a_win_by_error_score_is_called_out():
    options = {"scoring": "neg_mean_squared_error", "error_score": 0}
    with pytest.warns(UserWarning, match="winner.*99.*not measured"):
        GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3, 99]}, **options).fit(*lattice())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": {"n_neighbors": [98, 99]}}, r"(?s)No candidate.*n_neighbors = 98"),
        ({"cv": LeaveOneOut()}, r"(?s)No candidate.*neg_mean_squared_error"),
        ({"param_grid": {"metric": ["?"]}}, r"(?s)All the 5 fits failed.*Unknown metric"),
        ({"param_grid": {"k": [1]}}, "Invalid parameter 'k'"),
        ({"param_grid": {"n_neighbors": []}}, "non-empty"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"scoring": ["r2"]}, "refit must be set"),
        ({"scoring": lambda model, X, y: "good"}, "must return a number"),
        ({"error_score": "skip"}, "error_score"),
        ({"cv": []}, "No fits"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        GridSearchCV(KNeighborsRegressor(), GRID).set_params(**options).fit(*lattice())


@pytest.mark.parametrize("error_score", [np.nan, "raise"])
@pytest.mark.parametrize("in_y", [False, True])
def test_a_missing_value_is_named_by_its_row_in_the_whole_data(in_y, error_score):
    X, y = lattice()[0], np.arange(36.0)
    (y if in_y else X)[30] = np.nan
    with pytest.raises(ValueError, match="row 30"):
        GridSearchCV(KNeighborsRegressor(), GRID, error_score=error_score).fit(X, y)


def test_a_scorer_that_ignores_the_weights_is_called_out():
    search = GridSearchCV(KNeighborsClassifier(), GRID, scoring=lambda model, X, y: 1)
    with pytest.warns(UserWarning, match="does not support sample_weight") as caught:
        search.fit(*lattice(), sample_weight=np.arange(1, 37))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("grid", "liked", "said"),
    [
        ({"n_neighbors": [2, 3, 4]}, 4, "n_neighbors, 4, is the largest"),
        ({"n_neighbors": [2, 3, 4]}, 2, "n_neighbors, 2, is the smallest"),
        ({"n_neighbors": [2, 3, 4]}, 3, None),
        ({"n_neighbors": [1, 2]}, 1, None),
        ({"n_neighbors": [3, 18]}, 18, None),
        ({"n_neighbors": [3]}, 3, None),
        ({"p": [1, 2, 3]}, 3, "p, 3, is the largest"),
        ({"p": [1, 2, 3]}, 1, None),
        ({"p": [2, np.inf]}, np.inf, None),
        ({"p": [2, 3], "metric": ["chebyshev"]}, 2, None),
    ],
)
@pytest.mark.parametrize("prefix", ["", "knn__"])
def test_edges(grid, liked, said, prefix):
    model = Pipeline([("knn", KNeighborsClassifier())]) if prefix else KNeighborsClassifier()
    grid = {prefix + name: values for name, values in grid.items()}

    def scoring(model, X, y):
        return model.get_params()[next(iter(grid))] == liked

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        GridSearchCV(model, grid, cv=2, scoring=scoring).fit(*lattice())
    expected = [] if said is None else [(EdgeWarning, __file__, True)]
    assert [
        (w.category, w.filename, f"{prefix}{said}" in str(w.message)) for w in caught
    ] == expected


@pytest.mark.parametrize(
    ("n_jobs", "in_pipeline", "n_threads"),
    [(1, False, 1), (3, False, 3), (3, True, 3), (2, True, 1)],
)
def test_threads_go_to_the_folds_or_else_to_the_search(n_jobs, in_pipeline, n_threads, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    model = Pipeline([("knn", KNeighborsClassifier())]) if in_pipeline else KNeighborsClassifier()
    search = GridSearchCV(model, {}, cv=2, n_jobs=n_jobs, scoring=lambda *_: count_threads(None))
    assert search.fit(*lattice()).best_score_ == n_threads


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cv", [2, LeaveOneOut()])
def test_progress_bar(cv, capsys):
    grid = [{"n_neighbors": [0, 1, 99]}, {"metric": ["?"]}]  # failures count as done
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=cv).fit(*lattice())
    assert capsys.readouterr() == ("", "")
    search.set_params(verbose=1).fit(*lattice())
    shown = capsys.readouterr().err
    assert f"4 candidates x {search.n_splits_} splits" in shown
    assert "{0}/{0}".format(4 * search.n_splits_) in shown
