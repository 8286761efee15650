"""What a model file holds: a `StoredFile`, and through its fields' types every other record.

Most of those are the model's own records, such as `Columns` and `Tuning`. The ones declared here
stand in for parts that take another form in memory. A field may be added, with a default that keeps
older files' answers. Any other change is a new format, which needs a migration.
``tests/storage/version3/schema.txt`` lists them all, and a test compares the two.
"""

from dataclasses import replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.arrays import ArrayType, Float32Matrix, Floats, Integers, Mask
from nearkin.columns import Column, Columns, frame_of, spread
from nearkin.core import Model, Schema, Searcher, Targets
from nearkin.core.outliers import read_outlier_labels
from nearkin.core.parameters import check_parameter
from nearkin.index import Calibration, IndexParams, check_algorithm
from nearkin.kernels.booster import DEPTH, MOST_MARGINS, N_BINS, NO_EDGE, Features, Trees
from nearkin.messages import Message
from nearkin.methods.domain import Domain
from nearkin.metrics import resolve_metric
from nearkin.storage.records import require
from nearkin.tables import Origin, check_polars_runs
from nearkin.tabular import Booster, FoldSpaces, Novelty, Space, TableModel, Tuned, index_cells


class StoredPart(NamedTuple):
    """Consecutive rows that have an index of their own."""

    n_rows: int
    calibration: Calibration | None


class StoredPlain(NamedTuple):
    """A plain model. Its metric and its index are those of the fit, whatever was set since."""

    rows: Any  # a dense or a sparse matrix
    names: list[str] | None
    row_ids: np.ndarray | None
    are_radians: bool  # whether queries that must be degrees are refused
    metric: str
    metric_params: dict[str, Any]
    indexing: IndexParams
    targets: Targets
    outlier_labels: list[Any] | None
    parts: tuple[StoredPart, ...] = ()  # if the search is approximate

    @classmethod
    def of(cls, model: Model) -> Self:
        names, searcher = model.schema.names, model.searcher
        return cls(
            searcher.stacked_rows(),
            None if names is None else names.tolist(),
            model.row_ids,
            model.schema.are_radians,
            str(searcher.metric.name),
            searcher.metric.params,
            searcher.params._replace(device="cpu"),  # a device belongs to a machine
            model.targets,
            model.outlier_labels,
            tuple(StoredPart(*part) for part in searcher.saved_parts()),
        )

    def build(self, owner: str, n_jobs: int | None) -> Model:
        """``owner`` is what messages call the model."""
        rows, targets, indexing = self.rows, self.targets, self.indexing
        require(rows.ndim == 2 and rows.dtype.kind in "biuf" and min(rows.shape), "rows")
        n_rows, n_features = rows.shape
        require(len(targets.values) == n_rows or not targets.values.size, "targets")
        for name in ("algorithm", "leaf_size", "recall"):
            check_parameter(owner, name, getattr(indexing, name))
        require(indexing.k > 0 and indexing.device == "cpu", "indexing")
        metric = resolve_metric(self.metric, None, self.metric_params, n_features)
        if not sparse.issparse(rows):
            check_algorithm(metric, indexing.algorithm)
        names = None if self.names is None else np.array(self.names, object).reshape(n_features)
        parts = self.parts or (StoredPart(n_rows, None),)
        sizes = [part.n_rows for part in parts]
        require(min(sizes) > 0 and sum(sizes) == n_rows and len(sizes) < 64, "parts")
        return Model(
            Schema(n_features, names, metric.is_precomputed, owner, self.are_radians),
            Searcher.of_saved(rows, metric, indexing, parts, targets.eligible, names, n_jobs),
            targets,
            None if self.row_ids is None else self.row_ids.reshape(n_rows),
            read_outlier_labels(self.outlier_labels, targets),
        )


class StoredValues(NamedTuple):
    """One column of the training rows."""

    present: Any  # the values that are not missing, from `Column.pack`
    is_present: Mask | None  # None if all are

    @classmethod
    def of(cls, column: Column, values: pl.Series) -> Self:
        is_present = values.is_not_null().to_numpy() if values.has_nulls() else None
        return cls(column.pack(values.drop_nulls()), is_present)

    def build(self, column: Column) -> pl.Series:
        values, mask = column.unpack(self.present), self.is_present
        require(mask is None or mask.sum() == len(values), f"the column {column.name!r}")
        return values if mask is None else spread(values, mask)


class StoredBooster(NamedTuple):
    """A booster without the padding that the kernels need, or the leaves that no row reached."""

    fields: Integers
    n_edges: Integers  # for each feature
    edges: Floats  # one feature's after another
    starts: Integers
    code_bins: Integers
    splits: Annotated[np.ndarray, ArrayType(np.uint64, 2)]  # each different feature and mask, once
    depths: Integers  # for each tree
    levels: Integers  # for each level of each tree, a position among the splits
    is_reached: Mask  # for each of the 2**depth leaves of each tree
    leaves: Float32Matrix  # (n_reached, n_margins)

    @classmethod
    def of(cls, booster: Booster) -> Self:
        (fields, edges, starts, code_bins), (features, masks, leaves) = booster
        depths = ((masks != 0) * np.arange(1, DEPTH + 1)).max(axis=1)
        is_level, is_leaf = _prefixes(depths, DEPTH), _prefixes(2**depths, 2**DEPTH)
        pairs = np.column_stack([features[is_level].astype(np.uint64), masks[is_level]])
        splits, levels = np.unique(pairs, axis=0, return_inverse=True)
        is_edge, leaves = edges < NO_EDGE, leaves.transpose(0, 2, 1)[is_leaf]
        is_reached = leaves.any(axis=1)
        binning = fields, is_edge.sum(axis=1), edges[is_edge], starts, code_bins
        return cls(*binning, splits, depths, levels.ravel(), is_reached, leaves[is_reached])

    def build(self) -> Booster:
        n_trees, n_margins = len(self.depths), self.leaves.shape[1]
        require(0 < n_margins <= MOST_MARGINS and len(self.is_reached) >= n_trees, "a booster")
        edges = np.full((len(self.n_edges), N_BINS - 1), NO_EDGE)
        edges[_prefixes(self.n_edges, N_BINS - 1)] = self.edges
        features, masks = np.zeros((2, n_trees, DEPTH), np.uint64)
        is_level, is_leaf = _prefixes(self.depths, DEPTH), _prefixes(2**self.depths, 2**DEPTH)
        features[is_level], masks[is_level] = self.splits[self.levels].T
        is_leaf[is_leaf.copy()] = self.is_reached
        leaves = np.zeros((n_trees, n_margins, 2**DEPTH), np.float32)
        leaves.transpose(0, 2, 1)[is_leaf] = self.leaves
        binning = Features(self.fields, edges, self.starts, self.code_bins.astype(np.uint8))
        return Booster(binning, Trees(features.astype(np.int64), masks, leaves))


class StoredTable(NamedTuple):
    """An automatic model. The points that are searched follow from the rest, bit for bit."""

    columns: Columns
    values: list[StoredValues]  # of the kept columns
    targets: Targets
    tuned: Tuned  # whose spaces lack their boosters
    boosters: list[StoredBooster]  # one for each fold, if the space is boosted
    domain: Domain
    novelty: Novelty | None
    target_name: str | None
    notes: list[Message]
    smoothing: float

    @classmethod
    def of(cls, model: TableModel) -> Self:
        margins, kept = model.tuned.space.margins, model.columns.kept
        return cls(
            model.columns,
            [StoredValues.of(column, model.table.get_column(column.name)) for column in kept],
            model.targets,
            _with_boosters(model.tuned, []),
            [StoredBooster.of(booster) for booster in (margins.boosters if margins else ())],
            *(model.domain, model.novelty, model.target_name, model.notes, model.smoothing),
        )

    def build(self, owner: str, n_jobs: int | None) -> TableModel:
        check_polars_runs()
        columns, targets, encoding = self.columns, self.targets, self.columns.encoding
        table = frame_of([v.build(c) for v, c in zip(self.values, columns.kept, strict=True)])
        tuned = _with_boosters(self.tuned, [booster.build() for booster in self.boosters])
        require(targets.values.shape == (table.height, 1) and not targets.is_2d, "targets")
        require(tuned.fits(encoding, table.height), "the tuning or the space")
        require(self.domain.fits(len(encoding.quantities)), "the domain")
        require(self.novelty is None or self.novelty.fits(len(columns.used)), "the novelty")
        require(0 <= self.smoothing < 1, "the smoothing")
        require(tuned.trend is None or not targets.classes, "the trend")
        cells = encoding.encode(table)
        core = index_cells(columns, cells, targets, tuned, n_jobs)
        levels = None if tuned.trend is None else tuned.trend.levels(cells)
        rest = self.domain, self.novelty, self.target_name, self.notes, self.smoothing
        return TableModel(columns, table, tuned, core, *rest, levels)


class StoredFile(NamedTuple):
    estimator: str  # the name of its class
    parameters: dict[str, Any]  # as they were when the model was saved
    model: StoredPlain | StoredTable
    origin: Origin | None  # if the model was made by ``nearkin fit``


def _with_boosters(tuned: Tuned, boosters: list[Booster]) -> Tuned:
    """The whole space has all the boosters, and each fold's space has the one of its number."""
    if tuned.fold_spaces is None:
        return tuned

    def having(space: Space, some: list[Booster]) -> Space:
        return replace(
            space, margins=space.margins and replace(space.margins, boosters=tuple(some))
        )

    folds, spaces = tuned.fold_spaces
    spaces = [having(space, boosters[fold : fold + 1]) for fold, space in enumerate(spaces)]
    return replace(
        tuned, space=having(tuned.space, boosters), fold_spaces=FoldSpaces(folds, spaces)
    )


def _prefixes(lengths: np.ndarray, width: int) -> np.ndarray:
    """A mask of shape (len(lengths), width), whose rows are set for their first places."""
    return np.arange(width) < lengths[:, None]
