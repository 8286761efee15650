"""The learners: the one-machine estimators' parameters and answers, over shards."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin, is_classifier

from nearkin import estimators
from nearkin.core import Rule, Weights
from nearkin.core.neighbors import Graph
from nearkin.core.parameters import check_parameter, check_parameters
from nearkin.core.partial import PartialTopK, Request
from nearkin.dask.fitting import Settings, ShardedModel, fit_shards
from nearkin.dask.partitions import stand_in
from nearkin.dask.queries import SearchGraph
from nearkin.dask.scores import Validation, score_rules
from nearkin.estimators import (
    Shell,
    as_sparse,
    check_costs,
    check_graph_mode,
    check_has_y,
    k_nearest_rule,
    read_rows,
)


class ShardedLearner(MultiOutputMixin, Shell[ShardedModel]):
    n_neighbors: int
    metric: str | Callable[..., float]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build a shard of each partition, on the workers, and wait until all are built.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_samples, n_features)
        y : Dask collection or array-like of shape (n_samples,) or (n_samples, n_outputs)
            Paired with X by position.
        sample_weight : Dask collection or array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        check_has_y(self, y)
        check_parameters(self)
        if self.metric == "precomputed":
            raise ValueError("metric='precomputed' cannot be sharded: pass the rows themselves.")
        _, schema, metric, params = read_rows(self, stand_in(X))
        class_weight = getattr(self, "class_weight", None)
        settings = Settings(
            schema, metric, params, is_classifier(self), class_weight, self._n_threads
        )
        model = fit_shards(settings, X, y, sample_weight)
        check_costs(self, model.classes)
        return self._update(lambda _: model)

    def predict(self, X: Any) -> Any:
        """Predict each query, lazily.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.

        Returns
        -------
        Dask array of shape (n_queries,) or (n_queries, n_outputs)
            Partitioned like X.
        """
        search = self._search(X, [k_nearest_rule(self)])
        model = search.model
        empty = np.empty(
            (0, model.n_outputs), np.result_type(*model.classes) if model.classes else np.float64
        )
        finish = partial(_first_predictions, model.classes, search.request)
        (predictions,) = search.arrays(finish, [empty])
        return predictions if model.is_2d else predictions[:, 0]

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows, lazily. They are numbered through all partitions.

        Compute both arrays in one `dask.compute`, so that they share the search.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.
        n_neighbors : int, default=None
            How many rows to find, if not the estimator's ``n_neighbors``.
        return_distance : bool, default=True

        Returns
        -------
        distances : Dask array of shape (n_queries, n_neighbors)
            Only if ``return_distance``.
        rows : Dask array of shape (n_queries, n_neighbors)
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_parameter(self, "n_neighbors", k)
        search = self._search(X, [Rule(int(k), ties="first")], for_votes=False)
        empties = [np.empty((0, k)), np.empty((0, k), np.int64)]
        distances, rows = search.arrays(partial(_as_arrays, int(k)), empties)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Find the nearest training rows as a graph, which is computed at once and in memory.

        Parameters
        ----------
        X, n_neighbors
            As in `kneighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or the distance.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
        """
        check_graph_mode(mode)
        graph = Graph.of_arrays(*dask.compute(*self.kneighbors(X, n_neighbors)))
        return as_sparse(graph, self.n_samples_fit_, mode)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score labelled rows at once, on the workers.

        Parameters
        ----------
        X, y, sample_weight
            Dask collections or arrays, as in `fit`.

        Returns
        -------
        float
            The accuracy of a classifier, or the R² of a regressor.
        """
        return float(self._score_rules(X, y, sample_weight, [k_nearest_rule(self)])[0])

    def validate(
        self,
        X: Any,
        y: Any,
        n_neighbors: Iterable[int] = range(1, 21),
        weights: Weights | Iterable[Weights] = None,
        sample_weight: Any = None,
    ) -> Validation:
        """`score` for every pair of a k and a weighting, from one search.

        Parameters
        ----------
        X, y : the validation set
            With ``X=None`` and the training set's y, the scores are leave-one-out.
        n_neighbors : iterable of int, default=range(1, 21)
        weights : a weighting or a list of them, default=None
            None is the estimator's own.
        sample_weight : the validation rows' weights in the score, default=None

        Returns
        -------
        Validation
            ``params`` and ``scores``, in rising order of k, and ``best_params`` for `set_params`.
        """
        present = k_nearest_rule(self)
        if isinstance(weights, str) or not isinstance(weights, Iterable):
            weights = [present.weights if weights is None else weights]
        ks: list[Any] = [n_neighbors] if isinstance(n_neighbors, Integral) else list(n_neighbors)
        weightings = list(weights)
        for name, values in (("n_neighbors", ks), ("weights", weightings)):
            if not values:
                raise ValueError(f"{name} is empty, so there is no candidate to score.")
            for value in values:
                check_parameter(self, name, value)
        rules = [
            present._replace(k=int(k), weights=weighting)
            for k in sorted(set(ks))
            for weighting in weightings
        ]
        params = [{"n_neighbors": rule.k, "weights": rule.weights} for rule in rules]
        return Validation(params, self._score_rules(X, y, sample_weight, rules))

    def _score_rules(self, X: Any, y: Any, sample_weight: Any, rules: list[Rule]) -> np.ndarray:
        if y is None:
            raise ValueError("A score needs y, the right answers.")
        search = self._search(X, rules)
        predict = partial(_predictions, search.model.classes, search.request)
        return score_rules(search, predict, y, sample_weight)

    def _search(self, X: Any, rules: Sequence[Rule], for_votes: bool = True) -> SearchGraph:
        model = self.model_
        if X is not None:
            model.schema.read(stand_in(X))
        n_candidates = model.n_eligible - (X is None)
        if (k := max(rule.k for rule in rules)) > n_candidates:
            raise ValueError(
                f"n_neighbors = {k}, but only {n_candidates} training rows can be a query's "
                "neighbours. Choose a smaller k."
            )
        return SearchGraph(model, X, Request(rules, for_votes, self._n_threads, model.classes))

    @property
    def _n_threads(self) -> int:
        """The threads of one task. Dask already runs a task on each core."""
        return max(self.n_jobs or 1, 1)

    @property
    def recall_(self) -> float:
        """The least of the shards' measured recalls; 1 if the search is exact."""
        return self.model_.recall

    @property
    def n_samples_fit_(self) -> int:
        """The number of training rows."""
        return sum(self.model_.lengths)

    @property
    def n_shards_(self) -> int:
        """The number of training partitions that have rows."""
        return len(self.model_.shards)

    @property
    def effective_metric_(self) -> str | Callable[..., float]:
        """The metric in use, such as ``"euclidean"`` for Minkowski's with p = 2."""
        return self.model_.metric.name

    @property
    def effective_metric_params_(self) -> dict[str, Any]:
        """The parameters of the metric in use."""
        return self.model_.metric.params


class KNeighborsClassifier(ClassifierMixin, ShardedLearner):
    """`nearkin.KNeighborsClassifier` for a training set that is spread over Dask's workers.

    The answers are the same as on one machine.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, metric, p, metric_params, ties, recall, device
    class_weight, costs
        As on `nearkin.KNeighborsClassifier`.
    n_jobs : int, default=None
        The threads of one task. None or a negative number means 1.

    Attributes
    ----------
    n_shards_ : int
        The number of training partitions that have rows.
    classes_, effective_metric_, n_features_in_, feature_names_in_, n_samples_fit_, recall_
        As on one machine.

    Examples
    --------
    >>> X = da.from_array([[0], [1], [8], [9]], chunks=2)
    >>> model = KNeighborsClassifier(2).fit(X, ["low", "low", "high", "high"])
    >>> model.predict([[7]]).compute().tolist()
    ['high']
    """

    __init__ = estimators.KNeighborsClassifier.__init__
    score = ShardedLearner.score

    def predict_proba(self, X: Any) -> da.Array | list[da.Array]:
        """Give each class's share of the vote, lazily.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.

        Returns
        -------
        Dask array of shape (n_queries, n_classes), or a list of them for several outputs
        """
        search = self._search(X, [k_nearest_rule(self)])
        empties = [np.empty((0, len(classes))) for classes in search.model.classes]
        tallies = search.arrays(partial(_first_tallies, search.request), empties)
        return tallies if search.model.is_2d else tallies[0]

    @property
    def classes_(self) -> Any:
        """The labels, in the order of `predict_proba`'s columns; a list for several outputs."""
        model = self.model_
        return model.classes if model.is_2d else model.classes[0]


class KNeighborsRegressor(RegressorMixin, ShardedLearner):
    """`nearkin.KNeighborsRegressor` for a training set that is spread over Dask's workers.

    The answers are the same as on one machine.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, metric, p, metric_params, ties, recall, device
        As on `nearkin.KNeighborsRegressor`.
    n_jobs : int, default=None
        The threads of one task. None or a negative number means 1.

    Examples
    --------
    >>> X = da.from_array([[0], [1], [8], [9]], chunks=2)
    >>> model = KNeighborsRegressor(2).fit(X, [10, 20, 80, 90])
    >>> model.predict([[7]]).compute().tolist()
    [85.0]
    """

    __init__ = estimators.KNeighborsRegressor.__init__
    score = ShardedLearner.score


def _predictions(classes: list[np.ndarray], request: Request, found: PartialTopK) -> np.ndarray:
    """Labels or means, of shape (n_rules, n_queries, n_outputs)."""
    winners, tallies = found.answer(request, "winners")
    if not classes:
        return tallies[0]
    return np.stack([labels[won] for labels, won in zip(classes, winners, strict=True)], axis=2)


def _first_predictions(
    classes: list[np.ndarray], request: Request, found: PartialTopK
) -> list[np.ndarray]:
    return [_predictions(classes, request, found)[0]]


def _first_tallies(request: Request, found: PartialTopK) -> list[np.ndarray]:
    return [tallies[0] for tallies in found.answer(request, "tallies").tallies]


def _as_arrays(k: int, found: PartialTopK) -> list[np.ndarray]:
    """The distances and row numbers, of which there are k for each query."""
    return [np.reshape(found.distances, (-1, k)), np.reshape(np.asarray(found.rows), (-1, k))]
