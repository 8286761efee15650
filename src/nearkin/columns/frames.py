"""From the data frames, arrays and lists that users pass to Polars frames and series."""

import datetime
from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Sized
from decimal import Decimal
from html import escape
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from nearkin.core.inputs import row_ids
from nearkin.core.labels import is_missing, unmasked
from nearkin.language import tr, tr_n
from nearkin.tables import as_text, check_polars_runs, is_forked, without_extension
from nearkin.text import amount, show

_SCALARS = (str, bytes, Real, Decimal, np.bool_, datetime.date, datetime.time, datetime.timedelta)
_CONTAINERS = (dict, list, set, tuple, np.ndarray)
#: The rows of a result that a notebook shows.
_MOST_LINES = 30


def header_of(X: Any) -> list[Any] | None:
    """The column names of a data frame, as they are, or None for an array."""
    if nw.dependencies.is_pandas_dataframe(X):
        return list(X.columns)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(tr("X is a lazy frame. Collect it first."))
    return frame.columns if isinstance(frame, nw.DataFrame) else None


def index_of(X: Any) -> pl.Series | None:
    """A pandas frame's index, as whole numbers or text, unless it only counts the rows."""
    ids = row_ids(X)
    if ids is None:
        return None
    cells = ids if ids.dtype.kind == "i" else [str(label) for label in X.index]
    return pl.Series(str(X.index.name or "index"), cells)


def as_frame(X: Any, wanted: set[str] | None = None) -> pl.DataFrame:
    """Convert a data frame, or only its ``wanted`` columns, or an array (columns x0, x1, ...)."""
    header = header_of(X)
    if header is None:
        return _from_array(X)
    names = [str(name) for name in header]
    kept = [i for i, name in enumerate(names) if wanted is None or name in wanted]
    for name, n_times in Counter(names[i] for i in kept).items():
        if n_times > 1:
            raise ValueError(
                tr(
                    "There are {n_times} columns named {name!r}. Give each its own name.",
                    n_times=n_times,
                    name=name,
                )
            )
        if name.startswith("^") and name.endswith("$"):
            raise ValueError(
                tr("Polars takes the column name {name!r} for a pattern. Rename it.", name=name)
            )
    if nw.dependencies.is_pandas_dataframe(X):
        return frame_of([_from_pandas(names[i], X.iloc[:, i]) for i in kept])
    columns = (X if isinstance(X, pl.DataFrame) else nw.from_native(X).to_polars()).get_columns()
    return frame_of([without_extension(columns[i]) for i in kept])


def records_in(X: Any) -> Sequence[Mapping[Any, Any]] | None:
    """The rows of a dict of cells, or of a list of such dicts. None for any other X."""
    if isinstance(X, Mapping):
        return [X]
    are_records = isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X)
    return X if are_records else None


def records_as_frame(
    rows: Sequence[Mapping[Any, Any]], wanted: set[str], embeddings: Collection[str]
) -> pl.DataFrame:
    """The ``wanted`` columns of some records. Only ``embeddings`` may hold lists."""
    columns = []
    for name, key in {str(key): key for row in rows for key in row if str(key) in wanted}.items():
        cells = [row.get(key) for row in rows]
        for cell in () if name in embeddings else cells:
            if isinstance(cell, Sized) and not isinstance(cell, str | bytes):
                raise TypeError(
                    tr(
                        "A dict is one row, but {name!r} holds a {kind}. Give one value for each "
                        "column, or pass a data frame.",
                        name=name,
                        kind=type(cell).__name__,
                    )
                )
        is_typed = isinstance(cells[0], np.generic) and len(set(map(type, cells))) == 1
        columns.append(
            _from_numpy(name, np.array(cells)) if is_typed else _from_objects(name, cells)
        )
    return frame_of(columns)


def frame_of(columns: list[pl.Series]) -> pl.DataFrame:
    """A frame whose columns keep their names, even an empty one."""
    return pl.DataFrame({column.name: column for column in columns})


def take_rows(table: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """A copy of some rows. Polars' own selection keeps the other rows' text, even in a pickle."""
    taken = (column.gather(rows) for column in table)
    return frame_of([cells + "" if cells.dtype == pl.String else cells for cells in taken])


def spread(values: pl.Series, is_present: np.ndarray) -> pl.Series:
    """A series that has these values in order where the mask is set, and null elsewhere."""
    if is_present.all():
        return values
    return values.gather(pl.Series(is_present.cumsum() - 1).set(pl.Series(~is_present), None))


def is_categorical(cells: pl.Series) -> bool:
    """Whether the dtype says that these are categories, whatever they look like."""
    return cells.dtype in (pl.Categorical, pl.Enum)


def as_series(values: Any, name: str) -> pl.Series:
    """Convert one column, given as a series, an array or a list."""
    if isinstance(values, pl.Series):
        return values
    if nw.dependencies.is_pandas_series(values):
        cells = _from_pandas(name, values)
    else:
        array = np.asarray(unmasked(values), dtype=object if isinstance(values, list) else None)
        if array.ndim != 1:
            raise ValueError(
                tr(
                    "{name} must have one value per row, but has shape {shape}.",
                    name=name,
                    shape=array.shape,
                )
            )
        cells = _from_numpy(name, array)
    refuse_stray_containers(cells, most=1)
    return cells


def refuse_stray_containers(cells: pl.Series, most: float = 0.5) -> None:
    """Raise if some cells hold lists or the like, but no more than this share of them."""
    objects = cells.to_list() if cells.dtype == pl.Object else []
    rows = [row for row, cell in enumerate(objects) if isinstance(cell, _CONTAINERS)]
    if rows and len(rows) <= most * sum(cell is not None for cell in objects):
        raise TypeError(
            f"Row {rows[0]}, column {cells.name!r}: each cell of the argument must be a string, a "
            f"number, a boolean or a date, not a {type(objects[rows[0]]).__name__}."
        )


def _from_array(X: Any) -> pl.DataFrame:
    from sklearn.utils.validation import check_array  # slow to import, and not needed for frames

    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # NumPy would turn the numbers beside a word into text
    array = check_array(unmasked(X), dtype=None, ensure_all_finite=False, input_name="X")
    return frame_of([_from_numpy(f"x{i}", column) for i, column in enumerate(array.T)])


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype):
        return _from_numpy(name, column.to_numpy())
    if column.dtype == "category":
        levels = _from_pandas(name, column.cat.categories.to_series())
        codes = pl.Series(column.cat.codes.to_numpy(), dtype=pl.Int64)
        cells = levels.gather(codes.set(codes < 0, None))
        if not column.cat.ordered:
            return as_text(cells).cast(pl.Categorical)
        # Grades that are spelt as numbers are measured by those, and words by their order.
        are_words = levels.dtype == pl.String and levels.cast(pl.Float64, strict=False).has_nulls()
        return cells.cast(pl.Enum(levels.unique(maintain_order=True))) if are_words else cells
    return _from_numpy(name, column.to_numpy(dtype=object, na_value=None))


def _from_numpy(name: str, values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if kind in "mM":
        return pl.Series(name, values.astype(f"{kind}8[us]"))
    if kind == "f" and values.dtype.itemsize not in (4, 8):
        values = values.astype(np.float64)
    if kind in "biuf":
        return pl.Series(name, np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    return _from_objects(name, values.tolist())


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    """Cells of one type keep it. A mixture becomes text, to be read as a file's column is."""
    if set(map(type, cells)) <= {str, type(None)}:
        return pl.Series(name, cells, dtype=pl.String)
    if any(isinstance(cell, _CONTAINERS) for cell in cells):
        kept = [c if isinstance(c, _CONTAINERS) or not is_missing(c) else None for c in cells]
        return pl.Series(name, kept, dtype=pl.Object)
    cells = [None if is_missing(cell) else _plain(cell) for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if len(types) == 1 or types == {int, float}:
        try:
            return pl.Series(name, cells, dtype=pl.Float64 if float in types else None)
        except (TypeError, OverflowError, pl.exceptions.PolarsError):
            pass  # integers too long for a column, or times with and without a zone
    return pl.Series(name, [None if cell is None else _spelt(cell) for cell in cells], pl.String)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Decimal):
        return float(cell)
    return cell if isinstance(cell, _SCALARS) else str(cell)


def _spelt(cell: Any) -> str:
    """As `as_text` spells a column of this cell's type."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def check_can_read(X: Any, training: pl.DataFrame) -> None:
    """`check_polars_runs`, unless X and the ``training`` rows are numbers, which need no Polars."""
    if is_forked() and not _needs_no_threads(X, training):
        check_polars_runs()


def _needs_no_threads(X: Any, training: pl.DataFrame) -> bool:
    if not (isinstance(X, np.ndarray | list) or nw.dependencies.is_pandas_dataframe(X)):
        return False
    if np.ma.is_masked(X) or (values := np.asarray(X)).dtype.kind not in "iuf":
        return False
    is_complete = all(c.dtype.is_numeric() and not c.has_nulls() for c in training.get_columns())
    return is_complete and bool(np.isfinite(values).all())


def frame_as_html(frame: pl.DataFrame, notes: Sequence[str] = ()) -> str:
    """The first rows as a table for a notebook, rounded for reading. Its text stays text."""

    def line(tag: str, cells: Sequence[Any]) -> str:
        texts = (amount(c) if isinstance(c, float) else show("" if c is None else c) for c in cells)
        return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    lines = [line("th", frame.columns), *(line("td", row) for row in frame[:_MOST_LINES].rows())]
    if (n_more := frame.height - _MOST_LINES) > 0:
        notes = [
            tr_n(
                "And {n:,} more row: see to_frame().",
                "And {n:,} more rows: see to_frame().",
                n_more,
            ),
            *notes,
        ]
    below = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep Jupyter from reading what stands between two $ signs as a formula.
    table = f"<table>{''.join(lines)}</table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{below}</div>'
