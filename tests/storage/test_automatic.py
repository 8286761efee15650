"""Automatic models in a file: they come back bit for bit, and damage to any part is noticed."""

import datetime
import threading
import warnings
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold

import nearkin
from nearkin.scalings import SCALINGS
from nearkin.storage import ModelFileError
from tests.auto.tables import classifier, mixed, regressor
from tests.storage.editing import content_of, load_changed, places, reloaded


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_loaded_model_is_the_same_bit_for_bit(scaling):
    table, labels, values = mixed()
    table = table.with_columns(pl.when(pl.col("count") > 1).then(pl.col("colour", "sold", "day")))
    queries = mixed(seed=1)[0]
    for make, y in ((classifier, labels), (regressor, values)):
        model = make(scaling=scaling).fit(table, y)
        twin = reloaded(model)
        assert twin.summary() == model.summary()
        assert twin.training_rows_.equals(model.training_rows_)
        for name, said in vars(model.assess(queries)).items():
            assert np.array_equal(getattr(twin.assess(queries), name), said)


def test_odd_names_and_extreme_values_survive():
    table, y, _ = mixed(40)
    table = table.rename({"size": "size (cm)", "colour": "*", "count": ""})
    table = table.hstack([pl.Series("vast", [1.7e308, -1.7e308, -1.7e308, 0] * 10)])
    model = classifier(scaling=["minmax", "trained"]).fit(table, y)
    twin = reloaded(model)
    assert np.array_equal(twin.predict_proba(table), model.predict_proba(table))


def test_parameters_come_back_as_far_as_they_are_data():
    table, y, _ = mixed()
    settings = {"n_neighbors": range(1, 4), "p": [1, np.inf], "columns": {2: "category"}}
    twin = reloaded(classifier(**settings, cv=KFold(3)).fit(table, y))
    assert (twin.n_neighbors, twin.p, twin.columns) == ([1, 2, 3], [1, np.inf], {2: "category"})
    assert twin.cv is None


def of_every_kind(n_rows, seed=0):
    table, labels, values = mixed(n_rows, seed)
    random = np.random.default_rng(seed)
    more = {
        "grade": pl.Series(random.choice(["low", "high"], n_rows), dtype=pl.Enum(["low", "high"])),
        "opens": [datetime.time(hour) for hour in random.integers(0, 24, n_rows)],
        "vector": random.normal(size=(n_rows, 3)),
        "note": [" ".join(random.choice(list("abcdef"), 4)) for _ in range(n_rows)],
        "shop": random.choice(["north", "south"], n_rows),
    }
    return table.hstack(pl.DataFrame(more)), labels, values


@pytest.fixture(scope="module", params=["projected", "boosted"])
def content(request):
    table, labels, values = of_every_kind(40)
    make, y = (classifier, labels) if request.param == "projected" else (regressor, values)
    roles = {"note": "text", "shop": "match"}
    model = make(scaling=request.param, weights="uniform", columns=roles)
    return content_of(model.fit(table, y, sample_weight=np.arange(40) % 3 + 0.5))


def use(model):
    queries = of_every_kind(3, seed=1)[0]
    with warnings.catch_warnings(action="ignore"):
        assert len(model.predict(queries)) == len(model.explain(queries)) == 3
    assert model.summary()["n_rows"] == 40


def test_an_array_of_another_shape_or_type_is_refused(content):
    arrays = {path: value for path, value in places(content) if isinstance(value, np.ndarray)}
    assert len(arrays) > 20
    for path, array in arrays.items():
        for damaged in (array[None], np.zeros(array.shape, complex)):
            with pytest.raises(ModelFileError):
                load_changed(content, path, damaged)


def test_any_damaged_part_is_refused_or_leaves_a_working_model(content):
    n_refused = 0
    for path, value in places(content):
        if content["model"]["boosters"] and not {"boosters", "margins", "held_out"} & set(path):
            continue  # the other model has these parts too
        wrong = [None, -1, 10**30]
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
            wrong = [value[:0], value[1:], value + 100, -1 - value.astype(int), value * np.nan]
        for damaged in wrong:
            try:
                model = load_changed(content, path, damaged)
            except ModelFileError:
                n_refused += 1
            else:
                use(model)
    assert n_refused > 80


def test_no_array_can_be_edited_unnoticed(tmp_path):
    nearkin.save(regressor().fit(*mixed(30)[::2]), path := tmp_path / "m")
    with zipfile.ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    for edited in (name for name in entries if name.endswith(".npy")):
        *start, last = entries[edited]
        with zipfile.ZipFile(path, "w") as file:
            for name, data in (entries | {edited: bytes([*start, last ^ 1])}).items():
                file.writestr(name, data)
        with pytest.raises(ModelFileError):
            nearkin.load(path)


def test_a_model_that_is_saved_while_rows_are_removed_is_whole():
    table, _, values = mixed(120)
    model, sizes = regressor().set_params(n_neighbors=5).fit(table, values), set()
    remover = threading.Thread(target=lambda: [model.remove(id) for id in table["id"][:60]])
    remover.start()
    while remover.is_alive() or not sizes:
        loaded = reloaded(model)
        sizes.add(n_rows := loaded.training_rows_.height)
        assert loaded.training_rows_["id"].equals(table["id"][-n_rows:])
        assert np.array_equal(loaded.model_.targets.values[:, 0], values[-n_rows:])
    remover.join()
    assert model.training_rows_.height == 60
