"""Scores and ranges that hold for new rows, where the training rows depend on each other."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE

import nearkin
from benchmarks import honest_tables
from benchmarks.honesty import warnings_of
from nearkin.auto import audit, evaluate, honest_score

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")


def quick(y, **more):
    is_quantity = np.asarray(y).dtype.kind == "f"
    kind = nearkin.AutoKNeighborsRegressor if is_quantity else nearkin.AutoKNeighborsClassifier
    return kind(scaling=["standard", "weighted"], p=2, **more)


def holds(X, y, new, new_y):
    """The claim and the fitted model, once the claim is known to hold on the new rows."""
    score, model = honest_score(quick(y), X, y), quick(y).fit(X, y)
    assert score.interval[0] <= evaluate(model, new, new_y).value <= score.interval[1]
    return score, model


@pytest.mark.parametrize(
    "spell",
    [
        lambda dates: {"when": dates.strftime("%Y%m%d").astype(int)},
        lambda dates: {"when": dates.strftime("%Y年%m月")},
        lambda dates: {"at": (dates - pd.Timestamp("1970")).days * 86_400},
        lambda dates: {"at": (dates - pd.Timestamp("1899-12-30")).days},
        lambda dates: {"year": dates.year + dates.dayofyear / 367},
        lambda dates: {"year": dates.year, "month": dates.strftime("%b")},
        lambda dates: {"年份": dates.year, "月份": dates.month},
    ],
)
def test_drift_is_found_in_any_spelling_of_time_and_any_row_order(spell):
    random = np.random.default_rng(1)
    days = np.r_[random.integers(0, 900, 400), random.integers(900, 1050, 100)]
    x = random.normal(size=500)
    y = x + days / 150 + np.sin(days / 60) + random.normal(0, 0.3, 500)
    X = pd.DataFrame({**spell(pd.Timestamp("2020") + pd.to_timedelta(days, "D")), "x": x})
    score = honest_score(quick(y), X[:400], y[:400])
    assert "predicted from earlier rows" in score.method and score.shuffled < 0.7 * score.value


@pytest.mark.parametrize(
    "title",
    [
        *("visits of patients", "visits of patients, shuffled", "sensor log with no date"),
        *("serial number with long jumps", "interpolated class"),
    ],
)
def test_a_dependence_is_named_and_the_score_holds(title):
    kind = honest_tables.KINDS[title]
    score, model = holds(*kind.make(np.random.default_rng(0)))
    assert warnings_of(model) == {kind.trap}
    assert (score.shuffled is not None) == (kind.trap in ("subjects", "order"))


def test_the_score_for_known_subjects_stands_beside_and_can_be_asked_for():
    X, y, *_ = honest_tables.visits(np.random.default_rng(0))
    score = honest_score(quick(y), X, y)
    assert max(score.shuffled, honest_score(quick(y, cv=5), X, y).value) < 0.7 * score.value


def test_subjects_are_kept_together_though_their_names_are_not_stored():
    random = np.random.default_rng(0)
    who, traits = random.integers(0, 50, 300), random.normal(size=(50, 9))
    X = pl.DataFrame(traits[who, 1:] + random.normal(0, 0.6, (300, 8)))
    X, y = X.with_columns(mail=pl.Series([f"u{i}@example.org" for i in who])), traits[who, 0]
    assert honest_score(quick(y), X, y).others["R²"] < 0.1


@pytest.mark.parametrize("by", ["target", "column_0", ["column_1", "column_2"]])
@pytest.mark.parametrize(
    "draw", [honest_tables.values, honest_tables.numbers, honest_tables.survey]
)
def test_a_table_that_is_merely_sorted_gives_the_same_model(draw, by):
    X, y, new, _ = honest_tables.merely_sorted(np.random.default_rng(0), draw, by)
    rows = np.random.default_rng(0).permutation(len(y))
    models = quick(y).fit(X, y), quick(y).fit(X[rows], y[rows])
    assert np.array_equal(*(model.predict(new[:200]) for model in models))


def test_a_table_sorted_by_town_is_no_log():
    random = np.random.default_rng(0)
    town, places = np.sort(random.integers(0, 8, 400)), random.normal(size=(8, 3))
    X = pl.DataFrame(places[town, :2] + random.normal(0, 0.1, (400, 2)))
    y = 3 * places[town, 2] + random.normal(size=400)
    assert quick(y).fit(X.with_columns(town=town.astype(str)), y).notes_ == []


def test_sorting_makes_no_subject_of_a_postcode_and_no_serial_number_of_an_income():
    random = np.random.default_rng(0)
    zone, levels = np.sort(random.integers(0, 30, 400)), random.normal(0, 9, 30)
    X, y = (
        pl.DataFrame(
            {"zip": [f"Z{i}" for i in zone], "x": np.sin(zone) + random.normal(0, 0.1, 400)}
        ),
        levels[zone],
    )
    assert quick(y).fit(X, y).tuning_.validation == "leave-one-out"
    incomes = np.sort(random.choice(np.arange(30_000, 55_000), 300, replace=False))
    X, y = pl.DataFrame({"income": incomes, "x": random.normal(size=300)}), incomes > 42_000
    assert quick(y).fit(X, y).used_columns_ == ["income", "x"]


@pytest.mark.parametrize("decimals", [4, 12])
def test_rows_made_by_smote_are_counted_and_never_scored(decimals):
    random = np.random.default_rng(0)
    X, y = SMOTE(random_state=0).fit_resample(random.normal(size=(400, 6)), np.arange(400) < 50)
    score = honest_score(quick(y), X.round(decimals), y)
    assert score.interval[0] < 0.5 < score.interval[1] and np.mean(score.rows >= 400) < 0.02
    assert int(quick(y).fit(X.round(decimals), y).notes_[0].split()[0]) == pytest.approx(300, abs=8)


@pytest.mark.parametrize("after", ["amount", "date", "reason"])
def test_a_column_that_is_filled_in_afterwards_is_named_with_the_score_without_it(after):
    random = np.random.default_rng(0)
    X, y = honest_tables.numbers(random, 400)
    values = {
        "amount": pl.Series(random.gamma(3, 20, 400)),
        "date": pl.Series(np.datetime64("2024-01-01") + random.integers(0, 300, 400)),
        "reason": pl.Series(random.choice(["price", "moved", "other"], 400)),
    }[after]
    table = X.with_columns(later=values.scatter(np.flatnonzero(y == "no"), None))
    (note,) = (note for note in honest_score(quick(y), table, y).notes if "'later'" in note)
    assert note in quick(y).fit(table, y).notes_
    without = int(note.partition("%")[0].split()[-1]) / 100
    assert without == pytest.approx(honest_score(quick(y), X, y).value, abs=0.04)


def test_classes_that_cannot_be_learned_do_not_lower_the_auc():
    random = np.random.default_rng(0)
    y = np.r_[np.repeat(np.arange(5), 30), 5:45]
    X = random.normal(0, 4, (45, 8))[y] + random.normal(size=(190, 8))
    assert honest_score(quick(y), X, y).auc > 0.99


def test_the_interval_of_the_auc_holds_the_true_one():
    random, model = np.random.default_rng(0), nearkin.KNeighborsClassifier(25)
    model.fit(*honest_tables.numbers(random, 300))
    X, y = honest_tables.numbers(random, 20_000)
    true, parts = evaluate(model, X, y).auc, np.split(np.arange(20_000), 100)
    lows, highs = np.array([evaluate(model, X[rows], y[rows]).auc_interval for rows in parts]).T
    assert np.mean((lows < true) & (true < highs)) > 0.9 and np.mean(highs - lows) < 0.15


def held(X, y, new, new_y, weights=None):
    low, high = quick(y).fit(X, y, sample_weight=weights).predict_interval(new).T
    return np.mean((low <= new_y) & (new_y <= high))


@pytest.mark.parametrize("share", [0.03, 0.08, 0.4])
@pytest.mark.parametrize("pile", [0, 100.1])
def test_ranges_hold_a_value_at_which_the_target_piles_up(share, pile):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 4))
    y = pile + (random.random(2000) < share) * random.lognormal(5 + X[:, 0] / 2) * (-1) ** bool(
        pile
    )
    assert 0.88 < held(X[:500], y[:500], X[500:], y[500:]) < 0.99


@pytest.mark.parametrize(("n_rows", "spread"), [(40, 0), (200, 2)])
def test_ranges_hold_for_few_rows_and_uneven_weights(n_rows, spread):
    shares = [
        held(
            *honest_tables.values(random, n_rows),
            *honest_tables.values(random, 500),
            random.lognormal(0, spread, n_rows),
        )
        for random in map(np.random.default_rng, range(20))
    ]
    assert 0.88 < np.mean(shares) < 0.95


@pytest.mark.parametrize("drift", ["walk", "trend"])
def test_ranges_hold_under_drift(drift):
    tables = (honest_tables.dated(np.random.default_rng(seed), drift) for seed in range(12))
    assert np.mean([held(*table) for table in tables]) > 0.8


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).integers(1, 6, 500),
        np.repeat([0, 1], 200),
        np.r_[[0.3, 0.1 + 0.2] * 15, np.linspace(0.31, 0.6, 59)],
        np.repeat([0.1, 0.2, 0.3], 50) * (1 + 2e-16 * np.arange(150)),
    ],
)
def test_only_the_far_row_stands_out_among_repeated_ones(values):
    X = np.r_[values, 999][:, None]
    plain = -nearkin.LocalOutlierFactor().fit(X).negative_outlier_factor_
    for factors in (plain, audit(X)["outlier_score"].to_numpy()):
        assert factors[:-1].max() < 2 and factors[-1] > 100


def test_audit_finds_a_few_near_copies_and_takes_no_cluster_for_them():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4))
    found = audit(np.r_[X, X[:3] + 0.001]).drop_nulls()
    assert found["row", "duplicate_of"].rows() == [(300, 0), (301, 1), (302, 2)]
    clusters = X[random.integers(0, 100, 1200)] + random.normal(0, 0.02, (1200, 4))
    assert audit(clusters)["duplicate_of"].count() < 12


@pytest.mark.parametrize("classifying", [False, True])
def test_a_condensed_model_keeps_the_whole_table_s_usual_answer(classifying, tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = np.abs(X[:, 0]) > 1.5 if classifying else np.exp(1.2 * X[:, 0])
    whole = quick(y).fit(X, y)
    nearkin.save(nearkin.condense(whole, 0.1), tmp_path / "m")
    small, empty = nearkin.load(tmp_path / "m"), [[np.nan] * 3]
    assert evaluate(small, X, y).baseline == pytest.approx(evaluate(whole, X, y).baseline)
    answer = "predict_proba" if classifying else "predict"
    np.testing.assert_allclose(getattr(small, answer)(empty), getattr(whole, answer)(empty))


@pytest.mark.parametrize(("n_rows", "k"), [(60, 3), (300, 10), (300, 100)])
def test_a_given_k_may_exceed_the_rows_of_the_first_periods(n_rows, k):
    X, y = pl.DataFrame({"day": np.arange(n_rows) * 1.5}), np.arange(n_rows) * 2.0
    model = nearkin.AutoKNeighborsRegressor(
        n_neighbors=k, columns={"day": "time"}, scaling="standard"
    )
    score = honest_score(model, X, y)
    assert model.fit(X, y).best_params_["n_neighbors"] == k
    assert score.rows.min() >= k and score.rows.max() == n_rows - 1 and "period" in score.method
