"""The statistics behind the spaces. Values are (n_rows, n_axes); classes are numbered from 0."""

import numpy as np
from scipy import optimize, sparse

#: The values that are sorted into bins at a time, which bounds the memory.
_VALUES_PER_PIECE = 1 << 20
#: How many rows' worth of the overall mean go into a level's mean.
_PRIOR_ROWS = 5.0
#: On the squares of a logistic regression's slopes, for values whose variances add up to 1.
_PENALTY = 0.03


def level_means(
    codes: np.ndarray, n_levels: int, targets: np.ndarray, parts: np.ndarray, n_first: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each level's mean targets, drawn towards the overall mean; a last row for unknown levels.

    Also the means that the first ``n_first`` rows would get from the rows of other ``parts``.
    """
    centred = targets - targets.mean(axis=0)
    counts = np.bincount(codes, minlength=n_levels + 1)[:, None] + _PRIOR_ROWS
    sums = np.column_stack([np.bincount(codes, column, n_levels + 1) for column in centred.T])
    # Leaving out only the row itself would write its target, reversed, into its mean. Leaving out
    # a part of all rows hides it among the others.
    held_out = np.empty((n_first, targets.shape[1]))
    for part in np.unique(parts):
        is_in = parts == part
        part_codes, part_targets = codes[is_in], centred[is_in]
        part_sums = np.column_stack(
            [np.bincount(part_codes, c, n_levels + 1) for c in part_targets.T]
        )
        rest = (sums - part_sums) / (counts - np.bincount(part_codes, minlength=len(sums))[:, None])
        held_out[is_in[:n_first]] = rest[codes[:n_first][is_in[:n_first]]]
    return sums / counts, held_out


def mutual_information(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """What each axis tells about the class, beyond what chance would, from quantile bins."""
    n_rows, n_classes = len(values), classes.max() + 1
    n_bins = int(np.clip(np.sqrt(n_rows / 5), 2, 10))
    step = max(_VALUES_PER_PIECE // max(n_rows, n_bins * n_classes), 1)
    pieces = [values[:, start : start + step] for start in range(0, values.shape[1], step)]
    return np.concatenate([_information(_bins(p, n_bins), n_bins, classes) for p in pieces])


def _bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    ordered = np.sort(values, axis=0)
    # An edge at the highest value would have nothing above it.
    below_top = np.where(ordered < ordered[-1], ordered, ordered[0]).max(axis=0)
    bins = np.zeros(values.shape, np.int8)
    for edge in ordered[np.arange(1, n_bins) * (len(values) - 1) // n_bins]:
        bins += values > np.minimum(edge, below_top)
    return bins


def _information(bins: np.ndarray, n_bins: int, classes: np.ndarray) -> np.ndarray:
    (n_rows, n_axes), n_classes = bins.shape, classes.max() + 1
    cells = (np.arange(n_axes) * n_bins + bins) * n_classes + classes[:, None]
    counts = np.bincount(cells.ravel(), minlength=n_axes * n_bins * n_classes)
    joint = counts.reshape(n_axes, n_bins, n_classes)
    return np.maximum(
        _entropy(joint.sum(axis=2), n_rows)
        + _entropy(joint.sum(axis=1), n_rows)
        - _entropy(joint.reshape(n_axes, -1), n_rows),
        0,
    )


def _entropy(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """Of each row of counts, with the Miller-Madow correction for a small sample."""
    plain = np.log(n_rows) - (counts * np.log(np.maximum(counts, 1))).sum(axis=1) / n_rows
    return plain + (np.count_nonzero(counts, axis=1) - 1) / (2 * n_rows)


def within_class_whitening(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The matrix that makes a class's scatter the same in every direction.

    The covariance is shrunk towards a sphere as Ledoit and Wolf propose: the less the rows say
    about it, the more.
    """
    n_rows, n_axes = values.shape
    residuals = values - _class_means(values, classes)[classes]
    covariance = residuals.T @ residuals / n_rows
    size = np.trace(covariance) / n_axes
    if size < 1e-12:
        return np.eye(n_axes)
    noise = (np.mean((residuals**2).sum(axis=1) ** 2) - (covariance**2).sum()) / n_rows
    shape = ((covariance - size * np.eye(n_axes)) ** 2).sum()
    shrinkage = np.clip(noise / max(shape, 1e-300), 1e-3, 1)
    variances, directions = np.linalg.eigh(covariance)
    return directions / np.sqrt((1 - shrinkage) * np.maximum(variances, 0) + shrinkage * size)


def discriminants(values: np.ndarray, classes: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """Fisher's directions, along which the classes' means lie apart."""
    shares = np.bincount(classes) / len(classes)
    means = (_class_means(values, classes) - values.mean(axis=0)) @ whitening
    _, strengths, directions = np.linalg.svd(means * np.sqrt(shares)[:, None], full_matrices=False)
    n_kept = max(np.count_nonzero(strengths > 1e-6 * strengths[0]), 1)
    return whitening @ directions[:n_kept].T


def _class_means(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    members = sparse.csr_array((np.ones(len(classes)), (classes, np.arange(len(classes)))))
    return members @ values / np.bincount(classes)[:, None]


def ridge(
    values: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes of a ridge regression, and their standard errors. Its penalty is validated."""
    values, targets = (each - np.average(each, 0, weights) for each in (values, targets))
    if weights is not None:
        roots = np.sqrt((shares := weights / weights.max()) / shares.mean())
        values, targets = values * roots[:, None], targets * roots
    variances, directions = np.linalg.eigh(values.T @ values)
    products = targets @ values @ directions
    damped = np.maximum(variances, 0) + len(values) * np.logspace(-4, 1, 8)[:, None]
    fitted = variances / damped
    errors = targets @ targets - ((2 - fitted) * products**2 / damped).sum(axis=1)
    best = np.argmin(errors / (len(values) - fitted.sum(axis=1)) ** 2)  # Golub, Heath and Wahba
    noise = max(errors[best], 0) / max(len(values) - fitted[best].sum() - 1, 1)
    variances = noise * directions**2 @ np.abs(fitted[best] / damped[best])
    return directions @ (products / damped[best]), np.sqrt(variances)


def logistic(
    values: np.ndarray, classes: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, of shape (n_axes, n_classes), and the intercepts of a logistic regression."""
    (n_rows, n_axes), n_classes = values.shape, classes.max() + 1
    size = np.sqrt(values.var(axis=0).sum()) or 1
    terms = np.c_[values / size, np.full(n_rows, n_axes**-0.5)].astype(np.float32)
    counts = np.ones(n_rows) if weights is None else weights / weights.max()
    counts = (counts / counts.mean()).astype(np.float32)
    truth, penalties = (np.arange(n_rows), classes), np.r_[np.full(n_axes, _PENALTY), 0][:, None]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = flat.reshape(-1, n_classes)
        logs = terms @ slopes.astype(np.float32)
        logs -= logs.max(axis=1, keepdims=True)
        odds = np.exp(logs)
        totals = odds.sum(axis=1)
        loss = (counts * (np.log(totals) - logs[truth])).sum(dtype=np.float64)
        odds *= (counts / totals)[:, None]
        odds[truth] -= counts
        pull = penalties * slopes
        return loss + (pull * slopes).sum() / 2, (terms.T @ odds + pull).ravel()

    start, stop = np.zeros((n_axes + 1) * n_classes), {"maxiter": 100, "ftol": 1e-4}
    found = optimize.minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=stop)
    slopes = found.x.reshape(-1, n_classes)
    return slopes[:-1] / size, slopes[-1] * n_axes**-0.5
