import re
import zipfile
from datetime import datetime

import pytest
import xlsxwriter
import xlwt

from nearkin import read_table
from nearkin.tables import Format, Spelling, TableError, TypedBatches, open_table

ROWS = [["site", "x", "y"], *([None, i + 0.5, i] for i in range(6))]


@pytest.fixture
def xlsx(tmp_path):
    def write(change, rows=ROWS, at=(0, 0), **options):
        with xlsxwriter.Workbook(tmp_path / "d.xlsx", options) as book:
            sheet = book.add_worksheet("Data")
            for number, row in enumerate(rows, at[0]):
                sheet.write_row(number, at[1], row)
            change(book, sheet)
        return tmp_path / "d.xlsx"

    return write


@pytest.fixture
def ods(tmp_path):
    def write(body):
        spaces = "urn:oasis:names:tc:opendocument:xmlns"
        declared = " ".join(f'xmlns:{n}="{spaces}:{n}:1.0"' for n in ("office", "table", "text"))
        with zipfile.ZipFile(tmp_path / "d.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f"<office:document-content {declared}><office:body><office:spreadsheet>"
                f'<table:table table:name="A &amp; B">{body}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            )
        return tmp_path / "d.ods"

    return write


def ods_row(*cells, extra=""):
    return f"<table:table-row{extra}>{''.join(cells)}</table:table-row>"


def ods_cell(text, extra=""):
    content = f"<text:p>{text}</text:p>"
    return f'<table:table-cell office:value-type="string"{extra}>{content}</table:table-cell>'


def edited(path, member, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[member], n_changes = re.subn(pattern, replacement, parts[member])
    assert n_changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.filterwarnings("ignore:Skipped")
def test_merged_cells_hold_their_value_but_a_title_stays_a_title(xlsx):
    def merge(_, sheet):
        sheet.merge_range("C1:E2", "Survey")
        sheet.merge_range("C4:C8", "north")
        sheet.merge_range("D8:E9", 7)

    assert read_table(xlsx(merge, at=(2, 2))).rows() == [
        *(("north", i + 0.5, i) for i in range(4)),
        ("north", 7, 7),
        (None, 7, 7),
    ]


def test_merged_cells_in_the_old_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cell in enumerate(["x", 1, 2, 3]):
        sheet.write(row, 2, cell)
    sheet.write(0, 1, "site")
    sheet.write_merge(1, 3, 1, 1, "北")
    book.save(tmp_path / "d.xls")
    assert read_table(tmp_path / "d.xls").rows() == [("北", 1), ("北", 2), ("北", 3)]


def test_merged_and_hidden_cells_and_times_in_opendocument(ods):
    clock = '<table:table-cell office:value-type="time" office:time-value="PT15H34M00S"/>'
    body = [
        ods_row(*map(ods_cell, ["site", "x", "at"])),
        ods_row(ods_cell("north", ' table:number-rows-spanned="2"'), ods_cell(1), clock),
        ods_row(
            "<table:covered-table-cell/>", ods_cell(2), clock, extra=' table:visibility="collapse"'
        ),
        ods_row(
            '<table:table-cell table:number-columns-repeated="1024"/>',
            extra=' table:number-rows-repeated="1048573"',
        ),
    ]
    with pytest.warns(UserWarning, match="hidden sheet row 3 "):
        frame = read_table(ods("".join(body)))
    assert frame.rows() == [("north", 1, "15:34:00"), ("north", 2, "15:34:00")]


@pytest.mark.parametrize("result", ["<v />", "<v/>", "<v></v>", "", "<v>0</v>"])
def test_a_formula_without_a_result_is_refused(xlsx, result):
    path = xlsx(lambda _, sheet: sheet.write_formula("B4", "=C4*2"))
    edited(path, "xl/worksheets/sheet1.xml", "</f><v>0</v>", f"</f>{result}")
    with pytest.raises(TableError, match="cell B4 holds a formula with no stored result"):
        read_table(path)


def test_formulas_with_results_are_read(xlsx):
    def formulas(_, sheet):
        for cell, value in {"B2": 0, "B3": 12.5, "B4": "#NAME?", "A2": "x"}.items():
            sheet.write_formula(cell, "=f()", None, value)

    path = edited(xlsx(formulas), "xl/worksheets/sheet1.xml", "<v>x</v>", "<v></v>")
    assert read_table(path)["x"].to_list()[:4] == [0, 12.5, None, 3.5]


def test_results_of_zero_stand_once_a_spreadsheet_has_saved_them(xlsx):
    path = xlsx(lambda _, sheet: sheet.write_formula("B2", "=C2*2"))
    assert read_table(edited(path, "xl/workbook.xml", ' fullCalcOnLoad="1"', ""))["x"][0] == 0


def test_totals_need_no_results(xlsx):
    with pytest.warns(UserWarning, match="totals"):
        frame = read_table(xlsx(lambda _, sheet: sheet.write_row("A8", ["Total", "=SUM(B2:B7)"])))
    assert frame.height == 6


@pytest.mark.parametrize("date_1904", [False, True])
def test_durations_are_seconds_and_times_of_day_are_clocks(xlsx, date_1904):
    def times(book, sheet):
        for column, code in enumerate(["[h]:mm", "hh:mm", "[h]:mm"]):
            values = [0.25, 1.5 if column == 0 else 0.5]
            sheet.write_column(2, column + 1, values, book.add_format({"num_format": code}))

    path = xlsx(times, [["took", "at", "short"]], at=(1, 1), date_1904=date_1904)
    assert read_table(path).rows() == [(21_600, "06:00:00", 21_600), (129_600, "12:00:00", 43_200)]
    with open_table(path) as table:  # a model may know a column of times as dates
        (rows,) = TypedBatches(table, {"at": Format("date")}, Spelling())
    assert rows.cells["at"][0] == datetime(1899, 12, 31, 6)


def test_early_dates_stay_dates(xlsx):
    days = [datetime(1900, 6, 1), datetime(1950, 6, 1)]
    path = xlsx(lambda *_: None, [["d"], *zip(days)], default_date_format="yyyy-mm-dd")
    assert read_table(path)["d"].to_list() == days


@pytest.mark.parametrize("built_in", [31, 58])
def test_the_date_formats_of_chinese_excel(xlsx, built_in):
    def dates(book, sheet):
        sheet.write("A2", 45322, book.add_format({"num_format": 14}))

    path = edited(xlsx(dates, [["日期"]]), "xl/styles.xml", 'Id="14"', f'Id="{built_in}"')
    assert read_table(path).item() == datetime(2024, 1, 31)


def test_hidden_rows_and_columns_are_read_with_a_note(xlsx):
    def hide(_, sheet):
        sheet.set_row(3, options={"hidden": True})
        sheet.set_row(50, options={"hidden": True})
        sheet.set_column("C:XFD", options={"hidden": True})

    with open_table(xlsx(hide)) as table:
        assert len(table.read()) == 6
        assert table.notes == [
            "Read the hidden sheet row 4 too.",
            "Read the hidden column C ('y') too.",
        ]


@pytest.mark.parametrize("cell", ["XFD1048576", "AZ1048576", "A1048576", "XFD200"])
def test_a_far_cell_is_named(xlsx, cell):
    with pytest.raises(TableError, match=rf"reaches as far as .*\b{cell}\b"):
        read_table(xlsx(lambda _, sheet: sheet.write(cell, "x")))


def test_a_far_cell_in_opendocument_is_named(ods):
    gap = ods_row("<table:table-cell/>", extra=' table:number-rows-repeated="900000"')
    far = ods_row('<table:table-cell table:number-columns-repeated="26"/>', ods_cell("x"))
    with pytest.raises(TableError, match="'A & B' reaches as far as AA900002"):
        read_table(ods(ods_row(ods_cell("x")) + gap + far))


def test_a_far_cell_with_only_a_format_is_nothing(xlsx):
    path = xlsx(
        lambda book, sheet: sheet.write_blank("XFD1048576", "", book.add_format({"bold": 1}))
    )
    assert read_table(path).shape == (6, 3)


def test_a_chart_before_the_table_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as book:
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!A2:A3"})
        book.add_chartsheet().set_chart(chart)
        book.add_worksheet("Data").write_column("A1", ["x", 1, 2])
    with pytest.warns(UserWarning, match="Read the sheet 'Data'. For another one, set sheet="):
        assert read_table(tmp_path / "d.xlsx")["x"].to_list() == [1, 2]


@pytest.mark.filterwarnings("ignore:Read the sheet")
def test_a_cover_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as book:
        book.add_worksheet("Cover").write_column("A1", ["Survey", "By Ann"])
        for title, names in {"Codes": ["code", "meaning"], "Data": ["x", "label"]}.items():
            sheet = book.add_worksheet(title)
            sheet.write_row("A1", names)
            sheet.write_row("A2", [1, "a"])
    assert read_table(tmp_path / "d.xlsx").columns == ["code", "meaning"]
    with open_table(tmp_path / "d.xlsx", expected=["Label"]) as table:
        assert table.columns == ["x", "label"]


def test_only_text_can_have_points_between_thousands(xlsx):
    rows = [["stored", "typed", "other"], [4.991, "4.991", 1.5], [531, "531", 2]]
    path = xlsx(lambda *_: None, rows)
    with pytest.raises(TableError, match=r"row 2, column 'typed': '4.991' may have"):
        read_table(path)
    assert read_table(path, decimal=",").row(0) == (4.991, 4991, 1.5)
    path = xlsx(lambda _, sheet: sheet.write("C2", "1,5"), rows)
    assert read_table(path).row(0) == (4.991, 4991, 1.5)


@pytest.mark.parametrize("error", ["#NAME?", "#N/A", "#NULL!"])
def test_any_error_is_a_missing_value(xlsx, error):
    path = xlsx(lambda _, sheet: sheet.write_formula("B2", "=f()", None, "#REF!"))
    assert read_table(edited(path, "xl/worksheets/sheet1.xml", "#REF!", error))["x"][0] is None


def test_a_declared_totals_row_is_left_out_whatever_its_label(xlsx):
    columns = [{"header": "site", "total_string": "Ergebnis"}, {"header": "x"}, {"header": "y"}]
    columns[2] |= {"total_function": "sum", "total_value": 15}
    path = xlsx(lambda _, sheet: sheet.add_table("A1:C8", {"columns": columns, "total_row": True}))
    with pytest.warns(UserWarning, match="Left out sheet row 8, which holds totals"):
        assert read_table(path).rows() == list(map(tuple, ROWS[1:]))
    with open_table(path) as table:
        assert len(TypedBatches(table, {}, Spelling())) == 6


def test_a_header_of_merged_cells_in_two_rows(xlsx):
    def head(_, sheet):
        sheet.merge_range("B1:E1", "A remark", None)
        for cells, name in {
            "A2:A3": "batch",
            "B2:C2": "in",
            "D2:E2": "out",
            "F2:F3": "loss",
        }.items():
            sheet.merge_range(cells, name, None)
        sheet.write_row("B3", ["wet", "dry"] * 2)

    rows = [tuple(range(i, i + 6)) for i in range(9)]
    with pytest.warns(UserWarning, match="Skipped sheet row 1|Joined sheet rows 2 and 3"):
        frame = read_table(xlsx(head, rows, (3, 0)))
    assert frame.columns == ["batch", "in wet", "in dry", "out wet", "out dry", "loss"]
    assert frame.rows() == rows


@pytest.mark.parametrize("expected", [[], ["site"], ["y"]])
def test_the_data_is_found_behind_its_codebook(xlsx, expected):
    def add_data(book, _):
        sheet = book.add_worksheet("Plants")
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)

    codebook = [["site", "where it grew"], ["x", "its height"], ["y", "its grade"]]
    with open_table(xlsx(add_data, codebook), expected=expected) as table:
        assert table.columns == ROWS[0]


@pytest.mark.parametrize("stored", ["<v>0</v>", "<v>0.0</v>", "<v></v>", ""])
@pytest.mark.parametrize("kind", ["", ' t="str"'])
def test_formulas_that_a_script_did_not_solve_are_refused_beside_solved_ones(xlsx, stored, kind):
    def write(_, sheet):
        sheet.write_formula("A2", "=1/0", None, "#DIV/0!")
        sheet.write_formula("B2", "=1/2", None, 0.5)
        for row in range(2, 8):
            sheet.write_formula(f"C{row}", f"=B{row}*2")

    path = xlsx(write)
    edited(
        path, "xl/worksheets/sheet1.xml", r'(r="C\d")>(<f>.*?</f>)<v>0</v>', rf"\1{kind}>\2{stored}"
    )
    with pytest.raises(TableError, match="cell C2 holds a formula with no stored result"):
        read_table(path)


def test_an_error_of_newer_excel_is_an_empty_cell(xlsx):
    path = xlsx(lambda _, sheet: sheet.write_formula("B3", "=1/0", None, "#NUM!"))
    edited(path, "xl/worksheets/sheet1.xml", "#NUM!", "#SPILL!")
    assert read_table(path)["x"].to_list() == [0.5, None, 2.5, 3.5, 4.5, 5.5]


def test_opendocument_durations_of_more_than_a_day(ods):
    def time(hours):
        return f'<table:table-cell office:value-type="time" office:time-value="PT{hours}H30M00S"/>'

    empty = "<table:table-cell/>"
    rows = [ods_row(empty), ods_row(empty, ods_cell("kind"), ods_cell("took"))]
    rows += [ods_row(empty, ods_cell("a"), time(hours)) for hours in (10, 30, 100)]
    assert read_table(ods("".join(rows)))["took"].to_list() == [37_800, 109_800, 361_800]


def test_the_totals_of_a_table_at_the_side_cost_no_row(xlsx):
    columns = [{"header": "u", "total_string": "Sum"}, {"header": "v"}]
    path = xlsx(lambda _, sheet: sheet.add_table("D1:E4", {"columns": columns, "total_row": True}))
    assert read_table(path)["y"].to_list() == list(range(6))
