"""The progress of long fits and searches.

The batch loop says how many queries there are, and the indexes count them as they are answered.
The batches stay as they are, so watching a search changes neither its plan nor its answers.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from nearkin.language import tr

if TYPE_CHECKING:
    from rich.console import Console

Result = TypeVar("Result")
#: Called with a stage's name, its steps done, and its steps in all or 0 if they are not known.
Progress = Callable[[str, int, int], object]
#: Called with the queries answered so far, and the queries in all.
Report = Callable[[int, int], object]

_report: ContextVar[Report | None] = ContextVar("report", default=None)
_count: ContextVar[Callable[[int], None] | None] = ContextVar("count", default=None)


@contextmanager
def show_progress(report: Report | None = None) -> Iterator[None]:
    """Show a bar for the searches inside the block, and remove it afterwards.

    A call that searches several times, such as `condense`, starts the bar again for each search.

    Parameters
    ----------
    report : callable, optional
        Called in place of drawing the bar, as ``report(done, total)`` with numbers of queries. The
        calls come one at a time, from any of the search's threads.

    Examples
    --------
    >>> from nearkin import NearestNeighbors
    >>> with show_progress(lambda done, total: print(done, "of", total)):
    ...     rows = NearestNeighbors(n_neighbors=1).fit([[0], [3], [7]]).kneighbors()
    0 of 3
    3 of 3
    """
    if report is None:
        with progress_bar() as draw, show_progress(partial(draw, tr("Searching"))):
            yield
        return
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def no_progress(*_: object) -> None:
    """The `Progress` that shows nothing."""


@contextmanager
def progress_bar(
    console: "Console | None" = None, hidden: bool = False, stays: bool = False
) -> Iterator[Progress]:
    """Show the current stage as a bar on a terminal or in a notebook, and remove it afterwards.

    A bar that ``stays`` is not removed, and its last state is also written to a file or a pipe.
    """
    from rich import progress
    from rich.console import Console

    console = console or Console(stderr=True)
    if hidden or not (stays or console.is_terminal or console.is_jupyter):
        yield no_progress
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed}/{task.total}"),
        progress.TimeElapsedColumn(),
        console=console,
        transient=not stays,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:

        def draw(stage: str, done: int, total: int) -> None:
            if not bar.tasks or bar.tasks[0].description != stage or done < bar.tasks[0].completed:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=total or None)
            bar.update(bar.task_ids[0], completed=done, total=total or None)

        yield draw


def metered(search: Callable[..., Result], n_queries: int) -> Callable[..., Result]:
    """``search``, to be called on batches of these queries; unchanged if nobody is watching."""
    report = _report.get()
    return search if report is None else _Meter(search, n_queries, report)


@contextmanager
def uncounted() -> Iterator[None]:
    """For the searches that an index makes for its own ends."""
    token = _count.set(None)
    try:
        yield
    finally:
        _count.reset(token)


def count_answered(n_queries: int) -> None:
    """For an index to call as it goes. One that does not is counted when its batch ends."""
    if (count := _count.get()) is not None:
        count(n_queries)


class _Meter:
    def __init__(self, search: Callable[..., Any], total: int, report: Report) -> None:
        self._search, self._total, self._report = search, total, report
        self._done = self._end_of_batch = 0
        self._lock = threading.Lock()
        report(0, total)

    def __call__(self, points: Any, *arguments: Any) -> Any:
        self._end_of_batch += points.shape[0]
        token = _count.set(self._add)
        try:
            result = self._search(points, *arguments)
        finally:
            _count.reset(token)
        self._add(points.shape[0])
        return result

    def _add(self, n_queries: int) -> None:
        with self._lock:
            # A model in several parts answers each query more than once.
            done = min(self._done + n_queries, self._end_of_batch)
            if done > self._done:
                self._done = done
                self._report(done, self._total)
