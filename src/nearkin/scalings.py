"""The spaces in which an automatic model can search, by the names that ``scaling`` takes.

This module imports nothing, so that the command line's help can read it. `SpaceLearner` has a
method for each learned space but the boosted one, which `BoostedSpaces` makes.
"""

from typing import NamedTuple


class Scaling(NamedTuple):
    description: str
    #: The Minkowski powers that are tried unasked. p=1 has no meaning once axes are mixed.
    powers: tuple[int, ...]
    #: It uses the target, so a row must never be scored in a space that was learned with it.
    is_learned: bool = False
    is_tried_unasked: bool = False
    #: The largest k before the range is widened.
    first_largest_k: int = 50


SCALINGS = {
    "none": Scaling("columns as they are", (2, 1)),
    "standard": Scaling("each column in standard deviations", (2, 1), is_tried_unasked=True),
    "minmax": Scaling("each column scaled to its range", (2,)),
    "robust": Scaling("each column standardised, with outliers damped", (2, 1)),
    "weighted": Scaling("columns weighted by how much they say about the target", (2, 1), True),
    "whitened": Scaling("columns decorrelated within each class", (2,), True),
    "projected": Scaling("the directions that best separate the targets", (2,), True, True),
    "stretched": Scaling("weighted columns, plus a linear model's prediction", (2,), True),
    "trained": Scaling("a distance learned from the target, as in NCA", (2,), True),
    "logistic": Scaling("the columns, plus a logistic regression's probabilities", (2,), True),
    "boosted": Scaling("the columns, plus boosted trees' predictions", (2,), True, True, 200),
}
