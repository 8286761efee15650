"""Weka's ARFF files, as text cells under the declared names.

SciPy's reader has no strings, sparse rows or labels beyond ASCII, so Polars splits the lines.
"""

import re
from collections.abc import Iterator

import polars as pl

from nearkin.tables.decoding import TextFile
from nearkin.tables.layout import Layout
from nearkin.tables.limits import check_implied_zeros
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.records import RecordTable

#: The bytes that are read, and the cells that are parsed, at a time. They bound the memory.
_BLOCK = 1 << 22
_BATCH_CELLS = 1 << 20
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = rf"{_QUOTED}|%.*|[^\s,{{}}]+"
_ATTRIBUTE = re.compile(rf"(?i)\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")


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
        #: The columns that are declared as categories, though they look like numbers.
        self._codes = [
            i for i, cells in enumerate(levels) if re.fullmatch(r"[-+.\d]+", "".join(cells))
        ]
        self._layout = Layout(names, True, data_line + 1, [], None, frozenset({len(names)}))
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
                            f"{self.place(number)}: {found[1]} holds tables, not cells."
                        )
                    names.append(found[1])
                    types.append(found[2])
        raise TableError(f"{self.name} is ARFF without its @attribute lines or its @data line.")

    def _records(self, size: int | None = None) -> Iterator[pl.DataFrame]:
        line, n_zeros, width = 1, 0, len(self.columns)
        with self._file.open() as file:
            while text := self._file.read(file, _BLOCK):
                lines = pl.Series(text.removesuffix("\n").split("\n")).str.strip_chars()
                numbers = pl.int_range(line, line + len(lines), eager=True)
                line += len(lines)
                records = pl.DataFrame(
                    {"line": numbers, "fields": _cells(lines), "sparse": lines.str.starts_with("{")}
                ).filter(numbers >= self._layout.first_line)
                records = records.filter(pl.col("sparse") | (pl.col("fields").list.len() > 0))
                n_pairs = records.filter("sparse")["fields"].list.len().cast(pl.Int64) // 2
                n_zeros += int((width - n_pairs).sum())
                check_implied_zeros(self.name, n_zeros)
                for part in records.iter_slices(max(1, _BATCH_CELLS // width)):
                    if part["sparse"].any():
                        rows = [self._dense(*row[:2]) if row[2] else row[1] for row in part.rows()]
                        part = part.with_columns(fields=pl.Series(rows, dtype=pl.List(pl.String)))
                    yield part.drop("sparse")

    def _dense(self, line: int, pairs: list[str]) -> list[str]:
        row = self._zeros.copy()
        try:
            for index, cell in zip(pairs[::2], pairs[1::2], strict=True):
                row[int(index)] = cell
        except (ValueError, IndexError):
            raise TableError(
                f"{self.place(line)} is not pairs of an index below {len(row):,} and a value."
            ) from None
        return row

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        for cells, lines in super()._batches():
            yield cells.with_columns(pl.nth(self._codes).cast(pl.Categorical)), lines


def _cells(lines: pl.Series) -> pl.Series:
    """Each line's values, less quotation marks and comments. A missing value is empty."""
    token = pl.element()
    unquoted = token.str.slice(1, token.str.len_chars() - 2).str.replace_many(
        {r"\\": "\\", r"\'": "'", r"\"": '"', r"\%": "%", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
    )
    value = pl.when(token.str.contains(f"^(?:{_QUOTED})$")).then(unquoted)
    tokens = lines.str.extract_all(_TOKEN).list.eval(token.filter(~token.str.starts_with("%")))
    return tokens.list.eval(value.when(token == "?").then(pl.lit("")).otherwise(token))
