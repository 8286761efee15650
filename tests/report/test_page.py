"""The report as a reader sees it, in a browser."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone

from nearkin import (
    AutoKNeighborsClassifier,
    AutoKNeighborsRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
)
from nearkin.auto import evaluate, honest_score
from nearkin.report import render_report, write_report

QUICK = {"scaling": "weighted", "p": 2, "n_neighbors": [1, 3, 5]}
#: Elements that stick out of the window, or out of a table's cell, with no way to scroll to them.
OVERFLOWING = """() => [...document.querySelectorAll('body *:not(svg *, .scroll *), svg text')]
    .filter(each => {
        const box = each.getBoundingClientRect();
        const is_cut = each.matches('td, th') && each.scrollWidth > each.clientWidth + 1;
        return box.width && (box.left < 0 || box.right > innerWidth || is_cut);
    }).map(each => each.outerHTML.slice(0, 80))"""


def fitted(model, X, y):
    return clone(model).fit(X, y), honest_score(model, X, y)


def rows_of(page, selector):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return page.locator(f"{selector} tbody tr").evaluate_all(cells)


def text_of(page, selector):
    return " ".join(page.locator(selector).first.inner_text().split())


@pytest.fixture(scope="module")
def classified(patients):
    return fitted(AutoKNeighborsClassifier(**QUICK), *patients[:2])


@pytest.fixture(scope="module")
def regressed(patients):
    return fitted(AutoKNeighborsRegressor(keep_wild=True, **QUICK), *patients[::2])


def test_a_classification_leads_with_its_score_and_shows_its_errors(visit, classified):
    page = visit(render_report(*classified, source="病例.csv", notes=["One row had no target."]))
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections[:3] == ["score", "thresholds", "errors"]
    assert page.title() == "Predicting 诊断 · 病例.csv"
    score = classified[1]
    right = score.actual == score.predicted
    assert text_of(page, ".figure") == f"{right.mean():.1%}"
    assert "Better than guessing" in text_of(page, ".verdict")
    assert f"{41 / 80:.1%}" in text_of(page, ".duel")
    assert "One row had no target." in text_of(page, "#notes")

    columns = rows_of(page, "#columns")
    assert rows_of(page, "#importance")[0][0] == "肿瘤大小（厘米）"
    assert [line[0] for line in columns[-2:]] == ["病历编号", "医院"]
    counts = [[int(cell or 0) for cell in line[1:]] for line in rows_of(page, ".matrix")]
    assert counts == metrics.confusion_matrix(score.actual, score.predicted).tolist()
    assert text_of(page, "#mistakes h3").startswith("B007 is 良性 but was predicted 恶性")
    assert page.locator("#suspects h3").all_inner_texts() == [
        "B007 says 良性 but its neighbours say 恶性"
    ]


def test_the_winner_is_ringed_on_its_dot(visit, classified):
    page = visit(render_report(*classified))
    page.locator("#tuning").scroll_into_view_if_needed()
    tip = page.locator("#tuning .rings circle").first.evaluate(
        """ring => {
            const box = ring.getBoundingClientRect();
            const dot = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return dot.textContent;
        }"""
    )
    assert tip.startswith("{weights}, k = {n_neighbors}:".format(**classified[0].best_params_))


def test_a_regression_shows_its_largest_error_beside_real_rows(visit, regressed, patients):
    page, score = visit(render_report(*regressed)), regressed[1]
    error = np.sqrt(np.mean((score.actual - score.predicted) ** 2))
    assert text_of(page, ".figure") == f"{error:.0f}"
    assert sum(int(line[1]) for line in rows_of(page, "#errors")) == 80
    worst = rows_of(page, "#mistakes .case:first-of-type")[:6]
    assert worst[0][:2] == ["B007", "700"]
    for name, cost, *cells in worst:
        assert float(cost) == patients[2][int(name[1:])]
        assert f"{patients[0]['肿瘤大小（厘米）'][int(name[1:])]:.2f}" in cells
    assert [text[:4] for text in page.locator("#suspects h3").all_inner_texts()] == ["B007"]


@pytest.mark.parametrize("width", [320, 768])
def test_nothing_sticks_out_at_any_width(visit, classified, regressed, width):
    for study in classified, regressed:
        page = visit(render_report(*study, source="x" * 200), width)
        assert page.evaluate(OVERFLOWING) == []
        assert page.locator("svg text").first.bounding_box()["height"] >= 12


def test_user_text_stays_text(visit):
    tag, script, quote = '<img src="x">', "<script>a()</script>", "'\"><u>{{ 7 * 7 }}&lt;"
    labels = pl.Series(tag, [script, quote] * 15).scatter(4, quote)
    table = pl.DataFrame(
        {
            "id": [f"</title><u>{i}" for i in range(30)],
            quote: np.arange(30) % 2 + np.arange(30) / 100,
            script: [tag, "</svg><u>", "\u202eabc"] * 10,
        }
    )
    study = fitted(AutoKNeighborsClassifier(**QUICK), table, labels)
    page = visit(render_report(*study, source="</title><u>", notes=[script]))
    assert page.locator("img, script, u").count() == 0
    text = page.locator("body").inner_text()
    assert all(typed in text for typed in (tag, script, quote, "</title><u>4", "</svg><u>"))
    assert "\u202e" not in text


def test_evaluating_names_rows_by_their_own_numbers_and_admits_a_bad_score(visit):
    rows = np.c_[np.arange(40.0), np.zeros(40)]
    model = KNeighborsClassifier(1).fit(rows, np.where(rows[:, 0] < 20, "low", "high"))
    tests, labels = rows[:12] + np.array([0.25, 0]), ["high"] * 11 + ["new"]
    numbers = {"row_numbers": np.arange(12) + 500, "training_row_numbers": np.arange(40) + 100}
    html = render_report(model, evaluate(model, tests, labels), tests, target="level", **numbers)
    page = visit(html)
    assert "Worse than guessing" in text_of(page, ".verdict")
    assert page.locator("#tuning").count() == 0
    first, nearest = rows_of(page, "#mistakes")[:2]
    assert (first[:2], nearest[:3]) == (["row 500", "high"], ["row 100", "low", "0.25"])


def test_uneven_shares_show_why_the_few_outvoted_the_many(visit):
    model = KNeighborsClassifier(3, weights="distance").fit(
        [[1], [3], [4]], ["red", "blue", "blue"]
    )
    page = visit(render_report(model, evaluate(model, [[0]], ["blue"]), [[0]]))
    assert [line[3] for line in rows_of(page, "#mistakes")] == ["", "63%", "21%", "16%"]


def test_yes_and_no_show_in_the_users_words(visit):
    X, y = pl.DataFrame({"会员": ["是", "否"] * 5}), ["stays", "leaves"] * 5
    model = AutoKNeighborsClassifier(1).fit(X, y)
    page = visit(render_report(model, evaluate(model, X[:1], ["leaves"]), X[:1]))
    assert {line[-1] for line in rows_of(page, "#mistakes")} == {"是"}


RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(60, 3))
DAYS = [datetime.date(2024, 1, 1 + day % 28) for day in range(60)]
ODD_TABLES = {
    "four rows": (NOISE[:4], ["a", "b", "a", "b"]),
    "one class": (NOISE, ["a"] * 60),
    "one column": (NOISE[:, :1], NOISE[:, 0] > 0),
    "a class per row": (NOISE, [f"a rather long name for class {i}" for i in range(60)]),
    "no numbers": (pl.DataFrame({"day": DAYS, "kind": ["x", "y", None] * 20}), [1, 2] * 30),
    "two columns with gaps": (np.where(NOISE[:, :2] > 1, np.nan, NOISE[:, :2]), [1, 2] * 30),
    "wide": (RNG.normal(size=(30, 700)), [1, 2] * 15),
    "a constant value": (NOISE, np.full(60, 2.5)),
    "huge values": (NOISE * 1e200, NOISE[:, 0] * 1e200),
    "tiny values": (NOISE[:, :2] * 1e-200, NOISE[:, 0] * 1e-200),
    "a sentinel": (np.r_[NOISE[1:], [[-9e9] * 3]], np.r_[NOISE[1:, 0], -9e9]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_make_a_sound_page(visit, name):
    X, y = ODD_TABLES[name]
    is_value = np.asarray(y).dtype.kind == "f"
    model = (AutoKNeighborsRegressor if is_value else AutoKNeighborsClassifier)(
        1, scaling="minmax", p=2
    )
    html = render_report(*fitted(model, X, y))
    page = visit(html, 375)
    assert page.evaluate(OVERFLOWING) == []
    assert not any(fault in html for fault in ("nan", "None", "inf%"))


@pytest.mark.parametrize("metric", ["cosine", "precomputed"])
def test_rows_that_are_no_points_get_no_map(visit, metric):
    rows = sparse.csr_array(NOISE) if metric == "cosine" else metrics.pairwise_distances(NOISE)
    model = KNeighborsRegressor(metric=metric).fit(rows, NOISE[:, 0])
    page = visit(render_report(model, evaluate(model, rows, NOISE[:, 0]), rows))
    assert page.locator("#mistakes .case").count() == 20


def test_a_score_of_other_rows_is_refused_and_the_old_page_kept(classified, patients, tmp_path):
    (model, score), (table, diagnosis, _) = classified, patients
    path = tmp_path / "报告.html"
    write_report(path, model, score)
    before = path.read_bytes()
    assert "恶性".encode() in before
    with pytest.raises(ValueError, match="Pass as X"):
        write_report(path, model, evaluate(model, table[1:], diagnosis[1:]))
    assert path.read_bytes() == before
