"""What tuning decides, and the plain model of some rows under those decisions."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.columns import Encoding
from nearkin.core import Model, Queries, Rule, Schema, Searcher, Targets
from nearkin.index import check_algorithm
from nearkin.methods.intervals import HeldOut
from nearkin.metrics import resolve_metric
from nearkin.prediction import Trend
from nearkin.tabular.curves import Geometry, Tuning, is_sound
from nearkin.tabular.space import Space


class FoldSpaces(NamedTuple):
    """For each training row, a space like the model's own that was learned without that row."""

    folds: Integers  # for each row, a position in ``spaces``
    spaces: list[Space]


@dataclass(frozen=True, eq=False)
class Tuned:
    tuning: Tuning
    space: Space
    fold_spaces: FoldSpaces | None = None  # if the space is boosted
    held_out: HeldOut | None = None  # a regression's predictions in validation, for its intervals
    n_tuned: int = 0  # the rows that the settings were chosen on; 0 if that was not recorded
    n_changed: int = 0  # the rows that were added or removed since
    #: On their way to the model's `Domain`: its ``new_spacings``, from validation.
    spacings: Floats | None = None
    trend: Trend | None = None  # by which a regression adjusts its neighbours' values

    @property
    def geometry(self) -> Geometry:
        return self.tuning.best_curve.geometry

    @property
    def rule(self) -> Rule:
        return self.tuning.rule

    def moved(self, old: np.ndarray, new: np.ndarray, n_rows: int) -> Self:
        """With the rows renumbered: ``old[i]`` becomes ``new[i]``, in a table of ``n_rows``.

        No fold has seen the table's other rows, so they may go in any.
        """
        spaces = self.fold_spaces
        if spaces is not None:
            folds = np.zeros(n_rows, np.int64)
            folds[new] = spaces.folds[old]
            spaces = spaces._replace(folds=folds)
        return replace(
            self, fold_spaces=spaces, held_out=self.held_out and self.held_out.moved(old, new)
        )

    def forgetting(self, vacant: dict[int, np.ndarray]) -> Self:
        """With `Space.forgetting` applied to every space, and likewise to the trend."""
        trend = self.trend and replace(self.trend, axes=self.trend.axes.forgetting(vacant))
        spaces = self.fold_spaces
        if spaces is not None:
            spaces = spaces._replace(spaces=[space.forgetting(vacant) for space in spaces.spaces])
        return replace(self, space=self.space.forgetting(vacant), fold_spaces=spaces, trend=trend)

    def fits(self, encoding: Encoding, n_rows: int) -> bool:
        """Whether it suits these fields and this many rows, as it came from a model file."""
        if not is_sound(self.tuning):
            return False
        folds, spaces = self.fold_spaces or (np.empty(0), [])
        has_folds = len(folds) == n_rows and 0 <= folds.min() <= folds.max() < len(spaces)
        is_boosted, every = self.geometry.scaling == "boosted", (self.space, *spaces)
        return (
            self.rule.k <= n_rows
            and (self.trend is None or self.trend.fits(encoding))
            and has_folds == bool(spaces) == is_boosted
            and all(space.fits(encoding) and bool(space.margins) == is_boosted for space in every)
        )


def queries_in(
    space: Space,
    encoding: Encoding,
    cells: np.ndarray,
    n_jobs: int | None,
    rows: np.ndarray | None = None,
) -> Queries:
    """The points of these rows of the encoded cells, or of all, with any keys."""
    keys = None
    if encoding.key_field is not None:
        keys = cells[slice(None) if rows is None else rows, encoding.key_field].astype(np.int64)
    return Queries(space.embed(cells, n_jobs, rows), None, keys)


def index_points(rows: Queries, targets: Targets, geometry: Geometry, n_jobs: int | None) -> Model:
    """The plain model of the training rows that `queries_in` gave."""
    n_axes = rows.points.shape[1]
    metric = resolve_metric(geometry.metric, geometry.p or 2, None, n_axes)
    check_algorithm(metric, "auto")
    searcher = Searcher.of(
        rows.points, metric, eligible=targets.eligible, keys=rows.keys, n_jobs=n_jobs
    )
    return Model(Schema(n_axes), searcher, targets)
