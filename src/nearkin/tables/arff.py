"""Weka's ARFF files, with the names, types and weights that they declare.

SciPy's reader has no strings, sparse rows or labels beyond ASCII, so Polars splits the lines.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import polars as pl

from nearkin.language import tr
from nearkin.tables.cells import refuse
from nearkin.tables.decoding import TextFile
from nearkin.tables.layout import Layout
from nearkin.tables.limits import BATCH_CELLS, check_implied_zeros
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.records import RecordTable
from nearkin.tables.rows import Rows
from nearkin.tables.values import located
from nearkin.text import unused_name

#: The bytes that are read at a time, which bounds the memory.
_BLOCK = 1 << 22
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = rf"{_QUOTED}|%.*|[^\s,{{}}%]+"
_ATTRIBUTE = re.compile(rf"(?i)\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
#: A row may end in its weight, as in ``1.8,p,{2}``.
_WEIGHT = r",\s*\{\s*([-+.\deE]+)\s*\}\s*(%.*)?$"
#: Java's letters for the parts of a date, with those of `strptime`.
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_DATE_PARTS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p"}
_DATE_PARTS |= {
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "EEEE": "%A",
    "EEE": "%a",
    "Z": "%z",
    "XXX": "%z",
}


def is_arff(head: str) -> bool:
    return re.match(r"(?i)\s*(%.*\n\s*)*@relation\b", head) is not None


class ArffTable(RecordTable):
    line_word = "line"
    may_end_in_leftovers = False

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        super().__init__(file.name, options)
        self._file, self.encoding, self.notes = file, file.encoding, [*file.notes]
        names, types, data_line = self._read_header()
        names = _cells(pl.Series(names, dtype=pl.String)).list.join("").to_list()
        levels = _cells(pl.Series([text if text[0] == "{" else "" for text in types])).to_list()
        #: What a sparse row means by leaving a cell out.
        self._zeros = [declared[0] if declared else "0" for declared in levels]
        self._types = types
        with file.open() as stream:
            blocks = iter(lambda: file.read(stream, _BLOCK), "")
            if any(
                pl.Series([text]).str.contains(f"(?m)^ *[^@% \n].*{_WEIGHT}")[0] for text in blocks
            ):
                self.weight_column = unused_name("weight", names)
                names.append(self.weight_column)
                self.notes.append(
                    tr(
                        "Read the rows' weights as the column {weight_column!r}.",
                        weight_column=self.weight_column,
                    )
                )
        self._layout = Layout(names, True, data_line + 1, frozenset({len(names)}))
        self.rename(names)

    def stores_numbers(self, column: str) -> bool:
        return True

    def _read_header(self) -> tuple[list[str], list[str], int]:
        names: list[str] = []
        types: list[str] = []
        with self._file.open() as file:
            for number, line in enumerate(iter(lambda: self._file.read(file, 0), ""), 1):
                if names and line.strip().lower().startswith("@data"):
                    return names, types, number
                if found := _ATTRIBUTE.match(line):
                    if found[2].lower().startswith("relational"):
                        raise TableError(
                            tr(
                                "{place}: {column} holds tables, not cells.",
                                place=self.place(number),
                                column=found[1],
                            )
                        )
                    names.append(found[1])
                    types.append(found[2])
        raise TableError(
            tr("{name} is ARFF without its @attribute lines or its @data line.", name=self.name)
        )

    def _records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        line, n_zeros, width = 1, 0, len(self._zeros)
        with self._file.open() as file:
            while text := self._file.read(file, _BLOCK):
                lines = pl.Series(text.removesuffix("\n").split("\n")).str.strip_chars()
                numbers = pl.int_range(line, line + len(lines), eager=True)
                line += len(lines)
                records = pl.DataFrame({"line": numbers, "sparse": lines.str.starts_with("{")})
                if self.weight_column:
                    records = records.with_columns(weight=lines.str.extract(_WEIGHT).fill_null("1"))
                    lines = lines.str.replace(_WEIGHT, "")
                records = records.with_columns(fields=_cells(lines))
                records = records.filter(numbers >= self._layout.first_line)
                records = records.filter(pl.col("sparse") | (pl.col("fields").list.len() > 0))
                n_pairs = records.filter("sparse")["fields"].list.len().cast(pl.Int64) // 2
                n_zeros += int((width - n_pairs).sum())
                check_implied_zeros(self.name, n_zeros)
                for part in records.iter_slices(max(1, BATCH_CELLS // width)):
                    if part["sparse"].any():
                        rows = [
                            self._dense(number, cells) if is_sparse else cells
                            for number, cells, is_sparse in part["line", "fields", "sparse"].rows()
                        ]
                        part = part.with_columns(fields=pl.Series(rows, dtype=pl.List(pl.String)))
                    weight = ["weight"] if self.weight_column else []
                    yield part.select("line", pl.concat_list("fields", *weight))

    def _dense(self, line: int, pairs: list[str]) -> list[str]:
        row, indices = self._zeros.copy(), pairs[::2]
        if len(pairs) % 2 or not all(
            i.isdecimal() and len(i) < 10 and int(i) < len(row) for i in indices
        ):
            raise TableError(
                tr(
                    "{place} is not pairs of an index below {n_columns:,} and a value.",
                    place=self.place(line),
                    n_columns=len(row),
                )
            )
        for index, cell in zip(indices, pairs[1::2], strict=True):
            row[int(index)] = cell
        return row

    def batches(self) -> Iterator[Rows]:
        for rows in super().batches():
            with located(self, rows):
                typed = list(map(_as_declared, rows.cells, self._types))
            yield rows.with_cells(typed)


def _as_declared(cells: pl.Series, declared: str) -> pl.Series:
    """Levels and strings are categories, whatever they look like. Numbers are left to be parsed."""
    if re.match(r"(?i)\{|string", declared):
        return cells.cast(pl.Categorical)
    if not (found := re.match(r"""(?i)date\s+(?:"(.*?)"|'(.*)'|([^\s%]+))""", declared)):
        return cells
    pattern = "".join(filter(None, found.groups())).replace("\\'", "'")
    if re.fullmatch("yyyy(-MM.*)?", pattern):  # ISO 8601, which has one reading
        return cells
    form = re.sub(
        r"'(.*?)'|([A-Za-z])\2*", lambda part: part[1] or _DATE_PARTS.get(part[0], part[0]), pattern
    )
    moments = {}
    for cell in cells.drop_nulls().unique():
        with suppress(ValueError, re.error):
            moment = datetime.strptime(cell, form)
            # A year of two digits stays so, since its century depends on the whole column.
            moments[cell] = f"{moment:%d.%m.%y %H:%M:%S}" if "%y" in form else moment.isoformat()
    spelt = cells.replace_strict(moments, default=None, return_dtype=pl.String)
    refuse(
        cells,
        spelt.is_null() & cells.is_not_null(),
        tr("is not a date of the form {pattern!r}", pattern=pattern),
    )
    return spelt


def _cells(lines: pl.Series) -> pl.Series:
    """Each line's values, less quotation marks and comments. A missing value is empty."""
    token = pl.element()
    unquoted = token.str.slice(1, token.str.len_chars() - 2).str.replace_many(
        {r"\\": "\\", r"\'": "'", r"\"": '"', r"\%": "%", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
    )
    value = pl.when(token.str.contains(f"^(?:{_QUOTED})$")).then(unquoted)
    tokens = lines.str.extract_all(_TOKEN).list.eval(token.filter(~token.str.starts_with("%")))
    return tokens.list.eval(value.when(token == "?").then(pl.lit("")).otherwise(token))
