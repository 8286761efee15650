"""The report says how much the score falls without each column."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor, KNeighborsRegressor
from nearkin.auto import evaluate, honest_score
from nearkin.report import render_report
from nearkin.report.study import Study

A, B, NOISE, ERROR = np.random.default_rng(0).normal(size=(4, 500))
X = pl.DataFrame({"a": A, "copy": 3 * A, "b": B, "noise": NOISE})
Y = 2 * A + B + ERROR / 4


def falls(model, score, X=None):
    found = Study(model, score, X, None, None, None).importance
    return {" ".join(sorted(f.columns)): f.size for f in filter(None, [*found.drops, found.rest])}


@pytest.mark.parametrize("on_own_rows", [True, False])
def test_a_copy_and_noise_show_about_none(on_own_rows):
    model = AutoKNeighborsRegressor(scaling="stretched")
    if on_own_rows:
        sizes = falls(model.fit(X, Y), honest_score(model, X, Y))
    else:
        model.fit(X[:300], Y[:300])
        sizes = falls(model, evaluate(model, X[300:], Y[300:]), X[300:])
    scored = slice(None) if on_own_rows else slice(300, None)
    beyond_b = 1 - np.corrcoef(B[scored], Y[scored])[0, 1] ** 2
    assert sizes.pop("a copy noise") == pytest.approx(beyond_b, abs=0.1)
    assert sizes.pop("b") == pytest.approx(B.var() / Y.var(), abs=0.05)
    assert sizes == pytest.approx({"a": 0, "copy": 0, "noise": 0}, abs=0.015)


def test_a_plain_model_falls_by_what_a_refit_loses():
    def r2(columns):
        own = KNeighborsRegressor().fit(X[:300][columns], Y[:300])
        return r2_score(Y[300:], own.predict(X[300:][columns]))

    model = KNeighborsRegressor().fit(X[:300], Y[:300])
    expected = {name: r2(X.columns) - r2(X.drop(name).columns) for name in X.columns}
    sizes = falls(model, evaluate(model, X[300:], Y[300:]), X[300:])
    assert {name: sizes[name] for name in X.columns} == pytest.approx(expected)


def test_the_columns_of_a_wide_table_are_dropped_together_beyond_a_limit():
    wide = np.c_[np.random.default_rng(1).normal(size=(500, 19)), 9 * B]
    model = KNeighborsRegressor().fit(wide[:300], B[:300])
    sizes = falls(model, evaluate(model, wide[300:], B[300:]), wide[300:])
    assert next(iter(sizes)) == "x19"
    assert len(sizes) < 20 == len(set(" ".join(sizes).split()))


def test_the_order_is_the_readers():
    model = AutoKNeighborsClassifier(scaling="standard", p=2, costs={"<b>": 4})
    y = np.where(Y > 2, "<b>", "ok")
    page = render_report(model.fit(X, y), honest_score(model, X, y))
    sections = re.findall('<section id="(\\w+)"', page)
    assert sections[:4] == ["score", "thresholds", "errors", "importance"]
    assert sections[-1] == "tuning"
    assert "--cost=&#34;&lt;b&gt;=N&#34;" in page
    assert "Its answers cost" in page


def test_where_no_column_is_needed_each_is_scored_alone():
    table, y = X.drop("b"), A + ERROR / 2
    model = AutoKNeighborsRegressor(scaling="stretched").fit(table, y)
    page = render_report(model, honest_score(model, table, y))
    lines = re.findall(r"<th>(\w+)</th>.*?<span>([\d.]+)<", page.partition("With only")[2])
    expected = 100 * np.corrcoef(A, y)[0, 1] ** 2
    scores = {name: float(score) for name, score in lines[:2]}
    assert scores == pytest.approx({"a": expected, "copy": expected}, abs=2)
