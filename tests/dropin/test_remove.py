"""Removing rows gives the bits of a fit without them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import nearkin
from nearkin import KNeighborsClassifier, NearestNeighbors, save
from nearkin.core import parts
from tests import oracle
from tests.dropin.test_partial_fit import MODELS


@given(st.integers(0, 2**32), st.sampled_from(MODELS), st.sampled_from([3, 300]), st.booleans())
def test_removing_vs_one_fit(seed, model, levels, is_sparse):
    rng = np.random.default_rng(seed)
    form = sparse.csr_array if is_sparse and model.metric != "hamming" else np.array
    X, y = rng.integers(0, levels, (900, 2)), rng.choice([0, 2, 7, 9], 900)
    weights, kept = rng.choice([0, 0.3, 1], 900), (rng.random(900) < 0.9) & (y != 2)
    changed = clone(model).fit(form(X[:700]), y[:700], weights[:700])
    changed.partial_fit(form(X[700:]), y[700:], sample_weight=weights[700:])
    changed.remove(np.flatnonzero(~kept))
    whole = clone(model).fit(form(X[kept]), y[kept], weights[kept])
    for queries in (X[::50] + 0.5, None):
        for method in ("predict", "predict_proba", "kneighbors"):
            if hasattr(whole, method):
                assert_array_equal(
                    getattr(changed, method)(queries), getattr(whole, method)(queries)
                )


def test_a_removed_row_is_gone_from_the_file(tmp_path):
    frame = pd.DataFrame({"a": [0.1, 123.456, 9.1]}, index=["ann", "secret", "cy"])
    model = KNeighborsClassifier(1).fit(frame, ["u", "hidden", "v"]).remove(1)
    assert model.explain(frame[2:])[0].neighbors[0].id == "cy"
    save(model, tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert np.float64(9.1).tobytes() in content
    for trace in (
        b"secret",
        b"hidden",
        "hidden".encode("utf-32-le"),
        np.float64(123.456).tobytes(),
    ):
        assert trace not in content


@pytest.mark.parametrize(
    "rows, message",
    [
        ([0, 3], "no row 3"),
        (-1, "no row -1"),
        ([True, False, False], "flatnonzero"),
        (range(3), "every row"),
    ],
)
def test_a_refused_removal_changes_nothing(rows, message):
    model = NearestNeighbors().fit([[0], [1], [2]])
    with pytest.raises((TypeError, ValueError), match=message):
        model.remove(rows)
    assert model.remove([]).remove({0}).kneighbors([[2]], 2)[1].tolist() == [[1, 0]]


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ivf"])
@pytest.mark.parametrize("levels", [4, 1000])
def test_a_few_removals_keep_the_index_and_answer_as_one_fit(algorithm, levels, monkeypatch):
    rng = np.random.default_rng(levels)
    X, y = rng.integers(levels, size=(3000, 5)).astype(float), rng.integers(3, size=3000)
    X[-40:], weights = -1, rng.integers(20, size=3000)  # a duplicate group, and rows of weight 0
    queries = np.vstack([X[:40], X[-1:]])
    model = nearkin.KNeighborsClassifier(7, algorithm=algorithm).fit(X, y, weights)
    kept = np.arange(len(X))
    for n_removed in (1, 30, 30):
        removed = model.kneighbors(X[:1], n_removed)[1][0]
        with monkeypatch.context() as patch:
            patch.delattr(parts, "build_index")
            probabilities = model.remove(removed).predict_proba(queries)
        kept = np.delete(kept, removed)
        fresh = nearkin.KNeighborsClassifier(7).fit(X[kept], y[kept], weights[kept])
        np.testing.assert_array_equal(probabilities, fresh.predict_proba(queries))
        for each in (model, pickle.loads(pickle.dumps(model))):
            np.testing.assert_array_equal(each.kneighbors(), fresh.kneighbors())


def test_a_radius_search_after_removals_lists_all_the_others():
    rows = np.random.default_rng(0).random((2000, 2))
    removed = np.argsort(rows.sum(axis=1))[:120:2]
    model, left = nearkin.NearestNeighbors().fit(rows).remove(removed), np.delete(rows, removed, 0)
    for radius in (0.02, 0.3, 9):
        found = model.radius_neighbors(rows[removed], radius, return_distance=False)
        for listed, distances in zip(found, oracle.minkowski(left, rows[removed]), strict=True):
            assert sorted(listed) == list(np.flatnonzero(distances <= radius))
