"""One view of any model, and the tracing of a prediction to the training rows that made it.

A `View` is a model with its rule and its `Rows`, which supply the user's own columns, ids and
units: for an automatic model, these are not the matrix that is searched.

`explain` holds no vote of its own. It runs the model's, and reads the result back as plain data
(``records``). ``wording`` turns that into sentences and a table, and ``display`` lays them out for
a terminal or a notebook.
"""

from nearkin.core.neighbor_list import Tie
from nearkin.explain.build import explain
from nearkin.explain.explanation import Explanation, Explanations
from nearkin.explain.records import Assessment
from nearkin.explain.rows import Comparison, MatrixRows, Rows
from nearkin.explain.view import Folds, View
