"""One sentence, a status other than 0, and no file harmed."""

import errno
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from nearkin.cli import predict
from tests.cli.conftest import QUICK, clusters, write

FIT = "fit iris.csv -t species"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fot", "'fot' is not one of app, fit, predict"),
        ("fit", "Missing DATA"),
        ("fit iris.csv", "--target.*'species'"),
        ("fit iris.csv --traget species", "nearest is --target"),
        ("fit iris.csv -t petal width", "quotation marks"),
        (f"{FIT} --k 0", "whole number from 1"),
        (f"{FIT} --k 1-999999", "more than 1,000 values"),
        (f"{FIT} --p nan", "above 0"),
        (f"{FIT} --weights heavy", "one of uniform"),
        (f"{FIT} --validation 1", "2 or more folds"),
        (f"{FIT} --threads 0", "from 1"),
        (f"{FIT} --seed -1", "from 0"),
        (f"{FIT} --separator ::", "one character"),
        (f"{FIT} --ignore species", "both --target and --ignore"),
        (f"{FIT} --metric cosine --p 1", "--p"),
        ("explain MODEL iris.csv", "--row, from 1 to 150"),
        ("explain MODEL iris.csv --row 0", "from 1"),
    ],
)
def test_a_mistyped_command(nearkin, iris_model, command, message):
    words = [iris_model if word == "MODEL" else word for word in command.split()]
    assert re.search(message, nearkin.fails(*words, status=2))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -t species", "no file absent.csv"),
        ("fit . -t species", "is a folder"),
        ("fit iris.csv -t specie", "Did you mean 'species'"),
        (f"{FIT} --k 500", "500 is too large"),
        (f"{FIT} --validation 500", "500 folds"),
        (f"{FIT} --task regression", "line 2, column 'species': 'setosa' is not a number"),
        (f"{FIT} --ignore 1,2,3,4", "No column is left"),
        (f"{FIT} --date 1", "line 2, column 'sepal_length'"),
        (f"{FIT} --encoding klingon", "not a known text encoding"),
        (f"{FIT} --separator ';'", "only one column"),
        (f"{FIT} --out absent/m.nearkin", "no folder absent"),
        (f"{FIT} --out .", "is a folder"),
        (f"{FIT} --out other.csv", "does not write a table"),
        (f"{FIT} --out same --report ./same", "two outputs"),
        ("predict iris.csv MODEL", "iris.csv is not a nearkin model"),
        ("predict MODEL MODEL", "is a model"),
        ("predict MODEL iris.csv --out p.docx", "Cannot write .docx"),
        ("predict MODEL iris.csv --keep colour", "no column 'colour'"),
        ("explain MODEL iris.csv --row 151", "has 150 rows"),
        ("explain MODEL iris.csv --id 7", "no id column"),
    ],
)
def test_a_command_that_cannot_be_done(nearkin, iris_model, command, message):
    words = [iris_model if word == "MODEL" else word for word in shlex.split(command)]
    assert message in nearkin.fails(*words)
    assert [path.name for path in Path().iterdir()] == ["iris.csv"]


@pytest.mark.parametrize(
    ("column", "cell", "words", "message"),
    [
        ("x", "about 3", (), "line 5, column 'x': 'about 3' is not a number.*--category"),
        ("x", "inf", (), "line 5, column 'x': 'inf' is not a finite number"),
        ("label", "3 or 4", (), "line 5, column 'label'.*--task classification"),
        ("who", "", ("--group", "who"), "line 5, column 'who': the cell is empty"),
    ],
)
def test_a_bad_cell_is_named(nearkin, column, cell, words, message):
    table = {"who": [*"pqrs" * 4], "x": clusters("ab")["x"], "label": clusters("ab")["x"]}
    table[column][3] = cell
    error = nearkin.fails("fit", write("d.csv", **table), "-t", "label", *words)
    assert re.search(message, error)


def test_too_few_rows(nearkin):
    write("d.csv", x=np.arange(30) / 4, label=[f"name{i}" for i in range(30)])
    assert "too few of each" in nearkin.fails("fit", "d.csv", "-t", "label")
    write("d.csv", x=[1.5, 2.5], label="ab")
    assert re.search("has 2 rows.*at least 4", nearkin.fails("fit", "d.csv", "-t", "label"))


@pytest.mark.parametrize("alias", ["iris.csv", "./iris.csv", "soft.csv", "hard.csv"])
def test_no_output_replaces_an_input(nearkin, iris_model, alias):
    before = Path("iris.csv").read_bytes()
    if alias == "soft.csv":
        if os.name == "nt":
            pytest.skip("a symbolic link needs a privilege")
        Path("soft.csv").symlink_to("iris.csv")
    Path("hard.csv").hardlink_to("iris.csv")
    for words in (
        (*FIT.split(), "--out", alias),
        (*FIT.split(), "--report", alias),
        ("predict", iris_model, "iris.csv", "--out", alias),
        ("predict", iris_model, "iris.csv", "--out", iris_model),
        ("evaluate", iris_model, "iris.csv", "--report", iris_model),
    ):
        assert "is an input" in nearkin.fails(*words)
    assert Path("iris.csv").read_bytes() == before


def test_nor_through_a_redirection(nearkin, iris_model, monkeypatch):
    with Path("iris.csv").open() as file, monkeypatch.context() as patch:
        patch.setattr("sys.stdin", file)
        assert "is an input" in nearkin.fails("predict", iris_model, "-", "-o", "iris.csv")
    with Path("iris.csv").open("a") as file, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", file)
        assert "Standard output" in nearkin.fails("predict", iris_model, "iris.csv")


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx", "p.parquet"])
def test_a_run_that_fails_halfway_leaves_the_old_output(nearkin, iris_model, name, monkeypatch):
    monkeypatch.setattr("nearkin.tables.delimited.BLOCK", 1000)
    with Path("iris.csv").open("a") as file:
        file.write("5,3,long,1,setosa\n")
    Path(name).write_text("old")
    assert "line 152" in nearkin.fails("predict", iris_model, "iris.csv", "-o", name)
    assert {path.name for path in Path().iterdir()} == {"iris.csv", name}
    assert Path(name).read_text() == "old"


def test_a_full_disk_leaves_the_old_model(nearkin, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("iris.nearkin").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in nearkin.fails(*FIT.split(), *QUICK)
    assert Path("iris.nearkin").read_text() == "old"


def test_an_unforeseen_error_has_a_traceback_only_on_request(nearkin, monkeypatch):
    monkeypatch.setattr(predict, "run", lambda _: {}["key"])
    assert nearkin.run("predict", "m", "d") == (
        1,
        "",
        "Error: A fault in nearkin (KeyError: 'key'). --debug shows where.\n",
    )
    with pytest.raises(KeyError):
        nearkin("predict", "m", "d")
