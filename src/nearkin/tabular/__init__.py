"""The fitted model of a table, and all that can be done with it short of fitting it again.

A `TableModel` reads a row by its `Columns`, and maps the row's fields to a point by its `Space`,
to which boosted trees may add ``margins``. From there on it is a plain `core.Model`. ``rows``
offers that path to a `Predictor`, with the flags of ``novelty``, and ``comparables`` lists the
neighbours. ``updating`` adds and removes rows. ``curves`` is the record of how the settings were
chosen.

Nothing here imports scikit-learn or the code that fits, so a saved model starts quickly.
"""

from nearkin.tabular.comparables import Comparables, answer_columns, or_row_numbers, row_names
from nearkin.tabular.curves import Curve, Geometry, Tuning, best_of, first_least, untuned
from nearkin.tabular.margins import Booster, Margins, bins_of
from nearkin.tabular.model import TableModel, index_cells, measure_cells
from nearkin.tabular.novelty import Novelty
from nearkin.tabular.rows import TableRows, predictor_for
from nearkin.tabular.space import Space
from nearkin.tabular.tuned import FoldSpaces, Tuned, index_points, queries_in
from nearkin.tabular.updating import (
    NewRows,
    check_no_private_id,
    read_new_rows,
    rows_that_meet,
    rows_with_ids,
    updated,
    with_rows,
)
