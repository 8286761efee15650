"""From a row's fields to plain numbers, with no missing value and no category code."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import FloatMatrix, Floats, Integers
from nearkin.columns.encoding import Encoding


class Lookup(NamedTuple):
    """A category field's coordinates: a row for each code. The last is for all codes beyond."""

    field: int
    table: FloatMatrix


@dataclass(frozen=True)
class Axes:
    """The fields in use. Each of ``numbers`` is one axis; then come those of the ``lookups``."""

    numbers: Integers
    fill: Floats  # what stands in for a missing value in each of ``numbers``
    lookups: list[Lookup]

    @property
    def fields(self) -> np.ndarray:
        """The field behind each axis."""
        repeats = [np.full(table.shape[1], field) for field, table in self.lookups]
        return np.concatenate([self.numbers, *repeats])

    def values(self, cells: np.ndarray) -> np.ndarray:
        """The rows' coordinates, of shape (n_rows, n_axes)."""
        numbers = cells[:, self.numbers]
        parts = [np.where(np.isnan(numbers), self.fill, numbers)]
        for field, table in self.lookups:
            parts.append(table[np.minimum(cells[:, field], len(table) - 1).astype(np.intp)])
        return np.hstack(parts) if self.lookups else parts[0]

    def fits(self, encoding: Encoding) -> bool:
        """Whether the arrays, as they came from a model file, fit each other and these fields."""
        return bool(
            sorted({lookup.field for lookup in self.lookups}) == encoding.code_fields
            and all(lookup.table.size for lookup in self.lookups)
            and np.isin(self.numbers, np.flatnonzero(encoding.kinds != "code")).all()
            and len(set(self.numbers)) == len(self.numbers) == len(self.fill)
        )

    def forgetting(self, vacant: dict[int, np.ndarray]) -> Self:
        """With these codes of each field reset to the coordinates of an unknown category."""
        lookups = []
        for field, table in self.lookups:
            table = table.copy()
            table[vacant[field][vacant[field] < len(table)]] = table[-1]
            lookups.append(Lookup(field, table))
        return replace(self, lookups=lookups)
