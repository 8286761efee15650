"""Building a part of a shared object on first use, in one thread while the others wait."""

import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import finalize

Method = TypeVar("Method", bound=Callable[..., Any])

_BUILT = "_built_"

# Locks are kept outside their owners, which can then be pickled, and by `id`, so that an owner need
# not be hashable. A forked child starts with none, because the threads that held them are gone.
_locks: "dict[int, threading.RLock]" = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)


def lock_of(owner: object) -> "threading.RLock":
    new = threading.RLock()
    if (lock := _locks.setdefault(id(owner), new)) is new:
        finalize(owner, _locks.pop, id(owner), None)
    return lock


def built_once(method: Method) -> Method:
    """Keep a method's first result. Its arguments must affect only the time that it takes."""
    key = _BUILT + method.__name__

    @wraps(method)
    def get(owner: Any, *args: Any) -> Any:
        state = owner.__dict__
        if key not in state:
            with lock_of(owner):
                if key not in state:
                    state[key] = method(owner, *args)
        return state[key]

    return cast(Method, get)


def is_built(owner: object, name: str) -> bool:
    return _BUILT + name in vars(owner)


def state_without_built(owner: object) -> dict[str, Any]:
    """A ``__getstate__`` that leaves out what `built_once` can build again."""
    return {key: value for key, value in vars(owner).items() if not key.startswith(_BUILT)}
