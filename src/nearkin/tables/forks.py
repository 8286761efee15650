"""Refusing to use Polars in a forked process, where it would hang."""

import os
import threading
from functools import cache

import polars as pl

from nearkin.language import tr

_FIRST_PROCESS = os.getpid()
#: Polars answers the trial in milliseconds if it answers at all, even on a busy machine.
_TRIAL_SECONDS = 3.0


class ForkError(RuntimeError):
    """This process was forked from one that had used Polars, whose threads do not survive that."""


def is_forked() -> bool:
    return os.getpid() != _FIRST_PROCESS


def check_polars_runs() -> None:
    if is_forked() and not _polars_runs(os.getpid()):
        raise ForkError(
            tr(
                "Polars, which reads the table, does not work in a forked process. Start processes "
                "with multiprocessing.get_context('spawn'), or use joblib or threads."
            )
        )


@cache
def _polars_runs(process: int) -> bool:
    """Polars works after a fork if the parent had not used it yet, which only a trial can tell."""

    def trial() -> None:
        pl.DataFrame({"a": ["x", "y"], "b": [1, 2]})[[1, 0]].group_by("a").sum()

    thread = threading.Thread(target=trial, daemon=True)
    thread.start()
    thread.join(_TRIAL_SECONDS)
    return not thread.is_alive()
