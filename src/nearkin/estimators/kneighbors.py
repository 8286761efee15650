"""The k-nearest-neighbour classifier and regressor."""

from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any

from nearkin.core import Rule
from nearkin.core.parameters import check_parameters
from nearkin.estimators.base import KNeighborsMixin
from nearkin.estimators.fitting import costs_of
from nearkin.estimators.learner import Classifier, Regressor


def k_nearest_rule(estimator: Any) -> Rule:
    check_parameters(estimator, "n_neighbors", "weights", "ties")
    return Rule(
        int(estimator.n_neighbors), estimator.weights, estimator.ties, inf, costs_of(estimator)
    )


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(Classifier, KNeighborsMixin):
    """Classify by the vote of the k nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of places in the vote. Like ``weights`` and ``ties``, it can be changed on a
        fitted model.
    weights : str or callable, default="uniform"
        The weight of each place at distance d: "uniform" 1, "distance" 1/d, "triangular" 1 - u,
        "gaussian" exp(-u^2 / 2), "shepard" (1 - u) / (u + 0.05) or "shepard2" its square, where u
        is d over the distance at place k + 1. A callable maps (n_queries, k) distances to weights
        of the same shape.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree", "ivf"}, default="auto"
        How to search. Without ``recall``, it never changes an answer.
    leaf_size : int, default=30
        A tree's leaves hold up to twice this many rows, as in scikit-learn.
    p : float, default=2
        The power of the Minkowski metric: any number above 0, or infinity.
    metric : str or callable, default="minkowski"
        A name in `VALID_METRICS`, or a function of two rows, which runs at native speed if Numba
        compiles it. With ``"precomputed"``, X holds distances from the training rows.
    metric_params : dict, default=None
        For example ``{"w": column_weights}`` for the Minkowski metric.
    n_jobs : int, default=None
        The number of threads. None uses the cores that the process may use.
    ties : {"share", "first"}, default="share"
        Under ``"share"``, rows tied for the last places split them, and a level vote goes to the
        class whose rows are nearest, so row order does not matter. Under ``"first"``, the lower
        row number and then the first class win, as in the textbook.
    class_weight : dict, list of dicts or "balanced", default=None
        Multiplies the votes of each class's rows.
    costs : dict or array-like of shape (n_classes, n_classes), default=None
        ``{label: the cost of missing it}``, where other labels cost 1; or a matrix by true and
        predicted class, in the order of ``classes_``. `predict` then gives the class of least
        expected cost, and `predict_proba` is unchanged. It can be changed on a fitted model.
    device : str, default="cpu"
        "cuda" or "cuda:N" searches on a GPU through PyTorch (Euclidean and cosine, dense rows);
        "torch:cpu" runs that same code on PyTorch's CPU device. It never changes an answer.
    recall : float, default=None
        A share such as 0.98 allows an approximate search, which finds that share of the true
        neighbours. Their distances are still exact. None searches exactly.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them for several outputs
    algorithm_ : str
        The algorithm in use.
    recall_ : float
        The share of the true neighbours that was found for a sample; 1 if the search is exact.
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> model = KNeighborsClassifier(n_neighbors=3).fit([[1], [3], [4]], ["red", "blue", "blue"])
    >>> model.predict([[0]]).tolist()
    ['blue']
    >>> model.set_params(weights="distance").predict([[0]]).tolist()
    ['red']
    """

    n_neighbors: int = 5
    _: KW_ONLY
    ties: str = "share"
    class_weight: Any = None
    costs: Any = None

    _rule = k_nearest_rule


@dataclass(eq=False, repr=False)
class KNeighborsRegressor(Regressor, KNeighborsMixin):
    """Predict the vote-weighted mean of the k nearest training rows' targets.

    Parameters
    ----------
    n_neighbors, weights, ties, recall, device
        As on `KNeighborsClassifier`.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As on `KNeighborsClassifier`.

    Examples
    --------
    >>> KNeighborsRegressor(n_neighbors=2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    n_neighbors: int = 5
    _: KW_ONLY
    ties: str = "share"

    _rule = k_nearest_rule
