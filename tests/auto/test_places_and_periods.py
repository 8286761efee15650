"""Places, columns that are only shown, and limits on who votes."""

import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import haversine_distances

import nearkin
from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor, AutoNearestNeighbors
from tests.auto.homes import sales

QUICK = {"scaling": "standard", "p": 2}


def roles(table, **given):
    return [column.role for column in AutoNearestNeighbors(columns=given).fit(table).columns_]


@pytest.mark.parametrize(
    "names", [("lat", "lon"), ("Latitude", "LONGITUDE"), ("纬度", "经度"), ("shopLat", "shopLng")]
)
def test_a_place_is_found_by_its_headings(names):
    table = sales(40)[0]["lat", "lon"]
    table.columns = list(names)
    assert roles(table) == ["latitude", "longitude"]


def test_other_numbers_are_no_place():
    table = sales(40)[0]["lat", "lon"]
    for other in (table * 10, table * np.pi / 180, table.rename({"lat": "latency"})):
        assert roles(other) == ["number", "number"]
    assert roles(table, lat="number") == ["number", "number"]
    with pytest.raises(ValueError, match="one column as the latitude and one as the longitude"):
        roles(table.rename({"lon": "x"}), lat="latitude")
    with pytest.raises(ValueError, match="degrees from -90 to 90"):
        roles(table * 10, lat="latitude", lon="longitude")


@pytest.mark.parametrize("east", [0, 169.3])
def test_the_nearest_place_is_the_nearest_on_the_globe(east):
    table = sales(300)[0].select(pl.col("lat") / 3 + 40, (pl.col("lon") + east + 180) % 360 - 180)
    lines = AutoNearestNeighbors(1).fit(table).neighbors()
    apart = 6371.0088 * haversine_distances(np.radians(table.to_numpy())) + 1e9 * np.eye(300)
    np.testing.assert_allclose(lines["km"], apart[np.arange(300), lines["neighbor"]], rtol=1e-6)
    np.testing.assert_allclose(lines["km"], apart.min(axis=1), rtol=0.01)


def test_a_shown_column_is_stored_and_changes_no_answer(tmp_path):
    (X, y), new = sales(200), sales(10, 1)[0]
    more = X.with_columns(street=pl.Series([f"{i} Elm St" for i in range(200)]), tax=y / 7)
    shown = dict.fromkeys(["street", "tax"], "show")
    nearkin.save(AutoKNeighborsRegressor(columns=shown, **QUICK).fit(more, y), tmp_path / "m")
    model, without = nearkin.load(tmp_path / "m"), AutoKNeighborsRegressor(**QUICK).fit(X, y)
    assert model.predict(new).tolist() == without.predict(new).tolist()
    lines = model.neighbors(new)
    assert lines["street", "tax"].equals(more[lines["neighbor"]]["street", "tax"])
    (why,) = model.explain(new[0])
    assert why.neighbors[0].values["street"] == lines["street"][0] and "tax" not in why.effects
    model.partial_fit(new, y[:10]).remove(0)
    assert model.training_rows_["street"].to_list() == [*more["street"][1:], *[None] * 10]


def test_only_the_rows_that_meet_a_condition_vote(tmp_path):
    (X, y), new = sales(300), sales(40, 1)[0]
    whole = AutoKNeighborsRegressor(6, weights="distance", adjust=False, **QUICK).fit(X, y)
    before = whole.predict(new)
    condition = (pl.col("sold") >= datetime.date(2021, 6, 1)) & (pl.col("price") < 5e5)
    kept = X.with_columns(y).select(condition).to_series()
    plain = nearkin.KNeighborsRegressor(6, weights="distance")
    expected = plain.fit(whole.embed(X.filter(kept)), y.filter(kept)).predict(whole.embed(new))
    nearkin.save(whole.where(condition), tmp_path / "m")
    for model in whole.where(condition), nearkin.load(tmp_path / "m"):
        np.testing.assert_allclose(model.assess(new).predictions, expected)
        assert kept[model.neighbors(new)["neighbor"]].all()
    assert whole.predict(new).tolist() == before.tolist()


@pytest.mark.parametrize("scaling", ["standard", "boosted"])
def test_an_explanation_counts_the_rows_that_may_not_vote(scaling):
    X, y = sales(300)
    whole = AutoKNeighborsRegressor(6, scaling=scaling).fit(X, y)
    large = whole.where(pl.col("size") > X["size"].median())
    n_small = (X["size"] <= X["size"].median()).sum()
    for rows in sales(1, 1)[0], None:
        assert f"{n_small} training rows may not vote" in str(large.explain(rows)[0])
        assert "may not vote" not in str(whole.explain(rows)[0])


def test_fewer_rows_than_k_all_vote_and_none_is_an_error():
    X, y = sales(200)
    model = AutoKNeighborsClassifier(30).fit(X, y > y.median())
    few = model.where(pl.col("size") >= X["size"].top_k(3).min())
    assert len(few.explain(X[0])[0].neighbors) == (X["size"] >= X["size"].top_k(3).min()).sum()
    for condition, cause in (
        (pl.col("size") < 0, "No training row meets"),
        (pl.col("rooms") > 1, "does not store 'rooms'"),
        (pl.col("size") + 1, "true or false"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.where(condition)


def test_a_valuation_dated_before_its_comparables_says_so():
    model = AutoKNeighborsRegressor(**QUICK).fit(*sales(300))
    early, late = (sales(1, 1, years=years)[0] for years in ((-1, -0.5), (3.1, 3.2)))
    for row, is_early in (early, True), (late, False):
        assert ("dated before" in model.assess(row).warnings[0]) == is_early
        assert ("dated before" in (model.neighbors(row)["warning"][0] or "")) == is_early
        assert ("Later " in str(model.explain(row))) == is_early


def test_shown_dates_and_booleans_can_be_tested_after_loading(tmp_path):
    X, y = sales(100)
    X = X.with_columns(is_big=pl.col("size") > 100)
    model = AutoKNeighborsRegressor(columns={"sold": "show", "is_big": "show"}).fit(X, y)
    nearkin.save(model, tmp_path / "m")
    condition = pl.col("is_big") & (pl.col("sold") > datetime.date(2021, 1, 1))
    lines = nearkin.load(tmp_path / "m").where(condition).neighbors(X[0], 100)
    assert lines.height == X.filter(condition).height
