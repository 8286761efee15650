"""A 90% interval holds about 90% of new values, for cheap and dear rows alike."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import AutoKNeighborsRegressor

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")


def prices(n_rows, seed):
    """The first column sets the level, and the second only the noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows, 2))
    return X, np.exp(4 * X[:, 0] + np.where(X[:, 1] > 0.5, 0.5, 0.1) * rng.normal(size=n_rows))


NEW, ACTUAL = prices(8000, 1)


@pytest.fixture(scope="module")
def model():
    return AutoKNeighborsRegressor(scaling="standard", p=2).fit(*prices(4000, 0))


def held(bounds, actual=ACTUAL):
    return (bounds[:, 0] <= actual) & (actual <= bounds[:, 1])


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.98])
def test_every_band_of_predictions_is_covered(model, coverage):
    bounds, predicted = model.predict_interval(NEW, coverage), model.predict(NEW)
    assert held(bounds, predicted).all()
    for band in np.array_split(np.argsort(predicted), 4):
        margin = 0.1 * np.sqrt(coverage * (1 - coverage))
        assert held(bounds)[band].mean() == pytest.approx(coverage, abs=margin)


def test_it_is_wide_where_the_neighbours_disagree(model):
    calm, noisy = np.ptp(model.predict_interval([[0.5, 0.2], [0.5, 0.8]]), axis=1)
    assert noisy > 2 * calm


def test_a_learned_space_does_not_flatter_it():
    shares = []
    for rng in map(np.random.default_rng, range(4)):  # one table of 400 rows has too much luck
        X, y = rng.normal(size=(2400, 30)), rng.normal(size=2400)
        y += X[:, 0] * X[:, 1]
        model = AutoKNeighborsRegressor(scaling="boosted").fit(X[:400], y[:400])
        shares.append(held(model.predict_interval(X[400:]), y[400:]).mean())
    assert np.mean(shares) == pytest.approx(0.9, abs=0.03)


def test_it_is_the_same_in_any_batch_and_after_loading(model, tmp_path):
    nearkin.save(model, tmp_path / "m")
    bounds = model.predict_interval(NEW[:50])
    assert np.array_equal(nearkin.load(tmp_path / "m").predict_interval(NEW[:50]), bounds)
    assert np.array_equal(model.predict_interval(NEW[7:8]), bounds[7:8])


def test_an_empty_row_gets_the_range_of_all_values(model):
    bounds = model.predict_interval([[np.nan, np.nan]])
    assert held(bounds).mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("unit", [0, 1e-200, 1e200])
def test_any_unit(unit):
    X, y = prices(60, 0)
    one, other = (AutoKNeighborsRegressor(5, scaling="none").fit(X, y * u) for u in (1, unit))
    expected = one.predict_interval(NEW[:9]) * unit
    assert other.predict_interval(NEW[:9]) == pytest.approx(expected, rel=1e-6, abs=0)


def test_refusals(model):
    with pytest.raises(ValueError, match="share between 0 and 1"):
        model.predict_interval(NEW, 90)
    with pytest.raises(ValueError, match="at least 19 rows, and this model has 12"):
        AutoKNeighborsRegressor(scaling="none").fit(*prices(12, 0)).predict_interval(NEW)
    old = nearkin.load(Path(__file__).parents[1] / "storage/version1/regressor.nearkin")
    with pytest.raises(ValueError, match="Fit it again"):
        old.predict_interval(old.training_rows_)


@pytest.mark.parametrize("n_comparables", [1, 2, 4])
def test_it_holds_where_only_a_few_rows_can_vote(n_comparables):
    random, shops = np.random.default_rng(n_comparables), np.repeat(np.arange(200), 20)
    X = pl.DataFrame({"shop": shops, "turn": np.tile(np.arange(20), 200)})
    X = X.with_columns(size=random.normal(size=len(X)))
    y, actual = shops % 7 + random.normal(size=(2, len(X)))
    model = AutoKNeighborsRegressor(8, scaling="standard", cv=5)
    model.set_params(columns={"shop": "match", "turn": "show"}).fit(X, y)
    bounds = model.where(pl.col("turn") < n_comparables).predict_interval(X)
    assert 0.87 < held(bounds, actual).mean() < 0.97
