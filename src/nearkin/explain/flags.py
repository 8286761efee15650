"""Reasons to distrust predictions, in words for one row and summed up for a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import stats

from nearkin.text import count, inflect, listing, numbered, quoted

FAR = "far from the training data"
EMPTY_ROW = "every cell that the model uses is empty"

#: unseen   a category that no training row has
#: blank    an empty cell, in a column where that is unusual
#: sparse   far more empty cells than a training row has
#: stray    a number far outside its column's training range
#: shifted  a number outside that range, like most in its column
#: far      a stray, many extreme numbers, or no training row nearby
#: trained  the row is a training row, so it votes on itself
#: empty    nothing to predict from
#: unmatched  no training row has its value in the column to match
Kind = Literal[
    "unseen", "blank", "sparse", "stray", "shifted", "far", "trained", "empty", "unmatched"
]

_MOST_NAMED, _MOST_ROWS, _LONGEST_VALUE = 4, 5, 40
#: An excess must be this improbable, and have this many times the odds that it had in training.
_LEVEL, _ODDS_RATIO = 1e-3, 4


@dataclass(frozen=True)
class Flag:
    """One reason to distrust the predictions for some rows."""

    kind: Kind
    rows: list[int]  # positions among the queries
    column: str = ""
    values: list[str] = field(default_factory=list)  # if unseen: each row's


def no_match(column: str) -> str:
    return f"no training row has the same {column!r}"


def is_excess(n_new: int, of_new: int, n_old: int, of_old: int, n_tests: int = 1) -> bool:
    """Whether something is clearly commoner in new rows than in old ones, by Fisher's test."""
    if n_new * (of_old - n_old) <= _ODDS_RATIO * n_old * (of_new - n_new):
        return False
    chance = stats.hypergeom.sf(n_new - 1, of_new + of_old, n_new + n_old, of_new)
    return bool(chance < _LEVEL / n_tests)


def row_warnings(flags: Sequence[Flag], n_rows: int) -> np.ndarray:
    """Each row's warning, or ""."""
    said: dict[int, list[str]] = {}
    blanks: dict[int, list[str]] = {}
    for flag in flags:
        for place, row in enumerate(flag.rows):
            if flag.kind == "blank":
                blanks.setdefault(row, []).append(flag.column)
            elif flag.kind == "unseen":
                value = flag.values[place][:_LONGEST_VALUE]
                said.setdefault(row, []).append(f"unseen value {value!r} in {flag.column!r}")
            elif flag.kind == "unmatched":
                said.setdefault(row, []).append(f"no match: {no_match(flag.column)}")
            elif flag.kind in _FOR_A_ROW:
                said.setdefault(row, []).append(_FOR_A_ROW[flag.kind])
    for row, columns in blanks.items():
        said.setdefault(row, []).insert(0, f"no value in {quoted(columns, _MOST_NAMED)}")
    warnings = np.full(n_rows, "", object)
    for row, parts in said.items():
        rest = [f"{len(parts) - _MOST_NAMED:,} more"] * (len(parts) > _MOST_NAMED)
        warnings[row] = "; ".join(parts[:_MOST_NAMED] + rest)
    return warnings


_FOR_A_ROW = {
    "sparse": "more empty cells than in training",
    "far": FAR,
    "empty": f"no prediction: {EMPTY_ROW}",
}


class FlagCounts:
    """Sums up the flags of any number of batches, in bounded memory."""

    def __init__(self) -> None:
        self._counts: dict[Kind, Counter[str]] = {}
        self._values: dict[str, dict[str, None]] = {}
        self._first: dict[Kind, list[int]] = {}
        self._n_rows = 0

    def add(self, flags: Iterable[Flag], numbers: np.ndarray) -> "FlagCounts":
        """``numbers`` are what to call the batch's rows."""
        self._n_rows += len(numbers)
        for flag in flags:
            self._counts.setdefault(flag.kind, Counter())[flag.column] += len(flag.rows)
            first = self._first.setdefault(flag.kind, [])
            first += numbers[flag.rows[: _MOST_ROWS - len(first)]].tolist()
            if len(values := self._values.setdefault(flag.column, {})) < _MOST_NAMED:
                values.update((value[:_LONGEST_VALUE], None) for value in flag.values)
        return self

    def notes(self, row_word: str = "row", cross_fitting: str = "") -> Iterator[str]:
        """``cross_fitting`` says how to get answers that hold for training rows."""
        counts, of_all = self._counts, f"of {count(self._n_rows, 'row')}"

        def where(kind: Kind) -> str:
            return numbered(row_word, self._first[kind], counts[kind].total())

        def columns(kind: Kind) -> str:
            pairs = counts[kind].most_common()
            return listing((self._column(kind, *pair, of_all) for pair in pairs), _MOST_NAMED)

        if "unseen" in counts:
            yield f"Values that the model never saw, so trust these rows less: {columns('unseen')}."
        if "blank" in counts:
            yield f"Empty cells where training had far fewer: {columns('blank')}."
        if "sparse" in counts:
            yield f"More empty cells than in training, so trust them less: {where('sparse')}."
        if "far" in counts:
            yield f"Far from the training data, so trust them less: {where('far')}."
        if "stray" in counts:
            yield f"Numbers far outside the training range: {columns('stray')}."
        if "shifted" in counts:
            yield f"Mostly outside the training range, so check the unit: {columns('shifted')}."
        if "empty" in counts:
            yield f"No prediction for {where('empty')}: {EMPTY_ROW}."
        for column in counts.get("unmatched", ()):
            yield f"No match for {where('unmatched')}: {no_match(column)}."
        if "trained" in counts:
            n_trained = counts["trained"].total()
            yield (
                f"{n_trained:,} {of_all} {inflect(n_trained, 'is', 'are')} in the training data. "
                "Such a row votes on itself, so its answer looks better than a new row's would. "
                f"{cross_fitting}"
            ).rstrip()

    def _column(self, kind: Kind, name: str, n_rows: int, of_all: str) -> str:
        values = list(self._values[name]) if kind == "unseen" else []
        named = [*map(repr, values[: _MOST_NAMED - 1]), *["…"] * (len(values) >= _MOST_NAMED)]
        return f"{name!r} in {n_rows:,} {of_all}" + f" ({', '.join(named)})" * bool(named)
