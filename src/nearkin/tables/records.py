"""Tables made of records: a line number and a list of text fields."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from nearkin.language import tr
from nearkin.tables.layout import Layout, Record, find_layout
from nearkin.tables.limits import check_width
from nearkin.tables.options import TableError
from nearkin.tables.table import Table
from nearkin.text import count, numbered, sentences

#: The first records, among which the header and any title above it are looked for.
_HEAD_RECORDS = 120
_IS_BLANK_LINE = (pl.col("fields").list.len() <= 1) & (
    pl.col("fields").list.first().fill_null("").str.strip_chars() == ""
)


class RecordTable(Table):
    """A text file or a sheet. Every record is checked against the layout."""

    may_end_in_leftovers = True
    _layout: Layout

    def _records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield frames with the columns ``line`` and ``fields``, of about ``size`` characters."""
        raise NotImplementedError

    def _find_table(self, expected: Collection[str], skip: int, row_names: bool = False) -> None:
        """Find the header below line ``skip``, name the columns, and note what is passed over."""
        layout = find_layout(self._head(skip), expected, self.options, row_names)
        self._layout, self.has_header = layout, layout.has_header
        self.rename(layout.names)
        unasked = [] if self.options.skip_lines is not None else range(1, skip + 1)
        if above := [*unasked, *layout.title_lines]:
            self.notes.append(
                tr("Skipped {rows}, above the table.", rows=numbered(self.line_word, above))
            )
        if len(layout.header) > 1:
            self._know_by_parts(row for _, row in layout.header)
            joined = numbered(self.line_word, (line for line, _ in layout.header))
            self.notes.append(tr("Joined {joined} into the columns' names.", joined=joined))
        if layout.unused_lines:
            unused = numbered(self.line_word, layout.unused_lines)
            self.notes.append(
                tr("Skipped the units or descriptions in {unused}, below the names.", unused=unused)
            )

    def _head(self, skip: int) -> list[Record]:
        head: list[Record] = []
        for records in self._records(1 << 16):
            records = records.filter(pl.col("line") > skip)
            filled = records.filter(pl.col("fields").list.join("").str.strip_chars() != "")
            filled = filled.head(_HEAD_RECORDS - len(head))
            check_width(self.name, max(filled["fields"].list.len(), default=0))
            head += filled.rows()
            if len(head) == _HEAD_RECORDS:
                break
        if not head:
            raise TableError(
                tr("{name} is empty below line {skip}.", name=self.name, skip=skip)
                if skip
                else tr("{name} is empty.", name=self.name)
            )
        return head

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        for records in self._records():
            records = records.slice(records["line"].search_sorted(self._layout.first_line))
            # In a single column, a blank line is an empty cell.
            if len(self.columns) > 1 and (records["fields"].list.len() <= 1).any():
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
        if self.line_word == "sheet row":
            raise TableError(
                tr(
                    "{place} has a cell to the right of the table's last column.",
                    place=self.place(line),
                )
            )
        n_fields = len(found) - (min(self._layout.lengths) - width if len(found) > width else 0)
        n_fields = n_fields if n_fields != width else len(found)
        hint = (
            tr("A cell that holds the separator needs quotation marks.") if n_fields > width else ""
        )
        raise TableError(
            sentences(
                tr(
                    "{place} has {fields}, but the table has {columns}.",
                    place=self.place(line),
                    fields=count(n_fields, "field"),
                    columns=count(width, "column"),
                ),
                hint,
            )
        )
