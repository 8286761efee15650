"""A sheet of an Excel or OpenDocument workbook as records: a row number and the row's cells."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from nearkin.tables.cells import as_text, loose_key
from nearkin.tables.options import ReadOptions, TableError
from nearkin.text import quoted

MAX_UNPACKED_BYTES = 2 << 30


class Sheet:
    """The named sheet, or else the first visible one with two rows or more."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        try:
            _check_size(path, name)
            book = fastexcel.read_excel(path.read_bytes())
            self.title = _choose(book, name, options.sheet)
            self.others = [title for title in book.sheet_names if title != self.title]
            self._cells = _read_cells(book, self.title)
        except (fastexcel.FastExcelError, zipfile.BadZipFile):
            raise TableError(
                f"{name} cannot be read as a workbook: it is damaged, protected by a password, "
                "or another kind of file."
            ) from None

    def records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the records. A sheet is in memory whole, so they come in one piece."""
        if self._cells.width:
            yield self._cells.select(
                line=pl.int_range(1, pl.len() + 1), fields=pl.concat_list(pl.all().fill_null(""))
            )


def _check_size(path: Path, name: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TableError(f"{name} unpacks to more than 2 GB. Save the table as CSV.")


def _choose(book: fastexcel.ExcelReader, name: str, wanted: str | None) -> str:
    titles = book.sheet_names
    if wanted is None:
        sheets = (book.load_sheet(title, header_row=None, n_rows=2) for title in titles)
        filled = (sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.height > 1)
        return next(filled, titles[0])
    for title in titles:
        if loose_key(title) == loose_key(wanted):
            return title
    raise TableError(f"{name} has no sheet {wanted!r}. It has {quoted(titles, len(titles))}.")


def _read_cells(book: fastexcel.ExcelReader, title: str) -> pl.DataFrame:
    """Return every cell as text. fastexcel's text rounds to nine places, so floats restore it."""
    texts, numbers = (
        book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    return pl.DataFrame(list(map(_restore, texts, numbers)))


def _restore(text: pl.Series, number: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return as_text(number).zip_with(rounded, text).alias(text.name)
