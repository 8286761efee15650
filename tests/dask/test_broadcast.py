"""A small model scoring a large collection."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin
from nearkin.dask import predict, predict_proba
from nearkin.threads import count_threads
from tests.dask.helpers import chunked


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=2),
    ],
)
def test_same_answers(wrap, several):
    X, y = load_iris(return_X_y=True)
    y = np.c_[y, y % 2] if several else y
    queries = chunked(X, [70, 0, 80])
    for model in (wrap(nearkin.KNeighborsRegressor()), wrap(nearkin.KNeighborsClassifier())):
        lazy, expected = predict(model.fit(X, y), queries), model.predict(X)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(lazy.compute(), expected)
    (probabilities,) = dask.compute(predict_proba(model, queries))
    for got, wanted in zip(probabilities, model.predict_proba(X), strict=True):
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nearkin.KNeighborsClassifier(),
        lambda: nearkin.GridSearchCV(nearkin.KNeighborsClassifier(), {"ties": ["share", "first"]}),
        lambda: nearkin.AutoKNeighborsClassifier(random_state=0),
    ],
)
def test_a_column_of_predictions(make):
    iris = load_iris(as_frame=True)
    model = make().fit(iris.data, iris.target_names[iris.target])
    frame = dd.from_pandas(iris.data, npartitions=3)
    scored = frame.assign(species=predict(model, frame)).compute()
    assert scored["species"].tolist() == model.predict(iris.data).tolist()


@pytest.mark.filterwarnings("ignore:Outlier label")
def test_a_label_that_is_no_class_stays_whole():
    model = nearkin.RadiusNeighborsClassifier(outlier_label="unknown").fit([[0], [5]], ["a", "b"])
    assert predict(model, chunked([[5], [99]], [0, 2])).compute().tolist() == ["b", "unknown"]


def test_a_task_uses_one_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    seen = []

    def weights(distances):
        seen.append(count_threads(None))
        return np.ones_like(distances)

    X, y = load_iris(return_X_y=True)
    model = nearkin.KNeighborsClassifier(weights=weights).fit(X, y)
    predict(model, chunked(X, [75, 75])).compute(scheduler="threads")
    assert seen == [1, 1]


def test_refusals():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(NotFittedError):
        predict(nearkin.KNeighborsClassifier(), chunked(X, [150]))
    with pytest.raises(TypeError, match="no predict_proba"):
        predict_proba(nearkin.KNeighborsRegressor().fit(X, y), chunked(X, [150]))


@pytest.mark.parametrize("labels", [[1, 2], [False, True]])
def test_labels_that_are_objects_are_assigned_unchanged(labels):
    X = pd.DataFrame({"x": [0.0, 1.0]})
    model, frame = (
        nearkin.KNeighborsClassifier(1).fit(X, np.array(labels, object)),
        dd.from_pandas(X),
    )
    found = nearkin.dask.assign(frame, y=predict(model, frame)).compute()["y"].tolist()
    assert [(type(label), label) for label in found] == [(type(x), x) for x in labels]


def test_only_the_chosen_columns_of_a_parquet_file_are_read(tmp_path):
    pd.DataFrame({"x": np.arange(50.0), "other": np.arange(50.0)}).to_parquet(
        tmp_path / "d.parquet"
    )
    start = pq.read_metadata(tmp_path / "d.parquet").row_group(0).column(1).dictionary_page_offset
    with (tmp_path / "d.parquet").open("r+b") as file:  # the other column can no longer be read
        file.seek(start)
        file.write(b"\xff" * 40)
    model = nearkin.KNeighborsRegressor(1).fit(pd.DataFrame({"x": [0.0, 49.0]}), [0, 1])
    assert predict(model, dd.read_parquet(tmp_path / "d.parquet")[["x"]]).compute().sum() == 25
