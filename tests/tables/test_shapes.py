"""Columns as people type them: units, placeholders, date spellings, and codes that stay codes."""

import warnings
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nearkin
from nearkin.tables import CellError, detect, parse
from nearkin.tables.shapes import without_missing

SEEDED = settings(derandomize=True, deadline=None, max_examples=60)
ROWS = range(40)
SIZES = [30 + 7 * i + (i // 9) ** 4 for i in ROWS]
DAYS = [date(2021, 1, 13) + timedelta(days=23 * i) for i in ROWS]


def values(cells, name="x"):
    column = pl.Series(name, cells)
    return parse(column, detect(column)).to_list()


def fitted(cells, name="x", **roles):
    X = pl.DataFrame({name: cells, "other": np.sin(np.arange(len(cells)))})
    model = nearkin.AutoKNeighborsRegressor(n_neighbors=1, scaling="standard", p=2, columns=roles)
    return model.fit(X, np.arange(len(cells)) / 2)


def every(n, cells, others):
    """The cells, with every n-th one taken from the others."""
    return [b if i % n == 0 else a for i, (a, b) in enumerate(zip(cells, others, strict=True))]


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        *[("{}平米", "平米"), ("建筑面积{}㎡", "㎡"), ("{} bhp", "bhp"), ("{}万", "万")],
        *[("{} m2", "m2"), ("{} mg/100g", "mg/100g"), ("{}℃", "℃"), ("{}元/平", "元/平")],
        *[("${}", "$"), ("RMB {}", "RMB"), ("€{}M", "€M"), ("{}", None), ("{}%", None)],
    ],
)
def test_a_column_knows_its_unit(form, unit):
    model = fitted(list(map(form.format, SIZES)))
    assert (model.columns_[0].role, model.columns_[0].unit) == ("number", unit)
    scale = 100 if "%" in form else 1
    assert model.training_rows_["x"].to_list() == [size / scale for size in SIZES]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["8500万", "1.1亿", "9000万"], [8500, 11000, 9000]),
        (["1.2万", "9500", "3万", "80"], [12000, 9500, 30000, 80]),
        (["950", "1.2k", "3M", "4k"], [950, 1200, 3e6, 4000]),
        (["335万", "420", "510万"], [335, 420, 510]),
        (["1.5 kg", "500 g", "2 KG", "3", "4 kg"], [1.5, 0.5, 2, 3, 4]),
        (["€1.5m", "€500k", "€2M", "€3m", "€1b"], [1.5, 0.5, 2, 3, 1000]),
        (["100k", "1.2m", "1.5M", "200k"], [100, 1200, 1500, 200]),
        ([f"{n}万" for n in range(100, 140)] + ["1200"], [*range(100, 140), 1200]),
        (["6.3w", "8494", "1.1w", "12"], [63000, 8494, 11000, 12]),
        (["7125元/月", "2.0万/月", "8000元/月"], [7125, 20000, 8000]),
        (["89㎡", "90平米", "91平方米"], [89, 90, 91]),
        ([f"{n}万" for n in range(1, 40)] + ["999999"], [*range(1, 40), 999999]),
        (["1 year", "2 years", "5 years"], [1, 2, 5]),
        (["76.5㎡", "80m²", "91.2 m2"], [76.5, 80, 91.2]),
        (["-5℃", "3.5℃", "−2℃"], [-5, 3.5, -2]),
        (["1.234,5 km", "2,5 km"], [1234.5, 2.5]),
    ],
)
def test_multipliers_and_spellings_of_one_unit_give_one_scale(cells, expected):
    assert values(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n}{letter}" for n in range(1, 20) for letter in "AB"],
        [f"{n}{sex}" for n in range(20, 60) for sex in "MF"],
        [f"{n} {unit}" for n in range(1, 30) for unit in ("l", "ML")],
        [cell for n in range(100, 299) for cell in (str(n), f"A{n}")],
        [*map(str, range(1, 23)), "X", "Y"] * 4,
        ["red", "green"] * 50 + list(map(str, range(14))),
    ],
)
def test_letters_that_tell_cells_apart_are_no_unit_and_no_placeholder(cells):
    assert values(cells) == cells


@pytest.mark.parametrize("form", ["{}m", "V{}", "under {}", "{} or more"])
def test_text_on_a_few_cells_is_no_unit(form):
    with pytest.raises(CellError, match="is not a number"):
        values([*map(str, range(100, 200)), *map(form.format, (1, 2, 3))])


def test_a_note_says_how_bare_numbers_were_read_beside_a_multiplier():
    multiplied = [f"{size}万" for size in SIZES]
    assert "no unit to be in '万'" in fitted(every(9, multiplied, list(map(str, SIZES)))).notes_[0]
    assert "multiplied the numbers" in fitted(every(9, multiplied, ["95000"] * 40)).notes_[0]


def test_a_frame_takes_commas_beside_a_unit_for_thousands():
    model = fitted([f"{size * 211:,}元/平" for size in SIZES])
    assert model.training_rows_["x"].to_list() == [size * 211 for size in SIZES]


def test_new_rows_may_have_the_unit_or_a_multiple_or_none_but_no_other(tmp_path):
    nearkin.save(fitted([f"{size}0万元" for size in SIZES]), tmp_path / "m")
    model = nearkin.load(tmp_path / "m")
    for cell in ("1010万元", "1010", 1010, "0.101亿元", "0.101亿", "10100000 元"):
        assert model.predict({"x": cell, "other": np.sin(10)}) == [5]
    with pytest.raises(ValueError, match="'1000万美元' is not a number in '万元'"):
        model.predict({"x": "1000万美元", "other": 0})


@pytest.mark.parametrize(("one", "other"), [("{} kg", "{} lb"), ("${}", "€{}"), ("{}m²", "{}km²")])
def test_two_units_are_both_named(one, other):
    usual, rare = (list(map(form.format, SIZES)) for form in (one, other))
    names = [form.format("").strip() for form in (one, other)]
    model = fitted(every(3, usual, rare))
    assert model.columns_[0].role != "number" and all(name in model.notes_[0] for name in names)
    with pytest.raises(CellError) as error:
        fitted(every(40, usual, rare))
    assert all(name in str(error.value) for name in names)


def test_a_target_keeps_its_unit():
    X, y = pd.DataFrame({"size": SIZES}), pd.Series([f"{2 * size}万" for size in SIZES], name="价")
    assert nearkin.auto.infer_task(y, X).kind == "regression"
    model = nearkin.AutoKNeighborsRegressor(n_neighbors=1).fit(X, y)
    assert model.predict(X[:2]).tolist() == [60, 74]
    assert model.score(X, y) == 1
    assert "predicted 价 = 60 万" in repr(model.explain(X[:1]))
    with pytest.raises(ValueError, match="'60元/平' is not a number in '万'"):
        model.partial_fit(X[:1], ["60元/平"])


@pytest.mark.parametrize("n", [2, 7, 40])
def test_placeholders_are_missing_in_training_and_after(n):
    model = fitted(every(n, list(map(str, SIZES)), ["暂无数据"] * 40))
    assert model.training_rows_["x"].to_list() == every(n, SIZES, [None] * 40)
    assert f"read '暂无数据' as missing ({len(ROWS[::n])} cell" in model.notes_[0]
    with warnings.catch_warnings(action="ignore"):
        answers = [model.predict({"x": cell, "other": 0.0}) for cell in ("暂无数据", None)]
    assert answers[0] == answers[1]
    with pytest.raises(ValueError, match="'many' is not a number"):
        model.predict({"x": "many", "other": 0.0})


@pytest.mark.parametrize("cell", ["90 - 100", "1O", "about 4", "x"])
def test_a_stray_value_or_a_second_header_is_refused_unless_the_role_is_given(cell):
    cells = every(40, list(map(str, SIZES)), [cell] * 40)
    with pytest.raises(CellError, match=f"Row 0, column 'x': '{cell}' is not a number"):
        fitted(cells)
    assert fitted(cells, x="number").training_rows_["x"].to_list() == [None, *SIZES[1:]]


@pytest.mark.parametrize(
    ("cells", "role", "expected"),
    [
        (every(4, list(map(str, SIZES)), ["<5"] * 40), "number", every(4, SIZES, [None] * 40)),
        (["1", "2", "3", "n.k."] * 10, "number", [1, 2, 3, None] * 10),
        (["1室", "2室", "3室", "4室"] * 10, "number", [1, 2, 3, 4] * 10),
        ([f"{size:05}" for size in SIZES], "number", SIZES),
        (
            ["2021-01-01", "2021-02-01", "2021-03-01", "2021-13-01"] * 10,
            "date",
            [datetime(2021, 1, 1), datetime(2021, 2, 1), datetime(2021, 3, 1), None] * 10,
        ),
    ],
)
def test_digits_that_stay_text_get_a_note_whose_advice_works(cells, role, expected):
    model = fitted(cells)
    assert model.columns_[0].role in ("category", "id")
    assert any("'x' was read as text" in note and f"--{role}" in note for note in model.notes_)
    assert fitted(cells, x=role).training_rows_["x"].to_list() == expected


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (every(9, SIZES, [888888] * 40), ["888888"]),
        (every(9, [1, 2, 3, 4] * 10, [98, 99] * 20), ["98", "99"]),
        (every(9, [size * 50.5 for size in SIZES], [-999.0] * 40), ["-999"]),
        (list(range(60, 100)), []),
        (every(9, SIZES, [123456] * 40), []),
    ],
)
def test_a_number_that_looks_like_a_code_for_no_value_is_named(cells, codes):
    notes = [note for note in fitted(cells, x="number").notes_ if "--missing" in note]
    assert [note.split()[3] for note in notes] == codes


def quarter(day):
    return (day.month + 2) // 3


def month_of(day):
    return day.replace(day=1)


def quarter_of(day):
    return day.replace(month=3 * quarter(day) - 2, day=1)


#: Ways to spell a day, each with the day that the spelling stands for.
DATE_SPELLINGS = [
    *(
        (f"{{:{form}}}".format, lambda day: day)
        for form in (
            *("%Y%m%d", "%Y%m%dT000000", "%Y%m%d000000", "%a %b %d 00:00:00 EDT %Y"),
            *("%d%b%Y", "%A, %B %d, %Y", "%a, %d %b %Y 00:00:00 GMT", "%a %b %d 08:00:00 +0800 %Y"),
        )
    ),
    (lambda day: f"{day} 星期{'一二三四五六日'[day.weekday()]}", lambda day: day),
    (lambda day: f"{day.year}年{day.month}月{day.day}日 00时00分00秒", lambda day: day),
    (lambda day: f"{day.year}年{day.month}月{day.day}号 上午12:00:00", lambda day: day),
    (lambda day: f"{day:%B} {day.day}th, {day.year}", lambda day: day),
    *((f"{{:{form}}}".format, month_of) for form in ("%Y-%m", "%Y%m", "%m/%Y", "%B %Y", "%b-%y")),
    (lambda day: f"{day.year}年{day.month}月", month_of),
    (lambda day: f"{day.year}Q{quarter(day)}", quarter_of),
    (lambda day: f"Q{quarter(day)} {day.year}", quarter_of),
    (lambda day: f"{day.year}年第{'一二三四'[quarter(day) - 1]}季度", quarter_of),
]


@pytest.mark.parametrize(("spell", "meant"), DATE_SPELLINGS)
def test_date_spellings_with_and_without_placeholders(spell, meant):
    cells, expected = list(map(spell, DAYS)), [datetime(*meant(d).timetuple()[:3]) for d in DAYS]
    assert values(cells) == expected
    assert values(every(4, cells, ["未知"] * 40)) == every(4, expected, [None] * 40)


@pytest.mark.parametrize("role", [{}, {"x": "date"}, {"x": "time"}])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64])
def test_a_frame_of_dates_that_pandas_read_as_numbers(dtype, role):
    cells = pl.Series([None, *(int(f"{day:%Y%m%d}") for day in DAYS[1:])], dtype=dtype)
    cells = cells.fill_null(20210113) if role == {"x": "time"} else cells
    assert fitted(cells, **role).training_rows_["x"].dt.date().to_list()[1:] == DAYS[1:]


def test_pandas_periods_are_dates():
    X = pd.DataFrame({"week": pd.period_range("2021-01-04", periods=40, freq="W")})
    model = nearkin.AutoKNeighborsRegressor(n_neighbors=1).fit(X, SIZES)
    assert list(model.training_rows_["week"][:2]) == [datetime(2021, 1, 4), datetime(2021, 1, 11)]


def test_numbers_that_only_resemble_dates_stay_numbers():
    students = [str(20230101 + i) for i in range(28)]
    assert values(students, "学号") == list(map(float, students))
    for cells in (["20230101", "20231301"], ["200001", "200002", "200003"], ["2023.05", "2023.06"]):
        assert values(cells) == list(map(float, cells))


@SEEDED
@given(
    st.lists(st.integers(-(10**7), 10**7), min_size=13, max_size=30, unique=True),
    st.sampled_from(["{}平米", "{} bhp", "面积{}㎡", "{}万", "{} kg", "{}元/平", "{} €", "{}"]),
    st.sampled_from([".2f", ",.2f"]),
    st.sampled_from([{}, str.maketrans(".,", ",.")]),
    st.lists(st.sampled_from(["暂无数据", "unknown", "NA", None]), max_size=13),
    st.randoms(),
)
def test_numbers_with_any_unit_and_placeholders_read_back(cents, form, spec, marks, words, random):
    cells = [(form.format(format(n / 100, spec).translate(marks)), n / 100) for n in cents]
    cells += [(word, None) for word in words]
    random.shuffle(cells)
    assert values([cell for cell, _ in cells]) == [number for _, number in cells]


CODES = [
    *("A{0}", "P{0:04}", "0{0}", "{0}室{1}厅", "{0}号线", "SKU-{0}", "Room {0}", "E{0}.{1}"),
    *("{0}-{1}-x", "v{0}.{1}", "用户{0}", "img_{0}.jpg", "u{0}@example.org", "1.{1}.{0}", "{1}G"),
    "the parcel came {0} days late",
]


@SEEDED
@given(
    st.lists(st.tuples(st.integers(1, 999), st.integers(2, 5)), min_size=8), st.sampled_from(CODES)
)
def test_clean_columns_and_codes_read_as_they_are(pairs, form):
    codes = [form.format(*pair) for pair in pairs]
    assert values(codes) == codes
    for numbers in ([a * b for a, b in pairs], [a / b for a, b in pairs]):
        column = pl.Series("x", list(map(repr, numbers)))
        assert (detect(column).unit, detect(column).placeholders) == (None, ())
        assert values(column) == numbers


@pytest.mark.parametrize(
    ("cells", "is_missing"),
    [
        (["9 kg", "10 kg", "12 kg"], True),
        (["9 m2", "40", "55.5", "60"], True),
        (["9B", "10A", "11C", "12B"], False),
        (["paid 9 dollars", "no", "fine"], False),
    ],
)
def test_a_missing_code_may_have_a_unit_only_among_numbers(cells, is_missing):
    assert without_missing(pl.Series(cells), ["9"]).to_list() == [
        None if is_missing else cells[0],
        *cells[1:],
    ]
