"""The candidate spaces, and how each is learned from some rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from nearkin.columns import Axes, Lookup
from nearkin.scalings import SCALINGS
from nearkin.spaces import descent, statistics
from nearkin.spaces.vector_scaling import share_spreads, share_widest_spreads, vector_axes, weigh
from nearkin.tabular import Space
from nearkin.threads import one_blas_thread
from nearkin.training import Problem, centre_and_spread, medians, redraw

#: The most values that the training rows may have once categories are spread over axes.
_MOST_VALUES = 40_000_000
#: Statistics come from a sample of about this many values.
_SAMPLE_VALUES = 2_000_000
#: It has at least this many rows, and this many of each class unless that would be too many.
_FEWEST_ROWS, _ROWS_PER_CLASS, _MOST_ROWS_FOR_CLASSES = 1000, 50, 10_000
#: Rarer levels than these have few rows each, and every axis slows the search.
_MOST_AXES_PER_CATEGORY = 64
#: The rarer levels share this many axes, in which few points lie close together by chance.
_AXES_FOR_RARE = 6
#: A learned space describes a category with more levels than this by its targets instead.
_MOST_LEVELS_TO_WEIGH = 24
#: Only the most relevant axes are kept: fewer if they are mixed, which costs their number squared.
_MOST_WEIGHTED_AXES, _MOST_MIXED_AXES = 1024, 256
#: In standard deviations. Beyond it, a value grows only as a square root.
_DAMPED_BEYOND = 3.0
#: Puts two categories two deviations apart, like the two values of a boolean.
_INDICATOR_SPREAD = 0.7
#: An axis that starts lighter than this has too little effect to be trained.
_LEAST_FIRST_WEIGHT = 0.2
#: More classes than this share their indicator columns in training.
_MOST_TRAINED_CLASSES = 64
#: The spread along a linear model's axes, against that of all others: for values, and for classes.
_STRETCH = (1.0, 0.5)
#: Unasked, no logistic regression is fitted to more classes, since it would take minutes.
MOST_LOGISTIC_CLASSES = 500
#: The spread of a logistic regression's probabilities, against that of the axes.
_LOGISTIC_STRETCH = 1.5


class SpaceLearner:
    """Learns spaces from the given rows, which come in random order, sharing the work."""

    def __init__(self, problem: Problem, rows: np.ndarray) -> None:
        self._problem, self._rows = problem, rows
        self._encoding = problem.encoding
        n_classes = int(problem.strata.max()) + 1
        fewest = max(_FEWEST_ROWS, min(_ROWS_PER_CLASS * n_classes, _MOST_ROWS_FOR_CLASSES))
        self._sample = rows[: max(_SAMPLE_VALUES // count_axes(problem), fewest)]
        self._cells = problem.cells[self._sample]

    def learn(self, scaling: str, stretch: float | None = None) -> Space:
        """Any space but the boosted one, which takes several learners: see `BoostedSpaces`."""
        if not SCALINGS[scaling].is_learned:
            axes = self._plain_axes
            if scaling == "none":  # a metric such as haversine needs the table's own order
                places = {name: i for i, name in enumerate(self._problem.training.columns.used)}
                columns = [places[self._encoding.column_of[field].name] for field in axes.numbers]
                by_column = np.argsort(columns, kind="stable")
                axes = replace(axes, numbers=axes.numbers[by_column], fill=axes.fill[by_column])
            return self._scaled(axes, axes.values(self._cells), scaling)
        methods = {
            "weighted": self._weighted,
            "whitened": self._whitened,
            "projected": self._projected,
            "stretched": lambda: self._stretched(stretch),
            "trained": self._trained,
            "logistic": self._logistic,
        }
        with one_blas_thread():  # BLAS sums in an order that depends on its threads
            return methods[scaling]()

    def relevant_fields(self, most: int) -> np.ndarray:
        """The fields that say most about the target, in rising order.

        Marks of missing numbers are left out, since trees see a missing number for themselves.
        """
        kinds = self._encoding.kinds
        relevance = np.zeros(len(kinds))
        np.maximum.at(relevance, self._standardised[0].axes.fields, self._relevance)
        fields = np.flatnonzero(kinds != "missing")
        return np.sort(fields[np.argsort(-relevance[fields], kind="stable")[:most]])

    def linear_terms(self) -> tuple[Axes, np.ndarray, np.ndarray]:
        """The axes of a linear model, the rows of the sample, and their values on those axes."""
        return self._axis_values[0], self._sample, self._axis_values[1]

    def _axes(self, kinds: np.ndarray, lookups: list[Lookup]) -> Axes:
        numbers = np.flatnonzero(kinds)
        return Axes(numbers, medians(self._cells[:, numbers]), lookups)

    @cached_property
    def _plain_axes(self) -> Axes:
        """Cycles and marks of missing numbers are left out: they help only if they are weighted."""
        kinds = self._encoding.kinds
        lookups = [self._indicators(field) for field in self._encoding.code_fields]
        lookups += list(filter(None, map(self._rare_levels, lookups)))
        return self._axes(np.isin(kinds, ["number", "binary", "component", "no_vector"]), lookups)

    def _indicators(self, field: int) -> Lookup:
        width = min(
            len(self._encoding.category_of(field).levels), _axes_per_category(self._problem)
        )
        return Lookup(field, np.eye(width + 1, width))

    def _rare_levels(self, indicators: Lookup) -> Lookup | None:
        """A random point at distance 1 from the origin for each level that has no axis."""
        field, n_common = indicators.field, indicators.table.shape[1]
        levels = self._encoding.category_of(field).levels
        if len(levels) == n_common or field == self._encoding.key_field:
            return None
        keys = np.arange((len(levels) + 1) * _AXES_FOR_RARE, dtype=np.uint64)
        table = redraw(keys).reshape(-1, _AXES_FOR_RARE) - 0.5
        table /= np.sqrt(np.square(table).sum(axis=1, keepdims=True))
        table[:n_common] = table[-1] = 0
        return Lookup(field, table)

    def _scaled(self, axes: Axes, values: np.ndarray, scaling: str) -> Space:
        centre, spread = centre_and_spread(values, scaling)
        kinds = self._encoding.kinds[axes.fields]
        if scaling != "none":
            # Two categories are as far apart as two typical numbers, however rare they are.
            spread[kinds == "code"] = 2.0 if scaling == "minmax" else 1.0
            spread[kinds == "binary"] = 1.0 if scaling == "minmax" else 0.5
            share_spreads(spread, values, vector_axes(self._encoding, axes), scaling)
        limit = _DAMPED_BEYOND if scaling == "robust" else None
        key = self._encoding.key_field  # a row and its neighbours never differ on its axes
        return Space(axes, centre, 1 / spread, (axes.fields != key) * 1.0, limit)

    @cached_property
    def _axis_values(self) -> tuple[Axes, np.ndarray]:
        """The axes that the learned spaces start from, and the sample on them."""
        lookups, cross_fitted = [], []
        for field in self._encoding.code_fields:
            lookup, values = self._describe_category(field)
            lookups.append(lookup)
            cross_fitted.append(values)
        axes = self._axes(self._encoding.kinds != "code", lookups)
        return axes, np.hstack([replace(axes, lookups=[]).values(self._cells), *cross_fitted])

    @cached_property
    def _standardised(self) -> tuple[Space, np.ndarray]:
        """The space of those axes in standard deviations, and the sample in it."""
        axes, values = self._axis_values
        centre, spread = centre_and_spread(values, "standard")
        kinds = self._encoding.kinds[axes.fields]
        spread[kinds == "binary"] = 0.5
        marked = [f for f, _ in axes.lookups if self._has_few_levels(f)]
        spread[np.isin(axes.fields, marked)] = _INDICATOR_SPREAD
        share_widest_spreads(spread, values, vector_axes(self._encoding, axes))
        space = Space(axes, centre, 1 / spread, np.ones(len(centre)), _DAMPED_BEYOND)
        # A difference that overflowed must still be a number in float32, in which training runs.
        return space, np.clip(space.standardise(values), -1e3, 1e3)

    def _has_few_levels(self, field: int) -> bool:
        most = min(_MOST_LEVELS_TO_WEIGH, _axes_per_category(self._problem))
        return len(self._encoding.category_of(field).levels) <= most

    def _describe_category(self, field: int) -> tuple[Lookup, np.ndarray]:
        """A category's axes, and the sample's values, each made without that row's target."""
        if self._has_few_levels(field):
            lookup = self._indicators(field)
            return lookup, lookup.table[self._cells[:, field].astype(np.intp)]
        most = _axes_per_category(self._problem)
        table, held_out = level_means(self._problem, field, self._rows, most, len(self._sample))
        return Lookup(field, table), held_out

    @cached_property
    def _relevance(self) -> np.ndarray:
        return statistics.mutual_information(self._standardised[1], self._strata)

    @cached_property
    def _strata(self) -> np.ndarray:
        return np.unique(self._problem.strata[self._sample], return_inverse=True)[1]

    def _most_relevant(self, n_axes: int) -> np.ndarray:
        kept = np.zeros(len(self._relevance), np.bool_)
        kept[np.argsort(-self._relevance, kind="stable")[:n_axes]] = True
        return kept

    @cached_property
    def _weights(self) -> np.ndarray:
        space, values = self._standardised
        return weigh(self._relevance, values, vector_axes(self._encoding, space.axes))

    @cached_property
    def _in_vectors(self) -> np.ndarray:
        """The axes of vectors. A space that mixes no axes keeps all of these, however many."""
        return np.isin(
            self._encoding.kinds[self._standardised[0].axes.fields], ["component", "no_vector"]
        )

    @cached_property
    def _mixable(self) -> tuple[np.ndarray, np.ndarray]:
        """Which axes a projection may mix, and the sample on them."""
        kept = self._most_relevant(_MOST_MIXED_AXES)
        return kept, self._standardised[1][:, kept]

    @cached_property
    def _whitening(self) -> np.ndarray:
        return statistics.within_class_whitening(self._mixable[1], self._strata)

    def _space(self, weights: np.ndarray, projection: np.ndarray | None = None) -> Space:
        return replace(self._standardised[0], weights=weights * 1.0, projection=projection)

    def _weighted(self) -> Space:
        kept = self._most_relevant(_MOST_WEIGHTED_AXES) | self._in_vectors
        return self._space(self._weights * kept)

    def _whitened(self) -> Space:
        return self._space(self._mixable[0], self._whitening)

    def _projected(self) -> Space:
        kept, values = self._mixable
        return self._space(kept, statistics.discriminants(values, self._strata, self._whitening))

    def _stretched(self, stretch: float | None) -> Space:
        """The weighted axes, for local detail, and a linear model's, which follow a trend."""
        kept, values = self._mixable
        if self._problem.classifying:
            linear = statistics.discriminants(values, self._strata, self._whitening)
        else:
            linear = statistics.ridge(values, self._problem.targets[self._sample])[0][:, None]
        weights, stretch = self._weights[kept], stretch or _STRETCH[self._problem.classifying]
        detail, trend = (part.var(axis=0).sum() for part in (values * weights, values @ linear))
        linear *= stretch * np.sqrt(detail / trend) if trend > 1e-20 else 0
        projection, beside = np.zeros((len(kept), linear.shape[1])), kept | self._in_vectors
        projection[kept] = linear / weights[:, None]
        space = self._space(self._weights * beside, projection[beside])
        return replace(space, keeps_axes=True)

    def _logistic(self) -> Space:
        """All axes alike, so that neighbours resemble the row, and the classes' probabilities."""
        space, values = self._standardised
        weights = self._problem.weights_of(self._sample)
        slopes, intercepts = statistics.logistic(values, self._strata, weights)
        stretch = _LOGISTIC_STRETCH * float(np.sqrt(values.var(axis=0).sum()))
        return replace(
            space, projection=slopes, keeps_axes=True, intercepts=intercepts, stretch=stretch
        )

    def _trained(self) -> Space:
        problem, (kept, values) = self._problem, self._mixable
        targets = problem.targets[self._sample, None]
        if problem.classifying:
            codes = self._strata % _MOST_TRAINED_CLASSES
            targets = codes[:, None] == np.arange(codes.max() + 1)
        groups = problem.clusters[self._sample]
        weights = np.where(kept, np.maximum(self._weights, _LEAST_FIRST_WEIGHT), 0)
        weights[kept], turn = descent.train(values, targets, groups, weights[kept])
        return self._space(weights, turn)


def level_means(
    problem: Problem, field: int, rows: np.ndarray, most_columns: int, n_first: int
) -> tuple[np.ndarray, np.ndarray]:
    """A category's mean targets over these rows, and the first rows' means without their own."""
    codes = problem.cells[rows, field].astype(np.intp)
    n_levels = len(problem.encoding.category_of(field).levels)
    targets = problem.target_columns(rows, most_columns)
    parts = (10 * redraw(problem.group_draws[rows])).astype(np.intp)
    return statistics.level_means(codes, n_levels, targets, parts, n_first)


def count_axes(problem: Problem) -> int:
    """About how many axes a space has."""
    encoding, most = problem.encoding, _axes_per_category(problem)
    sizes = (len(encoding.category_of(field).levels) for field in encoding.code_fields)
    return len(encoding.kinds) + sum(min(size, most) - 1 for size in sizes)


def _axes_per_category(problem: Problem) -> int:
    n_rows, n_fields = problem.cells.shape
    n_categories = max(len(problem.encoding.code_fields), 1)
    room = (_MOST_VALUES // n_rows - n_fields) // n_categories + 1
    return int(np.clip(room, 2, _MOST_AXES_PER_CATEGORY))
