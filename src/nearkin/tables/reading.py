"""The command line's reader, for Python."""

import os
from collections.abc import Collection

import polars as pl

from nearkin.language import tr
from nearkin.messages import Note
from nearkin.tables.opening import open_table
from nearkin.tables.options import OptionNames, ReadOptions
from nearkin.tables.shapes import detect, why_not_measured
from nearkin.tables.values import located, parse_columns
from nearkin.tables.zones import NO_ZONE
from nearkin.warn import warn

_SEPARATORS = {"tab": "\t", "space": " "}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ",", None: None}
_ARGUMENTS = OptionNames(
    "encoding=",
    "sheet=",
    "header=True",
    "header_rows=",
    "missing=",
    ('decimal=","', 'decimal="."'),
    ("day_first=True", "day_first=False"),
)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    missing: Collection[str | float] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    text: Collection[str] = (),
) -> pl.DataFrame:
    """Read a file as ``nearkin fit`` does, into a Polars frame with numbers and dates as values.

    The file may be delimited text, a workbook, Parquet, JSON Lines, ARFF, LIBSVM, SPSS or Stata,
    packed or not. What is left as None is found from the file, and what the command line would note
    is a warning. A fault in the file, or a cell with two readings, raises a `ValueError` that names
    the line. A frame has no place for units, so a warning names the unit of each column.

    Parameters
    ----------
    path : str or path
    sheet : str, optional
        The name of a workbook's sheet.
    encoding : str, optional
        Such as ``"big5"``.
    separator : str, optional
        One character, ``"tab"``, or ``"space"`` for any whitespace.
    skip : int, optional
        The number of lines above the table.
    header : bool, optional
        Whether the first row holds names.
    header_rows : int, optional
        The number of rows that the names are spread over. Each column's parts are joined.
    missing : list of str or numbers
        Words or codes that stand for no value, in any column.
    decimal : {".", ","}, optional
        The decimal mark.
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    text : list of str
        Columns to leave as they are typed.

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> from nearkin.data import IRIS
    >>> read_table(IRIS).row(0)
    (5.1, 3.5, 1.4, 0.2, 'setosa')
    """
    separator = _SEPARATORS.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(
            tr(
                "separator must be one character, 'tab' or 'space', not {separator!r}.",
                separator=separator,
            )
        )
    if decimal not in _DECIMALS:
        raise ValueError(tr("decimal must be '.' or ',', not {decimal!r}.", decimal=decimal))
    for name, n in (("skip", skip), ("header_rows", header_rows)):
        if n is not None and (not isinstance(n, int) or n < 0):
            raise ValueError(tr("{name} must be a number of lines, not {n!r}.", name=name, n=n))
    if not isinstance(sheet, str | None):
        raise ValueError(tr("sheet must be a sheet's name, not {sheet!r}.", sheet=sheet))
    mark = _DECIMALS[decimal]
    words = tuple(map(str, [missing] if isinstance(missing, str | int | float) else missing))
    options = ReadOptions(
        encoding, separator, sheet, skip, header, mark, day_first, header_rows, words, _ARGUMENTS
    )
    text = [text] if isinstance(text, str) else text
    with open_table(os.path.expanduser(path), options, text) as table:  # noqa: PTH111
        rows, as_typed = table.read(), {table.column(name) for name in text}
    texts = (c for c in rows.cells if c.dtype == pl.String and c.name not in as_typed)
    with located(
        table, rows, tr("Correct the cell, list it in missing=, or name the column in text=.")
    ):
        formats = {column.name: detect(column) for column in texts}
    rows, spelling = parse_columns(table, rows, formats)
    for name, format in formats.items():
        if (
            format.unit
            and format.unit_name
            and not (format.unit.has_currency and len(format.unit_name) == 1)
        ):
            table.notes.append(
                tr(
                    "Read {name!r} as numbers in {unit_name!r}.",
                    name=name,
                    unit_name=format.unit_name,
                )
            )
        why = why_not_measured(rows.cells[name]) if format.kind == "text" else None
        if why is not None and why.kind is Note.STRAY_CELLS:
            table.notes.append(str(Note.STRAYS_IN_TEXT(**why.fields)))
    for note in table.notes:
        warn(note)
    zoned = (rows.cells[name] for name, zone in spelling.zones.items() if zone != NO_ZONE)
    return rows.with_cells(times.dt.replace_time_zone("UTC") for times in zoned).cells
