"""A table with one comparable value per column, and its nearest rows, for finding copies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.training import shuffle
from nearkin.training.groupings import nearest_others
from nearkin.training.standardising import centre_and_spread, medians

#: The rows whose neighbours are looked at: enough to find 2% of copies, if time allows.
_MOST_SAMPLED, _FEWEST_SAMPLED = 1000, 200
#: These bound the time: the differences that the sample's search may compute, and the sample's rows
#: times its columns.
_SEARCH_WORK, _COMPARISON_WORK = 2e9, 1e5
#: In standard deviations: how far apart two categories are, and where a number is cut off.
_MISMATCH, _FARTHEST = 2.0, 1e3
#: A number this many median deviations from the median, such as an age of 888888, is left out of
#: the standard deviation. It would make all the other numbers look equal.
_WILD = 100
#: Random points in this many axes are about equally far apart.
_AXES_PER_CATEGORY = 8
#: Enough to know a mean and a standard deviation to a few per cent.
_ROWS_FOR_STATISTICS = 5000


@dataclass(frozen=True, eq=False)
class Measurements:
    """Numbers in standard deviations, and categories as codes. Missing equals only missing."""

    values: np.ndarray  # (n_rows, n_columns)
    is_code: np.ndarray  # for each column

    @classmethod
    def of(
        cls, cells: np.ndarray, rows: np.ndarray, fields: np.ndarray, is_code: np.ndarray
    ) -> Self:
        """From these rows and fields of the encoded cells. The rows should be in random order."""
        sample = cells[rows[:_ROWS_FOR_STATISTICS]][:, fields]
        fill = medians(sample)
        deviations = np.abs(sample / 2 - fill / 2)
        usual = medians(deviations)
        is_wild = (usual > 0) & (deviations / _WILD > usual)
        sample = np.where(np.isnan(sample) | is_wild, fill, sample)
        centre, spread = centre_and_spread(sample, "standard")
        values = np.empty((len(rows), len(fields)), order="F")
        for j, field in enumerate(fields):
            values[:, j] = cells[:, field][rows]
            if not is_code[j]:
                with np.errstate(over="ignore"):
                    scaled = values[:, j] / spread[j] - centre[j] / spread[j]
                # Outliers are drawn in. A missing number lies by the mean, yet equals no value.
                values[:, j] = np.nan_to_num(
                    np.arcsinh(scaled / 3) * 3, nan=1e-9, posinf=_FARTHEST, neginf=-_FARTHEST
                )
        return cls(np.ascontiguousarray(values), is_code)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "Measurements":
        return Measurements(self.values[rows], self.is_code)

    def without(self, columns: np.ndarray) -> "Measurements":
        return Measurements(self.values[:, ~columns], self.is_code[~columns])

    @property
    def sample_size(self) -> int:
        affordable = min(_SEARCH_WORK / self.values.size, _COMPARISON_WORK / len(self.is_code))
        return min(int(np.clip(affordable, _FEWEST_SAMPLED, _MOST_SAMPLED)), len(self))

    def nearest(self, n_rows: int, k: int, n_jobs: int | None) -> "Nearest":
        """The k nearest other rows of each of the first rows."""
        distances, rows = nearest_others(self._points(), n_rows, min(k, len(self) - 1), n_jobs)
        return Nearest(self, rows, np.maximum(distances, 1e-12))

    def _points(self) -> np.ndarray:
        """Each category is a random point, so that any number of them takes few axes."""
        parts = [self.values[:, ~self.is_code]]
        axes = np.arange(_AXES_PER_CATEGORY, dtype=np.uint64)
        for codes in self.values.T[self.is_code].astype(np.intp):
            levels = np.arange(codes.max() + 1, dtype=np.uint64)[:, None]
            if len(levels) <= _AXES_PER_CATEGORY:
                places = np.eye(len(levels)) / np.sqrt(2)
            else:
                places = shuffle.redraw(levels * len(axes) + axes) * np.sqrt(6 / len(axes))
            parts.append(_MISMATCH * places[codes])
        return np.hstack(parts)


@dataclass(frozen=True, eq=False)
class Nearest:
    """The neighbours of a table's first rows, nearest first."""

    table: Measurements
    rows: np.ndarray  # (n_first_rows, k)
    distances: np.ndarray
    counts_columns: bool = False  # a distance is a half more than the number of columns that differ

    def by_columns(self) -> "Nearest":
        """The same neighbours, nearest by the number of columns in which they differ at all."""
        places = np.argsort(self.n_differing, axis=1, kind="stable")
        rows, counts = (np.take_along_axis(a, places, 1) for a in (self.rows, self.n_differing))
        return Nearest(self.table, rows, counts + 0.5, True)

    def of_all_rows(self, k: int, n_jobs: int | None) -> "Nearest":
        """The same for the whole table, with at least k neighbours or as many as here."""
        if len(self.rows) == len(self.table):
            return self
        if self.counts_columns:
            return self.table.nearest(len(self.table), self.rows.shape[1], n_jobs).by_columns()
        return self.table.nearest(len(self.table), min(k, self.rows.shape[1]), n_jobs)

    @cached_property
    def n_differing(self) -> np.ndarray:
        """In how many columns each neighbour differs."""
        return np.column_stack(
            [np.count_nonzero(self._differences(o), axis=1) for o in self.rows.T]
        )

    def steps(self) -> np.ndarray:
        """How many steps from one occurring value to the next lead to each neighbour.

        A column of two values counts half, since indicator columns change in pairs.
        """
        steps = np.zeros(self.rows.shape)
        for values, is_code in zip(self.table.values.T, self.table.is_code, strict=True):
            ranks = np.unique(values, return_inverse=True)[1]
            apart = np.abs(ranks[self.rows] - ranks[: len(steps), None])
            steps += (apart > 0 if is_code else apart) * (0.5 if ranks.max() == 1 else 1)
        return steps

    def closest_pairs(self, n_ignored: int) -> np.ndarray:
        """The differences within the closest pairs, once each pair's largest few are ignored."""
        distances = np.array(
            [np.sort(self._differences(o))[:, :-n_ignored].sum(axis=1) for o in self.rows.T]
        )
        partners = self.rows[np.arange(len(self.rows)), distances.argmin(axis=0)]
        closest = np.argsort(distances.min(axis=0), kind="stable")[: max(len(partners) // 20, 20)]
        return self._differences(partners)[closest]

    def _differences(self, others: np.ndarray) -> np.ndarray:
        """The differences between row i and row ``others[i]``, column by column."""
        values, is_code = self.table.values, self.table.is_code
        differences = np.abs(values[others] - values[: len(others)])
        differences[:, is_code] = _MISMATCH * (differences[:, is_code] > 0)
        return differences
