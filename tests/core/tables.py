"""Random tables of the kinds that trip up a search."""

import numpy as np

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")


def gaussian(rng, shape):
    return rng.standard_normal(shape)


def offset(rng, shape):
    return gaussian(rng, shape) + rng.choice([0, 1e3, 1.7e9], shape[1])


def outliers(rng, shape):
    return np.where(rng.random(shape) < 0.02 / shape[1], 1e6, 1) * gaussian(rng, shape)


def sentinel(rng, shape):
    return np.where(rng.random(shape) < 0.1 / shape[1], -9999, gaussian(rng, shape))


def mixed_scales(rng, shape):
    return gaussian(rng, shape) * 10.0 ** rng.integers(-6, 7, shape[1])


def far_clusters(rng, shape):
    return gaussian(rng, shape) + 1e7 * gaussian(rng, (3, shape[1]))[rng.integers(3, size=shape[0])]


def heavy_tails(rng, shape):
    return rng.standard_cauchy(shape)


def small_integers(rng, shape):
    return rng.integers(3, size=shape).astype(float)


def decimals(rng, shape):
    return rng.integers(5, size=shape) / 10  # ties that rounding breaks in the last bit


def duplicates(rng, shape):
    return gaussian(rng, shape)[rng.integers(shape[0], size=shape[0]) ** 3 // shape[0] ** 2 // 8]


def in_order(rng, shape):
    return np.cumsum(rng.random(shape), axis=0)


def singles(rng, shape):
    return (gaussian(rng, shape) + 4e6).astype(np.float32)


def mostly_zeros(rng, shape):
    return gaussian(rng, shape) * (rng.random(shape) < 1.5 / shape[1])


def low_rank(rng, shape, rank=6):
    signal = gaussian(rng, (shape[0], rank)) @ gaussian(rng, (rank, shape[1]))
    return signal + 0.05 * gaussian(rng, shape)


def clustered(rng, shape):
    """60 groups, each spread along a few directions."""
    groups = 4 * gaussian(rng, (60, 12))[rng.integers(60, size=shape[0])]
    return (groups + gaussian(rng, groups.shape)) @ gaussian(rng, (12, shape[1]))


KINDS = (
    gaussian,
    offset,
    outliers,
    sentinel,
    mixed_scales,
    far_clusters,
    heavy_tails,
    small_integers,
    decimals,
    duplicates,
    in_order,
    singles,
    mostly_zeros,
)


def rows_and_queries(kind, n_rows, n_queries, n_features, seed=0):
    rng = np.random.default_rng(seed)
    table = kind(rng, (n_rows + n_queries, n_features))
    is_query = rng.permutation(len(table)) < n_queries
    return table[~is_query], table[is_query]
