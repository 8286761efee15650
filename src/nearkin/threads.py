"""Spreading serial kernels over the cores.

Threads last for one call, so there is no pool to break at a fork. Work is cut into short pieces,
so Ctrl-C is answered between two of them.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")

#: Less work than this, in nanoseconds, does not repay starting a thread.
WORTH_A_THREAD = 1e6
#: The nanoseconds that one kernel call should take at most.
LONGEST_STEP = 5e7

_stopped = ContextVar[threading.Event | None]("stopped", default=None)
_cancelled = ContextVar[threading.Event | None]("cancelled", default=None)
_limiting_blas = threading.Lock()


def count_threads(n_jobs: int | None) -> int:
    """The threads that ``n_jobs`` stands for, here and now."""
    if _stopped.get() is not None:
        return 1  # the enclosing `run_all` has the cores already
    if n_jobs is None:
        backend, n_jobs = get_active_backend()  # as set by `joblib.parallel_config`
        if n_jobs is None:
            limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
            if limit.isdigit() and int(limit) > 0:
                return min(int(limit), _count_cores(os.getpid()))
            return 1 if backend.nesting_level else _count_cores(os.getpid())
    return n_jobs if n_jobs > 0 else max(_count_cores(os.getpid()) + 1 + n_jobs, 1)


@cache
def _count_cores(process: int) -> int:
    """Asked once in each process, because joblib reads several files for it."""
    return joblib.cpu_count()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads ignore ``n_jobs``, and on a busy machine slow small jobs a hundredfold."""
    if not _limiting_blas.acquire(blocking=False):  # or the two threads would restore a limit
        yield
        return
    try:
        with _blas_libraries().limit(limits=1):
            yield
    finally:
        _limiting_blas.release()


@cache
def _blas_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def checkpoint() -> None:
    """Give up here if the job was cancelled, or another task of the enclosing `run_all` failed."""
    for event in (_stopped.get(), _cancelled.get()):
        if event is not None and event.is_set():
            raise CancelledError


def cancel_on(event: threading.Event) -> None:
    """Let the event stop this thread's work, as Ctrl-C stops the main thread's."""
    _cancelled.set(event)


def run_all(work: Callable[[Task], object], tasks: Sequence[Task], n_threads: int) -> None:
    """Call ``work`` on each task. The first error stops the rest and is raised here."""
    if min(n_threads, len(tasks)) <= 1:
        for task in tasks:
            checkpoint()
            work(task)
        return

    queue, stopped = iter(list(tasks)), threading.Event()
    errors: list[BaseException] = []

    def drain() -> None:
        _stopped.set(stopped)
        try:
            for task in queue:
                checkpoint()
                work(task)
        except BaseException as error:
            errors.append(error)
            stopped.set()
        finally:
            _stopped.set(None)

    helpers = [
        threading.Thread(target=copy_context().run, args=(drain,))
        for _ in range(min(n_threads, len(tasks)) - 1)
    ]
    try:
        for helper in helpers:
            helper.start()
        drain()
        for helper in helpers:
            while helper.is_alive():
                helper.join(0.1)  # on Windows, Ctrl-C cannot break an endless wait
    finally:
        stopped.set()
    if errors:
        raise errors[0]


def parallel_for(
    work: Callable[[int, int], object],
    n_items: int,
    nanoseconds_each: float,
    n_jobs: int | None,
    *,
    largest: int | None = None,
    multiple: int = 1,
    ranges_per_thread: int = 4,
) -> None:
    """Call ``work(start, stop)`` on ranges that cover ``n_items``, on threads if that pays.

    A range takes about `LONGEST_STEP` at most, unless ``largest`` gives its limit in items; then
    ``work`` must call `checkpoint` that often itself. A few ranges per thread even out their
    unequal costs.
    """
    if largest is None:
        largest = int(LONGEST_STEP / nanoseconds_each)
    n_threads = count_threads(n_jobs) if n_items * nanoseconds_each >= WORTH_A_THREAD else 1
    if n_threads == 1 and 0 < n_items <= largest:
        checkpoint()
        work(0, n_items)
        return
    # Equal ranges, the same number for each thread.
    n_ranges = n_threads * max(
        -(-n_items // (max(largest, 1) * n_threads)), ranges_per_thread if n_threads > 1 else 1
    )
    size = -(-n_items // n_ranges)
    if largest >= multiple:
        size = min(-(-size // multiple), largest // multiple) * multiple
    starts = range(0, n_items, max(size, 1))
    run_all(lambda start: work(start, min(start + size, n_items)), starts, n_threads)
