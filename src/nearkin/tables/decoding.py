"""A file's bytes as text."""

import codecs
import io
import math
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from nearkin.language import tr
from nearkin.tables.limits import MAX_LINE
from nearkin.tables.options import EncodingHint, ReadOptions, TableError

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "gb18030": "GBK", "cp1252": "Windows-1252"}
#: The bytes at the start of a file from which its encoding and its layout are found.
_SAMPLE = 1 << 16


class TextFile:
    """``head`` is the first lines. ``encoding`` is None if the file is plain ASCII."""

    def __init__(
        self, path: Path, name: str, options: ReadOptions, encoding_hint: EncodingHint
    ) -> None:
        self.path, self.name, self._option = path, name, options.names.encoding
        self.encoding = options.encoding or _find_encoding(
            _sample(path), name, self._option, encoding_hint
        )
        self.notes = []
        if not options.encoding and self.encoding not in (None, "utf_8"):
            shown = _ENCODINGS.get(str(self.encoding), self.encoding)
            self.notes.append(
                tr(
                    "The file's encoding is {encoding}. If names look wrong, set {option}.",
                    encoding=shown,
                    option=self._option,
                )
            )
        with self.open() as file:
            self.head = self.read(file, _SAMPLE)

    def open(self) -> TextIO:
        try:
            return self.path.open(encoding=self.encoding or "utf_8")
        except LookupError:
            raise TableError(
                tr("{encoding!r} is not a known text encoding.", encoding=self.encoding)
            ) from None

    def read(self, file: TextIO, size: int) -> str:
        """Return about ``size`` characters, up to the end of a line."""
        try:
            text, rest = file.read(size), file.readline(MAX_LINE)
        except UnicodeError:
            raise TableError(
                tr(
                    "{name} is not {encoding} text throughout. Name its encoding with {option}, or "
                    "save it again as CSV UTF-8.",
                    name=self.name,
                    encoding=self.encoding,
                    option=self._option,
                )
            ) from None
        if len(rest) == MAX_LINE:
            raise TableError(
                tr(
                    "{name} has a line of more than {max_line:,} characters.",
                    name=self.name,
                    max_line=MAX_LINE,
                )
            )
        # Fixed-width exports pad with NULs, and DOS ends a file with Ctrl-Z.
        return (text + rest).replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")


def _sample(path: Path) -> bytes:
    """Only lines beyond plain ASCII tell encodings apart, and the first may come late."""
    sample = b""
    with path.open("rb") as file:
        while len(sample) < _SAMPLE and (block := file.read(_SAMPLE) + file.readline()):
            if not block.isascii():
                sample += b"".join(
                    line for line in io.BytesIO(block) if not line.isascii() or b"\0" in line
                )
    is_cut = b"\0" in sample and len(sample) % 2  # within a UTF-16 line end
    return sample.removesuffix(b"\n") if is_cut else sample


def _find_encoding(
    sample: bytes, name: str, option: str, encoding_hint: EncodingHint
) -> str | None:
    if not sample:
        return None
    # Cells are not prose, so no amount of "mess" rules an encoding out, and valid UTF-8 is UTF-8.
    matches = from_bytes(sample, cp_isolation=[*_ENCODINGS], threshold=math.inf)
    found = sorted((match.encoding for match in matches), key=lambda name: name != "utf_8")
    if found[:1] == ["utf_16"]:
        return "utf_16"
    if not found and not _decodings(sample, [encoding_hint.encoding]):
        raise TableError(
            tr(
                "{name} is not a spreadsheet, or text in UTF-8, UTF-16, GBK or Windows-1252. If it "
                "is text, name its encoding with {option}.",
                name=name,
                option=option,
            )
        )
    texts = _decodings(sample, [encoding_hint.encoding, *found, "gb18030", "cp1252"])
    # Bytes in another encoding seldom make the three-byte characters of UTF-8 by chance.
    if len(texts) < 2 or max(texts.get("utf_8", " ")) >= "\u0800":
        return found[0] if found else encoding_hint.encoding
    known = set(encoding_hint.letters())

    def rank(encoding: str) -> tuple[bool, bool]:
        letters = {letter for letter in set(texts[encoding]) if not letter.isascii()}
        reads_any_bytes = len(texts[encoding]) == len(sample)
        return 2 * len(letters & known) > len(letters), not (reads_any_bytes and "utf_8" in texts)

    return max(texts, key=rank)  # the first of equals


def _decodings(sample: bytes, encodings: list[str | None]) -> dict[str, str]:
    """The sample in each of these encodings that can read it, other than UTF-16 and UTF-32."""
    texts = {}
    for encoding in filter(None, encodings):
        with suppress(UnicodeError, LookupError):
            if not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
                texts[encoding] = sample.decode(encoding)
    return texts
