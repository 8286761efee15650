"""Frames to an Excel workbook, with each value as it went in."""

import io
import traceback
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError, FileSizeError
from xlsxwriter.worksheet import Worksheet

from nearkin.files import scratch_folder
from nearkin.language import tr
from nearkin.tables.cells import as_text
from nearkin.tables.options import TableError
from nearkin.tables.zones import with_offsets

#: Excel's limits: rows and columns in a sheet, characters in a cell, and digits in a number.
_ROWS, _COLUMNS, _CELL, _DIGITS = 1_048_576, 16_384, 32_767, 15
_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_WIDTH = 19  # in characters; Excel shows #### for a date and time that does not fit
_FIRST_SOUND_DAY = "1900-03-01"  # Excel has no earlier year, and a 29 February in this one


def check_height(n_rows: int) -> None:
    if n_rows >= _ROWS:
        raise TableError(
            tr(
                "An Excel sheet holds {limit:,} rows, not {n_rows:,}. Write .csv or .parquet.",
                limit=_ROWS - 1,
                n_rows=n_rows,
            )
        )


def write_excel(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    # After a failure XlsxWriter leaves its archive open, so that must not be the user's file.
    packed = io.BytesIO()
    with scratch_folder() as folder:
        options = {"tmpdir": str(folder), "constant_memory": True, "nan_inf_to_errors": True}
        book = Workbook(packed, options)
        sheet = _add_sheet(book)
        try:
            _write_rows(frames, sheet)
            book.close()
        except (FileCreateError, FileSizeError) as error:
            cause = error.__context__ or error
            traceback.clear_frames(cause.__traceback__)  # closes the archive before its file
            if isinstance(cause, OSError):
                raise cause from None
            raise TableError(
                tr("The sheet would be larger than 2 GB. Write .csv or .parquet.")
            ) from None
        finally:
            with suppress(OSError):  # Windows cannot remove an open file
                sheet.row_data_fh.close()
    file.write(packed.getbuffer())


def _add_sheet(book: Workbook) -> Worksheet:
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _FORMATS.items()}

    def write_value(sheet: Worksheet, row: int, column: int, value: Any, _: None) -> int:
        if _needs_text(value):
            return sheet.write_string(row, column, str(value))
        if isinstance(value, datetime) and value.time() == time():
            value = value.date()
        if type(value) in formats:
            return sheet.write_datetime(row, column, value, formats[type(value)])
        return sheet.write_number(row, column, _Exact(value))

    sheet = book.add_worksheet()
    for kind in (str, int, float, Decimal, *formats):
        sheet.add_write_handler(kind, write_value)
    sheet.freeze_panes(1, 0)
    return sheet


def _needs_text(value: Any) -> bool:
    """Whether Excel would change the value. Left to itself, XlsxWriter makes formulas of text."""
    if isinstance(value, int):
        return abs(value) >= 10**_DIGITS
    if isinstance(value, Decimal):
        return len(f"{value:f}".replace(".", "").strip("-0")) > _DIGITS
    return isinstance(value, str) or (isinstance(value, date) and str(value) < _FIRST_SOUND_DAY)


class _Exact(float):
    """XlsxWriter prints 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


def _write_rows(frames: Iterable[pl.DataFrame], sheet: Worksheet) -> None:
    written = 0
    for frame in frames:
        rows: list[Any] = pl.DataFrame({c.name: _as_shown(c) for c in frame}).rows()
        if not written:
            sheet.set_column(0, min(frame.width, _COLUMNS) - 1, _WIDTH)
            rows.insert(0, frame.columns)
        check_height(written + len(rows) - 1)
        for number, row in enumerate(rows, written):
            if sheet.write_row(number, 0, row):
                raise TableError(
                    tr(
                        "Row {number} is too much for Excel, which holds {n_columns:,} columns of "
                        "{n_characters:,} characters. Write .csv or .parquet.",
                        number=number + 1,
                        n_columns=_COLUMNS,
                        n_characters=_CELL,
                    )
                )
        written += len(rows)
        sheet.autofilter(0, 0, written - 1, frame.width - 1)  # the buttons to sort and filter


def _as_shown(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Float32:  # 0.1, not 0.10000000149
        return column.cast(pl.String).cast(pl.Float64)
    return as_text(column) if column.dtype.is_nested() else with_offsets(column)
