"""Choosing k and the other settings, with the neighbour search shared among the candidates.

The nearest k rows are the first k of the nearest K, so one search at the largest k serves every
smaller k and every weighting. `GridSearchCV` builds on that:

``plan``           sorts the candidates by the preprocessing and the search that they can share
``runner``         walks over the splits
``folds``          scores candidates on one split: in ``bulk`` where ``formulas`` has the score, or
                   else by the real scorer, on a real estimator whose search is ``remembered``
``leave_one_out``  scores all splits from one search, with ``row_scorers``
``scoreboard``     gathers the outcomes into ``cv_results_``
``advice``         says what is doubtful about the winner

Each shortcut declines what it cannot do exactly, and a plainer path takes over.
"""

from nearkin.tuning.advice import EdgeWarning
from nearkin.tuning.grid_search import GridSearchCV
from nearkin.tuning.splits import train_validation_test_split

__all__ = ["EdgeWarning", "GridSearchCV", "train_validation_test_split"]
