"""The one path from a user's rows to their predictions and warnings, for any model.

A `Predictor` is a fitted model with the rule that it votes by. Its `Rows` know the user's own
columns, ids and units, which for an automatic model are not the matrix that is searched. `Flag` is
a reason to distrust some predictions. An `Adjuster` moves a regression's neighbours' values to
the query.
"""

from nearkin.prediction.adjustment import Adjuster, Trend, limits_of, measure_spreads
from nearkin.prediction.flags import (
    EMPTY_ROW,
    Flag,
    FlagCounts,
    flagged,
    is_excess,
    mask_of,
    no_match,
    row_warnings,
)
from nearkin.prediction.predictor import Assessment, Folds, Predictor, VoteSettings
from nearkin.prediction.rows import Comparison, MatrixRows, Rows, typical_row
