"""Streams, signals and what a terminal is sent. Some of these need a process of their own."""

import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin as library
from nearkin.cli import terminal
from tests.cli.conftest import QUICK, clusters, write

COMMAND = [sys.executable, "-m", "nearkin"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
needs_posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and named pipes")


@pytest.mark.parametrize("words", [["--version"], ["--help"], ["fit", "--help"], ["fit"]])
def test_help_loads_nothing_slow(words):
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *words], **PIPES)
    assert b"nearkin.cli.arguments" in done.stderr
    assert not re.search(rb"\| +(numpy|polars|numba|sklearn|rich)\b", done.stderr)
    assert done.returncode == (2 if words == ["fit"] else 0)


@pytest.mark.parametrize("command", ["fit", "predict", "evaluate", "explain"])
def test_the_manual_has_every_option(nearkin, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    said = nearkin(command, "--help").out
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / name).read_text("utf-8") for name in ("command-line.md", "files.md"))
    assert set(re.findall(r"--[\w-]+", said)) <= set(re.findall(r"--[\w-]+", manual))
    assert max(map(len, said.splitlines())) <= 80


def test_control_characters_are_shown_and_not_obeyed(nearkin, monkeypatch):
    labels = ["\x1b[2Jred", "a\x9b\u202eb", "[bold]x[/]:smile:"]
    table = clusters(labels)
    write("d.csv", **{"x\x1b]0;title\x07": table["x"]}, label=table["label"])
    fit = ("fit", "d.csv", "-t", "label", "-o", "m.nearkin", *QUICK)
    as_json = nearkin(*fit, "--json")
    assert set(as_json.json["score"]["labels"]) == set(labels)
    assert nearkin.predict("d.csv").column("prediction") == table["label"]  # a pipe gets the data

    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    results = [
        as_json,
        nearkin(*fit),
        nearkin.predict("d.csv", "--proba", "--keep-all"),
        nearkin("explain", "m.nearkin", "d.csv", "--row", 1),
        nearkin.run("fit", "\x1b[2J.csv", "-t", "label"),
        nearkin.run("fit", "d.csv", "--\x1b[2J"),
    ]
    for result in results:
        assert not re.search("[\x1b\x07\x9b\u202e]", result.out + result.err)
    assert labels[2] in results[1].out


def test_columns_line_up_under_wide_characters():
    assert terminal.aligned([["良性", "1"], ["a", "22"]], "<>") == ["良性   1", "a     22"]


def test_a_stream_with_a_windows_code_page_gets_utf_8(nearkin, monkeypatch):
    write("d.csv", **clusters(["良性", "恶性"]))
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", out)
        patch.setattr("sys.stderr", err)
        nearkin("fit", "d.csv", "-t", "label", *QUICK)
        nearkin.run("fit", "d.csv", "-t", "类别")
    assert "良性" in out.buffer.getvalue().decode() and "类别" in err.buffer.getvalue().decode()


def test_progress_is_drawn_only_on_a_terminal(nearkin, iris_model, monkeypatch):
    words = ("predict", iris_model, "iris.csv", "-o", "p.csv")
    assert "Wrote 150 rows to p.csv.\n" in nearkin(*words).err
    assert "Predicting" not in nearkin(*words).err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_messages", terminal._console(stderr=True))
    assert "Predicting" in nearkin(*words).err


def test_compiling_is_announced_once(nearkin, iris_model, monkeypatch):
    from numba import njit

    words = ("predict", iris_model, "iris.csv")
    nearkin(*words)
    assert "Compiling" not in nearkin(*words).err
    monkeypatch.setattr("nearkin.cli.predict.run", lambda _: [njit(lambda: 1)() for _ in "12"])
    assert nearkin(*words).err.count("Compiling") == 1


def test_a_pipeline_whose_reader_leaves_early(nearkin, iris_model):
    header, _, body = Path("iris.csv").read_bytes().partition(b"\n")
    words = [*COMMAND, "predict", iris_model, "-"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.write(header + b"\n" + body * 200)
        process.stdin.close()
        assert process.stdout.readline() == b"prediction,warning\n"
        process.stdout.close()
        assert all(line.startswith(b"Note: Compiling") for line in process.stderr)
    assert process.returncode == 141


@needs_posix
def test_ctrl_c_stops_quietly_and_leaves_the_old_model(nearkin, iris_model):
    Path("m.nearkin").write_bytes(iris_model.read_bytes())
    os.mkfifo("pipe")
    with subprocess.Popen(
        [*COMMAND, "fit", "pipe", "-t", "species", "-o", "m.nearkin"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    ) as process:
        with Path("pipe").open("wb") as pipe:  # opens once the command is reading
            pipe.write(Path("iris.csv").read_bytes())
            process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"Stopped.\n")
    assert process.returncode == 130
    assert library.load("m.nearkin").best_params_["n_neighbors"] == 5
