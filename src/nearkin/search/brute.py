"""Brute force: pass every row through a vector filter, and measure the few that are left.

Each query starts in the coarsest form. If too many rows survive there, it moves on to a sharper
one, and at last to the exact scan, so awkward data costs little more than the form that suits it.
Nothing is packed before the first search, which tells how much work is worth doing.
"""

from dataclasses import replace

import numpy as np

from nearkin.kernels.cpu import GROUP_QUERIES
from nearkin.kernels.distance import Formula
from nearkin.kernels.found import Found
from nearkin.kernels.tiles import BYTE_DIFFERENCES, BYTE_PRODUCTS
from nearkin.search import prefix
from nearkin.search.filtering import settle
from nearkin.search.forms import Form, forms_for
from nearkin.search.frame import fit_frame
from nearkin.search.panels import Panels
from nearkin.search.scan import ExactScan, nanoseconds_to_select

#: Enough queries to hide the time that the rows take to come from memory.
_MOST_QUERIES = 80 * GROUP_QUERIES
#: That fewer queries than this need a sharper form says little about the data.
_TELLING_QUERIES = 16
#: A cluster is at least this many times farther from the centre than it is wide.
_TIGHTNESS = 8


class BruteIndex:
    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula) -> None:
        self._rows, self._exact = rows, ExactScan(rows, formula)
        self.frame = fit_frame(rows, formula)
        self.ladder = [Panels(rows, form) for form in forms_for(rows, self.frame)]
        self._may_gain_prefix = (
            len(rows) >= prefix.FEWEST_ROWS
            and prefix.FEWEST_DIMENSIONS <= rows.shape[1] <= prefix.MOST_DIMENSIONS
            and any(panels.form.kind == BYTE_PRODUCTS for panels in self.ladder)
        )

    def search(self, queries: np.ndarray, found: Found, n_jobs: int | None) -> None:
        self.search_some(queries, np.arange(len(queries)), found, n_jobs)

    def search_some(
        self, queries: np.ndarray, chosen: np.ndarray, found: Found, n_jobs: int | None
    ) -> None:
        if self._may_gain_prefix:
            self._consider_prefix(self.ladder[0].n_queries + len(chosen), found.k)
        ladder = self.ladder
        for panels in ladder:
            panels.n_queries += len(chosen)
            is_usual = 2 * panels.n_queries > ladder[0].n_queries
            if panels is ladder[0] or (is_usual and panels.n_queries >= _TELLING_QUERIES):
                panels.keep(n_jobs)
            else:
                panels.kept = None
                if len(chosen) * self._exact.pair_cost <= panels.form.nanoseconds_to_pack:
                    continue
            chosen = self._settle(panels, queries, chosen, found, n_jobs)
            if panels is ladder[0] and len(chosen) >= _TELLING_QUERIES:
                chosen = self._settle_clusters(queries, chosen, found, n_jobs)
        if len(chosen):
            self._exact.search_some(queries, chosen, found, n_jobs)

    def nanoseconds_per_query(self, k: int) -> float:
        """Roughly, once the rows are packed."""
        if not self.ladder:
            return self._exact.nanoseconds_per_query(k)
        return self._cost(self.ladder[0].form, k)

    def nanoseconds_to_build(self) -> float:
        if not self.ladder or self.ladder[0].kept is not None:
            return 0.0
        return len(self._rows) * self.ladder[0].form.nanoseconds_to_pack

    def _cost(self, form: Form, k: int) -> float:
        n_rows, measuring = len(self._rows), 600 + 2.5 * k * self._exact.pair_cost
        return n_rows * form.nanoseconds_per_pair + nanoseconds_to_select(n_rows, k) + measuring

    def _consider_prefix(self, n_queries: int, k: int) -> None:
        """Put a prefix in front, once there have been queries enough to repay finding one."""
        whole = self.ladder[0].form

        def total(form: Form) -> float:
            return n_queries * self._cost(form, k) + len(self._rows) * form.nanoseconds_to_pack

        searching = n_queries * self._cost(whole, k)
        if searching < 12 * prefix.nanoseconds_to_fit(whole.frame.n_dimensions):
            return
        self._may_gain_prefix = False
        best = min(
            map(whole.with_prefix, prefix.fit_prefixes(self._rows, whole.frame, k)), key=total
        )
        if self._cost(best, k) < 0.75 * self._cost(whole, k):
            others = [panels.form for panels in self.ladder if panels.form.prefix is None]
            self.ladder = [Panels(self._rows, form) for form in (best, *others)]

    def _settle_clusters(
        self, queries: np.ndarray, chosen: np.ndarray, found: Found, n_jobs: int | None
    ) -> np.ndarray:
        """Give each tight group of queries that lies far from the centre a centre of its own.

        A coarse form's error grows with a point's distance from the centre, so it cannot tell the
        rows of a far cluster apart. Returns the queries that are left.
        """
        forms = [panels.form for panels in self.ladder if panels.form.prefix is None]
        form = forms[forms[0].kind == BYTE_DIFFERENCES]  # whose one step would not suit
        saving = forms[-1].nanoseconds_per_pair - form.nanoseconds_per_pair
        points, left, n_misses = form.frame.embed(queries, chosen), [], 0
        while len(chosen) and n_misses < _TELLING_QUERIES:
            is_near = np.abs(points - points[0]).max(axis=1) <= np.abs(points[0]).max() / _TIGHTNESS
            group, chosen, points = chosen[is_near], chosen[~is_near], points[~is_near]
            if len(group) * saving > form.nanoseconds_to_pack:
                centred = replace(form, frame=form.frame.centred_on(queries, group[:15]))
                group = self._settle(Panels(self._rows, centred), queries, group, found, n_jobs)
            else:
                n_misses += 1
            left.append(group)
        return np.concatenate([*left, chosen])

    def _settle(
        self,
        panels: Panels,
        queries: np.ndarray,
        chosen: np.ndarray,
        found: Found,
        n_jobs: int | None,
    ) -> np.ndarray:
        form = panels.form
        return settle(
            self._rows,
            queries,
            chosen,
            found,
            n_jobs,
            frame=form.frame,
            precision=form.precision,
            fill=panels.fill,
            capacity=2 * found.rows.shape[1] + 64 + len(self._rows) // form.rows_per_survivor,
            nanoseconds_each=self._cost(form, found.k),
            most_at_once=_MOST_QUERIES,
            multiple=GROUP_QUERIES,
            ranges_per_thread=1 if panels.kept is None else 4,  # each range packs the rows anew
        )
