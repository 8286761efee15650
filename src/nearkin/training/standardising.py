"""Centres, spreads and quantiles. Values other than a target have shape (n_rows, n_axes)."""

import numpy as np

#: A normal distribution's interquartile range, in standard deviations.
_NORMAL_IQR = 1.349


def medians(values: np.ndarray) -> np.ndarray:
    """Each axis's median, leaving out NaN; 0 if there is nothing else."""
    ordered = np.sort(values, axis=0)  # NaN comes last
    counts = (~np.isnan(ordered)).sum(axis=0)
    axes = np.arange(values.shape[1])
    return np.nan_to_num(ordered[(counts - 1) // 2, axes] / 2 + ordered[counts // 2, axes] / 2)


def centre_and_spread(values: np.ndarray, scaling: str) -> tuple[np.ndarray, np.ndarray]:
    """What to subtract and what to divide by. The spread of a constant axis is its size, or 1."""
    if scaling == "none":
        return np.zeros(values.shape[1]), np.ones(values.shape[1])
    # Working in units of a power of two changes no digit, and keeps the squares in range.
    unit = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])
    values = values / unit
    extent = np.ptp(values, axis=0)
    if scaling == "minmax":
        centre, spread = values.min(axis=0), extent
    elif scaling == "standard":
        centre, spread = values.mean(axis=0), values.std(axis=0)
    else:
        low, centre, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
        spread = np.where(high > low, (high - low) / _NORMAL_IQR, values.std(axis=0))
    with np.errstate(over="ignore"):
        return centre * unit, np.clip(np.where(extent > 0, spread, 1) * unit, 1e-300, 1e308)


def quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Each value's bin, among up to this many of about equal size. Equal values share a bin."""
    ordered = np.sort(values)
    edges = ordered[np.arange(1, n_bins) * len(values) // n_bins]
    # An edge at the lowest value, as where most targets are 0, would have nothing below it.
    above_lowest = ordered[min(np.searchsorted(ordered, ordered[0], "right"), len(values) - 1)]
    return np.searchsorted(np.unique(np.maximum(edges, above_lowest)), values, "right")
