"""Explanations of automatic models, and of the less usual plain ones."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from nearkin import (
    AutoKNeighborsClassifier,
    AutoKNeighborsRegressor,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
    load,
    save,
)


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    grams = rng.normal(3000, 500, 90).round(1)
    table = pl.DataFrame(
        {
            "编号": [f"P{i:03}" for i in range(90)],
            "grams": pl.Series(grams).scatter([5, 6], None),
            "noise": rng.random(90),
            "ward": rng.choice(["东", "西", "北"], 90),
            "seen": [datetime.date(2024, 1, int(day)) for day in rng.integers(1, 7, 90)],
        }
    )
    return table, pl.Series("体型", np.where(grams > 3000, "大", "小")), grams


def words(explanation):
    return " ".join(str(explanation).split())


@pytest.mark.parametrize("scaling", ["standard", "weighted", "projected"])
def test_an_automatic_model_explains_in_the_users_own_table(patients, scaling):
    table, labels, _ = patients
    model = AutoKNeighborsClassifier(5, scaling=scaling, p=2).fit(table[:80], labels[:80])
    explanations = model.explain(table[80:])
    assert [e.id for e in explanations] == table["编号"][80:].to_list()
    assert [e.prediction for e in explanations] == model.predict(table[80:]).tolist()
    for e, expected in zip(explanations, model.predict_proba(table[80:]), strict=True):
        shares = [sum(n.share for n in e.neighbors if n.label == c) for c in model.classes_]
        assert shares == pytest.approx(expected, abs=0.01)  # the probabilities are smoothed
        for neighbor in e.neighbors:
            row = table.row(neighbor.row, named=True)
            assert (neighbor.id, neighbor.label) == (row["编号"], labels[neighbor.row])
            assert [neighbor.values[c] for c in ("grams", "ward")] == [row["grams"], row["ward"]]
    assert "predicted 体型 = " in words(explanations[0])


def test_an_automatic_regression_and_its_odd_rows(patients):
    table, _, grams = patients
    model = AutoKNeighborsRegressor(4, scaling="weighted", p=1).fit(table, grams)
    queries = pl.concat([table[:1], table[:1].with_columns(pl.col("grams") * 1000), table.clear(1)])
    usual, slipped, empty = model.explain(queries)
    assert sum(n.share * n.adjusted for n in usual.neighbors) == pytest.approx(usual.prediction)
    assert (usual.unusualness.far, slipped.unusualness.strays) == (False, ("grams",))
    assert max(slipped.columns, key=lambda column: column.distance).name == "grams"
    assert (empty.prediction, empty.neighbors) == (None, ())
    assert "no prediction, because every cell" in words(empty)


def test_columns_that_offset_each_other_may_have_a_share_past_the_whole():
    along = np.linspace(-50, 50, 101)
    rows = np.c_[along, along + 1]
    params = {"VI": np.array([[1, -0.99], [-0.99, 1]])}
    model = KNeighborsClassifier(1, metric="mahalanobis", metric_params=params)
    (e,) = model.fit(rows, along > 0).explain([[53, 53]])
    assert [c.distance > 1 for c in e.columns] == [True, False]


@pytest.mark.parametrize("stored", [None, 6])
def test_precomputed_distances_explain_like_the_rows_behind_them(stored):
    rng = np.random.default_rng(0)
    rows, queries, labels = rng.random((150, 3)), [[0.5, 0.5, 0.5], [9, 9, 9]], np.arange(150) % 2

    def given(some):
        distances = cdist(some, rows)
        if stored is None:
            return distances
        columns = np.argsort(distances)[:, :stored]
        parts = np.take_along_axis(distances, columns, 1).ravel(), columns.ravel()
        return sparse.csr_array((*parts, np.arange(len(some) + 1) * stored), distances.shape)

    plain = KNeighborsClassifier(3).fit(rows, labels).explain(queries)
    model = KNeighborsClassifier(3, metric="precomputed").fit(given(rows), labels)
    for e, expected in zip(model.explain(given(queries)), plain, strict=True):
        assert [n.row for n in e.neighbors] == [n.row for n in expected.neighbors]
        assert e.unusualness.far == expected.unusualness.far
        assert e.unusualness.isolation == expected.unusualness.isolation
        assert e.columns == []
        assert "x0" not in str(e)


def test_a_radius_lists_some_rows_and_sums_up_the_others():
    rows, labels = np.arange(200.0)[:, None], np.arange(200) % 3
    model = RadiusNeighborsClassifier(60, weights="distance", outlier_label=9).fit(rows, labels)
    crowded, alone = model.explain([[100.25], [900]])
    assert len(crowded.neighbors) + crowded.rest.n_rows == 120
    shares = crowded.to_frame("pandas").groupby("label")["share"].sum()
    assert shares.tolist() == pytest.approx(model.predict_proba([[100.25]])[0])
    assert (alone.prediction, alone.unusualness.nearest) == (9, 701)
    assert "predicted 9, because no training row is within the radius" in words(alone)


@pytest.mark.parametrize("yes, no", [("是", "否"), ("Yes", "no"), (True, False)])
def test_yes_and_no_keep_their_words(yes, no, tmp_path):
    X = pl.DataFrame({"member": [yes, no, None, yes], "age": [20, 30, 40, 50]})
    save(AutoKNeighborsClassifier(1, scaling="standard").fit(X, list("abba")), tmp_path / "model")
    explanations = load(tmp_path / "model").explain(X)
    assert [why.values["member"] for why in explanations] == [yes, no, None, yes]
    assert [why.neighbors[0].values["member"] for why in explanations] == [yes, no, None, yes]


def test_a_model_with_just_k_rows_explains_each_by_the_others():
    model = KNeighborsClassifier(3).fit([[0], [1], [3]], ["a", "a", "b"])
    assert [[n.row for n in each.neighbors] for each in model.explain()] == [[1, 2], [0, 2], [1, 0]]
