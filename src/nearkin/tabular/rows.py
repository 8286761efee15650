"""A table's rows on their way through a `TableModel`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from nearkin.columns import Shown, check_can_read, frame_of, records_in
from nearkin.core import Costs, Queries
from nearkin.methods.smoothing import Smoothing
from nearkin.prediction import Comparison, Flag, Folds, Predictor, flagged
from nearkin.tables import check_polars_runs
from nearkin.tabular.model import TableModel, index_cells
from nearkin.tabular.tuned import queries_in

#: These bound the memory: the coordinates of one piece of a table, and the cells compared at a
#: time.
_VALUES_PER_PIECE, _CELLS_PER_COMPARISON = 1 << 23, 1 << 20


def predictor_for(model: TableModel, costs: Costs | None, n_jobs: int | None) -> Predictor:
    """The model under its tuned rule. With ``costs``, it answers the class that costs least."""
    tuned, smoothing, folds = model.tuned, None, None
    if model.smoothing and model.targets.classes:
        smoothing = Smoothing(model.core.vote_of_all(None)[1][0], model.smoothing)
    if tuned.fold_spaces is not None:
        folds = Folds(tuned.fold_spaces.folds, partial(_in_fold_space, model, n_jobs))
    rule = tuned.rule._replace(k=min(tuned.rule.k, model.core.searcher.n_eligible))
    return Predictor(
        model.core,
        rule._replace(costs=replace(costs, probabilities=smoothing)) if costs else rule,
        TableRows(model, n_jobs, model.table),
        model.domain,
        n_jobs,
        target=model.target_name,
        target_format=model.columns.target,
        units=model.columns.units,
        scaling=tuned.geometry.scaling,
        match=model.columns.match,
        smoothing=smoothing,
        folds=folds,
        held_out=tuned.held_out,
        adjuster=model.adjuster,
        place=model.columns.place,
        time=None if model.targets.classes or model.time is None else model.time.name,
    )


def _in_fold_space(model: TableModel, n_jobs: int | None, fold: int) -> Predictor:
    assert model.tuned.fold_spaces is not None
    tuned = replace(model.tuned, space=model.tuned.fold_spaces.spaces[fold], fold_spaces=None)
    cells = model.columns.encoding.encode(model.table)
    core = index_cells(model.columns, cells, model.targets, tuned, n_jobs)
    return predictor_for(replace(model, tuned=tuned, core=core), None, n_jobs)


class TableRows:
    """The `Rows` of a table model. ``frame`` is as `Columns.read` gives it."""

    def __init__(self, model: TableModel, n_jobs: int | None, frame: pl.DataFrame) -> None:
        self.model, self.n_jobs, self.frame = model, n_jobs, frame

    def __len__(self) -> int:
        return self.frame.height

    @property
    def names(self) -> list[str]:
        return list(self.model.columns.used)

    @property
    def ids(self) -> list[Any]:
        name = self.model.columns.id_name
        return self.frame[name].to_list() if name in self.frame.columns else [None] * len(self)

    @property
    def table(self) -> pl.DataFrame:
        return frame_of(self.frame.get_columns()[: len(self.model.columns.used)])

    @property
    def shown(self) -> pl.DataFrame:
        columns, frame = self.model.columns, self.frame
        used = [column.shown(frame.get_column(name)) for name, column in columns.used.items()]
        others = (c.name for c in columns.all if isinstance(c, Shown))
        return frame_of(
            [
                *used,
                *(frame.get_column(n, default=pl.Series(n, [None] * len(self))) for n in others),
            ]
        )

    def numbers_in(self, names: Sequence[str]) -> np.ndarray:
        known = [column.name for column in self.model.columns.encoding.quantities]
        return self.numbers[:, list(map(known.index, names))]

    @cached_property
    def cells(self) -> np.ndarray:
        """The rows' fields."""
        return self.model.columns.encoding.encode(self.frame)

    @property
    def column_of_fields(self) -> np.ndarray:
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places[column.name] for column in self.model.columns.encoding.column_of])

    def queries_of(self, cells: np.ndarray) -> Queries:
        return queries_in(self.model.tuned.space, self.model.columns.encoding, cells, self.n_jobs)

    @property
    def queries(self) -> Queries:
        return self.queries_of(self.cells)

    @property
    def points(self) -> np.ndarray:
        return self.model.tuned.space.embed(self.cells, self.n_jobs)

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.model.columns.encoding.encode_numbers(self.frame)

    @cached_property
    def _parsed(self) -> dict[int, pl.Series]:
        """By position among the used columns, those that may have an empty or an unseen cell."""
        return dict(enumerate(self.frame.get_columns()[: len(self.model.columns.used)]))

    @cached_property
    def empty(self) -> np.ndarray:
        parsed = self._parsed.values()
        if len(parsed) < len(self.model.columns.used) or not all(v.has_nulls() for v in parsed):
            return np.zeros(len(self), np.bool_)
        return np.logical_and.reduce([values.is_null().to_numpy() for values in parsed])

    def flag_cells(self) -> list[Flag]:
        novelty, columns = self.model.novelty, self.model.columns.used
        flags = self._flag_early()
        if novelty is None or not self._parsed:
            return flags
        return flags + novelty.flags(list(columns.values()), self._parsed, self.empty)

    def _flag_early(self) -> list[Flag]:
        """The rows of a regression that are earlier than every training row."""
        model, time = self.model, self.model.time
        if time is None or model.targets.classes or not model.targets.values.size:
            return []
        place = model.columns.encoding.quantities.index(time)
        return flagged("early", self.numbers[:, place] < model.domain.lows[place], time.name)

    def name_numbers(self, columns: np.ndarray) -> list[str]:
        return [self.model.columns.encoding.quantities[j].name for j in columns]

    def take(self, rows: np.ndarray) -> "TableRows":
        check_polars_runs()
        return TableRows(self.model, self.n_jobs, self.frame[rows])

    def pieces(self, longest: int) -> Iterator["TableRows"]:
        step = max(min(_VALUES_PER_PIECE // len(self.model.tuned.space.scale), longest), 1)
        for start in range(0, len(self), step):
            is_whole = len(self) <= step
            yield (
                self
                if is_whole
                else TableRows(self.model, self.n_jobs, self.frame.slice(start, step))
            )

    def read(self, X: Any) -> "TableRows":
        columns, cells = self.model.columns, _cells_of_one_row(X)
        if cells is not None and columns.has_header and cells.keys() >= columns.used.keys():
            return _OneRow(self.model, self.n_jobs, X, cells)
        check_can_read(X, self.model.table)
        return TableRows(self.model, self.n_jobs, columns.read(X))

    def of_table(self, table: pl.DataFrame) -> "TableRows":
        return self.read(self.model.columns.exported(table))

    def compare(self, training: "TableRows", neighbors: list[np.ndarray]) -> Iterator[Comparison]:
        width, n_fields = max(map(len, neighbors)), len(self.model.columns.encoding.kinds)
        step = max(_CELLS_PER_COMPARISON // (width * n_fields), 1)
        for start in range(0, len(self), step):
            lists = neighbors[start : start + step]
            queries = self.take(np.arange(start, start + len(lists)))
            others = training.take(np.concatenate([np.resize(rows, width) for rows in lists]))
            shares = queries._shares(others)
            shown = queries.shown, others.shown
            values, cells = (np.array(frame.rows(), dtype=object) for frame in shown)
            for i, rows in enumerate(lists):
                pairs = slice(i * width, i * width + len(rows))
                of_pairs = (None if part is None else part[pairs] for part in shares)
                yield Comparison(shown[0].columns, values[i], cells[pairs], *of_pairs)

    def _shares(self, others: "TableRows") -> tuple[np.ndarray | None, np.ndarray | None]:
        """Each column's share of distance**p, from each of these rows to its run of the others.

        The shares of a pair add up to 1, or are all 0 at distance 0. Where a space mixes columns,
        one whose difference offsets the rest has a negative share. The second array is the share
        of the boosted trees, if there are any. Both are None unless the metric is Minkowski's.
        """
        metric, spans = self.model.core.searcher.metric, self.model.columns.encoding.spans
        p = 2.0 if metric.name == "sqeuclidean" else metric.power
        if p is None:
            return None, None
        queries = np.repeat(self.cells, len(others) // len(self), axis=0)
        by_field, of_trees = self.model.tuned.space.split_distances(queries, others.cells, p)
        nothing = slice(0)  # for a column that is only shown
        parts = [by_field[:, spans.get(name, nothing)].sum(axis=1) for name in self.shown.columns]
        return np.column_stack(parts), of_trees


class _OneRow(TableRows):
    """Polars takes longer over a column of one cell than the search takes over the whole row.

    So each cell that needs no parsing is encoded by `Measured.encode_cell`, and ``frame`` is made
    only if it is asked for.
    """

    def __init__(self, model: TableModel, n_jobs: int | None, X: Any, given: Mapping) -> None:
        self.model, self.n_jobs, self._X = model, n_jobs, X
        encoding, others = model.columns.encoding, {}
        fields, spans = [0.0] * len(encoding.kinds), encoding.spans
        for position, (name, column) in enumerate(model.columns.used.items()):
            if (field := column.encode_cell(given[name])) is None:
                others[position] = column
            else:
                fields[spans[name].start] = field
        self.cells, self._parsed = np.array([fields], np.float64), {}
        if others:
            check_can_read(X, model.table)
            frame = model.columns.cells_of(X, {column.name for column in others.values()})
            for position, column in others.items():
                self._parsed[position] = values = column.read(frame.get_column(column.name))
                column.encode(values, self.cells[:, spans[column.name]])
        self.numbers = self.cells[:, encoding.kinds == "number"]

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        return self.model.columns.read(self._X)

    def __len__(self) -> int:
        return 1


def _cells_of_one_row(X: Any) -> Mapping[Any, Any] | None:
    """By column name, if X is a dict or a frame of one row."""
    if rows := records_in(X):
        return rows[0] if len(rows) == 1 else None
    if isinstance(X, pl.DataFrame) and len(X) == 1:
        return X.row(0, named=True)
    if nw.dependencies.is_pandas_dataframe(X) and len(X) == 1 and X.columns.is_unique:
        return dict(zip(X.columns.tolist(), X.to_numpy(object)[0].tolist(), strict=True))
    return None
