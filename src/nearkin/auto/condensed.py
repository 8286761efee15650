"""An automatic model of only the rows that matter."""

from dataclasses import replace

import numpy as np

from nearkin.auto.model import AutoModel
from nearkin.auto.selection.curves import Tuning
from nearkin.auto.selection.prototypes import choose_prototypes
from nearkin.auto.selection.trials import as_curves
from nearkin.auto.selection.tuner import Progress
from nearkin.auto.updating import with_rows


def condensed(
    model: AutoModel, n_kept: int, n_jobs: int | None, progress: Progress | None
) -> tuple[AutoModel, np.ndarray]:
    """The model, in the same space, and the positions that its rows had."""
    chosen, found = choose_prototypes(model.core, n_kept, n_jobs, progress), model.findings
    old, targets, (rules, (hits, losses), weights) = found.tuning, model.core.targets, chosen.trial
    if not targets.classes:
        losses = losses / (targets.values.var() or 1)
        hits = 1 - losses
    curves = as_curves(old.best_curve.geometry, rules, hits, losses, [losses.shape[1]], weights)
    best = next(curve for curve in curves if curve.weights == chosen.rule.weights)
    validation = f"{losses.shape[1]:,} rows that were left out while condensing"
    tuning = Tuning(curves, best, chosen.rule.k, old.score_name, old.loss_name, validation)
    model = replace(model, findings=replace(found, tuning=tuning))
    table = model.table[chosen.rows]
    return with_rows(model, chosen.rows, table, chosen.targets(targets), n_jobs), chosen.rows
