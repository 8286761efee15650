"""Frames to CSV, Excel, Parquet or standard output, a batch at a time."""

import codecs
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from nearkin.files import atomic_write
from nearkin.tables.cells import as_text
from nearkin.tables.options import TableError
from nearkin.text import listing

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CELL = 1_048_576, 16_384, 32_767

_EXCEL_OPTIONS = {
    "constant_memory": True,
    "nan_inf_to_errors": True,
    "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
}

_STARTS_FORMULA = r"^\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^([+-]\d*[.,]?\d+([eE][+-]?\d+|%)?|[=+\-@/]+)$"


def check_output(path: str | os.PathLike[str], n_rows: int = 0) -> None:
    """Refuse, before any work, a file name of an unknown kind or more rows than it can hold."""
    suffix = Path(path).suffix.lower()
    if suffix and suffix not in _SUFFIXES:
        endings = listing(_SUFFIXES, conjunction="or")
        raise TableError(f"Cannot write {suffix} files. End the name in {endings}.")
    if suffix == ".xlsx" and n_rows >= _EXCEL_ROWS:
        raise TableError(
            f"An Excel sheet holds {_EXCEL_ROWS - 1:,} rows, not {n_rows:,}. "
            "Write .csv or .parquet."
        )


def write_table(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Write frames of one schema in the format that the name asks for; None is standard output."""
    if path is None:
        _write_text(frames, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    check_output(path)
    suffix = Path(path).suffix.lower()
    with atomic_write(path) as file:
        if suffix == ".xlsx":
            _write_excel(frames, file)
        elif suffix == ".parquet":
            _write_parquet(frames, file)
        else:
            file.write(codecs.BOM_UTF8)  # without it, Excel reads the system's code page
            _write_text(frames, file, "\t" if suffix == ".tsv" else ",")


def escape_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    text = cells if cells.dtype == pl.String else as_text(cells)
    risky = text.str.contains(_STARTS_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def _write_text(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str) -> None:
    def write(frame: pl.DataFrame) -> None:
        safe = [
            column if column.dtype.is_numeric() else escape_formulas(column) for column in frame
        ]
        file.write(pl.DataFrame(safe).write_csv(include_header=False, separator=separator).encode())

    for number, frame in enumerate(frames):
        if number == 0:
            write(pl.DataFrame([frame.columns], orient="row"))
        write(frame)


def _write_excel(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    with (
        TemporaryDirectory(prefix="nearkin-", ignore_cleanup_errors=True) as folder,
        Workbook(file, {"tmpdir": folder, **_EXCEL_OPTIONS}) as book,
    ):
        sheet = book.add_worksheet()
        # Left to itself, XlsxWriter makes formulas and links of some strings.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        written = 0
        for frame in frames:
            check_output("sheet.xlsx", written + frame.height)
            if not written:
                sheet.set_column(0, min(frame.width, _EXCEL_COLUMNS) - 1, 16)
            rows = frame.rows() if written else [frame.columns, *frame.rows()]
            for number, row in enumerate(rows, written + bool(written)):
                if sheet.write_row(number, 0, row):
                    raise TableError(
                        f"Row {number + 1} is too much for Excel, which holds {_EXCEL_COLUMNS:,} "
                        f"columns of {_EXCEL_CELL:,} characters. Write .csv or .parquet."
                    )
            written += frame.height


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot append to a Parquet file, so the batches wait on disk and are then streamed."""
    with TemporaryDirectory(prefix="nearkin-", ignore_cleanup_errors=True) as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(file)
