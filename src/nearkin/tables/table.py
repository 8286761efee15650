"""A file as named columns and numbered rows, whole or in batches."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from nearkin.tables.cells import loose_key
from nearkin.tables.delimited import DelimitedFile
from nearkin.tables.layout import Record, find_layout
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.rows import Rows
from nearkin.tables.workbook import Sheet
from nearkin.text import count, numbered, quoted

MAX_COLUMNS = 50_000

_HEAD_RECORDS = 120
_PARQUET_BATCH_CELLS = 1 << 20
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODING_NAMES = {"utf_16": "UTF-16", "gb18030": "GBK", "cp1252": "Windows-1252"}
_IS_BLANK_LINE = (pl.col("fields").list.len() <= 1) & (
    pl.col("fields").list.first().fill_null("").str.strip_chars() == ""
)


class Table:
    """An open table. ``notes`` collects what a user should know about how it was read.

    ``headings`` are the columns' names as the file has them, which may be empty.
    """

    separator: str | None = None
    has_header = True
    line_word = "row"

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.notes: list[str] = []

    def batches(self) -> Iterator[Rows]:
        """Yield all rows in order, a bounded number at a time. Empty cells are null."""
        n_before = 0
        for cells, lines in self._batches():
            yield Rows(cells, lines, pl.int_range(1, len(lines) + 1, eager=True) + n_before)
            n_before += len(lines)

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        raise NotImplementedError

    def read(self) -> Rows:
        """Return the rows that hold data: not the empty ones, nor a last row of totals."""
        parts = [rows.filter(~rows.is_empty()) for rows in self.batches()]
        if not any(parts):
            raise self.no_rows()
        rows = Rows.join(parts)
        return rows.filter(rows.lines != rows.lines[-1]) if self.ends_in_totals(rows) else rows

    def ends_in_totals(self, rows: Rows) -> bool:
        """Tell whether the last of these rows adds up the others, and note it if so."""
        column = next(column for column in rows.cells if column[-1] is not None)
        word = column[-1]
        if not re.fullmatch(r"(?i)((grand )?totals?|[合总] *计)[:：]?", str(word)):
            return False
        if (column == word).sum() > 1 or len(rows) < 3:
            return False  # a category
        self.notes.append(f"Left out {self.line_word} {rows.lines[-1]}, which holds totals.")
        return True

    def find(self, wanted: str) -> str | None:
        """Return the column of that name, whatever its letter case and spacing."""
        if wanted in self._names:
            return wanted
        found = self._by_key.get(_name_key(wanted), [])
        return found[0] if len(found) == 1 else None

    def column(self, wanted: str) -> str:
        """Return the column that a user means by a name, or by a position counted from 1."""
        if (found := self.find(wanted)) is not None:
            return found
        if re.fullmatch(r"-?[1-9]\d{0,5}", wanted) and abs(int(wanted)) <= len(self.columns):
            return self.columns[int(wanted) - (int(wanted) > 0)]
        if not self.has_header:
            raise TableError(
                f"{self.name} seems to have no header, so give {wanted!r} as a column number from "
                f"1 to {len(self.columns)}. If its first row does hold names, add --header."
            )
        close = get_close_matches(wanted, self.columns, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {quoted(self.columns)}."
        raise TableError(f"{self.name} has no column {wanted!r}. {hint}")

    def rename(self, names: Sequence[str]) -> None:
        """Name the columns; an empty name is made from the column's position."""
        if len(names) > MAX_COLUMNS:
            raise TableError(
                f"{self.name} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}."
            )
        # Polars takes these two forms of name for patterns.
        names = [f"[{name}]" if re.fullmatch(r"\*|\^.*\$", name) else name for name in names]
        self.columns = [name or f"column_{i}" for i, name in enumerate(names, 1)]
        self.headings = list(names) if self.has_header else self.columns
        self._names: dict[str, int] = {}
        self._by_key: dict[object, list[str]] = {}
        for i, name in enumerate(self.columns, 1):
            if (first := self._names.setdefault(name, i)) != i:
                raise TableError(
                    f"{self.name}: columns {first} and {i} are both called {name!r}. Rename one."
                )
            self._by_key.setdefault(_name_key(name), []).append(name)

    def place(self, line: int) -> str:
        return f"{self.name}, {self.line_word} {line}"

    def no_rows(self) -> TableError:
        return TableError(f"{self.name} has no rows of data.")


class _RecordTable(Table):
    """A text file or a sheet, in which the table has to be found."""

    def __init__(
        self,
        source: DelimitedFile | Sheet,
        name: str,
        options: ReadOptions,
        expected: Collection[str],
    ) -> None:
        super().__init__(name, options)
        self._source = source
        if isinstance(source, DelimitedFile):
            self.separator, self.line_word = source.separator, "line"
            if not options.encoding and source.encoding in _ENCODING_NAMES:
                encoding = _ENCODING_NAMES[source.encoding]
                self.notes.append(f"Read the text as {encoding}; --encoding names another.")
        elif source.others and options.sheet is None:
            self.notes.append(f"Read sheet {source.title!r}; --sheet chooses another.")

        self._layout = layout = find_layout(self._head(), expected, options.header)
        self.has_header = layout.has_header
        self.rename(layout.names)
        if layout.title_lines:
            self.notes.append(
                f"Skipped {numbered(self.line_word, layout.title_lines)}, above the table."
            )
        if layout.units_line:
            self.notes.append(f"Skipped {self.line_word} {layout.units_line}, which holds units.")

    def _head(self) -> list[Record]:
        head: list[Record] = []
        for records in self._source.records(1 << 16):
            records = records.filter(pl.col("line") > (self.options.skip_lines or 0))
            filled = records.filter(pl.col("fields").list.join("").str.strip_chars() != "")
            head += filled.head(_HEAD_RECORDS - len(head)).rows()
            if len(head) == _HEAD_RECORDS:
                break
        if not head:
            below = f" below line {self.options.skip_lines}" if self.options.skip_lines else ""
            raise TableError(f"{self.name} is empty{below}.")
        return head

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        for records in self._source.records():
            records = records.filter(pl.col("line") >= self._layout.first_line)
            if len(self.columns) > 1:  # in a single column, a blank line is an empty cell
                records = records.filter(~_IS_BLANK_LINE)
            if records.height:
                self._check_lengths(records)
                yield self._as_columns(records["fields"]), records["line"]

    def _as_columns(self, fields: pl.Series) -> pl.DataFrame:
        width = len(self.columns)
        if (fields.list.len() != width).any():
            fields = fields.list.gather(list(range(width)), null_on_oob=True)
        flat = fields.explode().str.strip_chars()
        flat = flat.scatter((flat == "").arg_true(), None)
        # One gather puts the cells in column order: a call for each column is slow in a wide table.
        by_column = flat.gather(np.arange(len(flat), dtype=np.uint32).reshape(-1, width).T.ravel())
        height = len(fields)
        return pl.DataFrame(
            {name: by_column.slice(i * height, height) for i, name in enumerate(self.columns)}
        )

    def _check_lengths(self, records: pl.DataFrame) -> None:
        """Refuse a row that is too long or too short: its cells may be under the wrong names."""
        width = len(self.columns)
        fields = pl.col("fields")
        suspects = records.filter(fields.list.len() != width)
        length = fields.list.len()
        beyond = fields.list.slice(width).list.join("").str.strip_chars() != ""
        filled = fields.list.join("").str.strip_chars() != ""
        wrong = suspects.filter(
            beyond | (filled & ((length < width) | ~length.is_in(list(self._layout.lengths))))
        )
        if wrong.is_empty():
            return
        line, found = wrong.row(0)
        if self.separator is None:
            raise TableError(
                f"{self.place(line)} has a cell to the right of the table's last column."
            )
        n_fields = len(found) - (min(self._layout.lengths) - width if len(found) > width else 0)
        n_fields = n_fields if n_fields != width else len(found)
        hint = " A cell that holds the separator needs quotation marks." if n_fields > width else ""
        raise TableError(
            f"{self.place(line)} has {count(n_fields, 'field')}, but the table has "
            f"{count(width, 'column')}.{hint}"
        )


class _ParquetTable(Table):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        with self._as_table_errors():
            schema = self._scan.collect_schema()
            self._height = self._scan.select(pl.len()).collect().item()
        nested = [name for name, dtype in schema.items() if dtype.is_nested() or dtype == pl.Binary]
        if nested:
            self.notes.append(f"Left out {quoted(nested)}: lists, records and bytes are not cells.")
        self._stored = {name: i for i, name in enumerate(schema) if name not in nested}
        if not self._stored:
            raise TableError(f"{name} has no column of numbers, dates or text.")
        self.rename([name.strip() for name in self._stored])

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        size = max(1000, _PARQUET_BATCH_CELLS // len(self.columns))
        for start in range(0, self._height, size):
            with self._as_table_errors():
                cells = (
                    self._scan.slice(start, size).select(pl.nth(*self._stored.values())).collect()
                )
            cells.columns = self.columns
            yield cells, pl.int_range(start + 1, start + 1 + cells.height, eager=True)

    @contextmanager
    def _as_table_errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise TableError(f"{self.name} is a damaged or incomplete Parquet file.") from None


@contextmanager
def open_table(
    path: str | os.PathLike[str], options: ReadOptions | None = None, expected: Collection[str] = ()
) -> Iterator[Table]:
    """Open a text, Excel or Parquet file, told apart by content; ``"-"`` is standard input.

    ``expected`` names columns that should be there, to help find the header.
    """
    options = options or ReadOptions()
    is_stdin = os.fspath(path) == "-"
    name = "Standard input" if is_stdin else os.fspath(path)
    if not is_stdin and Path(path).is_file():
        yield _open_file(Path(path), name, options, expected)
        return
    if not is_stdin and Path(path).is_dir():
        raise TableError(f"{name} is a folder, not a table.")
    # A pipe can be read only once, and a table is read more than once.
    with TemporaryDirectory(prefix="nearkin-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "table")
        with (
            nullcontext(sys.stdin.buffer) if is_stdin else Path(path).open("rb") as pipe,
            copy.open("wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
        yield _open_file(copy, name, options, expected)


def _open_file(path: Path, name: str, options: ReadOptions, expected: Collection[str]) -> Table:
    with path.open("rb") as file:
        signature = file.read(40)
    if signature.startswith(_WORKBOOK_SIGNATURES) and signature.endswith(b"model.json"):
        raise TableError(f"{name} is a model, not a table.")
    if signature.startswith(b"PAR1") and not signature[4:5].decode("latin-1").isprintable():
        return _ParquetTable(path, name, options)
    if signature.startswith(b"\x1f\x8b"):
        raise TableError(f"{name} is compressed. Unpack it first.")
    reader = Sheet if signature.startswith(_WORKBOOK_SIGNATURES) else DelimitedFile
    return _RecordTable(reader(path, name, options), name, options, expected)


def _name_key(name: str) -> object:
    return loose_key(name.replace("_", " "))
