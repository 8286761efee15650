"""Finding the rows that SMOTE and its relatives made: each lies on the line between two others."""

import numpy as np

from nearkin.training.groupings import nearest_others
from nearkin.training.problem import Problem
from nearkin.training.standardising import centre_and_spread

#: A made row has one neighbour on its line among the nearest few, and one opposite among more.
_N_NEAR, _N_FAR = 16, 96
#: The rows of each class that are tried first. Only the largest classes are tried.
_N_SAMPLED, _MOST_CLASSES = 24, 30
#: A class was oversampled if this share of its rows lie between others.
_LEAST_SHARE = 0.25
#: A row that lies between two others in this many columns does so in all.
_MOST_COLUMNS = 200
_ROWS_PER_PIECE = 256


def find_parents(problem: Problem, n_jobs: int | None) -> np.ndarray | None:
    """`Problem.parents`, if some classes have interpolated rows and another has none."""
    sizes = np.bincount(problem.targets) if problem.classifying else np.empty(0)
    # Oversampling brings a class near the size of the largest.
    classes = np.flatnonzero(sizes >= max(sizes.max(initial=0) / 4, _N_SAMPLED))
    if not 2 <= len(classes) <= _MOST_CLASSES:
        return None
    are_numbers = np.isin(problem.encoding.kinds, ["number", "component"])
    fields = np.flatnonzero(are_numbers)[:_MOST_COLUMNS]
    first = problem.cells[problem.order[:1000]][:, fields]
    # Whole numbers, and columns with a common value, put rows in line by chance.
    are_tied = np.diff(np.sort(first, axis=0), axis=0) == 0
    is_fine = (first % 1 > 0).any(axis=0) & (are_tied.mean(axis=0) < 0.5)
    is_fine &= np.mean(first == first.min(axis=0), axis=0) < 0.1
    fields = fields[is_fine]
    if len(fields) < 2:
        return None
    centre, spread = centre_and_spread(first[:, is_fine], "standard")

    def points_of(label: np.integer) -> tuple[np.ndarray, np.ndarray]:
        rows = problem.order[problem.targets[problem.order] == label]
        return rows, np.nan_to_num(problem.cells[np.ix_(rows, fields)] / spread - centre / spread)

    shares = np.array([_share_between(points_of(label)[1], n_jobs) for label in classes])
    if shares.max() < _LEAST_SHARE or shares.min() > 0:
        return None
    parents = np.repeat(np.arange(len(problem.order))[:, None], 2, axis=1)
    for rows, points in map(points_of, classes[shares >= _LEAST_SHARE]):
        parents[rows] = rows[_ends(points, _opposites(points, len(points), n_jobs))]
    return parents


def _share_between(points: np.ndarray, n_jobs: int | None) -> float:
    return float(np.mean(_opposites(points, _N_SAMPLED, n_jobs)[:, 0] != np.arange(_N_SAMPLED)))


def _opposites(points: np.ndarray, n_first: int, n_jobs: int | None) -> np.ndarray:
    """For each of the first points, two others that it lies between; or else itself twice."""
    distances, others = nearest_others(points, n_first, min(_N_FAR, len(points) - 1), n_jobs)
    # By chance, about one pair in a million is this nearly opposite.
    rank = np.linalg.matrix_rank(points[:_N_FAR] - points[0], rtol=1e-3)
    tolerance = min(1e-12 ** (1 / (rank - 1)), 1e-4) if rank > 1 else -1
    found = np.repeat(np.arange(n_first)[:, None], 2, axis=1)
    for start in range(0, n_first, _ROWS_PER_PIECE):
        rows = np.arange(start, min(start + _ROWS_PER_PIECE, n_first))
        steps = points[others[rows]] - points[rows, None]
        directions = steps / np.maximum(distances[rows], 1e-300)[:, :, None]
        cosines = directions[:, :_N_NEAR] @ directions.transpose(0, 2, 1)
        are_opposite = (cosines < tolerance - 1).reshape(len(rows), -1)
        places = np.column_stack(np.divmod(are_opposite.argmax(axis=1), others.shape[1]))
        is_between = are_opposite.any(axis=1)
        found[rows[is_between]] = np.take_along_axis(others[rows], places, 1)[is_between]
    return found


def _ends(points: np.ndarray, opposites: np.ndarray) -> np.ndarray:
    """Follow each line past other interpolated points to its ends. The nearer comes first."""

    def reach(others: np.ndarray) -> np.ndarray:
        return np.column_stack([np.square(points[side] - points).sum(axis=1) for side in others.T])

    ends, everyone = opposites.copy(), np.arange(len(points))
    for side in ends.T:
        for _ in range(_N_FAR):
            onward = opposites[side]
            farther = onward[everyone, reach(onward).argmax(axis=1)]
            if np.array_equal(farther, side):
                break
            side[:] = farther
    return np.take_along_axis(ends, reach(ends).argsort(axis=1), 1)
