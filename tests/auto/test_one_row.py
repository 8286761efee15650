"""One row, as a dict or a frame, gets what it gets in a table."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from nearkin import AutoKNeighborsRegressor


@pytest.fixture(scope="module", params=["standard", "projected"])
def fitted(request):
    rng, n = np.random.default_rng(0), 240
    table = pd.DataFrame(
        {
            "id": [f"r{i}" for i in range(n)],
            "size": rng.normal(size=n).astype(np.float32),
            "count": rng.integers(50, size=n),
            "holed": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "paid": rng.random(n) < 0.5,
            "pair": rng.choice(["left", "right"], n),
            "town": rng.choice(["Oslo", "北京", "3", None], n),
            "grade": pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "vector": list(rng.normal(size=(n, 4))),
        }
    )
    y = table["size"] + table["paid"] + rng.normal(size=n) / 9
    settings = {"weights": "distance", "p": 2, "scaling": request.param}
    return AutoKNeighborsRegressor(3, **settings).fit(table[:220], y[:220]), table[220:]


def assert_same(found, expected, rows=slice(None)):
    for name in ("predictions", "nearest", "far", "empty"):
        assert_array_equal(getattr(found, name), getattr(expected, name)[rows])


def test_each_row_alone_is_as_in_the_table(fitted):
    model, new = fitted
    whole = model.assess(new)
    for i, row in enumerate(new.to_dict("records")):
        frame = pl.DataFrame([row | {"vector": row["vector"].tolist()}])
        for one in (row, new[i : i + 1], frame):
            assert_same(model.assess(one), whole, slice(i, i + 1))


@pytest.mark.parametrize(
    "change",
    [
        {"size": None},
        {"size": "1.25", "count": np.int8(3), "paid": "yes"},
        {"size": 1e30, "count": 2**60},
        {"town": " oslo "},
        {"town": 3},
        {"town": "Lima", "pair": "neither", "grade": None},
        {"day": np.datetime64("2021-03-04T00:00:00.000000000")},
        {"day": datetime.date(2021, 3, 4), "paid": None},
        dict.fromkeys(["size", "count", "holed", "paid", "pair", "town", "grade", "day", "vector"]),
    ],
)
def test_odd_cells_are_read_and_flagged_as_in_a_table(fitted, change):
    model, new = fitted
    row = new.to_dict("records")[0] | change
    view = model._predictor()
    expected = view.assess(view.training.read(pd.DataFrame([row])))
    found = model.assess(row | {"unused": [1, 2]})
    assert_same(found, expected)
    assert found.flags == expected.flags


def test_a_dict_is_predicted_and_explained(fitted):
    model, new = fitted
    row = new.to_dict("records")[0]
    assert model.predict(row).tolist() == model.predict(new[:1]).tolist()
    assert str(model.explain(row)[0]) == str(model.explain(new[:1])[0])


def test_a_bad_dict_is_refused_by_name(fitted):
    model, new = fitted
    row = new.to_dict("records")[0]
    with pytest.raises(TypeError, match="one row, but 'size' holds a list"):
        model.predict(row | {"size": [1, 2]})
    with pytest.raises(ValueError, match=r"'size'.* not a finite number"):
        model.predict(row | {"size": np.inf})
    del row["town"]
    with pytest.raises(ValueError, match="lacks the column 'town'"):
        model.predict(row)
