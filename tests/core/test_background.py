"""After a model's first answer, no like request waits for the compiler."""

import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nearkin.kernels import background
from tests.core.test_other_cpus import run

WATCHING = """
    import threading
    import numpy as np
    from numba.core import event
    import nearkin
    from nearkin.kernels.background import wait_for_compiler

    class Listener(event.Listener):
        def on_start(self, _):
            compilers.add(threading.current_thread().name)

        def on_end(self, _):
            pass

    compilers, rng = set(), np.random.default_rng(0)
    event.register("numba:compile", Listener())
"""


def run_script(folder, script):
    (folder / "script.py").write_text(textwrap.dedent(WATCHING + script), "utf-8")
    run(folder / "cache", "script", PYTHONPATH=str(folder))


def test_a_caller_that_may_not_wait_starts_one_build_and_goes_on():
    may_end, builders = threading.Event(), []

    def build():
        builders.append(threading.current_thread())
        may_end.wait(60)

    for is_cached in (lambda: False, lambda: True):  # loading would wait for Numba's lock too
        with pytest.raises(background.NotCompiledError):
            background.without_waiting(background.compiled, build, is_cached)
    may_end.set()
    background.wait_for_compiler()
    assert len(builders) == 1
    assert builders[0] is not threading.current_thread()
    assert background.without_waiting(background.compiled, lambda: 7, lambda: True) == 7


def test_callers_at_the_same_time_start_one_build():
    may_end, builders, together = threading.Event(), [], threading.Barrier(8)

    def call():
        together.wait()
        with pytest.raises(background.NotCompiledError):
            background.without_waiting(
                background.compiled, lambda: (builders.append(1), may_end.wait(60)), lambda: False
            )

    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(call) for _ in range(8)]
    may_end.set()
    background.wait_for_compiler()
    assert [each.result() for each in calls] == [None] * 8
    assert builders == [1]


@pytest.mark.recompiling
def test_later_requests_compile_only_in_the_background(tmp_path):
    script = """
    rows, queries = rng.random((30_000, 3)), rng.random((3000, 3))
    model = nearkin.KNeighborsRegressor(1).fit(rows, np.arange(len(rows)))
    model.predict(queries[:1])
    compilers.clear()
    for number, query in enumerate(queries):
        assert model.predict(query[None]) == ((rows - query) ** 2).sum(axis=1).argmin()
        if number % 3 == 0:
            wait_for_compiler()
    assert compilers == {"nearkin compiler"}, compilers
    assert model.algorithm_ == "kd_tree"
    """
    run_script(tmp_path, script)


@pytest.mark.recompiling
def test_the_compile_command_leaves_usual_jobs_nothing_to_compile(tmp_path):
    run(tmp_path / "cache", "nearkin", "compile")
    script = """
    for shape, metric, recall in [
        ((200, 4), "minkowski", None), ((50_000, 3), "manhattan", None),
        ((20_000, 300), "cosine", None), ((20_000, 200), "euclidean", 0.5),
    ]:
        rows = rng.normal(size=shape).astype(np.float32)
        model = nearkin.KNeighborsRegressor(metric=metric, recall=recall).fit(rows, rows[:, 0])
        for n_queries in (1, 1, 30, 3000):
            model.predict(rows[:n_queries] + 0.1)
    nearkin.AutoKNeighborsRegressor().fit(rows[:500, :6], rows[:500, 0] ** 2).predict(rows[-1:, :6])
    wait_for_compiler()
    assert not compilers, compilers
    """
    run_script(tmp_path, script)
