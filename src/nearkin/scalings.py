"""The spaces in which an automatic model can search, by the names that ``scaling`` takes.

This module is quick to import, so that the command line's help can read it. `SpaceLearner` has a
method for each learned space but the boosted one, which `BoostedSpaces` makes.
"""

from typing import NamedTuple

from nearkin.language import mark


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
    "none": Scaling(mark("columns as they are"), (2, 1)),
    "standard": Scaling(mark("each column in standard deviations"), (2, 1), is_tried_unasked=True),
    "minmax": Scaling(mark("each column scaled to its range"), (2,)),
    "robust": Scaling(mark("each column standardised, with outliers damped"), (2, 1)),
    "weighted": Scaling(
        mark("columns weighted by how much they say about the target"), (2, 1), True
    ),
    "whitened": Scaling(mark("columns decorrelated within each class"), (2,), True),
    "projected": Scaling(mark("the directions that best separate the targets"), (2,), True, True),
    "stretched": Scaling(mark("weighted columns, plus a linear model's prediction"), (2,), True),
    "trained": Scaling(mark("a distance learned from the target, as in NCA"), (2,), True),
    "logistic": Scaling(
        mark("the columns, plus a logistic regression's probabilities"), (2,), True
    ),
    "boosted": Scaling(mark("the columns, plus boosted trees' predictions"), (2,), True, True, 200),
}
