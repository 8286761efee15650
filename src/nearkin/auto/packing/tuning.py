"""The `Tuning`.

``tuning``     a curve in it is its scaling, metric, p, weighting and number of ks
``curves.*``   the scores of the search, one curve after another
``held_out``   whether there is such an array: the lines of `HeldOut`, for prediction intervals
"""

from dataclasses import astuple

import numpy as np

from nearkin.auto.packing.stored import Stored, power, require, typed
from nearkin.auto.selection.curves import Curve, Tuning, json_power
from nearkin.core import WEIGHTINGS
from nearkin.methods.intervals import HeldOut
from nearkin.scalings import SCALINGS


def write(stored: Stored, tuning: Tuning) -> None:
    curves = [[c.scaling, c.metric, json_power(c.p), c.weights, len(c.ks)] for c in tuning.curves]
    stored.document["tuning"] = {**tuning.to_dict(), "curves": curves}
    for name in ("ks", "scores", "losses"):
        stored.put("curves", {name: np.hstack([getattr(curve, name) for curve in tuning.curves])})
    stored.put("curves", {"fold_sizes": tuning.best_curve.fold_sizes})
    stored.document["held_out"] = tuning.held_out is not None
    if tuning.held_out:
        stored.arrays["held_out"] = np.array(astuple(tuning.held_out))


def read(stored: Stored, n_rows: int) -> Tuning:
    packed = stored.value("tuning", dict)
    ks, sizes = (stored.take(f"curves.{name}", "i", None) for name in ("ks", "fold_sizes"))
    require(all(len(counts) and counts.min() > 0 for counts in (ks, sizes)), "curves")
    scores, losses = (
        stored.floats(f"curves.{name}", len(sizes), len(ks)) for name in ("scores", "losses")
    )
    curves, start = [], 0
    for scaling, metric, p, weights, length in packed["curves"]:
        require(scaling in SCALINGS and weights in WEIGHTINGS, "curves")
        require(0 < typed(length, int) <= len(ks) - start, "curves")
        own = slice(start, start := start + length)
        setting = scaling, typed(metric, str), power(p), weights
        curves.append(Curve(*setting, ks[own], scores[:, own], losses[:, own], sizes))
    best, k = typed(packed["best_curve"], int), typed(packed["best_k"], int)
    require(0 <= best < len(curves) and k in curves[best].ks and k <= n_rows, "tuning")
    score, loss, how = (
        typed(packed[key], str) for key in ("score_name", "loss_name", "validation")
    )
    return Tuning(curves, curves[best], k, score, loss, how, _held_out(stored))


def _held_out(stored: Stored) -> HeldOut | None:
    if not stored.value("held_out", bool):
        return None
    held_out = HeldOut.of(*stored.floats("held_out", 5, None))
    require((held_out.spreads >= 0).all() and (held_out.weights > 0).all(), "held_out")
    return held_out
