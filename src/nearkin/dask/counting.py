"""From a block's last slate to its answers, by the one-machine vote."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.dask.slates import Slate
from nearkin.voting import Rule, count_votes
from nearkin.voting.ballots import ballots_of


class Count(NamedTuple):
    rules: Sequence[Rule]
    ties: str
    classes: list[np.ndarray]  # for each output; none for a regressor
    unit: float
    n_jobs: int

    def predictions(self, slate: Slate) -> np.ndarray:
        """Labels or means, of shape (n_rules, n_queries, n_outputs)."""
        if not self.classes:
            return self._hold(slate, with_tallies=True)[0]
        winners = self._hold(slate, with_tallies=False)
        return np.stack([own[won] for own, won in zip(self.classes, winners, strict=True)], axis=2)

    def first_predictions(self, slate: Slate) -> list[np.ndarray]:
        return [self.predictions(slate)[0]]

    def first_tallies(self, slate: Slate) -> list[np.ndarray]:
        return [tallies[0] for tallies in self._hold(slate, with_tallies=True)]

    def _hold(self, slate: Slate, with_tallies: bool) -> list[np.ndarray]:
        """For each table, the tallies or the winners under every rule."""
        shape = (len(self.rules), slate.queries[-1] + 1)
        batches, results = list(slate.neighborhoods()), []
        for table in slate.tables:
            ballots = ballots_of(table, bool(self.classes), self.unit)
            result = np.empty((*shape, table.n_columns)) if with_tallies else np.empty(shape, int)
            for near in batches:
                votes = count_votes(
                    near,
                    ballots,
                    self.rules,
                    self.ties,
                    "tallies" if with_tallies else "winners",
                    self.n_jobs,
                )
                result[:, near.queries] = votes.tallies if with_tallies else votes.winners
            results.append(result)
        return results


def list_neighbours(k: int, slate: Slate) -> list[np.ndarray]:
    """The distances and row numbers of a slate that has k rows for each query."""
    return [np.reshape(slate.distances, (-1, k)), np.reshape(np.asarray(slate.rows), (-1, k))]
