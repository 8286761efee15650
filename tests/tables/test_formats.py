"""ARFF, LIBSVM, the formats that have types, and archives."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import tempfile
import warnings
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from nearkin import read_table
from nearkin.tables import TableError, limits, open_table

CSV = b"x,label\n1.5,a\n2.5,b\n"
ARFF = r"""% a remark, with 'a quote
@RELATION "the ward"

@attribute	'body mass' REAL
@attribute seen date "yyyy-MM-dd"
@attribute remark string
@ATTRIBUTE grade{1, 2}
@attribute 诊断 {'良 性', 恶性}

@DATA
% another
1.5, 2024-01-31, 'it\'s 5%, or so', 2, '良 性' % a third

?,"2024-02-01",'?',1,恶性
{1 2024-02-02, 2 'a b'}
"""


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "d").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "d"

    return write


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.filterwarnings("ignore:Read the text")
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_arff(file, encoding):
    frame = read_table(file(("% notes\n" * 200 + ARFF).replace("\n", "\r\n").encode(encoding)))
    assert frame.columns == ["body mass", "seen", "remark", "grade", "诊断"]
    assert frame["grade"].dtype == pl.Categorical
    assert frame.rows() == [
        (1.5, datetime(2024, 1, 31), "it's 5%, or so", "2", "良 性"),
        (None, datetime(2024, 2, 1), "?", "1", "恶性"),
        (0, datetime(2024, 2, 2), "a b", "1", "良 性"),
    ]


def test_libsvm_fills_in_zeros_and_the_features_that_a_model_needs(file):
    path = file("# made by hand\n-1\n+1 1:0.5 3:-2 # a remark\n\n-1 2:1e-3\n")
    assert read_table(path).rows() == [(-1, 0, 0, 0), (1, 0.5, 0, -2), (-1, 0, 0.001, 0)]
    with open_table(path, expected=["feature_0", "feature_4"]) as table:
        assert table.columns == ["label", *(f"feature_{i}" for i in range(5))]
        assert table.read().lines.to_list() == [2, 3, 5]


@pytest.mark.filterwarnings("ignore:Read 'set/d.csv', the only table")
@pytest.mark.parametrize(
    "pack",
    [
        *(gzip.compress, bz2.compress, lzma.compress),
        lambda data: zipped({"d": data, "__MACOSX/._d": b"\0"}),
        lambda data: zipped({"set/": "", "set/README.txt": "Hello", "set/d.csv": data}),
        lambda data: zipped({"d.csv.gz": gzip.compress(data)}),
    ],
)
def test_a_packed_table_is_read_and_its_copy_removed(file, pack, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert read_table(file(pack(CSV))).rows() == [(1.5, "a"), (2.5, "b")]
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


FAULTS = {
    "holds 'a.csv' and 'b.csv'": zipped({"a.csv": CSV, "b.csv": CSV}),
    "damaged or incomplete": gzip.compress(CSV)[:-9],
    "archives within archives": gzip.compress(gzip.compress(gzip.compress(CSV))),
    "cannot be read as a workbook": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "line 16 has 2 fields, but the table has 5": ARFF + "1,2\n",
    "line 16 is not pairs": ARFF + "{9 1}\n",
    "16 is not pairs": ARFF + "{-1 恶性}\n",
    "without its @attribute lines or its @data line": ARFF.partition("@DATA")[0],
    "cannot be read as LIBSVM: .*sorted": "1 2:1 1:1\n",
    "the limit is 50,000": "1 1:1 2000000000:1\n",
    "leaves out more than 50,000,000 zeros": "1 1:1 40000:1\n" * 2000,
    "has 60,000 columns": "1," * 59_999 + "1\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(file, message):
    with pytest.raises(TableError, match=message):
        read_table(file(FAULTS[message]))


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        lambda data: zipped({"d.csv": data}),
        lambda data: zipped({"[Content_Types].xml": data}),
    ],
)
def test_a_small_archive_of_a_huge_file_is_refused(file, monkeypatch, pack):
    monkeypatch.setattr(limits, "_ANY_ARCHIVE_BYTES", 1 << 16)
    with pytest.raises(TableError, match="unpacks to more than 600 times"):
        read_table(file(pack(b"0,0\n" * 500_000)))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(TableError, match="unpacks to more than 2 GB"):
        read_table(file(pack(CSV)))


def test_parquet_with_an_offset_of_half_an_hour(tmp_path):
    moment = datetime(2024, 1, 31, 9, tzinfo=UTC)
    times = pa.array([moment, None], pa.timestamp("ns", "+05:30"))
    pq.write_table(pa.table({"t": times, "n": [1, 2]}), tmp_path / "d")
    assert read_table(tmp_path / "d")["t"].to_list() == [moment, None]


def test_parquet_with_too_long_decimals_is_not_called_damaged(tmp_path):
    pq.write_table(pa.table({"sum": pa.array([Decimal(1)], pa.decimal256(50, 2))}), tmp_path / "d")
    with pytest.raises(TableError, match=r"'sum' holds decimals of 50 digits|Decimal256"):
        read_table(tmp_path / "d")


def test_read_table_speaks_of_arguments(file):
    path = file("n\tcode\n4.991\t1.10\n531\tNA\n")
    with pytest.raises(ValueError, match=r"line 2, column 'n'.* decimal=\",\""):
        read_table(path, text=["code"])
    assert read_table(path, decimal=",", text=["code"]).rows() == [(4991, "1.10"), (531, "NA")]


def test_reading_text_loads_neither_numba_nor_scikit_learn(file):
    code = "import sys, nearkin; nearkin.read_table(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, file(CSV)], text=True).split()
    assert "polars" in loaded and not {"numba", "sklearn"} & set(loaded)


def quietly(path, **options):
    with warnings.catch_warnings(action="ignore"):
        return read_table(path, **options)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_every_stream_of_a_file_is_read_or_the_file_is_refused(file, pack):
    first, second = pack(CSV), pack(b"3.5,c\n")
    assert read_table(file(first + bytes(8) + second + bytes(4)))["x"].to_list() == [1.5, 2.5, 3.5]
    for damaged in (b"xx" + second[2:], second[:12] + b"xx" + second[14:], second[:-3]):
        with pytest.raises(TableError, match="damaged or incomplete"):
            read_table(file(first + damaged))


def test_a_one_hot_table_may_pack_hundreds_of_times(file, monkeypatch):
    monkeypatch.setattr(limits, "_ANY_ARCHIVE_BYTES", 1 << 16)
    content = b"".join(b"0," * (i % 3) + b"1" + b",0" * (999 - i % 3) + b"\n" for i in range(600))
    assert len(content) > 300 * len(packed := gzip.compress(content))
    assert read_table(file(packed)).shape == (600, 1000)


@pytest.mark.parametrize("name", ["data.txt", "README.txt"])
def test_a_codebook_is_not_read_in_place_of_a_larger_text_file(file, name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("small.csv", CSV)
        archive.writestr(name, CSV * 9)
    if name == "README.txt":
        assert quietly(file(packed.getvalue())).height == 2
    else:
        with pytest.raises(TableError, match=r"holds 'small\.csv' and 'data\.txt'"):
            read_table(file(packed.getvalue()))


def test_arff_cells_are_what_their_attributes_declare(file):
    types = ['date "yy/MM/dd"', "date yyyy-MM", "string", "{none, 7}", "real"]
    header = ["@relation r", *(f"@attribute c{i} {kind}" for i, kind in enumerate(types)), "@data"]
    lines = ["01/02/03,2015-01,1.10,none,1%remark", "01/02/04,?,1.1,7,2,{0.5} % another"]
    assert quietly(file("\n".join([*header, *lines, "{0 01/02/05, 1 ?, 2 x}, {2}"]))).rows() == [
        (datetime(2001, 2, 3), datetime(2015, 1, 1), "1.10", "none", 1, 1),
        (datetime(2001, 2, 4), None, "1.1", "7", 2, 0.5),
        (datetime(2001, 2, 5), None, "x", "none", 0, 2),
    ]
    with pytest.raises(TableError, match=r"line 8.*'2003-02-01' is not a date of the form"):
        read_table(file("\n".join([*header, "2003-02-01,?,?,?,?"])))


def test_libsvm_is_told_from_times_of_day_and_several_labels_are_refused(file):
    assert read_table(file("0 1:36 2:38\n1 1:47 2:50\n")).rows() == [(0, 36, 38), (1, 47, 50)]
    assert read_table(file("0 8:30 17:45\n1 9:15 18:00\n")).row(0) == (0, "8:30", "17:45")
    with pytest.raises(TableError, match="line 2 has several labels"):
        read_table(file("2 1:0.5\n1,2 3:0.25\n"))


def test_parquet_with_extension_types(tmp_path):
    periods = {
        name: pd.period_range("2020-04-01", periods=2, freq=name) for name in ("M", "Q-MAR", "D")
    }
    table = pa.Table.from_pandas(pd.DataFrame(periods))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[1.0, 2], [3, 4]]))
    pq.write_table(table.append_column("v", tensors), tmp_path / "d")
    days = [datetime(2020, 5, 1), datetime(2020, 7, 1), datetime(2020, 4, 2)]
    if pl.__version__.startswith("1."):
        days = [column[1].ordinal for column in periods.values()]
    assert quietly(tmp_path / "d").row(1) == (*days, [3, 4])


def test_json_lines(file):
    lines = [{"x": i, "v": [i, 0.5]} for i in range(200)] + [
        {"x": 0.5, "面积": "7㎡", "r": {"a": 1}}
    ]
    frame = quietly(file("\n".join(json.dumps(line, ensure_ascii=False) for line in lines)))
    assert frame.columns == ["x", "v", "面积"]
    assert frame[-2:].rows() == [(199, [199, 0.5], None), (0.5, None, "7㎡")]
    with pytest.raises(TableError, match="cannot be read as JSON Lines"):
        read_table(file('{"x": 1}\n{"x": 2'))


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_spss_and_stata(tmp_path, suffix, monkeypatch):
    frame = pd.DataFrame({"zone": [1, 2, 1], "age": [31, 99, 40], "mass": [1.5, None, 2.5]})
    labels = {"zone": {1: "east", 2: "west"}, "age": {99: "or more"}}
    write, path = getattr(pyreadstat, f"write_{suffix}"), tmp_path / "d"
    write(frame, str(path), variable_value_labels=labels)
    assert read_table(path).rows() == [("east", 31, 1.5), ("west", 99, None), ("east", 40, 2.5)]
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(TableError, match="cannot be read as a file of"):
        read_table(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(TableError, match="pip install pyreadstat"):
        read_table(path)
