"""scikit-learn's neighbour estimators: validation and delegation, with no algorithms.

``base`` fits a `Searcher` and asks it for neighbours. ``learner`` adds the ballots and the vote,
for classes or for values. The public classes only declare their parameters.
"""

from nearkin.estimators.kneighbors import KNeighborsClassifier, KNeighborsRegressor
from nearkin.estimators.unsupervised import NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
