"""A model as JSON and arrays."""

import copy
import json

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold

from nearkin.auto import pack, unpack
from nearkin.scalings import SCALINGS
from tests.auto.tables import classifier, mixed, regressor


def through_json(model):
    document, arrays = pack(model)
    assert all(array.dtype.kind in "biuf" for array in arrays.values())
    return (
        json.loads(json.dumps(document, allow_nan=False)),
        arrays,
        model.model_.core.targets.as_given(),
    )


@pytest.mark.parametrize("scaling", SCALINGS)
def test_an_unpacked_model_is_the_same_bit_for_bit(scaling):
    table, labels, values = mixed()
    table = table.with_columns(pl.when(pl.col("count") > 1).then(pl.col("colour", "sold", "day")))
    queries = mixed(seed=1)[0]
    for make, y in ((classifier, labels), (regressor, values)):
        model = make(scaling=scaling).fit(table, y)
        twin = unpack(*through_json(model))
        assert twin.summary() == model.summary()
        assert twin.training_rows_.equals(model.training_rows_)
        for name, said in vars(model.assess(queries)).items():
            assert np.array_equal(getattr(twin.assess(queries), name), said)


def test_odd_names_and_extreme_values_survive():
    table, y, _ = mixed(40)
    table = table.rename({"size": "size (cm)", "colour": "*", "count": ""})
    table = table.hstack([pl.Series("vast", [1.7e308, -1.7e308, -1.7e308, 0] * 10)])
    model = classifier(scaling=["minmax", "trained"]).fit(table, y)
    twin = unpack(*through_json(model))
    assert np.array_equal(twin.predict_proba(table), model.predict_proba(table))


def test_parameters_come_back_as_far_as_they_are_data():
    table, y, _ = mixed()
    settings = {"n_neighbors": range(1, 4), "p": [1, np.inf], "columns": {2: "category"}}
    twin = unpack(*through_json(classifier(**settings, cv=KFold(3)).fit(table, y)))
    assert (twin.n_neighbors, twin.p, twin.columns) == ([1, 2, 3], [1, np.inf], {2: "category"})
    assert twin.cv is None


@pytest.fixture(scope="module")
def packed():
    table, y, _ = mixed(40)
    return through_json(classifier(scaling="projected", weights="uniform").fit(table, y))


def test_each_damaged_array_is_refused(packed):
    document, arrays, y = packed
    for name, array in arrays.items():
        damaged = [array[:0], array[None], array.astype(complex), np.full(array.shape, np.nan)]
        for other in damaged[name == "domain.spacings" :]:
            with pytest.raises(ValueError):
                unpack(document, arrays | {name: other}, y)
    with pytest.raises(ValueError, match=r"space\.numbers"):
        unpack(document, arrays | {"space.numbers": arrays["space.numbers"] + 50}, y)
    with pytest.raises(ValueError, match=r"column\.0"):
        unpack(document, arrays, y[1:])


def places(node, path=()):
    """The path to every value in a document; in a list, to the first item's only."""
    children = node.items() if isinstance(node, dict) else []
    if isinstance(node, list):
        children = enumerate(node[: 1 if node and isinstance(node[0], dict | list) else None])
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def test_a_damaged_document_is_refused_or_still_makes_a_working_model(packed):
    document, arrays, y = packed
    queries, n_refused = mixed(3)[0], 0
    for *path, last in places(document):
        for wrong in (None, -1, 10**30, [[]], {}):
            node = damaged = copy.deepcopy(document)
            for key in path:
                node = node[key]
            node[last] = wrong
            try:
                model = unpack(damaged, arrays, y)
            except ValueError:
                n_refused += 1
            else:
                assert set(model.predict(queries)) <= set(y)
                assert model.summary()["n_rows"] == 40
    assert n_refused > 200
