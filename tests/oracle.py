"""The rules for distances, ties and weights, written plainly and sharing no code with nearkin."""

import numpy as np

TOLERANCE = 1e-9


def minkowski(rows, queries, p=2, w=None):
    """All distances, with terms added in column order; for values that stay within range."""
    rows, queries = np.asarray(rows, float), np.asarray(queries, float)
    w = np.ones(rows.shape[1]) if w is None else w
    total = np.zeros((len(queries), len(rows)))
    for j in np.flatnonzero(w):
        gap = np.abs(queries[:, j, None] - rows[:, j])
        total = np.maximum(total, gap) if p == np.inf else total + w[j] * gap**p
    return total if p in (1, np.inf) else np.sqrt(total) if p == 2 else total ** (1 / p)


def kneighbors(distances, k):
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def place_weights(ordered, k, weights):
    d, h = ordered[:k], ordered[min(k, len(ordered) - 1)]
    fraction = np.array([1.0 if x >= h * (1 - TOLERANCE) else x / h for x in d])
    if callable(weights):
        result = weights(d[None])[0]
    elif weights == "distance":
        result = (d == 0) * 1.0 if d[0] == 0 else 1 / d
    else:
        result = {
            "uniform": np.ones(k),
            "triangular": 1 - fraction,
            "gaussian": np.exp(-(fraction**2) / 2),
            "shepard": (1 - fraction) / (fraction + 0.05),
            "shepard2": ((1 - fraction) / (fraction + 0.05)) ** 2,
        }[weights]
    return result if result.any() else np.ones(k)


def votes(distances, k, weights="uniform", ties="share", row_weights=None):
    """Each row's share of one query's vote."""
    row_weights = np.ones(len(distances)) if row_weights is None else row_weights
    order = [row for row in np.argsort(distances, kind="stable") if row_weights[row] > 0]
    ordered = distances[order]
    places = place_weights(ordered, k, weights)
    shares = np.zeros(len(distances))
    shares[order[:k]] = places
    if ties == "share":
        tied = np.abs(ordered - ordered[k - 1]) <= TOLERANCE * ordered[k - 1]
        shares[np.array(order)[tied]] = places[tied[:k]].sum() / tied.sum()
    shares *= row_weights
    return shares / shares.sum()


def classify(distances, labels, k, weights="uniform", ties="share", row_weights=None):
    """One query's winning label and its probabilities."""
    shares = votes(distances, k, weights, ties, row_weights)
    classes = np.unique(labels)
    totals = np.array([shares[labels == c].sum() for c in classes])
    level = np.flatnonzero(totals >= totals.max() * (1 - TOLERANCE))
    if ties == "share":
        means = np.array([(shares * distances)[labels == classes[c]].sum() for c in level])
        means /= totals[level]
        level = level[means <= means.min() * (1 + TOLERANCE)]
    return classes[level[0]], totals
