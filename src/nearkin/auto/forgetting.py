"""Taking out of a model's findings all that quotes a row which has been removed.

What was averaged over many rows stays: centres, scales, weights, projections, trees and curves.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.auto.encoding.fields import Encoding, level_codes
from nearkin.auto.model import Findings
from nearkin.auto.spaces.margins import Booster
from nearkin.auto.spaces.space import Lookup, Space
from nearkin.text import unused_name


def forget(found: Findings, old: pl.DataFrame, kept: np.ndarray, table: pl.DataFrame) -> Findings:
    """``table`` has the rows ``kept`` of the ``old`` table, and then any new ones."""
    encoding, held_out = found.encoding, found.tuning.held_out
    removed = old[np.delete(np.arange(old.height), kept)]
    gone = {
        column: np.setdiff1d(np.arange(len(levels)), level_codes(table.to_series(column), levels))
        for column, levels in encoding.levels.items()
        if encoding.is_nominal(column)
    }
    levels = encoding.levels | {i: _blanked(encoding.levels[i], own) for i, own in gone.items()}
    vocabularies = {
        column: vocabulary.without(removed.to_series(column), table.to_series(column))
        for column, vocabulary in encoding.vocabularies.items()
    }
    folds = found.fold_spaces
    if folds is not None:
        folds = folds._replace(spaces=[_without_levels(s, encoding, gone) for s in folds.spaces])
    return replace(
        found,
        fold_spaces=folds,
        encoding=replace(encoding, levels=levels, vocabularies=vocabularies),
        space=_without_levels(found.space, encoding, gone),
        tuning=replace(found.tuning, held_out=held_out and held_out.among(kept)),
        notes=[],  # they quote cells and labels
    )


def _blanked(levels: pl.Series, codes: np.ndarray) -> pl.Series:
    """A category that has no row left loses its name. Its code stays, so that the others' do."""
    texts = levels.to_list()
    taken = set(texts) - {texts[code] for code in codes}
    for code in codes.tolist():
        texts[code] = unused_name(f"(removed {code})", taken)
    return pl.Series(levels.name, texts, pl.String)


def _without_levels(space: Space, encoding: Encoding, gone: dict[int, np.ndarray]) -> Space:
    """Such a category is placed where an unknown one is, and not by its rows' targets."""
    lookups = []
    for field, table in space.axes.lookups:
        codes, table = gone[encoding.fields[field].column], table.copy()
        table[codes[codes < len(table)]] = table[-1]
        lookups.append(Lookup(field, table))
    if margins := space.margins:
        boosters = tuple(_without_bins(booster, encoding, gone) for booster in margins.boosters)
        space = replace(space, margins=replace(margins, boosters=boosters))
    return replace(space, axes=replace(space.axes, lookups=lookups))


def _without_bins(booster: Booster, encoding: Encoding, gone: dict[int, np.ndarray]) -> Booster:
    features, code_bins = booster.features, booster.features.code_bins.copy()
    for field, bins in zip(
        features.fields, np.split(code_bins, features.starts[1:-1]), strict=True
    ):
        if encoding.kinds[field] == "code":
            codes = gone[encoding.fields[field].column]
            bins[codes[codes < len(bins)]] = bins[-1]
    return booster._replace(features=features._replace(code_bins=code_bins))
