"""What goes silently wrong between a table and a model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin.auto import evaluate, honest_score
from tests.auto.tables import blobs, classifier, mixed, regressor, roles


@pytest.mark.parametrize("name", ["id", "sample", "编号"])
def test_an_id_in_label_order_is_left_out_and_names_the_rows(name):
    table, y = blobs(gap=1.2)
    with_id = table.with_columns(pl.int_range(501, 621).alias(name))
    honest = honest_score(classifier(), with_id, y).value
    assert honest == honest_score(classifier(), table, y).value
    assert honest_score(classifier(columns={name: "number"}), with_id, y).value > honest + 0.15

    model = classifier().fit(with_id, y)
    assert (model.id_column_, roles(model)[name]) == (name, "id")
    (explanation,) = model.explain(with_id[7])
    assert explanation.id == 508
    assert all(near.id == 501 + near.row for near in explanation.neighbors)


def test_markers_among_numbers_are_missing_values():
    table, y = blobs()
    typed, holed = table["width"].cast(pl.String), table["width"].clone().scatter([3, 9, 70], None)
    typed = table.with_columns(typed.scatter([3, 9, 70], ["?", "", "NA"]))
    model = classifier().fit(typed, y)
    assert (model.columns_[1].role, model.columns_[1].n_missing) == ("number", 3)
    expected = classifier().fit(table.with_columns(holed), y).predict_proba(table)
    assert np.array_equal(model.predict_proba(table), expected)


def test_a_stray_word_among_numbers_is_named():
    table, y = blobs()
    typed = table.with_columns(table["width"].cast(pl.String).scatter(17, "1o.5"))
    with pytest.raises(ValueError, match=r"Row 17, column 'width': '1o\.5'"):
        classifier().fit(typed, y)


def test_labels_and_categories_stay_as_typed():
    spellings = ["NA", "007", "7", "1.10", "1.1", "yes"]
    table = pl.DataFrame({"code": spellings * 5})
    model = classifier().fit(table, spellings * 5)
    assert model.predict(table[:6]).tolist() == spellings
    assert model.training_rows_["code"].to_list() == spellings * 5


def test_a_late_decimal_is_not_rounded():
    table = pl.DataFrame({"mass": [str(i % 50) for i in range(30_000)] + ["1.5"]})
    model = regressor(n_neighbors=1).fit(table, np.r_[np.zeros(30_000), 9])
    assert model.predict(pl.DataFrame({"mass": [1.5, 1, 2]})).tolist() == [9, 0, 0]


def people():
    """Eight rows each of 40 people, who can be recognised, and whose labels are chance."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(40), 8)
    rows = random.normal(size=(40, 4))[person] + random.normal(0, 0.05, (320, 4))
    return pl.DataFrame(rows).with_columns(person_id=person), person % 2


def test_groups_are_kept_apart_in_the_search_and_in_the_score():
    table, y = people()
    assert "person_id" in classifier().fit(table, y).notes_[-1]

    grouped = honest_score(classifier(), table, y, "person_id")
    assert grouped.value < 0.8  # split, they score 1
    assert grouped.interval[1] - grouped.interval[0] > 0.2  # 40 people's worth, not 320 rows'
    person = table["person_id"].to_numpy()
    assert all(person[m.row] not in person[m.neighbors] for m in grouped.mistakes)
    for cv in (None, "loo", 3, 0.25):
        model = classifier(cv=cv).fit(table, y, groups=person)
        assert all(curve.mean[0] < 0.85 for curve in model.tuning_.curves)


def test_copied_rows_do_not_give_each_other_away():
    table, y = blobs(gap=0)
    table, y = pl.concat([table] * 2), np.r_[y, y]
    assert honest_score(classifier(), table, y).value < 0.65
    assert "120 rows are copies" in classifier().fit(table, y).notes_[0]


def test_a_column_that_restates_the_target_is_pointed_out():
    table, y = blobs()
    model = classifier().fit(table.with_columns(code=np.where(y == "big", 4, 2)), y)
    assert len(model.notes_) == 1
    assert "'code'" in model.notes_[0]
    assert classifier().fit(table, y).notes_ == []


@pytest.mark.parametrize("cv", [None, 2, 0.3])
def test_a_table_sorted_by_class_is_shuffled_and_stratified(cv):
    y = np.repeat(np.arange(10), 5)
    X = (y + np.random.default_rng(0).normal(0, 0.01, 50))[:, None]
    assert classifier(cv=cv).fit(X, y).tuning_.best_curve.mean[0] == 1
    assert honest_score(classifier(cv=cv), X, y).value == 1


@pytest.mark.parametrize("cv", [None, 5])
def test_a_class_of_one_or_two_rows_is_named_and_does_not_pick_k(cv):
    table, y = blobs(gap=1)
    y[0], y[1:3] = "lone", "pair"
    model = classifier(scaling=None, cv=cv).fit(table, y)
    assert "'lone' (1 row) and 'pair' (2 rows)" in model.notes_[0]
    assert all(np.isfinite(curve.losses).all() for curve in model.tuning_.curves)
    assert model.best_params_["n_neighbors"] > 5
    by_class = {own.label: own for own in honest_score(classifier(cv=cv), table, y).per_class}
    assert (by_class["lone"].n_rows, by_class["lone"].recall) == (1, 0)


@pytest.fixture(scope="module")
def fitted():
    table, y, _ = mixed()
    return classifier(scaling=None).fit(table, y), mixed(seed=1)[0]


def test_columns_may_be_reordered_or_added_at_predict_time(fitted):
    model, queries = fitted
    changed = queries.select(reversed(queries.columns)).with_columns(extra=pl.lit([1, 2]))
    assert np.array_equal(model.predict_proba(changed), model.predict_proba(queries))


def test_an_unseen_category_leaves_the_other_columns_to_decide(fitted):
    model, queries = fitted
    unseen = queries[:2].with_columns(colour=pl.lit("mauve"), town=pl.lit("Atlantis"))
    assert model.predict(unseen.with_columns(size=np.array([-2.5, 2.5]))).tolist() == [
        "low",
        "high",
    ]


def test_a_missing_column_is_named(fitted):
    model, queries = fitted
    with pytest.raises(ValueError, match="lacks the column 'colour'"):
        model.predict(queries.drop("colour"))


@pytest.mark.parametrize("scaling", ["standard", "robust", "weighted", "projected"])
@pytest.mark.parametrize("column", ["length", "width"])
def test_a_value_a_thousand_times_too_large_is_far(scaling, column):
    model, queries = classifier(scaling=scaling).fit(*blobs()), blobs(seed=1)[0]
    wild = queries.with_columns(queries[column].clone().scatter(5, queries[5, column] * 1000))
    assert np.flatnonzero(model.assess(wild).far).tolist() == [5]


def test_an_empty_row_is_marked_and_warned_of():
    table, y = blobs()
    model = classifier().fit(table[10:], y[10:])
    queries = pd.DataFrame({"length": [10, None, None], "width": [10, None, 10]})
    assert model.assess(queries).empty.tolist() == [False, True, False]
    with pytest.warns(UserWarning, match="row 1: every cell that the model uses is empty"):
        assert model.predict_proba(queries)[1].tolist() == [60 / 110, 50 / 110]
    assert model.explain(queries)[1].prediction is None


def test_chinese_names_and_labels_stay_intact():
    table, y = blobs()
    table = table.rename({"length": "肿瘤大小", "width": "时间"})
    labels = pl.Series("诊断", np.where(y == "big", "恶性", "良性"))
    model = classifier().fit(table, labels)
    assert [own.label for own in evaluate(model, table, labels).per_class] == ["恶性", "良性"]
    text = str(model.explain(table[0]))
    assert all(word in text for word in ("肿瘤大小", "诊断", "良性"))


def test_labels_come_back_as_they_were_typed():
    table, y = blobs()
    typed = np.char.add(" ", y).astype(object)
    typed[0] = "SMALL"
    model = classifier(class_weight={" big": 1.5, " small": 1}).fit(table, typed)
    assert model.classes_.tolist() == [" big", " small"]
    assert np.mean(model.predict(table) == typed) > 0.9
    assert model.score(table, typed) == model.score(table, y) == evaluate(model, table, y).value


def test_evaluate_reads_a_target_as_fit_does():
    table, _, values = mixed()
    typed = [f"{value:.2f}".replace(".", ",") for value in values]
    model = regressor().fit(table, typed)
    assert evaluate(model, table, typed).value == evaluate(model, table, values.round(2)).value


def test_a_column_stays_matched_beside_text_that_does_not_help():
    random = np.random.default_rng(0)
    words = random.choice(list("abcdefghij"), (80, 6))
    table = pl.DataFrame({"shop": ["north", "south"] * 40, "note": list(map(" ".join, words))})
    model = regressor(columns={"shop": "match"}).fit(table, random.normal(size=80))
    queries = table[:2].with_columns(shop=pl.Series(["north", "west"]))
    assert model.assess(queries).empty.tolist() == [False, True]
    assert set(model.neighbors(queries[:1])["shop"]) == {"north"}
    assert not hasattr(model, "estimator_")


def test_a_note_on_a_column_outlasts_the_removal_of_a_row():
    table, y = blobs()
    model = classifier().fit(table.with_columns(leak=pl.Series(y)), y)
    assert any("gives the target away" in note for note in model.remove(0).notes_)


def test_evenly_spaced_durations_are_serial_numbers():
    table, y = blobs()
    elapsed = np.arange(120).astype("m8[ms]") * 60_000
    model = classifier().fit(table.with_columns(elapsed=elapsed), y)
    assert "role='id', reason='serial numbers" in repr(model.columns_[-1])
    assert model.explain(table[:1])[0].neighbors[0].id is not None
