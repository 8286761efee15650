"""Learning a `Space`, which maps a row's fields to the point at which the row is searched for.

``learning`` has a method for each space but the boosted one. It draws on ``statistics``, on
``descent`` for the trained space, and on ``vector_scaling`` to treat each vector as one column.
``boosted`` adds the margins of trees, which ``boosting`` trains on the bins from ``binning``.
``linear`` learns the trends by which a regression adjusts its neighbours' values.
"""

from nearkin.spaces.boosted import BLENDS, Blend, BoostedSpaces
from nearkin.spaces.learning import MOST_LOGISTIC_CLASSES, SpaceLearner, count_axes
from nearkin.spaces.linear import learn_trends, trend_predictions
