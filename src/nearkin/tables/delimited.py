"""Text files as records: a line number and the line's fields."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import polars as pl
from charset_normalizer import from_bytes

from nearkin.tables.options import ReadOptions, TableError

BLOCK = 1 << 22  # characters read at a time, which bounds the memory of a batch

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SEPARATORS = ["\t;,", "|，", " "]  # a later group is more often part of a cell
_WORD = r'"[^"]*"|[^ \t]+'
_SAMPLE = 1 << 16


class DelimitedFile:
    """A CSV, TSV or whitespace-separated file."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self._path, self._name = path, name
        self.encoding = options.encoding or _find_encoding(path, name)
        with self._open() as file:
            head = self._read(file, _SAMPLE)
        self.separator = options.separator or _find_separator(head)

    def records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the records, about ``size`` characters at a time."""
        with self._open() as file:
            line = 1
            while text := self._read(file, size or BLOCK):
                if '"' in text and self.separator != " ":
                    records, line = self._split_quoted(text, file, line)
                else:
                    records, line = self._split_plain(text, line)
                yield records

    def _open(self) -> TextIO:
        try:
            return self._path.open(encoding=self.encoding)
        except LookupError:
            raise TableError(f"{self.encoding!r} is not a known text encoding.") from None

    def _read(self, file: TextIO, size: int) -> str:
        try:
            text = file.read(size) + file.readline()
        except UnicodeError:
            raise TableError(
                f"{self._name} is not {self.encoding} text throughout. "
                "Name its encoding with --encoding, or save it again as CSV UTF-8."
            ) from None
        # Fixed-width exports pad with NULs, and DOS ends a file with Ctrl-Z.
        return text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")

    def _split_plain(self, text: str, first: int) -> tuple[pl.DataFrame, int]:
        """Without quotes each line is a record, and Polars splits them all at once."""
        lines = pl.Series("text", [text.removesuffix("\n")]).str.split("\n")[0].alias("text")
        line = pl.col("text")
        if self.separator == " ":
            fields = line.str.extract_all(_WORD).list.eval(pl.element().str.strip_chars('"'))
        else:
            fields = line.str.split(self.separator)
        records = lines.to_frame().select(
            line=pl.int_range(first, first + len(lines)), fields=fields
        )
        return records, first + len(lines)

    def _split_quoted(self, text: str, rest: TextIO, first: int) -> tuple[pl.DataFrame, int]:
        """A quoted cell may hold line ends, so the last record may run on into the file's rest."""
        count = text.removesuffix("\n").count("\n") + 1
        text = re.sub(rf'(?<!")" +(?={re.escape(self.separator)}|\n|\Z)', '"', text)
        lines = chain(io.StringIO(text), iter(lambda: self._read(rest, 0), ""))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        starts, records = [], []
        while reader.line_num < count:
            start = first + reader.line_num
            try:
                fields = next(reader)
            except csv.Error as error:
                problem = (
                    f"a cell is longer than {csv.field_size_limit():,} characters, or "
                    if "limit" in str(error)
                    else ""
                )
                raise TableError(
                    f'{self._name}, line {start}: {problem}a quotation mark (") opens a cell '
                    "and does not close it."
                ) from None
            starts.append(start)
            records.append(fields or [""])
        return _as_frame(starts, records), first + reader.line_num


def _as_frame(starts: list[int], records: list[list[str]]) -> pl.DataFrame:
    # One flat column, regrouped, is several times faster to build than a column of lists.
    cells = pl.Series("fields", list(chain.from_iterable(records)), dtype=pl.String)
    lengths = pl.Series(list(map(len, records)), dtype=pl.UInt32)
    lines = pl.select(pl.lit(pl.Series(starts, dtype=pl.Int64)).repeat_by(lengths)).to_series()
    flat = pl.DataFrame({"line": lines.explode(), "fields": cells})
    return flat.set_sorted("line").group_by("line", maintain_order=True).agg("fields")


def _find_encoding(path: Path, name: str) -> str:
    """Only lines beyond plain ASCII tell encodings apart, and the first may come late."""
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < _SAMPLE and (block := file.read(_SAMPLE) + file.readline()):
            if not block.isascii():
                sample += b"".join(
                    line for line in io.BytesIO(block) if not line.isascii() or b"\0" in line
                )
    if len(sample) % 2:
        sample = sample.removesuffix(b"\n")  # half of a UTF-16 line end
    # Cells are not prose, so no amount of "mess" rules an encoding out, and valid UTF-8 is UTF-8.
    matches = from_bytes(bytes(sample), cp_isolation=_ENCODINGS, threshold=math.inf)
    if not matches:
        raise TableError(
            f"{name} is not a spreadsheet, or text in UTF-8, UTF-16, GBK or Windows-1252. "
            "If it is text, name its encoding with --encoding."
        )
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding


def _find_separator(head: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\n', head):  # Excel's convention
        return declared[1]
    lines = [line for line in re.sub(r'"[^"]*"', "text", head).split("\n") if line.strip()][:40]
    lower = [line.strip(" ") for line in lines[len(lines) // 2 :]]  # clear of titles
    for group in _SEPARATORS:
        found = [mark for mark in group if sum(mark in line for line in lower) > len(lower) / 2]
        if len(found) > 1:
            from clevercsv import Sniffer  # slow to import, and most files have one candidate

            dialect = Sniffer().sniff("\n".join(lines), delimiters=found)
            return (dialect and dialect.delimiter) or found[0]
        if found:
            return found[0]
    return ","
