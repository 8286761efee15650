"""Standard output and standard error, made to act alike on every system."""

import ctypes
import errno
import io
import os
import stat
import sys
from contextlib import suppress
from typing import Any

#: What Windows' GetConsoleOutputCP returns for each.
_UTF_8, _NO_CONSOLE = 65001, 0


def prepare() -> None:
    """Windows gives a redirected stream the system's code page, which may have no Chinese."""
    with suppress(OSError, ValueError):  # a stream may have no file behind it
        if is_windows() and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
            sys.stdout.flush()
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(_WindowsPipe(sys.stdout.fileno())))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def is_windows() -> bool:
    return os.name == "nt"


def may_garble() -> bool:
    """Whether the output may be decoded by another code page, as PowerShell does to a pipe."""
    return _pipe() is not None and _console_code_page() not in (_UTF_8, _NO_CONSOLE)


def may_have_garbled() -> bool:
    return may_garble() and not _pipe().is_ascii


class _WindowsPipe(io.RawIOBase):
    """Windows reports a closed pipe as EINVAL, which from any other file means something else."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.is_ascii = True

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.is_ascii = self.is_ascii and bytes(data).isascii()
        try:
            return os.write(self._descriptor, data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def _pipe() -> Any:
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return raw if isinstance(raw, _WindowsPipe) else None


def _console_code_page() -> int:
    return ctypes.CDLL("kernel32").GetConsoleOutputCP()
