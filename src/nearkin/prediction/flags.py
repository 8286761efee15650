"""Reasons to distrust predictions, in words for one row and summed up for a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nearkin.language import mark, quote, tr
from nearkin.messages import Message, Warned
from nearkin.text import clauses, count, numbered, quoted

EMPTY_ROW = mark("every cell that the model uses is empty")

#: unseen   a category that no training row has
#: blank    an empty cell, in a column where that is unusual
#: sparse   far more empty cells than a training row has
#: stray    a number far outside its column's training range
#: shifted  a number outside that range, like most in its column
#: far      a stray, many extreme numbers, or no training row nearby
#: early    the row is dated before its comparables
#: trained  the row is a training row, so it votes on itself
#: unknown  the row is so isolated that the model abstains, if it was asked to
#: empty    nothing to predict from
#: unmatched  no training row has its value in the column to match
Kind = Literal[
    "unseen",
    "blank",
    "sparse",
    "stray",
    "shifted",
    "far",
    "early",
    "trained",
    "unknown",
    "empty",
    "unmatched",
]

#: A warning stays short enough to read: it names this many things, rows, and characters of a value.
_MOST_NAMED, _MOST_ROWS, _LONGEST_VALUE = 4, 5, 40
#: An excess must be this improbable, and have this many times the odds that it had in training.
_LEVEL, _ODDS_RATIO = 1e-3, 4


@dataclass(frozen=True)
class Flag:
    """One reason to distrust the predictions for some rows.

    Attributes
    ----------
    kind : str
        Such as ``"far"`` or ``"unseen"``.
    rows : list of int
        Positions among the rows that were predicted.
    column : str
        The column at fault, or "" if the flag is about whole rows.
    values : list of str
        For the kind ``"unseen"``, each row's value.
    """

    kind: Kind
    rows: list[int]
    column: str = ""
    values: list[str] = field(default_factory=list)


def flagged(kind: Kind, mask: np.ndarray, column: str = "") -> list[Flag]:
    """A flag for the rows in the mask, if there are any."""
    return [Flag(kind, np.flatnonzero(mask).tolist(), column)] if mask.any() else []


def mask_of(flags: Iterable[Flag], n_rows: int, *kinds: Kind) -> np.ndarray:
    """The mask of the rows that have a flag of one of these kinds."""
    mask = np.zeros(n_rows, np.bool_)
    for flag in flags:
        if flag.kind in kinds:
            mask[flag.rows] = True
    return mask


def no_match(column: str) -> str:
    return tr("no training row that may vote has the same {column!r}", column=column)


def is_excess(n_new: int, of_new: int, n_old: int, of_old: int, n_tests: int = 1) -> bool:
    """Whether ``n_new`` of ``of_new`` is a clearly greater share than the old, by Fisher's test."""
    if n_new * (of_old - n_old) <= _ODDS_RATIO * n_old * (of_new - n_new):
        return False
    from scipy import stats  # slow to import, and seldom needed

    chance = stats.hypergeom.sf(n_new - 1, of_new + of_old, n_new + n_old, of_new)
    return bool(chance < _LEVEL / n_tests)


def row_warnings(flags: Sequence[Flag], n_rows: int) -> np.ndarray:
    """Each row's warning, or ""."""
    said: dict[int, list[str]] = {}
    blanks: dict[int, list[str]] = {}
    for_a_row = {flag.kind: tr(_FOR_A_ROW[flag.kind]) for flag in flags if flag.kind in _FOR_A_ROW}
    for flag in flags:
        for place, row in enumerate(flag.rows):
            if flag.kind == "blank":
                blanks.setdefault(row, []).append(flag.column)
            elif flag.kind == "unseen":
                value = flag.values[place][:_LONGEST_VALUE]
                said.setdefault(row, []).append(
                    tr("unseen value {value!r} in {column!r}", value=value, column=flag.column)
                )
            elif flag.kind == "unmatched":
                said.setdefault(row, []).append(
                    tr("no match: {cause}", cause=no_match(flag.column))
                )
            elif flag.kind in _FOR_A_ROW:
                said.setdefault(row, []).append(for_a_row[flag.kind])
    for row, columns in blanks.items():
        said.setdefault(row, []).insert(
            0, tr("no value in {columns}", columns=quoted(columns, _MOST_NAMED))
        )
    warnings = np.full(n_rows, "", object)
    for row, parts in said.items():
        rest = [tr("{n:,} more", n=len(parts) - _MOST_NAMED)] * (len(parts) > _MOST_NAMED)
        warnings[row] = clauses(parts[:_MOST_NAMED] + rest)
    return warnings


_FOR_A_ROW = {
    "sparse": mark("more empty cells than in training"),
    "far": mark("far from the training data"),
    "early": mark("dated before its comparables"),
    "unknown": mark("no prediction: unlike the training rows"),
    "empty": mark("no prediction: every cell that the model uses is empty"),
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

    def notes(self, row_word: str = "row", advice: str = "") -> Iterator[Message]:
        """A note for each kind of flag. ``advice`` says how to predict training rows fairly."""
        for kind, wording in _SUMMED_UP.items():
            if counts := self._counts.get(kind):
                rows = numbered(row_word, self._first[kind], counts.total())
                columns = [self._in_column(kind, *pair) for pair in counts.most_common()]
                yield wording(rows=rows, columns=columns, column=next(iter(counts)))
        if counts := self._counts.get("trained"):
            yield Warned.TRAINED(n=counts.total(), total=count(self._n_rows, "row"), advice=advice)

    def _in_column(self, kind: Kind, name: str, n_rows: int) -> Message:
        column = Warned.ROWS_IN_COLUMN(column=name, count=n_rows, n=self._n_rows)
        if kind != "unseen":
            return column
        values = list(self._values[name])
        named = [*map(quote, values[: _MOST_NAMED - 1]), *["…"] * (len(values) >= _MOST_NAMED)]
        return Warned.WITH_VALUES(column=column, values=tr(", ").join(named))


_SUMMED_UP: dict[Kind, Warned] = {
    "unseen": Warned.UNSEEN,
    "blank": Warned.BLANK,
    "sparse": Warned.SPARSE,
    "far": Warned.FAR,
    "stray": Warned.STRAY,
    "shifted": Warned.SHIFTED,
    "early": Warned.EARLY,
    "unknown": Warned.UNKNOWN,
    "empty": Warned.EMPTY,
    "unmatched": Warned.UNMATCHED,
}
