"""After any change to its rows, a model is whole and about as good as a new fit."""

import multiprocessing
import pickle
import sys

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.auto import evaluate
from nearkin.data import IRIS

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")
LEVELS = {"Ayr": 0, "Bath": 10, "Cork": 20, "York": -5, "Zug": 40}


def towns(seed, n_rows, names):
    random = np.random.default_rng(seed)
    X = pl.DataFrame({"town": random.choice(names, n_rows), "x": random.normal(size=n_rows)})
    noise = random.normal(0, 0.5, n_rows)
    return X, (X["town"].replace_strict(LEVELS) + 2 * X["x"].sin()).to_numpy() + noise


def error_beside_a_refit(model, batches, new, **parameters):
    X, y = pl.concat(X for X, _ in batches), np.concatenate([y for _, y in batches])
    refit = nearkin.AutoKNeighborsRegressor(**parameters).fit(X, y)
    return evaluate(model, *new).value / evaluate(refit, *new).value


@pytest.mark.parametrize("scaling", ["standard", "projected", "boosted"])
@pytest.mark.parametrize("known", [["Ayr", "Bath"], ["Ayr", "Bath", "Cork"]])
def test_new_categories_are_learned(scaling, known, tmp_path):
    batches = towns(0, 300, known), towns(1, 100, ["York"]), towns(2, 100, ["Zug", "York"])
    model = nearkin.AutoKNeighborsRegressor(scaling=scaling).fit(*batches[0])
    nearkin.save(model.partial_fit(*batches[1]).partial_fit(*batches[2]), tmp_path / "m")
    model, new = nearkin.load(tmp_path / "m"), towns(3, 300, [*known, "York", "Zug"])
    assert error_beside_a_refit(model, batches, new, scaling=scaling) < 1.2


def test_a_column_of_yes_and_no_takes_a_third_value():
    def answers(seed, words):
        X, y = towns(seed, 150, list(LEVELS)[: len(words)])
        return X.with_columns(pl.col("town").replace(list(LEVELS)[: len(words)], words)), y

    batches = answers(0, ["no", "yes"]), answers(1, ["no", "yes", "maybe"])
    model = nearkin.AutoKNeighborsRegressor().fit(*batches[0]).partial_fit(*batches[1])
    assert error_beside_a_refit(model, batches, answers(2, ["no", "yes", "maybe"])) < 1.2


def test_a_new_class_is_learned_in_a_space_that_the_old_ones_did_not_need():
    X = np.random.default_rng(0).normal(size=(900, 6))
    y = np.where(X[:, 1] > 1, "c", np.where(X[:, 0] > 0, "a", "b"))
    is_old = (y != "c")[:600]
    model = nearkin.AutoKNeighborsClassifier(scaling="projected")
    model.fit(X[:600][is_old], y[:600][is_old]).partial_fit(X[:600][~is_old], y[:600][~is_old])
    assert model.score(X[600:], y[600:]) > 0.88


def test_a_table_that_grows_or_is_replaced_gets_its_settings_anew():
    names = list(LEVELS)
    batches = [towns(seed, 60, names) for seed in range(12)]
    model = nearkin.AutoKNeighborsRegressor().fit(*batches[0])
    for batch in batches[1:]:
        model.partial_fit(*batch)
    assert error_beside_a_refit(model, batches, towns(20, 500, names)) < 1.1
    model.remove(range(600))
    assert error_beside_a_refit(model, batches[10:], towns(20, 500, names)) < 1.1


def test_rare_categories_are_apart_from_each_other():
    random = np.random.default_rng(0)
    X = pl.DataFrame({"town": random.integers(300, size=900), "k": random.integers(3, size=900)})
    near = nearkin.AutoNearestNeighbors(1, columns={"town": "category"}).fit(X).neighbors()
    elsewhere = X["town"][near["query"]].cast(pl.String) != near["town"]
    assert elsewhere.any() and near["distance"].filter(elsewhere).min() > 0.05


@pytest.mark.parametrize("name", ["account_number", "badge"])
def test_a_number_removes_no_row_where_it_may_be_a_private_id(name):
    X, y = towns(0, 60, ["Ayr", "Bath"])
    X = X.with_columns(pl.Series(name, [f"{n:03}" for n in range(60, 0, -1)]))
    model = nearkin.AutoKNeighborsRegressor(3).fit(X, y)
    with pytest.raises(ValueError, match=rf"does not store '{name}'.*by_position=True"):
        model.remove(17)
    assert model.remove(17, by_position=True).training_rows_["x"].to_list() == [
        *X["x"][:17],
        *X["x"][18:],
    ]


@pytest.mark.parametrize("costs", [{"RARE": 9, "a": 2}, 1 - np.eye(3)])
def test_a_removed_row_leaves_no_text_class_or_level_and_the_model_works(costs, tmp_path):
    random = np.random.default_rng(0)
    notes = ["my diagnosis is long", *(" ".join(random.choice([*"pqrstu"], 9)) for _ in range(99))]
    grades = pl.Series(["UNIQUE", *random.choice(["low", "high"], 99)])
    X = pl.DataFrame({"note": notes, "grade": grades.cast(pl.Enum(["low", "high", "UNIQUE"]))})
    y, options = (
        ["RARE", *random.choice(["a", "b"], 99)],
        {"costs": costs, "class_weight": {"RARE": 2}},
    )
    auto = nearkin.AutoKNeighborsClassifier(
        3, scaling="standard", columns={"note": "text"}, **options
    )
    plain, points = nearkin.KNeighborsClassifier(**options), random.normal(size=(100, 2))
    for model, rows in ((auto, X), (plain, points)):
        nearkin.save(model.fit(rows, y).remove([0]), tmp_path / "m")
        stored = pickle.dumps(model) + (tmp_path / "m").read_bytes()
        assert not any(text in stored for text in (b"RARE", b"diagnosis", b"UNIQUE"))
        assert (
            set(nearkin.load(tmp_path / "m").predict(rows)) == set(model.predict(rows)) <= {*"ab"}
        )


def _attempt(step, model, batch):
    steps = {
        "remove": lambda: model.remove(0),
        "partial_fit": lambda: model.partial_fit(*batch),
        "condense": lambda: nearkin.condense(model, 0.5),
        "read_table": lambda: nearkin.read_table(IRIS),
    }
    try:
        steps[step]()
    except RuntimeError as error:
        sys.exit("spawn" not in str(error))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_nothing_hangs_after_a_fork():
    batch = towns(0, 60, ["Ayr", "Bath"])
    model, fork = (
        nearkin.AutoKNeighborsRegressor(3).fit(*batch),
        multiprocessing.get_context("fork"),
    )
    steps = "remove", "partial_fit", "condense", "read_table"
    children = [fork.Process(target=_attempt, args=(s, model, batch), daemon=True) for s in steps]
    for child in children:
        child.start()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * 4


def test_an_approximate_search_answers_alike_after_adding_saving_and_loading(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 24))[random.integers(0, 200, 36_000)]
    X += random.normal(size=X.shape)
    model = nearkin.NearestNeighbors(recall=0.8).fit(X[:24_000]).partial_fit(X[24_000:35_000])
    nearkin.save(model, tmp_path / "m")
    found = [each.kneighbors(X[35_000:])[1] for each in (model, nearkin.load(tmp_path / "m"))]
    assert model.recall_ < 1 and np.array_equal(*found)


def test_a_model_validated_by_groups_keeps_its_settings_for_a_new_category(tmp_path):
    batches = towns(0, 300, ["Ayr", "Bath"]), towns(1, 100, ["York"])
    model = nearkin.AutoKNeighborsRegressor(adjust=True).fit(*batches[0], np.arange(300) // 10)
    settings = model.best_params_
    nearkin.save(model.partial_fit(*batches[1]), tmp_path / "m")
    model, new = nearkin.load(tmp_path / "m"), towns(3, 300, ["Ayr", "York"])
    assert model.best_params_ == settings and evaluate(model, *new).value < 1


def test_a_model_validated_by_groups_over_time_is_not_tuned_again_without_them():
    X, y = towns(0, 900, ["Ayr", "Bath"])
    X = X.with_columns(year=np.arange(900) // 10)
    model = nearkin.AutoKNeighborsRegressor(columns={"year": "time"})
    description = model.fit(X[:300], y[:300], np.arange(300) // 5).tuning_.splitting
    assert model.partial_fit(X[300:], y[300:]).tuning_.splitting == description


def test_a_note_on_personal_data_outlasts_tuning_again():
    X, y = towns(0, 400, ["Ayr", "Bath"])
    X = X.with_columns(email=pl.Series([f"p{i}@example.org" for i in range(400)]))
    model = nearkin.AutoKNeighborsRegressor().fit(X[:100], y[:100])
    (note,) = (note for note in model.notes_ if "'email'" in note)
    assert note in model.partial_fit(X[100:], y[100:]).notes_
