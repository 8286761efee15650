"""Compiled kernels on disk. Whatever happens to the files costs at worst a compilation.

Numba's own cache watches only one source file, fails on a damaged file or a full disk, lets two
processes cross its index and its data, and on Windows never stops probing a read-only folder.
Here each entry is one file. Its name is a digest of all that the code depends on, it appears whole
or not at all, and it starts with a checksum.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from nearkin.files import atomic_write
from nearkin.kernels import cpu

_PACKAGE = Path(__file__).parent
#: The length of a SHA-256 digest.
_CHECKSUM_BYTES = 32


def _fingerprint() -> str:
    """A digest of the compiler, the CPU and every kernel's source."""
    compiler = sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(repr((compiler, cpu.TRIPLE, cpu.NAME, cpu.FEATURE_LIST)).encode())
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


_FINGERPRINT = _fingerprint()


def _folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "nearkin")]
    return [_PACKAGE / "__pycache__", Path(user_cache_dir("numba", appauthor=False), "nearkin")]


def writable_folder() -> Path | None:
    """Where new entries go."""
    for folder in _folders():
        with suppress(OSError):
            _write(folder, _FINGERPRINT, b"")
            (folder / _FINGERPRINT).unlink()
            return folder
    return None


def _write(folder: Path, name: str, content: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / name) as file:
        file.write(_checksum(name, content) + content)


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


class KernelCache(NullCache):
    """The entries of one function. Numba calls the methods that load and save."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def has(self, signature: Any) -> bool:
        return any(os.path.exists(folder / self._file_name(signature)) for folder in _folders())  # noqa: PTH110

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        name = self._file_name(signature)
        for folder in _folders():
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
                if checksum == _checksum(name, content):
                    rtsys.initialize(context)  # the rest of the compiler need not be loaded
                    return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        name, content = self._file_name(signature), serialize.dumps(compiled._reduce())
        for folder in _folders():
            with suppress(OSError):
                _write(folder, name, content)
                return

    def _file_name(self, signature: Any) -> str:
        function = self._function
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        key = _FINGERPRINT, function.__module__, function.__qualname__, closure, signature
        return f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.kernel"
