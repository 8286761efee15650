"""Predictions beside the rows that they are for."""

from typing import Any

import dask
import dask.array as da
import numpy as np

from nearkin.dask.graph import Graph
from nearkin.dask.partitions import partitions_of


def assign(frame: Any, /, **columns: da.Array) -> Any:
    """A lazy copy of a Dask data frame, with predictions for its rows as new columns.

    Each array is joined to the frame inside each partition. Dask's own ``frame.assign`` fails on
    an array after ``repartition``, ``merge``, ``sort_values`` and the like.

    Parameters
    ----------
    frame : Dask data frame
    **columns : Dask arrays of one dimension
        The predictions for the frame's rows, by the names of their new columns.

    Returns
    -------
    Dask data frame
    """
    import dask.dataframe as dd  # needs pandas, which arrays do without

    parts = partitions_of(frame).parts
    for name, column in columns.items():
        if not isinstance(column, da.Array) or column.numblocks != (len(parts),):
            raise ValueError(
                f"{name} must be a Dask array of one dimension, partitioned like the frame. "
                "Predict from this frame or some of its columns."
            )
    graph, names = Graph(), list(columns)
    blocks = [partitions_of(column).parts for column in columns.values()]
    joined = [graph.add("assign", _join, names, *each) for each in zip(parts, *blocks, strict=True)]
    with dask.config.set({"dataframe.convert-string": False}):  # or else any object becomes text
        return dd.from_delayed(
            graph.as_delayed(joined),
            meta=_join(names, frame._meta, *(column._meta for column in columns.values())),
            divisions=frame.divisions if frame.known_divisions else None,
            verify_meta=False,
        )


def _join(names: list[str], part: Any, *blocks: np.ndarray) -> Any:
    return part.assign(**dict(zip(names, blocks, strict=True)))
