"""The options of ``nearkin fit`` that say what counts: costs, class weights and sample weights."""

from argparse import Namespace
from typing import Any

import numpy as np
import polars as pl

from nearkin.auto import Task
from nearkin.cli.arguments import UsageError
from nearkin.tables.cells import CellError, match_known
from nearkin.text import quoted


def class_parameters(args: Namespace, y: pl.Series, task: Task) -> dict[str, Any]:
    """``costs`` and ``class_weight``, if they were given."""
    parameters: dict[str, Any] = {}
    for name, option, typed in (
        ("costs", "--cost", args.cost),
        ("class_weight", "--class-weight", args.class_weight),
    ):
        if typed and task.kind != "classification":
            raise UsageError(
                f"{option} is for classes, and {y.name!r} was read as a quantity. If it holds "
                "classes, add --task classification."
            )
        if "balanced" in typed and len(set(typed)) > 1:
            raise UsageError(f"{option} takes balanced or LABEL=N, not both.")
        if typed:
            parameters[name] = "balanced" if "balanced" in typed else _by_label(option, typed, y)
    return parameters


def _by_label(option: str, typed: list[tuple[str, float]], y: pl.Series) -> dict[str, float]:
    known, numbers = sorted(y.cast(pl.String).unique()), dict[str, float]()
    labels = match_known(pl.Series([label for label, _ in typed]), known)
    for label, (text, number) in zip(labels, typed, strict=True):
        if label not in known:
            raise UsageError(f"{option} names {text!r}, but {y.name!r} has {quoted(known)}.")
        if numbers.setdefault(label, number) != number:
            raise UsageError(f"{option} gives {label!r} two different numbers.")
    return numbers


def sample_weights(cells: pl.Series) -> np.ndarray:
    """From a parsed column of numbers."""
    weights = cells.cast(pl.Float64).to_numpy()
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        row = int(bad[0])
        text, fault = ("", "is empty") if cells[row] is None else (str(cells[row]), "is not usable")
        raise CellError(cells.name, row, text, f"{fault}: a sample weight is a number from 0 up")
    return weights
