"""Worked examples, and inputs on which other tools are known to go wrong."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from tests import oracle
from tests.core.tables import ALGORITHMS

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)

TUMOURS = [
    [3.393533211, 2.331273381],
    [3.110073483, 1.781539638],
    [1.343853454, 3.368312451],
    [3.582294121, 4.679917921],
    [2.280362211, 2.866990212],
    [7.423436752, 4.685324231],
    [5.745231231, 3.532131321],
    [9.172112222, 2.511113104],
    [7.927841231, 3.421455345],
    [7.939831414, 0.791631213],
]


@pytest.fixture
def classifier(algorithm):
    return partial(KNeighborsClassifier, algorithm=algorithm)


@pytest.fixture
def regressor(algorithm):
    return partial(KNeighborsRegressor, algorithm=algorithm)


@pytest.fixture
def search(algorithm):
    return partial(NearestNeighbors, n_neighbors=1, algorithm=algorithm)


def column(*values, dtype=None):
    return np.array(values, dtype)[:, None]


def test_tumours(classifier):
    model, query = (
        classifier(6).fit(TUMOURS, ["良性"] * 5 + ["恶性"] * 5),
        [[8.90933607318, 3.365731514]],
    )
    distances, rows = model.kneighbors(query)
    assert rows.tolist() == [[7, 8, 5, 9, 6, 3]]
    assert distances[0, 0] == 0.8941051007010301
    assert model.predict(query).tolist() == ["恶性"]
    assert_allclose(np.sort(model.predict_proba(query)), [[1 / 6, 5 / 6]])


def test_a_near_red_outweighs_two_far_blues(classifier):
    model = classifier(3).fit(column(1, 3, 4), ["red", "blue", "blue"])
    assert model.predict([[0]]).tolist() == ["blue"]
    assert model.set_params(weights="distance").predict([[0]]).tolist() == ["red"]
    assert_allclose(model.predict_proba([[0]]), [[7 / 19, 12 / 19]])


def test_swapping_two_tied_rows(classifier):
    for rows, labels in ((column(3, 7, 40, 50), "abab"), (column(7, 3, 40, 50), "baab")):
        model = classifier(1).fit(rows, list(labels))
        assert_allclose(model.predict_proba([[5]]), [[0.5, 0.5]])
        assert model.predict([[5]]).tolist() == ["a"]


@pytest.mark.parametrize("near", ["ant", "yak"])
def test_a_level_vote_goes_to_the_nearer_class(classifier, near):
    model = classifier(2).fit(column(1, 9), [near, "cat"])
    assert model.predict([[2]]).tolist() == [near]
    assert model.classes_[model.predict_proba([[2]]).argmax()] == near


@pytest.mark.parametrize("order", [1, -1])
def test_reversing_the_columns_keeps_a_tie(classifier, order):
    model = classifier(1).fit(np.array([[0.1, 0.2, 0.5], [0.5, 0.2, 0.1]])[:, ::order], [0, 1])
    assert_allclose(model.predict_proba([[0, 0, 0]]), [[0.5, 0.5]])
    assert model.predict([[0, 0, 0]]).tolist() == [0]


def test_two_thousand_equal_rows_all_vote(regressor):
    model = regressor(5).fit(np.ones((2000, 3)), np.arange(2000) >= 10)
    assert_allclose(model.predict([[1, 1, 1], [0, 5, 0]]), 0.995, rtol=1e-14)


def test_shuffling_rows_with_many_ties(classifier):
    rng = np.random.default_rng(0)
    X, y, order = (
        rng.integers(4, size=(5000, 8)),
        rng.integers(26, size=4000),
        rng.permutation(4000),
    )
    one, other = classifier().fit(X[:4000], y), classifier().fit(X[order], y[order])
    assert_array_equal(one.predict_proba(X[4000:]), other.predict_proba(X[4000:]))


def test_a_timestamp_beside_small_columns(search):
    X = np.random.default_rng(0).standard_normal((2500, 20)) + ([1.7e9] + [0] * 19)
    expected = oracle.kneighbors(oracle.minkowski(X[:2000], X[2000:]), 5)
    assert_array_equal(search().fit(X[:2000]).kneighbors(X[2000:], 5), expected)


@pytest.mark.parametrize("batch", [1, 10_000])
def test_large_float32_values(search, batch):
    model = search().fit(column(4649770, 4649779, 4649776.5, 4649790, dtype=np.float32))
    distances, rows = model.kneighbors(np.full((batch, 1), 4649777, np.float32))
    assert (set(rows.flat), set(distances.flat)) == ({2}, {0.5})


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_row_is_at_zero_from_itself(search, metric):
    X = 1000 + np.random.default_rng(0).standard_normal((200, 20))
    distances, rows = search(metric=metric).fit(X).kneighbors(X)
    assert not distances.any()
    assert_array_equal(rows[:, 0], range(200))


@pytest.mark.parametrize("p", [100, 1000])
def test_a_large_power(search, p):
    model = search(p=p).fit([[9000, 0], [5000, 1], [2000, 3], [7000, 7]])
    distances, rows = model.kneighbors([[0, 0]], 4)
    assert rows.tolist() == [[2, 1, 3, 0]]
    assert_allclose(distances, [[2000, 5000, 7000, 9000]], rtol=1e-14)


@pytest.mark.parametrize("unit", [1e200, 1e-200, 1e307, 5e-324])
def test_huge_and_tiny_values(search, unit):
    distances, rows = search().fit(column(9, 5, 2, 7) * unit).kneighbors([[unit]], 4)
    assert rows.tolist() == [[2, 1, 3, 0]]
    assert_allclose(distances / unit, [[1, 4, 6, 8]], rtol=1e-14)


def test_integers_that_float64_cannot_hold(search):
    with pytest.raises(ValueError, match=r"Column 0 .* Subtract an offset"):
        search().fit(column(0, 40, 90, 110) + 1_700_000_000_000_000_000)


def test_sample_weights(classifier):
    model = classifier(3).fit(column(0, 1, 2), [0, 0, 1], sample_weight=[1, 1, 5])
    assert model.predict([[0]]).tolist() == [1]
    assert_allclose(model.predict_proba([[0]]), [[2 / 7, 5 / 7]])


def test_weights_that_all_underflow(regressor):
    model = regressor(2, weights=lambda d: np.exp(-(d**2))).fit(column(0, 1, 2, 3), [0, 1, 1, 1])
    assert model.predict([[100]]).tolist() == [1]


def test_an_exact_match_affects_no_other_query(classifier):
    model = classifier(2, weights="distance").fit(column(0, 1, 10, 11, 20, 21), [0, 0, 1, 1, 2, 2])
    assert model.predict(column(10.4, 20.4, 0)).tolist() == [1, 2, 0]


def test_leaving_out_one_of_three_equal_rows(regressor):
    assert regressor(1).fit(column(4, 4, 4), [10, 20, 30]).predict(None).tolist() == [25, 20, 15]


def test_four_distinct_points_are_searched_as_four(classifier, work):
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    labels = np.random.default_rng(0).integers(4, size=100_000)
    model = classifier().fit(corners[labels], labels)
    assert model.searcher_.duplicates.sizes.sum() == len(labels)
    assert_array_equal(model.predict(corners[labels[:500]] + 0.1), labels[:500])
    assert max(work.reranked, default=0) <= 4


@pytest.mark.parametrize("row_type, query_type", [(np.uint8, np.uint8), (float, np.float32)])
def test_mixed_types_take_little_memory(classifier, row_type, query_type):
    table = np.random.default_rng(0).random((14_000, 20)) * 255
    model = classifier(n_jobs=2).fit(table[:10_000].astype(row_type), np.arange(10_000) % 3)
    queries = table[10_000:].astype(query_type)
    model.predict(queries)
    tracemalloc.start()
    model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6


def test_changing_x_after_fit(search):
    X = np.random.default_rng(0).random((50, 3))
    model, queries = search().fit(X), X.copy()
    X[:] = X[::-1]
    assert_array_equal(model.kneighbors(queries)[1][:, 0], range(50))


@pytest.mark.parametrize("n_queries", [1, 2])
def test_k_above_the_number_of_rows(classifier, n_queries):
    model = classifier(4).fit(column(1, 2, 3), [0, 1, 1])
    for method in (model.predict, model.kneighbors):
        with pytest.raises(ValueError, match="n_neighbors = 4, n_samples_fit = 3"):
            method([[0]] * n_queries)
