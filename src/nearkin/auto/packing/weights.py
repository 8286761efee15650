"""``weights.given`` and ``weights.whole``: the sample weights, and those times the class weights.

``weights`` lists the ones that the model has.
"""

import numpy as np

from nearkin.auto.packing.stored import Stored, require
from nearkin.core import Targets


def write(stored: Stored, targets: Targets) -> None:
    both = {"given": targets.sample_weight, "whole": targets.weights}
    present = {name: weights for name, weights in both.items() if weights is not None}
    stored.document["weights"] = list(present)
    stored.put("weights", present)


def read(stored: Stored, n_rows: int) -> list[np.ndarray | None]:
    names = stored.value("weights", list)
    require(names in ([], ["whole"], ["given", "whole"]), "weights")
    present = {name: stored.floats(f"weights.{name}", n_rows) for name in names}
    require(all((weights >= 0).all() for weights in present.values()), "weights")
    return [present.get("given"), present.get("whole")]
