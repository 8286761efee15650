"""How good a classifier's probabilities are: the area under the ROC curve, and the log loss."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from nearkin.core.scores import RowWeights, mean_log_loss
from nearkin.evaluation.confidence import wilson_interval

#: Stricter than the interval of the accuracy, since this is a second chance to beat guessing.
_LEVEL = 0.995


class Ranking(NamedTuple):
    auc: float | None  # the mean over classes of each against the rest; None for one class
    log_loss: float
    beats_chance: bool
    interval: tuple[float, float] | None = None  # 95%, of the AUC


def rank(
    truth: np.ndarray,
    proba: np.ndarray,
    clusters: np.ndarray,
    weights: RowWeights,
    is_known: np.ndarray,
) -> Ranking:
    """``truth`` has each row's column of ``proba``. For ``clusters``, see `confidence`.

    The AUC is of the rows whose class ``is_known`` to the model that predicted them.
    """
    n_rows = len(truth)
    likelihoods = proba[np.arange(n_rows), truth]
    weights = np.ones(n_rows) if weights is None else weights
    order = np.lexsort((weights, likelihoods))  # so that the sum is alike in any row order
    loss = mean_log_loss(likelihoods[order], weights[order])
    truth, proba, clusters, weights = (a[is_known] for a in (truth, proba, clusters, weights))
    n_rows, counts = len(truth), np.bincount(truth)
    classes = np.flatnonzero(counts)
    if len(classes) < 2:
        return Ranking(None, loss, False)
    classes = classes[1:] if len(classes) == 2 == proba.shape[1] else classes
    auc, influence = 0.0, np.zeros(n_rows)
    for c in classes:
        area, of_rows = _area(proba[:, c], truth == c, weights)
        auc, influence = auc + area / len(classes), influence + of_rows / len(classes)
    variance = np.square(np.bincount(clusters, influence)).sum()  # DeLong's, by cluster
    # A few rows that all rank first show no variance, though chance could have put them there.
    by_chance = ((n_rows + 1) / (12 * counts[classes] * (n_rows - counts[classes]))).sum()
    error = np.sqrt(max(variance, by_chance / len(classes) ** 2))
    # Wilson's interval, on as many trials as would have that variance.
    n_trials = auc * (1 - auc) / variance if variance > 0 else counts[classes].sum()
    interval = wilson_interval(float(auc), float(n_trials), stats.norm.ppf(0.975))
    return Ranking(float(auc), loss, bool(auc - 0.5 > stats.norm.ppf(_LEVEL) * error), interval)


def _area(
    shares: np.ndarray, is_member: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The chance that a member outranks another row, and each row's influence on it."""
    places = np.unique(shares, return_inverse=True)[1]
    members, others = (
        np.bincount(places[side], weights[side], places.max() + 1) / weights[side].sum()
        for side in (is_member, ~is_member)
    )
    outranks, is_outranked = np.cumsum(others) - others / 2, 1 - np.cumsum(members) + members / 2
    area = float(members @ outranks)
    of_member, of_other = (
        (outranks - area) / weights[is_member].sum(),
        (is_outranked - area) / weights[~is_member].sum(),
    )
    return area, weights * np.where(is_member, of_member[places], of_other[places])
