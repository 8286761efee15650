"""Files to typed frames and back.

Reading has three steps, and no step guesses from a sample what a later row could contradict.

1. `opening` unpacks a file and tells its format. `delimited`, `sheet` and `arff` cut it into
   *records*: a line number and a list of text fields.
2. `layout` finds the header among the first records. `records` checks every record against it, and
   the `Table` yields `Rows`, whole or in batches, with each cell as text. The cells of `typed`
   and `libsvm` have types.
3. `values` parses the columns that the caller says hold numbers or dates. Their spelling, the
   decimal mark and the order of day and month, belongs to the file and is settled before the first
   batch is read. `shapes` finds what a column holds, and `cells` has the parsers.

`writing` writes frames. A fault in a file is a `TableError` that names the line and the column.
"""

from nearkin.tables.cells import (
    LARGEST_EXACT_INTEGER,
    MISSING_MARKERS,
    NUMBERS,
    AmbiguousCellError,
    CellError,
    Format,
    Kind,
    as_labels,
    as_text,
    holds_number_lists,
    loose_key,
    match_known,
    misspellings,
    parse,
    to_values,
)
from nearkin.tables.clock import holds_clocks, read_clocks
from nearkin.tables.dates import DATETIME
from nearkin.tables.forks import ForkError, check_polars_runs, is_forked
from nearkin.tables.headings import is_named_as_id
from nearkin.tables.opening import open_table
from nearkin.tables.options import EncodingHint, ReadOptions, TableError
from nearkin.tables.origin import Origin
from nearkin.tables.reading import read_table
from nearkin.tables.rows import Rows
from nearkin.tables.shapes import (
    detect,
    format_of,
    notes_on_reading,
    sample_of_values,
    why_not_measured,
    with_spelling,
)
from nearkin.tables.table import Table
from nearkin.tables.typed import without_extension
from nearkin.tables.values import Spelling, TypedBatches, located, parse_columns
from nearkin.tables.writing import check_output, write_table
from nearkin.tables.zones import NO_ZONE, in_zone, with_zones, zone_of
