"""Reading the target column: the labels or the values that a model is to predict."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.detection import correct_misspellings
from nearkin.columns.frames import as_series, is_categorical
from nearkin.core import labels
from nearkin.messages import Message, Note
from nearkin.tables import (
    MISSING_MARKERS,
    CellError,
    Spelling,
    as_labels,
    as_text,
    format_of,
    match_known,
    parse,
)


def check_y(y: Any, n_rows: int, classifying: bool) -> np.ndarray:
    """y as an array of one label or value for each row."""
    given = labels.as_labels(y)
    if given.ndim == 2 and given.shape[1] > 1:
        raise ValueError(f"y has {given.shape[1]} columns, but an Auto model predicts only one.")
    if classifying:
        return labels.check_labels(given, n_rows)
    values = labels.check_targets(y, n_rows)
    return values if values.ndim == 1 else labels.flattened(values)


def read_y(
    y: Any, n_rows: int, classifying: bool, spelling: Spelling
) -> tuple[np.ndarray, list[Message]]:
    """`check_y`, with text read as a column of X is. Also returns the notes on corrections."""
    given = labels.as_labels(y)
    is_text = given.ndim == 1 and all(isinstance(label, str) for label in given)
    if not is_text or not len(given):
        return check_y(y, n_rows, classifying), []
    cells = as_series(y, "y").alias(str(getattr(y, "name", None) or "y"))
    if not classifying:
        try:
            numbers = parse(cells, spelling.complete(format_of(cells, "number")))
        except CellError as error:
            raise ValueError(f"y must hold numbers. {error} Use a classifier for labels.") from None
        return check_y(numbers, n_rows, classifying), []
    corrections: list[Message] = []
    if not is_categorical(cells):
        cells, corrections = correct_misspellings(as_labels(cells))
        if cells.to_list() != given.tolist():
            given = _as_most_often_typed(cells, given)
        corrections += _on_marker_labels(cells)
    return check_y(given, n_rows, classifying), corrections


def _as_most_often_typed(cleaned: pl.Series, typed: np.ndarray) -> np.ndarray:
    """Give each class its commonest spelling in y, so that predictions compare equal with y."""
    labels = pl.DataFrame({"class": cleaned, "typed": pl.Series(typed.tolist())})
    usual = pl.col("typed").mode().sort().first().over("class")
    return labels.select(pl.when(pl.col("class").is_not_null()).then(usual)).to_series().to_numpy()


def _on_marker_labels(cells: pl.Series) -> list[Message]:
    """``?`` and ``NA`` may be classes, as "none" usually is, so they are kept, with a note."""
    words = cells.str.to_lowercase()
    markers = cells.filter(words.is_in(MISSING_MARKERS) & (words != "none")).alias("label")
    return [Note.MARKER_CLASS(label=m, n=n) for m, n in sorted(markers.value_counts().rows())]


def as_known(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Labels as the model spells them: 1 may have been "1" in training, or "007" become 7."""
    if set(labels.tolist()) <= set(classes.tolist()):
        return labels.astype(classes.dtype)
    spellings = as_text(as_series(classes, "classes")).to_list()
    known = dict(zip(spellings, classes.tolist(), strict=True))
    matched = match_known(as_series(labels, "y"), filter(None, spellings)).to_list()
    pairs = zip(matched, labels.tolist(), strict=True)
    return np.fromiter((known.get(text, label) for text, label in pairs), object, len(labels))
