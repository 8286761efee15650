"""Rows that add up a table, and so are no part of its data."""

import re

import numpy as np
import polars as pl

#: Totals are the first row, or among this many last ones, before an average or a signature.
_LAST_ROWS = 4
#: A cell may equal the sum of fewer numbers than this by chance.
_FEWEST_TERMS = 10
#: Totals show in the first columns, if at all. This bounds the time on a wide table.
_MOST_COLUMNS = 40


def is_totals_word(cell: str) -> bool:
    return (
        re.fullmatch(r"(?i)((grand )?totals?|[合总總] *[计計]|汇 *总|匯總)[:：]?", cell) is not None
    )


def find_sums(cells: pl.DataFrame) -> int | None:
    """The position of a row in which some number is the sum of those above it, or below it."""

    def numbers(part: pl.DataFrame) -> np.ndarray:
        return np.nan_to_num(part.cast(pl.Float64, strict=False).to_numpy(), posinf=0, neginf=0)

    plain = [c for c in cells[:, :_MOST_COLUMNS] if c.dtype == pl.String or c.dtype.is_numeric()]
    if cells.height <= _FEWEST_TERMS + _LAST_ROWS or not plain:
        return None
    cells, places = pl.DataFrame(plain), [0, *range(cells.height - _LAST_ROWS, cells.height)]
    # Only a column with an end that outweighs a few of its other cells is worth adding up.
    few = numbers(cells[np.linspace(1, cells.height - _LAST_ROWS - 1, _FEWEST_TERMS).astype(int)])
    with np.errstate(over="ignore"):
        are_large = numbers(cells[places]).max(axis=0) > 0.99 * np.abs(few).sum(axis=0)
        for position in np.flatnonzero(are_large).tolist():
            values = numbers(cells[:, [position]])[:, 0]
            for row in places:
                terms = values[:row] if row else values[1:]
                are_enough = np.count_nonzero(terms) >= _FEWEST_TERMS and terms.min() >= 0
                if are_enough and abs(terms.sum() - values[row]) <= 1e-5 * values[row]:
                    return row
    return None
