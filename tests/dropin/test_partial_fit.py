"""Rows added in batches give the bits of one fit, without indexing them all again."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

from nearkin import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
)
from nearkin.core import parts
from nearkin.index import build_index

MODELS = [
    KNeighborsClassifier(weights="distance", algorithm="kd_tree"),
    KNeighborsClassifier(30, ties="first", class_weight="balanced", metric="cosine"),
    KNeighborsClassifier(3, class_weight={0: 0, 7: 2}, metric="hamming"),
    KNeighborsRegressor(weights="gaussian", algorithm="brute"),
    KNeighborsRegressor(1, p=1, algorithm="ball_tree"),
    RadiusNeighborsClassifier(2, outlier_label="most_frequent"),
]


@given(
    seed=st.integers(0, 2**32),
    model=st.sampled_from(MODELS),
    sizes=st.lists(st.sampled_from([1, 40, 270, 600]), min_size=1, max_size=4),
    levels=st.sampled_from([2, 6, 300]),
    is_sparse=st.booleans(),
    is_weighted=st.booleans(),
)
def test_batches_vs_one_fit(seed, model, sizes, levels, is_sparse, is_weighted):
    rng = np.random.default_rng(seed)
    form = sparse.csr_array if is_sparse and model.metric != "hamming" else np.array
    grown, batches = clone(model), []
    for number, size in enumerate([rng.choice([90, 1300]), *sizes]):
        # Later batches need wider storage types, and bring classes that sort first.
        X = rng.integers(0, levels, (size, 2)) / [1, 1, 2, 10, 1][number]
        y = rng.integers(2 - number, 5, size)
        weights = rng.choice([0, 0.3, 1], size) if is_weighted and number != 1 else None
        grown.partial_fit(form(X), y, sample_weight=weights)
        batches.append((X, y, np.ones(size) if weights is None else weights))
        if rng.random() < 0.5:
            grown.predict(X[:1])
        if rng.random() < 0.2:
            grown = pickle.loads(pickle.dumps(grown))

    X, y, weights = map(np.concatenate, zip(*batches, strict=True))
    if isinstance(model.get_params().get("class_weight"), dict):
        model = clone(model).set_params(class_weight={0: 0} if 0 in y else None)
    whole = clone(model).fit(form(X), y, weights)
    for queries in (X[::50] + 0.5, None if len(X) < 1500 else X[-9:]):
        for method in ("predict", "predict_proba", "kneighbors"):
            if hasattr(whole, method):
                assert_array_equal(getattr(grown, method)(queries), getattr(whole, method)(queries))


def test_a_row_is_indexed_a_logarithmic_number_of_times(monkeypatch):
    n_indexed = []

    def counting(rows, *settings):
        n_indexed.append(len(rows))
        return build_index(rows, *settings)

    rows = np.random.default_rng(0).random((30_000, 2))
    monkeypatch.setattr(parts, "build_index", counting)
    model = NearestNeighbors(algorithm="kd_tree").fit(rows[:20_000])
    for start in range(20_000, 30_000, 100):
        model.partial_fit(rows[start : start + 100])
        assert model.kneighbors(rows[start : start + 1], 1)[1].tolist() == [[start]]
    assert (
        len(rows) <= sum(n_indexed) < 4 * len(rows)
    )  # to index everything for each batch: 84 times


def test_new_and_declared_classes():
    model = KNeighborsClassifier(1).partial_fit([[0]], ["m"], classes=["z", "m"])
    assert model.predict_proba([[0]]).tolist() == [[1, 0]]
    model.partial_fit([[5]], ["a longer label"])
    assert model.classes_.tolist() == ["a longer label", "m", "z"]
    assert model.partial_fit([[9]], [7]).predict([[0], [5], [9]]).tolist() == [
        "m",
        "a longer label",
        7,
    ]


def test_several_outputs():
    model = KNeighborsClassifier(1).fit([[0]], [[1, 5]]).partial_fit([[4]], [[0, 6]])
    assert model.predict([[0], [4]]).tolist() == [[1, 5], [0, 6]]
    with pytest.raises(ValueError, match="y has 1 outputs, but the model has 2"):
        model.partial_fit([[2]], [1])


def test_frames_keep_their_names_and_ids():
    frame = pd.DataFrame({"a": [0, 5], "b": [0, 0]}, index=["first", "second"])
    model = KNeighborsRegressor(1).fit(frame[:1], [1]).partial_fit(frame[1:], [2])
    assert [e.neighbors[0].id for e in model.explain(frame)] == ["first", "second"]
    with pytest.raises(ValueError, match="same order"):
        model.partial_fit(frame[["b", "a"]], [1, 2])


def test_fit_starts_afresh():
    model = NearestNeighbors().partial_fit([[0], [1]]).partial_fit(sparse.csr_array([[3]]))
    assert model.kneighbors([[3]], 3)[1].tolist() == [[2, 1, 0]]
    assert model.fit([[0, 0]]).n_samples_fit_ == 1
