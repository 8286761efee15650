import dask
import dask.array as da
import numpy as np

import nearkin
import nearkin.dask


def chunked(array, lengths):
    array = np.asarray(array)
    return da.from_array(array, chunks=(tuple(lengths), *array.shape[1:]))


def fit_both(kind, X, y, lengths, sample_weight=None, **params):
    """A model over shards of these lengths, and the one-machine model."""
    name = f"KNeighbors{kind}"
    weights = None if sample_weight is None else chunked(sample_weight, lengths)
    sharded = getattr(nearkin.dask, name)(**params)
    sharded.fit(chunked(X, lengths), chunked(y, lengths), weights)
    return sharded, getattr(nearkin, name)(**params).fit(X, y, sample_weight)


def assert_same_answers(sharded, single, queries, lengths=None):
    lazy_queries = None if queries is None else chunked(queries, lengths or [len(queries)])
    methods = [m for m in ("predict", "predict_proba", "kneighbors") if hasattr(single, m)]
    answers = dask.compute(*(getattr(sharded, method)(lazy_queries) for method in methods))
    for method, answer in zip(methods, answers, strict=True):
        expected = getattr(single, method)(queries)
        if isinstance(expected, np.ndarray):
            answer, expected = [answer], [expected]
        for got, wanted in zip(answer, expected, strict=True):
            np.testing.assert_array_equal(got, wanted, err_msg=method, strict=True)
