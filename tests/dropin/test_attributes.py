"""What other libraries and users' subclasses do to scikit-learn's estimators works on ours."""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import impute, neighbors

import nearkin

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[*"abc"])
Y = X["a"] > 0


@pytest.mark.parametrize("kind", [nearkin.KNeighborsClassifier, nearkin.AutoKNeighborsClassifier])
def test_feature_names_can_be_cleared_on_a_copy_as_shap_does(kind):
    model = kind().fit(X[:50], Y[:50])
    method = copy.deepcopy(model.predict_proba)
    method.__self__.feature_names_in_ = None
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(method(X[50:].to_numpy()), model.predict_proba(X[50:]))
    assert model.feature_names_in_.tolist() == [*"abc"]


def test_the_threshold_of_outliers_can_be_set():
    ours, theirs = (
        m.LocalOutlierFactor(novelty=True).fit(X.to_numpy()) for m in (nearkin, neighbors)
    )
    ours.offset_ = theirs.offset_ = -1.05
    assert np.array_equal(ours.predict(X.to_numpy() / 2), theirs.predict(X.to_numpy() / 2))
    assert ours.fit(X).offset_ == -1.5


@pytest.mark.parametrize("marker", [np.nan, -999.9])
def test_the_imputer_on_read_only_float32_and_its_indicator(marker):
    rows = np.array(X, np.float32)
    rows[::7, 1] = marker
    rows.flags.writeable = False
    ours, theirs = (
        m.KNNImputer(missing_values=marker, add_indicator=True) for m in (nearkin, impute)
    )
    np.testing.assert_allclose(
        ours.fit_transform(rows), theirs.fit_transform(rows.copy()), atol=1e-5
    )
    assert np.array_equal(ours.indicator_.features_, theirs.indicator_.features_)
    assert nearkin.KNNImputer().fit(X).indicator_ is None


class Custom(nearkin.KNeighborsClassifier):
    def __init__(self, n_neighbors=5, mode="fast", novelty=0.5):
        super().__init__(n_neighbors)
        self.mode, self.novelty = mode, novelty

    def __eq__(self, other):
        return self.get_params() == other.get_params()


def test_a_subclass_may_have_parameters_of_its_own_and_be_unhashable():
    assert Custom().fit(X, Y).score(X, Y) == nearkin.KNeighborsClassifier().fit(X, Y).score(X, Y)
    with pytest.raises(ValueError, match="'n_neighbors' parameter of Custom"):
        Custom(0).fit(X, Y)
