"""Making today's records from the content of a file of format 1 or 2.

Format 1 is first brought to the layout of format 2, so that only that one is read. The records are
then checked like those of any other file. No other module knows of these formats.
"""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.columns import Axes, Column, Columns, Lookup, Vocabulary, choose_id, frame_of, kind_of
from nearkin.core import NO_TARGETS, Targets
from nearkin.core.inputs import first_beyond_radians
from nearkin.index import IndexParams
from nearkin.kernels.booster import Features, Trees
from nearkin.messages import Note, Reason
from nearkin.methods.domain import Domain
from nearkin.methods.intervals import HeldOut
from nearkin.storage.archive import as_json
from nearkin.storage.records import fields_of
from nearkin.storage.schema import StoredBooster, StoredFile, StoredPlain, StoredTable, StoredValues
from nearkin.storage.values import read_texts
from nearkin.tables import Format, Origin, Spelling
from nearkin.tabular import (
    Booster,
    Curve,
    FoldSpaces,
    Margins,
    Space,
    Tuned,
    Tuning,
    measure_cells,
)

Document = dict[str, Any]

#: What format 1 lacks. These values keep its answers: no smoothing, and no checks of cells.
_ADDED_FINDINGS: Document = {"weights": [], "held_out": False, "index_name": None, "folds": []}
_ADDED_FINDINGS |= {"checks_cells": False, "smoothing": 0.0, "margin_scale": None}
_ADDED_TO_COLUMN: Document = {"words": [], "private": False, "length": 0}
_ADDED_PARAMETERS = {
    "KNeighborsClassifier": ["recall", "costs"],
    "AutoKNeighborsClassifier": ["class_weight", "costs"],
    **{
        name: ["recall"]
        for name in ("KNeighborsRegressor", "KNeighborsTransformer", "NearestNeighbors")
    },
}
_RENAMED = {"fence": "far_beyond", "reach": "damped_beyond"}
#: The only two reasons that a model acts on. Any other stays the text that it is.
_REASONS = {
    "as you said": Reason.GIVEN(),
    "orders the rows in time, as you said": Reason.GIVEN_TIME(),
}


def is_unedited(manifest: Document) -> bool:
    """Format 2 has a checksum of the JSON text alone, and format 1 has none."""
    if manifest["version"] == 1 and "checksum" not in manifest:
        return True
    outside = ("format", "version", "written_by", "checksum")
    content = {key: value for key, value in manifest.items() if key not in outside}
    return manifest["checksum"] == zlib.crc32(as_json(content))


def migrate(file: Document) -> StoredFile:
    estimator, found = file["model"], file.get("findings")
    parameters = (found or file)["parameters"]
    if file["version"] == 1:
        parameters = dict.fromkeys(_ADDED_PARAMETERS.get(estimator, ())) | parameters
    if found is None:
        return StoredFile(estimator, parameters, _plain(file, parameters | file["at_fit"]), None)
    roles, arrays = parameters["columns"] and dict(parameters["columns"]), file["arrays"]
    if file["version"] == 1:  # in which the role "text" meant to leave the column out
        found = _ADDED_FINDINGS | {_RENAMED.get(key, key): value for key, value in found.items()}
        found["columns"] = [
            _ADDED_TO_COLUMN | c | {"role": _role(c["role"])} for c in found["columns"]
        ]
        roles = roles and {key: _role(role) for key, role in roles.items()}
        arrays = {key.replace("territory.", "domain."): array for key, array in arrays.items()}
    p = parameters["p"]
    parameters |= {
        "columns": roles,
        "p": list(map(_power, p)) if isinstance(p, list) else _power(p),
    }
    weights = (
        arrays[f"weights.{n}"] if n in found["weights"] else None for n in ("given", "whole")
    )
    table = _table(found, arrays, _targets(file, *weights))
    return StoredFile(estimator, parameters, table, file["origin"] and _origin(**file["origin"]))


def _role(old: str) -> str:
    return "ignore" if old == "text" else old


def _power(old: Any) -> Any:
    return np.inf if old == "inf" else old


def _origin(columns: list[str], has_header: bool, spelling: Document, gaps: Any) -> Origin:
    """``gaps`` are the rows that were left out: their numbers, or a bit for each row."""
    numbers = np.flatnonzero(np.unpackbits(gaps)) + 1 if isinstance(gaps, np.ndarray) else gaps
    return Origin(columns, has_header, Spelling(**spelling)).without(np.array(numbers, np.int64))


def _targets(file: Document, given: Any, whole: Any) -> Targets:
    values, classes, is_2d = file["targets"], file["classes"], file["targets"].ndim == 2
    values = values.reshape(len(values), -1).astype(
        np.float64 if classes is None else np.int32, "C"
    )
    return Targets(
        values, [] if classes is None else classes if is_2d else [classes], is_2d, given, whole
    )


def _plain(file: Document, at_fit: Document) -> StoredPlain:
    rows, metric, targets = file["rows"], at_fit["metric"], NO_TARGETS
    if "targets" in file:
        targets = _targets(file, file["sample_weight"], file["row_weights"])
    indexing = IndexParams(at_fit["algorithm"], int(at_fit["leaf_size"]))
    if (recall := at_fit.get("recall")) is not None:
        indexing = indexing._replace(recall=recall, k=at_fit["n_neighbors"])
    # Format 1 let degrees through. Such a model must go on taking them.
    are_radians = metric == "haversine" and first_beyond_radians(rows) is None
    about_rows = rows, file["feature_names"], file["row_ids"], are_radians
    return StoredPlain(
        *about_rows, metric, at_fit["metric_params"], indexing, targets, at_fit.get("outlier_label")
    )


def _table(found: Document, arrays: Document, targets: Targets) -> StoredTable:
    columns = _columns(found, arrays)
    values = [_values(arrays, f"column.{i}") for i in range(len(columns.kept))]
    spacings, lows, highs = (arrays[f"domain.{name}"] for name in ("spacings", "lows", "highs"))
    domain, novelty = Domain(spacings, found["far_beyond"], lows, highs), None
    if found["checks_cells"]:
        table = frame_of([v.build(c) for v, c in zip(values, columns.kept, strict=True)])
        tails, novelty = measure_cells(columns, table, columns.encoding.encode_numbers(table))
        domain = replace(domain, tails=tails)

    tuned = Tuned(_tuning(found["tuning"], arrays, bool(targets.classes)), _space(found, arrays))
    if found["held_out"]:
        *figures, rows = arrays["held_out"]
        tuned = replace(tuned, held_out=HeldOut.of(*figures, rows.astype(np.int64)))
    parts = [_within(arrays, f"folds.{fold}.") for fold in range(len(found["folds"]))]
    if parts:
        spaces = list(map(_space, found["folds"], parts))
        tuned = replace(tuned, fold_spaces=FoldSpaces(arrays["folds.rows"], spaces))
    boosters = [_booster(_within(part, "booster.")) for part in parts]
    rest = (
        found["target_name"],
        [Note.TEXT(text=note) for note in found["notes"]],
        found["smoothing"],
    )
    return StoredTable(columns, values, targets, tuned, boosters, domain, novelty, *rest)


def _columns(found: Document, arrays: Document) -> Columns:
    """Fields and levels are listed by their column's position among the used columns."""
    columns, used = list[Column](), list[str]()
    fields: dict[int, list[str]] = {}
    for position, field in found["fields"]:
        fields.setdefault(position, []).append(field)
    for old in found["columns"]:
        kind, i = kind_of(old["role"]), len(used)
        new = old | {"why": _REASONS.get(old["reason"], Note.TEXT(text=old["reason"]))}
        if kind.used:
            used.append(old["name"])
            new["format"] = Format(**old["format"] | {"kind": kind.cell_kind})
            new["is_binary"], new["length"] = "flag" in fields[i], fields[i].count("part")
            new["marks_missing"] = "gap" in fields[i] or "blank" in fields[i]
            new["cycles"] = tuple(name[:-2] for name in fields[i] if name.endswith("_x"))
        if kind.used and f"levels.{i}" in arrays:
            new["levels"] = tuple(read_texts(arrays[f"levels.{i}"]))
        new["has_digits"] = False
        if kind.role == "text":
            new["hides_numbers"] = False
            new["vocabulary"] = Vocabulary(
                list(read_texts(arrays[f"terms.{i}"])), arrays[f"vectors.{i}"]
            )
        columns.append(kind(**{name: new[name] for name in fields_of(kind)}))
    id_name = choose_id(columns) or found["index_name"]
    return Columns(columns, found["has_header"], id_name, [used[i] for i in fields])


def _values(arrays: Document, name: str) -> StoredValues:
    """Bytes stand for text. A missing number is 0 in its array, and a missing vector has no row."""
    values, missing = arrays[name], arrays.get(f"{name}.missing")
    if values.dtype == np.uint8:
        texts = read_texts(values)
        return StoredValues(texts.drop_nulls(), texts.is_not_null().to_numpy())
    if missing is None:
        return StoredValues(values, None)
    return StoredValues(values if values.ndim == 2 else values[~missing], ~missing)


def _tuning(tuning: Document, arrays: Document, classifying: bool) -> Tuning:
    ends = np.cumsum([n_ks for *_, n_ks in tuning["curves"]])[:-1]
    figures = (np.split(arrays[f"curves.{n}"], ends, axis=-1) for n in ("ks", "scores", "losses"))
    curves = [
        Curve(scaling, metric, _power(p), weights, ks, scores, losses, arrays["curves.fold_sizes"])
        for (scaling, metric, p, weights, _), ks, scores, losses in zip(
            tuning["curves"], *figures, strict=True
        )
    ]
    splitting = Note.TEXT(text=tuning["validation"])
    return Tuning(curves, tuning["best_curve"], tuning["best_k"], classifying, splitting)


def _space(found: Document, arrays: Document) -> Space:
    lookups = [Lookup(field, arrays[f"lookup.{field}"]) for field in found["lookups"]]
    arrays, scale = _within(arrays, "space."), found["margin_scale"]
    return Space(
        Axes(arrays["numbers"], arrays["fill"], lookups),
        *(arrays["centre"], arrays["scale"], arrays["weights"], found["damped_beyond"]),
        *(
            arrays.get("projection"),
            found["keeps_axes"],
            None if scale is None else Margins((), scale),
        ),
    )


def _booster(arrays: Document) -> StoredBooster:
    features, trees = ([arrays[name] for name in kind._fields] for kind in (Features, Trees))
    return StoredBooster.of(Booster(Features(*features), Trees(*trees)))


def _within(arrays: Document, prefix: str) -> Document:
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}
