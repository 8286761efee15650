"""From a user's table to numbers, with one class for each kind of column.

``column`` says what a kind must do. The kinds are in ``quantities``, ``places``,
``categories``, ``embeddings``, ``free_text`` and ``unmeasured``.

To add a kind, write one class and name it in `KINDS`. Fitting, predicting, explaining, updating and
saving then work for it, in Python and on the command line. `Clock` is the shortest example. A
measured kind sets ``role``, ``cell_kind`` and ``dtype``, and defines `recognises`, `read`, and
either `Quantity.numbers` or `Measured.fields` and `Measured.encode`. To let the command line force
the role by an option, add a line to `nearkin.cli.arguments.ROLES`.

A table passes through these steps::

    frames      whatever the user passed becomes a Polars frame
    detection   at fit, each column gets its kind, which gives the table's `Columns`
    header      `Columns.read` parses the cells of any table that has those columns
    encoding    the parsed cells become one float matrix, whose columns are called *fields*
    axes        missing values are filled in, and category codes become coordinates

``answers`` reads the target column.
"""

from nearkin.columns.answers import as_known, check_y, read_y, target_format, why_not_classes
from nearkin.columns.axes import Axes, Lookup
from nearkin.columns.categories import Boolean, Category
from nearkin.columns.column import Column, Measured
from nearkin.columns.detection import (
    KINDS,
    TypedTable,
    choose_id,
    find_formats,
    kind_of,
    type_table,
)
from nearkin.columns.embeddings import Embedding, Vector
from nearkin.columns.encoding import Encoding
from nearkin.columns.frames import (
    as_frame,
    as_series,
    check_can_read,
    frame_as_html,
    frame_of,
    is_categorical,
    records_in,
    spread,
    take_rows,
)
from nearkin.columns.free_text import Vocabulary
from nearkin.columns.header import Columns
from nearkin.columns.missing_codes import on_missing_codes
from nearkin.columns.places import Coordinate, kilometres
from nearkin.columns.quantities import Date, Number, Quantity
from nearkin.columns.serials import are_years
from nearkin.columns.unmeasured import Id, Ignored, Shown, is_saved_index
