"""What only network shares and Windows do, imitated."""

import errno
import itertools
import json
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from nearkin.cli import streams
from tests.cli.conftest import clusters, write

INVALID = OSError(errno.EINVAL, os.strerror(errno.EINVAL))


@pytest.fixture(params=["zero", "constant", "varying"])
def share(request, monkeypatch):
    """A file system whose inode numbers mean nothing, and whose clock is too slow to tell."""
    numbers = itertools.count(1)
    if request.param != "varying":
        numbers = itertools.repeat(0 if request.param == "zero" else 2**64 - 1)

    def on_share(real):
        def status(*arguments, **keywords):
            mode, _, *rest = real(*arguments, **keywords)
            times = {f"st_{kind}time_ns": 0 for kind in "amc"}
            return os.stat_result((mode, next(numbers), *rest), times)

        return status

    for name in ("stat", "fstat"):
        monkeypatch.setattr(os, name, on_share(getattr(os, name)))


def test_an_input_on_a_share_is_not_overwritten(nearkin, iris_model, share, monkeypatch):
    before = Path("iris.csv").read_bytes()
    Path("alias.csv").hardlink_to("iris.csv")
    for name in ("iris.csv", Path("iris.csv").resolve(), "alias.csv"):
        assert "is an input" in nearkin.fails("predict", iris_model, "iris.csv", "-o", name)
    with Path("iris.csv").open("a") as file, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", file)
        assert "Standard output" in nearkin.fails("predict", iris_model, "iris.csv")
    assert Path("iris.csv").read_bytes() == before


def test_another_file_on_a_share_is_replaced(nearkin, iris_model, share):
    for old in (b"short", Path("iris.csv").read_bytes().upper()):
        Path("p.csv").write_bytes(old)
        nearkin("predict", iris_model, "iris.csv", "-o", "p.csv")
        assert Path("p.csv").read_text("utf-8-sig").startswith("prediction")


def test_a_copy_of_an_input_is_replaced(nearkin, iris_model):
    shutil.copy("iris.csv", "p.csv")
    os.utime("p.csv", (0, 0))
    assert "Wrote 150 rows" in nearkin("predict", iris_model, "iris.csv", "-o", "p.csv").err


@pytest.fixture
def piped(nearkin, monkeypatch):
    """Runs a command on Windows, with a pipe as its standard output."""
    monkeypatch.setattr(streams, "is_windows", lambda: True)

    def run(*words, code_page=936):
        reading, writing = os.pipe()
        with ThreadPoolExecutor() as pool, os.fdopen(reading, "rb") as reader:
            received = pool.submit(reader.read)
            with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
                patch.setattr(streams, "_console_code_page", lambda: code_page)
                patch.setattr(sys, "stdout", pipe)
                result = nearkin.run(*words)
            return result._replace(out=received.result().decode())

    return run


def test_einval_from_the_pipe_means_that_its_reader_left(piped, iris_model, monkeypatch):
    write_bytes = os.write

    def fail_on_a_pipe(descriptor, data):
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            raise INVALID
        return write_bytes(descriptor, data)

    monkeypatch.setattr(os, "write", fail_on_a_pipe)
    result = piped("predict", iris_model, "iris.csv")
    assert result.status == 141 and "Error" not in result.err


def test_einval_from_a_file_is_reported(piped, iris_model, monkeypatch):
    monkeypatch.setattr("nearkin.cli.predict.run", mock.Mock(side_effect=INVALID))
    result = piped("predict", iris_model, "iris.csv")
    assert result.status == 1 and "network share or OneDrive" in result.err


@pytest.mark.parametrize(
    "labels, code_page, is_noted",
    [("良恶", 936, True), ("良恶", 65001, False), ("良恶", 0, False), ("ab", 936, False)],
)
def test_a_note_points_to_out_if_powershell_would_garble(
    nearkin, piped, labels, code_page, is_noted
):
    table = clusters(labels)
    nearkin.fit(write("d.csv", **table))
    result = piped("predict", "m.nearkin", "d.csv", code_page=code_page)
    assert result.column("prediction") == table["label"]
    assert ("PowerShell" in result.err and "--out" in result.err) == is_noted


def test_json_survives_any_code_page(nearkin, piped):
    nearkin.fit(write("d.csv", **clusters("良恶")))
    result = piped("evaluate", "m.nearkin", "d.csv", "--json")
    assert set(json.loads(result.out.encode().decode("gbk"))["score"]["labels"]) == set("良恶")
    assert "PowerShell" not in result.err
