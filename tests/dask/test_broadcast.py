"""A small model scoring a large collection."""

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin
from nearkin.dask import predict, predict_proba
from nearkin.threads import count_threads
from tests.dask.helpers import chunked


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    "wrap", [lambda model: model, lambda m: make_pipeline(StandardScaler(), m)]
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
