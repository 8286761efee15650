"""Imputation, against scikit-learn where nothing ties and the plain rules elsewhere."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute

from nearkin import KNNImputer
from tests import oracle


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("marker", [np.nan, -1])
def test_the_values_and_names_are_scikit_learn_s_where_nothing_ties(weights, marker):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    X[rng.random(X.shape) < [0, 0.1, 0.1, 0.5, 0.95, 1]] = marker
    X[7] = marker
    frame = pd.DataFrame(X, columns=list("abcdef"))
    settings = {"weights": weights, "missing_values": marker, "add_indicator": True}
    ours, theirs = (
        kind(**settings).set_output(transform="pandas") for kind in (KNNImputer, impute.KNNImputer)
    )
    pd.testing.assert_frame_equal(ours.fit_transform(frame), theirs.fit_transform(frame), atol=1e-6)
    assert_array_equal(frame, X)


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([8, 60, 700]),
    levels=st.sampled_from([2, 5]),
    k=st.sampled_from([1, 4, 30]),
)
def test_tied_donors_share_the_last_places_in_any_order(seed, n_rows, levels, k):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (n_rows, 3)).astype(float)
    X[1:][rng.random((n_rows - 1, 3)) < 0.25] = np.nan
    filled = KNNImputer(n_neighbors=k).fit(X).transform(X[:8])
    assert_array_equal(KNNImputer(n_neighbors=k).fit(rng.permutation(X)).transform(X[:8]), filled)
    for row, column in np.argwhere(np.isnan(X[:8])):
        squares = (X - X[row]) ** 2
        shared = (~np.isnan(squares)).sum(axis=1)
        donors = ~np.isnan(X[:, column]) & (shared > 0)
        expected = np.nanmean(X[:, column])
        if donors.any():
            distances = np.sqrt(np.nansum(squares[donors], axis=1) / shared[donors])
            expected = oracle.votes(distances, min(k, donors.sum())) @ X[donors, column]
        assert_allclose(filled[row, column], expected, atol=1e-12)


def test_only_copy_false_fills_the_given_array():
    X = np.array([[0, 10], [1, np.nan], [9, 90]], np.float32)
    assert KNNImputer(n_neighbors=1).fit_transform(X).dtype == np.float32
    assert np.isnan(X[1, 1])
    KNNImputer(n_neighbors=1, copy=False).fit_transform(X)
    assert X[1, 1] == 10


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e-135, 1e150, 1e300])
def test_the_donors_are_the_same_in_any_unit(scale):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((100, 4)) < 0.3, np.nan, rng.random((100, 4)))
    assert_allclose(KNNImputer().fit_transform(X * scale) / scale, KNNImputer().fit_transform(X))
