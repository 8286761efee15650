"""Cells with two readings, and how the training file settles them."""

from datetime import datetime

import polars as pl
import pytest

from nearkin import read_table
from nearkin.storage.records import from_plain, to_plain
from nearkin.tables import (
    EncodingHint,
    Format,
    Origin,
    TableError,
    TypedBatches,
    detect,
    open_table,
    parse,
    parse_columns,
)

pytestmark = pytest.mark.filterwarnings("ignore:Read the")
NINE = datetime(2024, 7, 1, 9)


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        if isinstance(content, pl.Series):
            content.alias("t").to_frame().write_parquet(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def fitted_and_new(training, new):
    """The first column's values in both files, with the spelling passed as a model file has it."""
    with open_table(training) as table:
        rows = table.read()
        formats = {column.name: detect(column) for column in rows.cells}
        rows, spelling = parse_columns(table, rows, formats)
    origin = from_plain(Origin, to_plain(Origin(table.columns, True, spelling)), "origin")
    with open_table(new, expected=origin.columns) as table:
        (batch,) = TypedBatches(table, formats, origin.spelling)
    return rows.cells.to_series().to_list(), batch.cells.to_series().to_list()


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("cell", ["4.991", "4.991€", "-4.991"])
def test_a_point_that_may_part_thousands_is_asked_about(file, separator, cell):
    path = file(f"n,y\n531,a\n{cell},b\n".replace(",", separator))
    with pytest.raises(TableError, match=f"line 3, column 'n': '{cell}' may have"):
        read_table(path)
    assert abs(read_table(path, decimal=",")["n"][1]) == 4991


@pytest.mark.parametrize(
    "text", ["n,y\n4.991,a\n5.310,b\n", "n\ty\n4.991\ta\n0.531\tb\n", "n,y\n4.991,1.5\n531,2\n"]
)
def test_a_point_that_the_file_shows_to_be_decimal(file, text):
    assert read_table(file(text))["n"][0] == 4.991


@pytest.mark.parametrize(("cell", "expected"), [("1,5", 4991), ("1.5", 4.991)])
def test_the_training_file_settles_the_point(file, cell, expected):
    _, new = fitted_and_new(file(f"n\ty\n{cell}\ta\n"), file("n\ty\n4.991\ta\n531\tb\n"))
    assert new == [expected, 531]


@pytest.mark.parametrize(
    ("cell", "encoding", "fitted", "known"),
    [
        ("女", "gbk", "gb18030", ""),
        ("女", "gbk", "utf_8", "男女"),
        ("女", "utf-8", "gb18030", ""),
        ("良性", "utf-8", "gb18030", "良性"),
        ("Zürich", "utf-8", "gb18030", "北京Zürich"),
        ("Zürich", "utf-8", "cp1252", ""),
        ("Zürich", "utf-8", "utf_16", ""),
        ("°C", "cp1252", "cp1252", ""),
        ("°C", "cp1252", "utf_8", "°C"),
        ("臺灣", "big5", "big5", ""),
        ("Москва", "cp1251", "cp1251", ""),
        ("Москва", "utf-16", "cp1251", ""),
    ],
)
def test_the_training_file_settles_the_encoding(file, cell, encoding, fitted, known):
    path = file(f"n,x\n1,{cell}\n2,{cell}\n".encode(encoding))
    with open_table(path, None, ["x"], EncodingHint(fitted, lambda: known)) as table:
        assert table.read().cells["x"][0] == cell


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York", "UTC"])
def test_the_same_clock_time_with_and_without_its_zone(file, zone):
    zoned = pl.Series([NINE]).dt.replace_time_zone(zone)
    forms = [file(zoned), file(f"t\n{zoned[0]}\n"), file(f"t\n{NINE}\n"), file(pl.Series([NINE]))]
    for training in forms:
        for new in forms:
            fitted, read = fitted_and_new(training, new)
            assert fitted == read


def test_times_at_other_offsets_are_the_same_moment(file):
    fitted, new = fitted_and_new(
        file("t\n2024-07-01 09:00+05:30\n2024-07-01 10:00\n"),
        file("t\n2024-07-01T03:30:00Z\n2024-06-30 23:30-0500\n"),
    )
    assert fitted == new == [datetime(2024, 7, 1, 3, 30), datetime(2024, 7, 1, 4, 30)]


def test_a_time_whose_zone_cannot_be_known_is_refused(file):
    several = file("t\n2024-01-01 09:00+01:00\n2024-07-01 09:00+02:00\n")
    with pytest.raises(TableError, match=r"line 2, column 't'.* has no time zone"):
        fitted_and_new(several, file(f"t\n{NINE}\n"))
    berlin = file(pl.Series([NINE]).dt.replace_time_zone("Europe/Berlin"))
    with pytest.raises(TableError, match="where the clocks change"):
        fitted_and_new(berlin, file("t\n2024-10-27 02:30\n"))


@pytest.mark.parametrize(
    "years",
    [range(1940, 2005), range(1955, 1968), range(2015, 2045), range(1925, 1999, 3), [1955, 2003]],
)
@pytest.mark.parametrize("form", ["1/31/{}", "31.01.{}", "31-Jan-{} 0:00"])
def test_two_digit_years_take_the_century_that_fits(years, form):
    cells = pl.Series([form.format(str(year)[2:]) for year in years])
    assert parse(cells, detect(cells)).to_list() == [datetime(year, 1, 31) for year in years]


@pytest.mark.parametrize(
    ("cells", "year"),
    [("1/31/41\n1/31/48", 1935), ("1941-01-31", 1935), ("2031-01-31", 2035), ("1/31/25", 2035)],
)
def test_the_training_file_settles_the_century(file, cells, year):
    _, new = fitted_and_new(file(f"born\n{cells}\n"), file("born\n1/31/35\n"))
    assert new == [datetime(year, 1, 31)]


def test_with_no_first_year_the_century_starts_in_1970():
    assert parse(pl.Series(["1/31/69", "1/31/70"]), Format("date")).dt.year().to_list() == [
        2069,
        1970,
    ]
