import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.cli.conftest import nearkin  # noqa: F401


class Started(NamedTuple):
    process: subprocess.Popen
    address: str
    folder: Path  # its working folder, and the one for its temporary files


@contextmanager
def started(folder, *words, **variables):
    folder.mkdir()
    variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
    command = [sys.executable, "-m", "nearkin", "app", "--port", "0", *map(str, words)]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Started(process, process.stdout.readline().strip(), folder)
        finally:
            process.kill()


@pytest.fixture
def start(tmp_path):
    """Runs ``nearkin app`` in a process of its own."""
    with ExitStack() as stack:
        yield lambda *words: stack.enter_context(started(tmp_path / "app", "--no-browser", *words))
