"""Sphinx's settings, for ``make docs``. The site is the repository's Markdown pages."""

import re
import shutil
from pathlib import Path

import nearkin

project = "nearkin"
release = nearkin.__version__
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst", "src/nearkin/data/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
default_role = "py:obj"
autodoc_default_options = {"members": True, "inherited-members": "BaseException,tuple"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"nearkin {release}"
html_show_copyright = False
html_copy_source = False


def add_contents(app, name, source):
    """Make the sidebar from the README's lists of pages, so that those stand only once."""
    if name != root_doc:
        return
    sections = re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", source[0], re.MULTILINE)
    contents = {caption: re.findall(r"\]\((\S+)\.md\)", table) for caption, table in sections}
    contents["Reference"].extend(["docs/reference", "src/nearkin/data/README"])
    contents["中文"] = ["README.zh", "docs/tutorial.zh"]
    for caption, pages in contents.items():
        source[0] += "\n".join(
            ["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
        )


def is_from_scikit_learn(app, what, name, member, skip, options):
    function = getattr(member, "fget", member)
    return (getattr(function, "__module__", None) or "").startswith("sklearn") or None


def add_index_page(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", is_from_scikit_learn)
    app.connect("build-finished", add_index_page)
