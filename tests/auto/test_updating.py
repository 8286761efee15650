import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto import honest_score

WORDS = ["bright", "dark", "quiet", "noisy", "new", "old"]


def sales(n, seed=0):
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(40, 200, n), rng.integers(30, size=n)
    X = pl.DataFrame(
        {
            "id": [f"H{seed}-{i}" for i in range(n)],
            "area": area,
            "town": [f"town {i}" for i in town],
            "note": [" ".join(rng.choice(WORDS, 4)) for _ in range(n)],
        }
    )
    return X, area + 5 * town + rng.normal(size=n)


def regressor(scaling="weighted", **roles):
    columns = {"note": "ignore", **roles}
    return AutoKNeighborsRegressor(5, weights="distance", p=2, scaling=scaling, columns=columns)


def saved(model, folder):
    nearkin.save(model, folder / "m")
    return (folder / "m").read_bytes()


@pytest.mark.parametrize("scaling", ["standard", "trained", "boosted"])
def test_answers_are_those_of_the_changed_rows_in_the_old_space(scaling, tmp_path):
    (X, y), (more, more_y), (new, _) = sales(300), sales(40, 1), sales(50, 2)
    more = more.with_columns(X["town"][:40], pl.col("area").cast(pl.Int32))
    model = regressor(scaling).set_params(adjust=False).fit(X, y)
    left = model.embed(X[3:]), model.embed(more)
    plain = nearkin.KNeighborsRegressor(5, weights="distance")
    expected = plain.fit(np.vstack(left), np.r_[y[3:], more_y]).predict(model.embed(new))

    saved(model.partial_fit(more, more_y).remove(X["id"][:3]), tmp_path)
    for each in model, nearkin.load(tmp_path / "m"):
        np.testing.assert_array_equal(each.assess(new).predictions, expected)
        assert each.training_rows_["id"].to_list() == [*X["id"][3:], *more["id"]]


@pytest.mark.parametrize("scaling", ["robust", "boosted"])
def test_nothing_of_a_removed_row_is_in_the_file(scaling, tmp_path):
    X, y = sales(200)
    secret = {"id": ["X-1", "X-2"], "area": [987.654321, 3.21987], "town": ["Secretville"] * 2}
    secret["note"] = ["zebra crossing", "zebra stripes"]
    X, y = pl.concat([pl.DataFrame(secret), X]), np.r_[7777.125, 8888.375, y]
    model = regressor(scaling, note="text").fit(X, y, sample_weight=np.r_[1.1876, 1, 0, [1] * 199])
    traces = [b"X-1", b"Secretville", b"zebra"]
    traces += [np.float64(v).tobytes() for v in (987.654321, 3.21987, 7777.125, 8888.375, 1.1876)]
    before, after = saved(model, tmp_path), saved(model.remove(["X-1", "X-2"]), tmp_path)
    assert [trace for trace in traces if trace not in before] == []
    assert [trace for trace in traces if trace in after] == []
    assert nearkin.load(tmp_path / "m").predict_interval(sales(3, 1)[0]).shape == (3, 2)
    errors = model.model_.tuned.held_out
    np.testing.assert_array_equal(errors.actual, y[2:][errors.rows.astype(int)])


def test_classes_and_matches_come_and_go(tmp_path):
    X = pl.DataFrame({"x": np.arange(21) + 0.5, "shop": ["a", "b"] * 10 + ["a"]})
    model = AutoKNeighborsClassifier(1, scaling="standard", columns={"shop": "match"})
    model.partial_fit(X, ["low"] * 10 + ["high"] * 10 + ["rare"])
    assert b"rare" not in saved(model.remove(20), tmp_path)
    model.partial_fit(pl.DataFrame({"x": [1.5, 2.5], "shop": ["c", "d"]}), ["new", "LOW "])
    found = model.assess(pl.DataFrame({"x": [3.0] * 3, "shop": ["c", "d", "e"]}))
    assert model.classes_.tolist() == ["high", "low", "new"]
    assert found.predictions[:2].tolist() == ["new", "low"]
    assert found.empty.tolist() == [False, False, True]


def test_a_refused_change_changes_nothing():
    (X, y), (more, more_y) = sales(60), sales(2, 1)
    model = regressor("standard").fit(X, y)
    before = model.model_
    for change, message in [
        (lambda: model.remove(["H0-1", "H9"]), "no row whose 'id' is 'H9'"),
        (lambda: model.remove(X["id"][4:]), "leave 4 rows"),
        (lambda: model.remove(X["id"]), "leave 0 rows"),
        (lambda: model.partial_fit(X[:1], y[:1]), "same 'id': 'H0-0'"),
        (lambda: model.partial_fit(more.drop("id"), more_y), "lack the id"),
        (lambda: model.partial_fit(more.drop("area"), more_y), "lacks the column 'area'"),
        (lambda: model.partial_fit(more.with_columns(area=pl.lit("big")), more_y), "'big'"),
        (lambda: model.partial_fit(more, [1.0, np.nan]), "NaN|missing"),
        (lambda: model.partial_fit(more, [1.0]), "1"),
    ]:
        with pytest.raises(ValueError, match=message):
            change()
        assert model.model_ is before


def test_a_condensed_model_holds_only_its_rows(tmp_path):
    (X, y), (new, new_y) = sales(600), sales(300, 1)
    labels, new_labels = y > 195, new_y > 195
    whole = AutoKNeighborsClassifier(scaling="weighted", p=2, columns={"note": "ignore"})
    small = nearkin.condense(whole.fit(X, labels), 0.1)
    content, kept = saved(small, tmp_path), small.training_rows_["id"].to_list()
    assert (len(kept), whole.training_rows_.height) == (60, 600)
    assert [name for name in X["id"] if f'"{name}"'.encode() in content] == kept
    found = nearkin.load(tmp_path / "m").assess(new)
    np.testing.assert_array_equal(found.proba, small.assess(new).proba)
    assert np.mean(found.predictions == new_labels) > whole.score(new, new_labels) - 0.08
    assert abs(found.proba[:, 1].mean() - new_labels.mean()) < 0.04


def test_every_match_survives_condensing_and_the_score_is_the_small_models():
    (X, y), (new, new_y) = sales(600), sales(600, 1)
    model = regressor("standard", town="match").set_params(adjust=False)
    small = nearkin.condense(model.fit(X, y), 0.1)
    assert small.training_rows_["town"].n_unique() == 30
    error = np.sqrt(np.mean((small.assess(new).predictions - new_y) ** 2))
    claimed = honest_score(model, X, y, condense=0.1).value
    assert 2 * honest_score(model, X, y).value < claimed and 0.9 * error < claimed < 1.7 * error
    with pytest.raises(ValueError, match="each of the 30 values of 'town' needs one"):
        nearkin.condense(model, 0.02)
