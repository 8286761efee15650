"""The fitted model, and the one loop that searches and votes.

A `Model` never changes. It holds a `Searcher` (the rows and their index) and `Targets`.
`Model.vote` finds the `Neighbors` of some `Queries`, batch by batch (``search``), and counts their
votes under any number of `Rule` (``votes``). Predictions, tuning, explanations, the report and Dask
all go through it.

``inputs``, ``labels``, ``matrices`` and ``parameters`` check what users pass. ``scores`` compares
answers with the truth.

Large groups of equal rows are searched and counted as one (``duplicates``). How `Neighbors` encodes
them is known to this package alone: ``neighbor_list`` reads a vote back as rows, and ``partial``
merges the neighbours from several models.
"""

from nearkin.core.costs import Costs
from nearkin.core.inputs import Schema
from nearkin.core.model import NO_TARGETS, Model
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.rules import TIE_RULES, WEIGHTINGS, Rule, Weights
from nearkin.core.searcher import Searcher
from nearkin.core.targets import Targets
from nearkin.core.votes import Answers, Batch, Detail, Votes
