"""Probabilities that are never 0: a class with no vote among a few neighbours can still be true."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Smoothing:
    """Takes this ``share`` of each probability from the ``prior``."""

    prior: np.ndarray
    share: float

    def __call__(self, tallies: np.ndarray) -> np.ndarray:
        """The probabilities, from shares of the vote of shape (n_queries, n_classes).

        The vote's winner stays the likeliest class: any that would pass it are levelled with it.
        """
        mixed, winners = tallies + self.share * (self.prior - tallies), tallies.argmax(axis=1)
        passing = mixed >= np.take_along_axis(mixed, winners[:, None], axis=1)
        for row in np.flatnonzero(passing.sum(axis=1) > 1):
            level = max(np.sort(mixed[row, passing[row]]).mean(), mixed[row, winners[row]])
            mixed[row, passing[row]] = level
            mixed[row, winners[row]] = np.nextafter(level, 2.0)
        return mixed
