import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from nearkin.core import Queries, Searcher
from nearkin.core.search import kneighbors
from nearkin.methods.domain import fit_domain
from nearkin.metrics import resolve_metric
from tests import oracle


def searcher_of(rows, w=None, eligible=None):
    metric = resolve_metric("minkowski", 2, {"w": w}, rows.shape[1])
    return Searcher.of(rows, metric, eligible=eligible)


def far_rows(searcher, queries):
    return fit_domain(searcher).is_far(kneighbors(searcher, Queries(queries), 1)[0][:, 0], queries)


TABLES = {
    "one column": lambda rng: rng.normal(size=(6000, 1)) + 9,
    "long tails": lambda rng: rng.lognormal(size=(6000, 2)),
    "many columns": lambda rng: rng.normal(size=(1500, 60)) + 9,
    "few distinct rows": lambda rng: rng.integers(1, 4, size=(6000, 2)) * 1.0,
    "small groups of equal rows": lambda rng: rng.integers(1, 3, size=(3000, 8)) * 1.0,
    "rare categories": lambda rng: (rng.random((4000, 12)) < 0.03) + 1.0,
    "mostly one row": lambda rng: 5 + rng.random((4000, 3)) * (rng.random((4000, 1)) < 0.03),
    "iris": lambda rng: rng.permutation(load_iris().data),
    "digits": lambda rng: rng.permutation(load_digits().data),
    "breast cancer": lambda rng: rng.permutation(load_breast_cancer().data),
}


@pytest.mark.parametrize("name", TABLES)
def test_ordinary_rows_are_hardly_ever_far_and_a_slipped_unit_always(name):
    rows, queries = np.array_split(TABLES[name](np.random.default_rng(1)), 2)
    searcher = searcher_of(rows)
    assert far_rows(searcher, queries).mean() < (0.01 if len(rows) < 500 else 0.005)

    queries[np.arange(len(queries)), queries.argmax(axis=1)] *= 1000
    assert far_rows(searcher, queries).mean() > 0.999


def test_a_value_out_of_range_counts_in_a_column_that_the_distance_ignores():
    searcher = searcher_of(load_iris().data, w=[0, 1, 1, 1])
    queries = np.array([[5.1, 3.5, 1.4, 0.2], [5100, 3.5, 1.4, 0.2], [np.nan, 3.5, 1.4, 0.2]])
    domain = fit_domain(searcher)
    assert domain.is_far(np.zeros(3), queries).tolist() == [False, True, False]
    for values in queries, sparse.csr_array(queries):
        assert [part.tolist() for part in domain.out_of_range(values)] == [[1], [0]]


def test_a_row_can_be_far_with_every_value_in_range():
    line = np.repeat(np.linspace(0, 1, 300)[:, None], 2, axis=1)
    assert far_rows(searcher_of(line), np.array([[0, 1], [0.5, 0.51]])).tolist() == [True, False]


@pytest.mark.parametrize("n_rows", [40, 900])
def test_isolation_is_the_rank_among_leave_one_out_distances(n_rows):
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(n_rows, 3))
    rows[:30], rows[31] = rows[0], rows[32]
    distances = oracle.minkowski(rows, rows) + np.diag(np.full(n_rows, np.inf))
    probes = np.array([0, 1e-6, 0.2, 0.5, 99])
    expected = (distances.min(axis=1) < probes[:, None]).mean(axis=1)
    assert fit_domain(searcher_of(rows)).isolation(probes).tolist() == expected.tolist()


def test_rows_of_weight_zero_are_no_part_of_the_domain():
    rows = np.r_[np.arange(20.0), 5000][:, None]
    eligible = rows[:, 0] < 100
    domain = fit_domain(searcher_of(rows, eligible=eligible))
    assert domain.highs.tolist() == [19]
    assert domain.spacings.tolist() == [1] * 20


@pytest.mark.parametrize("n_rows", [1, 5, 600])
def test_beside_equal_rows_any_other_row_is_far(n_rows):
    searcher = searcher_of(np.ones((n_rows, 2)))
    assert far_rows(searcher, np.array([[1.0, 1], [1, 1000]])).tolist() == [False, True]


def test_given_an_order_the_rows_own_does_not_matter():
    rng = np.random.default_rng(0)
    rows, shuffle = rng.normal(size=(3000, 3)), rng.permutation(3000)
    metric = resolve_metric("euclidean", 2, None, 3)
    first = fit_domain(Searcher.of(rows, metric), order=shuffle)
    second = fit_domain(Searcher.of(rows[shuffle], metric), order=np.arange(3000))
    assert (first.threshold, first.spacings.tolist()) == (
        second.threshold,
        second.spacings.tolist(),
    )
