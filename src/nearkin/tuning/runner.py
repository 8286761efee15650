"""Running a plan over the splits."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config
from sklearn.model_selection import LeaveOneOut
from sklearn.utils.parallel import Parallel, delayed

from nearkin.progress import Progress
from nearkin.tuning.dataset import Dataset, Params
from nearkin.tuning.folds import Split, score_fold
from nearkin.tuning.leave_one_out import can_share, score_left_out
from nearkin.tuning.pipelines import is_pipeline
from nearkin.tuning.plan import CandidateGroup, OtherEstimator, Plan, SharedSearch, Work
from nearkin.tuning.scoreboard import Log, Part, Scoreboard
from nearkin.tuning.scorers import Scorer

#: Some candidates, the number of a split, and the split.
Task = tuple[Work, int, Split]


@dataclass
class Runner:
    data: Dataset
    scorers: list[Scorer]
    parts: Sequence[Part]
    board: Scoreboard
    n_jobs: int | None
    pre_dispatch: int | str
    progress: Progress
    n_done: int = 0  # pairs of a candidate and a split

    def advance(self, n_more: int) -> None:
        n_candidates, n_splits = len(self.board.candidates), self.board.n_splits
        self.n_done += n_more
        title = f"{n_candidates:,} candidates x {n_splits:,} splits"
        self.progress(title, self.n_done, n_candidates * n_splits)

    def run(self, plan: Plan, cv: Any, split_params: Params) -> None:
        log = self.board.new_log()
        for candidate, error in plan.invalid.items():
            log.fail("fit", [candidate], error)
        self.board.add(log)
        self.advance(len(plan.invalid) * self.board.n_splits)

        #: The fewest rows that any split trains on.
        self.smallest_fold = self.data.n_rows - 1
        by_row = type(cv) is LeaveOneOut and "train" not in self.parts and self.data.n_rows > 1
        works: list[Work] = [*plan.others]
        for group in plan.groups:
            if by_row and can_share(group, self.scorers):
                for search in group.searches:
                    self._leave_one_out(search)
            else:
                works.append(group)
        if works:
            self._cross_validate(works, self._draw(cv, split_params))

    def _leave_one_out(self, search: SharedSearch) -> None:
        with self._threads():
            left = score_left_out(search, self.data, self.scorers, self.board, self.advance)
        everyone = np.arange(self.data.n_rows)
        self._do(
            (CandidateGroup(some.model, [some]), row, (np.delete(everyone, row), everyone[[row]]))
            for some, rows in left
            for row in rows
        )

    def _draw(self, cv: Any, split_params: Params) -> Iterator[Split]:
        """The splits, one at a time, as together they can outweigh the data."""
        n_seen, n_splits = 0, self.board.n_splits
        for train, test in cv.split(self.data.X, self.data.y, **split_params):
            train, test = np.asarray(train), np.asarray(test)
            n_train = int(train.sum()) if train.dtype == np.bool_ else len(train)
            self.smallest_fold = min(self.smallest_fold, n_train)
            if (n_seen := n_seen + 1) <= n_splits:
                yield train, test
        if n_seen != n_splits:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {n_splits} splits, got {n_seen}."
            )

    def _cross_validate(self, works: list[Work], splits: Iterator[Split]) -> None:
        """A search spreads itself over threads, so only others' estimators are handed out."""
        tasks = ((work, number, split) for number, split in enumerate(splits) for work in works)
        n_workers, n_tasks = effective_n_jobs(self.n_jobs), len(works) * self.board.n_splits
        if n_workers > 1 and any(isinstance(work, OtherEstimator) for work in works):
            self._hand_out(tasks, prefer=None)
        elif 1 < n_workers <= n_tasks and is_pipeline(works[0].estimator):
            self._hand_out(tasks, prefer="threads")  # starting processes outlasts most searches
        else:
            self._do(tasks)

    def _do(self, tasks: Iterable[Task]) -> None:
        with self._threads():
            for work, number, split in tasks:
                log = self.board.new_log()
                for n_done in score_fold(work, self.data, split, self.scorers, self.parts, log):
                    self.advance(n_done)
                self.board.add(log, number)

    def _hand_out(self, tasks: Iterable[Task], prefer: str | None) -> None:
        parallel = Parallel(
            self.n_jobs, prefer=prefer, pre_dispatch=self.pre_dispatch, return_as="generator"
        )
        calls = (
            delayed(_do_elsewhere)(task, self.data, self.scorers, self.parts, self.board.new_log())
            for task in tasks
        )
        for log, number, n_done in parallel(calls):
            self.board.add(log, number)
            self.advance(n_done)

    def _threads(self) -> AbstractContextManager[Any]:
        """Make ``n_jobs`` the default of the estimators within."""
        if self.n_jobs is None:
            return nullcontext()
        return parallel_config("threading", n_jobs=effective_n_jobs(self.n_jobs))


def _do_elsewhere(
    task: Task, data: Dataset, scorers: list[Scorer], parts: Sequence[Part], log: Log
) -> tuple[Log, int, int]:
    work, number, split = task
    return log, number, sum(score_fold(work, data, split, scorers, parts, log))
