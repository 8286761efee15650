"""The container: an uncompressed ZIP archive of ``model.json`` and numbered ``.npy`` arrays.

Nothing is compressed and every size is checked before it is believed, so reading takes memory in
proportion to the file. ZIP's checksum of each entry catches changed bytes. A last entry holds the
checksum of those checksums, which catches an entry that was edited and zipped anew.
"""

import json
import math
import os
import struct
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from zlib_ng.zlib_ng import crc32

from nearkin import __version__
from nearkin.files import Upload, atomic_write, name_of, open_bytes
from nearkin.language import tr

FORMAT_VERSION = 3
#: Parsing JSON takes several times its size in memory. The training rows are not in it.
MAX_JSON_BYTES = 512 << 20

_MANIFEST = "model.json"
_CHECKSUM = "checksum"
#: Booleans, integers, floats, text, bytes, durations and dates. An object array would need pickle.
_ARRAY_KINDS = "biufUSmM"
#: The first entry's name follows the signature and 26 bytes of its header.
_SIGNATURE, _NAME_AT = b"PK\x03\x04", 30
#: Few enough bytes to be checked while they are in the cache.
_PIECE = 1 << 18


class ModelFileError(ValueError):
    """A file is not a model that this release can load."""


class Content(NamedTuple):
    manifest: dict[str, Any]
    arrays: dict[int, np.ndarray]  # by number
    has_checksum: bool  # whether the entry of that name is there, and fits the others


def write_archive(
    path: str | os.PathLike[str], content: dict[str, Any], arrays: list[np.ndarray]
) -> None:
    header = {"format": "nearkin", "version": FORMAT_VERSION, "written_by": __version__}
    manifest = as_json(header | content)
    if len(manifest) > MAX_JSON_BYTES:
        raise ValueError(
            tr(
                "A model file holds at most {limit} MB of text.",
                limit=MAX_JSON_BYTES >> 20,
            )
        )
    # A bare ZipInfo has a fixed date, so equal models make equal files.
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                npy.write_array(entry, array, version=(1, 0), allow_pickle=False)
        archive.writestr(zipfile.ZipInfo(_CHECKSUM), _checksum(archive.infolist()))


def is_model_file(path: str | Upload) -> bool:
    """Whether a file is named or starts like a model file. A pipe is left unread."""
    if name_of(path).lower().endswith(".nearkin"):
        return True
    if isinstance(path, str) and not Path(path).is_file():
        return False
    with open_bytes(path) as file:
        return _starts_as_model(file)


def _starts_as_model(file: BinaryIO) -> bool:
    head = file.read(_NAME_AT + len(_MANIFEST))
    return head.startswith(_SIGNATURE) and _MANIFEST.encode().startswith(head[_NAME_AT:])


def read_archive(file: BinaryIO, name: str) -> Content:
    """Damage may raise any exception."""
    if not _starts_as_model(file):
        raise ModelFileError(tr("{name} is not a nearkin model file.", name=name))
    if not zipfile.is_zipfile(file):
        raise ValueError(tr("its end is missing"))
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
            raise ValueError(tr("it has been compressed"))
        if sum(entry.file_size for entry in entries) > file.seek(0, os.SEEK_END):
            raise ValueError(tr("it claims to hold more than its size"))
        if archive.getinfo(_MANIFEST).file_size > MAX_JSON_BYTES:
            raise ModelFileError(
                tr(
                    "{name} holds over {limit} MB of text, the limit.",
                    name=name,
                    limit=MAX_JSON_BYTES >> 20,
                )
            )
        manifest = json.loads(archive.read(_MANIFEST))
        _check_version(manifest, name)
        others = [entry for entry in entries if entry.filename != _CHECKSUM]
        arrays = {i: _read_array(archive, file, f"{i}.npy") for i in range(len(others) - 1)}
        has_checksum = len(others) < len(entries) and archive.read(_CHECKSUM) == _checksum(others)
        return Content(manifest, arrays, has_checksum)


def _checksum(entries: list[zipfile.ZipInfo]) -> bytes:
    listed = "".join(f"{entry.filename} {entry.CRC:08x}\n" for entry in entries)
    return b"%08x" % crc32(listed.encode())


def as_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode(errors="surrogatepass")


def _check_version(manifest: dict[str, Any], name: str) -> None:
    if manifest.get("format") != "nearkin":
        raise ModelFileError(tr("{name} is not a nearkin model file.", name=name))
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError(tr("it has no valid version"))
    if version > FORMAT_VERSION:
        raise ModelFileError(
            tr(
                "{name} was saved by a newer nearkin, in format {version}; this one reads up to "
                "format {format_version}. Upgrade nearkin.",
                name=name,
                version=version,
                format_version=FORMAT_VERSION,
            )
        )


def _read_array(archive: zipfile.ZipFile, file: BinaryIO, name: str) -> np.ndarray:
    """`zipfile` would copy the bytes twice, and its checksum takes ten times as long."""
    info = archive.getinfo(name)
    with archive.open(name) as entry:
        if npy.read_magic(entry) != (1, 0):
            raise ValueError(tr("{name} is in an unknown array format", name=name))
        shape, is_fortran, dtype = npy.read_array_header_1_0(entry)
        if dtype.kind not in _ARRAY_KINDS or not dtype.itemsize:
            raise ValueError(tr("{name} holds neither numbers nor text", name=name))
        if math.prod(shape) * dtype.itemsize != info.file_size - (n_before := entry.tell()):
            raise ValueError(tr("{name} does not have the size that it claims", name=name))
    file.seek(info.header_offset + _NAME_AT - 4)
    file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)  # its name and its extra field
    checksum, content = crc32(file.read(n_before)), np.zeros(info.file_size - n_before, np.uint8)
    for start in range(0, len(content), _PIECE):
        file.readinto(piece := content[start : start + _PIECE].data)  # type: ignore[attr-defined]
        checksum = crc32(piece, checksum)
    if checksum != info.CRC:
        raise ValueError(tr("the checksum of {name} is wrong", name=name))
    return content.view(dtype).reshape(shape, order="F" if is_fortran else "C")
