"""A sheet of an Excel or OpenDocument workbook."""

import io
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell

from nearkin.tables.archives import DAMAGE
from nearkin.tables.cells import as_text, loose_key
from nearkin.tables.layout import is_totals_word
from nearkin.tables.limits import check_unpacked
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.records import RecordTable
from nearkin.tables.survey import Survey, survey_ods, survey_xlsx
from nearkin.text import inflect, listing, numbered, quoted

OLE = b"\xd0\xcf\x11\xe0"

_MOST_EMPTY_CELLS = 20_000_000
_ANY_SHEET_CELLS = 1_000_000  # a larger sheet must have one cell in a hundred filled
#: Times and durations come as dates at the start of one of Excel's two calendars.
_FIRST_YEARS = r"^(1899|190\d)-\d\d-\d\d \d\d:"


class SheetTable(RecordTable):
    """The named sheet, or else the first visible one with two rows or more."""

    day_zero = "1899-12-31"

    def __init__(
        self, path: Path, name: str, options: ReadOptions, expected: Collection[str]
    ) -> None:
        super().__init__(name, options)
        content = path.read_bytes()
        with _as_table_errors(name, content):
            book = _Workbook(content, name)
            sheet, survey = book.choose(options.sheet)
            self._cells = book.cells(sheet)
        if len(book.titles) > 1 and options.sheet is None:
            self.notes.append(f"Read sheet {sheet.name!r}; --sheet chooses another.")
        self._left = sheet.selected_columns[0].absolute_index if sheet.width else 0
        self._fill_down(survey)
        self._check_formulas(survey)
        self._find_table(expected, options.skip_lines or 0)
        self._fill_across(survey)
        self._note_hidden(survey)

    def _records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        if self._cells.width:
            height = max(1000, (size or 1 << 22) // self._cells.width)
            for number, cells in enumerate(self._cells.iter_slices(height)):
                yield cells.select(
                    line=pl.int_range(1, pl.len() + 1) + number * height,
                    fields=pl.concat_list(pl.all().fill_null("")),
                )

    def _merged(self, survey: Survey) -> Iterator[tuple[slice, range]]:
        """The rows and the columns of `_cells` that each merged cell covers."""
        for (top, left), (bottom, right) in survey.merged:
            columns = range(left - self._left, min(right - self._left + 1, self._cells.width))
            if columns and columns.start >= 0:
                yield slice(top, bottom + 1), columns

    def _fill_down(self, survey: Survey) -> None:
        sources: dict[int, np.ndarray] = {}
        for rows, columns in self._merged(survey):
            if columns.start not in sources:
                sources[columns.start] = np.arange(self._cells.height)
            sources[columns.start][rows] = rows.start
        self._cells = self._cells.with_columns(pl.nth(i).gather(s) for i, s in sources.items())

    def _fill_across(self, survey: Survey) -> None:
        """Not above the rows, nor across a whole one: such a cell is a title or a remark."""
        covered: dict[int, np.ndarray] = {}
        for rows, columns in self._merged(survey):
            if rows.start + 1 >= self._layout.first_line and len(columns) < len(self.columns):
                for i in columns[1:]:
                    covered.setdefault(i, np.zeros(self._cells.height, bool))[rows] = True
        for i in sorted(covered):
            filled = pl.when(pl.Series(covered[i])).then(pl.nth(i - 1)).otherwise(pl.nth(i))
            self._cells = self._cells.with_columns(filled.alias(self._cells.columns[i]))

    def _check_formulas(self, survey: Survey) -> None:
        last = [cell for cell in chain(*self._cells.tail(1).rows()) if cell]
        totals = self._cells.height - 1 if last and is_totals_word(last[0]) else None
        for row, column in survey.unsolved:
            if row >= (self.options.skip_lines or 0) and row != totals:
                raise TableError(
                    f"{self.name}: cell {xl_rowcol_to_cell(row, column)} holds a formula with no "
                    "stored result. Open the file in a spreadsheet, recalculate it and save it."
                )

    def _note_hidden(self, survey: Survey) -> None:
        def within(spans: list[range], start: int, stop: int) -> list[int]:
            return [i for s in spans for i in range(max(s.start, start), min(s.stop, stop))]

        rows = within(survey.hidden_rows, self._layout.first_line - 1, self._cells.height)
        if rows:
            self.notes.append(f"Read the hidden {numbered('row', (i + 1 for i in rows))} too.")
        columns = within(survey.hidden_columns, self._left, self._left + len(self.columns))
        if columns:
            names = listing(
                f"{xl_col_to_name(i)} ({self.columns[i - self._left]!r})" for i in columns
            )
            self.notes.append(f"Read the hidden {inflect(len(columns), 'column')} {names} too.")


class _Workbook:
    """Loads a sheet only once it is known to fit in memory, where the format lets that be known."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        self._surveys: dict[str, Survey] = {}
        self._xlsx: zipfile.ZipFile | None = None
        if not content.startswith(OLE):
            archive = zipfile.ZipFile(io.BytesIO(content))
            unpacked = sum(entry.file_size for entry in archive.infolist())
            check_unpacked(name, len(content), unpacked, "Save the table as CSV.")
            if "content.xml" in archive.namelist():
                self._surveys = survey_ods(archive)
            elif any(entry.lower().endswith("workbook.xml") for entry in archive.namelist()):
                self._xlsx = archive
        for title, survey in self._surveys.items():
            self._check_reach(title, survey)
        self._book = fastexcel.read_excel(content)
        self.titles = self._book.sheet_names

    def choose(self, wanted: str | None) -> tuple[fastexcel.ExcelSheet, Survey]:
        if not self.titles:
            raise TableError(f"{self._name} has no sheet.")
        if wanted is None:
            for sheet, survey in map(self._open, self.titles):
                if sheet.visible == "visible" and sheet.height > 1:
                    return sheet, survey
            return self._open(self.titles[0])
        for title in sorted(self.titles, key=lambda title: title != wanted):
            if loose_key(title) == loose_key(wanted):
                return self._open(title)
        titles = quoted(self.titles, len(self.titles))
        raise TableError(f"{self._name} has no sheet {wanted!r}. It has {titles}.")

    def cells(self, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
        """Every cell as text. fastexcel's text rounds numbers, and makes dates of times."""
        texts, numbers = sheet.to_polars(), self._load(sheet.name, "float").to_polars()
        cells = pl.DataFrame(list(map(_with_all_digits, texts, numbers)))
        if self._surveys:  # OpenDocument's times have no text
            spans = self._load(sheet.name, "duration").to_polars()
            times = [
                s for s, text in zip(spans, texts, strict=True) if s.filter(text.is_null()).count()
            ]
            durations = {span.name for span in times if not _fit_in_a_day(span)}
        elif early := [text.name for text in texts if text.str.contains(_FIRST_YEARS).any()]:
            times = self._load(sheet.name, "duration").to_polars().select(early).get_columns()
            durations = self._durations(sheet.name, times)
        else:
            return cells
        return cells.with_columns(
            _spelt(span, span.name in durations).fill_null(cells[span.name]).alias(span.name)
            for span in times
            if span.name in durations or _fit_in_a_day(span)
        )

    def _durations(self, title: str, spans: list[pl.Series]) -> set[str]:
        """The columns whose first time has a format such as ``[h]:mm``."""
        starts: dict[int, list[str]] = {}
        for span in spans:
            starts.setdefault(span.is_not_null().arg_max() or 0, []).append(span.name)
        return {
            column.name
            for row, names in starts.items()
            for column in self._book.load_sheet(
                title,
                header_row=None,
                skip_rows=row,
                n_rows=1,
                use_columns=lambda column, names=names: column.name in names,  # type: ignore[misc]
            ).selected_columns
            if column.dtype == "duration"
        }

    def _open(self, title: str) -> tuple[fastexcel.ExcelSheet, Survey]:
        survey = survey_xlsx(self._xlsx, title) if self._xlsx else self._surveys.get(title)
        if survey is None:  # a binary format
            book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
            merged = book.get_sheet_by_name(title, load_merged_cells=True).merged_cell_ranges
            survey = Survey(merged=merged or [])
        self._check_reach(title, survey)
        return self._load(title, "string"), survey

    def _load(self, title: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)

    def _check_reach(self, title: str, survey: Survey) -> None:
        area = (survey.lowest[0] + 1) * (survey.rightmost[1] + 1)
        allowed = min(100 * survey.n_cells, survey.n_cells + _MOST_EMPTY_CELLS)
        if area > max(_ANY_SHEET_CELLS, allowed):
            cells = dict.fromkeys(xl_rowcol_to_cell(*c) for c in (survey.rightmost, survey.lowest))
            raise TableError(
                f"{self._name}: sheet {title!r} reaches as far as {listing(cells)}, and is nearly "
                "all empty. Delete what lies outside the table."
            )


@contextmanager
def _as_table_errors(name: str, content: bytes) -> Iterator[None]:
    try:
        yield
    except DAMAGE:
        raise TableError(f"{name} is damaged or incomplete.") from None
    except (fastexcel.FastExcelError, CalamineError, ParseError, KeyError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "password" in cause or "EncryptedPackage".encode("utf-16-le") in content:
            raise TableError(f"{name} is protected by a password. Save it without one.") from None
        raise TableError(f"{name} cannot be read as a workbook ({cause}).") from None


def _with_all_digits(text: pl.Series, number: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return as_text(number).zip_with(rounded, text).alias(text.name) if rounded.any() else text


def _fit_in_a_day(spans: pl.Series) -> bool:
    return spans.is_between(timedelta(0), timedelta(days=1)).all()


def _spelt(spans: pl.Series, as_seconds: bool) -> pl.Series:
    """Durations as seconds, as Parquet's are read, and times of day as ``15:34:00``."""
    if as_seconds:
        return as_text(spans.dt.total_milliseconds() / 1000)
    return pl.select(pl.lit(datetime.min) + spans).to_series().dt.to_string("%T%.f")
