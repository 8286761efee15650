"""The one search-and-vote loop, and the promise that a model is replaced whole or not at all."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import AutoKNeighborsClassifier, KNeighborsClassifier, KNeighborsRegressor
from nearkin.core import WEIGHTINGS, Queries, Rule, parts
from tests import oracle


@given(
    seed=st.integers(0, 2**32),
    ties=st.sampled_from(["share", "first"]),
    n_rows=st.sampled_from([30, 700]),  # the larger has duplicate groups
    excludes=st.booleans(),
    filters=st.booleans(),
)
def test_each_rule_answers_as_if_the_other_rows_were_not_there(
    seed, ties, n_rows, excludes, filters
):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (n_rows, 2)), rng.permutation(n_rows) % 3
    points = rng.integers(0, 6, (5, 2)) / 2
    exclude = rng.integers(0, n_rows, 5) if excludes else None
    among = rng.permutation(n_rows) >= n_rows // 3 if filters else None
    rules = [Rule(k, weights, ties) for k in (6, 1, 3) for weights in WEIGHTINGS]
    model = KNeighborsClassifier().fit(X, y).model_
    model = model if among is None else model.restricted(among, None)
    (tallies,) = model.answer(Queries(points, exclude), rules, "tallies", None).tallies

    for i, distances in enumerate(oracle.minkowski(X, points)):
        present = np.ones(n_rows) if among is None else among * 1.0
        if excludes:
            present[exclude[i]] = 0
        for rule, own in zip(rules, tallies, strict=True):
            _, expected = oracle.classify(distances, y, *rule[:3], present)
            assert_allclose(own[i], expected, atol=1e-12)


def test_predictions_during_partial_fit_are_those_before_or_after():
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(3000, 4)), rng.normal(size=(60, 4))
    model = KNeighborsClassifier(3).fit(X, np.where(X[:, 0] > 0, "m", "n"))
    expected, done = model.predict(queries), threading.Event()

    def count_right_answers():
        answers = []
        while not (done.is_set() and answers):
            answers.append((model.predict(queries) == expected).all())
        return answers

    with ThreadPoolExecutor(1) as pool:
        answers = pool.submit(count_right_answers)
        for i in range(100):  # far away, with classes that sort first and so renumber the rest
            model.partial_fit(rng.normal(size=(20, 4)) + 1000, [f"a{999 - i}"] * 20)
        done.set()
        assert all(answers.result())


def test_batches_added_from_several_threads_are_all_kept():
    model = KNeighborsRegressor(1).fit([[-1]], [-1])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: model.partial_fit([[i]], [i]), range(200)))
    assert_array_equal(model.predict(np.arange(200)[:, None]), np.arange(200))


@pytest.mark.parametrize("kind", [KNeighborsClassifier, AutoKNeighborsClassifier])
def test_a_refused_fit_leaves_the_model_as_it_was(kind):
    X, y = np.arange(20.0)[:, None] ** 2, np.arange(20) > 9
    model = kind(1).fit(X, y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.fit(X.reshape(5, 4), [0, 1])
    assert model.n_features_in_ == 1
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("algorithm, name", [("auto", "kd_tree"), ("ball_tree", "ball_tree")])
def test_an_index_is_built_once_and_not_by_a_getter(algorithm, name, monkeypatch):
    rows = np.random.default_rng(0).random((40_000, 2))
    model = KNeighborsRegressor(algorithm=algorithm).fit(rows[:10], rows[:10, 0])
    built, build = [], parts.build_index
    monkeypatch.setattr(parts, "build_index", lambda *given: built.append(1) or build(*given))
    model.partial_fit(rows, rows[:, 0])
    assert (model.algorithm_, built) == (name, [])
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(model.predict, [rows[:500]] * 6))
    assert built == [1]
