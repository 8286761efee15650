"""The k-nearest-neighbour learners over Dask collections, with the one-machine answers.

``fit`` turns each partition into a *shard*: a model of its rows (``shards``), which stays on the
worker that built it (``placement``). Queries are cut into blocks, and each block visits every
shard. A shard answers with a partial top-k. These merge in a tree (``queries``), and the last one
is counted by the same vote as on one machine.

All of it is a plain task graph, so Dask rebuilds whatever a lost worker held.

`predict` and `predict_proba` serve the opposite case: a small model and a huge collection.
`assign` puts either kind of prediction beside its rows.
"""

try:
    import dask.array
    import distributed
except ImportError as error:
    raise ImportError(
        "nearkin.dask needs Dask, which comes with nearkin's 'dask' extra. In nearkin's folder, "
        'run: pip install ".[dask]"'
    ) from error

from nearkin.dask.broadcast import predict, predict_proba
from nearkin.dask.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.dask.frames import assign
from nearkin.dask.scores import Validation

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "Validation",
    "assign",
    "predict",
    "predict_proba",
]
