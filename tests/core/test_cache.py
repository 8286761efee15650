"""The compile cache: whatever happens to it costs at worst a compilation."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import nearkin
from nearkin.kernels import cache, on_compile
from nearkin.kernels.jit import kernel


def double(values):
    values[0] *= 2


def compiles(dtype=np.float64):
    """Run a kernel as a new process would, check its answer, and say whether it was compiled."""
    values, notices = np.array([21], dtype), []
    with on_compile(lambda: notices.append("compiled")):
        kernel(double)(values)
    assert values[0] == 42
    return bool(notices)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "nearkin"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[:20],
        lambda entry: entry[: len(entry) // 2],
        lambda entry: bytes(len(entry)),
        lambda entry: entry[:500] + bytes([entry[500] ^ 1]) + entry[501:],
    ],
    ids=["empty", "cut early", "cut late", "zeroed", "one bit"],
)
def test_a_damaged_entry_is_compiled_again_once(folder, damage):
    assert compiles()
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_an_entry_is_not_taken_for_another(folder):
    assert compiles(np.float64) and compiles(np.int32)
    one, other = folder.iterdir()
    first, second = one.read_bytes(), other.read_bytes()
    one.write_bytes(second)
    other.write_bytes(first)
    assert compiles(np.float64) and compiles(np.int32)


def test_closures_have_their_own_entries(folder):
    def adder(number):
        def add(value):
            return value + number

        return kernel(add)

    assert [adder(number)(10) for number in (1, 2, 1)] == [11, 12, 11]
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("other_type", [np.float64, np.int32])
def test_a_second_writer_in_the_middle_of_a_write_loses_no_entry(folder, other_type, monkeypatch):
    def let_another_finish(_):
        monkeypatch.setattr(os, "fsync", lambda _: None)
        assert compiles(other_type)

    monkeypatch.setattr(os, "fsync", let_another_finish)
    assert compiles(np.float64)
    assert not compiles(np.float64) and not compiles(other_type)


def test_a_full_disk_stops_nothing_and_keeps_no_part(folder, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    assert compiles() and compiles()
    assert not list(folder.iterdir())


def test_a_read_only_folder_is_tried_once_and_still_read(tmp_path, monkeypatch):
    """Windows calls such a folder writable, and `tempfile` then tries name after name in it."""
    installed, personal = tmp_path / "installed", tmp_path / "personal"
    monkeypatch.setattr(cache, "_folders", lambda: [installed, personal])
    assert compiles(np.float64)
    open_file, refused = os.open, []

    def read_only(path, *arguments, **keywords):
        if Path(path).parent == installed:
            refused.append(path)
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        return open_file(path, *arguments, **keywords)

    monkeypatch.setattr(os, "open", read_only)
    assert not compiles(np.float64)
    assert [compiles(np.int32), compiles(np.int32)] == [True, False]
    assert len(refused) == len(list(personal.iterdir())) == 1


COMPILING = """
import numpy as np
from nearkin.kernels import on_compile, packing
with on_compile(lambda: print("compiled")):
    packing.interleave(np.ones((1, 1)), 1, result := np.zeros((1, 1)))
print(result.item())
"""


def test_it_follows_every_kernel_file_and_is_not_needed(tmp_path):
    copy = tmp_path / "nearkin"
    shutil.copytree(Path(nearkin.__file__).parent, copy, ignore=shutil.ignore_patterns("__pyc*"))
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}

    def run(**variables):
        command = [sys.executable, "-c", COMPILING]
        return subprocess.check_output(command, cwd=tmp_path, env=environment | variables).split()

    assert run() == [b"compiled", b"1.0"]
    assert run() == [b"1.0"]
    with (copy / "kernels" / "rows.py").open("a") as another_file:
        another_file.write("# an edit\n")
    assert run() == [b"compiled", b"1.0"]
    # Not even root can make a folder below a file.
    assert run(NUMBA_CACHE_DIR=str(copy / "__init__.py")) == [b"compiled", b"1.0"]
