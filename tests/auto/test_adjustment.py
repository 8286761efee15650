"""A regression follows trends, and its answers can be redone from the neighbours."""

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import AutoKNeighborsRegressor
from tests.auto.homes import sales

QUICK = {"scaling": "standard", "p": 2}


@pytest.fixture(scope="module")
def market():
    return AutoKNeighborsRegressor().fit(*sales(1500, growth=0.15))


@pytest.mark.parametrize("growth", [0.15, 0.04, 0, -0.1])
def test_prices_a_year_after_the_last_sale(growth):
    model = AutoKNeighborsRegressor().fit(*sales(1500, 1, growth))
    later, prices = sales(600, 2, growth, (3.9, 4.1))
    assert np.median(model.predict(later) / prices.to_numpy()) == pytest.approx(1, abs=0.03)
    lower, upper = model.predict_interval(later).T
    assert prices.is_between(pl.Series(lower), pl.Series(upper)).mean() > 0.82


@pytest.mark.parametrize("start", [50, -200])
def test_a_series_is_followed_from_its_lags(start):
    series = start + (0.4 + np.random.default_rng(3).normal(size=700)).cumsum()
    X, y = np.c_[series[1:-1], series[:-2]], series[2:]
    predicted = AutoKNeighborsRegressor().fit(X[:-80], y[:-80]).assess(X[-80:]).predictions
    assert np.std(predicted - y[-80:]) < 1.25 and abs(np.mean(predicted - y[-80:])) < 0.6


def test_the_answer_is_the_mean_of_the_adjusted_values(market):
    rows = sales(20, 5, years=(2, 5))[0]
    predicted, lines = market.assess(rows).predictions, market.neighbors(rows, 400)
    summed = (lines["share"] * lines["adjusted"]).to_numpy().reshape(20, -1).sum(axis=1)
    np.testing.assert_allclose(summed, predicted)
    for why, answer in zip(market.explain(rows), predicted, strict=True):
        assert why.prediction == answer
        assert sum(n.share * n.adjusted for n in why.neighbors) == pytest.approx(answer)
    assert "Adjustment" in str(market.explain(sales(1, years=(4, 5))[0]))


def test_one_row_a_batch_and_a_saved_model_agree_in_every_bit(market, tmp_path):
    rows = sales(30, 5, years=(2, 5))[0]
    nearkin.save(market, tmp_path / "m")
    expected = market.assess(rows).predictions.tolist()
    assert nearkin.load(tmp_path / "m").assess(rows).predictions.tolist() == expected
    assert [market.assess(row).predictions[0] for row in rows.iter_rows(named=True)] == expected


def test_a_row_far_beyond_the_range_is_flagged_and_its_answer_is_finite(market):
    found = market.assess(sales(2)[0].with_columns(size=pl.Series([5000.0, 1e300])))
    assert found.far.all() and np.isfinite(found.predictions).all()


def test_a_size_of_nothing_is_flagged_and_named(market):
    least = market.training_rows_["size"].min()
    found = market.assess(
        sales(4)[0].with_columns(size=pl.Series([0, -5, 1, 0.8 * least], strict=False, dtype=float))
    )
    assert found.far.tolist() == [True, True, True, False]
    strays = [flag for flag in found.flags if (flag.kind, flag.column) == ("stray", "size")]
    assert sorted(row for flag in strays for row in flag.rows) == [0, 1, 2]


def test_a_list_of_dicts_is_a_table(market):
    rows = sales(30, 5)[0]
    records, expected = rows.to_dicts(), market.assess(rows).predictions.tolist()
    assert market.assess(records).predictions.tolist() == expected
    assert market.assess(records[:1]).predictions.tolist() == expected[:1]
    del records[7]["size"]
    with pytest.raises(ValueError, match="lacks the column 'size'"):
        market.assess(records)


def test_without_adjustment_the_answer_is_a_plain_vote():
    (X, y), later = sales(400, growth=0.2), sales(50, 1, years=(4, 5))[0]
    model = AutoKNeighborsRegressor(adjust=False, **QUICK).fit(X, y)
    plain = model.estimator_.predict(model.embed(later))
    assert model.assess(later).predictions.tolist() == plain.tolist()
    with pytest.raises(ValueError, match="adjust"):
        AutoKNeighborsRegressor(adjust="yes").fit(X, y)


def test_adjusting_can_be_required_of_a_few_rows():
    X = np.arange(12.0)[:, None] + 0.5
    model = AutoKNeighborsRegressor(adjust=True).fit(X, 3 * X[:, 0] - 7)
    assert model.assess([[20.0]]).predictions == pytest.approx([53], abs=0.5)


def test_no_answer_passes_an_end_at_which_the_targets_pile_up():
    X = np.random.default_rng(0).normal(size=(400, 1))
    model = AutoKNeighborsRegressor(adjust=True).fit(X, np.clip(3 + X[:, 0], 1, 5))
    assert model.assess([[-6.0], [6.0]]).predictions.tolist() == [1, 5]


def test_a_removed_rows_size_is_not_kept_as_the_end_of_a_range(tmp_path):
    X, y = sales(300)
    X[0, "size"] = 212.3456
    model = AutoKNeighborsRegressor(adjust=True, **QUICK).fit(X, y - y.mean()).remove(0)
    nearkin.save(model, tmp_path / "m")
    assert np.float64(212.3456).tobytes() not in (tmp_path / "m").read_bytes()


def error_of(model):
    new, prices = sales(1000, 9)
    return np.abs(model.assess(new).predictions / prices.to_numpy() - 1).mean()


@pytest.mark.parametrize("factor", [100, 0.01, -100])
def test_wild_targets_are_named_and_spoil_nothing(factor):
    X, y = sales(1000)
    wild = y.clone().scatter([3, 400, 401, 650, 999], y[[3, 400, 401, 650, 999]] * factor)
    clean, model = (AutoKNeighborsRegressor().fit(X, each) for each in (y, wild))
    assert error_of(model) < 1.1 * error_of(clean)
    assert clean.notes_ == []
    assert all(f"position {row} (" in model.notes_[0] for row in (3, 400, 401, 650, 999))


def test_wild_targets_vote_on_request():
    X, y = sales(300)
    model = AutoKNeighborsRegressor(1, keep_wild=True, **QUICK).fit(X, y.scatter(3, 1e9))
    assert model.assess(X[3]).predictions.tolist() == [1e9]


def test_a_wild_target_that_is_added_later_spoils_nothing():
    model, (more, prices) = AutoKNeighborsRegressor(**QUICK).fit(*sales(500)), sales(20, 1)
    before = error_of(model)
    model.partial_fit(more, prices.scatter(2, prices[2] * 1000))
    assert "position 502 (" in model.notes_[-1]
    assert error_of(model.remove(0)) < 1.1 * before


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["lognormal", "pareto", "claims", "rare cause"])
def test_a_heavy_tail_keeps_every_row(kind, seed):
    random = np.random.default_rng(seed)
    X = np.c_[random.normal(size=(800, 2)), np.arange(800) % 200 == 7]
    y = {
        "lognormal": random.lognormal(X[:, 0] / 2, 2),
        "pareto": 1 + random.pareto(1.4, 800),
        "claims": random.lognormal(8, 1.5, 800) * (random.random(800) < 0.1),
        "rare cause": random.normal(10, 1, 800) * 100 ** X[:, 2],
    }[kind]
    model = AutoKNeighborsRegressor(20, cv=5, **QUICK).fit(X, y)
    assert not any("mistyped" in note for note in model.notes_)


@pytest.mark.parametrize("size", [0.0, 1e-9])
def test_an_added_row_with_a_mistyped_size_stays_an_ordinary_neighbour(size):
    (X, y), small = sales(400), sales(200, 1)[0].with_columns(size=41.0)
    model = AutoKNeighborsRegressor(8, weights="uniform", adjust=True, **QUICK).fit(X, y)
    before = model.assess(small).predictions
    model.partial_fit(X[:1].with_columns(size=size), [y.min()])
    assert model.assess(small).predictions == pytest.approx(before, rel=0.5)


def test_the_slopes_and_the_limits_follow_the_weights():
    x, is_light = np.random.default_rng(0).uniform(1, 2, 200), np.arange(200) % 2 == 0
    model = AutoKNeighborsRegressor(adjust=True, keep_wild=True, **QUICK)
    model.fit(x[:, None], np.where(is_light, -3, 3) * x, sample_weight=np.where(is_light, 1e-6, 1))
    assert model.assess([[3.0]]).predictions == pytest.approx([9], rel=0.02)
    model.fit(x[:, None], np.where(is_light, -3, x - 1), sample_weight=~is_light)
    assert model.assess([[0.0]]).predictions.tolist() == [0]


def test_too_many_wild_targets_vote_and_are_named():
    X, y = sales(600)
    model = AutoKNeighborsRegressor(1, **QUICK).fit(X, y.scatter(range(15), y[:15] * 100))
    assert model.notes_[0].startswith("15 targets are far") and "they vote" in model.notes_[0]
    assert model.assess(X[0]).predictions[0] == y[0]


def test_a_distant_date_is_flagged_and_has_a_wider_range(market):
    soon, distant = (sales(50, 1, years=years)[0] for years in ((3, 3.1), (9, 9.1)))
    assert market.assess(distant).far.all() and not market.assess(soon).far.any()
    with pytest.warns(nearkin.auto.PredictionWarning):
        bounds = [market.predict_interval(rows) for rows in (soon, distant)]
    near, far = (np.median(each[:, 1] / each[:, 0]) for each in bounds)
    assert far > 1.1 * near


def test_the_few_rows_of_a_new_category_are_not_outvoted():
    X, y = sales(600)
    model = AutoKNeighborsRegressor().fit(X.with_columns(kind=pl.Series(["a", "b"] * 300)), y)
    model.partial_fit(X[:6].with_columns(kind=pl.lit("land")), y[:6] / 10)
    land = model.assess(X[6:40].with_columns(kind=pl.lit("land"))).predictions
    assert np.median(land / y[6:40].to_numpy()) < 0.5
