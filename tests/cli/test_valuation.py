"""The options of a valuation, and those that add reasons and abstentions."""

import io
from pathlib import Path

import polars as pl
import pytest

from nearkin import load
from tests.auto.homes import sales


@pytest.fixture
def valued(nearkin):
    X, y = sales(300, growth=0.1)
    X = X.rename({"lat": "y", "lon": "x"}).with_columns(pl.col("sold").dt.date())
    X = X.with_columns(y.scatter(4, y[4] * 100), street=pl.Series([f"<{i}>" for i in range(300)]))
    X.write_csv("t.csv")
    X[:20].with_columns(pl.col("size") + 0.5).drop("street").write_csv("new.csv")
    options = "--place", "y,x", "--show", "street", "--scaling", "standard"
    return nearkin("fit", "t.csv", "-t", "price", *options)


def table_of(result):
    return pl.read_csv(io.StringIO(result.out))


def test_fit_names_wild_rows_as_the_file_numbers_them(valued, nearkin):
    assert "mistyped: row 5 (" in valued.err and "Linear " in valued.out
    kept = nearkin("fit", "t.csv", "-t", "price", "--keep-wild", "--no-adjust", "--k", "3")
    assert "mistyped" not in kept.err and "Adjusted" not in kept.out


@pytest.mark.parametrize(
    ("since", "until", "first", "last"),
    [("2021", "2021", "2021-01", "2021-12"), ("2020年3月", "2020/5/31", "2020-03", "2020-05")],
)
def test_a_period_runs_from_the_start_of_one_date_to_the_end_of_another(
    valued, nearkin, since, until, first, last
):
    period = "--since", since, "--until", until, "--k", 300
    lines = table_of(nearkin("neighbors", "t.nearkin", "new.csv", *period)).filter(query=1)
    months = pl.read_csv("t.csv").with_row_index().filter(pl.col("index") != 4)["sold"].str.head(7)
    assert lines.height == months.is_between(pl.lit(first), pl.lit(last)).sum()
    assert {"km", "adjusted", "street"} <= set(lines.columns)


def test_a_bad_period_is_refused(valued, nearkin):
    since = "predict", "t.nearkin", "new.csv", "--since"
    assert "2024-03-31" in nearkin.fails(*since, "2021-13", status=2)
    assert "runs from 2020" in nearkin.fails(*since, "2030")


def test_abstentions_and_reasons_are_the_librarys(valued, nearkin):
    found = table_of(nearkin("predict", "t.nearkin", "new.csv", "--abstain", 0.99, "--reasons", 2))
    model, new = load("t.nearkin"), pl.read_csv("new.csv")
    unknown = model.assess(new, abstain=0.99).unknown
    assert unknown.any() and found["prediction"].is_null().to_list() == unknown.tolist()
    assert found.filter(unknown)["warning"].str.contains("no prediction").all()
    expected = model.explain(new).reasons(2).filter(~unknown)
    assert found.filter(~unknown)["reason_1", "reason_2"].equals(expected)


def test_an_explanation_is_written_as_a_page(valued, nearkin):
    nearkin("explain", "t.nearkin", "new.csv", "--row", 2, "--out", "why.html")
    page = Path("why.html").read_text("utf-8")
    assert page.startswith("<!doctype html>") and "&lt;1&gt;" in page and "Usual answer" in page


def test_update_names_a_wild_row_that_it_adds(valued, nearkin):
    pl.read_csv("new.csv").with_columns(
        pl.col("price").replace(pl.col("price").last(), 1e9)
    ).write_csv("more.csv")
    said = nearkin("update", "t.nearkin", "--add", "more.csv").err
    assert "row 320 (1,000,000,000)" in said and "row 305 (" in said and "row 5 (" not in said
