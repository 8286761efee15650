import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import nearkin
from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.saving import ESTIMATORS
from nearkin.storage.values import decode, encode

RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(60, 3)), RNG.normal(size=(20, 3)) / 2
Y, WEIGHTS = np.arange(60) % 3, RNG.integers(0, 3, 60)


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        nearkin.save(model, tmp_path / "m.nearkin")
        return nearkin.load(tmp_path / "m.nearkin")

    return reload


def assert_same_answers(model, loaded, queries=QUERIES):
    assert type(loaded) is type(model)
    names = ("predict", "predict_proba", "kneighbors", "radius_neighbors_graph")
    for name in filter(lambda name: hasattr(model, name), names):
        answer, again = (getattr(each, name)(queries) for each in (model, loaded))
        if sparse.issparse(answer):
            answer, again = answer.toarray(), again.toarray()
        np.testing.assert_equal(again, answer)
        assert np.asarray(again[0]).dtype == np.asarray(answer[0]).dtype


@pytest.mark.parametrize("kind", [getattr(nearkin, n) for n in ESTIMATORS if "Auto" not in n])
def test_every_plain_estimator(reloaded, kind):
    model = kind(p=1, leaf_size=7, **({"radius": 3} if "Radius" in kind.__name__ else {})).fit(X, Y)
    loaded = reloaded(model)
    assert_same_answers(model, loaded)
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize(
    "parameters",
    [
        {"p": np.inf, "ties": "first"},
        {"p": 3, "metric_params": {"w": np.array([1, 0.1, 2])}, "n_neighbors": np.int64(4)},
        {"metric": "mahalanobis", "metric_params": {"V": np.cov(X.T)}},
        {"metric": "seuclidean", "metric_params": {"V": [1, 2, 3]}},
        {"metric": "canberra", "weights": "gaussian"},
        {"class_weight": {0: 2.5, 1: 0, 2: 1}},
        {"class_weight": "balanced", "algorithm": "ball_tree"},
    ],
    ids=lambda parameters: " ".join(parameters),
)
def test_parameters_and_weights(reloaded, parameters):
    model = KNeighborsClassifier(**parameters).fit(X, Y, WEIGHTS)
    loaded = reloaded(model)
    assert_same_answers(model, loaded)
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    assert_same_answers(model.partial_fit(X[:9], Y[:9]), loaded.partial_fit(X[:9], Y[:9]))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["良性", "NA", "007"]),
        np.array(["a", "$array", "\ud800"], object),
        np.array([1, "1", 2.5], object),
        np.array([True, False, True]),
        np.array([2**63, 1, 2], np.uint64),
        np.array([b"a", b"\xff", b"c"]),
        np.array(["2024-01-01", "2024-01-02", "2024-01-03"], "M8[ns]"),
        np.array([datetime.date(2024, 1, 1), Decimal("1.10"), 10**30], object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_as_given(reloaded, labels):
    model = KNeighborsClassifier().fit(X, labels[Y])
    loaded = reloaded(model)
    assert_same_answers(model, loaded)
    assert repr(loaded.classes_) == repr(model.classes_)


@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor])
def test_several_outputs(reloaded, kind):
    model = kind().fit(X, np.c_[Y, WEIGHTS])
    assert_same_answers(model, reloaded(model))


def test_rows_of_other_forms(reloaded):
    holes = np.where(X > 1.5, np.nan, X)
    for model, queries in (
        (KNeighborsRegressor().fit(sparse.csr_matrix(X * (X > 0)), Y), QUERIES),
        (KNeighborsRegressor(metric="precomputed").fit(abs(X @ X.T), Y), abs(QUERIES @ X.T)),
        (KNeighborsRegressor(metric="nan_euclidean").fit(holes, Y), QUERIES),
    ):
        assert_same_answers(model, reloaded(model), queries)


def test_names_and_ids(reloaded):
    frame = pd.DataFrame(X, columns=["a", "大小", "c"], index=[f"r{i}" for i in range(60)])
    model = KNeighborsClassifier().fit(frame, Y)
    loaded = reloaded(model)
    assert loaded.explain(frame[:2]).to_json() == model.explain(frame[:2]).to_json()
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame[["c", "a", "大小"]])


def test_a_model_that_grew_and_has_a_class_with_no_rows(reloaded):
    model = KNeighborsClassifier().partial_fit(X[:30], Y[:30], classes=[-1, 0, 1, 2])
    assert_same_answers(model.partial_fit(X[30:], Y[30:]), reloaded(model))


def test_parameters_changed_since_the_fit_still_wait_for_the_next(reloaded):
    model = nearkin.RadiusNeighborsClassifier(0.5, outlier_label="most_frequent").fit(X, Y, WEIGHTS)
    model.set_params(radius=0.6, p=1, class_weight={0: 9}, outlier_label=2)
    loaded = reloaded(model)
    assert_same_answers(model, loaded)
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize("kind", ["AutoKNeighborsClassifier", "AutoKNeighborsRegressor"])
@pytest.mark.parametrize("scaling", ["robust", "projected"])
def test_automatic_models(reloaded, kind, scaling):
    table = pl.DataFrame(
        {
            "id": [f"r{i}" for i in range(60)],
            "size": [None, *X[1:, 0]],
            "count": WEIGHTS,
            "colour": ["红", "NA", None, "007"] * 15,
            "ok": [True, False, None] * 20,
            "day": [datetime.date(2020 + i % 5, 1 + i % 7, 1) for i in range(60)],
        }
    )
    model = getattr(nearkin, kind)(range(2, 6), scaling=scaling, p=2, cv=KFold(3)).fit(table, Y)
    loaded, queries = reloaded(model), table.with_columns(pl.col("size") + 0.3)
    assert_same_answers(model, loaded, queries)
    assert loaded.summary() == model.summary()
    assert loaded.explain(queries[:3]).to_json() == model.explain(queries[:3]).to_json()


@pytest.mark.parametrize(("values", "size"), [(256, 1), (30_000, 2), (1 << 20, 4)])
def test_rows_take_the_narrowest_type(tmp_path, values, size):
    rows = RNG.integers(0, values, (1000, 100)).astype(float)
    nearkin.save(KNeighborsClassifier().fit(rows, np.arange(1000) % 10), tmp_path / "m")
    assert 0 < (tmp_path / "m").stat().st_size - size * rows.size < 3000


NUMBERS = st.sampled_from(["i1", "u2", "i4", "i8", "u8", "f4", "f8", "?"])


@given(npst.arrays(NUMBERS, npst.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_an_array_comes_back_bit_for_bit(array):
    arrays = []
    again = decode(encode(array, arrays), dict(enumerate(arrays)))
    assert (again.dtype, again.shape, again.tobytes()) == (
        array.dtype,
        array.shape,
        array.tobytes(),
    )


class Mine(KNeighborsClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KNeighborsClassifier(weights=np.exp), "its weights parameter is a function"),
        (KNeighborsClassifier(metric=lambda a, b: 1.0), "its metric parameter is a function"),
        (KNeighborsClassifier(metric="pyfunc", metric_params={"func": np.dot}), "no code"),
        (Mine(), "not a .*Mine"),
        (make_pipeline(KNeighborsClassifier()), "not a sklearn.pipeline.Pipeline"),
    ],
)
def test_what_holds_code_is_refused_and_the_old_file_stays(tmp_path, model, message):
    (tmp_path / "m").write_text("old")
    with pytest.raises(TypeError, match=message):
        nearkin.save(model.fit(X, Y), tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("kind", ["KNeighborsClassifier", "AutoKNeighborsRegressor"])
def test_an_unfitted_model_is_refused(tmp_path, kind):
    with pytest.raises(NotFittedError):
        nearkin.save(getattr(nearkin, kind)(), tmp_path / "m")
