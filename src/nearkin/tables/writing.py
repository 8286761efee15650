"""Frames to CSV, Excel, Parquet or standard output, a batch at a time."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from nearkin.files import atomic_write, scratch_folder
from nearkin.language import tr
from nearkin.tables.cells import as_text
from nearkin.tables.excel_output import check_height, write_excel
from nearkin.tables.options import TableError
from nearkin.tables.zones import with_offsets
from nearkin.text import listing

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

_SIGN = "[=+\\-@＝＋－＠]"
_NUMBER_OR_SIGNS = r"[+-][\d.,]*\d([eE][+-]?\d+|%)?|[=+\-@/]+"
#: With no bracket, bar, operator or exclamation mark, a formula cannot call or link.
_SIGNED_WORDS = r"[+-][\w .,%]+"


def check_output(path: str | os.PathLike[str], n_rows: int = 0) -> None:
    """Refuse, before any work, a file name of an unknown kind or more rows than it can hold."""
    suffix = Path(path).suffix.lower()
    if suffix and suffix not in _SUFFIXES:
        endings = listing(_SUFFIXES, either=True)
        raise TableError(
            tr(
                "Cannot write {suffix} files. End the name in {endings}.",
                suffix=suffix,
                endings=endings,
            )
        )
    if suffix == ".xlsx":
        check_height(n_rows)


def write_table(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Write frames of one schema in the format that the name asks for; None is standard output."""
    if path is None:
        _write_text(frames, sys.stdout.buffer, ",", f"{_NUMBER_OR_SIGNS}|{_SIGNED_WORDS}")
        sys.stdout.buffer.flush()
        return
    check_output(path)
    suffix = Path(path).suffix.lower()
    with atomic_write(path) as file:
        if suffix == ".xlsx":
            write_excel(frames, file)
        elif suffix == ".parquet":
            _write_parquet(frames, file)
        else:
            file.write(codecs.BOM_UTF8)  # without it, Excel reads the system's code page
            _write_text(frames, file, "\t" if suffix == ".tsv" else ",", _NUMBER_OR_SIGNS)


def _escape_formulas(cells: pl.Series, separator: str, harmless: str) -> pl.Series:
    """Put an apostrophe wherever a spreadsheet would start a formula.

    One that expects another separator splits a cell there, whatever its quotation marks.
    """
    text = cells if cells.dtype == pl.String else as_text(with_offsets(cells))
    breaks = ";,\t\r\n".replace(separator, "")
    start = rf'(^|[{breaks}])[\s"]*{_SIGN}'
    is_risky = text.str.contains(start) & ~text.str.contains(f"^(?:{harmless})$")
    if not is_risky.any():
        return text

    def guard(part: re.Match[str]) -> str:
        is_safe = not re.match(start, part[0]) or re.fullmatch(harmless, part[0].strip())
        return part[0] if is_safe else f"'{part[0]}"

    def escaped(cell: str) -> str:
        guarded = re.sub(f"[^{breaks}]+", guard, cell)
        return f"'{guarded}" if re.match(rf'[\s"]*{_SIGN}', guarded) else guarded

    return text.replace({cell: escaped(cell) for cell in text.filter(is_risky).unique()})


def _write_text(
    frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str, harmless: str
) -> None:
    def write(frame: pl.DataFrame) -> None:
        safe = {
            str(i): cells
            if cells.dtype.is_numeric()
            else _escape_formulas(cells, separator, harmless)
            for i, cells in enumerate(frame)
        }
        file.write(pl.DataFrame(safe).write_csv(include_header=False, separator=separator).encode())

    for number, frame in enumerate(frames):
        if number == 0:
            write(pl.DataFrame([frame.columns], orient="row"))
        write(frame)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot append to a Parquet file, so the batches wait on disk and are then streamed."""
    with scratch_folder() as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(content := io.BytesIO(), compression="lz4")
            parts.append(folder / f"{number}.parquet")
            parts[-1].write_bytes(content.getbuffer())
        sink = _Sink(file)
        pl.scan_parquet(parts, glob=False).sink_parquet(sink)  # type: ignore[call-overload]
    if sink.error:
        raise sink.error


class _Sink(io.RawIOBase):
    """Keeps a failed write's error, which Polars would turn into one of its own."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            if not self.error:
                self._file.write(data)
        except OSError as error:
            self.error = error
        return len(data)
