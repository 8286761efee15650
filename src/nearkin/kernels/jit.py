"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from nearkin.kernels import cpu

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime (`_nrt`) nothing can be allocated, and passing an array costs no atomic
# reference counting. `fastmath` would break the definition of the distances.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
#: Up to this much bytecode, a function compiles sooner as part of its caller than on its own.
_LONGEST_PASTED = 500


def _fingerprint() -> str:
    """Digest of all that compiled code depends on: Numba's cache watches only one file."""
    digest = hashlib.sha256(repr((cpu.NAME, cpu.FEATURE_LIST, numba.config.BOUNDSCHECK)).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_FINGERPRINT = _fingerprint()


def _cached(compiler: Callable[..., Any], function: Any, variant: str = "") -> Any:
    function.__qualname__ = f"{function.__name__}{variant}_{_FINGERPRINT}"  # names the cache file
    try:
        return compiler(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        return compiler(**_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on its first use."""
    return cast(
        Function,
        _cached(
            lambda **options: numba.njit(nogil=True, no_cfunc_wrapper=True, **options), function
        ),
    )


def with_fixed_types(function: Any) -> Callable[..., Any]:
    """A kernel for a caller whose argument types never change, which skips Numba's dispatch."""
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        compiled = compiled or function.compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return call


def routine(function: Function) -> Function:
    """Make a function callable from kernels."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Make a function callable from kernels, at no cost per call."""
    if len(function.__code__.co_code) < _LONGEST_PASTED:
        return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def reassociated(function: Function) -> Function:
    """Like `routine`, but sums may run in any order, and so in vectors. For filters only."""
    flags = {"reassoc", "nsz", "nnan"}
    return cast(Function, register_jitable(fastmath=flags, **_OPTIONS)(function))


def callback(function: Callable[..., None], signature: Any, variant: str) -> Any:
    """Compile one variant of a function now; kernels call it by its ``address``."""
    return _cached(lambda **options: numba.cfunc(signature, **options), function, f"_{variant}")


class _CompileListener(event.Listener):
    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify: Callable[[], None] | None = notify

    def on_start(self, _: event.Event) -> None:
        notify, self._notify = self._notify, None
        if notify:
            notify()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call ``notify`` once if, inside the block, a kernel is not in the cache and is compiled."""
    with event.install_listener("numba:compile", _CompileListener(notify)):
        yield
