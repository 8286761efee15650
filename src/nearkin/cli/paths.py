"""Refusing, before any work is done, an output that would destroy something or cannot be made."""

import filecmp
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from nearkin.files import is_read_only
from nearkin.language import tr

_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".data", ".parquet", ".arff", ".libsvm", ".svm"),
    *(".jsonl", ".sav", ".dta"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".gz", ".bz2", ".xz"),
)


def check_outputs(inputs: Sequence[str], outputs: Sequence[str | None]) -> None:
    """Standard output counts as an output, and ``-`` as an input, when they are files."""
    read = [sys.stdin if name == "-" else name for name in inputs]
    if any(is_same_file(sys.stdout, file) for file in read):
        raise ValueError(
            tr("Standard output leads to a file that this command reads. Choose another.")
        )
    written = set()
    for name in outputs:
        if name is None:
            continue
        path = Path(name).resolve()
        if any(is_same_file(name, file) for file in read):
            raise ValueError(
                tr("{name} is an input, and would be overwritten. Choose another name.", name=name)
            )
        if path in written:
            raise ValueError(
                tr("{name} is named for two outputs. Choose another name for one.", name=name)
            )
        if path.is_dir() or name.endswith(("/", os.sep)):
            raise ValueError(tr("{name} is a folder. Name a file in it.", name=name or "."))
        if not Path(name).exists() and not path.parent.is_dir():
            raise ValueError(
                tr(
                    "There is no folder {parent} to write {name} in.",
                    parent=Path(name).parent,
                    name=path.name,
                )
            )
        if is_read_only(name) or not (Path(name).exists() or os.access(path.parent, os.W_OK)):
            raise ValueError(
                tr("{name} cannot be written: it or its folder is read-only.", name=name)
            )
        written.add(path)


def check_is_no_table(name: str | None, option: str, suffix: str) -> None:
    """A model or a page that is named like a table is a slip, and may replace real data."""
    if name is not None and (name == "-" or Path(name).suffix.lower() in _TABLE_SUFFIXES):
        raise ValueError(
            tr(
                "{option} does not write a table. Give it a name that ends in {suffix}.",
                option=option,
                suffix=suffix,
            )
        )


def is_same_file(one: str | TextIO, other: str | TextIO) -> bool:
    """Whether both are one regular file, under any of its names and links.

    On a network share, one file's inode number may vary, or all files may have the same. So the
    names, times and contents count too.
    """
    a, b = _status(one), _status(other)
    if a is None or b is None:
        return False
    same_inode = a.st_ino != 0 and os.path.samestat(a, b)
    same_times = (a.st_mtime_ns, a.st_ctime_ns) == (b.st_mtime_ns, b.st_ctime_ns)
    look_alike = a.st_size == b.st_size and (same_inode or same_times)
    if not (isinstance(one, str) and isinstance(other, str)):
        return look_alike
    if Path(one).resolve() == Path(other).resolve():
        return True
    return look_alike and filecmp.cmp(one, other, shallow=False)


def _status(file: str | TextIO) -> os.stat_result | None:
    try:
        status = Path(file).stat() if isinstance(file, str) else os.fstat(file.fileno())
    except OSError:  # it does not exist yet, or is a stream with no file behind it
        return None
    return status if stat.S_ISREG(status.st_mode) else None
