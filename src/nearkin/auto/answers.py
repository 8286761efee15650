"""Predictions as the columns of a table, and cross-fitted ones for the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.encoding.frames import as_series
from nearkin.auto.evaluation import honest_score
from nearkin.auto.scoring.scores import Score
from nearkin.text import unused_name


def cross_predict(
    model: AutoKNeighbors, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None
) -> pl.DataFrame:
    """Predict each row of a labelled table by a model that was made without it.

    The whole fit is repeated for each fold, as in `honest_score`. Leaving a row out of the search
    alone would not do: its target has shaped the space and the choice of the settings.

    Returns
    -------
    polars.DataFrame
        A row for each of X, with ``prediction`` and each class's ``probability_LABEL``. A row that
        no split tests, such as the earliest under validation in time, is null.
    """
    score = honest_score(model, X, y, groups, sample_weight=sample_weight, every_row=True)
    return scored_answers(score, len(y))


def scored_answers(score: Score, n_rows: int) -> pl.DataFrame:
    """The predictions behind a score, in the order of its table."""
    rows, first = np.unique(score.rows, return_index=True)
    places = pl.repeat(None, n_rows, dtype=pl.Int64, eager=True).scatter(rows, first)
    columns = answer_columns(score.predicted, score.proba, score.labels)
    return pl.DataFrame({name: cells.gather(places) for name, cells in columns.items()})


def answer_columns(
    predictions: np.ndarray,
    proba: np.ndarray | None,
    classes: Sequence[Any],
    bounds: np.ndarray | None = None,
) -> dict[str, pl.Series]:
    columns = {"prediction": as_series(predictions, "prediction")}
    for label, shares in () if proba is None else zip(classes, proba.T, strict=True):
        columns[unused_name(f"probability_{label}", columns)] = pl.Series(shares)
    if bounds is not None:
        columns |= {"lower": pl.Series(bounds[:, 0]), "upper": pl.Series(bounds[:, 1])}
    return columns
