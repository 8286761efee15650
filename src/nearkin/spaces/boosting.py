"""Training a booster for each split, all in step, while the left-out rows' error falls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.kernels import boosting
from nearkin.kernels.booster import DEPTH, MOST_MARGINS, Trees
from nearkin.spaces.binning import bin_rows
from nearkin.tabular import Booster
from nearkin.threads import count_threads, run_all
from nearkin.training import Problem, mix

#: The budget of trees lies between these, by the time that the table takes.
_MOST_TREES, _FEWEST_TREES = 1000, 200
#: Trees start shallow and slow, because a noisy table stops early and a clean one goes on to the
#: end. A level is added after each such part of the trees, and the rate rises evenly.
_FIRST_DEPTH, _PART_PER_LEVEL = 3, 0.06
#: The learning rates of the first tree and of the last, with the largest budget.
_FIRST_RATE, _LAST_RATE = 0.056, 0.216
#: Trees times margins, which bounds the size of the model.
_MOST_LEAF_SETS = 8000
#: A level chooses among half the features, within these limits.
_FEWEST_TRIED, _MOST_TRIED = 2, 32
#: The nanoseconds that one booster may take to train, and to map all rows of the table.
_TRAINING_WORK, _MAPPING_WORK = 2e9, 8e8
#: More rows than these, to learn from and to score, add time but hardly any accuracy.
_MOST_ROWS, _MOST_LEFT_OUT = 100_000, 10_000
#: The trees that are grown between two looks at the error.
_ROUND = 20


class BoosterRows(NamedTuple):
    """The fields and the rows that one booster learns from, and the rows that it is scored on."""

    fields: np.ndarray
    train: np.ndarray  # row numbers, in random order
    left_out: np.ndarray


def train_boosters(
    problem: Problem,
    assignments: Sequence[BoosterRows],
    n_jobs: int | None,
    n_trees: int | None = None,
) -> list[Booster]:
    """A booster for each assignment. All have ``n_trees``, or else the number that errs least.

    The problem's row weights count in the loss and in that error.
    """
    budget = _Budget.of(problem, len(assignments[0].fields))
    growers: dict[int, _Grower] = {}

    def start(number: int) -> None:
        phase = (number + 0.5) / len(assignments)
        growers[number] = _Grower(problem, assignments[number], budget, phase)

    n_threads = count_threads(n_jobs)
    run_all(start, range(len(assignments)), n_threads)
    in_order = [growers[number] for number in range(len(assignments))]
    errors: list[float] = []
    while len(errors) * _ROUND < (n_trees or budget.n_trees):
        run_all(_Grower.grow_round, in_order, n_threads)
        errors.append(sum(grower.error for grower in in_order))
        n_in_vain = len(errors) - 1 - np.argmin(errors)
        if n_trees is None and n_in_vain >= max(3, len(errors) // 5):
            break
    n_rounds = len(errors) if n_trees else int(np.argmin(errors)) + 1
    return [grower.booster(n_rounds) for grower in in_order]


def _count_margins(problem: Problem) -> int:
    n_classes = int(problem.targets.max()) + 1 if problem.classifying else 0
    return min(n_classes, MOST_MARGINS) if n_classes > 2 else 1


def _count_tried(n_features: int) -> int:
    return min(max((n_features + 1) // 2, _FEWEST_TRIED), _MOST_TRIED, n_features)


class _Budget(NamedTuple):
    """The most rows and trees for each booster. A large table gets fewer trees, then a sample."""

    n_rows: int
    n_trees: int

    @classmethod
    def of(cls, problem: Problem, n_fields: int) -> "_Budget":
        n_all, n_margins = len(problem.order), _count_margins(problem)
        to_train, to_map = 6 + 2 * _count_tried(n_fields) + 3 * n_margins, 0.7 + 0.4 * n_margins
        n_rows = min(n_all, _MOST_ROWS, int(_TRAINING_WORK / to_train / _FEWEST_TREES))
        n_trees = min(
            _TRAINING_WORK / (to_train * n_rows),
            _MAPPING_WORK / (to_map * n_all),
            _MOST_LEAF_SETS / n_margins,
        )
        return cls(n_rows, int(np.clip(n_trees, _FEWEST_TREES, _MOST_TREES)))

    def depth_and_rate(self, n_grown: int) -> tuple[int, float]:
        """For the next trees. Where there is time only for few, each takes a longer step."""
        done = n_grown / self.n_trees
        rate = (_FIRST_RATE + done * (_LAST_RATE - _FIRST_RATE)) * (
            _MOST_TREES / self.n_trees
        ) ** 0.5
        return min(_FIRST_DEPTH + int(done / _PART_PER_LEVEL), DEPTH), rate


class _Grower:
    """One booster in training. ``phase``, between 0 and 1, sets it apart from the others."""

    def __init__(
        self,
        problem: Problem,
        assignment: BoosterRows,
        budget: _Budget,
        phase: float,
    ) -> None:
        known, left_out = assignment.train, assignment.left_out[:_MOST_LEFT_OUT]
        if len(known) > budget.n_rows:  # each booster takes another sample
            known = np.roll(known, -int(phase * len(known)))
        train = known[: budget.n_rows]
        rows, self._n_training = np.r_[train, left_out], len(train)
        binned = bin_rows(problem, assignment.fields, known, len(train), left_out, phase)
        targets = _targets(problem, rows)
        weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
        weights = weights / weights.max()
        weights /= weights[: len(train)].mean()
        # One more row, at the mean of the scale, keeps an absent class's share above 0.
        middle = 1 / max(len(targets), 2) if problem.classifying else 0
        totals = (targets * weights)[:, : len(train)].sum(axis=1, keepdims=True) + middle
        means = totals / (weights[: len(train)].sum() + 1)
        self._sample = boosting.Sample(
            *binned[1:],
            targets,
            np.repeat(means.astype(np.float32), len(rows), axis=1),
            weights.astype(np.float32),
            mix(problem.draws[train].view(np.uint64)),
            problem.classifying,
        )
        self._features, self._budget = binned.features, budget
        self._scratch = boosting.new_scratch(self._sample, DEPTH)
        self._random = np.random.default_rng(int(phase * 2**32))
        self._rounds: list[Trees] = []
        self.error = 0.0

    def grow_round(self) -> None:
        sample, left_out = self._sample, slice(self._n_training, None)
        trees = Trees(
            np.zeros((_ROUND, DEPTH), np.int64),
            np.zeros((_ROUND, DEPTH), np.uint64),
            np.empty((_ROUND, len(sample.targets), 1 << DEPTH), np.float32),
        )
        depth, rate = self._budget.depth_and_rate(len(self._rounds) * _ROUND)
        boosting.grow(sample, self._draw(depth), rate, self._scratch, trees)
        self._rounds.append(trees)
        errors = sample.targets[:, left_out] - sample.predictions[:, left_out]
        self.error = float((errors**2 * sample.weights[left_out]).sum(dtype=np.float64))

    def booster(self, n_rounds: int) -> Booster:
        """Leaves are rounded to float16, which is precise enough and halves them in a file."""
        splits, masks, leaves = map(np.concatenate, zip(*self._rounds[:n_rounds], strict=True))
        rounded = leaves.astype(np.float16).astype(np.float32)
        return Booster(self._features, Trees(splits, masks, rounded))

    def _draw(self, depth: int) -> boosting.Draws:
        random, n_features = self._random, len(self._sample.bins)
        shuffled = random.random((_ROUND, depth, n_features)).argsort(axis=2)
        contrasts = random.standard_normal((_ROUND, len(self._sample.targets)), np.float32)
        return boosting.Draws(
            random.integers(2**64, size=_ROUND, dtype=np.uint64) | np.uint64(1),
            np.ascontiguousarray(shuffled[:, :, : _count_tried(n_features)]),
            contrasts / np.sqrt((contrasts**2).mean(axis=1, keepdims=True) + 1e-30),
        )


def _targets(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Of shape (n_margins, n_rows): the values, or the classes one-hot; of two, the second."""
    targets, n_margins = problem.targets[rows], _count_margins(problem)
    if n_margins == 1:
        return targets[None].astype(np.float32)
    return (targets % n_margins == np.arange(n_margins)[:, None]).astype(np.float32)
