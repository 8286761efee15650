"""What wrong answers cost, and the class that is expected to cost least."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.core.labels import by_class
from nearkin.kernels.distance import TIE_TOLERANCE


@dataclass(frozen=True, eq=False)
class Costs:
    """The ``costs`` parameter. It is read against a model's classes, which may change."""

    given: Any  # {label: the cost of missing it}, or a matrix by true and predicted class
    #: From the shares of the vote to the probabilities, if they differ.
    probabilities: Callable[[np.ndarray], np.ndarray] | None = None

    @classmethod
    def of(cls, given: Any) -> "Costs | None":
        if hasattr(given, "to_dict") and np.ndim(given) == 1:  # a pandas series
            given = given.to_dict()
        return None if given is None else cls(given)

    def table(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """The cost of missing each class, or the matrix; checked against each output's classes."""
        if len(outputs) != 1:
            raise ValueError(f"costs is for one output, but y has {len(outputs)}.")
        classes, given = outputs[0], self.given
        if isinstance(given, Mapping):
            return by_class(given, classes, "costs")
        try:
            matrix = np.array(_in_order_of(classes, given), np.float64)
        except (TypeError, ValueError):
            matrix = np.empty(0)
        if matrix.shape != (len(classes),) * 2 or not np.isfinite(matrix).all():
            raise ValueError(
                "costs must be a dict, or a matrix of finite numbers with a row and a column for "
                f"each of the classes {classes.tolist()}. Got {given!r}."
            )
        return matrix

    def plain(self, outputs: Sequence[np.ndarray]) -> Any:
        """The parameter as a model file can hold it."""
        return dict(self.given) if isinstance(self.given, Mapping) else self.table(outputs).tolist()

    def among(self, classes: np.ndarray, some: np.ndarray) -> Any:
        """The parameter for a model that has only some of these classes."""
        table, kept = self.table([classes]), np.flatnonzero(np.isin(classes, some))
        if table.ndim == 2:
            return table[np.ix_(kept, kept)]
        return dict(zip(classes[kept].tolist(), table[kept].tolist(), strict=True))

    def expected(self, outputs: Sequence[np.ndarray], tallies: np.ndarray) -> np.ndarray:
        """The cost of each answer, from shares of the vote of shape (n_queries, n_classes)."""
        proba = tallies if self.probabilities is None else self.probabilities(tallies)
        return expected_costs(self.table(outputs), proba)

    def decide(self, outputs: Sequence[np.ndarray], tallies: np.ndarray) -> np.ndarray:
        """Each query's cheapest class. Of equally cheap ones, the likeliest."""
        expected = self.expected(outputs, tallies)
        least = expected.min(axis=1, keepdims=True)
        is_cheapest = expected <= least + TIE_TOLERANCE * np.abs(least)
        return np.where(is_cheapest, tallies, -1).argmax(axis=1)


def _in_order_of(classes: np.ndarray, matrix: Any) -> Any:
    """A pandas frame goes by its labels, if it has any. A class that it lacks gets NaN."""
    if not hasattr(matrix, "reindex"):
        return matrix
    has_labels = [*matrix.index, *matrix.columns] != [*range(len(classes))] * 2
    return matrix.reindex(index=classes, columns=classes) if has_labels else matrix


def without_classes(
    parameters: Mapping[str, Any], before: Sequence[np.ndarray], after: Sequence[np.ndarray]
) -> dict[str, Any]:
    """``costs`` and ``class_weight``, if they name a class that is gone, without that class."""
    if len(before) != 1 or not (gone := set(before[0].tolist()) - set(after[0].tolist())):
        return {}
    changed = {}
    for name in ("costs", "class_weight"):
        if isinstance(given := parameters.get(name), Mapping):
            changed[name] = {label: n for label, n in given.items() if label not in gone}
        elif name == "costs" and given is not None:
            changed[name] = Costs(given).among(before[0], after[0])
    return changed


def expected_costs(table: np.ndarray, proba: np.ndarray) -> np.ndarray:
    """For each row of probabilities, the cost of each answer. ``table`` is from `Costs.table`."""
    if table.ndim == 2:
        return np.einsum("qt,tp->qp", proba, table)  # BLAS's sums would depend on the batch
    at_stake = proba * table
    return at_stake.sum(axis=1, keepdims=True) - at_stake


def incurred_costs(table: np.ndarray, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """What each answer cost, from class numbers."""
    return table[truth, answers] if table.ndim == 2 else table[truth] * (truth != answers)
