"""Signed effects, against Shapley values that are summed over every set of columns."""

import pickle
from itertools import product
from math import factorial

import numpy as np
import polars as pl
import pytest

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor, KNeighborsRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(500, 4))
VALUES = 3 * X[:, 0] - 2 * X[:, 1] * (X[:, 2] > 0) + 0.2 * RANDOM.normal(size=500)


def shapley(answer, row):
    sets = [np.array(mask) for mask in product([False, True], repeat=4)]
    worth = {tuple(mask): answer(np.where(mask, row, X)).mean() for mask in sets}
    values = np.zeros(4)
    for mask, j in product(sets, range(4)):
        if not mask[j]:
            weight = factorial(mask.sum()) * factorial(3 - mask.sum()) / 24
            values[j] += weight * (worth[tuple(mask | (np.arange(4) == j))] - worth[tuple(mask)])
    return values


@pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")
@pytest.mark.parametrize("kind", ["plain", "regressor", "classifier"])
def test_effects_add_up_and_are_near_the_shapley_values(kind):
    model = {
        "plain": lambda: KNeighborsRegressor(8).fit(X, VALUES),
        "regressor": lambda: AutoKNeighborsRegressor().fit(X, VALUES),
        "classifier": lambda: AutoKNeighborsClassifier().fit(X, VALUES > 1),
    }[kind]()
    rows, found, expected = np.random.default_rng(1).normal(size=(6, 4)), [], []
    for row, why in zip(rows, model.explain(rows), strict=True):
        answer, usual = model.predict, VALUES.mean()
        if kind == "classifier":
            column = int(why.prediction)
            usual = np.mean((VALUES > 1) == why.prediction)

            def answer(rows, column=column):
                return model.predict_proba(rows)[:, column]

        assert why.usual == pytest.approx(usual)
        assert why.usual + sum(why.effects.values()) == pytest.approx(answer(row[None])[0])
        found += [why.effects[f"x{j}"] for j in range(4)]
        expected += shapley(answer, row).tolist()
    assert np.corrcoef(found, expected)[0, 1] > 0.97


@pytest.fixture(scope="module")
def staff():
    table = pl.DataFrame({"overtime": np.where(X[:, 0] > 0.5, "<i>", "never"), "age": X[:, 1]})
    return table, np.where((X[:, 0] > 0.5) & (X[:, 2] > -1), "left", "stayed")


def test_the_reason_names_the_value_and_the_direction(staff):
    model = AutoKNeighborsClassifier(40).fit(*staff)
    found = model.explain({"overtime": "<i>", "age": 0.1})
    assert found.reasons(1).item().startswith("overtime = <i>: +")
    assert "Usual probability of left" in str(found) and "35 more neighbours" in str(found)
    page = found.to_html()
    assert page.count("<tr>") == 42 and "<i>" not in page
    copy = pickle.dumps(found[0])
    assert pickle.loads(copy).effects == found[0].effects and len(copy) < 30_000


def test_effects_do_not_depend_on_the_order_of_the_rows(staff):
    (table, y), row = staff, {"overtime": "never", "age": 1.0}
    first, second = (
        AutoKNeighborsClassifier().fit(*rows).explain(row)[0].effects
        for rows in ((table, y), (table.reverse(), y[::-1]))
    )
    assert first == second


def test_a_training_row_has_no_vote_in_its_own_effects():
    model = KNeighborsRegressor(1).fit(X[:60], VALUES[:60])
    for why, answer in zip(model.explain(), model.predict(None), strict=True):
        assert why.usual + sum(why.effects.values()) == pytest.approx(answer)


def test_values_that_differ_in_late_digits_are_printed_with_them():
    model = KNeighborsRegressor(2).fit([[0], [1], [9]], [1013.21, 1013.25, 1014.0])
    assert "predicted 1013.23" in str(model.explain([[0.5]]))
