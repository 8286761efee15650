"""Collecting scores, times and failures, and laying them out as ``cv_results_``."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import FitFailedWarning

from nearkin.tuning.dataset import Params
from nearkin.warn import warn

Stage = Literal["fit", "score"]
Part = Literal["test", "train"]
Candidates = Sequence[int] | np.ndarray

#: Enough to show the usual causes of failure without flooding the screen.
_CAUSES_SHOWN = 5


@dataclass
class Attempt:
    succeeded: bool = False


@dataclass
class Log:
    """What became of some candidates on one split, or on all at once. It can be pickled."""

    raises: bool
    error_score: float
    scores: list[tuple[Part, str, Candidates, Any]] = field(default_factory=list)
    failures: list[tuple[Stage, Sequence[int], str, int | None]] = field(default_factory=list)
    seconds: list[tuple[Stage, Sequence[int], float]] = field(default_factory=list)

    def write(self, part: Part, name: str, candidates: Candidates, scores: Any) -> None:
        if len(candidates):
            self.scores.append((part, name, candidates, scores))

    def fail(
        self, stage: Stage, candidates: Sequence[int], error: Exception, n_splits: int | None = None
    ) -> None:
        """Record a failure on ``n_splits`` of the log's splits; by default on all."""
        if self.raises:
            raise error
        self.failures.append((stage, candidates, f"{type(error).__name__}: {error}", n_splits))

    @contextmanager
    def attempt(self, stage: Stage, candidates: Sequence[int]) -> Iterator[Attempt]:
        """Time some work, and record an error in it as these candidates' failure."""
        attempt = Attempt()
        with self.timing(stage, candidates):
            try:
                yield attempt
                attempt.succeeded = True
            except Exception as error:
                self.fail(stage, candidates, error)

    @contextmanager
    def timing(self, stage: Stage, candidates: Sequence[int]) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds.append((stage, candidates, perf_counter() - start))


class Scoreboard:
    """A score for each candidate and split. One that is never written is ``error_score``."""

    def __init__(self, candidates: list[Params], n_splits: int, error_score: float | str) -> None:
        self.candidates, self.n_splits = candidates, n_splits
        self.raises = error_score == "raise"
        self.error_score = np.nan if self.raises else float(error_score)
        self.scores: dict[tuple[Part, str], np.ndarray] = {}
        self.failed = np.zeros(len(candidates), np.bool_)
        self.causes: dict[Stage, Counter[str]] = {"fit": Counter(), "score": Counter()}
        # Sums and sums of squares: with a split per row, tables of times would be large.
        self._seconds = {stage: np.zeros((2, len(candidates))) for stage in self.causes}

    def new_log(self) -> Log:
        return Log(self.raises, self.error_score)

    @property
    def names(self) -> list[str]:
        return [name for part, name in self.scores if part == "test"]

    def table(self, part: Part, name: str) -> np.ndarray:
        if (part, name) not in self.scores:
            shape = len(self.candidates), self.n_splits
            self.scores[part, name] = np.full(shape, self.error_score)
        return self.scores[part, name]

    def write(
        self, part: Part, name: str, candidates: Candidates, splits: np.ndarray, scores: np.ndarray
    ) -> None:
        """Enter scores of shape (n_candidates, n_splits)."""
        for candidate, row in zip(candidates, scores, strict=True):
            self.table(part, name)[candidate, splits] = row

    def add(self, log: Log, split: int | None = None) -> None:
        """Enter the log of one split, or one of failures and times that covers them all."""
        n_splits = self.n_splits if split is None else 1
        for part, name, candidates, scores in log.scores:
            self.table(part, name)[candidates, split] = scores
        for stage, candidates, cause, n_failed in log.failures:
            self.failed[candidates] = True
            self.causes[stage][cause] += len(candidates) * (n_failed or n_splits)
        seconds = {stage: np.zeros(len(self.candidates)) for stage in self._seconds}
        for stage, candidates, shared in log.seconds:
            seconds[stage][candidates] += shared / len(candidates)
        for stage, each in seconds.items():
            self._seconds[stage] += each, each**2 / n_splits

    def report_failures(self) -> None:
        n_fits = len(self.candidates) * self.n_splits
        if self.causes["fit"].total() >= n_fits:
            raise ValueError(f"All the {n_fits} fits failed.\n{self.list_causes('fit')}")
        outcome = (
            f"Those scores are set to {self.error_score}; error_score='raise' stops at the first."
        )
        if n_failed := self.causes["fit"].total():
            summary = f"{n_failed} fits failed out of a total of {n_fits}. {outcome}"
            warn(f"{summary}\n{self.list_causes('fit')}", FitFailedWarning)
        if n_failed := self.causes["score"].total():
            summary = f"Scoring failed {n_failed} times. {outcome}"
            warn(f"{summary}\n{self.list_causes('score')}")

    def list_causes(self, *stages: Stage) -> str:
        causes = sum((self.causes[stage] for stage in stages), Counter[str]())
        lines = [f"  {count} x {cause}" for cause, count in causes.most_common(_CAUSES_SHOWN)]
        if len(causes) > _CAUSES_SHOWN:
            lines.append(f"  and {len(causes) - _CAUSES_SHOWN} more")
        return "\n".join(lines)

    def results(self, names: Sequence[str], parts: Sequence[Part]) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for stage, moments in self._seconds.items():
            mean, mean_square = moments / self.n_splits
            results[f"mean_{stage}_time"] = mean
            results[f"std_{stage}_time"] = np.sqrt(np.maximum(mean_square - mean**2, 0))
        results |= _parameter_columns(self.candidates)
        results["params"] = self.candidates
        for name in names:
            for part in parts:
                results |= _score_columns(self.table(part, name), part, name)
        return results


def _score_columns(table: np.ndarray, part: Part, name: str) -> dict[str, np.ndarray]:
    key = f"{part}_{name}"
    columns = {f"split{split}_{key}": column for split, column in enumerate(table.T)}
    means = columns[f"mean_{key}"] = table.mean(axis=1)
    with np.errstate(invalid="ignore"):
        columns[f"std_{key}"] = np.array([row.std() for row in table])  # no second table
    if n_odd := np.count_nonzero(~np.isfinite(means)):
        warn(
            f"One or more of the {part} scores are non-finite: mean_{key} is NaN or infinite for "
            f"{n_odd} of the {len(means)} candidates."
        )
    if part == "test":
        # NaN sorts last, and so ranks below every number.
        columns[f"rank_{key}"] = np.searchsorted(np.sort(-means), -means).astype(np.int32) + 1
    return columns


def _parameter_columns(candidates: list[Params]) -> dict[str, np.ma.MaskedArray]:
    """A column per parameter, masked for the candidates that do not set it."""
    columns = {}
    for name in dict.fromkeys(name for params in candidates for name in params):
        given = {i: params[name] for i, params in enumerate(candidates) if name in params}
        numeric = all(isinstance(v, int | float | np.number | np.bool_) for v in given.values())
        dtype = np.array(list(given.values())).dtype if numeric else object
        values, unset = np.zeros(len(candidates), dtype), np.ones(len(candidates), np.bool_)
        for i, value in given.items():
            values[i], unset[i] = value, False
        columns[f"param_{name}"] = np.ma.MaskedArray(values, unset)
    return columns
