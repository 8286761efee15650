"""The decision about each column and about the task, and the user's overrides."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nearkin.auto import infer_task
from nearkin.columns import as_frame, type_table
from tests.auto.tables import blobs, classifier, mixed, regressor, roles

N = 60
ROWS = np.arange(N)
SHUFFLED = np.random.default_rng(0).permutation(N)
MEASURED = np.random.default_rng(1).normal(size=N)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("mass", MEASURED, "number"),
        ("mass", [f"{value:.3f}" if i % 9 else "?" for i, value in enumerate(MEASURED)], "number"),
        ("mass", [Decimal(i) / 7 for i in SHUFFLED.tolist()], "number"),
        ("income", np.random.default_rng(2).integers(20_000, 900_000, N), "number"),
        ("rooms", ROWS % 5, "number"),
        ("year", 1950 + ROWS, "number"),
        ("humidity", ROWS % 40, "number"),
        ("wait", ROWS.astype("m8[m]") % np.timedelta64(7, "m"), "number"),
        ("sold", ROWS % 2 == 0, "boolean"),
        ("sold", ["yes", "No", None] * 20, "boolean"),
        ("sold", ["是", "否"] * 30, "boolean"),
        ("when", np.datetime64("2020-01-01") + SHUFFLED, "date"),
        ("when", [f"2024-03-{i % 28 + 1:02}" for i in ROWS], "date"),
        ("when", pd.date_range("2024-01-01", periods=N, tz="Asia/Shanghai"), "date"),
        ("colour", ["red", "green", None] * 20, "category"),
        ("agent", ["007", "008", "009"] * 20, "category"),
        ("grade", pd.Categorical(ROWS % 4), "category"),
        ("grade", pd.Categorical(ROWS % 4, ordered=True), "number"),
        ("shop_id", ROWS % 4, "category"),
        ("ticked", ["x", None, None] * 20, "category"),
        ("ticked", [1, np.nan, np.nan] * 20, "category"),
        ("sample", ROWS + 1, "id"),
        ("sample", 1000 + 10 * SHUFFLED, "id"),
        ("sample", (ROWS + 1).astype(float), "id"),
        ("PassengerId", SHUFFLED**2, "id"),
        ("学号", SHUFFLED**2, "id"),
        ("Unnamed: 0", SHUFFLED**2, "ignore"),
        ("Unnamed: 0", [f"P-{i}" for i in ROWS], "id"),
        ("Id", ROWS // 2, "id"),
        ("card", 2**60 + SHUFFLED, "id"),
        ("name", [f"P-{i}" for i in ROWS], "id"),
        ("remark", [f"the parcel came {i} days late" for i in ROWS], "text"),
        ("备注", [f"这个包裹晚到了{i}天，客户很不满意" for i in ROWS], "text"),
        ("unit", ["cm"] * N, "constant"),
        ("unit", [1.5] * (N - 1) + [None], "constant"),
        ("nothing", [None] * N, "constant"),
    ],
)
def test_role_of_a_column(name, cells, role):
    frame = as_frame(pd.DataFrame({"other": MEASURED, name: cells}))
    decided = type_table(frame, {}).columns.all[1]
    assert (decided.role, bool(decided.reason)) == (role, True)


def test_columns_set_aside_have_no_effect_and_need_not_come_back():
    table, y = blobs(gap=1)
    extras = {"id": range(120), "unit": ["cm"] * 120}
    extras["remark"] = [f"this is remark number {i}" for i in range(120)]
    model, queries = classifier().fit(table.hstack(pl.DataFrame(extras)), y), blobs(seed=1)[0]
    assert model.used_columns_ == ["length", "width"]
    expected = classifier().fit(table, y).predict_proba(queries)
    assert np.array_equal(model.predict_proba(queries), expected)


def test_each_decision_can_be_overridden():
    table, y, _ = mixed()
    table = table.with_columns(serial=pl.int_range(150))
    told = {"serial": "number", "count": "category", "size": "ignore", "town": "id"}
    model = classifier(columns=told).fit(table, y)
    assert told.items() <= roles(model).items()
    assert model.id_column_ == "town"
    assert model.used_columns_ == ["count", "colour", "sold", "day", "serial"]


def test_an_array_is_overridden_by_position():
    table, y = blobs()
    assert classifier(columns={1: "ignore"}).fit(table.to_numpy(), y).used_columns_ == ["x0"]


def test_a_lone_column_of_serial_numbers_is_used():
    model = regressor().fit(ROWS[:, None], 2.0 * ROWS)
    assert model.predict([[30]]) == pytest.approx(60)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"lenght": "number"}, "no column 'lenght'"),
        ({"size": "numeric"}, "'columns' parameter"),
        ({"colour": "number"}, "column 'colour'.* is not a number"),
        (dict.fromkeys(["size", "count", "colour", "town", "sold", "day"], "ignore"), "No column"),
    ],
)
def test_a_bad_override_is_named(columns, message):
    table, y, _ = mixed()
    with pytest.raises(ValueError, match=message):
        classifier(columns=columns).fit(table, y)


def test_every_kind_of_frame_gives_the_same_model():
    table, y, _ = mixed()
    # The names that an array gets: they decide the order in which the rows are summed.
    table.columns = [f"x{i}" for i in range(table.width)]
    expected = classifier().fit(table, y).predict_proba(table)
    frames = [table.to_pandas(), table.to_pandas().convert_dtypes(), pa.table(table)]
    frames += [table.fill_nan(None).cast(pl.String), np.array(table.rows(), object), table.rows()]
    for frame in frames:
        assert np.array_equal(classifier().fit(frame, y).predict_proba(frame), expected)


def test_the_day_of_the_week_is_found_in_a_date():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(int(i)) for i in SHUFFLED * 5]
    days += [day + datetime.timedelta(702) for day in days]
    table, y = pl.DataFrame({"day": days}), [day.weekday() >= 5 for day in days]
    later = pl.DataFrame({"day": [datetime.date(2021, 3, day) for day in range(1, 8)]})
    model = classifier(scaling=None).fit(table, y)
    assert model.predict(later).tolist() == [False] * 5 + [True] * 2


def test_being_missing_can_be_what_tells():
    y = ROWS % 2
    table = pl.DataFrame({"test": np.where(y, np.nan, MEASURED.round()), "other": SHUFFLED / 7})
    model = classifier(scaling=None).fit(table, y)
    assert model.predict(pl.DataFrame({"test": [None, 0], "other": [4, 4]})).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (["a", "b", "c"], "classification"),
        ([True, False, True], "classification"),
        ([0.5, 1.5, 0.5], "classification"),
        (ROWS % 7, "classification"),
        (["007", "008", "009"], "classification"),
        (["1.10", "1.20", "2.10"] * 10, "classification"),
        (pd.Series(ROWS, dtype="category"), "classification"),
        (ROWS, "regression"),
        (ROWS % 10 / 2, "regression"),
        ([str(value) for value in MEASURED], "regression"),
    ],
)
def test_task_of_a_target(y, kind):
    assert infer_task(y).kind == kind
