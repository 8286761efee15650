import csv
import io
import json
from pathlib import Path
from typing import NamedTuple

import pytest

from nearkin.cli import main
from nearkin.data import IRIS

#: One search in place of ten, for tests that are not about the choice.
QUICK = ("--scaling", "standard", "--p", "2")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    def column(self, name):
        return [row[name] for row in self.rows]


class Shell:
    """Runs commands in this process, in a folder of its own."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, *words):
        status = main([str(word) for word in words])
        return Result(status, *self._capsys.readouterr())

    def __call__(self, *words):
        result = self.run(*words, "--debug")
        assert result.status == 0, result.err
        return result

    def fit(self, data, *words, target="label"):
        """Fit to ``m.nearkin``, and return what --json says."""
        return self("fit", data, "-t", target, "-o", "m.nearkin", "--json", *QUICK, *words).json

    def predict(self, data, *words):
        return self("predict", "m.nearkin", data, *words)

    def fails(self, *words, status=1):
        """The one sentence with which a command stops."""
        result = self.run(*words)
        *notes, error = result.err.splitlines()
        assert (result.status, result.out) == (status, "")
        assert all(note.startswith("Note: ") for note in notes)
        assert error.startswith("Error: ") and "A fault in nearkin" not in error
        return error


@pytest.fixture
def nearkin(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # so that --threads is undone afterwards
    Path("iris.csv").write_bytes(IRIS.read_bytes())
    return Shell(capsys)


@pytest.fixture(scope="session")
def iris_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "iris.nearkin"
    assert main(["fit", str(IRIS), "-t", "species", "-o", str(path), *QUICK, "--k", "5"]) == 0
    return path


def write(name, rows=None, /, **columns):
    """Write a CSV file from rows or from columns, and return its name."""
    rows = [list(columns), *zip(*columns.values(), strict=True)] if rows is None else rows
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def clusters(labels, each=8):
    """Columns in which ``x`` tells the label: the i-th one's rows lie just above 10 * i."""
    rows = [(10 * i + j / 16, label) for i, label in enumerate(labels) for j in range(1, each + 1)]
    return dict(zip(("x", "label"), map(list, zip(*rows, strict=True)), strict=True))


def roles(fitted):
    return {column["name"]: column["role"] for column in fitted["columns"]}
