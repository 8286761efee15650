"""A document and its arrays, and the checks that every part makes as it reads them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

NONE = type(None)


@dataclass(frozen=True)
class Stored:
    """Hands out arrays once they have the expected type and shape. None stands for any length."""

    document: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def put(self, prefix: str, arrays: Mapping[Any, np.ndarray]) -> None:
        self.arrays.update({f"{prefix}.{name}": array for name, array in arrays.items()})

    def value(self, key: str, *types: type) -> Any:
        return typed(self.document[key], *types)

    def take(self, name: str, kinds: str, *shape: int | None) -> np.ndarray:
        array = self.arrays[name]
        require(array.dtype.kind in kinds and array.dtype.itemsize <= 8, name)
        require(array.ndim == len(shape), name)
        require(all(n in (None, own) for n, own in zip(shape, array.shape, strict=True)), name)
        require(array.dtype.kind != "f" or np.isfinite(array).all(), name)
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def floats(self, name: str, *shape: int | None) -> np.ndarray:
        return self.take(name, "f", *shape).astype(np.float64)

    def text(self, name: str) -> pl.Series:
        cells = json.loads(self.take(name, "u", None).tobytes())
        require(isinstance(cells, list) and set(map(type, cells)) <= {str, NONE}, name)
        return pl.Series(cells, dtype=pl.String)


def pack_text(cells: pl.Series) -> np.ndarray:
    """Text as an array of bytes: a JSON list in UTF-8."""
    text = json.dumps(cells.to_list(), ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(text.encode(), np.uint8)


def power(packed: Any) -> float | None:
    return np.inf if packed == "inf" else typed(packed, int, float, NONE)


def size(value: Any, name: str) -> float:
    require(0 <= typed(value, int, float) < np.inf, name)
    return float(value)


def typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise TypeError(f"{type(value).__name__} in place of {types[0].__name__}")
    return value


def require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"{part!r} does not fit the rest of the model")
