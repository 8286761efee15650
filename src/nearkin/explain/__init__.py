"""Tracing a prediction to the training rows that made it.

`explain` holds no vote of its own. It runs the model's (``build``), and reads the result back as
plain data (``records``). ``effects`` asks the model what each column adds to an answer.
``wording``, ``table`` and ``remarks`` put all that into words, and ``display`` lays them out.
"""

from nearkin.core.neighbor_list import Tie
from nearkin.explain.build import explain
from nearkin.explain.display import without_row_name
from nearkin.explain.explanation import Explanation, Explanations
from nearkin.explain.remarks import remarks_on
from nearkin.explain.table import TableColumn, table_column
from nearkin.explain.wording import describe_metric, describe_rule, name_metric, name_row, verdict
