"""One row, read without a table.

Polars takes longer over a column of one cell than the search takes over the row. So a cell that
needs no parsing is encoded here: a finite number, a boolean, or a category exactly as in training.
Only the other cells go through the readers of columns.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from nearkin.auto.encoding.columns import Column, read_columns
from nearkin.auto.encoding.forks import check_polars_runs
from nearkin.auto.encoding.frames import as_frame
from nearkin.auto.model import AutoModel, TableRows
from nearkin.explain.flags import Flag
from nearkin.explain.rows import Rows
from nearkin.locks import built_once
from nearkin.tables.cells import LARGEST_EXACT_INTEGER

_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


class _Shortcut(NamedTuple):
    """How a column's first field follows from a plain cell. Its missing indicator is then 0."""

    column: Column
    field: int
    is_number: bool
    codes: dict[Any, int]


@built_once
def _shortcuts(model: AutoModel) -> list[_Shortcut]:
    found, shortcuts = model.findings, []
    firsts = {found.encoding.fields[i].column: i for i in found.encoding.first_fields.tolist()}
    for i, column in enumerate(column for column in found.columns if column.used):
        codes: dict[Any, int] = {False: 0, True: 1} if column.role == "boolean" else {}
        if i in found.encoding.levels and column.format.kind == "text":
            levels = enumerate(found.encoding.levels[i])
            codes = {level: code for code, level in levels if level is not None}
        shortcuts.append(_Shortcut(column, firsts[i], column.role == "number", codes))
    return shortcuts


class OneRow(TableRows):
    """The `TableRows` that `View.assess` needs. The frame is made only if it is asked for."""

    def __init__(self, training: TableRows, X: Any, given: Mapping[Any, Any]) -> None:
        model, self._X = training.model, X
        vars(self).update(model=model, n_jobs=training.n_jobs)
        encoding, others = model.findings.encoding, {}
        fields = [0.0] * len(encoding.fields)
        for i, (column, field, is_number, codes) in enumerate(_shortcuts(model)):
            cell = given[column.name]
            kind = type(cell)
            if (
                is_number
                and kind in _NUMBERS
                and -LARGEST_EXACT_INTEGER <= cell <= LARGEST_EXACT_INTEGER
            ):
                fields[field] = cell
            elif (kind is str or kind is bool) and cell in codes:
                fields[field] = codes[cell]
            else:
                others[i] = column
        cells, self._parsed = np.array([fields], np.float64), {}
        if others:
            check_polars_runs(X, model.table)
            names = {column.name for column in others.values()}
            frame = model.frame_of_row(X, names) if X is given else as_frame(X, names)
            parsed = read_columns(frame, list(others.values())).get_columns()
            self._parsed = dict(zip(others, parsed, strict=True))
            encoding.fill(cells, self._parsed)
        vars(self)["cells"] = cells

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.model.read(self._X)

    def __len__(self) -> int:
        return 1

    @cached_property
    def empty(self) -> np.ndarray:
        return np.array([sum(c.null_count() for c in self._parsed.values()) == len(self.names)])

    def flag_cells(self) -> list[Flag]:
        if not (self._parsed and self.model.findings.checks_cells):
            return []
        return self.model.novelty().flags(self._parsed, self.empty)

    def pieces(self) -> Iterator["OneRow"]:
        yield self


def read_to_assess(training: Rows, X: Any) -> Rows:
    """Like an automatic model's ``training.read``, but quick for one row."""
    assert isinstance(training, TableRows)
    found, given = training.model.findings, None
    if isinstance(X, Mapping):
        given = X
    elif isinstance(X, pl.DataFrame) and len(X) == 1:
        given = X.row(0, named=True)
    elif nw.dependencies.is_pandas_dataframe(X) and len(X) == 1 and X.columns.is_unique:
        given = dict(zip(X.columns.tolist(), X.to_numpy(object)[0].tolist(), strict=True))
    if given is None or not found.has_header or not given.keys() >= set(found.used_columns):
        return training.read(X)
    return OneRow(training, X, given)
