"""Parquet files, whose cells keep their types."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from nearkin.tables.cells import holds_number_lists
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.table import Table
from nearkin.tables.zones import offset_of
from nearkin.text import quoted

#: The cells that are read at a time, which bounds the memory.
_BATCH_CELLS = 1 << 20
#: The most digits that Polars' decimals hold.
_MOST_DIGITS = 38
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"  # without it, Polars panics at +05:30


class ParquetTable(Table):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        with path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            if file.read() != b"PAR1":
                raise TableError(f"{name} is a damaged or incomplete Parquet file.")
        with self._reading():
            self._scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
            schema = self._scan.collect_schema()
            for column, dtype in schema.items():
                if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MOST_DIGITS:
                    raise TableError(
                        f"{name}: column {column!r} holds decimals of {dtype.precision} digits; "
                        f"the limit is {_MOST_DIGITS}. Save it as floating-point numbers."
                    )
            self._height = self._scan.select(pl.len()).collect().item()
        nested = [
            name
            for name, dtype in schema.items()
            if (dtype.is_nested() and not holds_number_lists(dtype)) or dtype == pl.Binary
        ]
        if nested:
            self.notes.append(
                f"Left out {quoted(nested)}: records, bytes and most lists are not cells."
            )
        self._stored = {name: i for i, name in enumerate(schema) if name not in nested}
        if not self._stored:
            raise TableError(f"{name} has no column of numbers, dates or text.")
        self.rename([name.strip() for name in self._stored])

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        size = max(1000, _BATCH_CELLS // len(self.columns))
        for start in range(0, self._height, size):
            with self._reading():
                stored = self._scan.slice(start, size).select(pl.nth(*self._stored.values()))
                columns = map(_with_offset_as_text, stored.collect())
                cells = pl.DataFrame(dict(zip(self.columns, columns, strict=True)))
            yield cells, pl.int_range(start + 1, start + 1 + cells.height, eager=True)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        was_set = _ANY_ZONE in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise TableError(f"{self.name} cannot be read as Parquet: {cause}.") from None
        finally:
            if not was_set:
                os.environ.pop(_ANY_ZONE, None)


def _with_offset_as_text(column: pl.Series) -> pl.Series:
    """Polars has no type for times at an offset such as +05:30, so they are spelt out."""
    zone = getattr(column.dtype, "time_zone", None) or ""
    if not re.match(r"[+-]\d", zone):
        return column
    local = column.cast(pl.Datetime("us")) + offset_of(zone)
    return local.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}")
