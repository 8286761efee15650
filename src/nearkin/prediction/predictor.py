"""Predicting, and saying which predictions deserve less trust."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.columns import as_series, frame_as_html
from nearkin.core import Answers, Model, Queries, Rule
from nearkin.core.labels import plain_values
from nearkin.core.matrices import dense
from nearkin.core.search import kneighbors
from nearkin.index import Matrix
from nearkin.language import tr
from nearkin.methods.domain import Domain, domain_of
from nearkin.methods.intervals import HeldOut, central_range, check_coverage
from nearkin.prediction.adjustment import Adjuster, measure_spreads
from nearkin.prediction.flags import Flag, flagged, is_excess, mask_of, row_warnings
from nearkin.prediction.rows import MatrixRows, Rows
from nearkin.tables import NUMBERS, Format

#: Rows times classes that are voted on at a time, which bounds the memory.
_MOST_TALLIES = 1 << 23


@dataclass(frozen=True)
class VoteSettings:
    """The rule under which the vote was taken."""

    k: int | None
    radius: float | None
    weights: str  # "custom" for a function
    ties: str
    metric: str
    p: float | None  # the power, if the metric is Minkowski's
    scaling: str | None = None  # the space that an automatic model chose
    match: str | None = None  # the column whose value a neighbour must share
    n_excluded: int = 0  # the training rows that may not vote


@dataclass(frozen=True, eq=False)
class Assessment:
    """Predictions, with the reasons to distrust some. Each array has an item for each row.

    Attributes
    ----------
    predictions : ndarray
    proba : ndarray of shape (n_rows, n_classes), or None
        Each class's probability. None in regression, or if it was not asked for.
    confidence : ndarray or None
        The predicted class's probability. None in regression.
    nearest : ndarray
        The distance to the nearest training row.
    far : ndarray of bool
        The row is unlike any training row or has an unseen category, so its prediction is a guess.
    empty : ndarray of bool
        The row has no value, or no match. Its answer is only the commonest class, or the mean.
    flags : list of Flag
        Every reason for distrust, with its ``kind``, ``rows`` and ``column``.
    unknown : ndarray of bool
        The model would rather not answer: the row is far or empty, or it is more isolated than all
        but the share ``abstain`` of ordinary rows.
    """

    predictions: np.ndarray
    proba: np.ndarray | None
    confidence: np.ndarray | None
    nearest: np.ndarray
    far: np.ndarray
    empty: np.ndarray
    flags: list[Flag]
    unknown: np.ndarray

    @property
    def warnings(self) -> np.ndarray:
        """Each row's flags in words, or ""."""
        return row_warnings(self.flags, len(self.predictions))

    def to_frame(self) -> pl.DataFrame:
        """List the predictions, with a line for each row.

        Returns
        -------
        polars.DataFrame
            With ``prediction``, a classifier's ``confidence``, ``nearest``, ``far``, ``unknown``
            and ``warning``.
        """
        names = ["confidence"] * (self.confidence is not None) + ["nearest", "far", "unknown"]
        figures = {name: getattr(self, name) for name in names}
        said = pl.Series(self.warnings.tolist(), dtype=pl.String).replace("", None)
        predictions = as_series(self.predictions, "prediction")
        return pl.DataFrame({"prediction": predictions, **figures, "warning": said})

    def _repr_html_(self) -> str:
        return frame_as_html(self.to_frame())


class Folds(NamedTuple):
    """For a model whose space has seen the training rows' targets."""

    of_rows: np.ndarray  # each training row's fold
    model: Callable[[int], "Predictor"]  # the same rows, in a space learned without this fold


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model under one rule, with its training rows in the user's terms."""

    model: Model
    rule: Rule
    training: Rows
    domain: Domain
    n_jobs: int | None
    _: KW_ONLY
    target: str | None = None  # the target column's name
    target_format: Format = NUMBERS
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns that have one
    scaling: str | None = None  # the space that an automatic model chose
    match: str | None = None  # the column whose value a neighbour must share
    smoothing: Callable[[np.ndarray], np.ndarray] | None = None  # from tallies to probabilities
    folds: Folds | None = None
    held_out: HeldOut | None = None  # the errors of validation, for prediction intervals
    adjuster: Adjuster | None = None  # if a regression adjusts its neighbours' values
    place: Sequence[str] = ()  # the columns of the latitude and the longitude
    time: str | None = None  # the column by which a regression's comparables are dated

    @classmethod
    def of_plain(cls, model: Model, rule: Rule, n_jobs: int | None) -> Self:
        """For a model that searches the user's own numbers."""
        training = MatrixRows(model.searcher.rows, model.row_ids, model)
        return cls(model, rule, training, domain_of(model, n_jobs), n_jobs)

    @property
    def unit(self) -> str | None:
        """The unit of the answers."""
        return self.target_format.unit_name

    @property
    def voter(self) -> Model:
        """The model whose targets are summed in the vote."""
        return self.model if self.adjuster is None else self.adjuster.model

    @property
    def n_rows(self) -> int:
        return self.model.searcher.n_rows

    @property
    def targets(self) -> np.ndarray:
        """For the first output: each training row's position among the classes, or its value."""
        return self.model.targets.values[:, 0]

    @cached_property
    def classes(self) -> list[Any]:
        """The classes of the first output; none in regression."""
        classes = self.model.targets.classes
        return plain_values(classes[0]) if classes else []

    @property
    def has_points(self) -> bool:
        """Whether the training rows are dense points of one space, which can be drawn."""
        searcher = self.model.searcher
        is_one_space = not searcher.metric.is_precomputed and self.match is None
        return isinstance(searcher.rows, np.ndarray) and is_one_space

    @property
    def settings(self) -> VoteSettings:
        (k, weights, ties, radius, _), metric = self.rule, self.model.searcher.metric
        return VoteSettings(
            k=k or None,
            radius=None if k else radius,
            weights="custom" if callable(weights) else weights or "uniform",
            ties=ties,
            metric=metric.name if isinstance(metric.name, str) else "custom",
            p=metric.power,
            scaling=self.scaling,
            match=self.match,
            n_excluded=self.n_rows - self.model.searcher.n_eligible,
        )

    def assess(self, rows: Rows, with_proba: bool = True, abstain: float = 0) -> Assessment:
        """Predict the first output, and in the same search flag the rows to distrust."""
        n_rows, n_classes = len(rows), len(self.classes)
        winners, proba = np.zeros(n_rows, np.int32), np.empty((n_rows, n_classes * with_proba))
        # The winning tally is the predicted class's probability, or a regression's mean.
        nearest, winning = np.empty((2, n_rows))
        start = 0
        for piece in rows.pieces(max(_MOST_TALLIES // max(n_classes, 1), 1)):
            which = slice(start, start := start + len(piece))
            winners[which], tallies = self._vote(piece, nearest[which])
            winning[which] = tallies[np.arange(len(piece)), winners[which]]
            proba[which] = tallies[:, : proba.shape[1]]

        flags = self.flag(rows, nearest)
        flags += self._flag_shifted(rows, flags) + self._flag_trained(rows, nearest)
        empty = mask_of(flags, n_rows, "empty", "unmatched")
        nearest[empty] = np.nan
        far = mask_of(flags, n_rows, "far", "unseen")
        unknown = far | empty
        if abstain:
            unknown |= self.domain.isolation(nearest) > 1 - abstain
        caveats = nearest, far, empty, flags, unknown
        if not n_classes:
            return Assessment(winning, None, None, *caveats)
        answers = Answers([winners[None]], [proba[None] if with_proba else proba[None][:0]])
        predictions = self.model.predictions(answers, self.rule)
        return Assessment(predictions, proba if with_proba else None, winning, *caveats)

    def _vote(self, rows: Rows, nearest: np.ndarray) -> tuple[np.ndarray | int, np.ndarray]:
        """Each row's winning column of the tallies, and the tallies. This fills in ``nearest``."""
        queries = rows.queries
        winners, tallies = self.vote(queries, rows.cells, nearest)
        self.complete_nearest(queries, nearest)
        if (empty := rows.empty).any():
            winners[:, empty], tallies[empty] = self.model.vote_of_all(self.rule.costs)
            nearest[empty] = np.nan
        tallies = self.smoothing(tallies) if self.smoothing else tallies
        return winners[0] if self.classes else 0, tallies

    def vote(
        self, queries: Queries, cells: Matrix, nearest: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first output's `Votes.winners`, and its shares of the vote or its adjusted means.

        ``cells`` are the queries' fields. Their least distances go into ``nearest``.
        """
        answers = self.voter.answer(queries, [self.rule], "tallies", self.n_jobs, nearest)
        winners, tallies = answers.winners[0], answers.tallies[0][0]
        if adjuster := self.adjuster:
            tallies = adjuster.predictions(tallies, adjuster.trend.levels(cells)[:, None])
            if self.match is not None:
                tallies[np.isinf(nearest)] = self.model.vote_of_all(None)[1]
        return winners, tallies

    def adjusted(self, rows: Rows, which: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
        """The values with which training rows vote: ``neighbors[i]`` on the row ``which[i]``."""
        values, adjuster = self.targets[neighbors], self.adjuster
        if adjuster is None:
            return values
        levels = adjuster.trend.levels(rows.cells)[which]
        return adjuster.trend.move(values, levels - adjuster.levels[neighbors])

    def complete_nearest(self, queries: Queries, nearest: np.ndarray) -> None:
        """Fill in the least distance of each query that had no row within the radius."""
        searcher = self.model.searcher
        if self.rule.k == 0 and searcher.n_eligible > (queries.exclude is not None):
            lonely = np.flatnonzero(np.isinf(nearest))
            if len(lonely):
                distances, _ = kneighbors(searcher, queries.take(lonely), 1, self.n_jobs)
                nearest[lonely] = distances[:, 0]

    def flag(self, rows: Rows, nearest: np.ndarray) -> list[Flag]:
        """What is amiss with single rows, given each one's distance to the nearest training row."""
        empty, numbers = rows.empty, rows.numbers
        far = self.domain.is_far(nearest, numbers) & ~empty
        # A new value in the column to match is reported only as having no match.
        flags = [flag for flag in rows.flag_cells() if flag.column != self.match]
        if self.match is not None:
            unmatched = np.isinf(nearest) & ~empty
            flags += flagged("unmatched", unmatched, self.match)
            far &= ~unmatched
        if far.any():
            which = np.flatnonzero(far)
            places, columns = self.domain.out_of_range(numbers[which])
            named = np.unique(columns)
            for column, name in zip(named, rows.name_numbers(named), strict=True):
                flags.append(Flag("stray", which[places[columns == column]].tolist(), name))
        if self.adjuster is not None and self.adjuster.trend.is_log:
            which, fields = self.adjuster.trend.too_small(rows.cells)
            for small in np.unique(fields[~far[which]]) if len(which) else ():
                name = rows.names[rows.column_of_fields[small]]
                flags.append(Flag("stray", which[(fields == small) & ~far[which]].tolist(), name))
            far[which] = True
        return flags + flagged("far", far) + flagged("empty", empty)

    def _flag_shifted(self, rows: Rows, flags: list[Flag]) -> list[Flag]:
        """The columns that lie mostly outside their training range, as after a change of unit.

        Among the training rows, only the minimum and the maximum would fall outside the others'
        range, so the count to compare with is 2.
        """
        beyond = self.domain.beyond_range(rows.numbers)
        counts, named = beyond.sum(axis=0), {flag.column for flag in flags if flag.kind == "stray"}
        columns = np.flatnonzero(counts > len(rows) / 2)
        return [
            Flag("shifted", np.flatnonzero(beyond[:, j]).tolist(), name)
            for j, name in zip(columns, rows.name_numbers(columns), strict=True)
            if name not in named
            and is_excess(int(counts[j]), len(rows), 2, self.n_rows, len(counts))
        ]

    def _flag_trained(self, rows: Rows, nearest: np.ndarray) -> list[Flag]:
        """The rows that equal a training row, if there are more of them than chance explains.

        In a coarse table, new rows equal training rows as often as those equal each other.
        """
        is_equal, spacings = nearest == 0, self.domain.spacings
        if not (n_new := int(np.count_nonzero(is_equal))):
            return []
        n_old = int(np.count_nonzero(spacings == 0))
        are_all = n_new == len(rows) and (not n_old or self._is_training_table(rows))
        are_many = are_all or is_excess(n_new, len(rows), n_old, len(spacings))
        return flagged("trained", is_equal) if are_many else []

    def _is_training_table(self, rows: Rows) -> bool:
        """Whether each column holds the training rows' values, in any order."""
        if len(rows) != self.n_rows or not self.has_points:
            return False
        given, training = (
            np.sort(dense(p), axis=0) for p in (rows.points, self.model.searcher.rows)
        )
        return np.array_equal(given, training, equal_nan=True)

    def check_interval(self, coverage: float) -> HeldOut:
        """The errors to make intervals from. If there can be no intervals, this raises."""
        check_coverage(coverage)
        if self.held_out is None:
            raise ValueError(
                tr(
                    "This model has no record of its errors to make intervals from. Fit it again, "
                    "with nearkin fit or AutoKNeighborsRegressor, and do not condense it."
                )
            )
        self.held_out.check(coverage)
        return self.held_out

    def interval(self, rows: Rows, found: Assessment, coverage: float) -> np.ndarray:
        """Bounds of shape (n_rows, 2) around the predictions that `assess` has ``found``."""
        held_out, voters = self.check_interval(coverage), (self.model, self.adjuster)
        spreads, n_voters = [np.empty(0)], [np.empty(0)]
        for piece in rows.pieces(_MOST_TALLIES):
            queries = piece.queries
            spreads.append(
                measure_spreads(*voters, queries, piece.cells, self.rule, self.n_jobs)[1]
            )
            n_voters.append(self.model.searcher.count_eligible(queries))
        filled = held_out.fill_spreads(
            found.predictions, np.concatenate(spreads), np.concatenate(n_voters), self.rule.k
        )
        bounds = held_out.bounds(found.predictions, filled, coverage)
        bounds[found.empty] = central_range(held_out.actual, held_out.weights, coverage)
        return (
            np.maximum(bounds, 0)
            if self.model.targets.of_voters(self.targets).min() >= 0
            else bounds
        )

    def leaving_out(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, "Predictor"]]:
        """Positions in these training rows, each with a predictor that can fairly leave them out.

        Use this for any score, error or doubt that comes from leaving a row out of the search: in
        a boosted model's own space, a row's place gives its target away.
        """
        if self.folds is None:
            yield np.arange(len(rows)), self
            return
        folds = self.folds.of_rows[rows]
        for fold in np.unique(folds).tolist():
            yield np.flatnonzero(folds == fold), replace(self.folds.model(fold), rule=self.rule)
