import os
import signal
import tempfile
from pathlib import Path

import pytest

from nearkin.cli import output


@pytest.mark.parametrize("out", ["p.csv", "p.xlsx", "p.parquet"])
def test_sigterm_leaves_the_old_output_and_nothing_else(nearkin, iris_model, monkeypatch, out):
    def stopped(frames, path):
        def until_the_signal():
            yield from frames
            assert callable(signal.getsignal(signal.SIGTERM))  # or it would end the tests
            signal.raise_signal(signal.SIGTERM)

        write_table(until_the_signal(), path)

    write_table = output.write_table
    monkeypatch.setattr(output, "write_table", stopped)
    monkeypatch.setattr(tempfile, "tempdir", os.fspath(Path.cwd()))
    Path(out).write_text("old")
    assert nearkin.run("predict", iris_model, "iris.csv", "-o", out).status == 128 + signal.SIGTERM
    assert {path.name for path in Path().iterdir()} == {"iris.csv", out}
    assert Path(out).read_text() == "old"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
