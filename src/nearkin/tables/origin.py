"""The layout and spelling of the file that a model was fitted on."""

from dataclasses import asdict, dataclass, replace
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

    def to_dict(self) -> dict[str, Any]:
        """Gaps are a bit for each row, since a condensed model has more of them than rows."""
        is_gap = np.zeros(max(self.gaps, default=0), np.bool_)
        is_gap[np.array(self.gaps, int) - 1] = True
        return asdict(replace(self, gaps=[])) | {"gaps": np.packbits(is_gap) if self.gaps else []}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `to_dict`. Format 1 lists the gaps."""
        spelling = Spelling(**stored["spelling"])
        if spelling.decimal not in (None, ".", ","):
            raise ValueError("the decimal mark is neither a point nor a comma")
        for zone in spelling.zones.values():
            check_zone(zone)
        if not isinstance(spelling.encoding, str | None) or not all(
            isinstance(year, int) and 0 < year < 9900 for year in spelling.first_years.values()
        ):
            raise ValueError("the encoding is not a name, or a century's start is not a year")
        gaps = stored["gaps"]
        if isinstance(gaps, np.ndarray):
            gaps = (np.flatnonzero(np.unpackbits(gaps)) + 1).tolist()
        columns, gaps = [*map(str, stored["columns"])], [*map(int, gaps)]
        return cls(columns, bool(stored["has_header"]), spelling, gaps)

    def row_numbers(self, n_rows: int) -> np.ndarray:
        """The numbers in the file, counted from 1, of the rows that were kept."""
        return np.setdiff1d(np.arange(1, n_rows + len(self.gaps) + 1), np.array(self.gaps, int))
