"""How kernels are compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from nearkin.kernels.background import compiled
from nearkin.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime (`_nrt`) nothing can be allocated, and passing an array costs no atomic
# reference counting. `fastmath` would break the definition of the distances.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
#: Up to this much bytecode, a function compiles sooner as part of its caller than on its own.
_LONGEST_PASTED = 500
_callbacks: dict[str, CFunc] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on its first use."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = cache = KernelCache(function)
    compile_now = dispatcher.compile

    def compile_for(types: tuple[Any, ...]) -> Any:
        if types in dispatcher.overloads:  # Numba would first take its lock
            return dispatcher.overloads[types].entry_point
        return compiled(partial(compile_now, types), partial(cache.has, types))

    dispatcher.compile = compile_for
    return cast(Function, dispatcher)


def with_fixed_types(function: Any) -> Callable[..., Any]:
    """A kernel for a caller whose argument types never change, which skips Numba's dispatch."""
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is not None:
            return entry(*arguments)
        result = function(*arguments)
        if len(overloads := list(function.overloads.values())) == 1:
            entry = overloads[0].entry_point
        return result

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
    function.__qualname__ = name = f"{function.__name__}_{variant}"  # names its symbol
    if name not in _callbacks:
        new = CFunc(function, (signature.args, signature.return_type), {}, dict(_OPTIONS))
        new._cache = cache = KernelCache(function)

        def build() -> None:
            new.compile()
            _callbacks.setdefault(name, new)

        compiled(build, partial(cache.has, new._sig))
    return _callbacks[name]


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
