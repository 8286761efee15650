"""Labels come back as they were given, and weights multiply votes."""

import datetime
import enum

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from nearkin import KNeighborsClassifier, KNeighborsRegressor

ROWS = [[0], [1], [3]]
Suit = enum.Enum("Suit", "HEART CLUB")


@pytest.mark.parametrize(
    "y",
    [
        [5, -2, 5],
        [True, False, True],
        [1.0, 2.0, 1.0],
        ["良性", "恶性", "NA"],
        ["007", "7", ""],
        [b"a", b"b", b"a"],
        [1, "1", 2.5],
        [2**70, 2**70 + 1, 0],
        [Suit.HEART, Suit.CLUB, Suit.HEART],
        [datetime.date(2020, 1, day) for day in (3, 1, 2)],
        np.array([2**63 + 1, 2**63 + 2, 0], np.uint64),
        np.array(["2020-01-02", "2020-01-01", "2020-01-02"], "datetime64[D]"),
        np.array(["a", "bb", "a"], np.dtypes.StringDType()),
        pd.Series(["b", "a", "b"], index=[9, 8, 7]),
        pd.Series(["b", "a", "b"], dtype="category"),
        pd.Series([3, 1, 3], dtype="Int64"),
        pd.Series([True, False, True], dtype="boolean"),
        pd.Series([(1, 2), (0, 5), (1, 2)]),
        pd.cut(pd.Series([1, 5, 9]), 2),
        pl.Series(["b", "a", "b"]),
        pl.Series(["b", "a", "b"], dtype=pl.Categorical),
        pl.Series([3, 1, 3], dtype=pl.UInt8),
    ],
    ids=lambda y: f"{type(y).__name__} of {type(next(iter(y))).__name__}",
)
def test_labels_come_back_as_given(y):
    model = KNeighborsClassifier(1).fit(ROWS, y)
    given = y.tolist() if isinstance(y, np.ndarray | pd.Series) else list(y)
    predicted = model.predict(ROWS).tolist()
    assert [(type(label), label) for label in predicted] == [(type(v), v) for v in given]
    assert model.classes_[model.predict_proba(ROWS).argmax(axis=1)].tolist() == given
    assert model.score(ROWS, y) == 1


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_outputs_of_different_types(make_frame):
    y = make_frame({"size": [1, 2, 2], "colour": ["red", "red", "blue"]})
    model = KNeighborsClassifier(1).fit(ROWS, y)
    assert model.predict(ROWS).tolist() == [[1, "red"], [2, "red"], [2, "blue"]]
    assert [p.tolist() for p in model.predict_proba([[0]])] == [[[1, 0]], [[0, 1]]]
    assert model.score(ROWS[::-1], y) == pytest.approx(1 / 3)


def test_a_sparse_indicator_matrix():
    y = np.array([[1, 0], [1, 1], [0, 0]])
    assert (KNeighborsClassifier(1).fit(ROWS, sparse.csr_array(y)).predict(ROWS) == y).all()


def test_a_column_of_targets():
    with pytest.warns(DataConversionWarning, match="column-vector") as caught:
        assert KNeighborsClassifier(1).fit(ROWS, ROWS).predict(ROWS).shape == (3,)
    assert caught[0].filename == __file__
    assert KNeighborsRegressor(2).fit(ROWS, ROWS).predict([[0]]).tolist() == [[0.5]]


@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([1, np.nan, 2], "missing value at row 1"),
        ([1, 2, np.inf], "missing value at row 2"),
        ([1, None, 2], "missing value at row 1"),
        (pd.Series([1, 2, None], dtype="Int64"), "missing value at row 2"),
        (pl.Series([None, 1, 2]), "missing value at row 0"),
        (np.ones((3, 1, 1)), "1d array|dim 3"),
        (np.ones((3, 0)), "1d array|0 feature"),
    ],
)
def test_bad_targets(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(ROWS, y)


@pytest.mark.parametrize(
    "y", [["a", None, "b"], ["a", np.nan, "b"], pd.Series(["a", None, "b"], dtype="string")]
)
def test_a_missing_label_does_not_become_a_class(y):
    with pytest.raises(ValueError, match="missing value at row 1"):
        KNeighborsClassifier().fit(ROWS, y)


def test_targets_for_the_other_task():
    with pytest.raises(ValueError, match="continuous"):
        KNeighborsClassifier().fit(ROWS, [0.5, 1.5, 2.25])
    with pytest.raises(ValueError, match=r"y must hold numbers.*'red'.*classifier"):
        KNeighborsRegressor().fit(ROWS, ["red", "blue", "red"])


@pytest.mark.parametrize("form", [list, pd.Series])
def test_text_is_not_scored_against_numbers(form):
    model = KNeighborsClassifier(1)
    for fitted, scored in [(["0", "1", "1"], [0, 1, 1]), ([0, 1, 1], ["0", "1", "1"])]:
        with pytest.raises(ValueError, match="Mix of label input types"):
            model.fit(ROWS, form(fitted)).score(ROWS, form(scored))


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "share"),
    [
        (None, [1, 1, 5], 5 / 7),
        (None, [1e-300, 1e-300, 5e-300], 5 / 7),
        (None, 4, 1 / 3),
        ({"b": 5}, None, 5 / 7),
        ({"a": 2, "b": 3, "absent from this fold": 9}, [1, 2, 4], 12 / 18),
        ("balanced", None, 1 / 2),
    ],
)
def test_weights_multiply_votes(class_weight, sample_weight, share):
    model = KNeighborsClassifier(3, class_weight=class_weight).fit(ROWS, list("aab"), sample_weight)
    assert model.predict_proba([[0]])[0] == pytest.approx([1 - share, share])


def test_a_row_or_class_of_weight_zero_is_no_neighbour():
    model = KNeighborsClassifier(1).fit(ROWS, list("aab"), [0, 1, 1])
    assert model.kneighbors([[0]])[1].tolist() == [[1]]
    model = KNeighborsClassifier(1, class_weight={"a": 0}).fit(ROWS, list("aab"))
    assert model.predict([[0]]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, -1, 1], "sample_weight must be finite and not negative, but item 1 is -1"),
        (None, [1, 1, np.nan], "item 2 is nan"),
        (None, [1, 1], r"shape \(2,\), but X has 3 rows"),
        (None, [0, 0, 0], "Every row has a weight of zero"),
        ({"a": -1}, None, "class_weight must be finite"),
        ({"A": 2}, None, r"class_weight names \['A'\]"),
        ([{}, {}], None, "2 items for 1 outputs"),
    ],
)
def test_bad_weights(class_weight, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(class_weight=class_weight).fit(ROWS, list("aab"), sample_weight)


def test_large_weights_do_not_overflow_when_multiplied():
    model = KNeighborsClassifier(3, class_weight={"a": 1e200, "b": 2e200})
    assert model.fit(ROWS, list("aab"), 1e200).predict_proba([[0]]).tolist() == [[0.5, 0.5]]
