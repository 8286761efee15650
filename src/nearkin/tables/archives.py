"""The one table inside a gzip, bzip2, xz or ZIP file."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

from nearkin.language import mark, tr
from nearkin.tables.limits import check_unpacked
from nearkin.tables.options import TableError
from nearkin.text import quoted

ZIP = b"PK\x03\x04"
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError)

_STREAMS = {rb"BZh\d1AY&SY": bz2.BZ2Decompressor, rb"\xfd7zXZ": lzma.LZMADecompressor}
_GZIP = b"\x1f\x8b"
_BLOCK = 1 << 20
_TABLE_NAME = re.compile(
    r"(?i)\.(csv|tsv|data?|arff|libsvm|svm|parquet|xls[xmb]?|ods|jsonl|ndjson|sav|dta)(\.gz)?$"
)
_OTHER_TEXT = re.compile(r"(?i)read.?me|licen[cs]e|说明")
_REMEDY = mark("If it is a table, unpack it first.")


def is_archive(path: Path, signature: bytes) -> bool:
    """Workbooks and models are ZIP files too, but not archives."""
    if not signature.startswith(ZIP):
        return any(re.match(pattern, signature) for pattern in (_GZIP, *_STREAMS))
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
        for pattern, start in _STREAMS.items():
            if re.match(pattern, signature):
                yield from _all_streams(path, start)
                return
        is_gzip = signature.startswith(_GZIP)
        with gzip.open(path) if is_gzip else _table_in_zip(path, name, packed, notes) as stream:
            yield from iter(lambda: stream.read(_BLOCK), b"")
    except NotImplementedError:
        raise TableError(
            tr(
                "{name} is packed by a method that Python lacks. If it is a table, unpack it "
                "first.",
                name=name,
            )
        ) from None
    except (*DAMAGE, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        raise TableError(tr("{name} is damaged or incomplete.", name=name)) from None


def _all_streams(path: Path, start: Callable[[], Any]) -> Iterator[bytes]:
    """A file may hold several streams. Python's own readers stop, without an error, at padding or
    at damage after the first."""
    with path.open("rb") as file:
        data = file.read(_BLOCK)
        while data:
            stream = start()
            while not stream.eof:
                if stream.needs_input and not (data := data or file.read(_BLOCK)):
                    raise EOFError
                yield stream.decompress(data, _BLOCK)
                data = b""
            rest = chain([stream.unused_data], iter(lambda: file.read(_BLOCK), b""))
            data = next(filter(None, (block.lstrip(b"\0") for block in rest)), b"")


@contextmanager
def _table_in_zip(path: Path, name: str, packed: int, notes: list[str]) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        files = [entry for entry in archive.infolist() if _is_visible_file(entry)]
        tables = [entry for entry in files if _TABLE_NAME.search(entry.filename)] or files
        # A text file is often a description. One that is larger than the table may be the data.
        largest = max((entry.file_size for entry in tables), default=0)
        texts = (e for e in files if e.filename.lower().endswith(".txt") and e.file_size > largest)
        tables += [entry for entry in texts if not _OTHER_TEXT.search(entry.filename)]
        if len(tables) != 1:
            held = quoted(entry.filename for entry in tables) or tr("no file")
            raise TableError(
                tr("{name} holds {held}. Unpack it, and name one table.", name=name, held=held)
            )
        (table,) = tables
        if len(files) > 1:
            notes.append(
                tr("Read {filename!r}, the only table in the archive.", filename=table.filename)
            )
        if table.flag_bits & 1:
            raise TableError(tr("{name} is protected by a password. Unpack it first.", name=name))
        check_unpacked(name, packed, table.file_size, _REMEDY)
        with archive.open(table) as member:
            yield member


def _is_visible_file(entry: zipfile.ZipInfo) -> bool:
    return not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
