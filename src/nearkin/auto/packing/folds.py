"""What a boosted space adds: its `FoldSpaces`, whose boosters together make its `Margins`.

``margin_scale``   null unless the space is boosted
``folds``          for each fold, the document of its space, with a ``margin_scale`` of its own
``folds.rows``     each training row's fold
``folds.I.*``      the arrays of the I-th fold's space and booster
"""

from dataclasses import replace

import numpy as np

from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.packing import boosters, space
from nearkin.auto.packing.stored import Stored, require, size, typed
from nearkin.auto.rows.folds import N_FOLDS
from nearkin.auto.spaces.boosted import FoldSpaces
from nearkin.auto.spaces.margins import Margins
from nearkin.auto.spaces.space import Space

_LARGEST_SCALE = 1e50


def write(stored: Stored, whole: Space, of_folds: FoldSpaces | None) -> None:
    stored.document["margin_scale"] = whole.margins and whole.margins.scale
    stored.document["folds"] = []
    if of_folds is None:
        return
    stored.put("folds", {"rows": of_folds.folds})
    for number, own in enumerate(of_folds.spaces):
        assert own.margins is not None
        part = Stored({"margin_scale": own.margins.scale})
        space.write(part, own)
        boosters.write(part, *own.margins.boosters)
        stored.document["folds"].append(part.document)
        stored.put(f"folds.{number}", part.arrays)


def read(
    stored: Stored, whole: Space, encoding: Encoding, n_rows: int, is_boosted: bool
) -> tuple[Space, FoldSpaces | None]:
    """The ``whole`` space with its margins, if it has any, and the spaces of its folds."""
    documents = stored.value("folds", list)
    if not is_boosted:
        require(not documents and stored.document["margin_scale"] is None, "folds")
        return whole, None
    require(0 < len(documents) <= N_FOLDS, "folds")
    folds = stored.take("folds.rows", "u", n_rows)
    require(folds.max() < len(documents), "folds.rows")
    parts = [_part(stored, number, typed(own, dict)) for number, own in enumerate(documents)]
    all_boosters = tuple(boosters.read(part, encoding) for part in parts)
    require(len({trees.leaves.shape for _, trees in all_boosters}) == 1, "booster.leaves")
    spaces = [
        replace(space.read(part, encoding), margins=Margins((booster,), _scale(part)))
        for part, booster in zip(parts, all_boosters, strict=True)
    ]
    whole = replace(whole, margins=Margins(all_boosters, _scale(stored)))
    return whole, FoldSpaces(folds.astype(np.uint8), spaces)


def _part(stored: Stored, number: int, document: dict) -> Stored:
    prefix = f"folds.{number}."
    arrays = stored.arrays.items()
    return Stored(document, {k.removeprefix(prefix): a for k, a in arrays if k.startswith(prefix)})


def _scale(stored: Stored) -> float:
    scale = size(stored.document["margin_scale"], "margin_scale")
    require(scale <= _LARGEST_SCALE, "margin_scale")
    return scale
