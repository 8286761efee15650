"""ARFF, LIBSVM, Parquet and archives."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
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
    with pytest.raises(TableError, match="unpacks to more than 200 times"):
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
