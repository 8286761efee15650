import csv
import errno
import gc
import re
import sys
import tempfile
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import fastexcel
import polars as pl
import pytest

from nearkin.tables import TableError, check_output, read_table, write_table

FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", " =1", "-ve"]
ORDINARY = [
    "-1",
    "+",
    "-",
    "+1",
    "-1.5",
    "-5%",
    "-1,234.50",
    "++",
    "+/-",
    "<=50K",
    "良性",
    "007",
    "{=1}",
]


def batches(cells):
    return [pl.DataFrame({"=名": [cell], "n": [-i]}) for i, cell in enumerate(cells)]


@pytest.mark.parametrize(("name", "separator"), [("o.csv", ","), ("o.TSV", "\t")])
def test_text_opens_in_excel_without_formulas(tmp_path, name, separator):
    write_table(batches(FORMULAS + ORDINARY), tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter=separator)]
    assert cells == ["\ufeff'=名", *("'" + cell for cell in FORMULAS), *ORDINARY]


def test_standard_output_has_no_byte_order_mark(capsysbinary):
    write_table(batches(["良性", "b"]), None)
    assert capsysbinary.readouterr().out.decode() == "'=名,n\n良性,0\nb,-1\n"


def test_excel_holds_text_as_text(tmp_path):
    cells = [*FORMULAS, *ORDINARY, "mailto:ann", None]
    write_table(batches(cells), tmp_path / "o.xlsx")
    assert fastexcel.read_excel(tmp_path / "o.xlsx").load_sheet(0).to_polars().rows() == [
        (cell, -i) for i, cell in enumerate(cells)
    ]
    sheet = zipfile.ZipFile(tmp_path / "o.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


def test_parquet_keeps_the_order_of_batches(tmp_path):
    parts = batches(FORMULAS + ORDINARY)
    write_table(parts, tmp_path / "o.parquet")
    assert pl.read_parquet(tmp_path / "o.parquet").equals(pl.concat(parts))


@pytest.mark.parametrize("name", ["o.csv", "o.xlsx", "o.parquet"])
def test_a_failed_run_leaves_the_old_output(tmp_path, name):
    def failing():
        yield from batches(["a"])
        raise TableError("late")

    (tmp_path / name).write_text("old")
    with pytest.raises(TableError, match="late"):
        write_table(failing(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_what_excel_cannot_hold_is_refused(tmp_path):
    with pytest.raises(TableError, match="1,048,575 rows"):
        check_output("o.xlsx", 1_048_576)
    with pytest.raises(TableError, match="Row 2 is too much"):
        write_table(batches(["x" * 40_000]), tmp_path / "o.xlsx")
    with pytest.raises(TableError, match=r"Cannot write \.xls "):
        check_output("o.xls")


@pytest.mark.parametrize("name", ["o.csv", "o.tsv"])
@pytest.mark.parametrize("cell", ["a;=1+1;", "a,@x", "a\t-2+3", "a\n=1", 'a;"=1"', "-;x|y!z"])
def test_no_formula_starts_where_another_separator_would_split(tmp_path, name, cell):
    write_table([pl.DataFrame({"x": [cell], "y": ["z"]})], tmp_path / name)
    text = (tmp_path / name).read_text("utf-8-sig")
    others = ";\t\n" if name == "o.csv" else ";,\n"
    assert not any(re.match(r'"*[=+@-]', part) for part in re.split(f"[{others}]", text))
    assert cell in text.replace("'", "").replace('""', '"')


def test_standard_output_guards_only_what_can_call_or_link(capsys):
    plain, risky = ["-ve", "+ve control", "-1,234.50", "-阴性"], ["-f(1)", "+cmd|x!A0", "=A1", "@x"]
    write_table([pl.DataFrame({"x": plain + risky})], None)
    cells = [cell for (cell,) in csv.reader(capsys.readouterr().out.splitlines())]
    assert cells == ["x", *plain, *(f"'{cell}" for cell in risky)]


def test_what_excel_would_change_is_written_as_text(tmp_path):
    frame = pl.DataFrame(
        {
            "id": [2**62 + 1, 2**62 + 2],
            "sum": [Decimal("1234567890.1234567891"), Decimal("0.5")],
            "born": [date(1850, 1, 2), date(1950, 1, 2)],
            "markup": ["<r>a</r>", "<r><t>b & c</t></r>"],
        }
    )
    write_table([frame], tmp_path / "o.xlsx")
    assert read_table(tmp_path / "o.xlsx", text=frame.columns).rows() == [
        ("4611686018427387905", "1234567890.1234567891", "1850-01-02", "<r>a</r>"),
        ("4611686018427387906", "0.5", "1950-01-02", "<r><t>b & c</t></r>"),
    ]


def test_excel_keeps_floats_times_and_durations(tmp_path):
    frame = pl.DataFrame({"x": [0.1 + 0.2], "at": [time(15, 34)], "took": [timedelta(hours=30)]})
    write_table([frame], tmp_path / "o.xlsx")
    assert read_table(tmp_path / "o.xlsx").row(0) == (0.1 + 0.2, "15:34:00", 108_000)


@pytest.mark.parametrize("name", ["o.csv", "o.xlsx"])
def test_a_time_keeps_its_zone(tmp_path, name):
    times = pl.Series("t", [datetime(2024, 1, 2, 9)]).dt.replace_time_zone("Asia/Shanghai")
    write_table([times.to_frame()], tmp_path / name)
    assert read_table(tmp_path / name, text=["t"]).item() == "2024-01-02 09:00:00+08:00"


def many_rows():
    return [pl.select(x=pl.int_range(3000).hash(i).cast(pl.String)) for i in range(4)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("room", [100, 50_000, 100_000])
@pytest.mark.parametrize("name", ["o.csv", "o.xlsx", "o.parquet"])
def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, monkeypatch, name, room):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            write_table(many_rows(), tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.errno == errno.EFBIG
    del raised
    gc.collect()  # an archive left open would complain now
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and links")
@pytest.mark.parametrize("name", ["o.csv", "o.xlsx", "o.parquet"])
def test_a_full_disk_under_the_output_alone(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_table(many_rows(), tmp_path / name)


@pytest.mark.filterwarnings("error")
def test_a_sheet_too_large_for_its_archive_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10_000)
    with pytest.raises(TableError, match="larger than 2 GB"):
        write_table(many_rows(), tmp_path / "o.xlsx")
    gc.collect()
    assert not list(tmp_path.iterdir())
