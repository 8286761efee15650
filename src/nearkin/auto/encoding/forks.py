"""Polars' threads do not survive a fork, and a child that needs them would wait for ever."""

import os
import threading
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

_FIRST_PROCESS = os.getpid()
_PATIENCE = 3.0  # seconds


class ForkError(RuntimeError):
    """This process was forked from one that had used Polars."""


def check_polars_runs(X: Any = None, training: pl.DataFrame | None = None) -> None:
    """Raise where Polars would hang. Complete numbers for a model of such need no threads."""
    if os.getpid() == _FIRST_PROCESS or (training is not None and _are_plain(X, training)):
        return
    if not _polars_runs(os.getpid()):
        raise ForkError(
            "Polars, which reads the table, does not work in a forked process. Start processes "
            "with multiprocessing.get_context('spawn'), or use joblib or threads."
        )


def _are_plain(X: Any, training: pl.DataFrame) -> bool:
    if not (isinstance(X, np.ndarray | list) or nw.dependencies.is_pandas_dataframe(X)):
        return False
    if np.ma.is_masked(X) or (values := np.asarray(X)).dtype.kind not in "iuf":
        return False
    is_complete = all(c.dtype.is_numeric() and not c.has_nulls() for c in training.get_columns())
    return is_complete and bool(np.isfinite(values).all())


@cache
def _polars_runs(process: int) -> bool:
    """It does if the parent had not used it yet, which only a trial can tell."""

    def trial() -> None:
        pl.DataFrame({"a": ["x", "y"], "b": [1, 2]})[[1, 0]].group_by("a").sum()

    thread = threading.Thread(target=trial, daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    return not thread.is_alive()
