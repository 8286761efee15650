"""Search among sparse rows: an inverted index rules rows out, and the rest are reranked.

Columns in which both rows are 0 add nothing to the metrics served here, so `distance` on the union
of two rows' columns gives the bits that it gives on the dense rows.

**The lower bound.** Let Q and X be the *sizes* of the query and a row, sum w |value|^p. Then

    S = sum w |q - x|^p = Q + X - overlap,    overlap = sum w (|q|^p + |x|^p - |q - x|^p)

where only the columns that both rows have add to the overlap; for p = 2 its terms are 2 w q x.
With u = 2^-53 and m the columns in the union, each term is within (p + 4) u of its share of
Q + X + S, and adding them up loses m u more. The measured distance, raised to p again, is within
(m + 2 p + 750) u of S, the last for the rounded exponent 1/p. So with ``slack`` above their sum, a
row at distance d has (Q + X) (1 - slack) - overlap <= d^p (1 + slack), give or take what
underflows. Cosine is the case w = 1/2, p = 2 on unit rows, with no root; Jaccard counts columns,
exactly.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import (
    COSINE,
    JACCARD,
    MINKOWSKI,
    TIE_TOLERANCE,
    Formula,
    distance,
    normalise,
    power,
)
from nearkin.kernels.hashes import ODD_MIXER
from nearkin.kernels.heaps import Heaps, finish, offer
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.lower_bounds import keep_lowest

#: Above this power a lower bound is of no use, and every row is measured.
_LARGEST_FILTERED_POWER = 64
#: Sums of powers are trusted between these, well clear of underflow and overflow.
_TINY, _HUGE = 1e-300, 1e300
_ROUNDING = 2.0**-53


class SparseRows(NamedTuple):
    """Row r has ``values[starts[r]:starts[r + 1]]`` in those ``columns``, in rising order."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray  # as `distance` takes them, after `prepare_rows`
    sizes: np.ndarray  # (n_rows,) -inf where a lower bound could overflow
    from_empty: np.ndarray  # (n_rows,) the distance from an empty row


class Postings(NamedTuple):
    """The transpose: column ``columns[c]`` has ``values[starts[c]:starts[c + 1]]`` in ``rows``."""

    columns: np.ndarray  # those in use, in rising order
    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray


@kernel
def prepare_rows(
    formula: Formula, rows: SparseRows, start: int, stop: int, union: np.ndarray
) -> None:
    """Rescale the values of rows ``start:stop`` as the metric asks, and fill in the last fields."""
    for row in range(start, stop):
        first, end = rows.starts[row], rows.starts[row + 1]
        values = rows.values[first:end]
        if formula.kind == COSINE:
            normalise(values, False)
        size = 0.0
        for entry in range(first, end):
            if formula.kind == JACCARD:
                rows.values[entry] = 1
            weight = _weight(formula, rows.columns[entry])
            size += weight * power(abs(rows.values[entry]), formula.p)
        is_trusted = size < _HUGE and formula.p <= _LARGEST_FILTERED_POWER
        rows.sizes[row] = size if is_trusted else -np.inf
        columns = rows.columns[first:end]
        rows.from_empty[row] = _union_distance(
            formula, columns[:0], values[:0], columns, values, union
        )


@kernel
def search_sparse(
    formula: Formula,
    rows: SparseRows,
    postings: Postings,
    queries: SparseRows,
    start: int,
    stop: int,
    heaps: Heaps,
    heaviest: float,
    lowest: Heaps,
    per_row: np.ndarray,
    union: np.ndarray,
) -> None:
    """Answer queries ``start:stop``.

    ``heaviest`` is the largest column weight. ``lowest`` is scratch space for `keep_lowest`,
    as is ``per_row`` (2, n_rows), and ``union`` (3, m) holds the columns of any two rows.
    """
    slack = 8 * _ROUNDING * (union.shape[1] + 1000)
    overlaps, lower_bounds = per_row[0], per_row[1]
    disjoint_is_one = formula.kind == COSINE or formula.kind == JACCARD
    for query in range(start, stop):
        first, end = queries.starts[query], queries.starts[query + 1]
        columns, values = queries.columns[first:end], queries.values[first:end]
        if first == end:
            for row in range(len(lower_bounds)):
                offer(heaps, query, rows.from_empty[row], row)
            finish(heaps, query)
            continue
        _add_overlaps(formula, postings, columns, values, overlaps)
        _set_lower_bounds(formula, queries.sizes[query], rows.sizes, overlaps, slack, lower_bounds)

        kth_bound = heaps.radius
        if heaps.k:
            keep_lowest(lower_bounds, lowest)
            kth_bound = 0.0
            for row in lowest.rows[0]:
                kth_bound = max(kth_bound, _measure(formula, columns, values, rows, row, union))
            kth_bound *= 1 + TIE_TOLERANCE
        ceiling = (kth_bound + _TINY) ** formula.p if formula.kind == MINKOWSKI else kth_bound
        ceiling = ceiling * (1 + slack) + _TINY * max(heaviest, 1.0)
        ceiling = ceiling if ceiling < _HUGE else np.inf
        for row in range(len(lower_bounds)):
            if lower_bounds[row] > ceiling:
                continue
            if disjoint_is_one and overlaps[row] == 0:  # the very sum that `distance` would find
                offer(heaps, query, 1.0, row)
                continue
            offer(heaps, query, _measure(formula, columns, values, rows, row, union), row)
        finish(heaps, query)


@kernel
def hash_sparse_rows(
    starts: np.ndarray, columns: np.ndarray, bits: np.ndarray, hashes: np.ndarray
) -> None:
    """Give equal rows equal hashes. ``bits`` are the values, viewed as unsigned integers."""
    for row in range(len(hashes)):
        total = np.uint64(0)
        for entry in range(starts[row], starts[row + 1]):
            total = (total ^ np.uint64(columns[entry] + 1)) * ODD_MIXER
            total = (total ^ bits[entry] ^ (bits[entry] >> np.uint64(32))) * ODD_MIXER
            total ^= total >> np.uint64(29)
        hashes[row] = total


@routine
def _add_overlaps(
    formula: Formula,
    postings: Postings,
    columns: np.ndarray,
    values: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Each row's overlap with the query. Under Jaccard, it is twice the columns in common."""
    overlaps[:] = 0
    p = formula.p
    if p > _LARGEST_FILTERED_POWER:
        return
    for i in range(len(columns)):
        at = np.searchsorted(postings.columns, columns[i])
        if at == len(postings.columns) or postings.columns[at] != columns[i]:
            continue
        first, end = postings.starts[at], postings.starts[at + 1]
        rows, xs = postings.rows[first:end], postings.values[first:end]
        q, weight = values[i], _weight(formula, columns[i])
        if p == 2:
            factor = 2 * weight
            for j in range(len(rows)):
                overlaps[rows[j]] += factor * (q * xs[j])
        elif p == 1:
            for j in range(len(rows)):
                overlaps[rows[j]] += weight * (abs(q) + abs(xs[j]) - abs(q - xs[j]))
        else:
            own = power(abs(q), p)
            for j in range(len(rows)):
                difference = abs(q - xs[j])
                overlaps[rows[j]] += weight * (own + power(abs(xs[j]), p) - power(difference, p))


@routine
def _set_lower_bounds(
    formula: Formula,
    query_size: float,
    sizes: np.ndarray,
    overlaps: np.ndarray,
    slack: float,
    lower_bounds: np.ndarray,
) -> None:
    """For a query that is not empty. Under Minkowski they bound the distance to the power p."""
    if formula.kind == COSINE:
        for row in range(len(lower_bounds)):
            lower_bounds[row] = 1 - slack - overlaps[row]
    elif formula.kind == JACCARD:
        for row in range(len(lower_bounds)):
            both = query_size + sizes[row]
            lower_bounds[row] = (both - overlaps[row]) / (both - overlaps[row] / 2)
    else:
        for row in range(len(lower_bounds)):
            bound = (query_size + sizes[row]) * (1 - slack) - overlaps[row]
            lower_bounds[row] = bound if 0 < bound < _HUGE else 0.0


@inlined
def _weight(formula: Formula, column: int) -> float:
    if formula.kind == COSINE:
        return 0.5
    return formula.weights[column] if len(formula.weights) else 1.0


@inlined
def _measure(
    formula: Formula,
    columns: np.ndarray,
    values: np.ndarray,
    rows: SparseRows,
    row: int,
    union: np.ndarray,
) -> float:
    first, end = rows.starts[row], rows.starts[row + 1]
    return _union_distance(
        formula, columns, values, rows.columns[first:end], rows.values[first:end], union
    )


@routine
def _union_distance(
    formula: Formula,
    a_columns: np.ndarray,
    a_values: np.ndarray,
    b_columns: np.ndarray,
    b_values: np.ndarray,
    union: np.ndarray,
) -> float:
    a, b, weights = union[0], union[1], union[2]
    is_weighted = len(formula.weights) > 0
    i = j = n = 0
    while i < len(a_columns) or j < len(b_columns):
        from_a = j == len(b_columns) or (i < len(a_columns) and a_columns[i] <= b_columns[j])
        from_b = i == len(a_columns) or (j < len(b_columns) and b_columns[j] <= a_columns[i])
        a[n] = a_values[i] if from_a else 0.0
        b[n] = b_values[j] if from_b else 0.0
        if is_weighted:
            weights[n] = formula.weights[a_columns[i] if from_a else b_columns[j]]
        i, j, n = i + from_a, j + from_b, n + 1
    gathered = Formula(formula.kind, formula.p, weights[: n * is_weighted], formula.matrix)
    return distance(gathered, a[:n], b[:n])
