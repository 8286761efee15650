"""Reading the target column: the labels or the values that a model is to predict."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.detection import correct_misspellings
from nearkin.columns.frames import as_series, is_categorical
from nearkin.core import labels
from nearkin.language import tr
from nearkin.messages import Message, Note
from nearkin.tables import (
    MISSING_MARKERS,
    NUMBERS,
    CellError,
    Format,
    Spelling,
    as_labels,
    as_text,
    format_of,
    match_known,
    parse,
    why_not_measured,
    with_spelling,
)

#: A target with more labels than this is looked at for numbers and for lists of labels.
_MOST_PLAIN_LABELS = 12
_LABEL_IN_LIST = r"[^;,|；，、]+"


def check_y(y: Any, n_rows: int, classifying: bool) -> np.ndarray:
    """y as an array of one label or value for each row."""
    given = labels.as_labels(y)
    if given.ndim == 2 and given.shape[1] > 1:
        raise ValueError(
            tr(
                "y has {n_columns} columns, but an Auto model predicts only one.",
                n_columns=given.shape[1],
            )
        )
    if given.dtype == object and any(
        isinstance(x, list | tuple | set | np.ndarray) for x in given.flat
    ):
        raise ValueError(str(Note.SEVERAL_LABELS(column=_name_of(y))))
    if classifying:
        return labels.check_labels(given, n_rows)
    values = labels.check_targets(y, n_rows)
    return values if values.ndim == 1 else labels.flattened(values)


def target_format(y: Any, spelling: Spelling) -> Format:
    """How the numbers of a regression's target are typed. No cell of y may be a placeholder."""
    if (cells := _as_typed(y)) is None:
        return NUMBERS
    return spelling.complete(replace(format_of(cells, "number"), placeholders=()))


def read_y(
    y: Any, n_rows: int, classifying: bool, format: Format
) -> tuple[np.ndarray, list[Message]]:
    """`check_y`, with text read as a column of X is. Also returns the notes on it."""
    if (cells := _as_typed(y)) is None:
        return check_y(y, n_rows, classifying), []
    if not classifying:
        try:
            numbers = parse(cells, with_spelling(cells, replace(format, placeholders=())))
        except CellError as error:
            raise ValueError(
                tr(
                    "y must hold numbers. {error} Leave out the rows that have no value, or use a "
                    "classifier for labels.",
                    error=error,
                )
            ) from None
        return check_y(numbers, n_rows, classifying), []
    given = labels.as_labels(y)
    corrections: list[Message] = []
    if not is_categorical(cells):
        cells, corrections = correct_misspellings(as_labels(cells))
        if cells.to_list() != given.tolist():
            given = _as_most_often_typed(cells, given)
        corrections += _on_marker_labels(cells)
    return check_y(given, n_rows, classifying), corrections


def why_not_classes(cells: pl.Series) -> Message | None:
    """Why a target's many labels are no classes: they are lists of labels, or nearly numbers."""
    if cells.dtype.is_nested():
        return Note.SEVERAL_LABELS(column=cells.name)
    if (
        cells.dtype != pl.String
        or len(distinct := cells.drop_nulls().unique()) <= _MOST_PLAIN_LABELS
    ):
        return None
    why = why_not_measured(cells)
    if (
        why
        and why.kind is Note.STRAY_CELLS
        and "#" in why.fields["cell"]
        and why.fields["role"] == "number"
    ):
        return Note.NUMBERS_AS_CLASSES(**why.fields)
    # Lists are of several lengths, and a few labels combine into many lists.
    lists = distinct.str.replace_all(r"""[\s'"\[\]{}()]""", "").str.extract_all(_LABEL_IN_LIST)
    are_lists = lists.list.len().n_unique() > 1 and 2 * lists.explode().n_unique() <= len(distinct)
    return Note.SEVERAL_LABELS(column=cells.name) if are_lists else None


def _name_of(y: Any) -> str:
    return str(getattr(y, "name", None) or "y")


def _as_typed(y: Any) -> pl.Series | None:
    """y as a column of cells, if every one is text."""
    try:
        given = labels.as_labels(y)
    except ValueError:  # NumPy refuses lists that differ in length
        raise ValueError(str(Note.SEVERAL_LABELS(column=_name_of(y)))) from None
    is_text = given.ndim == 1 and len(given) and all(isinstance(label, str) for label in given)
    return as_series(y, "y").alias(_name_of(y)) if is_text else None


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
    spelt = [known.get(text, label) for text, label in pairs]
    is_one_type = len({*map(type, spelt), *map(type, classes.tolist())}) == 1
    return (
        np.array(spelt)
        if is_one_type and classes.dtype.kind in "iuf"
        else np.fromiter(spelt, object)
    )
