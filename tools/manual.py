"""Run the manual's examples, and write in what they print: ``python -m tools.manual [PAGE ...]``.

A page's ``python`` blocks, and the ``nearkin`` commands in its ``sh`` blocks, run in order in a
folder that has the tables of ``examples``. A ``text`` block quotes what the block before it
printed. Blocks that cannot run there are marked ``py`` or ``shell``.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from nearkin.cli import main
from nearkin.language import using_language

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
_BLOCK = re.compile(r"^```(python|sh|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)
#: What is printed while a kernel compiles depends on the cache, and not on the example.
_COMPILING = re.compile(r"^Note: Compiling .*\n", re.MULTILINE)


def run(page):
    """Run a page in the current folder, and return its text with the real outputs."""
    for table in ROOT.glob("examples/*.csv"):
        shutil.copy(table, table.name)
    namespace = {"__name__": "__main__"}
    printed = ""

    def run_block(block):
        nonlocal printed
        kind, code = block.groups()
        if kind == "text":
            return f"```text\n{_COMPILING.sub('', printed)}```"
        output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            if kind == "python":
                exec(compile(code, page.name, "exec"), namespace)
            else:
                for command in re.findall(r"^nearkin (.*)", code, re.MULTILINE):
                    assert main([*shlex.split(command), "--debug"]) == 0, command
        output.seek(0)
        printed = output.read()
        return block.group()

    with (
        using_language("en"),
        mock.patch.dict(os.environ, COLUMNS="100", NEARKIN_LANG="en"),
        # On an old Windows console, Rich leaves the last column free, and so wraps lines sooner.
        mock.patch("rich.console.detect_legacy_windows", return_value=False),
    ):
        return _BLOCK.sub(run_block, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page.write_text(run(page), "utf-8", newline="\n")
