"""The boosted space: learned axes, and beside them the margins of five cross-fitted boosters.

A booster's margin for one of its training rows has seen that row's target. So a row is only ever
scored in the space of its own fold, whose axes and booster were learned without it.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.spaces.boosting import BoosterRows, train_boosters
from nearkin.spaces.learning import SpaceLearner
from nearkin.tabular import Booster, FoldSpaces, Margins, Space
from nearkin.threads import one_blas_thread
from nearkin.training import N_FOLDS, Problem, Split, fold_numbers, k_folds

#: The trees see only this many of the most relevant fields, which bounds the time to bin them.
_MOST_FIELDS = 256
#: Spreads are measured on this many rows, with values cut at this many deviations.
_SAMPLE_ROWS, _WILD = 2000, 10.0


class Blend(NamedTuple):
    """One way to put axes and margins together."""

    whitened: bool  # or else the weighted axes, with a linear model's prediction
    stretch: float  # the margins' spread, against that of all the axes


#: Margins that count little, margins that count as much as all the axes, and whitened axes.
BLENDS = (Blend(False, 0.25), Blend(False, 1.0), Blend(True, 0.35))
#: The spread of the linear model's prediction, against that of the margins.
_LINEAR_STRETCH = 0.5


class _Parts(NamedTuple):
    """What was learned from one set of rows."""

    axes: dict[Blend, Space]
    boosters: tuple[Booster, ...]


class BoostedSpaces:
    """The spaces of the validation's splits, and the final one. Each booster is trained once."""

    def __init__(self, problem: Problem, splits: list[Split], n_jobs: int | None) -> None:
        self._problem, self._splits, self._n_jobs = problem, splits, n_jobs

    def of_splits(self, blend: Blend, n_first: int) -> list[Space]:
        return [self._join(parts, blend) for parts in self._of_splits[:n_first]]

    def final(self, whole: SpaceLearner, blend: Blend) -> tuple[Space, FoldSpaces]:
        """The space of all five boosters, and that of each."""
        splits, of_folds = k_folds(self._problem, N_FOLDS), self._of_splits
        if not _are_same(splits, self._splits):
            of_folds = self._learn(splits, of_folds[0].boosters[0].n_trees)
        boosters = tuple(booster for parts in of_folds for booster in parts.boosters)
        final = _Parts({blend: _learn_axes(whole, blend)}, boosters)
        spaces = [self._join(parts, blend) for parts in of_folds]
        return self._join(final, blend), FoldSpaces(fold_numbers(self._problem, splits), spaces)

    @cached_property
    def _of_splits(self) -> list[_Parts]:
        """The last few splits settle the number of trees."""
        last = self._learn(self._splits[-N_FOLDS:], None)
        n_trees = last[0].boosters[0].n_trees
        return [self._learn([split], n_trees)[0] for split in self._splits[:-N_FOLDS]] + last

    def _learn(self, splits: list[Split], n_trees: int | None) -> list[_Parts]:
        axes, assignments = [], []
        for split in splits:
            learner = SpaceLearner(self._problem, split.train)
            axes.append({blend: _learn_axes(learner, blend) for blend in BLENDS})
            assignments.append(BoosterRows(learner.relevant_fields(_MOST_FIELDS), *split))
        boosters = train_boosters(self._problem, assignments, self._n_jobs, n_trees)
        return [_Parts(each, (booster,)) for each, booster in zip(axes, boosters, strict=True)]

    def _join(self, parts: _Parts, blend: Blend) -> Space:
        space, cells = parts.axes[blend], self._problem.cells[self._problem.order[:_SAMPLE_ROWS]]
        axes = np.clip(space.weighted(cells), -_WILD, _WILD)
        if blend.whitened:
            with one_blas_thread():
                axes = axes @ space.projection
        variance = Margins(parts.boosters).values(cells).var(axis=0).sum()
        scale = np.sqrt(axes.var(axis=0).sum() / variance) if variance > 1e-20 else 0
        return replace(space, margins=Margins(parts.boosters, float(blend.stretch * scale)))


def _learn_axes(learner: SpaceLearner, blend: Blend) -> Space:
    if blend.whitened:
        return learner.learn("whitened")
    return learner.learn("stretched", _LINEAR_STRETCH * blend.stretch)


def _are_same(splits: list[Split], others: list[Split]) -> bool:
    return len(splits) == len(others) and all(
        np.array_equal(rows, other_rows)
        for split, other in zip(splits, others, strict=True)
        for rows, other_rows in zip(split, other, strict=True)
    )
