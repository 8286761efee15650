"""Costs pick the class of least expected cost, wherever a class is picked."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.datasets import make_classification

import nearkin
from nearkin import GridSearchCV, KNeighborsClassifier

X, NUMBERS = make_classification(
    150, 4, n_informative=3, n_redundant=0, n_classes=3, weights=[0.7, 0.2], random_state=0
)
Y = np.array(["a", "b", "c"])[NUMBERS]
NEW = np.random.default_rng(0).normal(size=(200, 4))
MATRIX = np.array([[0, 1, 3], [2, -1, 1], [9, 4, 0]])
MISSES = np.array([[0, 1, 1], [1, 0, 1], [7, 7, 0]])


@pytest.mark.parametrize(("costs", "matrix"), [({"c": 7}, MISSES), (MATRIX, MATRIX)])
def test_the_cheapest_class_is_predicted(costs, matrix, tmp_path):
    plain = KNeighborsClassifier(9, weights="distance").fit(X, Y)
    model = KNeighborsClassifier(9, weights="distance", costs=costs).fit(X, Y)
    expected = model.classes_[(plain.predict_proba(NEW) @ matrix).argmin(axis=1)]
    assert (expected != plain.predict(NEW)).any()
    assert np.array_equal(model.predict_proba(NEW), plain.predict_proba(NEW))
    assert np.array_equal(model.predict(NEW), expected)
    assert [each.prediction for each in model.explain(NEW)] == expected.tolist()
    nearkin.save(model, tmp_path / "m")
    assert np.array_equal(nearkin.load(tmp_path / "m").predict(NEW), expected)
    assert np.array_equal(plain.set_params(costs=costs).predict(NEW), expected)


def test_a_labelled_matrix_goes_by_its_labels():
    frame = pd.DataFrame(MATRIX, index=[*"abc"], columns=[*"abc"]).iloc[::-1, [1, 0, 2]]
    by_label, by_place = (KNeighborsClassifier(costs=c).fit(X, Y) for c in (frame, MATRIX))
    assert np.array_equal(by_label.predict(NEW), by_place.predict(NEW))


def test_a_series_is_a_dict_and_a_matrix_with_other_labels_is_refused():
    series, plain = (KNeighborsClassifier(costs=c).fit(X, Y) for c in (pd.Series({"c": 7}), MISSES))
    assert np.array_equal(series.predict(NEW), plain.predict(NEW))
    with pytest.raises(ValueError, match="costs"):
        KNeighborsClassifier(costs=pd.DataFrame(MATRIX, [*"cbA"], [*"cbA"])).fit(X, Y)


def test_equal_costs_change_nothing_even_in_a_level_vote():
    plain, model = (KNeighborsClassifier(4, costs=c).fit(X, Y) for c in (None, 3 - 3 * np.eye(3)))
    assert np.array_equal(model.predict(NEW), plain.predict(NEW))


def test_an_explanation_says_when_costs_changed_the_answer():
    model = KNeighborsClassifier(3, costs={"bad": 5})
    model.fit([[0], [1], [2], [9], [10], [11]], ["ok", "ok", "bad", "ok", "ok", "ok"])
    changed, same = model.explain([[1], [10]])
    assert changed.outcomes[0].costs == pytest.approx({"bad": 2 / 3, "ok": 5 / 3})
    assert changed.to_dict()["outcomes"][0]["settled_by"] == "costs"
    assert "predicted bad because of the costs, with 33%" in str(changed)
    assert "cost" not in str(same)


@pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")
@pytest.mark.parametrize(
    ("cv", "scoring"), [(3, None), (3, "recall_macro"), (model_selection.LeaveOneOut(), None)]
)
def test_a_grid_search_scores_with_the_costs(cv, scoring):
    grid = {"n_neighbors": [3, 8], "costs": [None, {"c": 7}, MATRIX]}
    ours, theirs = (
        kind(KNeighborsClassifier(), grid, cv=cv, scoring=scoring).fit(X[:70], Y[:70])
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    scores = theirs.cv_results_["mean_test_score"]
    assert len(set(scores)) > 2
    assert ours.cv_results_["mean_test_score"] == pytest.approx(scores)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"d": 2}, r"costs names \['d'\]"),
        ({"a": -1}, "not negative"),
        ([[0, 1], [1, 0]], "a row and a column for each"),
        (MATRIX * np.nan, "finite"),
        ("balanced", "'costs' parameter"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(costs=costs).fit(X, Y)


def test_several_outputs_are_refused():
    with pytest.raises(ValueError, match="one output"):
        KNeighborsClassifier(costs={"a": 2}).fit(X, np.c_[Y, Y])
