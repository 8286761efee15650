"""95% intervals for a share and for a mean squared error.

Rows of one cluster, such as one person's, tend to be right or wrong together, so they count for
less than as many separate rows. ``clusters`` has a number per row.
"""

import numpy as np
from scipy import special, stats

from nearkin.core.scores import rmse

_LEVEL = 0.975


def share_interval(hits: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """Wilson's interval, on the number of separate rows that would be as informative."""
    share, n_rows = float(hits.mean()), float(len(hits))
    variance, n_clusters = variance_of_mean(hits, clusters)
    z = stats.norm.ppf(_LEVEL)
    if n_clusters < n_rows:
        is_measurable = n_clusters > 1 and 0 < share < 1
        effective = share * (1 - share) / max(variance, 1e-300) if is_measurable else n_clusters
        n_rows = min(effective, n_rows)
        z = stats.t.ppf(_LEVEL, n_clusters - 1) if is_measurable else z
    centre = share + z * z / (2 * n_rows)
    margin = z * np.sqrt((share * (1 - share) + z * z / (4 * n_rows)) / n_rows)
    low, high = np.array([centre - margin, centre + margin]) / (1 + z * z / n_rows)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def root_mean_interval(squares: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """Student's interval for the mean's logarithm, which suits the long tail of squared errors."""
    mean = squares.mean()
    if mean == 0:
        return 0.0, 0.0
    variance, n_clusters = variance_of_mean(squares / mean, clusters)
    if n_clusters < 2:
        return 0.0, np.inf
    factor = np.exp(stats.t.ppf(_LEVEL, n_clusters - 1) * np.sqrt(variance))
    return float(np.sqrt(mean / factor)), float(np.sqrt(mean * factor))


def next_period_interval(
    actual: np.ndarray, predicted: np.ndarray, periods: np.ndarray, task: str
) -> tuple[float, float]:
    """Student's prediction interval for one more period's accuracy or RMSE."""
    parts = [periods == period for period in np.unique(periods)]
    if task == "classification":
        hits = actual == predicted
        logits = special.logit([(hits[own].sum() + 0.5) / (own.sum() + 1) for own in parts])
        low, high = special.expit(_prediction_interval(logits))
    else:
        errors = [max(rmse(actual[own], predicted[own]), 1e-300) for own in parts]
        with np.errstate(over="ignore"):
            low, high = np.exp(_prediction_interval(np.log(errors)))
    return float(low), float(high)


def _prediction_interval(values: np.ndarray) -> np.ndarray:
    """For one more value. A single value shows no spread."""
    if len(values) < 2:
        return values[[0, 0]]
    margin = (
        stats.t.ppf(_LEVEL, len(values) - 1) * values.std(ddof=1) * np.sqrt(1 + 1 / len(values))
    )
    return values.mean() + np.array([-margin, margin])


def variance_of_mean(values: np.ndarray, clusters: np.ndarray) -> tuple[float, int]:
    deviations = np.bincount(np.unique(clusters, return_inverse=True)[1], values - values.mean())
    n_clusters = len(deviations)
    correction = n_clusters / max(n_clusters - 1, 1)
    return correction * float((deviations**2).sum()) / len(values) ** 2, n_clusters
