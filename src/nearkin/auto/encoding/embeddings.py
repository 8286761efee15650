"""Reading a column whose cells are lists of numbers, typed or spelt as ``[0.1, 0.2]``."""

from contextlib import suppress

import numpy as np
import polars as pl

from nearkin.tables.cells import MISSING_MARKERS, CellError, as_text, holds_number_lists
from nearkin.text import count

#: Numbers in brackets, as JSON, Python or NumPy prints them. NumPy cuts a long list short by "...".
_SPELT = r"^\[(?:[-+0-9.eE,\s]|nan|NaN|null|inf)*\]$"
_ITEM = r"[^\s,\[\]]+"
#: Spelt lists that repeat this few values are categories, such as the bins "[0, 10]".
_MOST_CATEGORIES = 32
_BYTES_PER_PIECE = 1 << 22


def looks_like_embedding(cells: pl.Series) -> bool:
    """Whether the cells are lists of numbers, of whatever lengths."""
    if cells.dtype == pl.Object:
        lists = [cell for cell in cells.to_list() if cell is not None]
        return bool(lists) and all(_as_array(cell) is not None for cell in lists)
    if cells.dtype != pl.String:
        return holds_number_lists(cells.dtype)
    if not cells.str.starts_with("[").any():
        return False
    spelt = _without_blanks(cells).drop_nulls()
    is_varied = spelt.n_unique() > min(len(spelt) / 2, _MOST_CATEGORIES)
    return is_varied and bool(spelt.str.contains(_SPELT).all())


def read_embedding(cells: pl.Series, length: int = 0) -> pl.Series:
    """The cells as a Polars array of this length, or of the commonest. Raises `CellError`.

    An empty list is missing, and so is one whose every number is.
    """
    lengths, numbers = _flattened(cells)
    if not length and not lengths.any():
        raise CellError(cells.name, 0, "", "is empty, like every other cell of this embedding")
    length = length or int(np.bincount(lengths)[1:].argmax()) + 1
    for row in np.flatnonzero((lengths != length) & (lengths > 0))[:1].tolist():
        problem = f"has {count(int(lengths[row]), 'number')}, where the column has {length:,}"
        raise _error(cells, row, problem)

    rows, matrix = np.flatnonzero(lengths), numbers.reshape(-1, length)
    is_blank = np.isnan(matrix).all(axis=1)
    for row in rows[~np.isfinite(matrix).all(axis=1) & ~is_blank][:1].tolist():
        raise _error(cells, row, "has a missing or infinite number")
    if is_blank.any():
        rows, matrix = rows[~is_blank], matrix[~is_blank]
    return in_rows(cells.name, matrix, rows, len(cells))


def in_rows(name: str, matrix: np.ndarray, rows: np.ndarray, n_rows: int) -> pl.Series:
    """A column that has the matrix in these rows, and is missing in the others."""
    arrays = pl.Series(name, matrix.ravel()).reshape(matrix.shape)
    if len(rows) == n_rows:
        return arrays
    places = pl.repeat(None, n_rows, dtype=pl.Int64, eager=True)
    return arrays.gather(places.scatter(rows, np.arange(len(rows))))


def as_matrix(cells: pl.Series) -> np.ndarray:
    """A column from `read_embedding`, with NaN throughout a missing row."""
    matrix = cells.to_numpy()
    return (
        np.where(cells.is_null().to_numpy()[:, None], np.nan, matrix)
        if cells.has_nulls()
        else matrix
    )


def abridged(cells: pl.Series) -> pl.Series:
    """A column from `read_embedding` as short text, such as ``[0.12, -0.3, …]``."""
    first = (
        cells.arr.to_list().list.head(2).list.eval(pl.element().round_sig_figs(3).cast(pl.String))
    )
    end = ", …]" if cells.dtype.size > 2 else "]"  # type: ignore[attr-defined]
    return ("[" + first.list.join(", ") + end).alias(cells.name)


def _flattened(cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's length, and all the numbers one after another. Only float32 is not widened."""
    if cells.dtype == pl.Object:
        return _from_objects(cells)
    if not holds_number_lists(cells.dtype):
        return _from_text(cells)
    lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    numbers = (lists if lengths.all() else lists.filter(lengths > 0)).explode()[: lengths.sum()]
    return lengths, (
        numbers if numbers.dtype == pl.Float32 else numbers.cast(pl.Float64)
    ).to_numpy()


def _from_objects(cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    lengths, arrays = np.zeros(len(cells), np.int64), [np.empty(0, np.float32)]
    for row, cell in enumerate(cells.to_list()):
        if cell is not None:
            if (array := _as_array(cell)) is None:
                raise _error(cells, row, "is not a list of numbers")
            lengths[row] = len(array)
            arrays += [array] if len(array) else []
    return lengths, np.concatenate(arrays)


def _as_array(cell: object) -> np.ndarray | None:
    with suppress(ValueError):  # lists of lists that differ in length
        array = np.asarray(cell)
        if array.ndim == 1 and array.dtype.kind in "iuf":
            return array.astype(np.float32 if array.dtype == np.float32 else np.float64, copy=False)
    return None


def _from_text(cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    if cells.dtype.is_nested() and cells.count():
        raise _error(cells, cells.is_not_null().arg_true()[0], "is not a list of numbers")
    text = (
        _without_blanks(cells) if cells.count() else pl.Series([None] * len(cells), dtype=pl.String)
    )
    step = max(_BYTES_PER_PIECE * len(text) // (int(text.str.len_bytes().sum()) + 1), 1)
    lengths, numbers = [np.empty(0, np.int64)], [np.empty(0)]
    for start in range(0, len(text), step):
        piece = text.slice(start, step)
        items = piece.str.replace_all("null", "nan", literal=True).str.extract_all(_ITEM)
        lists = items.cast(pl.List(pl.Float64), strict=False)
        is_wrong = ~piece.str.contains(_SPELT) | (
            lists.list.drop_nulls().list.len() < items.list.len()
        )
        if is_wrong.any():
            raise _error(cells, start + is_wrong.arg_true()[0], "is not a whole list of numbers")
        own_lengths, own_numbers = _flattened(lists)
        lengths.append(own_lengths)
        numbers.append(own_numbers)
    return np.concatenate(lengths), np.concatenate(numbers)


def _without_blanks(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    is_blank = text.str.head(16).str.to_lowercase().is_in(["", *MISSING_MARKERS])
    return text.set(is_blank.fill_null(False), None) if is_blank.any() else text


def _error(cells: pl.Series, row: int, problem: str) -> CellError:
    cell = as_text(cells.slice(row, 1))[0] if holds_number_lists(cells.dtype) else cells[row]
    return CellError(cells.name, row, str(cell), problem)
