"""Building the tree that the k-d and the ball search share.

Points are kept by column, in leaf order, so that a leaf is scanned with plain vector loads. One
more column holds their row numbers and is moved with them. Nodes are in preorder.
"""

import numpy as np

from nearkin.kernels.jit import inlined, kernel, reassociated, routine

NODE = np.dtype(
    [
        ("start", np.int32),  # the node's points
        ("stop", np.int32),
        ("axis", np.int32),
        ("to_high", np.int32),  # how far on the high child is; the low one is next; 0 for a leaf
        ("low_edge", np.float64),  # the low child's largest value on the axis
        ("high_edge", np.float64),  # the high child's smallest
    ]
)

#: From this depth on, nodes are halved by position, which no data can make lopsided.
_DEEPEST_CHOSEN_SPLIT = 96
MAX_DEPTH = _DEEPEST_CHOSEN_SPLIT + 32
#: Points examined at a time while partitioning.
SWAP_BLOCK = 256


@kernel
def grow(
    columns: np.ndarray,
    start: int,
    stop: int,
    depth: int,
    leaf_size: int,
    nodes: np.ndarray,
    stack: np.ndarray,
    misplaced: np.ndarray,
) -> int:
    """Build the subtree of some points, and return its number of nodes.

    ``stack`` (MAX_DEPTH, 3) and ``misplaced`` (2, SWAP_BLOCK) are scratch space.
    """
    n_nodes = n_waiting = 0
    while True:
        node = nodes[n_nodes]
        node.start, node.stop, node.to_high = start, stop, 0
        n_nodes += 1
        if stop - start > leaf_size:
            n_samples = min(max((stop - start) >> 3, 8), 64)
            axis, pivot = _choose_split(columns, start, stop, n_samples)
            if axis < 0:
                axis, pivot = _choose_split(columns, start, stop, stop - start)
            if axis < 0 or depth >= _DEEPEST_CHOSEN_SPLIT:
                axis, middle = max(axis, 0), start + (stop - start) // 2
            else:
                middle = _partition(columns, start, stop, axis, pivot, misplaced)
            node.axis = axis
            node.low_edge = _extreme(columns[axis, start:middle], 1.0)
            node.high_edge = _extreme(columns[axis, middle:stop], -1.0)
            depth += 1
            stack[n_waiting, 0], stack[n_waiting, 1], stack[n_waiting, 2] = n_nodes - 1, stop, depth
            n_waiting += 1
            stop = middle
        elif n_waiting:
            n_waiting -= 1
            parent, start = stack[n_waiting, 0], stop
            stop, depth = stack[n_waiting, 1], stack[n_waiting, 2]
            nodes[parent].to_high = n_nodes - parent
        else:
            return n_nodes


@routine
def _choose_split(columns: np.ndarray, start: int, stop: int, n_samples: int) -> tuple[int, float]:
    """The most spread-out axis in a sample, and a pivot with points on both sides; or axis -1."""
    step = max((stop - start) // n_samples, 1)
    axis, widest, pivot = -1, 0.0, 0.0
    for j in range(len(columns) - 1):
        sample = columns[j, start:stop:step]
        total = spread = 0.0
        for value in sample:
            total += value - sample[0]  # exactly 0 for equal values
        mean = total / len(sample)
        for value in sample:
            spread += abs(value - sample[0] - mean)
        if spread > widest:
            axis, widest, pivot = j, spread, sample[0] + mean
    if axis < 0:
        return axis, pivot

    sample = columns[axis, start:stop:step]
    lowest = highest = sample[0]
    for value in sample:
        lowest, highest = min(lowest, value), max(highest, value)
    if not lowest < pivot <= highest:
        pivot = highest
    for _ in range(len(sample)):  # a heavy tail drags the mean away: take that of the larger side
        n_low, low_total, high_total = 0, 0.0, 0.0
        for value in sample:
            n_low += value < pivot
            low_total += value if value < pivot else 0.0
            high_total += 0.0 if value < pivot else value
        n_high = len(sample) - n_low
        better = low_total / n_low if n_low > n_high else high_total / n_high
        if 4 * min(n_low, n_high) >= len(sample) or not lowest < better < highest:
            break
        pivot = better
    return axis, pivot


@inlined
def _partition(
    columns: np.ndarray, start: int, stop: int, axis: int, pivot: float, misplaced: np.ndarray
) -> int:
    """Move the points below the pivot to the front, and return where they end.

    Misplaced points are listed without a branch, a block at a time, and swapped column by column.
    """
    keys = columns[axis, start:stop]
    n_low = 0
    for i in range(len(keys)):
        n_low += keys[i] < pivot
    too_high, too_low = misplaced[0], misplaced[1]
    front, back = 0, n_low
    while front < n_low:
        n_pairs = n_found = 0
        for i in range(front, min(front + SWAP_BLOCK, n_low)):
            too_high[n_pairs] = i
            n_pairs += keys[np.uintp(i)] >= pivot
        front += SWAP_BLOCK
        while n_found < n_pairs:
            batch = n_pairs - n_found  # cannot overshoot, and spares waiting for each comparison
            for i in range(back, back + batch):
                too_low[np.uintp(n_found)] = i
                n_found += keys[np.uintp(i)] < pivot
            back += batch
        for j in range(len(columns)):
            values = columns[j, start:stop]
            for pair in range(n_pairs):
                a, b = np.uintp(too_high[pair]), np.uintp(too_low[pair])
                values[a], values[b] = values[b], values[a]
    return start + n_low


@reassociated
def _extreme(values: np.ndarray, sign: float) -> float:
    """The largest value, or for a sign of -1 the smallest."""
    largest = -np.inf
    for i in range(len(values)):
        largest = max(largest, sign * values[i])
    return sign * largest
