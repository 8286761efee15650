import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import LocalOutlierFactor

from nearkin.auto import audit


def test_duplicates_and_outliers():
    X = np.random.default_rng(0).normal(size=(150, 3)) * [1, 100, 0.01]
    X[[40, 90]], X[7, 2] = X[3], 1
    found = audit(X)
    assert found.columns == ["row", "duplicate_of", "outlier_score"]
    assert found.drop_nulls()["row", "duplicate_of"].rows() == [(40, 3), (90, 3)]
    expected = -LocalOutlierFactor().fit(X / X.std(axis=0)).negative_outlier_factor_
    np.testing.assert_allclose(found["outlier_score"], expected, rtol=1e-6)
    assert found["outlier_score"].arg_max() == 7


def test_a_wrong_label_is_doubted_though_a_category_could_learn_it():
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 1, 100), rng.uniform(2, 3, 100)]
    X = pl.DataFrame(
        {"id": [f"R{i}" for i in range(200)], "x": x, "code": rng.permutation(200) // 2}
    )
    y = np.where(x > 1.5, "high", "low").tolist()
    y[5], y[150], y[9] = "high", "low", None
    found = audit(X, y, columns={"code": "category"})
    top = found.drop_nulls("label_doubt").top_k(2, by="label_doubt")
    assert dict(top["id", "suggested"].rows()) == {"R5": "low", "R150": "high"}
    assert found["label_doubt", "suggested"].row(9) == (None, None)


def test_a_wild_value_does_not_put_its_neighbours_in_doubt():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 120)
    y = 3 * x + rng.normal(size=120)
    y[17] *= 100
    found = audit(x[:, None], y)
    assert np.flatnonzero(found["label_doubt"] > 10).tolist() == [17]
    assert abs(found["suggested"][17] - 3 * x[17]) < 2


def test_bad_input_is_named():
    X = np.random.default_rng(0).normal(size=(8, 2))
    with pytest.raises(ValueError, match="X has 8 rows and y has 2"):
        audit(X, [1, 2])
    with pytest.raises(ValueError, match="more than 5 rows"):
        audit(X, ["a", "b"] * 2 + [None] * 4)
    with pytest.raises(ValueError, match="task must be"):
        audit(X, task="ranking")
