"""The cells of an Excel or OpenDocument workbook, as text."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook
from xlsxwriter.utility import xl_rowcol_to_cell

from nearkin.language import mark, tr
from nearkin.tables.archives import DAMAGE
from nearkin.tables.cells import as_text, loose_key
from nearkin.tables.layout import TITLE_LINES
from nearkin.tables.limits import MAX_COLUMNS, check_unpacked
from nearkin.tables.options import TableError
from nearkin.tables.survey import NEW_ERROR, Survey, survey_ods, survey_xlsx
from nearkin.text import listing, quoted

OLE = b"\xd0\xcf\x11\xe0"

#: A sheet is read as a full rectangle, so one cell far from the rest could fill the memory.
_MOST_EMPTY_CELLS = 20_000_000
_ANY_SHEET_CELLS = 100_000  # a larger sheet must have one cell in a hundred filled
#: Times and durations come as dates at the start of one of Excel's two calendars.
_FIRST_YEARS = r"^(1899|190\d)-\d\d-\d\d \d\d:"


class Sheet(NamedTuple):
    title: str
    cells: pl.DataFrame  # as text, from the first row and from column ``left``
    left: int
    survey: Survey


class Workbook:
    """Loads a sheet only once it is known to fit in memory, where the format lets that be known."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        self._surveys: dict[str, Survey] = {}
        self._xlsx: zipfile.ZipFile | None = None
        with self._as_table_errors():
            if not content.startswith(OLE):
                self._look_inside(zipfile.ZipFile(io.BytesIO(content)))
            self._book = fastexcel.read_excel(content)
        self.titles = self._book.sheet_names
        if not self.titles:
            raise TableError(tr("{name} has no sheet.", name=name))

    def read(self, wanted: str | None, expected: Collection[str]) -> Sheet:
        """Read the sheet of that name, or else the first that has an expected name or a table."""
        with self._as_table_errors():
            sheet = (
                self._likeliest(expected) if wanted is None else self._open(self._find(wanted))[0]
            )
            return sheet._replace(cells=self._restored(sheet))

    def are_numbers(self, title: str) -> pl.DataFrame:
        """Tell numbers from text that looks like them, which fastexcel makes no boolean of."""
        return self._load(title, "boolean").to_polars().select(pl.all().is_not_null())

    def _look_inside(self, archive: zipfile.ZipFile) -> None:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        check_unpacked(self._name, len(self._content), unpacked, mark("Save the table as CSV."))
        if "content.xml" in archive.namelist():
            self._surveys = survey_ods(archive)
            for title, survey in self._surveys.items():
                self._check_reach(title, survey)
        elif any(entry.lower().endswith("workbook.xml") for entry in archive.namelist()):
            self._xlsx = archive

    def _find(self, wanted: str) -> str:
        for title in sorted(self.titles, key=lambda title: title != wanted):
            if loose_key(title) == loose_key(wanted):
                return title
        titles = quoted(self.titles, len(self.titles))
        raise TableError(
            tr(
                "{name} has no sheet {wanted!r}. It has {titles}.",
                name=self._name,
                wanted=wanted,
                titles=titles,
            )
        )

    def _likeliest(self, expected: Collection[str]) -> Sheet:
        keys = {key for key in map(loose_key, expected) if isinstance(key, str)}
        ranked: list[tuple[tuple[bool, ...], Sheet]] = []
        for title in self.titles:
            sheet, is_visible = self._open(title)
            top = filter(None, chain(*sheet.cells.head(TITLE_LINES).rows()))
            is_named = not keys.isdisjoint(map(loose_key, top))
            height, width = sheet.cells.shape
            rank = (is_visible, height > 1, is_named or not keys, is_named or width > 1)
            if all(rank) and not self._is_codebook(sheet):
                return sheet
            ranked = [max([*ranked, (rank, sheet)], key=lambda pair: pair[0])]
        return ranked[0][1]

    def _is_codebook(self, sheet: Sheet) -> bool:
        """Whether a sheet of words lists, down a column, the names of a longer sheet's columns."""
        height, cells = sheet.cells.height, sheet.cells
        later = self.titles[self.titles.index(sheet.title) + 1 :]
        if not later or height > MAX_COLUMNS:
            return False
        filled = [column.drop_nulls() for column in cells]
        if 2 * sum(c.cast(pl.Float64, strict=False).count() for c in filled) > sum(
            map(len, filled)
        ):
            return False
        lists = [set(map(loose_key, c)) for c in filled if c.n_unique() > 0.9 * len(c)]
        for title in later if lists else ():
            with suppress(TableError):  # a sheet that cannot be read is not the data
                other = self._open(title)[0].cells
                rows = (
                    set(map(loose_key, filter(None, row))) for row in other.head(TITLE_LINES).rows()
                )
                if other.height > height and any(
                    len(row & names) > max(other.width / 2, 1) for row in rows for names in lists
                ):
                    return True
        return False

    def _restored(self, sheet: Sheet) -> pl.DataFrame:
        """Undo what fastexcel's text does: it rounds numbers, and makes dates of times."""
        title, texts = sheet.title, sheet.cells
        numbers = self._load(title, "float").to_polars()
        cells = pl.DataFrame(list(map(_with_all_digits, texts, numbers)))
        if self._surveys:  # OpenDocument's times have no text
            spans = self._load(title, "duration").to_polars()
            if sheet.survey.has_long_times:
                rows = self._calamine(title).to_python(skip_empty_area=False)
                columns = list(zip(*rows, strict=True))[sheet.left :]
                spans = pl.DataFrame(list(map(_with_long_times, spans, columns)))
            times = [
                s for s, text in zip(spans, texts, strict=True) if s.filter(text.is_null()).count()
            ]
            durations = {span.name for span in times if not _fit_in_a_day(span)}
        elif early := [text.name for text in texts if text.str.contains(_FIRST_YEARS).any()]:
            times = self._load(title, "duration").to_polars().select(early).get_columns()
            durations = self._durations(title, times)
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

    def _open(self, title: str) -> tuple[Sheet, bool]:
        """Return a sheet with fastexcel's text, and whether it is visible."""
        survey = (
            survey_xlsx(self._xlsx, self.titles.index(title))
            if self._xlsx
            else self._surveys.get(title)
        )
        if survey is None:  # a binary format
            survey = Survey(merged=self._calamine(title).merged_cell_ranges or [])
        self._check_reach(title, survey)
        if self._xlsx and survey.has_new_errors:
            self._book = fastexcel.read_excel(_with_old_errors(self._xlsx))
        sheet = self._load(title, "string")
        left = sheet.selected_columns[0].absolute_index if sheet.width else 0
        return Sheet(title, sheet.to_polars(), left, survey), sheet.visible == "visible"

    def _load(self, title: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)

    def _calamine(self, title: str) -> CalamineSheet:
        book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
        return book.get_sheet_by_name(title, load_merged_cells=not self._surveys)

    def _check_reach(self, title: str, survey: Survey) -> None:
        area = (survey.lowest[0] + 1) * (survey.rightmost[1] + 1)
        allowed = min(100 * survey.n_cells, survey.n_cells + _MOST_EMPTY_CELLS)
        if area > max(_ANY_SHEET_CELLS, allowed):
            cells = dict.fromkeys(xl_rowcol_to_cell(*c) for c in (survey.rightmost, survey.lowest))
            raise TableError(
                tr(
                    "{name}: sheet {title!r} reaches as far as {cells}, and is nearly all empty. "
                    "Delete what lies outside the table.",
                    name=self._name,
                    title=title,
                    cells=listing(cells),
                )
            )

    @contextmanager
    def _as_table_errors(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE:
            raise TableError(tr("{name} is damaged or incomplete.", name=self._name)) from None
        except (fastexcel.FastExcelError, CalamineError, ParseError, KeyError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            if "password" in cause or "EncryptedPackage".encode("utf-16-le") in self._content:
                raise TableError(
                    tr("{name} is protected by a password. Save it without one.", name=self._name)
                ) from None
            raise TableError(
                tr(
                    "{name} cannot be read as a workbook ({cause}). Save it again as .xlsx.",
                    name=self._name,
                    cause=cause,
                )
            ) from None


def _with_old_errors(archive: zipfile.ZipFile) -> bytes:
    """The workbook with ``#N/A`` for each error such as ``#SPILL!``, at which fastexcel stops."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, re.sub(NEW_ERROR.encode(), b"v>#N/A<", archive.read(name)))
    return content.getvalue()


def _with_long_times(spans: pl.Series, cells: Sequence[object]) -> pl.Series:
    """Fill in the durations that python-calamine leaves spelt, as ``PT30H00M00S``."""
    spelt = pl.Series(list(map(str, cells))).str.extract_groups(r"^PT(\d{1,9})H(\d+)M([\d.]+)S$")
    hours, minutes, seconds = spelt.struct.unnest().cast(pl.Float64, strict=False)
    return spans.fill_null(
        (1000 * (3600 * hours + 60 * minutes + seconds))
        .round()
        .cast(pl.Int64)
        .cast(pl.Duration("ms"))
    )


def _with_all_digits(text: pl.Series, number: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    if text.str.ends_with(" 00:00:00").any():
        text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return as_text(number).zip_with(rounded, text).alias(text.name) if rounded.any() else text


def _fit_in_a_day(spans: pl.Series) -> bool:
    return spans.is_between(timedelta(0), timedelta(days=1)).all()


def _spelt(spans: pl.Series, as_seconds: bool) -> pl.Series:
    """Durations as seconds, as Parquet's are read, and times of day as ``15:34:00``."""
    if as_seconds:
        return as_text(spans.dt.total_milliseconds() / 1000)
    return pl.select(pl.lit(datetime.min) + spans).to_series().dt.to_string("%T%.f")
