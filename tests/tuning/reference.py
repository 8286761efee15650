"""Comparing a search with scikit-learn's, which refits the same estimator for every candidate."""

import warnings

import numpy as np
from sklearn import model_selection

from nearkin import GridSearchCV


def assert_same_search(estimator, grid, X, y, fit=None, exact=False, **options):
    """Run both searches, compare all that they report, and return nearkin's."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = model_selection.GridSearchCV(estimator, grid, **options).fit(X, y, **fit or {})
        found = GridSearchCV(estimator, grid, **options).fit(X, y, **fit or {})
    assert list(found.cv_results_) == list(expected.cv_results_)
    for key, column in expected.cv_results_.items():
        _assert_same_column(key, found.cv_results_[key], column, exact)
    assert _public(found) == _public(expected)
    assert (found.n_splits_, found.multimetric_) == (expected.n_splits_, expected.multimetric_)
    if hasattr(expected, "best_score_"):
        np.testing.assert_allclose(found.best_score_, expected.best_score_, atol=1e-12)
    if exact and hasattr(expected, "best_index_"):
        assert found.best_index_ == expected.best_index_
        assert found.best_params_ == expected.best_params_
    return found


def _assert_same_column(key, found, expected, exact):
    if key == "params":
        assert repr(found) == repr(expected)
        return
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), key
    if key.startswith("param_"):
        assert repr(found.tolist()) == repr(expected.tolist())
    elif key.endswith("_time"):
        assert (found >= 0).all()
    elif exact:
        np.testing.assert_array_equal(found, expected, err_msg=key)
    elif not key.startswith("rank_"):
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12, err_msg=key)


def _public(search):
    return {name for name in vars(search) if not name.startswith("_")}


def lattice(n_rows=36, n_classes=3, seed=0):
    """Rows on a few whole-number points, so that duplicates and ties abound."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (n_rows, 2)).astype(float)
    return X, rng.permutation(np.arange(n_rows) % n_classes)
