"""Tracing a prediction to the training rows that made it.

`explain` holds no vote of its own. It runs the model's, asks for each row's share, and reads the
result back: ``roll`` names the voters and finds the tie, ``columns`` splits their distances by
column, and ``territory`` says how unusual the row is. A `View` supplies the rows as their user
knows them, which for an automatic model is not the matrix that was searched.

The results (``records``) are plain data. ``wording`` turns them into sentences and a table once,
and ``display`` lays those out for a terminal or a notebook.
"""

from nearkin.explain.build import VotingModel, explain, settings_of
from nearkin.explain.columns import distance_shares
from nearkin.explain.explanation import Explanation, Explanations
from nearkin.explain.records import ColumnPart, Neighbor, Outcome, Rest, Settings, Tie, Unusualness
from nearkin.explain.territory import Territory, survey
from nearkin.explain.views import FrameView, MatrixView, View

__all__ = [
    "ColumnPart",
    "Explanation",
    "Explanations",
    "FrameView",
    "MatrixView",
    "Neighbor",
    "Outcome",
    "Rest",
    "Settings",
    "Territory",
    "Tie",
    "Unusualness",
    "View",
    "VotingModel",
    "distance_shares",
    "explain",
    "settings_of",
    "survey",
]
