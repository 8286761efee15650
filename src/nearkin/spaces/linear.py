"""Linear models of the target: the trends that adjust neighbours' values, and the baselines."""

import numpy as np

from nearkin.columns import Coordinate, Date, Number, Quantity
from nearkin.prediction import Trend, limits_of
from nearkin.spaces import statistics
from nearkin.spaces.learning import SpaceLearner
from nearkin.threads import one_blas_thread
from nearkin.training import Problem, centre_and_spread, nearest_others

#: Sums of larger numbers could overflow.
_LARGEST = 1e250
#: A slope holds beyond the training range only if it is this many standard errors from 0, with the
#: other columns or without them.
_FEWEST_ERRORS = 3.0
#: Only this many axes get a slope: those that go most with the target. The time is their cube.
_MOST_SLOPES = 512
#: A row is compared with the mean of this many rows around its place.
_N_NEARBY = 8


def learn_trends(
    problem: Problem, rows: np.ndarray, targets: np.ndarray | None = None, locally: bool = True
) -> list[Trend]:
    """A ridge regression of the target, and one of its logarithm if all targets are above 0.

    ``targets`` stand in for the problem's. If the rows have a place, slopes that are found
    ``locally`` come from how each row differs from those nearby, which the place cannot blur.
    """
    axes, sample, values = SpaceLearner(problem, rows).linear_terms()
    targets = problem.training.targets.values[:, 0] if targets is None else targets
    if max(np.abs(values).max(), np.abs(targets).max()) > _LARGEST:
        return []
    columns = [problem.encoding.column_of[field] for field in axes.fields]
    are_numbers = problem.encoding.kinds[axes.fields] == "number"
    in_place = are_numbers & [isinstance(column, Coordinate) for column in columns]
    are_open = are_numbers & ~in_place & [isinstance(column, Number | Date) for column in columns]
    are_sizes = are_open & [isinstance(c, Quantity) and not c.is_time for c in columns]
    are_sizes[are_sizes] = np.fmin.reduce(problem.cells[:, axes.fields[are_sizes]]) > 0
    nearby = None
    if locally and in_place.any() and len(sample) > 10 * _N_NEARBY:
        nearby = nearest_others(values[:, in_place], len(sample), _N_NEARBY, 1)[1]

    trends = []
    for is_log in (False, True)[: 1 + bool(targets.min() > 0)]:
        # On a log scale, a size acts by its ratio: 1% more area adds some share to the price.
        terms, are_logged = values.copy(), are_sizes & is_log
        terms[:, are_logged] = np.log(terms[:, are_logged])
        centre, spread = centre_and_spread(terms, "standard")
        y = np.log(targets[sample]) if is_log else targets[sample]
        middle, (unit,) = centre_and_spread(y[:, None], "standard")
        x, y = (terms - centre) / spread, (y - middle) / unit
        if nearby is not None:
            x, y = (each - sum(each[n] for n in nearby.T) / _N_NEARBY for each in (x, y))
            x[:, in_place] = 0
        slopes, errors = np.zeros((2, x.shape[1]))
        with one_blas_thread():
            products = np.abs((y - y.mean()) @ x)
            kept = np.sort(np.argsort(-products, kind="stable")[:_MOST_SLOPES])
            slopes[kept], errors[kept] = statistics.ridge(x[:, kept], y, problem.weights_of(sample))
        # Columns that stand in for each other each have an uncertain slope, but a sure sum.
        alone = products > _FEWEST_ERRORS * y.std() * len(y) ** 0.5
        are_sure = alone | (np.abs(slopes) > _FEWEST_ERRORS * errors)
        with np.errstate(over="ignore"):
            slopes = np.nan_to_num(slopes * unit / spread, posinf=0, neginf=0)
        # A category's axes have no range to leave, and the others get theirs from the rows.
        unbounded = np.full(len(slopes), _LARGEST)
        ranges = -unbounded, unbounded, are_open & are_sure & (slopes != 0)
        trend = Trend(axes, are_logged, centre, slopes, *ranges, is_log)
        trends.append(trend.within_range_of(problem.cells[sample]))
    return trends


def trend_predictions(
    trend: Trend, problem: Problem, rows: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """What the trend of these rows predicts by itself for the ``cells``: a vote of all the rows."""
    values, weights = problem.training.targets.values[rows, 0], problem.weights_of(rows)
    mean = np.average(trend.move(values, -trend.levels(problem.cells[rows])), weights=weights)
    return np.clip(trend.move(mean, trend.levels(cells)), *limits_of(values))
