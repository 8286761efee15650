"""scikit-learn's neighbour estimators: validation and delegation, with no algorithms.

Each is a ``shell`` around one `Model`, which ``fitting`` makes. ``base`` asks it for neighbours, by
number or by radius, and ``learner`` for their vote. The public classes do little more than declare
their parameters, which `nearkin.core.parameters` checks.
"""

from nearkin.estimators.base import as_sparse, check_graph_mode
from nearkin.estimators.fitting import check_costs, check_has_y, costs_of, read_rows, take_rows
from nearkin.estimators.graphs import (
    KNeighborsTransformer,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from nearkin.estimators.imputer import KNNImputer
from nearkin.estimators.kneighbors import KNeighborsClassifier, KNeighborsRegressor, k_nearest_rule
from nearkin.estimators.learner import Learner
from nearkin.estimators.outlier_factor import LocalOutlierFactor
from nearkin.estimators.radius import RadiusNeighborsClassifier, RadiusNeighborsRegressor
from nearkin.estimators.shell import Shell
from nearkin.estimators.trees import BallTree, KDTree
from nearkin.estimators.unsupervised import NearestNeighbors
from nearkin.metrics import VALID_METRICS, VALID_METRICS_SPARSE
