"""Data frames, mismatched partitions, laziness and refusals."""

import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import nearkin
from nearkin.dask import KNeighborsClassifier, KNeighborsRegressor
from nearkin.dask import queries as query_graph
from tests.dask.helpers import chunked

COLUMNS = ["长", "width"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "长": rng.integers(0, 6, 120),
            "width": rng.normal(size=120).astype(np.float32),
            "label": rng.choice(["良性", "恶性", "NA"], 120),
            "weight": rng.random(120),
        }
    )


@pytest.mark.parametrize("dtype", ["string", "category", object])
def test_data_frames(table, dtype, monkeypatch):
    monkeypatch.setattr(query_graph, "_ENTRIES_PER_BLOCK", 50)
    table = table.astype({"label": dtype})
    frame = dd.from_pandas(table, npartitions=4)
    frame, kept = (
        frame[frame.index.to_series() >= 37],
        table[table.index >= 37],
    )  # empties a partition
    model = KNeighborsClassifier().fit(frame[COLUMNS], frame["label"], frame["weight"])
    single = nearkin.KNeighborsClassifier().fit(kept[COLUMNS], kept["label"], kept["weight"])
    assert model.feature_names_in_.tolist() == COLUMNS
    assert model.classes_.tolist() == single.classes_.tolist()

    scored = frame.assign(predicted=model.predict(frame[COLUMNS])).compute()
    assert scored["predicted"].tolist() == single.predict(kept[COLUMNS]).tolist()
    longer = dd.from_pandas(table, npartitions=1)
    probabilities = model.predict_proba(longer[COLUMNS]).compute()
    np.testing.assert_array_equal(probabilities, single.predict_proba(table[COLUMNS]))
    assert model.score(longer[COLUMNS], longer["label"]) == single.score(
        table[COLUMNS], table["label"]
    )


def test_parquet_keeps_rows_with_their_labels(table, tmp_path):
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    model = KNeighborsRegressor(n_neighbors=1).fit(frame[COLUMNS], frame["weight"])
    scored = frame.assign(predicted=model.predict(frame[COLUMNS])).compute()
    assert model.n_shards_ == 6
    assert scored["predicted"].tolist() == table["weight"].tolist()


cuts = st.lists(st.integers(0, 20), max_size=4).map(lambda at: np.diff([0, *sorted(at), 20]))


@settings(max_examples=30)
@given(x_lengths=cuts, y_lengths=cuts, blind=st.booleans())
def test_y_may_be_cut_in_other_places(x_lengths, y_lengths, blind):
    X, y = np.arange(40.0).reshape(20, 2), np.arange(20.0) ** 2
    rows, values = chunked(X, x_lengths).rechunk({1: 1}), chunked(y, y_lengths)
    if blind:
        values = values[values >= 0]
    model = KNeighborsRegressor(n_neighbors=1).fit(rows, values, sample_weight=2.0)
    assert model.predict(X).compute().tolist() == y.tolist()


def test_queries_are_lazy_and_training_rows_are_read_once():
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    table = chunked(np.arange(30.0).reshape(10, 3), [4, 6]).map_blocks(read, meta=np.empty((0, 0)))
    model = KNeighborsClassifier(n_neighbors=2).fit(table[:, :2], table[:, 2])
    assert sorted(reads) == [4, 6]
    queries = table[:, :2]
    lazy = [model.predict(queries), model.predict_proba(queries), *model.kneighbors(queries)]
    assert len(reads) == 2
    assert [array.chunks for array in lazy] == [
        ((4, 6), *more) for more in ([], [(10,)], [(2,)], [(2,)])
    ]
    for array, computed in zip(lazy, dask.compute(*lazy), strict=True):
        assert (array.shape, array.dtype) == (computed.shape, computed.dtype)
    assert len(reads) == 4


def test_the_model_owns_its_rows():
    X, y = np.arange(10.0)[:, None], np.arange(10.0)
    model = KNeighborsRegressor(n_neighbors=1).fit(X, y)
    X[:], y[:] = 0, 0
    assert model.predict([[7.0]]).compute().tolist() == [7]


def test_bad_cells_are_located(table):
    X = table[COLUMNS].to_numpy(float)
    spoiled, y = X.copy(), table["weight"].to_numpy()
    spoiled[75, 1] = np.nan
    model = KNeighborsRegressor()
    with pytest.raises(ValueError, match="NaN at row 75, column 1"):
        model.fit(chunked(spoiled, [60, 60]), y)
    with pytest.raises(ValueError, match="NaN at row 75, column 1"):
        model.fit(chunked(X, [60, 60]), y).predict(chunked(spoiled, [70, 50])).compute()
    with pytest.raises(ValueError, match=r"partition 1, counting rows from its start.*y.*row 15"):
        model.fit(chunked(X, [60, 60]), spoiled[:, 1])

    frame = dd.from_pandas(pd.DataFrame(spoiled, columns=COLUMNS), npartitions=2)
    with pytest.raises(ValueError, match="NaN at row 75, column 'width'"):
        model.fit(frame, y)
    fitted_before = model.predict(chunked(X, [120])).compute()  # the refused fits changed nothing
    assert fitted_before.tolist() == nearkin.KNeighborsRegressor().fit(X, y).predict(X).tolist()
    with pytest.raises(ValueError, match=r"partition 1, .*row 15, column 'width'"):
        model.fit(frame.fillna(0), y).predict(frame).compute()


def test_mistakes_are_refused_before_any_search(table):
    frame = dd.from_pandas(table, npartitions=3)
    model = KNeighborsClassifier().fit(frame[COLUMNS], frame["label"])
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[COLUMNS[::-1]])
    with pytest.raises(ValueError, match="n_neighbors = 121, but only 120"):
        model.kneighbors(frame[COLUMNS], 121)
    with pytest.raises(ValueError, match="only 119"):
        model.kneighbors(None, 120)
    with pytest.raises(ValueError, match="got a Series"):
        model.predict(frame["width"])
    with pytest.raises(ValueError, match="2 dimensions"):
        model.predict(da.zeros(5))
    for name in ("algorithm_", "explain", "partial_fit"):
        assert not hasattr(model, name)
    with pytest.raises(NotFittedError):
        clone(model).predict(frame[COLUMNS])


def test_fit_refusals(table):
    frame = dd.from_pandas(table, npartitions=3)
    X, y, model = frame[COLUMNS], frame["label"], KNeighborsClassifier()
    number = frame.index.to_series()
    with pytest.raises(ValueError, match="X has 40 rows and y has 39"):
        model.fit(X, y[number != 50])
    with pytest.raises(ValueError, match="X has 120 rows and sample_weight has 7"):
        model.fit(X, y, np.ones(7))
    with pytest.raises(ValueError, match="no rows"):
        model.fit(X[number < 0], y[number < 0])
    with pytest.raises(ValueError, match="weight of zero"):
        model.fit(X, y, frame["weight"] * 0)
    with pytest.raises(ValueError, match="Column 'label' of X is not numeric"):
        model.fit(frame, y)
    with pytest.raises(ValueError, match="float64 cannot hold"):
        model.fit(X.assign(stamp=frame["长"] + 17 * 10**17), y)
    with pytest.raises(ValueError, match="class_weight names"):
        KNeighborsClassifier(class_weight={"typo": 2}).fit(X, y)


def test_the_missing_extra_is_named():
    code = "import sys; sys.modules['dask'] = None; import nearkin; nearkin.dask"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[dask]"' in run.stderr.splitlines()[-1]
