"""Tasks, and columns that are neither plain numbers nor plain categories."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin.auto import honest_score, infer_task
from nearkin.tables.cells import as_text
from nearkin.tables.clock import read_clocks
from tests.auto.tables import blobs, classifier, regressor, roles


def reloaded(model, tmp_path):
    nearkin.save(model, tmp_path / "m.nearkin")
    return nearkin.load(tmp_path / "m.nearkin")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("n_classes", "step"), [(12, 1), (26, 1), (80, 7)])
def test_numbered_classes_are_classes(n_classes, step, seed):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(n_classes), 8)
    X = np.c_[rng.normal(0, 2, (n_classes, 3))[y], np.zeros((len(y), 5))]
    table = pl.DataFrame(X + rng.normal(size=X.shape)).with_row_index("id")
    assert infer_task(step * y, table).kind == "classification"


@pytest.mark.parametrize("seed", range(5))
def test_ages_counts_and_sums_are_quantities(seed):
    rng = np.random.default_rng(seed)
    X, coarse = rng.normal(size=(600, 3)), rng.integers(0, 8, (600, 2))
    ages, counts = rng.integers(18, 70, 600), rng.poisson(np.exp(1.3 + 0.45 * X[:, 0]))
    for y, table in (
        (ages, X),
        (ages, X + ages[:, None] / 10),
        (ages, X + (ages[:, None] - 44) ** 2 / 50),
        (np.repeat(ages[:100], 6), np.repeat(X[:100], 6, axis=0)),
        (counts, X),
        (coarse @ [3, 7], coarse),
    ):
        assert infer_task(y, table).kind == "regression"


def test_a_dozen_classes_of_like_sizes_stay_classes_though_numbered_in_order():
    y = np.repeat(np.arange(12), 30)
    X = np.random.default_rng(0).normal(size=(360, 2)) + y[:, None]
    assert infer_task(y, X).kind == "classification"


def test_times_of_day_in_any_spelling():
    typed = ["15:34", "3:34 PM", "下午3:34", "15时34分", "15：34:00", "12:05 a.m.", "24:00", "?"]
    expected = [datetime.time(15, 34)] * 5 + [datetime.time(0, 5), datetime.time(0), None]
    assert read_clocks(pl.Series(typed)).to_list() == expected
    for wrong in ("25:00", "13:00 pm", "noon"):
        with pytest.raises(ValueError, match="is not a time of day"):
            read_clocks(pl.Series(["9:00", wrong]))


def test_a_time_of_day_is_measured_whether_text_or_typed(tmp_path):
    minutes = np.random.default_rng(0).permutation(1440)[:150]
    times, y = [datetime.time(*divmod(m, 60)) for m in minutes], abs(minutes - 720) > 480
    text = pl.DataFrame({"at": [f"{time:%H:%M}" for time in times], "x": minutes % 2})
    model = reloaded(classifier(scaling="weighted").fit(text, y), tmp_path)
    assert roles(model)["at"] == "clock"
    assert honest_score(model, text, y).value > 0.95
    typed = text.with_columns(at=pl.Series(times))
    assert np.array_equal(model.embed(typed), model.embed(text))
    assert np.array_equal(
        classifier(scaling="weighted").fit(typed, y).embed(text), model.embed(text)
    )
    assert f"{times[0]:%H:%M}" in str(model.explain(text[:1])[0])


def test_a_bare_time_from_a_spreadsheet_is_no_date():
    minutes = np.arange(0, 1440, 36)
    for day, role in (("1899-12-31", "clock"), ("1900-01-01", "clock"), ("2024-05-06", "date")):
        stamps = pl.Series("at", np.datetime64(day, "us") + minutes.astype("m8[m]"))
        for cells in (stamps, as_text(stamps)):
            assert roles(regressor().fit(cells.to_frame(), minutes)) == {"at": role}


def test_ordered_categories_are_measured_as_their_ranks(tmp_path):
    rng = np.random.default_rng(0)
    words, ranks = list(rng.permutation(list("abcdefghijklmnopqrst"))), rng.integers(0, 19, 60)
    grades = pd.DataFrame({"g": pd.Categorical.from_codes(ranks, words, ordered=True)})
    expected = regressor().fit(pl.DataFrame({"g": ranks}), ranks).assess([[19], [4], [None]])
    for X in (grades, pl.DataFrame({"g": pl.Series(list(grades["g"]), dtype=pl.Enum(words))})):
        found = reloaded(regressor().fit(X, ranks), tmp_path).assess(
            [[words[19]], [words[4]], ["z"]]
        )
        assert found.predictions[:2].tolist() == expected.predictions[:2].tolist()
        assert found.warnings.tolist() == ["", "", "unseen value 'z' in 'g'"]
    assert roles(regressor(columns={"g": "category"}).fit(grades, ranks)) == {"g": "category"}


@pytest.mark.parametrize("given", [None, {"tags": "ignore"}])
def test_a_column_of_lists_is_set_aside(given):
    table, y = blobs(40)
    lists = [["u"] * (i % 3) for i in range(40)]
    frame = pd.DataFrame(table.to_dict(as_series=False))
    for X in (frame.assign(tags=[None, *lists[1:]]), table.with_columns(tags=pl.Series(lists))):
        model = classifier(columns=given).fit(X, y)
        assert roles(model)["tags"] == "ignore"
        assert np.array_equal(model.embed(X), classifier().fit(table, y).embed(table))
        with pytest.raises(ValueError, match="not one plain value per cell"):
            classifier(columns={"tags": "id"}).fit(X, y)


def test_masked_cells_are_missing():
    table, y = blobs(40)
    hidden = np.zeros((40, 2), bool)
    hidden[:10, 0] = True
    X, gaps = (np.where(hidden, filler, table.to_numpy()) for filler in (-999, np.nan))
    X = np.ma.array(X, mask=hidden)
    assert np.array_equal(classifier().fit(X, y).embed(X), classifier().fit(gaps, y).embed(gaps))
    plain = nearkin.KNeighborsRegressor().fit(X.data, range(40))
    for call in (lambda: plain.predict(X), lambda: plain.fit(X, range(40))):
        with pytest.raises(ValueError, match="NaN at row 0, column 0"):
            call()
    for model in (plain, classifier()):
        with pytest.raises(ValueError, match="missing value at row 0"):
            model.fit(X.data, np.ma.array(np.arange(40) % 2, mask=hidden[:, 0]))


def test_numbered_columns_are_found_by_their_numbers():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)))
    model = regressor().fit(frame[[0, 1]], frame[0])
    assert np.array_equal(model.embed(frame[[1, 2, 0]]), model.embed(frame[[0, 1]].to_numpy()))
    for columns in ([2, 0], [2, 3]):
        with pytest.raises(ValueError, match=r"lacks the column.*'1'"):
            model.predict(frame[columns])


def test_score_takes_the_labels_that_fit_takes():
    table, _ = blobs(60)
    length = pd.Series(table["length"].to_numpy())
    for y in (pd.cut(length, 3), (length > 12).astype(int).astype(object)):
        model = classifier().fit(table, y)
        assert model.score(table, y) == np.mean(model.predict(table) == np.asarray(y)) > 0.8


def test_a_marker_among_text_labels_is_noted():
    table, y = blobs(40)
    notes = classifier().fit(table, ["?"] * 4 + ["none"] * 4 + y[8:].tolist()).notes_
    assert "The label '?' (4 rows) counts as a class" in " ".join(notes)
    assert "'none'" not in str(notes)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("who", "Secret Person{}"), ("user_id", "secret{}@example.com"), ("身份证号", "Secret{}X")],
)
def test_a_column_that_may_identify_people_is_kept_only_on_request(name, pattern):
    table, y = blobs(40)
    table = table.with_columns(pl.Series(name, [pattern.format(i) for i in range(40)]))
    model = classifier().fit(table, y)
    assert b"ecret" not in pickle.dumps(model) + str(model.explain(table[:1])[0]).encode()
    asked = classifier(columns={name: "id"}).fit(table, y)
    assert asked.training_rows_[name].equals(table[name])


def test_notes_quote_no_cell_of_a_column_that_is_left_out():
    table, y = blobs(100)
    names = ["Secret"] * 6 + ["SECRET"] + [f"name {i}" for i in range(93)]
    model = classifier().fit(table.with_columns(who=pl.Series(names)), y)
    assert "who" not in model.used_columns_
    assert "secret" not in str(model.summary()).lower()
