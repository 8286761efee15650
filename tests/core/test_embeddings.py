"""``recall=`` on wide rows, which get the coded index: alone, in bulk, changed and saved."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin import NearestNeighbors, save
from nearkin.index import coding
from nearkin.index.calibration import Calibrator
from nearkin.storage import ModelFileError
from tests.core.tables import gaussian, rows_and_queries
from tests.core.test_exactness import assert_same
from tests.core.test_recall import UNLIKE, share_found
from tests.storage.editing import content_of, load_changed, reloaded

CODES = "model.parts.0.calibration.codes"


def topics(rng, shape):
    pairs = gaussian(rng, (300, shape[1]))[rng.integers(300, size=(2, shape[0]))]
    mixed = pairs[0] + rng.random((shape[0], 1)) * pairs[1] + gaussian(rng, shape) / 2
    return mixed.astype(np.float32)


def fitted(rows, **parameters):
    parameters = {"n_neighbors": 10, "metric": "cosine", "recall": 0.9} | parameters
    return NearestNeighbors(**parameters).fit(rows)


@pytest.fixture(scope="module")
def case():
    rows, queries = rows_and_queries(topics, 14_000, 300, 160)
    model = fitted(rows)
    assert content_of(model)["model"]["parts"][0]["calibration"]["codes"] is not None
    return rows, queries, model, model.kneighbors(queries)


@pytest.mark.parametrize("metric, recall, k", [("cosine", 0.8, 1), ("euclidean", 0.99, 14)])
def test_the_share_is_met(case, metric, recall, k):
    rows, queries, _, _ = case
    model = fitted(rows, metric=metric, recall=recall, n_neighbors=k)
    assert recall <= model.recall_ <= 1
    for name, change in ({"as they are": lambda _, X: X} | UNLIKE).items():
        changed = change(np.random.default_rng(0), queries).astype(np.float64)
        assert share_found(model, rows, changed, k, metric) >= recall, name


def test_batches_threads_and_row_order_change_nothing(case):
    rows, queries, model, expected = case
    batches = np.split(queries, [1, 2, 3, 7, 23, 100])
    assert_array_equal(np.vstack([model.kneighbors(batch)[1] for batch in batches]), expected[1])
    order = np.random.default_rng(0).permutation(len(rows))
    distances, found = fitted(rows[order], n_jobs=3).kneighbors(queries)
    assert_same((distances, order[found]), expected)


def test_queries_that_no_code_can_hold_are_answered_exactly(case):
    rows, queries, _, _ = case
    far = queries[:3].astype(np.float64) * 1e12
    assert share_found(fitted(rows, metric="euclidean"), rows, far, 10) == 1


@pytest.mark.parametrize("copied", [reloaded, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_changed_model_and_its_copy_answer_alike_without_a_new_build(case, copied, monkeypatch):
    rows, queries, model, (_, found) = case
    removed = np.unique(found[:60, 0])
    with monkeypatch.context() as patch:
        patch.delattr(coding, "encode")
        patch.delattr(Calibrator, "calibrate")
        model = copy.copy(model).remove(removed[30:]).partial_fit(queries[:50]).remove(removed[:30])
        other = copied(model)
        assert_same(other.kneighbors(queries), model.kneighbors(queries))
    assert other.recall_ == model.recall_ < 1
    assert_same(other.kneighbors(queries, 3), model.kneighbors(queries, 3))
    left = np.vstack([np.delete(rows, removed, axis=0), queries[:50]])
    assert share_found(model, left, queries[50:], 10, "cosine") >= 0.9
    assert_array_equal(model.count_neighbors(rows[removed], 1e-9), 0)


def test_a_loaded_model_is_indexed_anew_when_the_saved_one_is(case):
    _, queries, model, _ = case
    model = copy.copy(model).remove(np.arange(300))
    models = model, reloaded(model), pickle.loads(pickle.dumps(model))
    for n_rows in (100, 100):  # the second passes one row in 32
        first, *others = (each.remove(np.arange(n_rows)).kneighbors(queries) for each in models)
        for other in others:
            assert_same(other, first)


def test_a_replaced_index_is_freed_at_once(case):
    model = copy.copy(case[2]).remove([0])
    model.kneighbors(case[1][:1])
    index = weakref.ref(model.model_.searcher.index(None))
    gc.disable()
    try:
        model.remove([0])
        assert index() is None
    finally:
        gc.enable()


def test_a_removed_row_leaves_neither_its_values_nor_its_code(case, tmp_path):
    rows, _, model, _ = case
    codes = model.model_.searcher.saved_parts()[0][1].codes
    traces = [rows[7].tobytes(), codes.codes[codes.rows == 7].tobytes()]
    for each, is_there in ((model, True), (copy.copy(model).remove([7]), False)):
        save(each, tmp_path / "m")
        for content in ((tmp_path / "m").read_bytes(), pickle.dumps(each)):
            assert [trace in content for trace in traces] == [is_there] * 2


def test_no_centre_outlasts_the_rows_that_it_stands_for(case):
    codes = case[2].model_.searcher.saved_parts()[0][1].codes
    cell = codes.sizes.argmin()
    members = np.split(codes.rows, codes.sizes.cumsum())[cell]
    left = copy.copy(case[2]).remove(members[1:]).model_.searcher.saved_parts()[0][1].codes
    assert not (left.centres == codes.centres[cell]).all(axis=1).any()


@pytest.mark.parametrize(
    "path, change",
    [
        (f"{CODES}.rows", lambda rows: rows + 1),
        (f"{CODES}.rows", lambda rows: rows // 2),
        (f"{CODES}.sizes", lambda sizes: sizes + 1),
        (f"{CODES}.sizes", lambda sizes: np.r_[sizes[:-2], sizes[-2:].sum(), 0]),
        (f"{CODES}.codes", lambda codes: codes[:, :, :-1]),
        (f"{CODES}.terms", lambda terms: -terms),
        (f"{CODES}.terms", lambda terms: terms * np.nan),
        (f"{CODES}.centres", lambda centres: centres[:, :-32]),
        (f"{CODES}.flips", lambda flips: flips[:-1]),
        (f"{CODES}.origin", lambda origin: origin[:-1]),
        (f"{CODES}.unit", 0.0),
        (f"{CODES}.unit", 10**400),
        ("model.parts.0.calibration.n_removed", -1),
        ("model.parts.0.calibration.effort", 0.0),
        ("model.parts.0.n_rows", 13_999),
        ("model.rows", lambda rows: rows[:, :100]),
        ("model.metric", "hamming"),
    ],
)
def test_codes_that_do_not_fit_are_refused(case, path, change):
    with pytest.raises(ModelFileError):
        load_changed(content_of(case[2]), path, change)
