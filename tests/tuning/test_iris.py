"""Counts of right answers from an independent implementation of the voting rules."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, LeaveOneOut, PredefinedSplit

from nearkin import GridSearchCV, KNeighborsClassifier, train_validation_test_split

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")

GRID = {"n_neighbors": range(1, 11)}
SHUFFLED = KFold(5, shuffle=True, random_state=1234)


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize(
    ("cv", "ties", "right", "best_k"),
    [
        (SHUFFLED, "first", [144, 143, 144, 144, 144, 144, 143, 146, 148, 146], 9),
        (SHUFFLED, "share", [144, 144, 144, 144, 144, 144, 145, 146, 148, 147], 9),
        (5, "first", [144, 142, 145, 146, 146, 147, 147, 145, 146, 147], 6),
        (5, "share", [144, 144, 145, 145, 146, 147, 147, 147, 147, 148], 10),
        (LeaveOneOut(), "first", [144, 142, 144, 144, 145, 144, 145, 145, 145, 145], 5),
        (LeaveOneOut(), "share", [144, 144, 144, 144, 145, 145, 145, 145, 144, 144], 5),
    ],
)
def test_cross_validation(cv, ties, right, best_k, algorithm):
    model = KNeighborsClassifier(ties=ties, algorithm=algorithm)
    search = GridSearchCV(model, GRID, cv=cv).fit(*load_iris(return_X_y=True))
    np.testing.assert_allclose(search.cv_results_["mean_test_score"] * 150, right)
    assert search.best_params_ == {"n_neighbors": best_k}
    assert search.best_score_ == pytest.approx(max(right) / 150)


@pytest.mark.parametrize(
    ("ties", "right"),
    [
        ("first", [28, 27, 29, 29, 29, 28, 28, 27, 28, 27]),
        ("share", [28, 28, 29, 29, 29, 29, 29, 29, 28, 29]),
    ],
)
def test_validation_set(ties, right):
    X_train, X_val, X_test, y_train, y_val, y_test = train_validation_test_split(
        *load_iris(return_X_y=True), shuffle=False
    )

    def search(X_held, y_held):
        cv = PredefinedSplit([-1] * 90 + [0] * 30)
        searcher = GridSearchCV(KNeighborsClassifier(ties=ties), GRID, cv=cv)
        return searcher.fit(np.r_[X_train, X_held], np.r_[y_train, y_held])

    validated = search(X_val, y_val)
    np.testing.assert_allclose(validated.cv_results_["mean_test_score"] * 30, right)
    assert validated.best_params_ == {"n_neighbors": 3}
    assert search(X_test, y_test).cv_results_["mean_test_score"].tolist() == [1] * 10
