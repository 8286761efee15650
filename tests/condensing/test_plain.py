"""Condensed plain models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import KNeighborsClassifier, KNeighborsRegressor, condense, load, save


def board(seed, n_rows=4000):
    """A 4 x 4 chequerboard, which takes well-placed rows to learn."""
    X = np.random.default_rng(seed).random((n_rows, 2)) * 4
    return X, X.astype(int).sum(axis=1) % 2


@pytest.mark.parametrize("seed", range(3))
def test_chosen_rows_beat_as_many_random_ones(seed):
    (X, y), test = board(seed), board(99)
    small = condense(KNeighborsClassifier().fit(X, y), keep=0.05)
    assert small.n_samples_fit_ == 200
    random = max(KNeighborsClassifier(k).fit(X[:200], y[:200]).score(*test) for k in (1, 3, 5))
    assert 1 - small.score(*test) < 0.7 * (1 - random)


@pytest.mark.parametrize("seed", range(3))
def test_a_regressor_keeps_the_rows_that_are_least_noisy(seed):
    rng = np.random.default_rng(seed)
    X, new = rng.random((2, 3000, 2)) * 6
    y = 1e6 + np.sin(X).sum(axis=1) + rng.normal(0, 0.5, 3000)
    test = new, 1e6 + np.sin(new).sum(axis=1)
    small = condense(KNeighborsRegressor().fit(X, y), keep=0.05)
    random = max(KNeighborsRegressor(k).fit(X[:150], y[:150]).score(*test) for k in (3, 5, 9))
    assert 1 - small.score(*test) < 0.7 * (1 - random)


@pytest.mark.parametrize("seed", range(3))
def test_every_class_survives_and_keeps_its_share(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 12_000, p=[0.85, 0.12, 0.03])
    X = rng.normal(size=(12_000, 3)) + y[:, None] * 0.8
    small = condense(KNeighborsClassifier().fit(X[:6000], np.r_[y[:5999], 3]), keep=0.05)
    assert (small.model_.targets.totals().counts[0] > 0).tolist() == [True] * 4
    assert_allclose(small.predict_proba(X[6000:]).mean(axis=0), [0.85, 0.12, 0.03, 0], atol=0.015)


def test_the_rows_are_real_and_their_order_and_the_threads_do_not_matter(tmp_path):
    X, y = board(0, 1500)
    frame, order = pd.DataFrame(X.round(1), index=np.arange(1500) + 7000), np.arange(1500)[::-1]
    whole = KNeighborsClassifier(n_jobs=1).fit(frame, y)
    small, other = (
        condense(whole),
        condense(KNeighborsClassifier(n_jobs=2).fit(frame.iloc[order], y[order])),
    )
    assert whole.n_samples_fit_ == 1500
    assert_array_equal(small.searcher_.rows, frame.loc[small.model_.row_ids])
    save(other, tmp_path / "small")
    assert_array_equal(small.predict_proba(X), load(tmp_path / "small").predict_proba(X))


def test_sparse_and_coarse_rows_and_rows_of_weight_zero():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (2000, 3))
    y, weights = np.where(X[:, 0] == X[:, 1], "same", "other"), np.arange(2000) % 2
    y[weights == 0] = "never"
    small = condense(KNeighborsClassifier().fit(sparse.csr_array(X), y, weights), keep=0.05)
    assert_array_equal(small.predict(X[1::2]), y[1::2])


@pytest.mark.parametrize(
    "keep, message",
    [(0, "between 0 and 1"), (10, "between 0 and 1"), (0.1, "each of the 4 classes")],
)
def test_a_share_that_cannot_be_kept_is_refused(keep, message):
    model = KNeighborsClassifier().fit(np.arange(20)[:, None], np.arange(20) % 4)
    with pytest.raises(ValueError, match=message):
        condense(model, keep)
    assert condense(model, 0.2).n_samples_fit_ == 4
