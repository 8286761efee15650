"""95% intervals for a share and for a mean squared error.

Rows of one cluster, such as one person's, tend to be right or wrong together, so they count for
less than as many separate rows. ``clusters`` has a number per row.
"""

import numpy as np
from scipy import special, stats

from nearkin.core.scores import RowWeights, rmse

#: The upper quantile of a 95% interval.
_LEVEL = 0.975
#: An interval for the final model is this much wider than the folds' own. Without that, intervals
#: hold about 90 times in 100 on small tables.
_WIDENING = 1.2
#: Fewer errors than this cannot show the shape of their tail.
_FEWEST_FOR_TAIL = 30
#: The tail adds no more than would one error of this many times the largest.
_LARGEST_UNSEEN = 10


def share_interval(
    hits: np.ndarray, clusters: np.ndarray, weights: RowWeights = None
) -> tuple[float, float]:
    """Wilson's interval, on the number of separate rows that would be as informative."""
    share, n_rows = float(np.average(hits, weights=weights)), float(len(hits))
    if weights is not None:
        n_rows = 1 / np.square(weights / weights.sum()).sum()
    variance, n_clusters = variance_of_mean(hits, clusters, weights)
    z = stats.norm.ppf(_LEVEL)
    if n_clusters < len(hits):
        is_measurable = n_clusters > 1 and 0 < share < 1
        effective = share * (1 - share) / max(variance, 1e-300) if is_measurable else n_clusters
        n_rows = min(effective, n_rows)
        z = stats.t.ppf(_LEVEL, n_clusters - 1) if is_measurable else z
    return wilson_interval(share, n_rows, z)


def wilson_interval(share: float, n_rows: float, z: float) -> tuple[float, float]:
    centre = share + z * z / (2 * n_rows)
    margin = z * np.sqrt((max(share * (1 - share), 0) + z * z / (4 * n_rows)) / n_rows)
    low, high = np.array([centre - margin, centre + margin]) / (1 + z * z / n_rows)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def mean_interval(
    values: np.ndarray, clusters: np.ndarray, weights: RowWeights
) -> tuple[float, float]:
    """Student's interval for the mean."""
    variance, n_clusters = variance_of_mean(values, clusters, weights)
    margin = stats.t.ppf(_LEVEL, n_clusters - 1) * np.sqrt(variance) if n_clusters > 1 else np.inf
    mean = np.average(values, weights=weights)
    return float(mean - margin), float(mean + margin)


def root_mean_interval(
    squares: np.ndarray, clusters: np.ndarray, weights: RowWeights = None
) -> tuple[float, float]:
    """Student's interval for the mean's logarithm, raised where the tail is too long for it."""
    mean = np.average(squares, weights=weights)
    if mean == 0:
        return 0.0, 0.0
    variance, n_clusters = variance_of_mean(squares / mean, clusters, weights)
    if n_clusters < 2:
        return 0.0, np.inf
    factor = np.exp(stats.t.ppf(_LEVEL, n_clusters - 1) * np.sqrt(variance))
    squares = squares if weights is None else squares * weights
    if n_clusters >= _FEWEST_FOR_TAIL:
        which = np.unique(clusters, return_inverse=True)[1]
        squares = np.bincount(which, squares) / np.bincount(which)
    highest = max(factor, _tail_factor(squares / squares.mean()))
    return float(np.sqrt(mean / factor)), float(np.sqrt(mean * highest))


def _tail_factor(squares: np.ndarray) -> float:
    """How high the mean may be, for squares whose own mean is 1.

    A sample from a long tail usually lacks the errors that would count most, so its variance says
    too little. The largest squares are replaced by a log-normal tail that is fitted to them, with
    its spread at the upper end of what they allow.
    """
    n, means = len(squares), [1.0]
    falling = np.sort(squares)[::-1]
    for k in (min(int(c * n**0.5), n // 3) for c in (1, 2)) if n >= _FEWEST_FOR_TAIL else ():
        if falling[k] > 0:
            z = stats.norm.isf((np.arange(k + 1) + 0.625) / (n + 0.25))  # Blom's positions
            spread = np.log(falling[:k] / falling[k]).sum() / (z[:k] - z[k]).sum()
            spread *= 1 + stats.norm.ppf(_LEVEL) / k**0.5
            growth = spread * (spread / 2 - z[k]) + stats.norm.logsf(z[k] - spread)
            means.append(falling[k:].sum() / n + falling[k] * np.exp(min(growth, 200)))
    return float(min(max(means), 1 + _LARGEST_UNSEEN**2 * falling[0] / n))


def for_final_model(
    value: float, interval: tuple[float, float], n_rows: int, task: str
) -> tuple[float, float]:
    """Widen an interval of the folds' models to hold for the model that is fitted to all rows.

    Folds share their training rows, so their errors are not independent, and the last fit has its
    own luck. It may also get right a class of one row, which every fold must miss: that adds 1/n.
    """
    if task == "classification":
        low, high = value + _WIDENING * (np.array(interval) - value)
        return float(max(low, 0)), float(min(high + 1 / n_rows, 1))
    low, high = value * (np.array(interval) / (value or 1)) ** _WIDENING
    return float(low), float(high)


def is_clearly_positive(
    values: np.ndarray, clusters: np.ndarray, weights: RowWeights = None
) -> bool:
    """Whether Student's interval for the mean lies above 0."""
    return mean_interval(values / (np.abs(values).max() or 1), clusters, weights)[0] > 0


def is_clear_gain(
    before: np.ndarray, after: np.ndarray, least: float, clusters: np.ndarray, weights: RowWeights
) -> bool:
    """Whether the mean loss falls by the share ``least``, and by two standard errors."""
    variance, _ = variance_of_mean(before - after, clusters, weights)
    old, new = (np.average(losses, weights=weights) for losses in (before, after))
    return bool(old - new > max(least * old, 2 * variance**0.5))


def next_period_interval(
    actual: np.ndarray, predicted: np.ndarray, periods: np.ndarray, task: str
) -> tuple[float, float]:
    """Student's prediction interval for one more period's accuracy or RMSE."""
    parts = [periods == period for period in np.unique(periods)]
    if task == "classification":
        hits = actual == predicted
        logits = special.logit([(hits[rows].sum() + 0.5) / (rows.sum() + 1) for rows in parts])
        low, high = special.expit(_prediction_interval(logits))
    else:
        errors = [max(rmse(actual[rows], predicted[rows]), 1e-300) for rows in parts]
        with np.errstate(over="ignore"):
            low, high = np.exp(_prediction_interval(np.log(errors)))
    return float(low), float(high)


def _prediction_interval(values: np.ndarray) -> np.ndarray:
    """The interval in which one more value will fall. A single value shows no spread."""
    if len(values) < 2:
        return values[[0, 0]]
    margin = (
        stats.t.ppf(_LEVEL, len(values) - 1) * values.std(ddof=1) * np.sqrt(1 + 1 / len(values))
    )
    return values.mean() + np.array([-margin, margin])


def variance_of_mean(
    values: np.ndarray, clusters: np.ndarray, weights: RowWeights = None
) -> tuple[float, int]:
    """The variance of the mean if whole clusters are what is drawn, and the number of clusters."""
    apart = values - np.average(values, weights=weights)
    apart = apart if weights is None else apart * (weights / weights.mean())
    deviations = np.bincount(np.unique(clusters, return_inverse=True)[1], apart)
    n_clusters = len(deviations)
    correction = n_clusters / max(n_clusters - 1, 1)
    return correction * float((deviations**2).sum()) / len(values) ** 2, n_clusters
