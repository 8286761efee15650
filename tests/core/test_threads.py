"""Threads, forks, pickles, Ctrl-C and memory."""

import multiprocessing
import os
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin import KNeighborsClassifier, NearestNeighbors, threads
from nearkin.index import panels, scan, trees
from tests.core.tables import ALGORITHMS, gaussian, rows_and_queries


@pytest.fixture(params=ALGORITHMS)
def fitted(request):
    rows, queries = rows_and_queries(gaussian, 5000, 1200, 8)
    model = KNeighborsClassifier(algorithm=request.param, n_jobs=2)
    expected = KNeighborsClassifier().fit(rows, rows[:, 0] > 0).predict_proba(queries)
    return model.fit(rows, rows[:, 0] > 0), queries, expected


def test_pickling(fitted):
    model, queries, expected = fitted
    model.predict(queries)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(queries), expected)


@pytest.mark.parametrize("n_columns, last", [(3, "kd_tree"), (128, "brute")])
def test_threads_share_a_model_while_its_index_changes(n_columns, last):
    """Single rows get the exact scan. Batches then build a tree, or bytes and a projection."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(min(n_columns, 20), n_columns))
    rows, queries = (rng.normal(size=(n, len(mixing))) @ mixing for n in (30_000, 12_000))
    expected = NearestNeighbors(algorithm="brute").fit(rows).kneighbors(queries)[1]
    model = NearestNeighbors(n_jobs=2).fit(rows)
    model.kneighbors(queries[:1])
    assert model.algorithm_ == "brute"
    batches = np.split(queries, np.unique(np.geomspace(1, len(queries) - 1, 60).astype(int)))
    with ThreadPoolExecutor(6) as pool:
        found = [numbers for _, numbers in pool.map(model.kneighbors, batches)]
    assert_array_equal(np.vstack(found), expected)
    assert model.algorithm_ == last


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_uses_the_model(fitted):
    model, queries, expected = fitted
    model.predict(queries)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(model.predict_proba(queries), expected), daemon=True
    )
    child.start()
    child.join(300)
    assert child.exitcode == 0


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "algorithm, metric, home, kernel",
    [
        ("brute", "l2", panels, "filter_panels"),
        ("brute", "hamming", scan, "measure_range"),
        ("kd_tree", "l2", trees.tree_search, "search_boxes"),
    ],
)
def test_ctrl_c_stops_within_a_step_of_bounded_work(
    algorithm, metric, home, kernel, n_jobs, monkeypatch
):
    rows, queries = rows_and_queries(gaussian, 50_000, 20_000, 24)
    model = NearestNeighbors(algorithm=algorithm, metric=metric, n_jobs=n_jobs).fit(rows)
    real, after_signal, sent = getattr(home, kernel), [], threading.Event()

    def step(*arguments):
        result = real(*arguments)
        if sent.is_set():
            after_signal.append(1)
        elif threading.current_thread() is threading.main_thread():
            sent.set()
            raise KeyboardInterrupt  # where Python raises it: once the kernel has returned
        return result

    monkeypatch.setattr(home, kernel, step)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        model.kneighbors(queries)
    assert len(after_signal) <= 2 * (n_jobs - 1)
    assert set(threading.enumerate()) <= before
    assert_array_equal(model.kneighbors(rows[:2], 1)[1], [[0], [1]])


def test_small_calls_start_no_thread(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    rows, queries = rows_and_queries(gaussian, 150, 30, 4)
    for algorithm in ALGORITHMS:
        model = KNeighborsClassifier(algorithm=algorithm, n_jobs=4).fit(rows, rows[:, 0] > 0)
        assert len(model.predict(queries)) == 30


def test_outer_limits_on_threads_are_honoured(monkeypatch):
    monkeypatch.setattr(threads, "_count_cores", lambda _: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [threads.count_threads(n) for n in (None, -1, -3, 5)] == [8, 8, 6, 5]
    with joblib.parallel_config(n_jobs=3):
        assert threads.count_threads(None) == 3
    nested = joblib.Parallel(2, prefer="threads")([joblib.delayed(threads.count_threads)(None)] * 2)
    assert nested == [1, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert [threads.count_threads(n) for n in (None, 5)] == [2, 5]


@pytest.mark.parametrize("n_items", [0, 1, 7, 100, 1001])
@pytest.mark.parametrize("largest, multiple", [(0, 1), (1, 6), (5, 6), (40, 6), (None, 1)])
def test_ranges_cover_each_item_once(n_items, largest, multiple):
    ranges = []
    threads.parallel_for(
        lambda *r: ranges.append(r), n_items, 1e6, 3, largest=largest, multiple=multiple
    )
    assert [i for ends in sorted(ranges) for i in range(*ends)] == list(range(n_items))
    assert all(stop - start <= max(50 if largest is None else largest, 1) for start, stop in ranges)


def test_working_memory_does_not_grow_with_queries_or_ties():
    rng = np.random.default_rng(0)
    rows = np.r_[rng.random((2000, 2)), np.full((1_000_000, 2), 0.5)]
    model = KNeighborsClassifier(50).fit(rows, rng.integers(3, size=len(rows)))
    queries = rng.random((200_000, 2))
    model.predict(queries[:5000])
    tracemalloc.start()
    model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 160e6  # all the neighbours at once would take 290 MB


@pytest.mark.parametrize(
    "values, dtype",
    [(255, "uint8"), (-1, "int8"), (300, "int16"), (0.5, "float32"), (0.1, "float64")],
)
def test_rows_are_kept_in_the_narrowest_type_that_holds_them(values, dtype):
    X = np.arange(3000.0).reshape(-1, 3) % 100
    X[501, 1] = values
    rows = NearestNeighbors().fit(X).searcher_.rows
    assert rows.dtype == dtype
    assert_array_equal(rows, X)
