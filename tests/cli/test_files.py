"""What the reader settles at ``fit`` carries over to ``predict``."""

import gzip
import tracemalloc
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import AutoKNeighborsClassifier, load, save
from tests.cli.conftest import clusters, write


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_one_chinese_word_that_is_also_utf_8(nearkin, encoding):
    Path("d.csv").write_bytes(("sex,label\n" + "男,m\n女,f\n" * 8).encode(encoding))
    Path("new.csv").write_bytes("sex\n女\n".encode("gbk"))
    nearkin.fit("d.csv")
    result = nearkin.predict("new.csv", "--keep", "sex")
    assert (result.column("sex"), result.column("prediction")) == (["女"], ["f"])


def test_zoned_times_and_then_the_same_clock_times(nearkin):
    times = pl.Series("t", [datetime(2024, 3, 1) + timedelta(minutes=30 * i) for i in range(48)])
    table = pl.DataFrame({"t": times, "label": ["am"] * 24 + ["pm"] * 24})
    table.with_columns(times.dt.replace_time_zone("Asia/Shanghai")).write_parquet("d.parquet")
    table.write_csv("new.csv")
    nearkin.fit("d.parquet", "--k", "1")
    assert nearkin.predict("new.csv").column("prediction") == table["label"].to_list()


@pytest.mark.parametrize("in_python", [False, True])
def test_the_century_is_the_model_s(nearkin, in_python):
    born, labels = [f"1/31/{year}" for year in range(50, 90)], ["old"] * 20 + ["young"] * 20
    if in_python:
        model = AutoKNeighborsClassifier(1, scaling="standard", p=2)
        save(model.fit(pl.DataFrame({"born": born}), labels), "m.nearkin")
    else:
        pl.DataFrame({"born": born, "label": labels}).write_csv("d.csv")
        assert "1950 to 1989" in " ".join(nearkin.fit("d.csv", "--k", "1")["notes"])
    for cell in ("1/31/55", "1955-01-31"):
        Path("new.csv").write_text(f"born\n{cell}\n")
        assert nearkin.predict("new.csv").column("prediction") == ["old"]


def test_packed_libsvm_whose_last_feature_is_absent_from_the_new_file(nearkin):
    lines = "".join(f"+1 1:{i}.5\n-1 1:-{i}.5 2:{i}\n" for i in range(2, 12))
    Path("d.gz").write_bytes(gzip.compress(lines.encode()))
    Path("new").write_text("0 1:5.5\n")
    assert nearkin.fit("d.gz")["task"] == "classification"
    assert nearkin.predict("new").column("prediction") == ["1"]


def test_arff_declares_what_is_a_category(nearkin):
    header = "@relation r\n@attribute x real\n@attribute label {1,2,3}\n@data\n"
    Path("d.arff").write_text(header + "".join(f"{i}.5,{1 + i // 8}\n" for i in range(24)))
    nearkin.fit("d.arff", "--k", "1")
    assert nearkin.predict("d.arff").column("prediction")[::8] == ["1", "2", "3"]


def test_one_long_label_is_not_paid_for_in_every_row(nearkin):
    nearkin.fit(write("d.csv", **clusters("ab")), "--k", "1")  # so that imports are not traced
    peaks = []
    for label in ("short", "long" * 5000):
        columns = clusters("ab", each=150)
        columns["label"][5] = label
        tracemalloc.start()
        try:
            nearkin.fit(write("d.csv", **columns), "--k", "1")
            assert nearkin.predict(write("new.csv", x=[6 / 16])).rows[0]["prediction"] == label
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    padded = 300 * 4 * len(label)  # one array of NumPy's text
    assert peaks[1] - peaks[0] < padded


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "+05:30", None])
@pytest.mark.parametrize("fitted_by", ["python", "command"])
def test_the_library_and_the_command_read_clock_times_alike(nearkin, zone, fitted_by):
    hours = np.random.default_rng(0).permutation(24 * 30)[:300]
    clocks = pl.Series("at", np.datetime64("2024-05-01T00", "us") + hours * np.timedelta64(1, "h"))
    y = pl.Series("y", np.where(hours % 24 < 12, "early", "late"))
    if zone == "+05:30":
        zoned = clocks.dt.to_string("%Y-%m-%d %H:%M+05:30")
    else:
        zoned = clocks.dt.replace_time_zone("Asia/Shanghai")
    fitted_on = zoned if zone else clocks
    if fitted_by == "python":
        save(AutoKNeighborsClassifier(1, scaling="standard").fit(fitted_on.to_frame(), y), "m")
    else:
        pl.DataFrame([fitted_on, y]).write_parquet("d.parquet")
        nearkin("fit", "d.parquet", "-t", "y", "--k", "1", "--scaling", "standard", "-o", "m")
    model = load("m")
    assert model.predict(model.training_rows_).tolist() == y.to_list()
    for times in (clocks, zoned):
        assert model.predict(times.to_frame()).tolist() == y.to_list()
        times.to_frame().write_parquet("new.parquet")
        nearkin("predict", "m", "new.parquet", "-o", "out.parquet")
        assert pl.read_parquet("out.parquet")["prediction"].to_list() == y.to_list()
