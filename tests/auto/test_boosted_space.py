"""The boosted space: the same on any input order, and never scoring a row that it has seen."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.evaluation import judge_labels
from nearkin.fitting import tuner
from nearkin.spaces import boosted
from nearkin.storage import ModelFileError
from tests.auto.tables import classifier, mixed, regressor
from tests.storage.editing import content_of, load_changed, reloaded


@pytest.fixture(scope="module")
def model():
    table, _, values = mixed(300)
    return regressor(scaling="boosted").fit(table, values)


def test_the_search_takes_the_trees_where_columns_tell_only_together():
    X = np.random.default_rng(0).normal(size=(1200, 8))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0.5) ^ (X[:, 2] > -0.5)
    model = AutoKNeighborsClassifier().fit(X[:800], y[:800])
    assert model.best_params_["scaling"] == "boosted"
    assert model.score(X[800:], y[800:]) > 0.95


def test_order_names_threads_and_batches_change_nothing(model):
    (table, _, values), queries = mixed(300), mixed(50, seed=1)[0]
    rows = np.random.default_rng(0).permutation(300)
    names = {name: f"列{i}" for i, name in enumerate(table.columns[1:])}
    other = regressor(scaling="boosted", n_jobs=3)
    other.fit(table[rows].select(table.columns[::-1]).rename(names), values[rows])
    expected = model.predict(queries)
    assert np.array_equal(other.predict(queries.rename(names)), expected)
    assert [model.predict(queries[i])[0] for i in range(10)] == expected[:10].tolist()


@pytest.fixture(scope="module")
def overfitted():
    """Trees that are made to learn random labels by heart, and a category that names the rows."""
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(400, 6)))
    table = table.with_columns(shop=pl.Series(random.integers(0, 200, 400)).cast(pl.String))
    y, train = random.integers(0, 2, 400), boosted.train_boosters
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(boosted, "train_boosters", lambda *given: train(*given[:3], 600))
        patch.setattr(tuner, "BLENDS", [boosted.Blend(False, 1.0)])
        model = classifier(scaling="boosted", n_neighbors=5, columns={"shop": "category"})
        return model.fit(table, y), y


def test_no_row_is_judged_in_a_space_that_has_seen_its_label(overfitted):
    model, y = overfitted
    assert np.mean(model.estimator_.predict(None) == y) > 0.95  # what would be claimed
    assert model.tuning_.best_curve.mean[0] < 0.6
    for own in (model, reloaded(model)):
        explanations = own.explain()
        assert [each.row for each in explanations] == list(range(400))
        assert all(each.row not in [n.row for n in each.neighbors] for each in explanations)
        assert np.mean([each.prediction for each in explanations] == y) < 0.6
        assert np.mean(judge_labels(own._predictor(), np.arange(400)).suggested == y) < 0.6


@pytest.mark.parametrize("cv", [None, 3, 8, 0.3, KFold(2), TimeSeriesSplit(3)])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_no_booster_learns_from_the_rows_that_it_is_scored_on(cv, is_grouped, monkeypatch):
    if is_grouped and hasattr(cv, "split"):
        cv = "loo"
    table, y, _ = mixed(120)
    learned, train, run = {}, boosted.train_boosters, tuner.run_trials

    def train_and_note(problem, assignments, *rest):
        boosters = train(problem, assignments, *rest)
        learned.update({id(b): rows.train for b, rows in zip(boosters, assignments, strict=True)})
        return boosters

    def check_and_run(problem, geometry, rules, trials, spaces, n_jobs):
        for trial, space in zip(trials, spaces, strict=True):
            (booster,) = space.margins.boosters
            assert set(learned[id(booster)]) <= set(trial.learned_from) - set(trial.queries)
        return run(problem, geometry, rules, trials, spaces, n_jobs)

    monkeypatch.setattr(boosted, "train_boosters", train_and_note)
    monkeypatch.setattr(tuner, "run_trials", check_and_run)
    groups = np.arange(120) % 9 if is_grouped else np.arange(120)
    model = classifier(scaling="boosted", cv=cv, n_neighbors=5)
    model.fit(table, y, groups if is_grouped else None)
    folds, spaces = model.model_.tuned.fold_spaces
    assert len(spaces) == 5
    for fold, space in enumerate(spaces):
        seen = learned[id(space.margins.boosters[0])]
        assert set(groups[seen]).isdisjoint(groups[folds == fold])


def test_an_explanation_gives_the_trees_share_of_the_distance(model):
    queries = mixed(5, seed=1)[0]
    points, training = model.embed(queries), model.embed(mixed(300)[0])
    for point, explanation in zip(points, model.explain(queries), strict=True):
        neighbors = explanation.neighbors
        gaps = training[[n.row for n in neighbors]] - point
        distances, votes = np.linalg.norm(gaps, axis=1), np.array([n.share for n in neighbors])
        expected = votes @ (gaps[:, -1] ** 2 / distances) / (votes @ distances)
        assert explanation.trees.distance == pytest.approx(expected)
        assert sum(column.distance for column in explanation.columns) == pytest.approx(1)
        assert explanation.to_dict()["trees"]["distance"] == explanation.trees.distance
    assert regressor().fit(*mixed()[::2]).explain(queries)[0].trees is None


@pytest.mark.parametrize("n_rows", [2, 3, 7])
def test_a_tiny_table_fits(n_rows):
    X = np.arange(n_rows)[:, None] + 0.5
    for y in (np.arange(n_rows) % 2, np.zeros(n_rows, int), np.arange(n_rows)):
        for kind in (AutoKNeighborsClassifier, AutoKNeighborsRegressor):
            model = kind(1, scaling="boosted").fit(X, y)
            assert reloaded(model).assess(X).predictions.tolist() == y.tolist()
            assert len(model.explain()) == n_rows


def test_many_classes_and_many_columns_keep_the_model_small():
    random = np.random.default_rng(0)
    y = np.arange(500) % 50
    X = np.c_[random.normal(size=(50, 8))[y] * 10, np.zeros((500, 292))]
    X += random.normal(size=X.shape)
    model = classifier(scaling="boosted").fit(X[:400], y[:400])
    margins = model.model_.tuned.space.margins
    assert (margins.n_dimensions, len(margins.boosters[0].features.fields)) == (32, 256)
    assert model.score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("fields", lambda a: a + 1000),
        ("fields", lambda a: a - 1),
        ("fields", lambda a: a[::-1] * 0),
        ("edges", lambda a: -a),
        ("n_edges", lambda a: a + 64),
        ("starts", lambda a: a[::-1]),
        ("starts", lambda a: a + 1),
        ("code_bins", lambda a: a + 64),
        ("splits", lambda a: a + 100),
        ("depths", lambda a: a + 7),
        ("levels", lambda a: a + 10**6),
        ("is_reached", lambda a: a[1:]),
        ("leaves", lambda a: np.tile(a, 2)),
        ("leaves", lambda a: a + np.float32(1e30)),
    ],
)
def test_damaged_trees_are_refused(model, name, damage):
    with pytest.raises(ModelFileError):
        load_changed(content_of(model), f"model.boosters.2.{name}", damage)


def test_missing_folds_are_refused(model):
    for path, change in {
        "model.tuned.fold_spaces": None,
        "model.tuned.fold_spaces.spaces": lambda spaces: spaces[:4],
        "model.tuned.space.margins": None,
        "model.boosters": lambda boosters: boosters[:4],
    }.items():
        with pytest.raises(ModelFileError):
            load_changed(content_of(model), path, change)
