"""Outlier factors, against scikit-learn where nothing ties and the definition elsewhere."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors

from nearkin import LocalOutlierFactor
from tests import oracle


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_the_values_are_scikit_learn_s_where_nothing_ties(metric):
    X, new = np.split(np.random.default_rng(0).standard_t(4, (700, 5)), [600])
    settings = {"metric": metric, "novelty": True, "contamination": 0.1}
    ours, theirs = LocalOutlierFactor(**settings), neighbors.LocalOutlierFactor(**settings)
    assert_allclose(ours.fit(X).negative_outlier_factor_, theirs.fit(X).negative_outlier_factor_)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-9)
    assert_array_equal(ours.predict(new), theirs.predict(new))


@given(st.integers(0, 2**32), st.sampled_from([(40, 6, 3), (40, 9, 12), (540, 4, 60)]))
def test_tied_rows_count_by_their_shares_in_any_order(seed, shape):
    (n_rows, levels, k), rng = shape, np.random.default_rng(seed)
    X = rng.integers(0, levels, (n_rows, 2))
    factors = -LocalOutlierFactor(k).fit(X).negative_outlier_factor_
    order = rng.permutation(n_rows)
    assert_array_equal(
        -LocalOutlierFactor(k).fit(X[order]).negative_outlier_factor_, factors[order]
    )

    points, first, point_of_row = np.unique(X, axis=0, return_index=True, return_inverse=True)
    point_of_row = point_of_row.ravel()  # NumPy 2.0.0 gives a column
    distances, others = oracle.minkowski(X, points), np.arange(n_rows) != first[:, None]
    shares = np.array(
        [oracle.votes(d, k, row_weights=w * 1.0) for d, w in zip(distances, others, strict=True)]
    )
    k_distances = (distances * (shares > 0)).max(axis=1)
    counted = (k_distances[point_of_row] > 0) | np.isin(np.arange(n_rows), first)
    for point in np.flatnonzero(k_distances == 0):
        k_distances[point] = np.sort(distances[point, counted])[min(k, counted.sum() - 1)]
    densities = 1 / (shares * np.maximum(distances, k_distances[point_of_row])).sum(axis=1)
    assert_allclose(factors, (shares @ densities[point_of_row] / densities)[point_of_row], 1e-8)


@pytest.mark.parametrize("n_copies", [25, 2000])
def test_rows_beside_many_equal_ones_are_no_outliers(n_copies):
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(500, 3)), np.zeros((n_copies, 3)), [[9, 9, 9]]]
    factors = -LocalOutlierFactor().fit(X).negative_outlier_factor_
    assert factors.argmax() == len(X) - 1
    assert factors[np.linalg.norm(X, axis=1) < 1.5].max() < 1.3


def test_a_table_of_equal_rows_has_no_outlier():
    assert set(LocalOutlierFactor().fit_predict(np.ones((600, 2)))) == {1}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_large_whole_number_in_every_row_changes_no_factor(dtype):
    X = np.random.default_rng(0).normal(size=(200, 2)).astype(dtype)
    stamped = np.c_[X, np.full(200, 1.7e15, dtype)]
    plain, found = (LocalOutlierFactor().fit(A).negative_outlier_factor_ for A in (X, stamped))
    assert_allclose(found, plain, 1e-5)
