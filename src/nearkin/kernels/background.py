"""Compiling on another thread, for a caller that has a slower way to its answer meanwhile."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")

_may_wait = ContextVar("may_wait", default=True)
#: One at a time, as Numba allows no more. The process waits for it before it exits.
_compiler: threading.Thread | None = None
_starting = threading.Lock()


class NotCompiledError(Exception):
    """A kernel that `without_waiting` needs is being compiled, or waits its turn."""


def without_waiting(work: Callable[..., Result], *arguments: object) -> Result:
    """Call ``work``, which raises `NotCompiledError` instead of waiting for the compiler."""
    token = _may_wait.set(False)
    try:
        return work(*arguments)
    finally:
        _may_wait.reset(token)


def compiled(build: Callable[[], Result], is_cached: Callable[[], bool]) -> Result:
    """Build a kernel that is not loaded yet, or under `without_waiting` only start to."""
    global _compiler
    if _may_wait.get() or (not is_compiling() and is_cached()):
        return build()

    def build_quietly() -> None:
        with suppress(Exception):  # the kernel's next caller that may wait gets the error
            build()

    with _starting:
        if not is_compiling():
            thread = threading.Thread(target=build_quietly, name="nearkin compiler", daemon=False)
            thread.start()
            _compiler = thread
    raise NotCompiledError


def is_compiling() -> bool:
    return _compiler is not None and _compiler.is_alive()


def wait_for_compiler() -> None:
    if _compiler is not None:
        _compiler.join()


def _stop_compiling() -> None:
    _starting.acquire()
    wait_for_compiler()


if hasattr(os, "register_at_fork"):  # or the child would inherit Numba's lock, held for ever
    os.register_at_fork(
        before=_stop_compiling, after_in_parent=_starting.release, after_in_child=_starting.release
    )
