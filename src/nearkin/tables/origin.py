"""The layout and spelling of the file that a model was fitted on."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from nearkin.arrays import Mask
from nearkin.tables.cells import Format
from nearkin.tables.values import Spelling


@dataclass(frozen=True, eq=False)
class Origin:
    """Rows are numbered as in the file, from 1. Rows that were added later continue the count."""

    columns: list[str]  # the target included
    has_header: bool
    spelling: Spelling
    #: For each of the file's rows, up to the last that the model lacks: whether it lacks that one.
    left_out: Mask = field(default_factory=lambda: np.zeros(0, np.bool_))
    weight_column: str | None = None

    def without(self, numbers: np.ndarray) -> Self:
        """With the rows of these numbers left out too."""
        left_out = np.zeros(np.max(numbers, initial=len(self.left_out)), np.bool_)
        left_out[: len(self.left_out)], left_out[numbers - 1] = self.left_out, True
        return replace(self, left_out=left_out)

    def row_numbers(self, n_rows: int) -> np.ndarray:
        """The numbers of the model's rows."""
        return np.flatnonzero(np.r_[~self.left_out, np.ones(n_rows, np.bool_)])[:n_rows] + 1

    def is_sound(self) -> bool:
        """Whether the spelling, as it came from a model file, is safe to parse with."""
        formats = [Format("number", self.spelling.decimal)]
        formats += [Format("date", zone=zone) for zone in self.spelling.zones.values()]
        formats += [Format("date", first_year=y) for y in self.spelling.first_years.values()]
        return all(format.is_sound() for format in formats)
