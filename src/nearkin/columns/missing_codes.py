"""Numbers such as 888888 and -999, which surveys and instruments write where there is no value."""

import re
from typing import Any

import numpy as np
import polars as pl

from nearkin.messages import Message, Note

#: One digit repeated, as in 77 and -9999.9, or nines with another digit last, as in 998.
_CODE = re.compile(r"-?(([789])\2+|9+[5-8]|9+\.9+)|9|-[1789]")
#: A column has at most this many codes at either end, such as 997, 998 and 999.
_MOST_CODES = 3
#: Fewer other values than this have no range to lie outside of.
_FEWEST_VALUES = 3


def on_missing_codes(values: pl.Series) -> list[Message]:
    """Name the lowest and highest numbers that look like codes, and lie far from all the others."""
    if not any(map(_looks_like_code, (values.min(), values.max()))):
        return []
    distinct, counts = np.unique(values.drop_nulls().to_numpy(), return_counts=True)
    is_code = np.zeros(len(distinct), np.bool_)
    for end in (np.s_[:_MOST_CODES], np.s_[-_MOST_CODES:]):
        is_code[end] = list(map(_looks_like_code, distinct[end]))
    if len(others := distinct[~is_code].astype(np.float64)) < _FEWEST_VALUES:
        return []
    low, high = others[0], others[-1]
    is_far = (distinct > 2 * high - low) | (distinct < 2 * low - high)
    is_far |= (distinct <= -99) & (low >= 0)
    rows = np.flatnonzero(is_code & is_far & ((counts > 1) | (np.abs(distinct) > 990)))
    return [
        Note.MISSING_CODE(column=values.name, code=_spelt(distinct[i]), n=int(counts[i]))
        for i in rows
    ]


def _looks_like_code(value: Any) -> bool:
    return _CODE.fullmatch(_spelt(value)) is not None


def _spelt(value: Any) -> str:
    return str(value).removesuffix(".0")
