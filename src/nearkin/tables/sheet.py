"""The table on a sheet, with what the sheet shows and its cells do not."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell

from nearkin.language import tr, tr_n
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.records import RecordTable
from nearkin.tables.survey import Survey
from nearkin.tables.totals import is_totals_word
from nearkin.tables.workbook import Workbook
from nearkin.text import listing, numbered


class SheetTable(RecordTable):
    day_zero = "1899-12-31"

    line_word = "sheet row"

    def __init__(
        self, path: Path, name: str, options: ReadOptions, expected: Collection[str]
    ) -> None:
        super().__init__(name, options)
        self._book = Workbook(path.read_bytes(), name)
        self._title, self._cells, self._left, survey = self._book.read(options.sheet, expected)
        self.sheets = self._book.titles
        if len(self.sheets) > 1 and options.sheet is None:
            self.notes.append(
                tr(
                    "Read the sheet {title!r}. For another one, set {option}.",
                    title=self._title,
                    option=options.names.sheet,
                )
            )
        self._leave_out_totals(survey)
        self._fill_down(survey)
        self._check_formulas(survey)
        self._find_table(expected, options.skip_lines or 0)
        self._fill_across(survey)
        self._note_hidden(survey)

    def stores_numbers(self, column: str) -> bool:
        position, start = self.columns.index(column), self._layout.first_line - 1
        marked = self._cells.to_series(position)[start:].str.contains(r"\d[.,]\d")
        return (
            not marked.any() or self._are_numbers.to_series(position)[start:].filter(marked).any()
        )

    @cached_property
    def _are_numbers(self) -> pl.DataFrame:
        return self._book.are_numbers(self._title)

    def _records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        if self._cells.width:
            height = max(1000, (size or 1 << 22) // self._cells.width)
            for number, cells in enumerate(self._cells.iter_slices(height)):
                yield cells.select(
                    line=pl.int_range(1, pl.len() + 1) + number * height,
                    fields=pl.concat_list(pl.all().fill_null("")),
                )

    def _leave_out_totals(self, survey: Survey) -> None:
        """Empty the cells that a table declares as its totals. An empty row is left out."""
        for row, columns in survey.totals:
            inside = [i - self._left for i in columns if 0 <= i - self._left < self._cells.width]
            emptied = pl.when(pl.int_range(pl.len()) != row).then(pl.nth(inside))
            self._cells = self._cells.with_columns(emptied.name.keep())
            if not any(chain(*self._cells.slice(row, 1).rows())):
                self.notes.append(
                    tr(
                        "Left out {rows}, which holds totals.",
                        rows=numbered(self.line_word, [row + 1]),
                    )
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
            if row >= (self.options.skip_lines or 0) and row not in (totals, *dict(survey.totals)):
                raise TableError(
                    tr(
                        "{name}: cell {cell} holds a formula with no stored result, or with the 0 "
                        "that a script stores. Open the file in a spreadsheet, recalculate it and "
                        "save it.",
                        name=self.name,
                        cell=xl_rowcol_to_cell(row, column),
                    )
                )

    def _note_hidden(self, survey: Survey) -> None:
        def within(spans: list[range], start: int, stop: int) -> list[int]:
            return [i for s in spans for i in range(max(s.start, start), min(s.stop, stop))]

        rows = within(survey.hidden_rows, self._layout.first_line - 1, self._cells.height)
        if rows:
            self.notes.append(
                tr(
                    "Read the hidden {rows} too.",
                    rows=numbered(self.line_word, (i + 1 for i in rows)),
                )
            )
        columns = within(survey.hidden_columns, self._left, self._left + len(self.columns))
        if columns:
            names = listing(
                f"{xl_col_to_name(i)} ({self.columns[i - self._left]!r})" for i in columns
            )
            self.notes.append(
                tr_n(
                    "Read the hidden column {names} too.",
                    "Read the hidden columns {names} too.",
                    len(columns),
                    names=names,
                )
            )
