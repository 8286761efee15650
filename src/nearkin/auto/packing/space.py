"""The `Space`.

``lookups``, ``damped_beyond``, ``keeps_axes``   the first lists the fields that have a table
``space.*``, ``lookup.I``                        its arrays, and the I-th field's table
"""

import numpy as np

from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.packing.stored import Stored, require, size, typed
from nearkin.auto.spaces.learning import MOST_AXES_PER_CATEGORY
from nearkin.auto.spaces.space import Axes, Lookup, Space


def write(stored: Stored, space: Space) -> None:
    stored.document["lookups"] = [field for field, _ in space.axes.lookups]
    stored.document["damped_beyond"] = space.damped_beyond
    stored.document["keeps_axes"] = space.keeps_axes
    stored.put("space", {"numbers": space.axes.numbers, "fill": space.axes.fill})
    stored.put("space", {name: getattr(space, name) for name in ("centre", "scale", "weights")})
    if space.projection is not None:
        stored.put("space", {"projection": space.projection})
    stored.put("lookup", dict(space.axes.lookups))


def read(stored: Stored, encoding: Encoding) -> Space:
    document, are_codes = stored.document, encoding.kinds == "code"
    numbers = stored.take("space.numbers", "i", None)
    require(np.isin(numbers, np.flatnonzero(~are_codes)).all(), "space.numbers")
    require(len(set(numbers)) == len(numbers), "space.numbers")
    require(document["lookups"] == np.flatnonzero(are_codes).tolist(), "lookups")
    lookups = [
        Lookup(typed(f, int), stored.floats(f"lookup.{f}", None, None)) for f in document["lookups"]
    ]
    require(all(t.size and t.shape[1] <= MOST_AXES_PER_CATEGORY for _, t in lookups), "lookups")
    axes = Axes(numbers, stored.floats("space.fill", len(numbers)), lookups)
    centre, scale, weights = (
        stored.floats(f"space.{name}", len(axes.fields)) for name in ("centre", "scale", "weights")
    )
    require(weights.any() and (np.abs(weights) <= 1).all(), "space.weights")
    projection = None
    if "space.projection" in stored.arrays:
        projection = stored.floats("space.projection", int(np.count_nonzero(weights)), None)
        require(0 < projection.shape[1] <= len(projection), "space.projection")
    limit = document["damped_beyond"]
    limit = None if limit is None else size(limit, "damped_beyond")
    keeps_axes = typed(document["keeps_axes"], bool)
    return Space(axes, centre, scale, weights, limit, projection, keeps_axes, key=encoding.key)
