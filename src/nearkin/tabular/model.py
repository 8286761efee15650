"""The fitted model of a table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.columns import Columns, Date, Quantity
from nearkin.core import Model, Schema, Targets
from nearkin.language import tr
from nearkin.messages import Message, Note, Reason
from nearkin.methods.domain import Domain, fit_domain
from nearkin.methods.tails import Tails
from nearkin.prediction import Adjuster, Trend
from nearkin.tabular.novelty import Novelty
from nearkin.tabular.tuned import Tuned, index_points, queries_in


@dataclass(frozen=True, eq=False)
class TableModel:
    """All that an automatic fit produces. It never changes, so threads can share it."""

    columns: Columns
    table: pl.DataFrame  # the training rows, as `Columns.read` gives them
    tuned: Tuned
    core: Model  # the same rows as points of the space, with their targets
    domain: Domain
    novelty: Novelty | None  # None flags no empty cell and no unseen category
    target_name: str | None
    notes: list[Message]
    #: The part of a classifier's probabilities that comes from the classes' shares of all rows.
    smoothing: float = 0.01
    levels: np.ndarray | None = None  # the training rows', if there is a trend

    @classmethod
    def of(
        cls,
        columns: Columns,
        table: pl.DataFrame,
        targets: Targets,
        tuned: Tuned,
        target_name: str | None,
        notes: list[Message],
        n_jobs: int | None,
        order: np.ndarray | None = None,
        cells: np.ndarray | None = None,
    ) -> Self:
        """Index the rows, and measure what is usual among those that vote.

        ``order`` is the voting rows, shuffled. The first of them are the sample that is measured.
        ``cells`` is the table's encoding, if the caller has it already.
        """
        voting = table if targets.eligible is None else table.filter(targets.eligible)
        numbers = columns.encoding.encode_numbers(voting)
        tails, novelty = measure_cells(columns, voting, numbers, tuned.trend)
        ranges = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
        del voting, numbers  # indexing is the peak of the memory
        cells = columns.encoding.encode(table) if cells is None else cells
        core = index_cells(columns, cells, targets, tuned, n_jobs)
        domain = fit_domain(core.searcher, ranges, order, n_jobs, tuned.spacings)
        tuned, levels = replace(tuned, spacings=None), None  # the domain has them now
        if tuned.trend is not None:
            trend = tuned.trend.within_range_of(targets.of_voters(cells))
            tuned, levels = replace(tuned, trend=trend), trend.levels(cells)
        domain = replace(domain, tails=tails)
        return cls(columns, table, tuned, core, domain, novelty, target_name, notes, levels=levels)

    @property
    def targets(self) -> Targets:
        return self.core.targets

    @cached_property
    def adjuster(self) -> Adjuster | None:
        if self.tuned.trend is None or self.levels is None:
            return None
        return Adjuster.of(self.tuned.trend, self.core, self.levels)

    @cached_property
    def time(self) -> Quantity | None:
        """The column that was given as the time, or that the rows drift along, or the only date."""
        quantities = self.columns.encoding.quantities
        drifting = [note.fields["column"] for note in self.notes if note.kind is Note.DRIFT]
        given = [column for column in quantities if column.has_reason(Reason.GIVEN_TIME)]
        found = given or [column for column in quantities if column.name in drifting]
        found = found or [column for column in quantities if isinstance(column, Date)]
        return found[0] if len(found) == 1 else None

    def restricted(self, mask: np.ndarray, n_jobs: int | None) -> Self:
        """The same model, in which only the rows in the mask vote."""
        targets = self.targets
        weights = mask * (1.0 if targets.weights is None else targets.weights)
        if not weights.any():
            raise ValueError(tr("No training row meets the condition, so none could vote."))
        if targets.values.size:
            given = mask * targets.sample_weights
            targets = replace(targets, sample_weight=given, weights=weights, usual=None)
        return replace(self, core=replace(self.core.restricted(mask, n_jobs), targets=targets))

    @property
    def schema(self) -> Schema:
        """The columns that ``fit`` was given, as scikit-learn counts and names them."""
        names = np.array(list(self.columns.by_name), dtype=object)
        return Schema(len(names), names if self.columns.has_header else None)

    def with_names(self, names: np.ndarray | None) -> Self:
        """A table's model takes arrays as it is, and finds a frame's columns by their names."""
        if names is not None and names.tolist() != list(self.columns.by_name):
            raise ValueError(tr("An automatic model's columns cannot be renamed. Fit it again."))
        return self

    def summary(self) -> dict[str, object]:
        """What the fit decided, ready for `json.dumps`."""
        rule, trend = self.tuned.rule, self.tuned.trend
        return {
            "task": "classification" if self.targets.classes else "regression",
            "target": self.target_name,
            "unit": self.columns.target.unit_name,
            "n_rows": self.table.height,
            "columns": [column.to_dict() for column in self.columns.all],
            "id_column": self.columns.id_name,
            "settings": self.tuned.geometry.to_dict()
            | {"weights": rule.weights, "n_neighbors": rule.k},
            "adjustment": trend and {"log_scale": trend.is_log, "strength": trend.strength},
            "tuning": self.tuned.tuning.to_dict(),
            "notes": list(map(str, self.notes)),
        }


def index_cells(
    columns: Columns, cells: np.ndarray, targets: Targets, tuned: Tuned, n_jobs: int | None
) -> Model:
    """The plain model of a table's encoded rows, in the tuned space."""
    rows = queries_in(tuned.space, columns.encoding, cells, n_jobs)
    return index_points(rows, targets, tuned.geometry, n_jobs)


def measure_cells(
    columns: Columns, table: pl.DataFrame, numbers: np.ndarray, trend: Trend | None = None
) -> tuple[Tails | None, Novelty]:
    """How extreme these rows' ``numbers`` get, and how often cells are empty or categories rare."""
    encoding, tails = columns.encoding, None
    if encoding.quantities:
        are_times = np.array([column.is_time for column in encoding.quantities])
        followed = [] if trend is None else trend.axes.fields[trend.run_on]
        has_trend = any(getattr(encoding.column_of[field], "is_time", False) for field in followed)
        tails = Tails.of(numbers, are_times, has_trend)
    return tails, Novelty.of(list(columns.used.values()), table)
