import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto import PredictionWarning, honest_score

MATCH = {"shop": "match"}


def shops(sizes, seed=0):
    """Each shop has its own slope, so that another shop's rows mislead."""
    rng = np.random.default_rng(seed)
    shop = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    a, b = rng.uniform(0, 1, (2, len(shop)))
    X = pl.DataFrame({"a": a, "shop": [f"s{i}" for i in shop], "b": b})
    return X, np.where(shop % 2, 10, -10) * a + shop % 7


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "haversine", "canberra"])
@pytest.mark.parametrize("weights", ["uniform", "gaussian"])
def test_answers_are_those_of_a_model_for_each_shop(metric, weights):
    X, y = shops([1, 2, 3, 4, 30, 1500])
    X, y = pl.concat([X, *[X[:9]] * 20]), np.r_[y, np.tile(y[:9], 20) + 1]
    new, _ = shops([3, 3, 3, 3, 20, 900], seed=1)
    model = AutoKNeighborsRegressor(
        4, weights=weights, metric=metric, scaling="none", columns=MATCH, adjust=False
    ).fit(X, y)
    found = model.assess(new).predictions
    for shop in X["shop"].unique():
        own, asked = ((table["shop"] == shop).to_numpy() for table in (X, new))
        plain = nearkin.KNeighborsRegressor(min(4, own.sum()), weights=weights, metric=metric)
        plain.fit(X["a", "b"].to_numpy()[own], y[own])
        np.testing.assert_allclose(found[asked], plain.predict(new["a", "b"].to_numpy()[asked]))


def test_tuning_and_the_honest_score_match_too():
    X, y = shops([12] * 100)
    model = AutoKNeighborsRegressor(scaling=["standard", "weighted"], p=2, columns=MATCH)
    assert honest_score(model, X, y).value < 2 < 0.4 * y.std()
    assert model.fit(X, y).tuning_.best_curve.mean.max() > 0.9


def test_a_row_with_no_match_is_flagged_and_not_explained(tmp_path):
    X, y = shops([1, 2, 40, 40])
    nearkin.save(AutoKNeighborsClassifier(5, columns=MATCH).fit(X, y > 0), tmp_path / "m")
    model = nearkin.load(tmp_path / "m")
    new = pl.DataFrame({"a": [0.5] * 4, "shop": ["s0", "elsewhere", None, "s3"], "b": [0.5] * 4})
    found = model.assess(new)
    assert found.empty.tolist() == [False, True, True, False]
    assert found.warnings[1] == "no match: no training row that may vote has the same 'shop'"
    with pytest.warns(
        PredictionWarning, match="rows 1 and 2: no training row that may vote has the same"
    ):
        model.predict(new[[3, 1, 2]])
    alone, unmatched, _, usual = model.explain(new)
    assert [(n.values["shop"], n.share) for n in alone.neighbors] == [("s0", 1)]
    assert (
        unmatched.prediction is None
        and "no training row that may vote has the same 'shop'" in repr(unmatched)
    )
    assert {n.values["shop"] for n in usual.neighbors} == {"s3"}
    assert sum(each.prediction is None for each in model.explain()) == 1


def test_the_score_says_how_many_rows_had_no_match():
    X, y = shops([1, 1, 1, 40])
    score = honest_score(AutoKNeighborsRegressor(3, scaling="standard", columns=MATCH), X, y)
    assert any(note.endswith("has the same 'shop': 3.") for note in score.notes)


def test_bad_matches_are_refused():
    X, y = shops([5, 5])
    with pytest.raises(ValueError, match="Only one column can be matched"):
        AutoKNeighborsRegressor(columns={"a": "match", **MATCH}).fit(X, y)
    with pytest.raises(ValueError, match="No column is left"):
        AutoKNeighborsRegressor(columns=MATCH).fit(X.select("shop"), y)
