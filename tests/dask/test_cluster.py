"""On worker processes."""

import time
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Event, get_task_stream, get_worker

import nearkin
import nearkin.dask
from nearkin.dask.placement import deal
from tests.dask.helpers import assert_same_answers, chunked, fit_both


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def held(client, kind):
    """The workers that hold each of nearkin's results of this kind."""
    holders = client.run_on_scheduler(
        lambda dask_scheduler: {
            str(key): [worker.address for worker in task.who_has]
            for key, task in dask_scheduler.tasks.items()
            if task.who_has and task.prefix.name == f"nearkin-{kind}"
        }
    )
    return dict(holders)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    return rng.integers(0, 5, (3000, 4)) / 10, rng.integers(0, 4, 3000)


@pytest.mark.parametrize(("kind", "ties"), [("Classifier", "share"), ("Regressor", "first")])
def test_same_answers(client, data, kind, ties):
    X, y = data
    lengths = [2, 0, 998, *[250] * 8]
    models = fit_both(kind, X, np.sort(y), lengths, X[:, 0], weights="distance", ties=ties)
    assert_same_answers(*models, X[:200] + 0.05, [150, 0, 50])
    assert models[0].score(X[:200], y[:200]) == pytest.approx(models[1].score(X[:200], y[:200]))


def test_shards_stay_where_they_are_built(client, data):
    X, y = data
    # An odd number, so that one worker runs out of work and would gladly fetch another's shard.
    model, single = fit_both("Classifier", X, y, [1000] * 3)
    wait_until(lambda: not held(client, "part"))
    homes = held(client, "shard")
    assert [len(workers) for workers in homes.values()] == [1, 1, 1]

    queries = chunked(X, [150] * 20)
    with get_task_stream(client) as stream:
        right = (model.predict(queries) == chunked(y, [150] * 20)).sum().compute()
    searches = [task["worker"] for task in stream.data if "nearkin-search" in str(task["key"])]
    assert right == (single.predict(X) == y).sum()
    assert Counter(searches) == Counter(worker for (worker,) in [*homes.values()] * 20)
    assert held(client, "shard") == homes


def test_shards_are_dealt_evenly_whoever_read_them(client, data):
    X, y = data
    first, second = client.nthreads()
    with dask.annotate(workers=[first]):  # for all tasks but those that build the shards
        model = nearkin.dask.KNeighborsClassifier().fit(chunked(X, [500] * 6), y)
    homes = Counter(worker for (worker,) in held(client, "shard").values())
    assert (model.n_shards_, homes) == (6, {first: 3, second: 3})


@pytest.mark.parametrize(
    ("homes", "lengths", "threads", "expected"),
    [
        ("abab", [5, 5, 5, 5], {"a": 1, "b": 1}, "abab"),
        ("aab", [5, 5, 5], {"a": 1, "b": 1}, "aab"),
        ("aaaaaa", [5] * 6, {"a": 1, "b": 1, "c": 1}, "bcbcaa"),
        ("aaaa", [1, 1, 9, 1], {"a": 1, "b": 1}, "aaba"),
        ("aabb", [5, 5, 5, 5], {"a": 1, "b": 3}, "babb"),
        ("a?", [5, 5], {"a": 1, "b": 1}, "ab"),
    ],
)
def test_dealing(homes, lengths, threads, expected):
    assert "".join(deal(homes, lengths, threads)) == expected


def test_a_shuffled_frame_keeps_its_labels(client):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": np.arange(400.0), "key": rng.integers(0, 50, 400)})
    frame = dd.from_pandas(table.assign(y=table["x"] * 2), npartitions=5).shuffle("key")
    model = nearkin.dask.KNeighborsRegressor(n_neighbors=1).fit(frame[["x"]], frame["y"])
    assert model.score(frame[["x"]], frame["y"]) == 1
    scored = nearkin.dask.assign(frame, predicted=model.predict(frame[["x"]])).compute()
    assert scored["predicted"].tolist() == scored["y"].tolist()


def test_errors_arrive_whole(client):
    X = np.ones((10, 2))
    X[7, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 7, column 1"):
        nearkin.dask.KNeighborsRegressor().fit(chunked(X, [5, 5]), np.ones(10))


def test_a_small_model_on_the_workers(client, data):
    X, y = data
    model = nearkin.KNeighborsClassifier().fit(X[:300], y[:300])
    lazy = nearkin.dask.predict_proba(model, chunked(X, [500] * 6))
    np.testing.assert_array_equal(lazy.compute(), model.predict_proba(X))


def hold_up(block, block_id=None):
    """The first time, the last block of queries says which process has it, and waits there."""
    if block_id[0] == 3 and not Event("killed").is_set():
        get_worker().log_event("held-up", [get_worker().address, psutil.Process().pid])
        Event("killed").wait()
    return block


def test_a_worker_dies_in_mid_query(client, data):
    X, y = data
    model, single = fit_both("Classifier", X, y, [250] * 12, weights="distance")
    queries = da.map_blocks(hold_up, chunked(X[:400] + 0.05, [100] * 4), meta=np.empty((0, 0)))
    result = client.compute(model.predict_proba(queries))

    victim, pid = wait_until(lambda: client.get_events("held-up"))[0][1]
    assert [victim] in held(client, "shard").values()
    assert not result.done()
    psutil.Process(pid).kill()
    Event("killed").set()

    np.testing.assert_array_equal(result.result(), single.predict_proba(X[:400] + 0.05))
    assert len(held(client, "shard")) == 12
    assert [victim] not in held(client, "shard").values()
    # A cluster that is closed while it replaces the worker may wait for ever.
    client.wait_for_workers(2, timeout=300)
    wait_until(lambda: all(n.process.running.is_set() for n in client.cluster.workers.values()))
