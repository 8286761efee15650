"""Python values as JSON and arrays, and back.

What JSON lacks is written as ``{"$tag": content}``. The tags are a closed list, so a file can never
name a class or a function.
"""

import datetime
import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.language import tr
from nearkin.messages import Message, Wording

#: The types that an array is stored in if it fits one exactly, the narrowest first.
_NARROW_TYPES = tuple(map(np.dtype, ("u1", "i1", "i2", "u2", "f2", "i4", "f4")))
#: An array that cannot be narrowed mostly shows that within this many first values.
_GLANCE = 1000


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return ``value`` in JSON's types. Its arrays are appended to ``arrays``."""

    def tagged(tag: str, content: Any) -> dict[str, Any]:
        return {f"${tag}": encode(content, arrays)}

    if value is None or type(value) in (str, int, bool):
        return value
    match value:
        case np.generic():
            return tagged("scalar", np.asarray(value))
        case float():
            return value if math.isfinite(value) else tagged("float", repr(value))
        case list():
            return [encode(item, arrays) for item in value]
        case Mapping() if all(type(key) is str and key[:1] != "$" for key in value):
            return {key: encode(item, arrays) for key, item in value.items()}
        case Mapping():
            return tagged("dict", [list(pair) for pair in value.items()])
        case tuple():
            return tagged("tuple", list(value))
        case bytes():
            return tagged("bytes", value.hex())
        case Decimal():
            return tagged("decimal", str(value))
        case datetime.datetime() | datetime.date():
            kind = "datetime" if isinstance(value, datetime.datetime) else "date"
            return tagged(kind, value.isoformat())
        case np.ndarray() if value.dtype.kind in "OT":
            return tagged("objects", [list(value.shape), value.ravel().tolist()])
        case np.ndarray() if value.dtype == bool and value.ndim == 1:
            return tagged("bits", [len(value), np.packbits(value)])
        case np.ndarray():
            arrays.append(_narrowed(value))
            return tagged("array", [len(arrays) - 1, value.dtype.str])
        case pl.Series():  # of text
            text = json.dumps(value.to_list(), ensure_ascii=False, separators=(",", ":"))
            return tagged("texts", np.frombuffer(text.encode(), np.uint8))
        case Message(kind=wording, fields=fields):
            return tagged("message", [type(wording).__name__, wording.name, fields])
        case sparse.csr_array():
            return tagged("sparse", [list(value.shape), value.data, value.indices, value.indptr])
    raise TypeError(
        tr(
            "A model file cannot hold {value!r:.60}, a {kind}. It holds numbers, text and dates, "
            "but no code.",
            value=value,
            kind=type(value).__name__,
        )
    )


def decode(data: Any, arrays: dict[int, np.ndarray]) -> Any:
    """The reverse of `encode`. Each array is taken out of ``arrays``."""
    if isinstance(data, list):
        return [decode(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    fields = {key: decode(item, arrays) for key, item in data.items()}
    if len(fields) != 1 or not (tag := next(iter(fields))).startswith("$"):
        return fields
    if tag == "$array":
        number, dtype = fields[tag]
        return _widened(arrays.pop(number), np.dtype(dtype))
    return _READERS[tag](fields[tag])


def _narrowed(array: np.ndarray) -> np.ndarray:
    """The array in the narrowest type from which it comes back bit for bit."""

    def survives(values: np.ndarray, dtype: np.dtype) -> bool:
        with np.errstate(all="ignore"):
            back = values.astype(dtype).astype(values.dtype)
        return np.array_equal(back, values) and np.array_equal(np.signbit(back), np.signbit(values))

    for dtype in _NARROW_TYPES if array.dtype.kind in "iuf" else ():
        is_narrower = dtype.itemsize < array.itemsize
        if is_narrower and survives(array.flat[:_GLANCE], dtype) and survives(array, dtype):
            return array.astype(dtype)
    return array


def _widened(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype != array.dtype and not {dtype.kind, array.dtype.kind} <= set("iuf"):
        raise ValueError(tr("an array is not of the type that is claimed"))
    return array.astype(dtype.newbyteorder("="), copy=False)


def _join_sparse(
    shape: list[int], data: np.ndarray, indices: np.ndarray, starts: np.ndarray
) -> sparse.csr_array:
    # SciPy's own check passes over the row starts of a matrix that stores nothing.
    if starts[-1] != len(data) or (starts[1:] < starts[:-1]).any():
        raise ValueError(tr("the rows of a sparse matrix are out of order"))
    matrix = sparse.csr_array((data, indices, starts), shape=tuple(shape))
    matrix.check_format()
    return matrix


def read_texts(packed: np.ndarray) -> pl.Series:
    """From the UTF-8 bytes of a JSON list."""
    return pl.Series(json.loads(packed.tobytes()), dtype=pl.String)


def _read_bits(length: int, packed: np.ndarray) -> np.ndarray:
    return np.unpackbits(packed)[:length].reshape(length).view(np.bool_)


def _read_message(group: str, name: str, fields: dict[str, Any]) -> Message:
    wordings = {wording.__name__: wording for wording in Wording.__subclasses__()}
    message = wordings[group][name](**fields)
    str(message)  # raises if a field is missing, or of the wrong type
    return message


_READERS: dict[str, Callable[[Any], Any]] = {
    "$bits": lambda parts: _read_bits(*parts),
    "$bytes": bytes.fromhex,
    "$date": datetime.date.fromisoformat,
    "$datetime": datetime.datetime.fromisoformat,
    "$decimal": Decimal,
    "$dict": dict,
    "$float": float,
    "$message": lambda parts: _read_message(*parts),
    "$objects": lambda parts: np.fromiter(parts[1], object).reshape(parts[0]),
    "$scalar": lambda array: array.reshape(())[()],
    "$sparse": lambda parts: _join_sparse(*parts),
    "$texts": read_texts,
    "$tuple": tuple,
}
