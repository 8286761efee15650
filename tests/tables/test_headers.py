"""Headers of several rows, and rows of totals."""

import warnings

import pytest

from nearkin import read_table

ROWS = [(i, i + 0.5, i + 1.5, i + 2.5, i + 3.5, "ab"[i % 2]) for i in range(1, 21)]
PLAIN = ["id", "w", "x", "y", "z", "kind"]
JOINED = ["id", "in wet", "in dry", "out wet", "out dry", "kind"]


def read(folder, header, rows=ROWS, **options):
    lines = [*header, *(",".join(map(str, row)) for row in rows)]
    (folder / "d.csv").write_text("\n".join(lines), "utf-8")
    with warnings.catch_warnings(action="ignore"):
        return read_table(folder / "d.csv", **options)


@pytest.mark.parametrize("title", [[], ["Batches of May,,,,,"]])
@pytest.mark.parametrize("text", [[], ["kind"]])
@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["id,in,,out,,kind", ",wet,dry,wet,dry,"], JOINED),
        (["id,in,in,out,out,kind", "id,wet,dry,wet,dry,kind"], JOINED),
        (
            [",in,in,out,out,", ",wet,dry,wet,dry,kind", "id,,,,,"],
            ["column_1", *JOINED[1:5], "out kind"],
        ),
        ([",in,,out,,", "id,wet,dry,wet,dry,kind"], [*JOINED[:5], "out kind"]),
        ([",in,,out,,", "id,w,x,y,z,kind"], PLAIN),
        (["id,w,x,y,z,kind", ",,-,,$,"], PLAIN),
        ([",w,x,y,z,kind", "unit,cm,cm,kg,s,"], ["column_1", *PLAIN[1:]]),
        (["id,w,x,y,z,kind", "No.,How wet?,cm,cm,kg,Which?", "{i},{w},{x},{y},{z},{k}"], PLAIN),
    ],
)
def test_rows_are_joined_where_one_does_not_name_each_column(tmp_path, title, text, header, names):
    frame = read(tmp_path, title + header, text=text)
    assert (frame.columns, frame.rows()) == (names, ROWS)


def test_the_number_of_rows_can_be_given(tmp_path):
    header = ["Sales by year,,,,,", "id,low,,high,,kind", ",2022,2023,2022,2023,"]
    frame = read(tmp_path, header, header_rows=2)
    assert frame.columns[1:5] == ["low 2022", "low 2023", "high 2022", "high 2023"]
    assert frame.rows() == ROWS
    assert read(tmp_path, [], header_rows=0).rows() == ROWS


def test_a_survey_of_mostly_words_loses_its_descriptions(tmp_path):
    rows = [(f"2024-03-{i:02}", "ab"[i % 2], "cd"[i % 2]) for i in range(1, 21)]
    frame = read(tmp_path, ["Start,Q1,Q2", "Start Date,Why?,When?", "{s},{q},{r}"], rows)
    assert (frame.columns, frame.height) == (["Start", "Q1", "Q2"], 20)


@pytest.mark.parametrize("names", [["2023-01", "2023-02"], ["2023Q1", "2023Q2"], ["3D", "4D"]])
def test_months_above_numbers_are_names(tmp_path, names):
    assert read(tmp_path, [",".join(names)], [row[1:3] for row in ROWS]).columns == names


def test_a_first_row_with_units_or_a_placeholder_is_data(tmp_path):
    rows = [(f"{i}.5平米", f"{i}万", "ab"[i % 2]) for i in range(1, 21)]
    assert read(tmp_path, ["area,price,kind"], rows).height == 20
    assert read(tmp_path, ["area,price,kind", "暂无,7万,a"], rows).height == 21
    assert read(tmp_path, [], rows).height == 20


def test_a_run_of_years_is_a_header(tmp_path):
    frame = read(tmp_path, ["2021,2022,2023"], [row[1:4] for row in ROWS])
    assert (frame.columns, frame.height) == (["2021", "2022", "2023"], 20)


@pytest.mark.parametrize("footer", [[], ["Mean,11,12,13,14,", "Made by Li,,,,,"]])
@pytest.mark.parametrize("label", ["", "全国"])
def test_a_row_that_adds_up_the_others_is_left_out_with_what_follows(tmp_path, label, footer):
    sums = [label, *(sum(row[i] for row in ROWS) for i in range(1, 5)), ""]
    assert read(tmp_path, [",".join(PLAIN)], [*ROWS, sums, *zip(footer)]).rows() == ROWS
    assert read(tmp_path, [",".join(PLAIN)], [sums, *ROWS]).rows() == ROWS
