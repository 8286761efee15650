"""Prototype selection: the few training rows that best predict all the others.

Each row is valued by how much it lowers the squared error of the other rows' votes, in which a
neighbour's weight falls steeply with its distance. Each round takes back the most valuable of the
dropped rows, and then drops the least valuable of the kept. Taking back repairs the harm of having
dropped two rows at once that each made the other needless.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from nearkin.core.duplicates import hash_each_row, no_duplicates
from nearkin.core.label_weights import label_weights
from nearkin.core.model import Model
from nearkin.core.search import kneighbors
from nearkin.kernels.prototypes import value_rows
from nearkin.threads import count_threads, run_all

#: A row's list has its nearest among all rows, which may be taken back, and among the kept.
_AMONG_ALL, _AMONG_KEPT = 24, 16
#: The lists are made anew once only this share of the rows that they were made for is left.
_STALE = 0.4
#: A neighbour weighs (the list's last distance / its own) to this power, up to a limit.
_POWER, _HEAVIEST = 10, 1e6
#: Values are summed in this many parts whatever the threads, so that they round alike.
_N_PARTS = 8


def order_by_contents(model: Model) -> np.ndarray:
    """The eligible rows, shuffled in a way that does not depend on their present order."""
    searcher, targets = model.searcher, model.targets
    tie_breakers = [values for values in (searcher.keys, targets.weights) if values is not None]
    order = np.lexsort([*tie_breakers, *targets.values.T, hash_each_row(searcher.rows, None)])
    order = order if searcher.eligible is None else order[searcher.eligible[order]]
    return np.random.default_rng(0).permutation(order)


def strata_of(model: Model) -> list[np.ndarray]:
    """Each row's class and its key, if it has them. Every class and every key keeps a row."""
    classes = [model.targets.values[:, 0]] if model.targets.classes else []
    return classes + ([] if model.searcher.keys is None else [model.searcher.keys])


def _neighbors_together(neighbors: np.ndarray) -> np.ndarray:
    """An order in which rows that follow each other share neighbours, which then stay in cache."""
    n_rows, k = neighbors.shape
    starts = np.arange(n_rows + 1) * k
    graph = csr_array((np.ones(n_rows * k, np.bool_), neighbors.ravel(), starts), (n_rows, n_rows))
    return reverse_cuthill_mckee(graph, symmetric_mode=True).astype(np.intp)


class Selection:
    """The state of the search. ``kept`` is the mask of the chosen rows, at first all."""

    def __init__(self, model: Model, n_jobs: int | None) -> None:
        self._searcher, self._n_jobs, targets = model.searcher, n_jobs, model.targets
        self._strata = strata_of(model)
        if not targets.classes:  # so that a vote for nothing is one for the mean
            values = targets.values / (np.abs(targets.values).max() or 1)
            targets = replace(targets, values=values - values.mean())
        self._table = label_weights(targets, no_duplicates())[0].table
        self.kept = np.ones(self._searcher.n_rows, np.bool_)
        self._first = self._nearest_kept(_AMONG_ALL)
        self._list(*self._first)
        self._visits = _neighbors_together(self._neighbors)

    def exchange(self, queries: np.ndarray, n_back: int, n_left: int) -> None:
        """Take back up to ``n_back`` rows, and keep ``n_left``, to suit these rows' votes."""
        if np.count_nonzero(self.kept) < _STALE * self._n_listed:
            self.list_anew()
        queries = self._visits[np.isin(self._visits, queries, kind="table")]
        values = self._values(queries)
        useful = np.flatnonzero(~self.kept & (values > 0))
        self.kept[useful[np.argsort(-values[useful], kind="stable")[:n_back]]] = True

        rows = np.flatnonzero(self.kept)
        rows = rows[np.argsort(-self._values(queries)[rows], kind="stable")]
        for strata in self._strata:  # the best row of each goes first, and so stays
            best = np.unique(strata[rows], return_index=True)[1]
            rows = np.r_[rows[best], np.delete(rows, best)]
        self.kept[rows[n_left:]] = False

    def list_anew(self) -> None:
        (first_distances, first_rows), (distances, rows) = self._first, self._nearest_kept()
        last_distance, last_row = first_distances[:, -1:], first_rows[:, -1:]
        is_new = (distances > last_distance) | ((distances == last_distance) & (rows > last_row))
        self._list(np.c_[first_distances, distances], np.c_[first_rows, rows])
        self._nearness[:, first_rows.shape[1] :] *= is_new

    def _nearest_kept(self, k: int = _AMONG_KEPT) -> tuple[np.ndarray, np.ndarray]:
        searcher, n_kept = self._searcher, int(np.count_nonzero(self.kept))
        if n_kept < searcher.n_rows:
            searcher = searcher.restricted(self.kept.copy(), self._n_jobs)
        k = min(k, n_kept - 1)
        distances, rows = kneighbors(searcher, searcher.left_out(), k, self._n_jobs)
        return distances, rows.astype(np.int32)

    def _list(self, distances: np.ndarray, rows: np.ndarray) -> None:
        with np.errstate(all="ignore"):
            last = distances.max(axis=1, keepdims=True, where=distances < np.inf, initial=0)
            ratios = (last / distances).astype(np.float32)
            self._nearness = np.fmin(ratios**_POWER, _HEAVIEST)  # and so where 0 is divided by 0
        self._neighbors, self._n_listed = np.ascontiguousarray(rows), np.count_nonzero(self.kept)

    def _values(self, queries: np.ndarray) -> np.ndarray:
        parts, values = np.array_split(queries, _N_PARTS), np.zeros((_N_PARTS, len(self.kept)))

        def add(part: int) -> None:
            lists = self._neighbors, self._nearness, self.kept
            scratch = np.zeros((2, self._table.n_columns))
            value_rows(self._table, parts[part], *lists, values[part], scratch)

        run_all(add, range(_N_PARTS), count_threads(self._n_jobs))
        return values.sum(axis=0)
