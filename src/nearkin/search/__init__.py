"""Exact neighbour search.

`Searcher` is the one way in. It owns the training rows, cuts the queries into batches of bounded
memory, leaves rows out, and folds large groups of equal rows into single points (``crowds``).
The finding itself is left to an `Index`: anything with one ``search`` method. ``choice`` builds
the index that a metric, an algorithm's name and the data call for.

Every index gives the same bits, because the fast ones only discard rows (``filtering``), and what
is left is measured by the one routine that defines the metric.
"""

from nearkin.search.index import Index, Matrix
from nearkin.search.metrics import Metric, resolve_metric
from nearkin.search.neighborhoods import Neighborhoods
from nearkin.search.searcher import Searcher

__all__ = ["Index", "Matrix", "Metric", "Neighborhoods", "Searcher", "resolve_metric"]
