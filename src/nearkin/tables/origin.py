"""The layout and spelling of the file that a model was fitted on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.tables.values import Spelling
from nearkin.tables.zones import check_zone


@dataclass(frozen=True)
class Origin:
    """``columns`` includes the target. ``gaps`` are the numbers of the rows that were left out."""

    columns: list[str]
    has_header: bool
    spelling: Spelling
    gaps: list[int]

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        spelling = Spelling(**stored["spelling"])
        if spelling.decimal not in (None, ".", ","):
            raise ValueError("the decimal mark is neither a point nor a comma")
        for zone in spelling.zones.values():
            check_zone(zone)
        if not isinstance(spelling.encoding, str | None) or not all(
            isinstance(year, int) and 0 < year < 9900 for year in spelling.first_years.values()
        ):
            raise ValueError("the encoding is not a name, or a century's start is not a year")
        columns, gaps = [*map(str, stored["columns"])], [*map(int, stored["gaps"])]
        return cls(columns, bool(stored["has_header"]), spelling, gaps)

    def row_numbers(self, n_rows: int) -> np.ndarray:
        """The numbers in the file, counted from 1, of the rows that were kept."""
        return np.setdiff1d(np.arange(1, n_rows + len(self.gaps) + 1), np.array(self.gaps, int))
