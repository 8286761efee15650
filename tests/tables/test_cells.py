from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.tables import detect
from nearkin.tables.cells import (
    AmbiguousCellError,
    CellError,
    Format,
    as_text,
    match_known,
    parse,
)


def column(*cells):
    return pl.Series("x", cells)


def values(*cells):
    return parse(column(*cells), detect(column(*cells))).to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "?", "", None, "N/A", "#DIV/0!", "NaN"], [1, 2, *[None] * 6]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,5", "1,234", "2"], [1.5, 1.234, 2]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1\xa0234,5", "1'234"], [1234.5, 1234]),
        (["−1.5", "(2)", "3-", "１．５", "1e3", "+.5"], [-1.5, -2, -3, 1.5, 1000, 0.5]),
        (["$1,200.50", "-$3", "5 $", "($7)", "$-2", "4"], [1200.5, -3, 5, -7, -2, 4]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["Yes", "no", "NA"], [True, False, None]),
        (["是", "否"], [True, False]),
    ],
)
def test_values(cells, expected):
    assert values(*cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["NA", "US"],
        ["NA", "?"],
        ["2", "3", "4", "5more"],
        ["1.2.10", "1.3.11"],
        ["F", "N"],
        ["yes", "no", "maybe"],
        ["110101199003071234", "110101199003071235"],
        ["1-5", "6-10"],
        ["+", "-"],
    ],
)
def test_codes_and_categories_stay_as_typed(cells):
    assert values(*cells) == cells


def test_a_late_decimal_is_kept():
    assert values(*["1"] * 30_000, "1.5")[-1] == 1.5


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "2024年1月31日", "31/01/2024", "1/31/2024"),
        *("31.01.2024", "31.01.24", "1/31/24", "31 Jan 2024", "31-Jan-24", "January 31, 2024"),
        *("2024-01-31T00:00:00Z", "2024-01-31 08:00:00+08:00", "1/31/2024 12:00 AM"),
        *("2024-01-31 0:00", "2024-01-31T00:00:00.000"),
    ],
)
def test_date_spellings(cell):
    assert values(cell, "?") == [datetime(2024, 1, 31), None]


def test_one_cell_settles_the_day_order_of_its_column():
    assert values("01/02/2024", "13/02/2024")[0] == datetime(2024, 2, 1)
    assert values("01/02/2024", "02/13/2024")[0] == datetime(2024, 1, 2)


@pytest.mark.parametrize("cell", ["1,234", "01/02/2024"])
def test_two_readings_are_refused(cell):
    with pytest.raises(AmbiguousCellError, match=f"Row 1, column 'x': '{cell}' may have"):
        values(None, cell)


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["1.5", "2.5", "3.5", "about 4"], "'about 4' is not a number"),
        (["1.5", "2.5", "3.5", "4,5"], "'4,5' is not a number with a decimal point"),
        (["1.5", "2.5", "3.5", "inf"], "'inf' is not a finite number"),
        (["2024-01-01", "2024-01-02", "2024-01-03", "2024-02-30"], "'2024-02-30' is not a date"),
    ],
)
def test_a_stray_cell_is_named(cells, problem):
    with pytest.raises(CellError, match=f"Row 3, column 'x': {problem}"):
        values(*cells)


def test_any_dtype_parses_as_the_fitted_kind():
    assert parse(column(1, 2), Format("number", decimal=",")).to_list() == [1, 2]
    assert parse(column(1.0, 0.0, None), Format("boolean")).to_list() == [True, False, None]
    assert parse(column(date(2024, 1, 2)), Format("date"))[0] == datetime(2024, 1, 2)
    assert as_text(column(3.0, 2.5, float("nan"))).to_list() == ["3", "2.5", None]
    assert as_text(column(datetime(2024, 1, 2))).to_list() == ["2024-01-02"]
    for kind in ("number", "boolean", "date", "text"):
        assert parse(column(None, None), Format(kind)).to_list() == [None, None]


def test_respelt_categories_match_unless_two_could():
    cells = column("7", "1.1", "TRUE", "new", "AB", None)
    known = ["007", "1.10", "true", "ab", "Ab"]
    assert match_known(cells, known).to_list() == ["007", "1.10", "true", "new", "AB", None]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6), st.sampled_from(".,"))
def test_a_cell_reads_the_same_alone_and_in_its_column(cents, decimal):
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    cells = column(*(f"{cent / 100:,.2f}".translate(marks) for cent in cents))
    format = detect(cells)
    assert parse(cells, format).to_list() == [cent / 100 for cent in cents]
    assert [parse(cells[i : i + 1], format)[0] for i in range(len(cents))] == [
        cent / 100 for cent in cents
    ]
