"""The one table inside a gzip, bzip2, xz or ZIP file."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from nearkin.tables.limits import check_unpacked
from nearkin.tables.options import TableError
from nearkin.text import quoted

ZIP = b"PK\x03\x04"
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError)

_STREAMS = {rb"\x1f\x8b": gzip.GzipFile, rb"BZh\d1AY&SY": bz2.BZ2File, rb"\xfd7zXZ": lzma.LZMAFile}
_TABLE_NAME = re.compile(r"(?i)\.(csv|tsv|data?|arff|libsvm|svm|parquet|xls[xmb]?|ods)(\.gz)?$")
_REMEDY = "If it is a table, unpack it first."


def is_archive(path: Path, signature: bytes) -> bool:
    """Workbooks and models are ZIP files too, but not archives."""
    if not signature.startswith(ZIP):
        return any(re.match(pattern, signature) for pattern in _STREAMS)
    with suppress(*DAMAGE, NotImplementedError), zipfile.ZipFile(path) as archive:
        return {"[Content_Types].xml", "content.xml", "model.json"}.isdisjoint(archive.namelist())
    return True  # unpacking it names the fault


def unpack(path: Path, signature: bytes, name: str, copy: Path, packed: int) -> list[str]:
    """Write the table to ``copy``, and return the notes. ``packed`` is the user's file's size."""
    notes: list[str] = []
    with copy.open("wb") as file:
        for block in _blocks(path, signature, name, packed, notes):
            check_unpacked(name, packed, file.tell() + len(block), _REMEDY)
            file.write(block)
    return notes


def _blocks(
    path: Path, signature: bytes, name: str, packed: int, notes: list[str]
) -> Iterator[bytes]:
    try:
        with _open(path, signature, name, packed, notes) as stream:
            yield from iter(lambda: stream.read(1 << 20), b"")
    except NotImplementedError:
        raise TableError(f"{name} is packed by a method that Python lacks. {_REMEDY}") from None
    except (*DAMAGE, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        raise TableError(f"{name} is damaged or incomplete.") from None


@contextmanager
def _open(
    path: Path, signature: bytes, name: str, packed: int, notes: list[str]
) -> Iterator[IO[bytes] | BufferedIOBase]:
    for pattern, opener in _STREAMS.items():
        if re.match(pattern, signature):
            with opener(path) as stream:
                yield stream
            return
    with zipfile.ZipFile(path) as archive:
        files = [entry for entry in archive.infolist() if _is_visible_file(entry)]
        tables = [entry for entry in files if _TABLE_NAME.search(entry.filename)] or files
        if len(tables) != 1:
            held = quoted(entry.filename for entry in tables) or "no file"
            raise TableError(f"{name} holds {held}. Unpack it, and name one table.")
        (table,) = tables
        if len(files) > 1:
            notes.append(f"Read {table.filename!r}, the only table in the archive.")
        if table.flag_bits & 1:
            raise TableError(f"{name} is protected by a password. Unpack it first.")
        check_unpacked(name, packed, table.file_size, _REMEDY)
        with archive.open(table) as member:
            yield member


def _is_visible_file(entry: zipfile.ZipInfo) -> bool:
    return not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
