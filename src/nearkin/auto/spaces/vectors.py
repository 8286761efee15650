"""Scaling and weighing a vector, which is an embedding or a text's point, as one column.

All its parts get one factor, so the distances between vectors keep their proportions. A missing
vector is the median, which is nearer to every vector than they are to each other. So the "blank"
axis moves it away from there, by as far as a typical vector lies.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.auto import statistics
from nearkin.auto.encoding.fields import Encoding, Field

#: The range of evenly spread values, in standard deviations.
_RANGE = 12**0.5
_LEAST_WEIGHT = 0.02
#: This many of a vector's parts are enough to tell a copy from another row.
_TELLING_PARTS = 32


class VectorAxes(NamedTuple):
    """The places of one vector's fields among the axes of a space."""

    parts: np.ndarray
    blank: np.ndarray  # one place or none


def vector_axes(encoding: Encoding, fields: np.ndarray) -> Iterator[VectorAxes]:
    """``fields`` has the field behind each axis."""
    for column, parts in encoding.parts.items():
        blanks = [i for i, field in enumerate(encoding.fields) if field == (column, "blank")]
        yield VectorAxes(*(np.flatnonzero(np.isin(fields, own)) for own in (parts, blanks)))


def tables_for_copies(
    encoding: Encoding, cells: np.ndarray
) -> Iterator[tuple[Encoding, np.ndarray]]:
    """The other columns, and then each vector as a table of numbers. A copy in any is a copy."""
    others = [i for i, field in enumerate(encoding.fields) if field.column not in encoding.parts]
    if others:
        yield encoding.only(others), cells[:, others] if encoding.parts else cells
    for parts in encoding.parts.values():
        first = cells[:, parts[:_TELLING_PARTS]]
        yield Encoding([Field(i, "number") for i in range(first.shape[1])], {}), first


def share_spreads(
    spread: np.ndarray, values: np.ndarray, vectors: Iterator[VectorAxes], scaling: str
) -> None:
    """For a plain scaling: make each vector vary as much in all as a number does. In place."""
    unit = _RANGE if scaling == "minmax" else 1.0
    for parts, blank in vectors:
        spread[parts] = unit * (np.hypot.reduce(_deviations(values[:, parts])) or 1)
        spread[blank] = unit


def share_widest_spreads(
    spread: np.ndarray, values: np.ndarray, vectors: Iterator[VectorAxes]
) -> None:
    """For a learned space: standardise each vector by the part that varies most. In place."""
    for parts, blank in vectors:
        spread[parts], spread[blank] = _deviations(values[:, parts]).max() or 1, 1


def weigh(relevance: np.ndarray, values: np.ndarray, vectors: Iterator[VectorAxes]) -> np.ndarray:
    """Each axis's weight, at most 1. A vector's relevance is the sum of its parts'."""
    relevance, sizes = relevance.copy(), np.ones(len(relevance))
    for parts, blank in vectors:
        relevance[np.r_[parts, blank]] = relevance[np.r_[parts, blank]].sum()
        sizes[parts] = max(values[:, parts].var(axis=0).sum(), 1)
    weights = np.sqrt(relevance / relevance.max()) if relevance.any() else np.ones(len(sizes))
    return np.maximum(weights, _LEAST_WEIGHT) / np.sqrt(sizes)


def _deviations(values: np.ndarray) -> np.ndarray:
    is_varied = values.min(axis=0) < values.max(axis=0)
    return statistics.centre_and_spread(values, "standard")[1] * is_varied
