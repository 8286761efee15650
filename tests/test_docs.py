"""The manual is true: its code runs, its links lead somewhere, and its examples print as shown."""

import doctest
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin
import nearkin.report
from nearkin.language import using_language

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = Path(nearkin.__file__).parent


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    if page.stem == "dask":
        pytest.importorskip("dask")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    with using_language("en"):
        for number, block in enumerate(code_of(page), 1):
            exec(compile(block, f"{page.name}, block {number}", "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    modules = {"": nearkin, "plot.": nearkin.plot, "report.": nearkin.report}
    names = [prefix + name for prefix, module in modules.items() for name in module.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", reference)] == []


@pytest.mark.parametrize(
    "source",
    [path for path in sorted(PACKAGE.rglob("*.py")) if ">>> " in path.read_text("utf-8")],
    ids=lambda path: path.relative_to(PACKAGE).as_posix(),
)
def test_docstring_examples(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = source.relative_to(PACKAGE.parent).with_suffix("").parts
    if "dask" in parts:
        pytest.importorskip("dask")
    module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
    result = doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert result.attempted > 0
    assert result.failed == 0


def test_the_modules_that_the_manual_names_need_only_import_nearkin():
    names = "auto.audit", "data.IRIS", "plot.classes", "report.write_report", "tuning.EdgeWarning"
    script = "import nearkin; " + "; ".join(f"nearkin.{name}" for name in names)
    subprocess.run([sys.executable, "-c", script], check=True)
