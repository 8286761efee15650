"""Growing a booster's trees by Newton steps on the squared, logistic or softmax loss.

A bag of the rows chooses each tree's splits, and all training rows set its leaves. In a histogram a
gradient and a hessian are two halves of one integer, so a row costs one addition.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.booster import N_BINS, Trees, descend
from nearkin.kernels.jit import kernel, routine

#: The penalty on a leaf's value, in units of the hessian.
_L2 = 5.0
#: Of the values that a 32-bit hash can take, those that put a row in the bag.
_IN_BAG = int(0.6 * 2**32)
#: The range of the noise on a split's gain, in units of what a useless split gains per leaf.
_NOISE = 3.0
#: What the gradients' sizes, or the hessians, add up to in a histogram's integers.
_INTEGER_TOTAL = 2.0**30
#: Probabilities stay this far from 0 and 1, from which no factor would bring them back.
_LEAST_PROBABILITY = 1e-6
#: A Newton step in log odds stops here: it overshoots where the probabilities are near 0 or 1.
_LONGEST_STEP = 8.0
#: The multiplier and increment of a linear congruential generator.
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Sample(NamedTuple):
    """The training rows, followed by rows that are only predicted."""

    bins: np.ndarray  # (n_features, n_rows)
    sizes: np.ndarray  # (n_features,): the bins in use, of which the last is for missing values
    unordered: np.ndarray  # (n_features,): whether the bins are a category's levels
    targets: np.ndarray  # (n_margins, n_rows): values, or classes one-hot
    predictions: np.ndarray  # like ``targets``; each tree updates them
    weights: np.ndarray  # (n_rows,)
    keys: np.ndarray  # (n_training_rows,): random numbers, which decide the bags
    classifying: bool


class Draws(NamedTuple):
    """What is left to chance, for each tree."""

    seeds: np.ndarray  # (n_trees,), odd
    tried: np.ndarray  # (n_trees, depth, n_tried): the features among which a level chooses
    contrasts: np.ndarray  # (n_trees, n_margins): the mix of the margins that the splits serve


class Scratch(NamedTuple):
    slopes: np.ndarray  # (2, n_rows): minus the gradient, and the hessian
    rows: np.ndarray  # the training rows, with those in the bag first
    packed: np.ndarray  # the slopes of ``rows``, as integers
    offsets: np.ndarray  # where the leaf of each of ``rows`` starts in the histogram
    leaf: np.ndarray  # (n_rows,)
    histogram: np.ndarray  # by leaf and bin; all 0 between uses
    running: np.ndarray  # (N_BINS,): one leaf's histogram, accumulated
    gains: np.ndarray  # (N_BINS,)
    orders: np.ndarray  # (n_features, N_BINS): a split parts the first bins from the others
    ordered_for: np.ndarray  # (n_features,): the seed of the tree that each order was made for
    sums: np.ndarray  # (2, n_leaves)


def new_scratch(sample: Sample, depth: int) -> Scratch:
    (n_features, n_rows), n_training = sample.bins.shape, len(sample.keys)
    return Scratch(
        np.empty((2, n_rows), np.float32),
        np.empty(n_training, np.uint32),
        np.empty(n_training, np.int64),
        np.empty(n_training, np.uint32),
        np.zeros(n_rows, np.uint8),
        np.zeros(N_BINS << depth, np.int64),
        np.empty(N_BINS, np.int64),
        np.empty(N_BINS, np.float32),
        np.empty((n_features, N_BINS), np.uint8),
        np.zeros(n_features, np.uint64),
        np.empty((2, 1 << depth), np.float32),
    )


@kernel
def grow(sample: Sample, draws: Draws, rate: float, scratch: Scratch, trees: Trees) -> None:
    """Fill in the zeroed ``trees``, one after another, down to the depth of the ``draws``."""
    rows, leaf, offsets, gains = scratch.rows, scratch.leaf, scratch.offsets, scratch.gains
    for tree in range(len(draws.seeds)):
        seed = draws.seeds[tree]
        _find_slopes(sample, draws.contrasts[tree], scratch.slopes)
        n_bag, l2, noise = _draw_bag(sample.keys, seed, scratch)
        chance = seed
        for level in range(draws.tried.shape[1]):
            best, best_feature, best_cut = -np.inf, 0, 0
            for feature in draws.tried[tree, level]:
                bins, order = sample.bins[feature], scratch.orders[feature, : sample.sizes[feature]]
                chance = chance * _ODD + _ODD
                if scratch.ordered_for[feature] != seed:
                    scratch.ordered_for[feature] = seed
                    if sample.unordered[feature]:
                        _order_levels(bins, n_bag, l2, scratch, order)
                    else:  # missing values go first or last, by chance
                        shift = np.int64(chance >> np.uint64(63))
                        order[0] = len(order) - 1
                        for place in range(shift, len(order)):
                            order[place] = place - shift
                _add_to_histogram(bins, rows[:n_bag], offsets, scratch.packed, scratch.histogram)
                _find_gains(order, 1 << level, l2, scratch)
                for cut in range(len(order) - 1):
                    chance = chance * _ODD + _ODD
                    score = gains[cut] + noise * np.int64(chance >> np.uint64(32))
                    if score > best:
                        best, best_feature, best_cut = score, feature, cut
            mask = np.uint64(0)
            for place in range(best_cut + 1, sample.sizes[best_feature]):
                mask |= np.uint64(1) << scratch.orders[best_feature, place]
            trees.splits[tree, level], trees.masks[tree, level] = best_feature, mask
            descend(sample.bins[best_feature], mask, level, leaf)
            for j in range(n_bag):
                offsets[j] = leaf[rows[j]] * N_BINS
        _set_leaves(sample, rate, scratch, trees.leaves[tree])
        _update(sample, trees.leaves[tree], scratch)


@routine
def _find_slopes(sample: Sample, contrast: np.ndarray, slopes: np.ndarray) -> None:
    gradients, hessians, one = slopes[0], slopes[1], np.float32(1)
    for i in range(len(sample.keys)):
        gradients[i] = hessians[i] = 0
    for c in range(len(contrast)):
        targets, predictions, part = sample.targets[c], sample.predictions[c], contrast[c]
        for i in range(len(sample.keys)):
            p, weight = predictions[i], sample.weights[i] * part
            gradients[i] += weight * (targets[i] - p)
            hessians[i] += weight * part * (p * (one - p) if sample.classifying else one)


@routine
def _draw_bag(keys: np.ndarray, seed: np.uint64, scratch: Scratch) -> tuple[int, Any, float]:
    """Fill in ``rows`` and ``packed``.

    Return the bag's size, and in the histogram's units the penalty and the noise per step of a
    32-bit random number.
    """
    gradients, hessians, rows = scratch.slopes[0], scratch.slopes[1], scratch.rows
    n_bag, last = 0, len(keys) - 1
    sizes = squares = curvature = 1e-30
    for i in range(len(keys)):
        rows[np.uint64(n_bag)] = rows[np.uint64(last)] = i
        is_in = np.int64(keys[i] * seed >> np.uint64(32)) < _IN_BAG
        n_bag, last = n_bag + is_in, last - 1 + is_in  # type: ignore[assignment]
        gradient = np.float64(gradients[i])
        sizes += abs(gradient)
        squares += gradient * gradient
        curvature += hessians[i]
    g_scale, h_scale = _INTEGER_TOTAL / sizes, _INTEGER_TOTAL / (curvature + _L2)
    for j in range(len(rows)):
        gradient, hessian = gradients[rows[j]] * g_scale, hessians[rows[j]] * h_scale
        scratch.packed[j] = (np.int64(gradient) << 32) + np.int64(hessian)
        scratch.offsets[j] = 0
    useless_gain = squares / curvature * g_scale * g_scale / h_scale
    return n_bag, np.float32(_L2 * h_scale + 1), _NOISE * useless_gain / 2.0**32


@routine
def _add_to_histogram(
    bins: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    packed: np.ndarray,
    histogram: np.ndarray,
) -> None:
    for j in range(len(rows)):
        histogram[offsets[j] + bins[rows[j]]] += packed[j]


@routine
def _order_levels(
    bins: np.ndarray, n_bag: int, l2: float, scratch: Scratch, order: np.ndarray
) -> None:
    """Sort the levels by the Newton step of the rows outside the bag.

    An order from the bag itself would fit its noise, and a category would win every split.
    """
    histogram, steps = scratch.histogram, scratch.gains
    _add_to_histogram(
        bins, scratch.rows[n_bag:], scratch.offsets[n_bag:], scratch.packed[n_bag:], histogram
    )
    for level in range(len(order)):
        gradient, hessian = _unpack(histogram[level])
        steps[level], histogram[level] = gradient / (hessian + l2), 0
    for level in range(len(order)):
        rank, step = 0, steps[level]
        for other in range(len(order)):
            rank += (steps[other] < step) | (steps[other] == step) & (other < level)
        order[rank] = level


@routine
def _find_gains(order: np.ndarray, n_leaves: int, l2: float, scratch: Scratch) -> None:
    """Set the gain of a cut after each place of ``order``, and clear the histogram."""
    running, gains = scratch.running, scratch.gains
    for cut in range(len(order)):
        gains[cut] = 0
    for leaf in range(n_leaves):
        own, whole = scratch.histogram[leaf * N_BINS :], 0
        for cut in range(len(order)):
            whole += own[order[cut]]
            running[cut], own[order[cut]] = whole, 0
        for cut in range(len(order) if whole else 0):
            left_g, left_h = _unpack(running[cut])
            right_g, right_h = _unpack(whole - running[cut])
            gains[cut] += left_g * left_g / (left_h + l2) + right_g * right_g / (right_h + l2)


@routine
def _unpack(packed: int) -> tuple[np.float32, np.float32]:
    return np.float32(np.int32(packed >> 32)), np.float32(np.int32(packed))


@routine
def _set_leaves(sample: Sample, rate: float, scratch: Scratch, leaves: np.ndarray) -> None:
    gradients, hessians, one = scratch.sums[0], scratch.sums[1], np.float32(1)
    for c in range(len(leaves)):
        for leaf in range(len(gradients)):
            gradients[leaf], hessians[leaf] = 0, _L2
        targets, predictions = sample.targets[c], sample.predictions[c]
        for i in range(len(sample.keys)):
            p, weight = predictions[i], sample.weights[i]
            gradients[scratch.leaf[i]] += weight * (targets[i] - p)
            hessians[scratch.leaf[i]] += weight * (p * (one - p) if sample.classifying else one)
        for leaf in range(len(gradients)):
            step = gradients[leaf] / hessians[leaf]
            if sample.classifying:
                step = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
            leaves[c, leaf] = rate * step


@routine
def _update(sample: Sample, leaves: np.ndarray, scratch: Scratch) -> None:
    """Add a tree to the predictions. Multiplying the odds takes one `exp` per leaf, not per row."""
    predictions, leaf = sample.predictions, scratch.leaf
    if not sample.classifying:
        for i in range(len(leaf)):
            predictions[0, i] += leaves[0, leaf[i]]
        return
    factors, totals, one = scratch.sums[0], scratch.slopes[0], np.float32(1)
    least = np.float32(_LEAST_PROBABILITY)
    for i in range(len(leaf)):  # of two classes, only one has a margin
        totals[i] = one - predictions[0, i] if len(leaves) == 1 else np.float32(0)
    for c in range(len(leaves)):
        for place in range(len(factors)):
            factors[place] = math.exp(leaves[c, place])
        for i in range(len(leaf)):
            predictions[c, i] *= factors[leaf[i]]
            totals[i] += predictions[c, i]
    for c in range(len(leaves)):
        for i in range(len(leaf)):
            predictions[c, i] = min(max(predictions[c, i] / totals[i], least), one - least)
