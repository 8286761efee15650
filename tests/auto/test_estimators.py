"""scikit-learn's conventions, repeatability, explanations and bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.scalings import SCALINGS
from tests.auto.tables import blobs, classifier, mixed, regressor
from tests.storage.editing import reloaded

BOTH = [AutoKNeighborsClassifier, AutoKNeighborsRegressor]


@parametrize_with_checks([kind() for kind in BOTH])
def test_scikit_learn_checks(estimator, check):
    if "sample_weight_equivalence" in repr(check):
        pytest.skip("A repeat takes a place and a weight does not, so they agree only by chance.")
    check(estimator)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("kind", BOTH)
def test_row_order_and_threads_change_nothing(kind, grouped):
    table, labels, values = mixed()
    y, queries = labels if kind is AutoKNeighborsClassifier else values, mixed(seed=1)[0]
    groups, shuffled = ("town" if grouped else None), np.random.default_rng(0).permutation(150)
    first = kind(n_jobs=1).fit(table, y, groups)
    second = kind(n_jobs=2).fit(table[shuffled], y[shuffled], groups)
    assert first.summary() == second.summary()
    assert first.model_.domain.threshold == second.model_.domain.threshold
    assert np.array_equal(first.embed(queries), second.embed(queries))
    assert np.array_equal(first.predict(queries), second.predict(queries))


def test_column_order_changes_nothing():
    table, y, _ = mixed()
    first, second = (classifier(cv=3).fit(X, y) for X in (table, table[:, ::-1]))
    assert first.tuning_.best_curve.losses == pytest.approx(second.tuning_.best_curve.losses)


def test_the_seed_decides_the_folds():
    def losses(seed):
        return classifier(cv=3, random_state=seed).fit(*blobs(gap=1)).tuning_.curves[0].losses

    assert np.array_equal(losses(1), losses(np.random.RandomState(1)))
    assert not np.array_equal(losses(1), losses(2))


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_row_gets_the_same_bits_alone_and_in_a_batch(scaling):
    table, _, values = mixed()
    model, queries = regressor(scaling=scaling).fit(table, values), mixed(3000, seed=1)[0]
    points, predictions = model.embed(queries), model.predict(queries)
    for row in (0, 1234, 2999):
        assert np.array_equal(model.embed(queries[row])[0], points[row])
        assert model.predict(queries[row]) == predictions[row]
    assert (model.assess(table).nearest == 0).all()


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_units_do_not_matter(unit):
    table, _ = blobs()
    X, y = table.to_numpy(), table["length"].to_numpy() ** 2
    usual = AutoKNeighborsRegressor().fit(X, y).predict(X + 0.1)
    scaled = AutoKNeighborsRegressor().fit(X * [unit, 1], y * unit).predict((X + 0.1) * [unit, 1])
    assert scaled / unit == pytest.approx(usual, rel=1e-9)


def test_a_model_owns_its_data():
    table, y = blobs()
    X = np.asfortranarray(table.to_numpy())
    model = classifier().fit(X, y)
    before = model.predict_proba(table.to_numpy())
    X[:], y[:] = 0, "gone"
    assert np.array_equal(model.predict_proba(table.to_numpy()), before)
    assert model.training_rows_.rows() == table.rows()


@pytest.mark.parametrize("scaling", SCALINGS)
def test_explanations_are_in_the_tables_own_columns(scaling):
    table, y, _ = mixed()
    model, queries = classifier(scaling=scaling).fit(table, y), mixed(5, seed=1)[0]
    for explanation, proba in zip(
        model.explain(queries), model.predict_proba(queries), strict=True
    ):
        near = explanation.neighbors
        high = sum(one.share for one in near if one.label == "high")
        assert high + (explanation.rest.tallies[0].get("high", 0) if explanation.rest else 0) == (
            pytest.approx((proba[0] - 0.01 * np.mean(y == "high")) / 0.99)
        )
        assert list(near[0].names) == model.used_columns_
        assert near[0].id == table[near[0].row, "id"]
        assert near[0].cells[1:3].tolist() == list(table["count", "colour"].row(near[0].row))


@pytest.mark.parametrize("ids", [np.arange(120)[::-1], [f"第{i}号" for i in range(120)]])
def test_a_pandas_index_names_the_rows_and_survives_saving(ids):
    table, y = blobs()
    frame = table.to_pandas().set_axis(ids)
    model = reloaded(classifier().fit(frame, y))
    (explanation,) = model.explain(frame[3:4])
    assert (explanation.id, explanation.neighbors[0].id) == (ids[3], ids[3])
    assert np.array_equal(model.predict_proba(table.to_numpy()), model.predict_proba(frame))


def test_training_rows_are_explained_by_the_others():
    explanations = classifier().fit(*blobs()).explain()
    assert len(explanations) == 120
    assert all(near.row != each.row for each in explanations for near in each.neighbors)


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("y", [[0, 1], [1, 1, 1], [0, 1, 2], [0, 0, 1, 1]])
def test_the_smallest_tables_fit(kind, y):
    X = np.arange(len(y))[:, None] + 0.5
    assert min(y) <= kind().fit(X, y).predict([[0.7]])[0] <= max(y)


def test_labels_come_back_as_given():
    table, y = blobs(gap=9)
    for pair in ([True, False], [7, -1], [1, "1"], ["2024-01-01", "2025-01-01"]):
        labels = [pair[int(label == "big")] for label in y]
        predicted = classifier().fit(table, labels).predict(table).tolist()
        assert list(map(repr, predicted)) == list(map(repr, labels))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 0}, "'n_neighbors' parameter"),
        ({"n_neighbors": []}, "'n_neighbors' parameter"),
        ({"n_neighbors": 500}, "only 119 rows"),
        ({"weights": "nearest"}, "'weights' parameter"),
        ({"p": -1}, "'p' parameter"),
        ({"metric": "cosine"}, "p applies only"),
        ({"metric": "cosin", "p": None}, "cosin"),
        ({"metric": "precomputed", "p": None}, "precomputed"),
        ({"scaling": "z"}, "'scaling' parameter"),
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": 121}, "121 folds need as many rows"),
        ({"cv": [([0, 1], [1, 2])]}, "both sides"),
        ({"cv": [([0, 1], [120])]}, "does not fit 120 rows"),
        ({"n_jobs": 0}, "'n_jobs' parameter"),
    ],
)
def test_a_bad_parameter_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        classifier(**settings).fit(*blobs())


def test_bad_data_is_named():
    table, y = blobs()
    for X, labels, groups, message in [
        (table, y[1:], None, "X has 120 rows and y has 119"),
        (table, [None, *y[1:]], None, "missing value at row 0"),
        (table, np.c_[y, y], None, "y has 2 columns"),
        (table, table["width"], None, "continuous"),
        (table[:1], y[:1], None, "2 rows or more"),
        (table.with_columns(width=np.inf), y, None, "column 'width'.* not a finite number"),
        (pd.DataFrame(table.to_numpy(), columns=["a", "a"]), y, None, "2 columns named 'a'"),
        (pd.DataFrame(table.to_numpy(), columns=["a", "^b$"]), y, None, "name '.b.' for a pattern"),
        (table.lazy(), y, None, "lazy"),
        (sparse.csr_array(table.to_numpy()), y, None, "[Ss]parse"),
        (table, y, "person", "no column 'person'"),
        (table, y, [1, 2], "groups has 2 values"),
        (table, y, [1] * 120, "one group"),
        (table, y, pl.Series([1, 2, None] * 40), "every row needs a group"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            classifier().fit(X, labels, groups)


def test_an_unfitted_model_says_so():
    table, y = blobs()
    model = classifier()
    with pytest.raises(ValueError, match="y has 5"):
        model.fit(table, y[:5])
    for method in (model.predict, model.explain, model.embed):
        with pytest.raises(NotFittedError):
            method(table)
