import pytest

try:
    import dask
    import distributed
except ImportError:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def one_thread():
    """Without a cluster, the same graphs run in this thread."""
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="package")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
    ) as started:
        yield started


@pytest.fixture
def client(cluster, one_thread):
    # By name: the settings are pickled for a worker that is started anew, and a client cannot be.
    with distributed.Client(cluster) as connected, dask.config.set(scheduler="distributed"):
        connected.wait_for_workers(2, timeout=300)
        yield connected
