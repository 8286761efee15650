"""Any table, written by another program in any supported way, reads back equal or is refused."""

import csv
import gzip
import io
import warnings
import zipfile
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from nearkin import read_table
from nearkin.tables import TableError, write_table

NAMES = ["size", "weight", "born", "kind"]
DAYS = st.dates(datetime(1901, 1, 1).date(), datetime(2099, 1, 1).date())
CELLS = [
    st.integers(-9999, 9999),
    st.integers(-(10**7), 10**7).map(lambda n: n / 1000) | st.floats(-1e9, 1e9),
    DAYS.map(lambda day: datetime(day.year, day.month, day.day)),
    st.text("ab1 ,;.'\"\n\t|%{\\", max_size=5).map(lambda text: f"良性{text} y y y y"),
]
TABLES = st.lists(
    st.tuples(*(st.none() | c | c for c in CELLS[:3]), CELLS[3]), min_size=2, max_size=8
)
DATE_FORMS = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y/%m/%d %H:%M"]
DATE_FORMS += ["%Y%m%d", "%Y%m%dT%H%M%S", "%a %b %d %H:%M:%S EST %Y", "%A, %B %d, %Y"]


def as_delimited(rows, draw):
    separator, form = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(DATE_FORMS))
    is_german = separator != "," and draw(st.booleans())
    marks = str.maketrans(".,", ",.") if is_german else {}
    grouping = draw(st.sampled_from(["", ","]))
    are_distinct = all(len({row[i] for row in rows} - {None}) == len(rows) for i in (0, 1))
    unit = draw(st.sampled_from(["", " kg", "平米"])) * are_distinct  # else they may be levels

    def spelt(cell):
        if isinstance(cell, int | float):
            return format(cell, grouping).translate(marks) + unit
        return cell.strftime(form) if isinstance(cell, datetime) else cell

    csv.writer(
        text := io.StringIO(),
        delimiter=separator,
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
    ).writerows([NAMES, *(map(spelt, row) for row in rows)])
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"])))


def as_excel(rows, draw):
    top, left = draw(st.integers(0, 2)), draw(st.integers(0, 2))
    options = {"default_date_format": "d/m/yy", "in_memory": True}
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([NAMES, *rows], top):
            sheet.write_row(number, left, row)
    return content.getvalue()


def as_arff(rows, _):
    def spelt(cell):
        return "?" if cell is None else repr(str(cell) if isinstance(cell, datetime) else cell)

    types = ["integer", "real", "date 'yyyy-MM-dd HH:mm:ss'", "string"]
    header = [f"@attribute {name} {kind}" for name, kind in zip(NAMES, types, strict=True)]
    lines = ["@relation r", *header, "@data", *(",".join(map(spelt, row)) for row in rows)]
    return "\n".join(lines).encode()


def as_parquet(rows, _):
    frame_of(rows).write_parquet(content := io.BytesIO())
    return content.getvalue()


def frame_of(rows):
    types = [pl.Int64, pl.Float64, pl.Datetime, pl.String]
    return pl.DataFrame(rows, dict(zip(NAMES, types, strict=True)), orient="row")


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("table", content)
    return packed.getvalue()


def read(path):
    with warnings.catch_warnings(action="ignore"):
        return read_table(path)


@pytest.mark.parametrize("write", [as_delimited, as_excel, as_arff, as_parquet])
def test_what_another_program_wrote(tmp_path, write):
    were_read = []

    @settings(derandomize=True, deadline=None, max_examples=80 if write is as_delimited else 15)
    @given(TABLES, st.sampled_from([bytes, gzip.compress, zipped]), st.data())
    def check(rows, pack, data):
        (tmp_path / "table").write_bytes(pack(write(rows, data.draw)))
        try:
            frame = read(tmp_path / "table")
        except TableError as error:
            assert write is as_delimited and "damaged" not in str(error)
            were_read.append(False)
            return
        if write is as_excel:  # XlsxWriter rounds
            rows = [(a, b and float(f"{b:.16G}"), c, d) for a, b, c, d in rows]
        assert (frame.columns, frame.rows()) == (NAMES, rows)
        were_read.append(True)

    check()
    assert sum(were_read) > len(were_read) / 2


@settings(derandomize=True, deadline=None, max_examples=24)
@given(TABLES, st.sampled_from([".csv", ".tsv", ".xlsx", ".parquet"]))
def test_what_nearkin_wrote(tmp_path_factory, rows, suffix):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_table([frame_of(rows[:1]), frame_of(rows[1:])], path)
    assert read_table(path, decimal=".").rows() == rows


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.tuples(*[st.integers(-3, 3)] * 3, st.just(0.5)), min_size=1), st.booleans())
def test_what_scikit_learn_wrote_as_libsvm(tmp_path_factory, rows, zero_based):
    rows, path = [(1, 1, 1, 1), *rows], tmp_path_factory.getbasetemp() / "written.libsvm"
    X, y = [row[1:] for row in rows], [row[0] for row in rows]
    dump_svmlight_file(X, y, str(path), zero_based=zero_based, comment="remark")
    assert read_table(path).rows() == rows
