"""A file as named columns and numbered rows, whole or in batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

import polars as pl

from nearkin.language import tr
from nearkin.tables.cells import loose_key
from nearkin.tables.headings import is_named_as_id
from nearkin.tables.limits import check_width
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.rows import Rows
from nearkin.tables.shapes import without_missing
from nearkin.tables.totals import find_sums, is_totals_word
from nearkin.text import count, listing, numbered, quoted, sentences


class Table:
    """An open table. ``notes`` collects what a user should know about how it was read.

    ``headings`` are the columns' names as the file has them, which may be empty.
    """

    separator: str | None = None  # of delimited text only
    encoding: str | None = None
    day_zero: str | None = None  # the date that a time alone stands for, in a workbook
    weight_column: str | None = None  # if the file gives its rows weights
    left_out: Sequence[str] = ()  # the columns whose cells cannot be read
    sheets: Sequence[str] = ()  # the titles of all, in a workbook
    has_header = True
    may_end_in_leftovers = False  # empty rows that a spreadsheet leaves below a table
    line_word = "row"

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.notes: list[str] = []
        self._by_part: dict[object, set[int]] = {}

    def batches(self) -> Iterator[Rows]:
        """Yield all rows in order, a bounded number at a time. Empty cells are null."""
        n_before = 0
        for cells, lines in self._batches():
            yield Rows(cells, lines, pl.int_range(1, len(lines) + 1, eager=True) + n_before)
            n_before += len(lines)

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        raise NotImplementedError

    def stores_numbers(self, column: str) -> bool:
        """Tell whether a column's points are the format's own, whatever the user's habits."""
        return False

    def read(self) -> Rows:
        """Return the rows that hold data: not the empty ones, nor totals and what follows them."""
        parts = [rows.filter(~rows.is_empty()) for rows in self.batches()]
        if not any(parts):
            raise self.no_rows()
        rows = Rows.join(parts)
        if self.ends_in_totals(rows):
            rows = rows.filter(rows.lines != rows.lines[-1])
        elif (totals := find_sums(rows.cells)) is not None:
            is_data = rows.lines < rows.lines[totals] if totals else rows.lines > rows.lines[0]
            where = numbered(self.line_word, rows.lines.filter(~is_data))
            self.notes.append(
                tr(
                    "Left out {where}, since {line} adds up the others.",
                    where=where,
                    line=rows.lines[totals],
                )
            )
            rows = rows.filter(is_data)
        typed, rows = rows.cells, self.without_missing(rows)
        if self.options.missing:
            gains = {c.name: c.null_count() - typed[c.name].null_count() for c in rows.cells}
            where = listing(
                tr("{cells} of {name!r}", cells=count(n, "cell"), name=name)
                for name, n in gains.items()
                if n
            )
            where = where or tr("no cell")
            self.notes.append(
                tr(
                    "Read {missing} as missing in {where}.",
                    missing=quoted(self.options.missing),
                    where=where,
                )
            )
        return rows

    def without_missing(self, rows: Rows) -> Rows:
        """With null for the cells that the user declared missing. An id may be any number."""
        if not (words := self.options.missing):
            return rows
        columns = (column for column in rows.cells if not is_named_as_id(column.name))
        return rows.with_cells(without_missing(column, words) for column in columns)

    def ends_in_totals(self, rows: Rows) -> bool:
        """Tell whether the last of these rows adds up the others, and note it if so."""
        column = next(column for column in rows.cells if column[-1] is not None)
        word = column[-1]
        if not is_totals_word(str(word)):
            return False
        if (column == word).sum() > 1 or len(rows) < 3:
            return False  # a category
        self.notes.append(
            tr(
                "Left out {rows}, which holds totals.",
                rows=numbered(self.line_word, rows.lines[-1:]),
            )
        )
        return True

    def find(self, wanted: str) -> str | None:
        """Return the column of that name, whatever its letter case and spacing.

        Under a header of several rows, one row's part is enough if no other column has it.
        """
        if wanted in self._names:
            return wanted
        key = _name_key(wanted)
        found = self._by_key.get(key) or [self.columns[i] for i in self._by_part.get(key, ())]
        return found[0] if len(found) == 1 else None

    def column(self, wanted: str) -> str:
        """Return the column that a user means by a name, or by a position counted from 1."""
        if (found := self.find(wanted)) is not None:
            return found
        if re.fullmatch(r"-?[1-9]\d{0,5}", wanted) and abs(int(wanted)) <= len(self.columns):
            return self.columns[int(wanted) - (int(wanted) > 0)]
        if wanted in self.left_out:
            raise TableError(
                tr(
                    "{name}: {wanted!r} holds lists, records or bytes, which are not cells. For "
                    "several labels in a row, KNeighborsClassifier takes a column of 0 and 1 for "
                    "each.",
                    name=self.name,
                    wanted=wanted,
                )
            )
        if not self.has_header:
            raise TableError(
                tr(
                    "{name} seems to have no header, so give {wanted!r} as a column number from 1 "
                    "to {n_columns}. If its first row does hold names, add {option}.",
                    name=self.name,
                    wanted=wanted,
                    n_columns=len(self.columns),
                    option=self.options.names.header,
                )
            )
        close = get_close_matches(wanted, self.columns, n=1)
        hint = (
            tr("Did you mean {close!r}?", close=close[0])
            if close
            else tr("It has {columns}.", columns=quoted(self.columns))
        )
        raise TableError(
            sentences(tr("{name} has no column {wanted!r}.", name=self.name, wanted=wanted), hint)
        )

    def rename(self, names: Sequence[str]) -> None:
        """Name the columns; an empty name is made from the column's position."""
        check_width(self.name, len(names))
        # Polars takes these two forms of name for patterns.
        names = [f"[{name}]" if re.fullmatch(r"\*|\^.*\$", name) else name for name in names]
        self.columns = [name or f"column_{i}" for i, name in enumerate(names, 1)]
        self.headings = list(names) if self.has_header else self.columns
        self._names: dict[str, int] = {}
        self._by_key: dict[object, list[str]] = {}
        for i, name in enumerate(self.columns, 1):
            if (first := self._names.setdefault(name, i)) != i:
                raise TableError(
                    tr(
                        "{name}: columns {first} and {second} are both called {column!r}. Rename "
                        "one, or "
                        "if the names take several rows, set {option}.",
                        name=self.name,
                        first=first,
                        second=i,
                        column=name,
                        option=self.options.names.header_rows,
                    )
                )
            self._by_key.setdefault(_name_key(name), []).append(name)

    def _know_by_parts(self, header: Iterable[Sequence[str]]) -> None:
        """Let `find` know the columns by their cells in these rows."""
        for row in header:
            for position, part in enumerate(row[: len(self.columns)]):
                self._by_part.setdefault(_name_key(part), set()).add(position)

    def place(self, line: int) -> str:
        return tr("{name}, {row}", name=self.name, row=numbered(self.line_word, [line]))

    def no_rows(self) -> TableError:
        return TableError(tr("{name} has no rows of data.", name=self.name))


def _name_key(name: str) -> object:
    return loose_key(name.replace("_", " "))
