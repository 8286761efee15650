import csv
import zipfile

import fastexcel
import polars as pl
import pytest

from nearkin.tables import TableError, check_output, write_table

FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", "-ve"]
ORDINARY = ["-1", "+", "-", "+1", "-1.5", "-5%", "++", "+/-", "<=50K", "良性", "007", "{=1}"]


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
