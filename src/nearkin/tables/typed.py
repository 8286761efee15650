"""Files whose cells have types, each read by a library: Parquet, JSON Lines, SPSS and Stata."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.language import mark, tr
from nearkin.tables.cells import as_text, holds_number_lists
from nearkin.tables.decoding import TextFile
from nearkin.tables.limits import BATCH_CELLS, check_implied_zeros, check_width
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.table import Table
from nearkin.tables.zones import offset_of
from nearkin.text import quoted

#: The most digits that Polars' decimals hold.
_MOST_DIGITS = 38
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"  # without it, Polars panics at +05:30
#: By pandas' name of a frequency, Polars' name of the time that its periods count from 1970.
_PERIODS = {"Y": "y", "A": "y", "Q": "q", "M": "mo", "D": "d", "h": "h", "min": "m", "s": "s"}
_MONTHS = "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV"


class _TypedTable(Table):
    _format: str  # as messages name it

    def _open(self, scan: pl.LazyFrame) -> None:
        with self._reading():
            self._scan, self._height = scan, scan.select(pl.len()).collect().item()
            empty = scan.head(0).collect()
        schema = {column.name: without_extension(column).dtype for column in empty}
        self.left_out = [
            name
            for name, dtype in schema.items()
            if (dtype.is_nested() and not holds_number_lists(dtype)) or dtype == pl.Binary
        ]
        if self.left_out:
            self.notes.append(
                tr(
                    "Left out {left_out}: records, bytes and most lists are not cells.",
                    left_out=quoted(self.left_out),
                )
            )
        self._stored = {name: i for i, name in enumerate(schema) if name not in self.left_out}
        if not self._stored:
            raise TableError(tr("{name} has no column of numbers, dates or text.", name=self.name))
        self.rename([name.strip() for name in self._stored])

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        size = max(1000, BATCH_CELLS // len(self.columns))
        for start in range(0, self._height, size):
            with self._reading():
                stored = self._scan.slice(start, size).select(pl.nth(*self._stored.values()))
                columns = map(_with_offset_as_text, map(without_extension, stored.collect()))
                cells = pl.DataFrame(dict(zip(self.columns, columns, strict=True)))
            yield cells, pl.int_range(start + 1, start + 1 + cells.height, eager=True)

    @contextmanager
    def _reading(self, *faults: type[BaseException]) -> Iterator[None]:
        faults += (pl.exceptions.PolarsError, pl.exceptions.PanicException)
        was_set = _ANY_ZONE in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        try:
            yield
        except faults as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise TableError(
                tr(
                    "{name} cannot be read as {format}: {cause}.",
                    name=self.name,
                    format=tr(self._format),
                    cause=cause,
                )
            ) from None
        finally:
            if not was_set:
                os.environ.pop(_ANY_ZONE, None)


class ParquetTable(_TypedTable):
    _format = "Parquet"

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        with path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            if file.read() != b"PAR1":
                raise TableError(tr("{name} is a damaged or incomplete Parquet file.", name=name))
        with self._reading():
            scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
            schema = scan.collect_schema()
        for column, dtype in schema.items():
            if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MOST_DIGITS:
                raise TableError(
                    tr(
                        "{name}: column {column!r} holds decimals of {precision} digits; the limit "
                        "is {most_digits}. Save it as floating-point numbers.",
                        name=name,
                        column=column,
                        precision=dtype.precision,
                        most_digits=_MOST_DIGITS,
                    )
                )
        self._open(scan)


class JsonLinesTable(_TypedTable):
    _format = mark("JSON Lines, with one object on each line")

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        super().__init__(file.name, options)
        self.notes += file.notes
        with file.open() as stream, self._reading(json.JSONDecodeError):
            content = file.read(stream, -1).encode()
            types = pl.scan_ndjson(content, infer_schema_length=None).collect_schema()
            check_width(self.name, len(types))
            check_implied_zeros(self.name, len(types) * content.count(b"\n") - content.count(b":"))
            # Polars lists the keys in no fixed order, so those of the first line come first.
            keys = [*json.loads(file.head.lstrip().partition("\n")[0]), *sorted(types)]
            frame = pl.read_ndjson(content, schema={key: types[key] for key in keys})
        self._open(frame.lazy())


class StatisticsTable(_TypedTable):
    """A file of SPSS or of Stata. What it declares missing is missing."""

    def __init__(self, path: Path, name: str, options: ReadOptions, program: str) -> None:
        super().__init__(name, options)
        self._format = tr("a file of {program}", program=program)
        try:
            import pyreadstat
        except ImportError:
            raise TableError(
                tr(
                    "{name} is {format}. To read it, run: pip install pyreadstat",
                    name=name,
                    format=self._format,
                )
            ) from None
        read = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
        with (
            path.open("rb") as file,
            self._reading(pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError),
        ):
            frame, about = read(file, output_format="polars", encoding=options.encoding)
        labels, measures = about.variable_value_labels, about.variable_measure
        columns = (
            _labelled(column, labels.get(column.name, {}), measures.get(column.name) == "ordinal")
            for column in frame
        )
        self._open(pl.DataFrame(list(columns)).lazy())


def without_extension(column: pl.Series) -> pl.Series:
    """A column of one of Arrow's extension types as it is stored, and pandas' periods as dates."""
    if not isinstance(dtype := column.dtype, pl.BaseExtension):
        return column
    stored = column.ext.storage()
    if dtype.ext_name() != "pandas.period":
        return stored
    frequency, _, last = json.loads(dtype.ext_metadata() or "{}").get("freq", "").partition("-")
    if frequency not in _PERIODS:  # weeks and business days stay numbered
        return stored
    # A fiscal year, such as Q-MAR's, starts after its last month in the year before.
    start = (
        datetime(1970, 1, 1) if last in ("", "DEC") else datetime(1969, _MONTHS.index(last) + 2, 1)
    )
    offsets = pl.lit(stored).cast(pl.String) + _PERIODS[frequency]
    return pl.select(pl.lit(start).dt.offset_by(offsets).alias(column.name)).to_series()


def _labelled(column: pl.Series, labels: dict[Any, str], is_ordered: bool) -> pl.Series:
    """Categories, if every value has a label. Else the numbers, as integers if they are whole."""
    if column.dtype == pl.String:
        column = as_text(column)
    elif (
        column.dtype.is_float()
        and ((whole := column.cast(pl.Int64, strict=False)).eq_missing(column)).all()
    ):
        column = whole
    if not labels or not set(column.drop_nulls().unique()) <= labels.keys():
        return column
    levels = dict.fromkeys(label for _, label in sorted(labels.items()))
    names = pl.Series(column.name, [labels.get(value) for value in column], pl.String)
    return names.cast(pl.Enum(levels) if is_ordered else pl.Categorical)


def _with_offset_as_text(column: pl.Series) -> pl.Series:
    """Polars has no type for times at an offset such as +05:30, so they are spelt out."""
    zone = getattr(column.dtype, "time_zone", None) or ""
    if not re.match(r"[+-]\d", zone):
        return column
    local = column.cast(pl.Datetime("us")) + offset_of(zone)
    return local.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}")
