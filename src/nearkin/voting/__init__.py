"""Turning neighbours into answers. Predictions, tuning and explanations all vote here.

Each training row has a *ballot*: its weight in its class's column, or its weight times its
targets. `count_votes` weighs the ballots of a query's neighbours under one `Rule` or many, so one
search serves every k and weighting.
"""

from nearkin.voting.ballots import Ballots, class_ballots, value_ballots
from nearkin.voting.count import Votes, count_votes
from nearkin.voting.rules import TIE_RULES, WEIGHTINGS, Rule, Weights, poll

__all__ = [
    "TIE_RULES",
    "WEIGHTINGS",
    "Ballots",
    "Rule",
    "Votes",
    "Weights",
    "class_ballots",
    "count_votes",
    "poll",
    "value_ballots",
]
