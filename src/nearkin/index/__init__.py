"""Exact neighbour search over a fixed set of rows.

`build_index` picks the `Index` that a metric, an algorithm's name and the data call for. Every
index gives the same bits: the fast ones only filter rows out, and the candidates that are left are
reranked by the one routine that defines the metric. The one exception, `ApproximateIndex`, may also
filter out a stated share of the true neighbours.
"""

from nearkin.index.approximate import ApproximateIndex, Calibration
from nearkin.index.choice import (
    ALGORITHMS,
    build_index,
    check_algorithm,
    expected_algorithm,
    run_every_filter,
)
from nearkin.index.device import is_device
from nearkin.index.hashes import hash_dense_rows
from nearkin.index.joined import IndexedPart, JoinedIndex
from nearkin.index.precomputed import GivenDistances
from nearkin.index.protocol import Index, IndexParams, Matrix, SearchParams
from nearkin.index.thinned import ThinnedIndex
