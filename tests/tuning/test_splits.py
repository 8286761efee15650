import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nearkin import train_validation_test_split as split


@given(
    class_sizes=st.lists(st.integers(1, 30), max_size=12),
    sizes=st.sampled_from([(0.6, 0.2, 0.2), (0.7, 0.1, 0.2), (1 / 3,) * 3, (0.8, 0, 0.2)]),
    shuffle=st.booleans(),
)
def test_each_class_is_split_in_proportion(class_sizes, sizes, shuffle):
    counts = np.array([40, *class_sizes])
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))
    parts = split(np.arange(len(y)), y, sizes, shuffle, random_state=0)
    assert sorted(np.concatenate(parts[:3])) == list(range(len(y)))
    assert set(parts[3]) == set(y)
    for rows, labels, size in zip(parts[:3], parts[3:], sizes, strict=True):
        np.testing.assert_array_equal(labels, y[rows])
        assert np.abs(np.bincount(labels, minlength=len(counts)) - size * counts).max() < 1


def test_rounding_does_not_add_up_over_many_classes():
    y = np.repeat(np.arange(100), 3)
    assert [len(part) for part in split(y, y, random_state=0)[:3]] == [180, 60, 60]


def test_zero_is_a_seed_like_any_other():
    def training_rows(seed):
        return split(list(range(100)), [0, 1] * 50, random_state=seed)[0]

    assert training_rows(0) == training_rows(0) != training_rows(1)
    assert training_rows(None) != training_rows(None)


@pytest.mark.parametrize("y", [np.arange(20) / 3, np.arange(20) * 1000, np.ones((20, 2))])
def test_targets_that_are_not_classes_are_split_as_a_whole(y):
    assert split(list(range(20)), y, shuffle=False)[1] == [12, 13, 14, 15]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, sparse.csr_array, np.array])
def test_parts_keep_their_type(kind):
    X, y = kind(np.ones((10, 2))), pd.Series(["良性", "恶性"] * 5, range(10, 0, -1))
    parts = split(X, y, random_state=0)
    assert [type(part) for part in parts] == [type(X)] * 3 + [pd.Series] * 3
    assert [part.shape[0] for part in parts] == [6, 2, 2] * 2


@pytest.mark.parametrize(
    ("n_labels", "sizes", "message"),
    [
        (10, (60, 20, 20), "add up to 1"),
        (10, (0.8, 0.2), "three fractions"),
        (10, (1.2, -0.1, -0.1), "three fractions"),
        (10, (np.nan, 0.5, 0.5), "three fractions"),
        (10, (0.9, 0.09, 0.01), "test part would be empty"),
        (9, (0.6, 0.2, 0.2), "inconsistent numbers"),
    ],
)
def test_refusals(n_labels, sizes, message):
    with pytest.raises(ValueError, match=message):
        split(np.ones((10, 1)), [0] * n_labels, sizes)
