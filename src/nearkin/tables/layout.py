"""Where the table starts among a file's first records, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from statistics import median

import polars as pl

from nearkin.tables.cells import as_text, loose_key
from nearkin.tables.options import ReadOptions
from nearkin.tables.shapes import kinds_of_cells

Record = tuple[int, list[str]]

_DIGIT = re.compile(r"\d")
TITLE_LINES = 50  # how far down a header is looked for
_MOST_HEADER_ROWS = 4  # unless the user gives their number


@dataclass(frozen=True)
class Layout:
    """``names`` has an empty string for each column without one; ``lengths`` is the field counts
    that a row may have, since some programs end the header or the rows with a separator."""

    names: list[str]
    has_header: bool
    first_line: int
    lengths: frozenset[int]
    title_lines: Sequence[int] = ()
    header: Sequence[Record] = ()  # the rows that the names are joined from
    unused_lines: Sequence[int] = ()  # units or descriptions, between the names and the cells


def find_layout(
    head: list[Record], expected: Collection[str], options: ReadOptions, row_names: bool
) -> Layout:
    """Lay out a table from its first records that are not empty.

    ``expected`` names columns that the caller will ask for, which is the best sign of a header.
    ``row_names`` says that no first cell can have been split by mistake, so it may be a row's name.
    """
    rows, lines = [[field.strip() for field in row] for _, row in head], [line for line, _ in head]
    if options.header_rows:
        is_told = options.skip_lines is not None
        top = next((i for i, row in enumerate(rows) if is_told or _filled(row) > 1), 0)
        stop = first = min(top + options.header_rows, len(rows))
    else:
        top, has_header = _find_start(
            rows, expected, options.header if options.header_rows is None else False
        )
        stop = first = top + has_header
        if has_header:
            known = {word.lower() for word in (*options.missing, *options.placeholders)}
            while first - top < _MOST_HEADER_ROWS and _is_part_of_header(rows, first):
                if known.intersection(map(str.lower, rows[first])):
                    break
                first += 1
            top, stop = _rows_that_name(rows, top, first)

    body = rows[first:]
    length = Counter(map(len, body or rows)).most_common(1)[0][0]
    names = (
        _names(_joined(rows[top:stop]), body, length, row_names) if stop > top else [""] * length
    )
    return Layout(
        names=names[: _width(names, body)],
        has_header=stop > top,
        first_line=lines[first - 1] + 1 if stop > top else lines[first],
        lengths=frozenset({len(names), length}),
        title_lines=lines[:top],
        header=list(zip(lines[top:stop], rows[top:stop], strict=True)),
        unused_lines=lines[stop:first],
    )


def _find_start(
    rows: list[list[str]], expected: Collection[str], header: bool | None
) -> tuple[int, bool]:
    """The row of names, or if there is none the first row of cells; and which of the two it is."""
    usual = median(map(_filled, rows[len(rows) // 2 :]))
    if header is not False and (start := _row_naming(rows, expected, usual)) is not None:
        return start, True
    start = next(i for i, row in enumerate(rows) if _filled(row) >= 0.75 * usual)
    if header or (header is None and _is_header(rows[start], rows[start + 1 :])):
        return start, True
    if header is None and start and _lacks_one_name(rows[start - 1], rows[start]):
        return start - 1, True
    # A title has one cell, or another length. A sparse row is data, or one row of a header.
    width = len(rows[start])
    top = next((i for i in range(start) if len(rows[i]) == width and not _is_title(rows[i])), start)
    names = next((i for i in range(top, start) if _filled(rows[i]) > 1), start)
    if header is None and names < start and _is_part_of_header(rows, names):
        return names, True
    return top, False


def _rows_that_name(rows: list[list[str]], start: int, first: int) -> tuple[int, int]:
    """The fewest rows around ``start`` that, joined, give the most columns a name of their own.

    ``first`` is the first row of cells.
    """
    top = start
    while top and start - top < _MOST_HEADER_ROWS and _filled(rows[top - 1]) > 1:
        if len(rows[top - 1]) != len(rows[start]) or _has_values(rows[top - 1]):
            break
        top -= 1

    def rank(span: tuple[int, int]) -> tuple[int, int]:
        first_name, *names = _joined(rows[slice(*span)])
        return len({first_name or None, *names} - {""}), span[0] - span[1]  # an index needs no name

    return max(product(range(start, top - 1, -1), range(start + 1, first + 1)), key=rank)


def _joined(header: list[list[str]]) -> list[str]:
    """A group's name stands above its first column only, and holds for those that follow."""
    names, above = [], [""] * len(header)
    for parts in map(list, zip_longest(*header, fillvalue="")):
        start = next((i for i, part in enumerate(parts) if part), 0)
        above = above[:start] + parts[start:]
        names.append(" ".join(dict.fromkeys(filter(None, above))))
    return names


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_title(row: list[str]) -> bool:
    return _filled(row) == 1 and bool(row[0]) and not _has_values(row)


def _lacks_one_name(row: list[str], below: list[str]) -> bool:
    return 1 < _filled(row) == len(row) == len(below) - 1 and not _has_values(row)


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
    years = [int(cell) for cell in names if re.fullmatch(r"(19|20)\d\d", cell)]
    if len(years) > max(len(names) / 2, 2) and years == list(range(years[0], years[-1] + 1)):
        return not any(re.fullmatch(r"(19|20)\d\d", cell) for cells in below[:1] for cell in cells)
    columns = _columns(below, len(row))
    if any(_unlike_values_below(row, columns)):
        return True
    recurs = any(cell and cell in column for cell, column in zip(row, columns, strict=True))
    return not recurs and not _has_values(names)


def _is_part_of_header(rows: list[list[str]], position: int) -> bool:
    """Tell a row such as ``cm, cm, kg`` from data with a stray word in it."""
    if len(below := rows[position + 1 :]) < 2:
        return False
    row = rows[position]
    if not "".join(row).strip("-="):
        return True
    if any(re.fullmatch(r"[-+.,/: ]*\d[-+.,/: \deE]*", cell) for cell in row):
        return False
    # The next rows may be part of the header too.
    columns = _columns(below[min(_MOST_HEADER_ROWS - 2, len(below) - 2) :], len(row))
    if not (n_unlike := sum(_unlike_values_below(row, columns))):
        return False
    kinds = kinds_of_cells(row)
    n_new_levels = sum(
        kind is None and cell not in column and 0 < 5 * len(set(column)) <= len(column)
        for cell, kind, column in zip(row, kinds, columns, strict=True)
    )
    return n_unlike > 1 or n_new_levels > 1 or len(row) - kinds.count("missing") == 1


def _has_values(row: list[str]) -> bool:
    return any(kinds_of_cells([cell for cell in row if cell]))


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[row[i] for row in rows if i < len(row) and row[i]] for i in range(width)]


def _unlike_values_below(row: list[str], columns: list[list[str]]) -> Iterator[bool]:
    """For some cells: whether it is a word above numbers or dates, or a date above numbers."""
    for cell, kind, column in zip(row, kinds_of_cells(row), columns, strict=True):
        if kind in (None, "date") and cell not in column and any(map(_DIGIT.search, column)):
            kind, *kinds = kinds_of_cells([cell, *column], share_unit=True)
            is_unlike = kind is None or (
                kind == "date" and "date" not in kinds and "number" in kinds
            )
            yield is_unlike and kinds.count(None) < 0.2 * len(column)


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
