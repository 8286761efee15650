"""The labels or values of the training rows, with the rows' weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats
from nearkin.core import labels

#: A product of weights beyond this factor from 1 is taken on another scale.
_WIDEST = 1e300


class Totals(NamedTuple):
    """What class weights, and the scale of the sums, need to know of a whole training set."""

    classes: list[np.ndarray]  # for each output
    counts: list[np.ndarray]  # of each class's rows whose sample weight is above 0
    lightest: float  # of those rows' sample weights
    heaviest: float
    largest: float  # of the absolute targets

    @classmethod
    def of_all(cls, parts: Sequence["Totals"]) -> "Totals":
        classes, counts = [], []
        for output in range(len(parts[0].classes)):
            united, numbers = labels.unite_classes(*(part.classes[output] for part in parts))
            of_parts = np.concatenate([part.counts[output] for part in parts])
            classes.append(united)
            counts.append(np.bincount(np.concatenate(numbers), of_parts).astype(np.int64))
        _, _, lightest, heaviest, largest = zip(*parts, strict=True)
        return cls(classes, counts, min(lightest), max(heaviest), max(largest))


@dataclass(frozen=True, eq=False)
class Targets:
    #: (n_rows, n_outputs): the values, or each label's position in its output's classes.
    values: np.ndarray
    classes: list[np.ndarray]  # for each output; none in regression
    is_2d: bool  # whether y had a column per output, and so predictions do
    sample_weight: Floats | None = None
    #: The sample weights times the class weights. A row of weight 0 is never a neighbour.
    weights: Floats | None = None
    #: If these are some of the rows that vote: bounds on the weights and absolute targets of all.
    heaviest: float = 0.0
    largest: float = 0.0
    #: If these rows were condensed from a table: that table's mean, or its classes' shares.
    usual: Floats | None = None

    @classmethod
    def read(cls, y: Any, n_rows: int, classifying: bool, sample_weight: Any = None) -> Self:
        """Check and copy what was given to ``fit``."""
        given = (labels.check_labels if classifying else labels.check_targets)(y, n_rows)
        values, classes = given.reshape(n_rows, -1), []
        if classifying:
            numbered = [labels.number_classes(column) for column in values.T]
            classes = [known for known, _ in numbered]
            values = np.column_stack([numbers.astype(np.int32) for _, numbers in numbered])
        weights = labels.check_sample_weight(sample_weight, n_rows)
        return cls(values, classes, given.ndim == 2, weights, weights)

    @property
    def outputs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each output's classes and its rows' positions among them; nothing in regression."""
        return zip(self.classes, self.values.T, strict=False)

    @property
    def sample_weights(self) -> np.ndarray:
        """``sample_weight``, or ones."""
        return np.ones(len(self.values)) if self.sample_weight is None else self.sample_weight

    @property
    def eligible(self) -> np.ndarray | None:
        return None if self.weights is None else self.weights > 0

    def of_voters(self, values: np.ndarray) -> np.ndarray:
        """Of an array with an item for each row, those of the rows that have a weight."""
        return values if self.weights is None else values[self.weights > 0]

    def is_sound(self) -> bool:
        """Whether the arrays, as they came from a model file, are safe to vote with."""
        values, given, weights = self.values, self.sample_weight, self.weights
        if values.ndim != 2 or values.dtype != (np.int32 if self.classes else np.float64):
            return False
        if self.classes:
            sizes = [len(classes) for classes in self.classes if classes.ndim == 1]
            are_valid = len(sizes) == values.shape[1] and ((values >= 0) & (values < sizes)).all()
        else:
            are_valid = np.isfinite(values).all()
        present = [each for each in (given, weights) if each is not None]
        are_weights = all(len(each) == len(values) and (each >= 0).all() for each in present)
        fits_usual = self.usual is None or len(self.usual) == max([1, *map(len, self.classes)])
        are_valid = are_valid and fits_usual
        has_votes = given is None if weights is None else weights.any()
        return bool(are_valid and are_weights and has_votes and values.flags.c_contiguous)

    def as_given(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """These rows' labels or values, shaped like y."""
        if not self.classes:
            return self.values[rows] if self.is_2d else self.values[rows, 0]
        return self.as_y([classes[numbers[rows]] for classes, numbers in self.outputs])

    def as_y(self, columns: list[np.ndarray]) -> np.ndarray:
        return np.column_stack(columns) if self.is_2d else columns[0]

    def with_classes(self, more: Sequence[np.ndarray]) -> Self:
        """With these classes too, for each output, whether or not a row has them."""
        classes, columns = [], []
        for (present, numbers), others in zip(self.outputs, more, strict=True):
            united, (_, moved) = labels.unite_classes(others, present)
            classes.append(united)
            is_same = np.array_equal(moved, np.arange(len(moved)))
            columns.append(numbers if is_same else moved.astype(np.int32)[numbers])
        return self._numbered_anew(classes, columns) if more else self

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, with the same classes."""
        given, weights = (w if w is None else w[rows] for w in (self.sample_weight, self.weights))
        return replace(self, values=self.values[rows], sample_weight=given, weights=weights)

    def without(self, rows: np.ndarray) -> Self:
        """Without these rows, and without the classes whose last rows they are."""
        left, classes, columns = self.take(np.delete(np.arange(len(self.values)), rows)), [], []
        for (known, before), after in zip(self.outputs, left.values.T, strict=False):
            is_kept = np.bincount(before, minlength=len(known)) == 0
            is_kept[after] = True
            classes.append(known[is_kept])
            columns.append((is_kept.cumsum(dtype=np.int32) - 1)[after])
        return left._numbered_anew(classes, columns) if classes else left

    def _numbered_anew(self, classes: list[np.ndarray], columns: list[np.ndarray]) -> Self:
        usual = self.usual if len(classes[0]) == len(self.classes[0]) else None
        return replace(self, classes=classes, values=np.column_stack(columns), usual=usual)

    def followed_by(self, later: "Targets") -> "Targets":
        """These rows and then ``later``'s, with their sample weights."""
        n_outputs, n_given = self.values.shape[1], later.values.shape[1]
        if n_given != n_outputs:
            raise ValueError(f"y has {n_given} outputs, but the model has {n_outputs}.")
        first = self.with_classes(later.classes)
        both, weights = (first, later.with_classes(first.classes)), None
        if any(part.sample_weight is not None for part in both):
            weights = np.concatenate([part.sample_weights for part in both])
        values = np.concatenate([part.values for part in both])
        return Targets(values, first.classes, self.is_2d, weights, weights, usual=first.usual)

    def totals(self, without: int | None = None) -> Totals:
        """``without`` is a row to leave out of the counts."""
        weights = self.sample_weights
        counted = weights > 0
        lightest = weights[counted].min(initial=np.inf)
        if without is not None:
            counted[without] = False
        counts = [
            np.bincount(column[counted], minlength=len(known)) for known, column in self.outputs
        ]
        return Totals(self.classes, counts, lightest, weights.max(), np.abs(self.values).max())

    def weighted(
        self, class_weight: Any, totals: Totals | None = None, more_may_come: bool = False
    ) -> Self:
        """With class weights applied. If these rows are a part, ``totals`` are the whole's."""
        if class_weight is None and totals is None:
            return replace(self, weights=self.sample_weight)
        whole, weights = totals or self.totals(), self.sample_weight
        lightest, heaviest = float(whole.lightest), float(whole.heaviest)
        if class_weight is not None:
            weights = self.sample_weights
            per_class = labels.class_weights(
                class_weight, whole.classes, whole.counts, more_may_come
            )
            for factors, numbers in zip(per_class, self.values.T, strict=True):
                least, most = float(factors[factors > 0].min(initial=np.inf)), float(factors.max())
                if heaviest * most > _WIDEST or lightest * least < 1 / _WIDEST:
                    weights, factors = weights / heaviest, factors / most
                    lightest, least, heaviest, most = lightest / heaviest, least / most, 1, 1
                weights = weights * factors[numbers]
                lightest, heaviest = lightest * least, heaviest * most
        if totals is None:
            return replace(self, weights=weights)
        return replace(self, weights=weights, heaviest=heaviest, largest=totals.largest)


def check_any_weight(n_eligible: int) -> None:
    if n_eligible == 0:
        raise ValueError("Every row has a weight of zero: at least one must be above zero.")
