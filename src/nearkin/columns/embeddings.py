"""Columns whose cells are lists of numbers, typed or spelt as ``[0.1, 0.2]``."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.columns.column import Column, FieldKind, Measured, Profile
from nearkin.columns.frames import spread
from nearkin.columns.unmeasured import Ignored
from nearkin.language import tr
from nearkin.messages import ListFault, Message, Reason
from nearkin.tables import MISSING_MARKERS, CellError, as_text, holds_number_lists

#: Numbers in brackets, as JSON, Python or NumPy prints them. NumPy cuts a long list short by "...".
_SPELT = r"^\[(?:[-+0-9.eE,\s]|nan|NaN|null|inf)*\]$"
#: The start of such a list, of a tuple, or of a printed array or tensor.
_STARTS_LIST = r"^(\[|\(.*, |(array|tensor)\(\[)"
_ITEM = r"[^\s,\[\]]+"
#: Spelt lists that repeat this few values are categories, such as the bins "[0, 10]".
_MOST_CATEGORIES = 32
#: The text that is split at a time, which bounds the memory that its pieces take.
_BYTES_PER_PIECE = 1 << 22
#: Few enough rows to stay in the cache while their vectors are turned into columns.
_ROWS_PER_PIECE = 1024


@dataclass(frozen=True, kw_only=True, repr=False)
class Vector(Measured):
    """Its fields are the components of a vector, and a mark where that is missing.

    A space scales all the components by one factor, so that the vector counts as one column.
    """

    length: int = 0
    marks_missing: bool = False

    def vectors(self, values: pl.Series) -> np.ndarray:
        """Of shape (n_rows, length), with NaN throughout a missing vector."""
        raise NotImplementedError

    @property
    def fields(self) -> list[FieldKind]:
        components: list[FieldKind] = ["component"] * self.length
        return [*components, "no_vector"] if self.marks_missing else components

    def encode(self, values: pl.Series, fields: np.ndarray) -> None:
        vectors = self.vectors(values)
        for start in range(0, len(fields), _ROWS_PER_PIECE):
            rows = slice(start, start + _ROWS_PER_PIECE)
            fields[rows, : self.length] = vectors[rows]
        if self.marks_missing:
            fields[:, -1] = np.isnan(fields[:, 0])

    def is_sound(self) -> bool:
        return super().is_sound() and self.length > 0


class Embedding(Vector):
    role = cell_kind = "embedding"

    @classmethod
    def recognises(cls, cells: pl.Series) -> bool:
        """Whether the cells are lists of numbers, of whatever lengths."""
        if cells.dtype == pl.Object:
            lists = [cell for cell in cells.to_list() if cell is not None]
            return bool(lists) and all(_as_array(cell) is not None for cell in lists)
        if cells.dtype != pl.String:
            return holds_number_lists(cells.dtype)
        if not cells.str.contains(_STARTS_LIST).any():
            return False
        spelt = _in_brackets(cells).drop_nulls()
        is_varied = spelt.n_unique() > min(len(spelt) / 2, _MOST_CATEGORIES)
        return is_varied and bool(spelt.str.contains(_SPELT).all())

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        if profile.format.kind != "embedding":
            return None
        try:
            column = cls.of(profile)
        except CellError as error:
            return Ignored.of(profile, Reason.NO_EMBEDDING(problem=error.problem))
        return replace(column, why=Reason.LISTS(n=column.length))

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        return super().of(profile, why, length=profile.values.dtype.size)  # type: ignore[attr-defined]

    def read(self, cells: pl.Series) -> pl.Series:
        """The cells as a Polars array. Until ``length`` is known, it is the commonest length.

        An empty list is missing, and so is one whose every number is.
        """
        lengths, numbers = _flattened(cells)
        if not self.length and not lengths.any():
            raise CellError(cells.name, 0, "", ListFault.EMPTY())
        length = self.length or int(np.bincount(lengths)[1:].argmax()) + 1
        for row in np.flatnonzero((lengths != length) & (lengths > 0))[:1].tolist():
            raise _error(cells, row, ListFault.LENGTH(n=int(lengths[row]), length=length))

        is_present, matrix = lengths > 0, numbers.reshape(-1, length)
        rows, is_blank = np.flatnonzero(is_present), np.isnan(matrix).all(axis=1)
        for row in rows[~np.isfinite(matrix).all(axis=1) & ~is_blank][:1].tolist():
            raise _error(cells, row, ListFault.NOT_FINITE())
        if is_blank.any():
            is_present[rows[is_blank]], matrix = False, matrix[~is_blank]
        return spread(pl.Series(cells.name, matrix.ravel()).reshape(matrix.shape), is_present)

    def learned(self, values: pl.Series) -> Self:
        return replace(self, marks_missing=values.has_nulls())

    def vectors(self, values: pl.Series) -> np.ndarray:
        if not values.has_nulls():
            return values.to_numpy()
        return np.where(values.is_null().to_numpy()[:, None], np.nan, values.to_numpy())

    def shown(self, values: pl.Series) -> pl.Series:
        """The first two numbers, as in ``[0.12, -0.3, …]``."""
        rounded = pl.element().round_sig_figs(3).cast(pl.String)
        first = values.arr.to_list().list.head(2).list.eval(rounded).list.join(", ")
        return ("[" + first + (", …]" if self.length > 2 else "]")).alias(self.name)

    def unpack(self, packed: np.ndarray | pl.Series) -> pl.Series:
        matrix = np.asarray(packed).reshape(len(packed), self.length)
        if matrix.dtype not in (np.float32, np.float64) or not np.isfinite(matrix).all():
            raise ValueError(tr("the vectors of {name!r} are not finite floats", name=self.name))
        return pl.Series(self.name, matrix.ravel()).reshape(matrix.shape)


def _flattened(cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's length, and all the numbers one after another. Only float32 is not widened."""
    if cells.dtype == pl.Object:
        return _from_objects(cells)
    if not holds_number_lists(cells.dtype):
        return _from_text(cells)
    lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    numbers = (lists if lengths.all() else lists.filter(lengths > 0)).explode()[: lengths.sum()]
    numbers = numbers if numbers.dtype == pl.Float32 else numbers.cast(pl.Float64)
    return lengths, numbers.to_numpy()


def _from_objects(cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    lengths, arrays = np.zeros(len(cells), np.int64), [np.empty(0, np.float32)]
    for row, cell in enumerate(cells.to_list()):
        if cell is not None:
            if (array := _as_array(cell)) is None:
                raise _error(cells, row, ListFault.NOT_A_LIST())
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
        raise _error(cells, cells.is_not_null().arg_true()[0], ListFault.NOT_A_LIST())
    text = _in_brackets(cells) if cells.count() else pl.Series([None] * len(cells), dtype=pl.String)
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
            raise _error(cells, start + is_wrong.arg_true()[0], ListFault.CUT_SHORT())
        piece_lengths, piece_numbers = _flattened(lists)
        lengths.append(piece_lengths)
        numbers.append(piece_numbers)
    return np.concatenate(lengths), np.concatenate(numbers)


def _in_brackets(cells: pl.Series) -> pl.Series:
    """Each list as bare numbers in square brackets, and null for a missing one."""
    text = cells.cast(pl.String).str.strip_chars()
    if text.str.contains("(", literal=True).any():  # as Python prints tuples, arrays and scalars
        text = text.str.replace_all(r"np\.\w+\(([^()]*)\)", "${1}")
        text = text.str.replace(
            r"(?s)^(?:array|tensor)\(\[(.*)\][^\]]*$|^\((.*, .*)\)$", "[${1}${2}]"
        )
    is_blank = text.str.head(16).str.to_lowercase().is_in(["", *MISSING_MARKERS])
    return text.set(is_blank.fill_null(False), None) if is_blank.any() else text


def _error(cells: pl.Series, row: int, problem: Message) -> CellError:
    cell = as_text(cells.slice(row, 1))[0] if holds_number_lists(cells.dtype) else cells[row]
    return CellError(cells.name, row, str(cell), problem)
