"""Any record as plain values, and the way back, which checks each value against its declared type.

A record is a dataclass or a named tuple. It is written as a dict of its fields, with its class's
name under ``"type"``. A file can name only a class that the schema declares in that place.
"""

import dataclasses
from collections.abc import Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from nearkin.columns import KINDS, Column
from nearkin.language import tr
from nearkin.messages import Message


def to_plain(value: Any) -> Any:
    if fields := fields_of(type(value)):
        return {"type": type(value).__name__} | {n: to_plain(getattr(value, n)) for n in fields}
    if isinstance(value, list | tuple):
        return list(map(to_plain, value))
    return value.item() if isinstance(value, np.integer | np.floating | np.bool_) else value


def from_plain(declared: Any, value: Any, place: str) -> Any:
    """The value as the ``declared`` type. ``place`` names it, if it is refused."""
    origin, parts = get_origin(declared), get_args(declared)
    if declared is Any or (value is None and NoneType in parts):
        return value
    if records := {kind.__name__: kind for kind in record_types(declared)}:
        require(isinstance(value, dict) and value.get("type") in tuple(records), place)
        kind = records[value["type"]]
        # A file may be older than a field. Such a field has a default, which keeps its answers.
        given = {name: t for name, t in fields_of(kind).items() if name in value}
        record = kind(**{n: from_plain(t, value[n], f"{place}.{n}") for n, t in given.items()})
        require(not hasattr(record, "is_sound") or record.is_sound(), place)
        return record
    if origin in (Union, UnionType):
        return from_plain(parts[0], value, place)
    if origin is Annotated:
        dtype, ndim, is_finite = parts[1]
        require(isinstance(value, np.ndarray) and np.can_cast(value.dtype, dtype), place)
        require(value.ndim == ndim and (not is_finite or np.isfinite(value).all()), place)
        return value.astype(dtype, copy=False)
    if origin is Literal:
        require(value in parts, place)
        return value
    require(
        isinstance(
            value, {tuple: list, float: float | int}.get(origin or declared, origin or declared)
        ),
        place,
    )
    if origin is dict:
        return {key: from_plain(parts[1], item, place) for key, item in value.items()}
    return origin(from_plain(parts[0], item, place) for item in value) if origin else value


def require(condition: Any, place: str) -> None:
    if not condition:
        raise ValueError(tr("{place} is of the wrong type, or does not fit the rest", place=place))


def fields_of(kind: type) -> dict[str, Any]:
    """The declared type of each field of a record; nothing if the class is no record."""
    return {} if kind is Message else _declared_fields(kind)  # a message is a value, like a date


@cache
def _declared_fields(kind: type) -> dict[str, Any]:
    is_data = dataclasses.is_dataclass(kind)
    names = [f.name for f in dataclasses.fields(kind)] if is_data else getattr(kind, "_fields", ())
    hints = get_type_hints(kind, include_extras=True) if names else {}
    return {name: hints[name] for name in names}


@cache
def record_types(declared: Any) -> Sequence[type]:
    """The classes of record that a declared type allows."""
    if get_origin(declared) in (Union, UnionType):
        return tuple(kind for part in get_args(declared) for kind in record_types(part))
    if declared is Column:
        return KINDS
    return (declared,) if isinstance(declared, type) and fields_of(declared) else ()
