import csv
import io
import re
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.tables import (
    Format,
    ReadOptions,
    Spelling,
    TableError,
    TypedBatches,
    delimited,
    detect,
    located,
    open_table,
    parse_columns,
)

CLEAN = "size,count,label\n1.5,10,良性\n2.25,20,恶性\n3.5,30,良性\n4.75,40,恶性\n"
ROWS = [(1.5, 10, "良性"), (2.25, 20, "恶性"), (3.5, 30, "良性"), (4.75, 40, "恶性")]
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def file(tmp_path):
    def write(content, name="d.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(path, expected=(), **options):
    with open_table(path, ReadOptions(**options), expected) as table:
        rows = table.read()
        with located(table, rows):
            formats = {column.name: detect(column) for column in rows.cells}
        return parse_columns(table, rows, formats)[0].cells


def in_batches(path, kinds, training=None, **options):
    with open_table(path, ReadOptions(**options), kinds) as table:
        batches = TypedBatches(
            table, {n: Format(kind) for n, kind in kinds.items()}, training or Spelling()
        )
        frame = pl.concat([rows.cells for rows in batches], how="vertical_relaxed")
        assert len(batches) == frame.height
        return frame


def excel(path, rows, first_sheet=None):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        if first_sheet:
            book.add_worksheet("Notes").write(0, 0, first_sheet)
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 1, row)
    return path


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gbk": CLEAN.encode("gbk"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "pipes and decimal commas": CLEAN.replace(",", "|").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "chinese commas": CLEAN.replace(",", "，"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces": CLEAN.replace(",", " , "),
    "quoted with spaces": '"' + CLEAN.strip().replace(",", '" , "').replace("\n", '"\n"') + '"',
    "title": "Tumours, 2024\n\n" + CLEAN,
    "padded title": "Tumours,,\n,,\n" + CLEAN,
    "export details": "Exported by,Ann\nDate,2024-01-01\n" + CLEAN,
    "units": CLEAN.replace("label\n", "label\nmm,cells,\n"),
    "dashes for units": CLEAN.replace("label\n", "label\n-,-,\n"),
    "blank rows": CLEAN.replace("良性\n", "良性\n\n  \n,,\n") + ",,\n,,\n",
    "totals": CLEAN + "Total,100,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "size,count,label\n" + BODY.replace("\n", ",\n"),
    "single quotes": "'" + CLEAN.strip().replace(",", "','").replace("\n", "'\n'") + "'",
    "single-quoted words": CLEAN.replace(",良性", ",'良性'").replace(",恶性", ",'恶性'"),
    "spaces, then a tab": re.sub(r",(?=\D+\n)", "\t", CLEAN.replace(",c", " c")).replace(",", "  "),
    "tabs that align": CLEAN.replace(",", "\t").replace("3.5", "3.5\t"),
    "many comments": "# a remark; and, another\n" * 200 + CLEAN,
    "padded with NULs": CLEAN.replace("良性", "良性\0"),
}


@pytest.mark.parametrize("expected", [(), ("Label",)])
@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(file, how, expected):
    frame = read(file(SAVED[how]), expected)
    assert (frame.columns, frame.rows()) == (["size", "count", "label"], ROWS)


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "utf-8"])
def test_the_first_accent_may_come_late(file, encoding):
    city = "北京" if encoding == "gbk" else "Zürich"
    text = "n,city\n" + "1,Oslo\n" * 30_000 + f"2,{city}\n"
    assert read(file(text.encode(encoding)))["city"][-1] == city


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        (BODY, ROWS[0]),
        ("A title\n" + BODY, ROWS[0]),
        (",,良性\n" + BODY, (None, None, "良性")),
        ("?,10,良性\n" + BODY, (None, 10, "良性")),
        ("p,x,s\ne,x,y\np,b,s\n", ("p", "x", "s")),
        ("1 2.5  a\n2 3.5  b\n", (1, 2.5, "a")),
    ],
)
def test_without_a_header_the_first_row_is_data(file, text, first_row):
    frame = read(file(text), expected=["-1", "10"])
    assert (frame.columns, frame.row(0)) == (["column_1", "column_2", "column_3"], first_row)


@pytest.mark.parametrize("header", ["2019,2020,label", "0,1,2"])
def test_names_may_be_numbers(file, header):
    assert read(file(f"{header}\n{BODY}"), expected=["label"]).columns == header.split(",")


@pytest.mark.parametrize(
    "text", [",x,y\n1,5,a\n2,6,b\n", "Unnamed: 0,x,y\n1,5,a\n", '"x" "y"\n"1" 5 "a"\n"2" 6 "b"\n']
)
def test_a_saved_index_keeps_its_heading(file, text):
    with open_table(file(text), expected=["y"]) as table:
        assert table.headings == ["Unnamed: 0" if "Unnamed" in text else "", "x", "y"]


@pytest.mark.parametrize(
    "text",
    [
        '"x","y"\n"51",5,"a"\n"7",6,"b"\n',
        '"x" "y"\n"Fiat 128" 5 "a"\n"Volvo" 6 "b"\n',
        "x\ty\nBRCA1\t5\ta\nTP53\t6\tb\n",
    ],
)
def test_r_s_row_names_may_be_anything(file, text):
    assert read(file(text)).select("x", "y").rows() == [(5, "a"), (6, "b")]


def test_decimal_commas_that_split_cells_are_no_row_names(file):
    with pytest.raises(TableError, match="line 2 has 3 fields"):
        read(file("x,y\n3,5,a\n4,25,b\n7,5,a\n"))


def test_what_only_looks_like_another_dialect_stays_as_typed(file):
    assert read(file('n,to\n1,"1 Main St\nSalem, OR"\n2,x\n')).row(0)[1] == "1 Main St\nSalem, OR"
    assert read(file("1 234\ta\n5 678\tb\n")).row(0) == (1234, "a")
    assert read(file("1 12:30\n2 13:45\n")).row(0) == (1, "12:30")
    assert read(file("n,era\n1,'90s\n2,'80s\n")).row(0) == (1, "'90s")


def test_columns_are_found_by_loose_name_or_position(file):
    with open_table(file(CLEAN)) as table:
        assert [table.column(name) for name in ("LABEL ", "1", "-1")] == ["label", "size", "label"]
        with pytest.raises(TableError, match="Did you mean 'label'"):
            table.column("lable")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "5,5,50,良性\n", "line 6 has 4 fields, but the table has 3 columns"),
        (CLEAN + "5,5,50,\n", "line 6 has 4 fields"),
        (CLEAN + "\n5,良性\n", "line 7 has 2 fields"),
        (CLEAN + '5,50,"two\nlines"\n6,60\n', "line 8 has 2 fields"),
        (CLEAN + '5,50,"open\n6,60,a\n', "line 6: a quotation mark"),
        (CLEAN + "about 5,50,a\n", "line 6, column 'size': 'about 5' is not a number"),
        ("a;b\n1,234;x\n2,345;y\n", "line 2, column 'a': '1,234' may have .* --decimal"),
        ("a;b\n1.234;x\n987;y\n", "line 2, column 'a': '1.234' may have .* --decimal"),
        ("a,b\n01/02/2024,x\n", "line 2, column 'a': .* --day-first"),
        ("a,b,a\n1,2,3\n", "columns 1 and 3 are both called 'a'"),
        ("a,b\n", "no rows"),
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (bytes(range(256)) * 9, "--encoding"),
        (b"PK\x03\x04 cut", "damaged"),
        (b"PAR1\x15 cut", "damaged"),
        (b"\x1f\x8b\x08", "damaged"),
        ("<html><table><tr><td>1</td></tr></table></html>", "is a web page"),
        ('[{"x": 1, "y": 2},\n{"x": 2, "y": 3}]', "is JSON"),
        ('a\tb\tc\n1\t"\tp\n2\tx\tq\n3\t"\tr\n', "line 2: a quotation mark .* line 4"),
        ('a,b,c\n1,",p\n2,",q\n3,x,r\n', "line 2: a quotation mark .* line 3"),
        ('a\tb\n1\t"so\n2\t5"\n3\tx\n', "line 2: a quotation mark"),
    ],
)
def test_a_fault_is_named(file, content, message):
    with pytest.raises(TableError, match=message):
        read(file(content))


def test_the_spelling_comes_from_other_columns_or_an_option(file):
    assert read(file("a;b\n1.234;1,5\n")).row(0) == (1234, 1.5)
    assert read(file("a;b\n1,234;1\n"), decimal=",").row(0) == (1.234, 1)
    assert read(file('a,b\n"1,234",1\n')).row(0) == (1234, 1)
    assert read(file("a,b\n01/02/2024,13/02/2024\n"))["a"][0] == datetime(2024, 2, 1)


def test_a_late_batch_settles_the_spelling_of_the_first(file, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 40)
    path = file("a;d\n" + "1,234;01/02/2024\n" * 9 + "1,5;13/02/2024\n")
    frame = in_batches(path, {"a": "number", "d": "date"}, Spelling(";", ".", day_first=False))
    assert frame.row(0) == (1.234, datetime(2024, 2, 1))


def test_a_file_that_shows_no_spelling_takes_the_training_file_s(file):
    kinds, training = {"a": "number", "d": "date"}, Spelling(";", ",", day_first=True)
    for text in ("a;d\n1,234;01/02/2024\n", "a,d\n1.234,2024-02-01\n"):
        assert in_batches(file(text), kinds, training).row(0) == (1.234, datetime(2024, 2, 1))


def test_batches_keep_empty_rows_but_not_a_spreadsheet_s_leftovers(file):
    kinds = {"a": "number"}
    assert in_batches(file("a,b\n1,x\n,\n2,y\n,\n,\n"), kinds)["a"].to_list() == [1, None, 2]
    assert in_batches(file("a,b\n1,x\n,\n"), kinds)["a"].to_list() == [1]
    assert in_batches(file("a,b\n1,x\n2,y\nTotal,\n"), kinds)["a"].to_list() == [1, 2]


def test_excel_keeps_every_digit_and_text_as_typed(tmp_path):
    rows = [
        ["Survey"],
        [],
        ["x", "code", "day", 2020],
        [1e-12, "007", date(2024, 2, 1), True],
        [1 / 3, "NA", date(2024, 2, 2), False],
    ]
    frame = read(excel(tmp_path / "d.xlsx", rows, first_sheet="Read me"))
    assert frame.select("x", "code", "day", "2020").rows() == [
        (1e-12, "007", datetime(2024, 2, 1), "true"),
        (1 / 3, "NA", datetime(2024, 2, 2), "false"),
    ]


def test_excel_faults_name_the_row_and_the_sheets(tmp_path):
    path = excel(tmp_path / "d.xlsx", [[], ["x", "y"], [1.5, 1], [2.5, 1], ["1.5.2", 1]])
    with pytest.raises(TableError, match="row 5, column 'x'"):
        read(path)
    with pytest.raises(TableError, match=r"no sheet 'Other'\. It has 'Data'"):
        read(path, sheet="Other")


def test_parquet_keeps_its_types_and_its_name_is_no_pattern(tmp_path):
    frame = pl.DataFrame({"^x.*$": [1.234], "code": ["007"], "n": [2**60], "list": [["a"]]})
    frame.write_parquet(tmp_path / "d[1].parquet")
    assert read(tmp_path / "d[1].parquet").rows() == [(1.234, "007", 2**60)]


def test_a_column_name_is_no_pattern(file):
    assert read(file("*,^a.*$,ab\n1.5,x,2\n")).rows() == [(1.5, "x", 2)]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("gbk"))))
    assert read("-").rows() == ROWS


WORDS = st.text("ab1 ,;.'\"\n|良", min_size=1, max_size=6).map(lambda text: f"x{text}y")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(-99, 99), WORDS, WORDS), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([7, 1 << 20]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, block):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "first", "second"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        assert read(path, expected=["second"]).rows() == rows
