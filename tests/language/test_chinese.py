"""What people read is Chinese, and what scripts read is not."""

import re
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from rich.cells import cell_len

from nearkin import (
    AutoKNeighborsClassifier,
    AutoKNeighborsRegressor,
    load,
    plot,
    read_table,
    set_language,
)
from nearkin.auto import honest_score
from nearkin.language import get_language, using_language
from tests.chinese import english_in, write_customers, write_sales
from tests.cli.conftest import QUICK

COMMANDS = "app", "fit", "predict", "evaluate", "explain", "neighbors", "audit", "update", "compile"


def text_of(page):
    html = Path(page).read_text("utf-8")
    assert '<html lang="zh-Hans">' in html
    return re.sub(r"(?s)<style>.*?</style>|<[^>]*>|&#?\w+;", " ", html)


@pytest.mark.parametrize(("data", "target"), [("成交.csv", "总价"), ("客户.csv", "流失")])
def test_every_command_speaks_chinese_of_a_model_that_was_fitted_in_english(nearkin, data, target):
    write_sales(Path()), write_customers(Path())
    new = "待估.csv" if target == "总价" else data
    nearkin("fit", data, "-t", target, "-o", "m.nearkin", *QUICK)
    for words in (
        ("fit", data, "-t", target, "-o", "zh.nearkin", "--report", "fit.html", *QUICK),
        ("evaluate", "m.nearkin", data, "--report", "evaluate.html"),
        ("predict", "m.nearkin", new, "--out", "p.xlsx"),
        ("explain", "m.nearkin", new, "--row", 3, "--out", "why.html"),
        ("neighbors", "m.nearkin", new, "--out", "n.xlsx"),
        ("audit", data, "-t", target, "--out", "a.xlsx"),
        ("update", "m.nearkin", "--remove", 3, "--by-number", "--out", "less.nearkin"),
    ):
        result = nearkin(*words, "--lang", "zh")
        assert english_in(result.out + result.err) == set(), words
        assert re.search("[一-龥]", result.out + result.err)
    for page in ("fit.html", "evaluate.html", "why.html"):
        assert english_in(text_of(page)) == set(), page
    assert Path("zh.nearkin").read_bytes() == Path("m.nearkin").read_bytes()


def test_keys_headings_and_figures_are_the_same_in_both_languages(nearkin):
    def without_sentences(value):
        if isinstance(value, dict):
            said = "notes", "reason", "task_reason", "method", "validation", "baseline_name"
            return {k: None if k in said else without_sentences(v) for k, v in value.items()}
        return list(map(without_sentences, value)) if isinstance(value, list) else value

    known, new = write_sales(Path())
    fits = [nearkin.fit(known, "--lang", language, target="总价") for language in ("en", "zh")]
    assert fits[0] != fits[1] and without_sentences(fits[0]) == without_sentences(fits[1])
    english, chinese = (nearkin.predict(new, "--lang", name) for name in ("en", "zh"))
    assert list(english.rows[0]) == list(chinese.rows[0])
    assert english.column("prediction") == chinese.column("prediction")
    assert english.column("warning")[2] == "unseen value '昌平' in '城区'"
    assert chinese.column("warning")[2] == "“城区”中有未见过的取值“昌平”"


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["fit"], "缺少 DATA。详见 nearkin fit --help。"),
        (["fit", "iris.csv", "--k"], "--k/-k：需要一个值。详见 nearkin fit --help。"),
        (["fit", "没有.csv", "-t", "甲"], "找不到文件 没有.csv。"),
        (["fit", "iris.csv", "-t", "specie"], "iris.csv 中没有“specie”这一列。您是指“species”吗？"),
        (["predict", "iris.csv", "iris.csv"], "iris.csv 不是 nearkin 模型文件。"),
    ],
)
def test_errors(nearkin, words, error):
    assert nearkin.run(*words, "--lang", "zh").err == f"错误：{error}\n"
    assert nearkin.run("--lang=zh", *words).err == f"错误：{error}\n"
    assert nearkin.run(*words).err.startswith("Error: ")


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_help_is_chinese_and_fits_the_terminal(nearkin, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    words = [command] * bool(command)
    english, chinese = (nearkin.run(*words, "--help", "--lang", name).out for name in ("en", "zh"))
    assert set(re.findall("--[a-z-]+", chinese)) >= set(re.findall("(?m)^  (--[a-z-]+)", english))
    assert not re.search(r"usage|options|default|\b(the|and|of)\b", chinese)
    assert max(map(cell_len, chinese.splitlines())) <= 80


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW.UTF-8"}, "zh"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "NEARKIN_LANG": "en"}, "en"),
        ({"LANG": "en_US.UTF-8", "NEARKIN_LANG": "ZH"}, "zh"),
    ],
)
def test_the_default_language(monkeypatch, variables, language):
    for name in ("NEARKIN_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    with using_language(None):
        assert get_language() == language
    monkeypatch.undo()
    set_language(None)


@pytest.mark.skipif(sys.platform != "win32", reason="asks Windows")
@pytest.mark.parametrize(("number", "language"), [(0x0804, "zh"), (0x0409, "en")])
def test_windows_gives_its_display_language(monkeypatch, number, language):
    for name in ("NEARKIN_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, "")
    with using_language(None):
        assert get_language() in ("en", "zh")
    monkeypatch.setattr("ctypes.windll.kernel32.GetUserDefaultUILanguage", lambda: number)
    with using_language(None):
        assert get_language() == language
    monkeypatch.undo()
    set_language(None)


def test_an_unknown_language_is_refused(nearkin):
    with pytest.raises(ValueError, match="'en' or 'zh', not 'fr'"):
        set_language("fr")
    assert "'fr' is not one of en, zh" in nearkin.fails("fit", "x", "--lang", "fr", status=2)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_in_memory_follows_the_language(tmp_path):
    table = read_table(write_customers(tmp_path))
    X, y = table.drop("流失"), table["流失"]
    model = AutoKNeighborsClassifier(scaling="standard", p=2).fit(X, y)
    score = honest_score(model, X, y)

    def said():
        reasons = [column.reason for column in model.columns_]
        return " ".join([*model.notes_, *reasons, repr(score), str(model.explain(X[:1]))])

    assert {"identify", "categories", "answering", "Usual"} <= english_in(said())
    with using_language("zh"):
        assert english_in(said()) == set()
        assert (score.name, model.columns_[1].role) == ("accuracy", "number")


def test_an_old_model_file_is_explained_in_chinese(in_chinese):
    models = map(load, (Path(__file__).parents[1] / "storage" / "version2").glob("*.nearkin"))
    model = next(each for each in models if isinstance(each, AutoKNeighborsClassifier))
    assert "规则" in str(model.explain()[0])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_plots(tmp_path, in_chinese):
    customers, sales = read_table(write_customers(tmp_path)), read_table(write_sales(tmp_path)[0])
    X, y = customers.drop("流失"), customers["流失"]
    model = AutoKNeighborsClassifier(scaling="standard", p=2).fit(X, y)
    values = honest_score(
        AutoKNeighborsRegressor(scaling="standard", p=2), sales.drop("总价"), sales["总价"]
    )
    score = honest_score(model, X, y)
    for ax in (
        plot.confusion_matrix(score.actual, score.predicted),
        plot.roc_curve(score),
        plot.predicted_vs_actual(values.actual, values.predicted),
        plot.regions(model),
        plot.regions(model, columns=["月费", "月数"]),
        plot.neighbors(model, X[:1]),
        plot.score_curves(model),
        plot.heat_map(model),
    ):
        texts = " ".join(text.get_text() for text in ax.figure.findobj(Text))
        assert english_in(texts) == set() and re.search("[一-龥]", texts)
    pyplot.close("all")
