"""Scaling and weighing a vector as one column. It is an embedding, a text's point or a place.

All its components get one factor, so the distances between vectors keep their proportions. A
missing vector is the median, which is nearer to every vector than they are to each other. So the
axis that marks it as missing moves it away from there, by as far as a typical vector lies.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.columns import Axes, Coordinate, Encoding, Vector
from nearkin.training import centre_and_spread

#: The range of evenly spread values, in standard deviations.
_RANGE = 12**0.5
#: An axis that seems to say nothing keeps this weight, since it may count together with others.
_LEAST_WEIGHT = 0.02


class VectorAxes(NamedTuple):
    """The places of one vector's fields among the axes of a space."""

    components: np.ndarray
    mark: np.ndarray  # one place or none
    lengths: np.ndarray | float = 1.0  # of one unit of each component


def vector_axes(encoding: Encoding, axes: Axes) -> Iterator[VectorAxes]:
    """The axes of each vector. A degree of longitude has the length at the median latitude."""
    fields = axes.fields
    place = {c.role: span.start for c, span in encoding if isinstance(c, Coordinate)}
    if len(place) == 2:
        pair = np.array([np.flatnonzero(fields == place[role])[0] for role in sorted(place)])
        lengths = np.array([1, max(np.cos(np.radians(axes.fill[pair[0]])), 0.01)])
        yield VectorAxes(pair, pair[:0], lengths)
    for column, span in encoding:
        if isinstance(column, Vector):
            is_its, kinds = (span.start <= fields) & (fields < span.stop), encoding.kinds[fields]
            yield VectorAxes(
                *(np.flatnonzero(is_its & (kinds == k)) for k in ("component", "no_vector"))
            )


def share_spreads(
    spread: np.ndarray, values: np.ndarray, vectors: Iterator[VectorAxes], scaling: str
) -> None:
    """For a plain scaling: make each vector vary as much in all as a number does. In place."""
    unit = _RANGE if scaling == "minmax" else 1.0
    for components, mark, lengths in vectors:
        size = np.hypot.reduce(_deviations(values[:, components]) * lengths) or 1
        spread[components] = unit * size / lengths
        spread[mark] = unit


def share_widest_spreads(
    spread: np.ndarray, values: np.ndarray, vectors: Iterator[VectorAxes]
) -> None:
    """For a learned space: standardise each vector by the component that varies most. In place."""
    for components, mark, lengths in vectors:
        widest = (_deviations(values[:, components]) * lengths).max() or 1
        spread[components], spread[mark] = widest / lengths, 1


def weigh(relevance: np.ndarray, values: np.ndarray, vectors: Iterator[VectorAxes]) -> np.ndarray:
    """Each axis's weight, at most 1. A vector's relevance is the sum of its components'."""
    relevance, sizes = relevance.copy(), np.ones(len(relevance))
    for components, mark, _ in vectors:
        relevance[np.r_[components, mark]] = relevance[np.r_[components, mark]].sum()
        sizes[components] = max(values[:, components].var(axis=0).sum(), 1)
    weights = np.sqrt(relevance / relevance.max()) if relevance.any() else np.ones(len(sizes))
    return np.maximum(weights, _LEAST_WEIGHT) / np.sqrt(sizes)


def _deviations(values: np.ndarray) -> np.ndarray:
    is_varied = values.min(axis=0) < values.max(axis=0)
    return centre_and_spread(values, "standard")[1] * is_varied
