"""The distances: their names, their parameters, and what each column adds to them."""

from nearkin.metrics.functions import BlockFunction, Matrix
from nearkin.metrics.metric import Metric
from nearkin.metrics.shares import distance_shares, ignores_zero_columns
from nearkin.metrics.table import VALID_METRICS, VALID_METRICS_SPARSE, resolve_metric
