"""The same data gives the same model, and nearly the same data nearly the same model."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, make_friedman1
from sklearn.ensemble import RandomForestRegressor

from nearkin import AutoKNeighborsClassifier
from nearkin.auto import honest_score
from nearkin.training import k_folds
from tests.auto.tables import classifier, mixed, problem_of, regressor, roles


def table_of(kind, n_rows=150):
    random = np.random.default_rng(0)
    if kind == "iris":
        X, y = load_iris(return_X_y=True)
        return pl.DataFrame(X), y
    if kind == "mixed":
        return mixed(n_rows)[:2]
    X = random.integers(0, 2, (n_rows, 12 if kind == "ticks" else 3))
    return pl.DataFrame(X), (X[:, 0] + X[:, 1] + random.random(n_rows) > 1.4) * 1


@pytest.mark.filterwarnings("ignore:.*in the training data")
@pytest.mark.parametrize("kind", ["iris", "mixed", "ticks", "coarse"])
def test_the_order_and_names_of_rows_and_columns_do_not_matter(kind):
    table, y = table_of(kind)
    rows = np.random.default_rng(0).permutation(len(y))
    names = {old: f"列{99 - i}" for i, old in enumerate(table.columns) if old != "id"}
    other = table.select(reversed(table.columns)).rename(names)
    first, second = (
        AutoKNeighborsClassifier().fit(*d) for d in ((table, y), (other[rows], y[rows]))
    )
    assert first.tuning_.to_dict() == second.tuning_.to_dict()
    assert np.array_equal(first.predict_proba(table[:30]), second.predict_proba(other[:30]))


def test_other_units_give_the_same_folds():
    table, y, _ = mixed()
    other = table.with_columns(pl.col("size") * 1.8 + 32, pl.col("count") / 7)
    assert np.array_equal(problem_of(table, y).order, problem_of(other, y).order)


def test_a_table_sorted_by_its_first_column_gives_the_same_model():
    random = np.random.default_rng(0)
    pay = np.sort(random.choice(np.arange(20_000, 200_000), 200, replace=False))
    table, y = pl.DataFrame({"pay": pay, "x": random.normal(size=200)}), pay > 90_000
    assert roles(classifier().fit(table, y))["pay"] == "number"
    sorted_, reversed_ = (honest_score(classifier(), table[::s], y[::s]) for s in (1, -1))
    assert sorted_.value == reversed_.value > 0.9


@pytest.mark.parametrize("kind", ["mixed", "ticks", "coarse"])
def test_one_row_less_moves_few_rows_to_another_fold(kind):
    table, y = table_of(kind, 600)
    table = table.fill_nan(None)

    def dealt(rows):
        splits = k_folds(problem_of(table[rows], y[rows]), 5)
        assert {len(split.test) for split in splits} <= {119, 120}
        return Counter(
            (f, *row) for f, s in enumerate(splits) for row in table[rows[s.test]].rows()
        )

    whole, fewer = dealt(np.arange(600)), [np.delete(np.arange(600), i) for i in range(9)]
    assert np.median([(dealt(rows) - whole).total() for rows in fewer]) <= 10


@pytest.mark.parametrize("scaling", ["trained", "stretched", "boosted"])
def test_one_row_less_moves_predictions_less_than_a_forests(scaling):
    X, y = make_friedman1(700, noise=1, random_state=0)
    X, y, queries = X[:500], y[:500], X[500:]

    def movement(model):
        whole = model.fit(X, y).predict(queries)
        fewer = [model.fit(np.delete(X, i, 0), np.delete(y, i)).predict(queries) for i in range(3)]
        return np.median(np.abs(fewer - whole))

    assert movement(regressor(scaling=scaling)) < movement(RandomForestRegressor(random_state=0))
