"""Where the table starts among a file's first records, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import polars as pl

from nearkin.tables.cells import are_values, as_text, loose_key

Record = tuple[int, list[str]]

_DIGIT = re.compile(r"\d")
TITLE_LINES = 50  # how far down a header is looked for


@dataclass(frozen=True)
class Layout:
    """``names`` has an empty string for each column without one; ``lengths`` is the field counts
    that a row may have, since some programs end the header or the rows with a separator."""

    names: list[str]
    has_header: bool
    first_line: int
    title_lines: list[int]
    units_line: int | None
    lengths: frozenset[int]


def find_layout(
    head: list[Record], expected: Collection[str], header: bool | None, row_names: bool
) -> Layout:
    """Lay out a table from its first records that are not empty.

    ``expected`` names columns that the caller will ask for, which is the best sign of a header.
    ``row_names`` says that no first cell can have been split by mistake, so it may be a row's name.
    """
    rows = [[field.strip() for field in fields] for _, fields in head]
    usual = median(map(_filled, rows[len(rows) // 2 :]))
    start = None if header is False else _row_naming(rows, expected, usual)
    if start is None:
        start = next(i for i, row in enumerate(rows) if _filled(row) >= 0.75 * usual)
        if header is None:
            header = _is_header(rows[start], rows[start + 1 :])
            if not header and start and _lacks_one_name(rows[start - 1], rows[start]):
                start, header = start - 1, True
        if not header:  # a sparse first row is data; a title has one cell, or another length
            start = next(
                i
                for i, row in enumerate(rows)
                if i == start or (len(row) == len(rows[start]) and not _is_title(row))
            )
    else:
        header = True

    body = rows[start + 1 :] if header else rows[start:]
    has_units = header and len(body) > 2 and _is_units(body[0], body[1:])
    length = Counter(map(len, body or rows)).most_common(1)[0][0]
    names = _names(rows[start], body, length, row_names) if header else [""] * length
    return Layout(
        names=names[: _width(names, body)],
        has_header=header,
        first_line=head[start + has_units][0] + header,
        title_lines=[line for line, _ in head[:start]],
        units_line=head[start + 1][0] if has_units else None,
        lengths=frozenset({len(names), length}),
    )


def is_totals_word(cell: str) -> bool:
    return re.fullmatch(r"(?i)((grand )?totals?|[合总] *计)[:：]?", cell) is not None


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_title(row: list[str]) -> bool:
    return _filled(row) == 1 and not are_values(pl.Series(row[:1]))[0]


def _lacks_one_name(row: list[str], below: list[str]) -> bool:
    return 1 < _filled(row) == len(row) == len(below) - 1 and not are_values(pl.Series(row)).any()


def _row_naming(rows: list[list[str]], expected: Collection[str], usual: float) -> int | None:
    """Return the full row that has most of the expected names; the first, if several have."""
    # A number is as likely to be a cell as a name.
    keys = {key for key in map(loose_key, expected) if isinstance(key, str)}
    scores = [
        len(keys.intersection(map(loose_key, row))) if _filled(row) >= usual / 2 else 0
        for row in rows[:TITLE_LINES]
    ]
    best = [i for i, score in enumerate(scores) if score == max(scores) > 0]
    # "Target, species" above the table, or a group name above the columns, gives way to the header.
    return max(best, key=lambda i: min(_filled(rows[i]), usual), default=None)


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    names = [cell for cell in row if cell]
    if len(names) > 2 and names == [str(i) for i in range(len(names))]:
        return True  # pandas' default names
    columns = _columns(below, len(row))
    if any(_words_above_values(row, columns)):
        return True
    recurs = any(cell and cell in column for cell, column in zip(row, columns, strict=True))
    return not recurs and not are_values(pl.Series(names)).any()


def _is_units(row: list[str], below: list[list[str]]) -> bool:
    """Tell a second header row, such as ``cm, cm, kg``, from data with a stray word in it."""
    if not "".join(row).strip("-="):
        return True
    if any(re.fullmatch(r"[-+.,/: ]*\d[-+.,/: \deE]*", cell) for cell in row):
        return False
    words = sum(_words_above_values(row, _columns(below, len(row))))
    return words > 1 or words == _filled(row)


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[row[i] for row in rows if i < len(row) and row[i]] for i in range(width)]


def _words_above_values(row: list[str], columns: list[list[str]]) -> Iterator[bool]:
    for cell, is_value, column in zip(row, are_values(pl.Series(row)), columns, strict=True):
        if not is_value and cell not in column and any(map(_DIGIT.search, column)):
            yield are_values(pl.Series(column)).sum() > 0.8 * len(column)


def _names(header: list[str], body: list[list[str]], length: int, row_names: bool) -> list[str]:
    names = [re.sub(r"\s+", " ", name or "") for name in as_text(pl.Series(header))]
    if length == len(names) + 1 and _start_with_row_names(body, length, row_names):
        return ["", *names]  # R writes no name above its row names
    return names


def _start_with_row_names(body: list[list[str]], length: int, may_be_any: bool) -> bool:
    """Tell row names from a separator at each line's end, and from a cell split at its comma."""
    if not any(row[-1] for row in body if len(row) == length):
        return False
    firsts = [row[0] for row in body]
    if may_be_any:
        are_measured = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in firsts)
        return len(set(firsts)) == len(firsts) and not are_measured
    if len(firsts) < 2 or not firsts[0].isdecimal():
        return False
    start = int(firsts[0][:18])
    return (start == 1 or len(firsts) > 9) and firsts == [str(start + i) for i in range(len(body))]


def _width(names: list[str], body: Sequence[list[str]]) -> int:
    """Return the number of columns, less those at the end that have no name and no cell."""
    width = len(names)
    while (
        width > 1
        and not names[width - 1]
        and not any("".join(row[width - 1 : width]) for row in body)
    ):
        width -= 1
    return width
