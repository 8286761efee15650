"""Writing a file so that a failed run leaves the old one whole; temporary and uploaded files."""

import ctypes
import errno
import io
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from nearkin.language import tr

#: The systems' flags for a file's access list: DACL_SECURITY_INFORMATION and COPYFILE_ACL.
_WINDOWS_DACL, _MACOS_ACL = 4, 1
#: In seconds. A lock that a killed program left on another machine is never given up.
_LONGEST_WAIT = 60


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of ``path`` only if the block succeeds.

    A link is followed, and an existing file's permissions, group and ACL are kept. A device, a
    pipe or a stream such as ``/dev/stdout`` cannot be replaced, and is added to.
    """
    is_stream = Path(path).absolute().as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/"))
    if is_stream or (Path(path).exists() and not Path(path).is_file()):
        with Path(path).open("ab") as device:
            yield device
        return
    if is_read_only(path):
        raise PermissionError(errno.EACCES, tr("The file is read-only"), os.fspath(path))

    target = Path(path).resolve()
    draft = target.with_name(f".nearkin-{secrets.token_hex(6)}.tmp")
    replaces = target.exists()
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if replaces else 0o666)) as file:
            if replaces:
                _copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (draft, str(draft)):  # name the file that the user asked for
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_read_only(path: str | os.PathLike[str]) -> bool:
    """Whether a file is marked read-only, which stops neither a rename nor root."""
    file = Path(path)
    return file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222)


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until no other process or thread is changing this file. A thread may lock it again."""
    from filelock import SoftFileLock, Timeout

    target = Path(path).resolve()
    if not target.is_file():  # there is nothing that a change could lose
        yield
        return
    lock = target.with_name(f".{target.name[:200]}.lock")
    try:
        with SoftFileLock(lock, _LONGEST_WAIT, is_singleton=True):
            yield
    except Timeout:
        cause = tr("Another program is changing the file. If none is, delete {lock}", lock=lock)
        raise TimeoutError(errno.ETIMEDOUT, cause, os.fspath(path)) from None


def _copy_access(source: Path, draft: Path) -> None:
    """Let the same people read and write, as far as the file system allows."""
    if sys.platform == "win32":
        _copy_windows_acl(source, draft)
        return
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    try:
        if draft.stat().st_gid != status.st_gid:
            os.chown(draft, -1, status.st_gid)
        _copy_posix_acl(source, draft)
    except OSError:  # not one of our groups: the new group gets no more than everyone had
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):  # FAT and some shares have no modes
        draft.chmod(mode)
    with suppress(OSError):  # only root may give a file away
        os.chown(draft, status.st_uid, -1)


def _copy_posix_acl(source: Path, draft: Path) -> None:
    if sys.platform == "darwin":
        ctypes.CDLL(None).copyfile(bytes(source), bytes(draft), None, _MACOS_ACL)
        return
    kept = _acl_names(source)
    for name in _acl_names(draft) - kept:  # from the folder's default
        os.removexattr(draft, name)
    for name in kept:
        os.setxattr(draft, name, os.getxattr(source, name))


def _acl_names(path: Path) -> set[str]:
    with suppress(OSError, AttributeError):  # the file system, or the system, has no attributes
        return {name for name in os.listxattr(path) if name.startswith("system.")}
    return set()


def _copy_windows_acl(source: Path, draft: Path) -> None:
    windows, size = ctypes.CDLL("advapi32"), ctypes.c_ulong()
    windows.GetFileSecurityW(str(source), _WINDOWS_DACL, None, 0, ctypes.byref(size))
    acl = ctypes.create_string_buffer(size.value)
    if windows.GetFileSecurityW(str(source), _WINDOWS_DACL, acl, size, ctypes.byref(size)):
        windows.SetFileSecurityW(str(draft), _WINDOWS_DACL, acl)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that is removed afterwards, whatever happens."""
    with TemporaryDirectory(prefix="nearkin-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@dataclass(frozen=True, eq=False)
class Upload:
    """A file that is held in memory. Its name is for messages, and is never used as a path."""

    name: str
    content: bytes = field(repr=False)


#: What a table or a model can be read from.
Readable = str | os.PathLike[str] | Upload


def name_of(file: Readable) -> str:
    return file.name if isinstance(file, Upload) else os.fspath(file)


def open_bytes(file: Readable) -> BinaryIO:
    return io.BytesIO(file.content) if isinstance(file, Upload) else Path(file).open("rb")
