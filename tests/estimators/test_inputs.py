"""Every usual form of X gives the same answers, and every bad one a specific error."""

import pickle
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from nearkin import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
)
from tests import oracle

ROWS = np.random.default_rng(0).integers(0, 100, (40, 3))
LABELS = np.arange(40) % 3
NAMES = ["长度", "b", "c"]


def read_only(rows):
    rows = rows.astype(float)
    rows.flags.writeable = False
    return rows


FORMS = {
    **{
        code: lambda rows, code=code: rows.astype(code) for code in [*"bBhHiIlLefdgO", ">f8", ">i2"]
    },
    "list": np.ndarray.tolist,
    "tuples": lambda rows: tuple(map(tuple, rows.tolist())),
    "list of arrays": list,
    "decimals": lambda rows: [[Decimal(value) for value in row] for row in rows.tolist()],
    "Fortran": lambda rows: np.asfortranarray(rows, float),
    "strided": lambda rows: np.repeat(rows[::-1] * 1.0, 2, axis=1)[::-1, ::2],
    "read-only": read_only,
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda rows: pd.DataFrame(rows).astype({0: "Int64", 1: "Float32"}),
    "pandas, Arrow": lambda rows: pd.DataFrame(rows).convert_dtypes(dtype_backend="pyarrow"),
    "pandas, categories": lambda rows: pd.DataFrame(rows).astype({0: "category"}),
    "CSR": sparse.csr_matrix,
    "CSC": sparse.csc_array,
    "COO": sparse.coo_array,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_rows_and_queries(form):
    expected = oracle.kneighbors(oracle.minkowski(ROWS[9:], ROWS[:9]), 5)
    for rows, queries in [(form(ROWS[9:]), ROWS[:9]), (ROWS[9:], form(ROWS[:9]))]:
        np.testing.assert_array_equal(NearestNeighbors().fit(rows).kneighbors(queries), expected)


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def make_frame(request):
    return request.param


@pytest.mark.parametrize("copies", [1, 30], ids=["few", "many"])
def test_frames_are_matched_by_their_names(make_frame, copies):
    columns = dict(zip(NAMES, np.tile(ROWS, (copies, 1)).T, strict=True))
    frame = make_frame(columns)
    model = KNeighborsClassifier(1).fit(frame[:40], LABELS)
    assert model.feature_names_in_.tolist() == NAMES
    np.testing.assert_array_equal(model.predict(frame), np.tile(LABELS, copies))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[NAMES[::-1]])
    with pytest.raises(ValueError, match="now missing:\n- c"):
        model.predict(frame[NAMES[:2]])
    with pytest.raises(ValueError, match="unseen at fit time:\n- note"):
        model.predict(make_frame({**columns, "note": ["x"] * len(frame)}))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(ROWS)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.fit(ROWS, LABELS).predict(frame)


def test_booleans_beside_numbers(make_frame):
    frame = make_frame({"a": [True, False], "b": [0.5, 0.5]})
    assert NearestNeighbors().fit(frame).kneighbors(frame, 2)[0].tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.0, None, 3.0], "NaN at row 1, column 'b'"),
        ([1.0, 2.0, -np.inf], "infinity at row 2, column 'b'"),
        (["1", "2", "?"], r"Column 'b' of X is not numeric: row 2 holds '\?'"),
        ([1, 2, 2**53 + 1], "Column 'b' of X holds the integer 9007199254740993.*Subtract"),
    ],
)
def test_a_bad_cell_is_named(make_frame, column, message):
    good, bad = (make_frame({"a": [0.5, 1.5, 2.5], "b": b}) for b in ([1, 2, 3], column))
    with pytest.raises(ValueError, match=message):
        KNeighborsRegressor(1).fit(bad, [1, 2, 3])
    model = KNeighborsRegressor(1).fit(good, [1, 2, 3])
    for method in (model.predict, model.kneighbors, model.explain):
        with pytest.raises(ValueError, match=message):
            method(bad)


def test_a_column_of_dates_is_named():
    frame = pd.DataFrame({"a": [0.5, 1.5], "day": pd.to_datetime(["2020-01-01", "2020-01-02"])})
    with pytest.raises(ValueError, match="Column 'day' of X is not numeric"):
        NearestNeighbors().fit(frame)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[0, 1, 2], [3, 4, np.nan]], np.float32), "NaN at row 1, column 2"),
        (sparse.csr_array([[0, 0, 0], [0, np.inf, 0]]), "infinity at row 1, column 1"),
        ([[0, 1, 2], [3, None, 5]], "NaN at row 1, column 1"),
        (np.empty((0, 3)), "0 sample"),
        (np.empty((2, 0)), "0 feature"),
        ([], "Expected 2D array"),
        ([1, 2, 3], "Expected 2D array"),
        (np.ones((2, 3, 1)), "dim 3"),
        ([[1, 2, 3], [4, 5]], "Row 1 of X has 2 values, but row 0 has 3"),
        ([["a", "b", "c"]], "strings"),
        (np.ones((2, 3), complex), "Complex"),
        (np.zeros((2, 3), "datetime64[s]"), "dates or durations"),
        (np.array([[0, 17 * 10**17 + 40, 0]]), "Column 1 of X holds the integer"),
        (np.array([[0, 0, 2**64 - 1]], np.uint64), "Column 2 of X holds the integer"),
        ([[0.5, -(2**53) - 1, 0]], "Column 1 of X holds the integer"),
        ([[0, 10**30 + 1, 0]], "Column 1 of X holds the integer"),
        (sparse.csr_array([[0, 2**53 + 1, 0]]), "Column 1 of X holds the integer"),
    ],
)
def test_bad_rows_and_queries_are_refused(X, message):
    model = NearestNeighbors(n_neighbors=1).fit(ROWS)
    for method in (model.fit, model.partial_fit, model.kneighbors, model.radius_neighbors):
        with pytest.raises(ValueError, match=message):
            method(X)


def test_large_integers_that_float64_holds_are_taken():
    rows = np.array([[2**60], [2**60 + 1024]])
    assert NearestNeighbors(n_neighbors=1).fit(rows).kneighbors()[0].tolist() == [[1024], [1024]]


@pytest.mark.parametrize("indices", [[0, 7], [0, -1]])
def test_a_sparse_matrix_with_wild_indices_never_reaches_a_kernel(indices):
    wild = sparse.csr_array(([1.0, 1.0], indices, [0, 1, 2]), shape=(2, 3))
    with pytest.raises(ValueError, match="must be"):
        NearestNeighbors().fit(wild)


def test_sizes_that_do_not_fit_together():
    model = KNeighborsClassifier()
    with pytest.raises(ValueError, match="X has 40 rows and y has 39"):
        model.fit(ROWS, LABELS[1:])
    with pytest.raises(ValueError, match=r"X has 2 features, but .* expecting 3"):
        model.fit(ROWS, LABELS).predict(ROWS[:, :2])
    with pytest.raises(ValueError, match="n_neighbors = 41, n_samples_fit = 40"):
        model.kneighbors(ROWS, 41)
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit"):
        model.set_params(n_neighbors=40).predict(None)
    with pytest.raises(ValueError, match=re.escape("(rows of weight 0 do not count)")):
        model.fit(ROWS, LABELS, sample_weight=LABELS).predict(ROWS)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "kneighbors_graph", "explain"])
def test_not_fitted(method):
    with pytest.raises(NotFittedError, match="Call 'fit' first"):
        getattr(KNeighborsClassifier(), method)(ROWS)


@pytest.mark.parametrize("kind", [KNeighborsClassifier, RadiusNeighborsClassifier])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_refused_fit_leaves_the_model_as_it_was(kind, method):
    model = kind()
    with pytest.raises(ValueError, match="NaN"):
        getattr(model, method)([[np.nan]], ["new"])
    assert vars(model) == vars(kind())
    before = pickle.dumps(model.fit(ROWS, LABELS))
    with pytest.raises(ValueError, match="NaN"):
        getattr(model, method)([[0, 0, np.nan]], ["new"])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_the_model_shares_no_memory_with_its_input(form):
    X, y, weights = form(ROWS + 0.1), LABELS + 0.5, LABELS + 1.0
    model = KNeighborsRegressor().fit(X, y, weights)
    before = model.predict(ROWS)
    for array in (X.data if sparse.issparse(X) else X, y, weights):
        array[:] = 1
    np.testing.assert_array_equal(model.predict(ROWS), before)
    np.testing.assert_array_equal(model.partial_fit([[1e6] * 3], [0]).predict(ROWS), before)
