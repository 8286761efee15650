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
from tools import manual
from tools.manual import PAGES, ROOT

PACKAGE = Path(nearkin.__file__).parent


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_quoted(page, tmp_path, monkeypatch):
    if page.stem == "dask":
        pytest.importorskip("dask")
    monkeypatch.chdir(tmp_path)
    assert manual.run(page) == page.read_text("utf-8")


def test_a_wrongly_quoted_output_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n")
    assert manual.run(page) == page.read_text().replace("3", "2")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_reference_has_every_public_name():
    overview = (ROOT / "docs" / "api.md").read_text("utf-8")
    reference = (ROOT / "docs" / "reference.rst").read_text("utf-8")
    modules = {"": nearkin, "plot.": nearkin.plot, "report.": nearkin.report}
    names = [prefix + name for prefix, module in modules.items() for name in module.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", overview)] == []
    names = [
        *nearkin.__all__,
        *(f"auto.{name}" for name in set(nearkin.auto.__all__) - set(nearkin.__all__)),
    ]
    left_out = {name for name in names if f" nearkin.{name}\n" not in reference}
    assert left_out == {"VALID_METRICS", "VALID_METRICS_SPARSE", "sort_graph_by_row_values"}


def test_the_changelog_starts_with_this_version():
    versions = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert versions[0] == nearkin.__version__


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
