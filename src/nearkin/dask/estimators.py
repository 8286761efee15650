"""The learners: the one-machine estimators' parameters and checks, over shards."""

from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NoReturn, Self

import dask
import dask.array as da
import numpy as np

from nearkin import estimators
from nearkin.dask.counting import Count, list_neighbours
from nearkin.dask.fitting import TrainingSet, fit_shards
from nearkin.dask.partitions import stand_in
from nearkin.dask.queries import Search
from nearkin.dask.scores import ACCURACY, R2, Scorer, Validation, score_rules
from nearkin.dask.slates import Request
from nearkin.estimators.base import as_graph, check_graph_mode
from nearkin.estimators.kneighbors import KNeighborsLearner
from nearkin.estimators.parameters import check_parameter
from nearkin.search import resolve_metric
from nearkin.search.neighborhoods import NeighborLists
from nearkin.voting import Rule, Weights


def _refuse(model: object) -> NoReturn:
    raise AttributeError("This needs a one-machine estimator: a Dask model's rows are on workers.")


_ON_ONE_MACHINE: Any = property(_refuse)


class ShardedLearner(KNeighborsLearner):
    _one_machine: type[KNeighborsLearner]
    _scorer: Scorer
    _training: TrainingSet

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build a shard of each partition, on the workers, and wait until all stand.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_samples, n_features)
        y : Dask collection or array-like of shape (n_samples,) or (n_samples, n_outputs)
            Paired with X by position.
        sample_weight : Dask collection or array-like of shape (n_samples,), default=None
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if self.metric == "precomputed":
            raise ValueError("metric='precomputed' cannot be sharded: pass the rows themselves.")
        self.__dict__.pop("_training", None)
        self._start_fit(stand_in(X))
        metric = resolve_metric(self.metric, self.p, self.metric_params, self.n_features_in_)
        training = fit_shards(self._blank(), X, y, sample_weight)

        self.effective_metric_, self.effective_metric_params_ = metric.name, metric.params
        self.n_samples_fit_, self.n_shards_ = sum(training.lengths), len(training.shards)
        self.outputs_2d_ = training.outputs_2d
        if training.classes:
            self.classes_: Any = training.classes if training.outputs_2d else training.classes[0]
        self._training = training
        return self

    def predict(self, X: Any) -> Any:
        """A lazy array of predictions, partitioned like X. None predicts each training row."""
        search, count = self._plan_vote(X, [self.voting_rule()])
        dtype = np.result_type(*count.classes) if count.classes else np.float64
        empty = np.empty((0, self._training.n_outputs), dtype)
        (predictions,) = search.arrays(count.first_predictions, [empty])
        return predictions if self.outputs_2d_ else predictions[:, 0]

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Lazy arrays of distances and row numbers, each of shape (n_queries, n_neighbors).

        Rows are numbered through all partitions. Compute both arrays in one `dask.compute`, so
        that they share the search.
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_parameter(self, "n_neighbors", k)
        search = self._search(X, [Rule(int(k))], with_ballots=False)
        empties = [np.empty((0, k)), np.empty((0, k), np.int64)]
        distances, rows = search.arrays(partial(list_neighbours, int(k)), empties)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix. It is computed at once, and must fit in memory."""
        check_graph_mode(mode)
        distances, rows = dask.compute(*self.kneighbors(X, n_neighbors))
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return as_graph(
            NeighborLists(distances.ravel(), rows.ravel(), starts), self.n_samples_fit_, mode
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classifier and R² for a regressor, computed at once on the workers."""
        return float(self._score_rules(X, y, sample_weight, [self.voting_rule()])[0])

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
        own = self.voting_rule().weights
        if isinstance(weights, str) or not isinstance(weights, Iterable):
            weights = [own if weights is None else weights]
        ks: list[Any] = [n_neighbors] if isinstance(n_neighbors, Integral) else list(n_neighbors)
        weightings = list(weights)
        for name, values in (("n_neighbors", ks), ("weights", weightings)):
            if not values:
                raise ValueError(f"{name} is empty, so there is no candidate to score.")
            for value in values:
                check_parameter(self, name, value)
        rules = [Rule(int(k), weighting) for k in sorted(set(ks)) for weighting in weightings]
        params = [{"n_neighbors": rule.k, "weights": rule.weights} for rule in rules]
        return Validation(params, self._score_rules(X, y, sample_weight, rules))

    def _score_rules(self, X: Any, y: Any, sample_weight: Any, rules: list[Rule]) -> np.ndarray:
        if y is None:
            raise ValueError("A score needs y, the right answers.")
        search, count = self._plan_vote(X, rules)
        return score_rules(search, count.predictions, self._scorer, y, sample_weight)

    def _plan_vote(self, X: Any, rules: Sequence[Rule]) -> tuple[Search, Count]:
        search = self._search(X, rules, with_ballots=True)
        training = self._training
        return search, Count(rules, self.ties, training.classes, training.unit, self._n_threads())

    def _search(self, X: Any, rules: Sequence[Rule], with_ballots: bool) -> Search:
        self.check_queries(stand_in(X))
        n_candidates = self._training.n_eligible - (X is None)
        if (k := max(rule.k for rule in rules)) > n_candidates:
            raise ValueError(
                f"n_neighbors = {k}, but only {n_candidates} training rows can be a query's "
                "neighbours. Choose a smaller k."
            )
        # Not n_candidates: a query that is a row of weight 0 leaves no other row out.
        n_places = min(max(rule.n_places for rule in rules), self._training.n_eligible)
        with_ties = with_ballots and self.ties == "share"
        request = Request(n_places, with_ties, with_ballots, self._n_threads())
        return Search(self._training, self._blank(), X, request)

    def _n_threads(self) -> int:
        """The threads of one task. Dask already runs a task on each core."""
        return max(self.n_jobs or 1, 1)

    def _blank(self) -> KNeighborsLearner:
        """A one-machine estimator for the workers, with the parameters and columns but no rows."""
        blank = self._one_machine()
        blank.__dict__.update(self.__dict__, n_jobs=self._n_threads())
        blank.__dict__.pop("_training", None)
        return blank

    def __sklearn_is_fitted__(self) -> bool:
        return "_training" in self.__dict__

    searcher_ = ballots_ = targets_ = algorithm_ = explain = partial_fit = _ON_ONE_MACHINE


class KNeighborsClassifier(ShardedLearner, estimators.KNeighborsClassifier):
    """`nearkin.KNeighborsClassifier` for a training set that is spread over Dask's workers.

    The parameters and the answers are the same. Only ``n_jobs`` differs: it is the threads of one
    task, and None or a negative number means 1.

    Attributes
    ----------
    n_shards_ : int
        The number of training partitions that have rows.
    classes_, effective_metric_, n_features_in_, feature_names_in_, n_samples_fit_
        As on one machine.
    """

    _one_machine = estimators.KNeighborsClassifier
    _scorer = ACCURACY

    def predict_proba(self, X: Any) -> da.Array | list[da.Array]:
        """A lazy array of shape (n_queries, n_classes); a list of them for several outputs."""
        search, count = self._plan_vote(X, [self.voting_rule()])
        empties = [np.empty((0, len(classes))) for classes in count.classes]
        tallies = search.arrays(count.first_tallies, empties)
        return tallies if self.outputs_2d_ else tallies[0]


class KNeighborsRegressor(ShardedLearner, estimators.KNeighborsRegressor):
    """`nearkin.KNeighborsRegressor` for a training set that is spread over Dask's workers.

    See `nearkin.dask.KNeighborsClassifier`.
    """

    _one_machine = estimators.KNeighborsRegressor
    _scorer = R2
