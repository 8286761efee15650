"""Labels show as typed, and Matplotlib is left as it was found."""

import io
import shutil
import subprocess

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from nearkin import GridSearchCV, KNeighborsClassifier, plot
from nearkin.plot import lettering

pytestmark = pytest.mark.filterwarnings("error:Glyph")

PLOTS = {
    "classes": lambda X, y, ax: plot.classes(X, y, ax=ax),
    "neighbors": lambda X, y, ax: plot.neighbors(KNeighborsClassifier(3).fit(X, y), X[:1], ax=ax),
    "regions": lambda X, y, ax: plot.regions(KNeighborsClassifier().fit(X, y), resolution=9, ax=ax),
    "confusion": lambda X, y, ax: plot.confusion_matrix(y, y[::-1], ax=ax),
}


def chinese_font_files():
    if shutil.which("fc-list") is None:
        return set()
    listed = subprocess.run(["fc-list", "-f", "%{file}\n", ":lang=zh-cn"], capture_output=True)
    return set(listed.stdout.decode().splitlines())


needs_chinese_font = pytest.mark.skipif(not chinese_font_files(), reason="no Chinese font is found")


def drawn(name, labels, columns, format):
    rows = np.random.default_rng(0).random((12, 2))
    frame = pd.DataFrame(rows, columns=columns, index=[f"{labels[0]}{i}" for i in range(12)])
    ax = PLOTS[name](frame, labels * (12 // len(labels)), Figure().add_subplot())
    file = io.BytesIO()
    ax.figure.savefig(file, format=format)
    return file.getvalue()


@pytest.mark.parametrize("name", PLOTS)
def test_dollars_and_underscores_are_not_markup(name):
    labels, columns = ["$5 to $10", "_rest", r"\$ $\bad$"], ["$x^$", "_y"]
    with mpl.rc_context({"svg.fonttype": "none"}):
        picture = drawn(name, labels, columns, "svg").decode()
    for typed in labels + columns * (name != "confusion"):
        assert f">{typed}</text>" in picture


@needs_chinese_font
@pytest.mark.parametrize("name", PLOTS)
def test_chinese_has_its_glyphs_and_no_setting_changes(name):
    def state():
        return dict(dict.items(mpl.rcParams)), list(font_manager.fontManager.ttflist)

    before = state()
    pictures = [drawn(name, [label, "良性"], ["大小", "時間"], "png") for label in ("恶", "毒")]
    assert pictures[0] != pictures[1]
    assert state() == before


@needs_chinese_font
def test_a_font_installed_after_matplotlib_listed_them_is_found(monkeypatch):
    chinese = chinese_font_files()
    listed = [font for font in font_manager.fontManager.ttflist if font.fname not in chinese]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", listed)
    monkeypatch.setattr(lettering, "_unlisted_fonts", lettering._unlisted_fonts.__wrapped__)
    pictures = [drawn("classes", [label, "b"], ["x", "y"], "png") for label in ("恶", "毒")]
    assert pictures[0] != pictures[1]


def test_without_axes_a_figure_is_made(iris):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [5]}).fit(*iris)
    first, second = plot.score_curves(search), plot.heat_map(search)
    assert first.figure is not second.figure
