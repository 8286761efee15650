"""Groupings of rows, each an array of the rows' group numbers; and which groups can be copies."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin.core import Searcher, search
from nearkin.metrics import resolve_metric

#: A smaller share of copied rows than this hardly moves a score.
FEWEST_COPIES = 0.02
#: Fewer groups of alike rows than this could be chance.
FEWEST_GROUPS = 5
#: A group of copies has up to about this many rows.
SMALL_GROUP = 12
#: It may have this many if all groups have one size, as in planned repeats of a measurement.
LARGEST_GROUP = 32
#: A copy's target is compared with those of this many of the next rows.
N_COMPARED = 8


def are_recurring(sizes: np.ndarray, n_groups: float) -> bool:
    """Whether groups of these sizes are items that new rows will bring again, as products are.

    Nothing in a table proves it either way. Copies are taken to make many small groups, or larger
    ones that are all of one size, as when each subject is measured twenty times.
    """
    usual, large = np.quantile(sizes, [0.5, 0.7])
    are_planned = np.mean(sizes == usual) > 0.7
    small = np.clip(n_groups / 2, SMALL_GROUP, 1.5 * SMALL_GROUP)
    return bool(large > min(LARGEST_GROUP if are_planned else small, 1.5 * n_groups))


def are_classes(targets: np.ndarray, rows: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether these rows' groups each hold most of a class, which must be split to be learned."""
    if targets.dtype.kind != "i":
        return False
    return bool(np.median(np.bincount(targets)[targets[rows]] / sizes) < 2)


def mean_errors(targets: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean error of taking each target for those in its row of ``others``.

    Integers are classes, whose error is 0 or 1.
    """
    errors = np.abs(others - targets[:, None])
    return (np.sign(errors) if targets.dtype.kind == "i" else errors).mean(axis=1)


def nearest_others(
    points: np.ndarray, n_first: int, k: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The Euclidean distances and the numbers of the k nearest other points of the first points."""
    metric = resolve_metric("euclidean", None, None, points.shape[1])
    searcher = Searcher.of(points, metric, n_jobs=n_jobs)
    return search.kneighbors(searcher, searcher.left_out(np.arange(n_first)), k, n_jobs)


def numbered(keys: np.ndarray) -> np.ndarray:
    """Numbers from 0, in the order in which the keys first occur."""
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[which]


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier rows are in each row's group."""
    sizes = np.bincount(groups)
    return np.argsort(np.argsort(groups, kind="stable")) - (np.cumsum(sizes) - sizes)[groups]


def joined(rows: np.ndarray, others: np.ndarray, n_rows: int) -> np.ndarray:
    """The groups that result from linking ``rows[i]`` with ``others[i]``, for each i."""
    links = sparse.csr_array((np.ones(len(rows)), (rows, others)), shape=(n_rows, n_rows))
    return connected_components(links, directed=False)[1]


def united(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The groups that result if rows that share either group are joined."""
    return numbered(joined(some, len(some) + others, 2 * len(some))[some])
