"""The app in Chromium, as people use it."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.chinese import english_in, write_sales
from tests.cli.conftest import write

api = pytest.importorskip("playwright.sync_api")
#: The first fit may wait for the compiler.
PATIENCE_MS = 180_000


@pytest.fixture
def visit(browser, start):
    """Open the app, and fail if the page asks any other address or logs any complaint."""
    context, requests, complaints, origins = browser.new_context(), [], [], []
    context.set_default_timeout(PATIENCE_MS)
    api.expect.set_options(timeout=PATIENCE_MS)
    context.on("request", lambda request: requests.append(request.url))

    def visit(*words, width=1100):
        page, app = context.new_page(), start(*words)
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.goto(app.address)
        origins.append(app.address.partition("?")[0])
        page.app, page.complaints = app, complaints
        return page

    yield visit
    context.close()
    assert all(address.startswith(tuple(origins)) for address in requests) and complaints == []


def settled(page, selector):
    page.wait_for_selector(f"html:not(.busy):not(:has(#stop)) {selector}")


def download(page, selector):
    with page.expect_download() as started:
        page.click(selector)
    started.value.save_as(name := started.value.suggested_filename)
    return Path(name)


@pytest.mark.parametrize(("language", "width"), [("zh", 1100), ("en", 360)])
def test_from_a_gbk_table_to_predictions_and_a_report(visit, nearkin, language, width):
    known, new = write_sales(Path())
    page = visit("--lang", language, width=width)
    page.set_input_files("#table-file", known)
    page.select_option("#target", "总价")
    page.get_by_label("电梯", exact=True).select_option("ignore=电梯")
    page.click("#fit")
    settled(page, "#get-model")
    page.set_input_files("#new-file", new)
    settled(page, "#get-predictions")

    fitted = nearkin(
        "fit", known, "-t", "总价", "--ignore", "电梯", "-o", "m.nearkin", "--json"
    ).json
    expected = nearkin.predict(new).column("prediction")
    written = pl.read_excel(download(page, "#get-predictions"))
    assert written["prediction"].to_list() == pytest.approx(list(map(float, expected)), 1e-12)
    assert written.columns[:2] == ["房源编号", "城区"]
    assert float(page.inner_text(".figure").removesuffix(" 万")) == pytest.approx(
        fitted["score"]["value"], 1e-3
    )
    assert download(page, "#get-model").read_bytes() == Path("m.nearkin").read_bytes()
    report = download(page, "#get-report")
    assert report.name == {"zh": "成交-报告.html", "en": "成交-report.html"}[language]
    assert {"zh": "优于直接猜测", "en": "Better than guessing"}[language] in report.read_text(
        "utf-8"
    )
    with page.expect_popup() as opened:
        page.click("#open-report")
    assert "总价" in opened.value.inner_text("h1")

    page.click("button[name=row][value='3']")
    api.expect(page.locator("#row input").first).to_have_value("昌平")
    assert f"{float(expected[2]):.1f} 万" in page.inner_text("#answer h3")

    before = page.inner_text("main")
    page.reload()
    assert page.inner_text("main") == before
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if language == "zh":
        assert english_in(page.inner_text("body")) == set()


@pytest.mark.parametrize("language", ["zh", "en"])
def test_the_sample_by_keyboard_alone(visit, language):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab does not reach {selector}")

    page = visit("--lang", language)
    for button, outcome in (("#sample", "#target"), ("#fit", "#get-model")):
        tab_to(button)
        page.keyboard.press("Enter")
        settled(page, outcome)
    assert page.evaluate("document.activeElement.id") == "result"

    names = {"zh": ("变色鸢尾", "山鸢尾"), "en": ("versicolor", "setosa")}[language]
    assert names[0] in page.inner_text("#answer h3")
    for position, value in ((3, "1.4"), (4, "0.2")):
        tab_to(f"#row label:nth-child({position}) input")
        page.keyboard.type(value, delay=120)
    api.expect(page.locator("#answer tbody tr").first).to_contain_text(re.compile(r"1\.4\s*0\.2"))
    assert names[1] in page.inner_text("#answer h3")
    assert page.evaluate("document.activeElement.value") == "0.2"

    tab_to("#run")
    page.keyboard.press("Enter")
    settled(page, "#get-predictions")
    assert page.locator("#predictions tbody tr").count() == 10
    unnamed = "e => !e.hidden && !e.labels.length && !e.textContent && !e.ariaLabelledByElements"
    assert (
        page.evaluate(f"[...document.querySelectorAll('input, select, button')].filter({unnamed})")
        == []
    )


def test_a_fit_shows_progress_outlasts_a_reload_and_can_be_stopped(visit, tmp_path):
    values = np.random.default_rng(0).normal(size=(150_000, 12))
    pl.DataFrame(values).write_parquet(tmp_path / "large.parquet")
    page = visit(tmp_path / "large.parquet")
    page.select_option("#target", "column_0")
    page.click("#fit")
    page.wait_for_selector("#job progress")
    page.reload()
    assert page.is_disabled("#fit")
    page.click("#stop")
    settled(page, ".said .error")
    assert page.inner_text(".said .error") == "Stopped." and page.is_enabled("#fit")
    assert not page.is_visible("#get-model") and page.input_value("#target") == "column_0"


def test_a_column_that_cannot_be_read_is_put_right_on_the_page(visit, nearkin):
    cells = [f"0{i % 9 + 1}/0{i % 7 + 1}/2024" for i in range(40)]
    page = visit(Path(write("t.csv", day=cells, x=range(40), label=["a", "b"] * 20)).resolve())
    assert "--day-first or --month-first" in page.inner_text("#columns .error")
    page.click("#reading summary")
    page.get_by_label("01/02/2024").select_option("day-first")
    api.expect(page.locator("#columns .error")).to_have_count(0)
    assert "date" in page.inner_text(".columns tbody td:nth-child(3)")


def test_a_saved_model_and_text_that_looks_like_markup(visit, nearkin):
    trap = '"><img src=x onerror=alert(1)>{{7*7}}'
    columns = {f"a{trap}": [f"{trap}{i % 3}" for i in range(40)], "x": [i % 9 for i in range(40)]}
    data = write("t.csv", **columns, label=[f"<script>alert({i % 3})</script>" for i in range(40)])
    named = {
        "name": "<img src=x onerror=alert(2)>.csv",
        "mimeType": "text/csv",
        "buffer": Path(data).read_bytes(),
    }
    page = visit()
    page.set_input_files("#table-file", named)
    page.select_option("#target", "label")
    page.click("#fit")
    settled(page, "#get-model")
    page.set_input_files("#new-file", named)
    settled(page, "#get-predictions")
    assert page.locator("body img, body script").count() == 0
    assert page.locator("#row input").first.input_value().startswith(trap)
    assert f"a{trap}" in page.inner_text(".columns")

    answer = page.inner_text("#answer h3")
    page.set_input_files("#table-file", download(page, "#get-model"))
    api.expect(page.locator("#target")).to_have_count(0)
    assert page.inner_text("#answer h3") == answer and "<script>" in answer


def test_it_says_when_a_file_is_too_large_and_when_the_app_has_stopped(visit, tmp_path):
    page = visit()
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    page.set_input_files("#table-file", large)
    api.expect(page.locator("#too-large")).to_be_visible()
    page.app.process.terminate()
    assert page.app.process.wait(60) == 0
    page.click("#sample")
    api.expect(page.locator("#lost")).to_be_visible()
    page.complaints.clear()


def test_a_corrected_setting_needs_one_click_and_a_fit_does_not_interrupt_typing(visit):
    page = visit()
    page.click("#sample")
    page.click("#choices summary")
    page.fill("[name=k]", "five")
    page.click("#fit")
    settled(page, "#fit >> xpath=../following-sibling::div/p[contains(., 'five')]")
    page.fill("[name=k]", "5")
    page.click("#fit")
    settled(page, "#get-model")

    page.fill("[name=k]", "")
    page.click("#fit")
    page.wait_for_selector("#stop")
    page.fill("#row [name=petal_length]", "1.25")
    api.expect(page.locator("#answer dl")).not_to_contain_text("k = 5,")
    api.expect(page.locator("#answer tbody tr").first).to_contain_text("1.25")
    assert page.evaluate("document.activeElement.name") == "petal_length"
    page.keyboard.type("x")
    api.expect(page.locator("#ask .error")).to_contain_text("petal_length: '1.25x' is not a")
