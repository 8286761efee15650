"""Any fitted model, as explanations, plots, the report and the command line see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nearkin.core import Answers, Costs, Model, Queries, Rule
from nearkin.core.labels import plain_values
from nearkin.core.matrices import dense
from nearkin.core.search import kneighbors
from nearkin.core.smoothing import Smoothing
from nearkin.explain.flags import Flag, Kind, is_excess
from nearkin.explain.records import Assessment, Settings
from nearkin.explain.rows import Rows
from nearkin.methods.domain import Domain
from nearkin.methods.intervals import HeldOut, Spreads, central_range, check_coverage


class Folds(NamedTuple):
    """For a model whose space has seen the training rows' targets."""

    of_rows: np.ndarray  # each training row's fold
    view: Callable[[int], "View"]  # the same model, in a space that was learned without one fold


@dataclass(frozen=True, eq=False)
class View:
    """A model under one rule, with its training rows in the user's terms."""

    model: Model
    rule: Rule
    training: Rows
    domain: Domain
    n_jobs: int | None
    target: str | None = None  # its name
    scaling: str | None = None  # the space that an automatic model chose
    smoothing: Smoothing | None = None  # from the shares of a vote to probabilities
    folds: Folds | None = None
    #: For prediction intervals: the errors of validation, and the measure of disagreement.
    held_out: HeldOut | None = field(default=None, kw_only=True)
    spreads: Callable[[], Spreads] | None = field(default=None, kw_only=True)

    @property
    def n_rows(self) -> int:
        return self.model.searcher.n_rows

    @property
    def targets(self) -> np.ndarray:
        """For the first output: each training row's position among the classes, or its value."""
        return self.model.targets.values[:, 0]

    @cached_property
    def classes(self) -> list[Any]:
        """Those of the first output; none in regression."""
        classes = self.model.targets.classes
        return plain_values(classes[0]) if classes else []

    @property
    def has_points(self) -> bool:
        """Whether the rows are places in a space that is small enough to draw."""
        searcher = self.model.searcher
        is_one_space = not searcher.metric.is_precomputed and self.match is None
        return isinstance(searcher.rows, np.ndarray) and is_one_space

    @property
    def match(self) -> str | None:
        """The column whose value a neighbour must share."""
        return self.model.searcher.params.match

    @property
    def settings(self) -> Settings:
        (k, weights, ties, radius, _), metric = self.rule, self.model.searcher.metric
        return Settings(
            k=k or None,
            radius=None if k else radius,
            weights="custom" if callable(weights) else weights or "uniform",
            ties=ties,
            metric=metric.name if isinstance(metric.name, str) else "custom",
            p=metric.power,
            scaling=self.scaling,
            match=self.match,
        )

    def leaving_out(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, "View"]]:
        """Positions in these training rows, each with the view in which they may be left out.

        Ask this before any score, error or doubt from leaving a row out: in a boosted model's own
        space, a row's place gives its target away.
        """
        if self.folds is None:
            yield np.arange(len(rows)), self
            return
        folds = self.folds.of_rows[rows]
        for fold in np.unique(folds).tolist():
            yield np.flatnonzero(folds == fold), replace(self.folds.view(fold), rule=self.rule)

    def assess(self, rows: Rows, with_proba: bool = True) -> Assessment:
        """Predict the first output, and in the same search flag the rows to distrust."""
        model, n_rows, n_classes = self.model, len(rows), len(self.classes)
        winners, far = np.zeros(n_rows, np.int32), np.empty(n_rows, np.bool_)
        nearest, highest = np.empty((2, n_rows))  # the winner's share, or a regression's mean
        proba = np.empty((n_rows, n_classes * with_proba))

        def record(which: np.ndarray, won: np.ndarray, tallies: np.ndarray) -> None:
            tallies = self.smoothing(tallies) if self.smoothing else tallies
            winners[which] = columns = won.ravel() if n_classes else 0
            highest[which] = tallies[np.arange(len(tallies)), columns]
            proba[which] = tallies[:, : proba.shape[1]]

        start, beyond = 0, []
        for piece in rows.pieces():
            queries, own = Queries(piece.points), nearest[start : start + len(piece)]
            for near, (votes, *_) in model.vote(queries, [self.rule], "tallies", self.n_jobs):
                record(start + near.positions(), votes.winners[:1], votes.tallies[0])
                own[near.queries] = self.nearest(queries, near.positions(), near.nearest)
            far[start : start + len(piece)] = self.domain.is_far(own, piece.numbers)
            beyond.append(self.domain.beyond_range(piece.numbers))
            start += len(piece)
        if (empty := rows.empty).any():  # as if all training rows voted alike
            record(empty, *model.vote_of_all(self.rule.costs))
            nearest[empty], far[empty] = np.nan, False

        unmatched = np.isinf(nearest) & (self.match is not None)
        nearest[unmatched], far[unmatched] = np.nan, False
        flags = self.flag_cells(rows, unmatched) + self._flag_strays(rows, far)
        flags += self._flag_shifts(rows, np.concatenate(beyond), flags) if beyond else []
        masks: dict[Kind, np.ndarray] = {
            "far": far,
            "trained": self._are_trained_on(rows, nearest == 0),
            "empty": empty,
        }
        flags += [Flag(kind, np.flatnonzero(m).tolist()) for kind, m in masks.items() if m.any()]
        for flag in flags:
            far[flag.rows] |= flag.kind == "unseen"
        caveats = nearest, far, empty | unmatched, flags
        if not n_classes:
            return Assessment(highest, None, None, *caveats)
        answers = Answers([winners[None]], [proba[None] if with_proba else proba[None][:0]])
        predictions = model.predictions(answers, self.rule)
        return Assessment(predictions, proba if with_proba else None, highest, *caveats)

    def with_costs(self, costs: Costs | None) -> "View":
        if costs is None:
            return self
        costs = replace(costs, probabilities=self.smoothing)
        return replace(self, rule=self.rule._replace(costs=costs))

    def check_interval(self, coverage: float) -> HeldOut:
        """The errors to make intervals from, or the reason why there can be none."""
        check_coverage(coverage)
        if self.held_out is None:
            raise ValueError(
                "This model has no record of its errors to make intervals from. Fit it again, "
                "with nearkin fit or AutoKNeighborsRegressor, and do not condense it."
            )
        self.held_out.check(coverage)
        return self.held_out

    def interval(self, rows: Rows, found: Assessment, coverage: float) -> np.ndarray:
        """Bounds of shape (n_rows, 2) around the predictions that `assess` has ``found``."""
        held_out = self.check_interval(coverage)
        spreads = self.spreads() if self.spreads else Spreads.of(self.model)
        parts = [spreads.measure(Queries(p.points), self.rule, self.n_jobs) for p in rows.pieces()]
        bounds = held_out.bounds(
            found.predictions, np.hstack([np.empty((2, 0)), *parts])[1], coverage
        )
        bounds[found.empty] = central_range(held_out.actual, held_out.weights, coverage)
        return np.maximum(bounds, 0) if spreads.lowest >= 0 else bounds

    def flag_cells(self, rows: Rows, unmatched: np.ndarray) -> list[Flag]:
        """The rows' odd cells. One in the column to match counts only if it finds no row."""
        flags = [flag for flag in rows.flag_cells() if flag.column != self.match]
        if self.match is not None and unmatched.any():
            flags.append(Flag("unmatched", np.flatnonzero(unmatched).tolist(), self.match))
        return flags

    def _flag_strays(self, rows: Rows, far: np.ndarray) -> list[Flag]:
        if not far.any():
            return []
        which = np.flatnonzero(far)
        places, columns = self.domain.out_of_range(rows.numbers[which])
        strays: dict[str, list[int]] = {}
        for name, row in zip(rows.name_numbers(columns), which[places].tolist(), strict=True):
            strays.setdefault(name, []).append(row)
        return [Flag("stray", own, name) for name, own in strays.items()]

    def _flag_shifts(self, rows: Rows, beyond: np.ndarray, flags: list[Flag]) -> list[Flag]:
        """The columns that lie mostly outside their training range, as after a change of unit.

        Of the training rows, each left out in turn, two do.
        """
        counts, named = beyond.sum(axis=0), {f.column for f in flags if f.kind == "stray"}
        columns = np.flatnonzero(counts > len(rows) / 2)
        return [
            Flag("shifted", np.flatnonzero(beyond[:, j]).tolist(), name)
            for j, name in zip(columns, rows.name_numbers(columns), strict=True)
            if name not in named
            and is_excess(int(counts[j]), len(rows), 2, self.n_rows, len(counts))
        ]

    def _are_trained_on(self, rows: Rows, matched: np.ndarray) -> np.ndarray:
        """The ``matched`` rows, if there are more than chance explains.

        In a coarse table new rows equal training rows as often as those equal each other.
        """
        n_matched, spacings = np.count_nonzero(matched), self.domain.spacings
        if not n_matched:
            return matched
        n_equal = np.count_nonzero(spacings == 0)
        if n_matched == len(rows) and (not n_equal or self._is_training_table(rows)):
            return matched
        return matched & is_excess(int(n_matched), len(rows), int(n_equal), len(spacings))

    def _is_training_table(self, rows: Rows) -> bool:
        """Whether each column holds the training rows' values, in any order."""
        if len(rows) != self.n_rows or not self.has_points:
            return False
        own, training = (np.sort(dense(p), axis=0) for p in (rows.points, self.model.searcher.rows))
        return np.array_equal(own, training, equal_nan=True)

    def nearest(self, queries: Queries, which: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """These queries' least ``distances``, completed for those with no row within the radius."""
        searcher, lonely = self.model.searcher, np.isinf(distances)
        if (
            self.rule.k == 0
            and lonely.any()
            and searcher.n_eligible > (queries.exclude is not None)
        ):
            some = queries.take(which[lonely])
            distances[lonely] = kneighbors(searcher, some, 1, self.n_jobs)[0][:, 0]
        return distances
