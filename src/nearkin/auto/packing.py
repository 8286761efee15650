"""A fitted automatic model as plain JSON and arrays of numbers, and the checked way back.

The document holds ``task``, ``parameters``, ``columns`` (each with its role, format and,
optionally, ``words`` for false and true), ``fields`` (a used column's position and a kind),
``lookups`` (the fields that have a table of coordinates), ``reach``, ``keeps_axes``, ``fence``,
``tuning`` (a curve is its scaling, metric, p, weighting and number of ks), ``notes``,
``has_header``, ``target_name`` and, optionally, ``index_name`` (of a last kept column that came
from a pandas index). The arrays are:

``column.I``, ``column.I.missing``   the training rows' I-th kept column, and its empty cells
``levels.I``                         that column's categories
``space.*``, ``lookup.I``            the parts of a `Space`
``territory.*``                      the parts of a `Domain`
``curves.*``                         the scores of the search, one curve after another

Text is an array of bytes: a JSON list in UTF-8. A date is microseconds since 1970. The points that
are searched are not stored: they follow from the rest, bit for bit.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.columns import ROLES, USED_ROLES, Column
from nearkin.auto.curves import Curve, Tuning, json_power
from nearkin.auto.estimators import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto.fields import KINDS_OF_ROLE, Encoding, Field
from nearkin.auto.folds import gives_splits
from nearkin.auto.frames import frame_of
from nearkin.auto.learning import MOST_AXES_PER_CATEGORY
from nearkin.auto.model import AutoModel, Findings
from nearkin.auto.options import read_options
from nearkin.auto.spaces import Axes, Lookup, Space
from nearkin.auto.training import check_y, kept_columns
from nearkin.core import WEIGHTINGS, Domain
from nearkin.scalings import SCALINGS
from nearkin.tables.cells import Format
from nearkin.tables.dates import DATETIME

_MODELS = {"classification": AutoKNeighborsClassifier, "regression": AutoKNeighborsRegressor}
_NONE = type(None)


def pack(model: AutoKNeighbors) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """All of a fitted model but its targets."""
    fitted = model.fitted_model()
    findings, domain = fitted.findings, fitted.domain
    space, tuning = findings.space, findings.tuning
    arrays = {"space.numbers": space.axes.numbers, "space.fill": space.axes.fill}
    arrays |= {f"space.{name}": getattr(space, name) for name in ("centre", "scale", "weights")}
    if space.projection is not None:
        arrays["space.projection"] = space.projection
    arrays |= {f"lookup.{field}": table for field, table in space.axes.lookups}
    arrays |= {f"levels.{i}": _pack_text(known) for i, known in findings.encoding.levels.items()}
    arrays |= {f"territory.{n}": getattr(domain, n) for n in ("spacings", "lows", "highs")}
    for name in ("ks", "scores", "losses"):
        arrays[f"curves.{name}"] = np.hstack([getattr(curve, name) for curve in tuning.curves])
    arrays["curves.fold_sizes"] = tuning.best_curve.fold_sizes
    for i, cells in enumerate(fitted.table.get_columns()):
        arrays |= _pack_column(f"column.{i}", cells)
    document = {
        "task": "classification" if is_classifier(model) else "regression",
        "parameters": _pack_parameters(model),
        "columns": [asdict(column) for column in findings.columns],
        "has_header": findings.has_header,
        "target_name": findings.target_name,
        "index_name": findings.index_name,
        "fields": [list(field) for field in findings.encoding.fields],
        "lookups": [field for field, _ in space.axes.lookups],
        "reach": space.damped_beyond,
        "keeps_axes": space.keeps_axes,
        "fence": domain.threshold,
        "tuning": {
            **tuning.to_dict(),
            "curves": [
                [c.scaling, c.metric, json_power(c.p), c.weights, len(c.ks)] for c in tuning.curves
            ],
        },
        "notes": findings.notes,
    }
    return document, arrays


def unpack(document: Any, arrays: Mapping[str, np.ndarray], y: np.ndarray) -> AutoKNeighbors:
    """The model that was packed. Whatever does not fit together raises ValueError."""
    try:
        return _unpack(document, _Arrays(arrays), y)
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"a part is missing or of the wrong type ({error})") from error


def _pack_parameters(model: AutoKNeighbors) -> dict[str, Any]:
    """A splitter or a RandomState matters only to another fit, and is dropped."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple | range | np.ndarray):
            return [plain(item) for item in value]
        value = value.item() if isinstance(value, np.generic) else value
        return json_power(value) if isinstance(value, str | int | float) else None  # type: ignore[arg-type]

    parameters = {name: plain(value) for name, value in model.get_params(deep=False).items()}
    if gives_splits(model.cv):
        parameters["cv"] = None
    if model.columns is not None:
        parameters["columns"] = [
            [int(key) if isinstance(key, Integral) else str(key), role]
            for key, role in model.columns.items()
        ]
    return parameters


def _pack_column(name: str, cells: pl.Series) -> dict[str, np.ndarray]:
    if cells.dtype == pl.String:
        return {name: _pack_text(cells)}
    if cells.dtype == pl.UInt8:  # bytes stand for text
        cells = cells.cast(pl.UInt16)
    values = cells.to_physical().fill_null(strategy="zero").to_numpy()
    missing = {f"{name}.missing": cells.is_null().to_numpy()} if cells.has_nulls() else {}
    return {name: values, **missing}


def _pack_text(cells: pl.Series) -> np.ndarray:
    text = json.dumps(cells.to_list(), ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(text.encode(), np.uint8)


class _Arrays:
    """Hands out arrays once they have the expected type and shape. None stands for any length."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays

    def take(self, name: str, kinds: str, *shape: int | None) -> np.ndarray:
        array = self.arrays[name]
        _require(array.dtype.kind in kinds and array.dtype.itemsize <= 8, name)
        _require(array.ndim == len(shape), name)
        _require(all(n in (None, own) for n, own in zip(shape, array.shape, strict=True)), name)
        _require(array.dtype.kind != "f" or np.isfinite(array).all(), name)
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def floats(self, name: str, *shape: int | None) -> np.ndarray:
        return self.take(name, "f", *shape).astype(np.float64)

    def text(self, name: str) -> pl.Series:
        cells = json.loads(self.take(name, "u", None).tobytes())
        _require(isinstance(cells, list) and set(map(type, cells)) <= {str, _NONE}, name)
        return pl.Series(cells, dtype=pl.String)


def _unpack(document: Any, stored: _Arrays, y: np.ndarray) -> AutoKNeighbors:
    model = _unpack_parameters(_MODELS[document["task"]], document["parameters"])
    y = check_y(y, len(y), is_classifier(model))
    columns = [_unpack_decision(**column) for column in document["columns"]]
    index_name = _typed(document.get("index_name"), str, _NONE)
    index = [Column(index_name, "id", "", Format("text"))] if index_name else []
    _require(len({column.name for column in columns + index}) == len(columns + index), "columns")
    kept = kept_columns(columns + index)
    table = frame_of([_unpack_column(stored, f"column.{i}", c, len(y)) for i, c in enumerate(kept)])
    encoding = _unpack_encoding(document["fields"], stored, [c for c in columns if c.used])
    findings = Findings(
        columns,
        _typed(document["has_header"], bool),
        _typed(document["target_name"], str, _NONE),
        encoding,
        _unpack_space(document, stored, encoding),
        _unpack_tuning(document["tuning"], stored, len(y)),
        [_typed(note, str) for note in _typed(document["notes"], list)],
        index_name,
    )
    n_numbers = int(np.count_nonzero(encoding.kinds == "number"))
    domain = Domain(
        stored.floats("territory.spacings", None),
        _size(document["fence"], "fence"),
        stored.floats("territory.lows", n_numbers),
        stored.floats("territory.highs", n_numbers),
    )
    core = findings.fit_core(table, y, is_classifier(model), model.n_jobs)
    model.model_ = AutoModel(findings, table, core, domain, type(model).__name__)
    return model


def _unpack_parameters(kind: type[AutoKNeighbors], packed: Any) -> AutoKNeighbors:
    p, columns = packed["p"], packed["columns"]
    p = [_power(each) for each in p] if isinstance(p, list) else _power(p)
    _typed(packed["random_state"], int, _NONE)
    model = kind(**{**packed, "p": p, "columns": None if columns is None else dict(columns)})
    read_options(model)
    return model


def _unpack_decision(
    name: Any, role: Any, reason: Any, format: Any, n_missing: Any, words: Any = ()
) -> Column:
    format, words = Format(**format), tuple(_typed(word, str) for word in words)
    _require(not words or (len(words) == 2 and format.kind == "boolean"), "columns")
    _require(role in ROLES and format.kind in USED_ROLES.values(), "columns")
    _require(format.kind == USED_ROLES.get(role, format.kind), "columns")
    _require(
        format.decimal in (None, ".", ",") and format.day_first in (None, True, False), "columns"
    )
    name, reason, n_missing = _typed(name, str), _typed(reason, str), _typed(n_missing, int)
    return Column(name, role, reason, format, n_missing, words)


def _unpack_column(stored: _Arrays, name: str, column: Column, n_rows: int) -> pl.Series:
    if column.role == "category" or (column.role == "id" and stored.arrays[name].dtype == np.uint8):
        cells = stored.text(name)
        _require(len(cells) == n_rows, name)
        return cells.alias(column.name)
    kinds = {"number": "iuf", "boolean": "b", "date": "i", "id": "iu"}[column.role]
    cells = pl.Series(stored.take(name, kinds, n_rows))
    if f"{name}.missing" in stored.arrays:
        cells = cells.set(pl.Series(stored.take(f"{name}.missing", "b", n_rows)), None)
    return (cells.cast(DATETIME) if column.role == "date" else cells).alias(column.name)


def _unpack_encoding(packed: Any, stored: _Arrays, used: list[Column]) -> Encoding:
    fields = [Field(_typed(column, int), kind) for column, kind in packed]
    _require(fields and len(set(fields)) == len(fields), "fields")
    _require({field.column for field in fields} == set(range(len(used))), "fields")
    _require(all(kind in KINDS_OF_ROLE[used[column].role] for column, kind in fields), "fields")
    levels = {i: stored.text(f"levels.{i}") for i, c in enumerate(used) if c.role == "category"}
    _require(all(len(own) and own.is_unique().all() for own in levels.values()), "levels")
    return Encoding(fields, levels)


def _unpack_space(document: Any, stored: _Arrays, encoding: Encoding) -> Space:
    are_codes = encoding.kinds == "code"
    numbers = stored.take("space.numbers", "i", None)
    _require(np.isin(numbers, np.flatnonzero(~are_codes)).all(), "space.numbers")
    _require((numbers[1:] > numbers[:-1]).all(), "space.numbers")
    _require(document["lookups"] == np.flatnonzero(are_codes).tolist(), "lookups")
    lookups = [
        Lookup(_typed(f, int), stored.floats(f"lookup.{f}", None, None))
        for f in document["lookups"]
    ]
    _require(all(t.size and t.shape[1] <= MOST_AXES_PER_CATEGORY for _, t in lookups), "lookups")
    axes = Axes(numbers, stored.floats("space.fill", len(numbers)), lookups)
    centre, scale, weights = (
        stored.floats(f"space.{name}", len(axes.fields)) for name in ("centre", "scale", "weights")
    )
    _require(weights.any() and (np.abs(weights) <= 1).all(), "space.weights")
    projection = None
    if "space.projection" in stored.arrays:
        projection = stored.floats("space.projection", int(np.count_nonzero(weights)), None)
        _require(0 < projection.shape[1] <= len(projection), "space.projection")
    limit = None if document["reach"] is None else _size(document["reach"], "reach")
    return Space(
        axes, centre, scale, weights, limit, projection, _typed(document["keeps_axes"], bool)
    )


def _unpack_tuning(packed: Any, stored: _Arrays, n_rows: int) -> Tuning:
    ks, sizes = (stored.take(f"curves.{name}", "i", None) for name in ("ks", "fold_sizes"))
    _require(all(len(counts) and counts.min() > 0 for counts in (ks, sizes)), "curves")
    scores, losses = (
        stored.floats(f"curves.{name}", len(sizes), len(ks)) for name in ("scores", "losses")
    )
    curves, start = [], 0
    for scaling, metric, p, weights, length in packed["curves"]:
        _require(scaling in SCALINGS and weights in WEIGHTINGS, "curves")
        _require(0 < _typed(length, int) <= len(ks) - start, "curves")
        own = slice(start, start := start + length)
        setting = scaling, _typed(metric, str), _power(p), weights
        curves.append(Curve(*setting, ks[own], scores[:, own], losses[:, own], sizes))
    best, k = _typed(packed["best_curve"], int), _typed(packed["best_k"], int)
    _require(0 <= best < len(curves) and k in curves[best].ks and k <= n_rows, "tuning")
    words = (_typed(packed[name], str) for name in ("score_name", "loss_name", "validation"))
    return Tuning(curves, curves[best], k, *words)


def _power(packed: Any) -> float | None:
    return np.inf if packed == "inf" else _typed(packed, int, float, _NONE)


def _size(value: Any, name: str) -> float:
    _require(0 <= _typed(value, int, float) < np.inf, name)
    return float(value)


def _typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise TypeError(f"{type(value).__name__} in place of {types[0].__name__}")
    return value


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"{part!r} does not fit the rest of the model")
