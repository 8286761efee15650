"""The container: an uncompressed ZIP archive of ``model.json`` and numbered ``.npy`` arrays.

Nothing is compressed and every size is checked before it is believed, so reading takes memory in
proportion to the file. ZIP's checksums catch changed bytes.
"""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from nearkin import __version__
from nearkin.files import atomic_write

FORMAT_VERSION = 2
MAX_JSON_BYTES = 512 << 20

_MANIFEST = "model.json"
_NOT_CONTENT = ("format", "version", "written_by", "checksum")
_ARRAY_KINDS = "biufUSmM"
#: The first entry's name follows the signature and 26 bytes of its header.
_SIGNATURE, _NAME_AT = b"PK\x03\x04", 30


class ModelFileError(ValueError):
    """A file is not a model that this release can load."""


def write_archive(
    path: str | os.PathLike[str], content: dict[str, Any], arrays: list[np.ndarray]
) -> None:
    header = {"format": "nearkin", "version": FORMAT_VERSION, "written_by": __version__}
    manifest = _as_bytes(header | content | {"checksum": zlib.crc32(_as_bytes(content))})
    if len(manifest) > MAX_JSON_BYTES:
        raise ValueError(f"A model file holds at most {MAX_JSON_BYTES >> 20} MB of text.")
    # A bare ZipInfo has a fixed date, so equal models make equal files.
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                npy.write_array(entry, array, version=(1, 0), allow_pickle=False)


def is_model_file(path: str) -> bool:
    """Whether a file is named or starts like a model file. A pipe is left unread."""
    if path.lower().endswith(".nearkin"):
        return True
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return _starts_as_model(file)


def _starts_as_model(file: BinaryIO) -> bool:
    head = file.read(_NAME_AT + len(_MANIFEST))
    return head.startswith(_SIGNATURE) and _MANIFEST.encode().startswith(head[_NAME_AT:])


def read_archive(file: BinaryIO, name: str) -> tuple[dict[str, Any], dict[int, np.ndarray]]:
    """The manifest and the arrays by number. Damage may raise any exception."""
    if not _starts_as_model(file):
        raise ModelFileError(f"{name} is not a nearkin model file.")
    if not zipfile.is_zipfile(file):
        raise ValueError("its end is missing")
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
            raise ValueError("it has been compressed")
        if sum(entry.file_size for entry in entries) > os.fstat(file.fileno()).st_size:
            raise ValueError("it claims to hold more than its size")
        if archive.getinfo(_MANIFEST).file_size > MAX_JSON_BYTES:
            raise ModelFileError(f"{name} holds over {MAX_JSON_BYTES >> 20} MB of text, the limit.")
        manifest = json.loads(archive.read(_MANIFEST))
        _check_version(manifest, name)
        return manifest, {i: _read_array(archive, f"{i}.npy") for i in range(len(entries) - 1)}


def check_unedited(manifest: dict[str, Any]) -> None:
    """Refuse a manifest that was changed and zipped anew, which ZIP's checksums do not show."""
    if manifest["version"] == 1 and "checksum" not in manifest:
        return
    content = {key: value for key, value in manifest.items() if key not in _NOT_CONTENT}
    if manifest["checksum"] != zlib.crc32(_as_bytes(content)):
        raise ValueError(f"{_MANIFEST} has been edited")


def _as_bytes(content: dict[str, Any]) -> bytes:
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode(errors="surrogatepass")


def _check_version(manifest: dict[str, Any], name: str) -> None:
    if manifest.get("format") != "nearkin":
        raise ModelFileError(f"{name} is not a nearkin model file.")
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError("it has no valid version")
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{name} was saved by a newer nearkin, in format {version}; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade nearkin."
        )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as entry:
        if npy.read_magic(entry) != (1, 0):
            raise ValueError(f"{name} is in an unknown array format")
        shape, _, dtype = npy.read_array_header_1_0(entry)
        if dtype.kind not in _ARRAY_KINDS or not dtype.itemsize:
            raise ValueError(f"{name} holds neither numbers nor text")
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - entry.tell():
            raise ValueError(f"{name} does not have the size that it claims")
        entry.seek(0)
        return npy.read_array(entry, allow_pickle=False)
