import numpy as np
import pandas as pd
import pytest

from nearkin import KNeighborsClassifier, KNeighborsRegressor


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [9 / 25, 16 / 25, 0]),
        ({"p": 1}, [3 / 7, 4 / 7, 0]),
        ({"p": 3}, [27 / 91, 64 / 91, 0]),
        ({"p": np.inf}, [0, 1, 0]),
        ({"metric_params": {"w": [16, 9, 1]}}, [0.5, 0.5, 0]),
        ({"p": np.inf, "metric_params": {"w": [2, 0, 1]}}, [1, 0, 0]),
        ({"metric": "hamming"}, [0.5, 0.5, 0]),
        ({"metric": "jaccard"}, [0.5, 0.5, 0]),
        ({"metric": "cosine"}, np.array([9, 16, 1]) / 26),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_each_column_has_its_term_of_the_distance(settings, expected, unit):
    rows = np.array([[3, 4, 12], [90, 90, 1]]) * unit
    model = KNeighborsRegressor(1, **settings).fit(rows, [0, 1])
    (e,) = model.explain(np.array([[0, 0, 12]]) * unit)
    assert [c.distance for c in e.columns] == pytest.approx(expected)


def test_a_missing_value_adds_nothing():
    model = KNeighborsRegressor(1, metric="nan_euclidean").fit([[3, np.nan, 4], [9, 9, 9]], [0, 1])
    (e,) = model.explain([[0, 5, 0]])
    assert [c.distance for c in e.columns] == pytest.approx([9 / 25, 0, 16 / 25])
    assert e.to_dict()["neighbors"][0]["values"] == {"x0": 3, "x1": None, "x2": 4}


def test_the_column_that_singles_the_neighbours_out_is_not_the_one_that_parts_them():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"floor": rng.integers(0, 8, 200) * 10.0, "noise": rng.random(200)})
    (e,) = KNeighborsClassifier().fit(frame, frame["floor"] > 30).explain(frame[:1])
    floor, noise = e.columns
    assert (floor.name, floor.distance, noise.distance) == ("floor", 0, 1)
    assert floor.nearness > 0.99
    assert not e.unusualness.far


def test_a_slipped_unit_is_named():
    frame = pd.DataFrame(np.random.default_rng(0).random((99, 2)) + 1, columns=["kg", "m"])
    (e,) = KNeighborsRegressor().fit(frame, frame["kg"]).explain(frame[:1] * [1, 1000])
    assert (e.unusualness.far, e.unusualness.strays, e.unusualness.isolation) == (True, ("m",), 1)
    assert "m is far outside" in str(e)


def test_a_function_as_the_metric_has_no_parts():
    model = KNeighborsClassifier(1, metric=lambda a, b: abs(a - b).sum()).fit(
        [[0, 1], [5, 5]], [0, 1]
    )
    (e,) = model.explain([[1, 1]])
    assert [tuple(c) for c in e.columns] == [("x0", 1, None, None), ("x1", 1, None, None)]
    assert "custom distance" in str(e)
