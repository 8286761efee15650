"""What every way of searching has in common."""

from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from nearkin.kernels.found import Found

Matrix: TypeAlias = np.ndarray | sparse.csr_array


class Index(Protocol):
    """A fixed set of rows, numbered from 0, that can be searched from several threads at once."""

    @property
    def name(self) -> str:
        """``"brute"``, ``"kd_tree"`` or ``"ball_tree"``."""

    def search(self, queries: Matrix, found: Found, n_jobs: int | None) -> None:
        """Fill in an empty ``found``, whose ``k`` is at most the number of rows.

        The queries are valid, and laid out like the rows: both sparse, or both C-ordered in one of
        the storage types.
        """
