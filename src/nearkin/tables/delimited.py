"""CSV, TSV and whitespace-separated files."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import TextIO

import polars as pl

from nearkin.language import tr
from nearkin.tables.decoding import TextFile
from nearkin.tables.dialect import count_comments, find_dialect, word_pattern
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.records import RecordTable

BLOCK = 1 << 22  # characters read at a time, which bounds the memory of a batch


class DelimitedTable(RecordTable):
    line_word = "line"

    def __init__(self, file: TextFile, options: ReadOptions, expected: Collection[str]) -> None:
        super().__init__(file.name, options)
        self._file, self.encoding, self.notes = file, file.encoding, [*file.notes]
        skip = count_comments(file.head) if options.skip_lines is None else options.skip_lines
        head = file.head.split("\n", skip)[-1]
        self._separator, self._quote = find_dialect(head, options.separator)
        self.separator = self._separator
        starts_quoted = head.split("\n", 2)[:2][-1].startswith(self._quote)
        self._find_table(expected, skip, row_names=starts_quoted or self.separator == "\t")

    def _records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        with self._file.open() as file:
            line = 1
            while text := self._file.read(file, size or BLOCK):
                if self._quote in text and self._separator != " ":
                    records, line = self._split_quoted(text, file, line)
                else:
                    records, line = self._split_plain(text, line)
                yield records

    def _split_plain(self, text: str, first: int) -> tuple[pl.DataFrame, int]:
        """Without quotes each line is a record, and Polars splits them all at once."""
        lines = pl.Series("text", [text.removesuffix("\n")]).str.split("\n")[0].alias("text")
        line = pl.col("text")
        if self._separator == " ":
            fields = line.str.extract_all(word_pattern(self._quote))
            fields = fields.list.eval(pl.element().str.strip_chars(self._quote))
        else:
            fields = line.str.split(self._separator)
        records = lines.to_frame().select(
            line=pl.int_range(first, first + len(lines)), fields=fields
        )
        return records, first + len(lines)

    def _split_quoted(self, text: str, rest: TextIO, first: int) -> tuple[pl.DataFrame, int]:
        """A quoted cell may hold line ends, so the last record may run on into the file's rest."""
        count = text.removesuffix("\n").count("\n") + 1
        quote, separator = self._quote, self._separator
        text = re.sub(rf"(?<!{quote}){quote} +(?={re.escape(separator)}|\n|\Z)", quote, text)
        lines = chain(io.StringIO(text), iter(lambda: self._file.read(rest, 0), ""))
        reader = csv.reader(
            lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        starts, records = [], []
        while reader.line_num < count:
            start = first + reader.line_num
            try:
                fields = next(reader)
            except csv.Error as error:
                if "limit" in str(error):
                    limit = csv.field_size_limit()
                    raise TableError(
                        tr(
                            "{place}: a cell is longer than {limit:,} characters, or a quotation "
                            "mark ({quote}) opens a cell and does not close it.",
                            place=self.place(start),
                            limit=limit,
                            quote=quote,
                        )
                    ) from None
                raise TableError(
                    tr(
                        "{place}: a quotation mark ({quote}) opens a cell and does not close it.",
                        place=self.place(start),
                        quote=quote,
                    )
                ) from None
            if first + reader.line_num > start + 1 and _are_whole_rows(fields, separator):
                raise TableError(
                    tr(
                        "{place}: a quotation mark ({quote}) opens a cell that runs to line "
                        "{last}, yet each line looks like a row. Remove the marks, or save the "
                        "table as Excel or Parquet.",
                        place=self.place(start),
                        quote=quote,
                        last=first + reader.line_num - 1,
                    )
                )
            starts.append(start)
            records.append(fields or [""])
        return _as_frame(starts, records), first + reader.line_num


def _as_frame(starts: list[int], records: list[list[str]]) -> pl.DataFrame:
    # One flat column, regrouped, is several times faster to build than a column of lists.
    cells = pl.Series("fields", list(chain.from_iterable(records)), dtype=pl.String)
    lengths = pl.Series(list(map(len, records)), dtype=pl.UInt32)
    lines = pl.select(pl.lit(pl.Series(starts, dtype=pl.Int64)).repeat_by(lengths)).to_series()
    flat = pl.DataFrame({"line": lines.explode(), "fields": cells})
    return flat.set_sorted("line").group_by("line", maintain_order=True).agg("fields")


def _are_whole_rows(fields: list[str], separator: str) -> bool:
    """Tell whether a record of several lines may be rows that two stray quotation marks joined.

    Addresses hold commas and line ends, so there it takes a mark that is a cell by itself.
    """
    has_lone_mark = any("\n" in cell and cell.startswith((separator, "\n")) for cell in fields)
    lines = separator.join(fields).split("\n")
    are_full = all(line.count(separator) == len(fields) - 1 for line in lines)
    return are_full and (has_lone_mark or separator == "\t")
