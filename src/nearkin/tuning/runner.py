"""Running a plan over the splits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from sklearn.model_selection import LeaveOneOut
from sklearn.utils.parallel import Parallel, delayed

from nearkin.tuning.dataset import Dataset, Params
from nearkin.tuning.folds import score_fold
from nearkin.tuning.leave_one_out import Remainder, can_share, score_left_out
from nearkin.tuning.pipelines import is_pipeline
from nearkin.tuning.plan import Family, Plan, Stranger
from nearkin.tuning.scoreboard import Log, Part, Scoreboard
from nearkin.tuning.scorers import Scorer

Group = Family | Stranger
#: A group of candidates, the number of a split, and the split's training and test rows.
Task = tuple[Group, int, tuple[np.ndarray, np.ndarray]]


@dataclass
class Runner:
    data: Dataset
    scorers: list[Scorer]
    parts: Sequence[Part]
    board: Scoreboard
    n_jobs: int | None
    pre_dispatch: int | str
    #: The fewest rows that any split trains on; known after `run`.
    smallest_fold: int = 0

    def run(self, plan: Plan, cv: Any, split_params: Params, verbose: bool) -> None:
        board = self.board
        log = board.new_log()
        for candidate, error in plan.invalid.items():
            log.fail("fit", [candidate], error)
        board.add(log, slice(None))

        groups: list[Group] = [*plan.families, *plan.strangers]
        self.smallest_fold = self.data.n_rows - 1
        # Work on rows is spread over threads by the search itself, so only other people's
        # estimators are worth handing out.
        hand_out = effective_n_jobs(self.n_jobs) > 1 and (
            bool(plan.strangers) or any(is_pipeline(group.estimator) for group in groups)
        )
        threads = nullcontext() if self.n_jobs is None else parallel_config(n_jobs=self.n_jobs)
        with _progress(len(board.candidates), board.n_splits, verbose) as advance, threads:
            advance(len(plan.invalid) * board.n_splits)
            if type(cv) is LeaveOneOut and "train" not in self.parts and self.data.n_rows > 1:
                shared = [family for family in plan.families if can_share(family, self.scorers)]
                groups = [group for group in groups if not any(group is f for f in shared)]
                for family in shared:
                    self._leave_one_out(family, advance)
            if groups:
                tasks = self._tasks(groups, cv, split_params)
                done = self._hand_out(tasks, plan) if hand_out else map(self._do, tasks)
                self._enter(done, advance)

    def _leave_one_out(self, family: Family, advance: Callable[[int], None]) -> None:
        everyone = np.arange(self.data.n_rows)
        for search in family.searches:
            for step in score_left_out(search, self.data, self.scorers, self.board):
                if not isinstance(step, Remainder):
                    advance(step)
                    continue
                tasks = (
                    (step.family, row, (np.delete(everyone, row), everyone[row : row + 1]))
                    for row in step.rows
                )
                self._enter(map(self._do, tasks), advance)

    def _tasks(self, groups: list[Group], cv: Any, split_params: Params) -> Iterator[Task]:
        """Splits are drawn one at a time, as together they can outweigh the data."""
        n_seen, n_splits = 0, self.board.n_splits
        for n_seen, (train, test) in enumerate(
            cv.split(self.data.X, self.data.y, **split_params), 1
        ):
            if n_seen > n_splits:
                continue
            split = np.asarray(train), np.asarray(test)
            n_train = split[0].sum() if split[0].dtype == np.bool_ else len(split[0])
            self.smallest_fold = min(self.smallest_fold, int(n_train))
            yield from ((group, n_seen - 1, split) for group in groups)
        if n_seen != n_splits:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {n_splits} splits, got {n_seen}."
            )

    def _do(self, task: Task) -> tuple[int, int, Log]:
        return _do(task, self.data, self.scorers, self.parts, self.board.new_log())

    def _hand_out(self, tasks: Iterable[Task], plan: Plan) -> Iterator[tuple[int, int, Log]]:
        # Starting processes takes seconds, which is longer than most shared searches.
        prefer = None if plan.strangers else "threads"
        parallel = Parallel(
            self.n_jobs, prefer=prefer, pre_dispatch=self.pre_dispatch, return_as="generator"
        )
        return parallel(
            delayed(_do)(task, self.data, self.scorers, self.parts, self.board.new_log())
            for task in tasks
        )

    def _enter(self, done: Iterable[tuple[int, int, Log]], advance: Callable[[int], None]) -> None:
        for split, n_candidates, log in done:
            self.board.add(log, slice(split, split + 1))
            advance(n_candidates)


def _do(
    task: Task, data: Dataset, scorers: list[Scorer], parts: Sequence[Part], log: Log
) -> tuple[int, int, Log]:
    group, number, split = task
    return number, len(group.candidates), score_fold(group, data, split, scorers, parts, log)


@contextmanager
def _progress(n_candidates: int, n_splits: int, shown: bool) -> Iterator[Callable[[int], None]]:
    if not shown:
        yield lambda n_scores: None
        return
    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        title = f"{n_candidates:,} candidates x {n_splits:,} splits"
        bar = progress.add_task(title, total=n_candidates * n_splits)
        yield lambda n_scores: progress.advance(bar, n_scores)
