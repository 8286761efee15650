"""The rules that give a column its role. None of them looks at the target."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.auto.encoding.serials import are_serial
from nearkin.tables.cells import Kind

SAVED_INDEX = "ignore", "the saved index of a data frame"
FREE_TEXT = "text", "free text"

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_\d]))|[a-z\u4e00-\u9fff](Id|ID)$|^ID[A-Z]?[a-z\u4e00-\u9fff]"
    r"|[编編序学學工账帳卡单單证證]号|[編序學工帳卡單證]號"
)
#: Names that an id may have, and so may a measurement.
_POSSIBLE_ID_NAME = re.compile(
    r"(?i)(^|[\W_])(index|idx|key|no|nr|num|number|row|serial|code)\.?$|^(unnamed: ?\d+|#|)$|号$"
)
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
#: A column that is named as an id but has this few values is a code, as for a shop or a region.
_MOST_CODES = 32
_FEWEST_TICKS = 3
#: This few sentences may be the answers that a form offers.
_MOST_SENTENCES = 100

#: A role and the reason for it, or None if the rule does not apply.
Decision = tuple[str, str] | None


class Profile(NamedTuple):
    """What the rules know of a column."""

    name: str
    position: int
    kind: Kind
    values: pl.Series  # without the missing ones
    n_missing: int
    distinct: pl.Series | None  # of text and of whole numbers only


def choose_role(values: pl.Series, kind: Kind, position: int) -> tuple[str, str]:
    """The role of a column of parsed values and its reason, by the first of `RULES` to apply."""
    present = values.drop_nulls() if values.has_nulls() else values
    is_discrete = kind == "text" or (kind == "number" and _are_whole(present.to_numpy()))
    distinct = present.unique() if is_discrete else None
    column = Profile(values.name, position, kind, present, values.null_count(), distinct)
    return next(filter(None, (rule(column) for rule in RULES)))


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def mean_words(texts: pl.Series) -> float:
    """A Chinese character says about as much as half a word."""
    return float(texts.str.count_matches(r"\p{Han}{1,2}|[^\s\p{Han}]+").to_numpy().mean())


def is_saved_index(values: pl.Series, position: int) -> bool:
    """Whether these are row numbers that pandas or R wrote. Row names are left to become the id."""
    is_named_so = _INDEX_NAME.fullmatch(values.name) if values.name else position == 0
    return bool(is_named_so) and values.dtype.is_integer()


def _saved_index(column: Profile) -> Decision:
    return SAVED_INDEX if is_saved_index(column.values, column.position) else None


def _one_value(column: Profile) -> Decision:
    if column.values.is_empty():
        return "constant", "every cell is empty"
    if column.values.min() != column.values.max():
        return None
    if min(len(column.values), column.n_missing) >= _FEWEST_TICKS:
        return "category", "either one value or empty, like a tick box"
    return "constant", "it has only one value"


def _named_as_id(column: Profile) -> Decision:
    if column.distinct is None or not is_named_as_id(column.name):
        return None
    n_distinct, n_present = len(column.distinct), len(column.values)
    if n_distinct == n_present:
        return "id", "named as an id, and different in every row"
    if n_distinct > min(n_present / 2, _MOST_CODES) or column.name.casefold() == "id":
        return "id", f"named as an id, with {n_distinct:,} different values"
    return "category", f"{n_distinct:,} codes"


def _serial_numbers(column: Profile) -> Decision:
    if column.kind != "number" or column.distinct is None:
        return None
    is_unique = len(column.distinct) == len(column.values)
    if is_unique and _POSSIBLE_ID_NAME.search(column.name):
        return "id", "named as an id, and different in every row"
    if are_serial(column.values.to_numpy()):
        return "id", "serial numbers, different in every row" if is_unique else "serial numbers"
    return None


def _seldom_repeated_text(column: Profile) -> Decision:
    if column.kind != "text" or column.distinct is None:
        return None
    n_distinct, n_present = len(column.distinct), len(column.values)
    is_seldom_repeated = n_distinct > max(n_present / 2, 5)
    # Many long texts are free even if they repeat, as in a table whose rows were copied.
    may_be_free = is_seldom_repeated or n_distinct > _MOST_SENTENCES
    if may_be_free and mean_words(column.distinct) >= (4 if is_seldom_repeated else 8):
        return FREE_TEXT
    if n_distinct > 0.9 * n_present:
        return "id", f"different in {'every' if n_distinct == n_present else 'nearly every'} row"
    return None


def _by_kind(column: Profile) -> Decision:
    if column.distinct is None:
        reasons = {
            "number": "numbers",
            "boolean": "yes or no",
            "date": "dates",
            "clock": "times of day",
        }
        return column.kind, reasons[column.kind]
    if column.kind == "number":
        return "number", "whole numbers"
    return "category", f"{len(column.distinct):,} categories"


RULES: tuple[Callable[[Profile], Decision], ...] = (
    _saved_index,
    _one_value,
    _named_as_id,
    _serial_numbers,
    _seldom_repeated_text,
    _by_kind,
)


def _are_whole(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or not ((values[:8] % 1).any() or (values % 1).any())
