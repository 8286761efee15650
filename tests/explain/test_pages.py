"""The output that the tutorial and its companion page quote is what their code prints."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["tutorial.md", "explaining.md", "valuation.md", "embeddings.md"])
def test_quoted_output_is_true(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    text = (DOCS / page).read_text("utf-8")
    blocks = re.findall(r"^```(python|text)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    last_quote = max(i for i, (kind, _) in enumerate(blocks) if kind == "text")
    namespace = {}
    for kind, block in blocks[: last_quote + 1]:
        if kind == "python":
            exec(block, namespace)
        else:
            assert capsys.readouterr().out == block
