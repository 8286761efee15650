"""Whether a column names subjects, such as patients, of which new rows will bring new ones.

No table proves it. The signs are counted here, and `fitting.dependence` tests whether it matters.
"""

import re

import numpy as np
import polars as pl

from nearkin.columns.column import Column, Profile
from nearkin.personal import PERSON
from nearkin.tables import is_named_as_id

_PERSON = re.compile(
    rf"(?i)(^|[\W_])({PERSON}|mrn)([\W_]*(id|no|code|number))?\W*$|受试|被试|患者|病人|志愿者"
)
#: Fewer levels than this, or more rows to each than that, are categories that will come again.
_FEWEST_SUBJECTS, _MOST_ROWS_EACH = 12, 25
#: Under a person's heading this many codes are enough. This few rows to each are a sign.
_FEWEST_PEOPLE, _FEW_ROWS_EACH = 6, 8
#: It takes this many signs. A person's heading counts as two.
_FEWEST_SIGNS = 3


def subjects_of(profile: Profile, column: Column) -> pl.Series | None:
    """Each row's subject as a number, if the column shows the signs. An empty cell is its own."""
    is_person = column.private or _PERSON.search(column.name) is not None
    if not (column.role in ("category", "id") or is_person) or profile.distinct is None:
        return None
    n_rows, n_levels = len(profile.present), len(profile.distinct)
    have_few_rows = n_rows <= min(_MOST_ROWS_EACH, n_levels) * n_levels
    fewest = _FEWEST_PEOPLE if is_person else _FEWEST_SUBJECTS
    if not fewest <= n_levels <= 0.9 * n_rows or not (have_few_rows or is_person):
        return None
    sizes = profile.present.unique_counts().to_numpy()
    is_code = profile.distinct.cast(pl.String).str.contains(r"\d").all()
    signs = [
        *(is_person, is_person),
        n_rows <= _FEW_ROWS_EACH * n_levels,
        is_code,
        is_named_as_id(column.name),
        sizes.var() < sizes.mean() / 2,  # more even than chance would deal them
        len(profile.present.rle()) < 1.2 * n_levels,  # on adjacent lines
    ]
    if sum(map(bool, signs)) < _FEWEST_SIGNS:
        return None
    numbers = profile.values.rank("dense").cast(pl.Int64)
    return numbers.fill_null(pl.Series(-np.arange(len(numbers)))).alias(column.name)
