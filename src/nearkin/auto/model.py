"""A fitted automatic model, and a table's rows as it sees them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.auto.encoding.columns import (
    Column,
    as_typed,
    id_column,
    in_utc,
    read_columns,
    time_column,
)
from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.encoding.forks import check_polars_runs
from nearkin.auto.encoding.frames import as_frame, frame_of, header_of, index_of, row_as_frame
from nearkin.auto.encoding.novelty import Novelty
from nearkin.auto.rows.training import kept_columns
from nearkin.auto.selection.curves import Tuning
from nearkin.auto.selection.trials import Plain, plain_estimator
from nearkin.auto.spaces.boosted import FoldSpaces
from nearkin.auto.spaces.space import Space
from nearkin.core import Model, Rule, Schema, Targets
from nearkin.core.smoothing import Smoothing
from nearkin.estimators.fitting import fit_matched
from nearkin.explain import Comparison, Folds, View
from nearkin.explain.flags import Flag
from nearkin.locks import built_once, state_without_built
from nearkin.methods.domain import Domain, fit_domain
from nearkin.methods.intervals import Spreads
from nearkin.methods.tails import Tails
from nearkin.text import inflect, quoted

#: Values of the space that one piece of a table may take, and cells to compare at a time.
_VALUES_PER_PIECE, _CELLS_PER_COMPARISON = 1 << 23, 1 << 20
#: The part of a classifier's probabilities that comes from the classes' shares of all rows.
SMOOTHING = 0.01


@dataclass(frozen=True)
class Findings:
    """All that a fit decides. With the training rows, it makes the model."""

    columns: list[Column]
    has_header: bool
    target_name: str | None
    encoding: Encoding
    space: Space
    tuning: Tuning
    notes: list[str]
    index_name: str | None = None  # if a pandas index names the rows, for want of an id column
    checks_cells: bool = True  # a model of format 1 does not, so that its warnings stay the same
    smoothing: float = SMOOTHING  # 0 in format 1
    fold_spaces: FoldSpaces | None = None  # if the space is boosted

    @cached_property
    def used_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.used]

    @cached_property
    def id_column(self) -> str | None:
        return id_column(self.columns) or self.index_name

    @property
    def rule(self) -> Rule:
        return Rule(self.tuning.best_k, self.tuning.best_curve.weights)

    def estimator(self, classifying: bool, n_jobs: int | None) -> Plain:
        """An unfitted plain estimator with the chosen settings."""
        estimator = plain_estimator(classifying, self.tuning.best_curve.geometry, n_jobs)
        return estimator.set_params(n_neighbors=self.rule.k, weights=self.rule.weights)

    def fit_core(
        self,
        table: pl.DataFrame,
        y: np.ndarray,
        classifying: bool,
        n_jobs: int | None,
        sample_weight: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Model:
        """``weights`` are the sample weights times the class weights."""
        points = self.space.embed(self.encoding.encode(table), n_jobs)
        estimator = self.estimator(classifying, n_jobs)
        if match := self.encoding.match:
            core = fit_matched(estimator, points, y, weights, match[1])
        else:
            core = estimator._restore(points, y, weights).model_
        return replace(core, targets=replace(core.targets, sample_weight=sample_weight))


@dataclass(frozen=True, eq=False)
class AutoModel:
    """All that an automatic fit produces. It never changes."""

    findings: Findings
    table: pl.DataFrame  # the training rows: the used columns, and then the id
    core: Model  # of the same rows, as points of the space
    domain: Domain
    owner: str  # what messages call it

    @classmethod
    def of(
        cls,
        findings: Findings,
        table: pl.DataFrame,
        targets: Targets,
        owner: str,
        n_jobs: int | None,
        order: np.ndarray | None = None,
    ) -> Self:
        """Index these rows, and measure their domain. ``order`` is as in `fit_domain`."""
        y, weights = targets.as_given().ravel(), (targets.sample_weight, targets.weights)
        core = findings.fit_core(table, y, bool(targets.classes), n_jobs, *weights)
        encoding = findings.encoding
        numbers = encoding.only(np.flatnonzero(encoding.kinds == "number").tolist()).encode(table)
        numbers = numbers if targets.eligible is None else numbers[targets.eligible]
        return cls(findings, table, core, fit_domain(core.searcher, numbers, order, n_jobs), owner)

    @property
    def schema(self) -> Schema:
        names = np.array([column.name for column in self.findings.columns], dtype=object)
        return Schema(len(names), names if self.findings.has_header else None, owner=self.owner)

    def view(self, n_jobs: int | None) -> View:
        found, training = self.findings, TableRows(self.table, self, n_jobs)
        spaces = found.fold_spaces
        return View(
            self.core,
            found.rule,
            training,
            self._domain_with_tails(),
            n_jobs,
            found.target_name,
            found.tuning.best_curve.scaling,
            self._smoothing(),
            Folds(spaces.folds, partial(self._view_in, spaces, n_jobs)) if spaces else None,
            held_out=found.tuning.held_out,
            spreads=self.spreads,
        )

    def _view_in(self, spaces: FoldSpaces, n_jobs: int | None, fold: int) -> View:
        """The same rows and rule, in the space of one fold."""
        found = replace(self.findings, space=spaces.spaces[fold], fold_spaces=None)
        targets = self.core.targets
        y, weights = targets.as_given().ravel(), (targets.sample_weight, targets.weights)
        core = found.fit_core(self.table, y, bool(targets.classes), n_jobs, *weights)
        return replace(self, findings=found, core=core).view(n_jobs)

    @built_once
    def _domain_with_tails(self) -> Domain:
        found = self.findings
        used = [column for column in found.columns if column.used]
        fields = [field for field in found.encoding.fields if field.kind == "number"]
        if not fields or not found.checks_cells:
            return self.domain
        numbers = replace(found.encoding, fields=fields).encode(self.table)
        time, own = time_column(used), [used[field.column] for field in fields]
        are_times = np.array([column.role == "date" or column.name == time for column in own])
        return replace(self.domain, tails=Tails.of(numbers, are_times))

    def _smoothing(self) -> Smoothing | None:
        if not self.findings.smoothing or not self.core.targets.classes:
            return None
        return Smoothing(self.core.vote_of_all(None)[1][0], self.findings.smoothing)

    @built_once
    def spreads(self) -> Spreads:
        return Spreads.of(self.core)

    @built_once
    def novelty(self) -> Novelty:
        found = self.findings
        return Novelty.of(self.table.get_columns()[: len(found.used_columns)], found.encoding)

    __getstate__ = state_without_built

    def read(self, X: Any) -> pl.DataFrame:
        """The used columns of X, typed as in ``table``, and the id if X has it."""
        check_polars_runs(X, self.table)
        found, is_row = self.findings, isinstance(X, Mapping)
        kept = kept_columns(found.columns)
        X = self.frame_of_row(X, {column.name for column in kept}) if is_row else X
        header = header_of(X)
        given = set(map(str, header or []))
        missing = [name for name in found.used_columns if name not in given]
        if header is None or (missing and not is_row and not self._can_go_by_name(header)):
            frame = self._named_by_position(as_frame(X))
        elif missing:
            raise ValueError(
                f"The table lacks the {inflect(len(missing), 'column')} {quoted(missing)}."
            )
        else:
            frame = as_frame(X, {column.name for column in kept})
        present = set(frame.columns)
        table = read_columns(frame, [column for column in kept if column.name in present])
        name = found.index_name
        index = index_of(X) if name else None
        return table.hstack([index.alias(name)]) if name and index is not None else table

    def frame_of_row(self, row: Mapping[Any, Any], wanted: set[str]) -> pl.DataFrame:
        embeddings = {column.name for column in self.findings.columns if column.role == "embedding"}
        cells = {str(name): cell for name, cell in row.items() if str(name) in wanted}
        return row_as_frame(cells, embeddings)

    def _can_go_by_name(self, header: list[Any]) -> bool:
        """Labels such as pandas' 0, 1, 2 are names too, but only beside labels of their kind."""
        names = [column.name for column in self.findings.columns]
        if self.findings.has_header or names == [f"x{i}" for i in range(len(names))]:
            return self.findings.has_header
        return not all(isinstance(label, str) and label not in names for label in header)

    def _named_by_position(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = self.findings.columns
        if frame.width != len(columns):
            raise ValueError(
                f"X has {frame.width} features, but {self.owner} is expecting {len(columns)} "
                "features as input."
            )
        pairs = zip(frame.get_columns(), columns, strict=True)
        return frame_of([cells.alias(column.name) for cells, column in pairs])


@dataclass(frozen=True, eq=False)
class TableRows:
    """The `Rows` of an automatic model."""

    frame: pl.DataFrame  # from `AutoModel.read`
    model: AutoModel
    n_jobs: int | None

    def __len__(self) -> int:
        return self.frame.height

    @property
    def names(self) -> list[str]:
        return self.model.findings.used_columns

    @property
    def ids(self) -> list[Any]:
        if self.frame.width == len(self.names):
            return [None] * len(self)
        return self.frame.to_series(-1).to_list()

    @property
    def table(self) -> pl.DataFrame:
        return frame_of(self.frame.get_columns()[: len(self.names)])

    @property
    def shown(self) -> pl.DataFrame:
        return as_typed(self.table, self.model.findings.columns)

    @cached_property
    def cells(self) -> np.ndarray:
        return self.model.findings.encoding.encode(self.frame)

    @property
    def points(self) -> np.ndarray:
        return self.model.findings.space.embed(self.cells, self.n_jobs)

    @property
    def numbers(self) -> np.ndarray:
        return self.model.findings.encoding.numbers(self.cells)

    @cached_property
    def empty(self) -> np.ndarray:
        empty = np.ones(len(self), np.bool_)
        for position in range(len(self.names)):
            empty &= self.frame.to_series(position).is_null().to_numpy()
            if not empty.any():
                break
        return empty

    def flag_cells(self) -> list[Flag]:
        if not self.model.findings.checks_cells:
            return []
        columns = self.frame.get_columns()[: len(self.names)]
        return self.model.novelty().flags(dict(enumerate(columns)), self.empty)

    def name_numbers(self, columns: np.ndarray) -> list[str]:
        fields = [field for field in self.model.findings.encoding.fields if field.kind == "number"]
        return [self.names[fields[j].column] for j in columns]

    def take(self, rows: np.ndarray) -> Self:
        check_polars_runs()
        return replace(self, frame=self.frame[rows])

    def pieces(self) -> Iterator[Self]:
        step = max(_VALUES_PER_PIECE // len(self.model.findings.space.scale), 1)
        for start in range(0, len(self), step):
            yield replace(self, frame=self.frame.slice(start, step))

    def read(self, X: Any) -> Self:
        return replace(self, frame=self.model.read(X))

    def embed(self, table: pl.DataFrame) -> np.ndarray:
        return self.read(in_utc(table, self.model.findings.columns)).points

    def compare(self, training: Self, neighbors: list[np.ndarray]) -> Iterator[Comparison]:
        width = max(map(len, neighbors))
        step = max(_CELLS_PER_COMPARISON // (width * len(self.model.findings.encoding.fields)), 1)
        for start in range(0, len(self), step):
            own = neighbors[start : start + step]
            queries = self.take(np.arange(start, start + len(own)))
            others = training.take(np.concatenate([np.resize(rows, width) for rows in own]))
            shares = queries._shares(others)
            values, cells = (np.array(r.shown.rows(), dtype=object) for r in (queries, others))
            for i, rows in enumerate(own):
                pairs = slice(i * width, i * width + len(rows))
                own_shares = (None if part is None else part[pairs] for part in shares)
                yield Comparison(self.names, values[i], cells[pairs], *own_shares)

    def _shares(self, others: Self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """What each column adds to distance**p, from each of these rows to a run of the others.

        The shares of a pair add up to 1, or are all 0 at distance 0. Where a space mixes columns,
        one whose difference offsets the rest has a negative share. Second comes what boosted trees
        add, if there are any. Both are None if the metric is not of Minkowski's family.
        """
        found, metric = self.model.findings, self.model.core.searcher.metric
        p = 2.0 if metric.name == "sqeuclidean" else metric.power
        if p is None:
            return None, None
        queries = np.repeat(self.cells, len(others) // len(self), axis=0)
        by_field, of_trees = found.space.split_distances(queries, others.cells, p)
        shares = np.zeros((len(others), len(self.names)))
        np.add.at(shares.T, [field.column for field in found.encoding.fields], by_field.T)
        return shares, of_trees
