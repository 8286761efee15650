"""Parameters are checked by name, and those of the vote can change on a fitted model."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

from nearkin import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

X, y = load_iris(return_X_y=True)

BAD = {
    "n_neighbors": [0, -1, 2.5, 3.0, "3", True, None],
    "weights": ["Distance", 1, ["uniform"], np.ones(3)],
    "ties": ["last", None],
    "n_jobs": [0, 1.5],
    "algorithm": ["kdtree", None],
    "leaf_size": [0, 1.5],
    "p": [0, -1, np.nan, "2"],
    "metric": [3, None],
    "metric_params": [[1], "w"],
    "class_weight": ["auto", 3],
    "recall": [0, 98, -0.5, np.nan, "0.9"],
    "device": ["gpu", 0],
}


@pytest.mark.parametrize(("name", "value"), [(n, v) for n, values in BAD.items() for v in values])
def test_a_bad_parameter_is_named(name, value):
    message = f"The '{name}' parameter of KNeighborsClassifier must be"
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**{name: value}).fit(X, y)
    if name in ("n_neighbors", "weights", "ties", "n_jobs"):
        with pytest.raises(ValueError, match=message):
            KNeighborsClassifier().fit(X, y).set_params(**{name: value}).predict(X)


@pytest.mark.parametrize("radius", [-1, np.nan, "1", [1] * 149 + [-1], [1] * 149 + [np.nan]])
def test_a_bad_radius(radius):
    with pytest.raises(ValueError, match="'radius' parameter"):
        NearestNeighbors().fit(X).radius_neighbors(X, radius)


def test_numpy_scalars_are_parameters_too():
    given = {"n_neighbors": np.uint8(3), "p": np.float32(1), "n_jobs": np.int64(-1)}
    model = KNeighborsRegressor(**given, leaf_size=np.int8(9), algorithm="kd_tree").fit(X, y)
    np.testing.assert_array_equal(
        model.predict(X), KNeighborsRegressor(3, p=1).fit(X, y).predict(X)
    )


@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor])
def test_the_vote_changes_without_a_refit(kind):
    model = kind().fit(X, y)
    before = model.predict(None)
    model.set_params(n_neighbors=90, weights="triangular", ties="first")
    np.testing.assert_array_equal(model.predict(None), clone(model).fit(X, y).predict(None))
    assert (model.predict(None) != before).any()


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
def test_the_algorithm_asked_for_is_the_one_in_use(algorithm):
    assert NearestNeighbors(algorithm=algorithm, p=0.5).fit(X).algorithm_ == algorithm


@pytest.mark.parametrize(
    ("given", "name", "params"),
    [
        ({}, "euclidean", {}),
        ({"p": 1}, "manhattan", {}),
        ({"p": np.inf}, "chebyshev", {}),
        ({"p": 3}, "minkowski", {"p": 3, "w": None}),
        ({"p": None, "metric_params": {"p": 1}}, "manhattan", {}),
        ({"metric": "cosine", "p": 7}, "cosine", {}),
    ],
)
def test_the_effective_metric(given, name, params):
    model = NearestNeighbors(**given).fit(X)
    assert (model.effective_metric_, model.effective_metric_params_) == (name, params)
