"""The table of an explanation's neighbours: their votes, and their values beside the row's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size

from nearkin.explain.records import ExplanationData, Neighbor
from nearkin.explain.wording import LONGEST_CELL, digits_of, name_row
from nearkin.language import tr
from nearkin.text import MISSING, amounts, heading_with, percent, show, show_column

#: Up to the first number of neighbours, all are printed. Of more, only the second number are.
_MOST_LINES, _FEW_LINES = 10, 5
#: A cell wider than the first is free text even if it has few words. Text is cut at the second.
_WIDEST_LABEL, _WIDEST_TEXT = 40, 80


class TableColumn(NamedTuple):
    heading: str
    cells: list[str]  # the query's, then each neighbour's
    is_numeric: bool
    is_text: bool = False

    def cut(self, spare: float = 0) -> "TableColumn":
        """With free text cut to the width of another cell, and this much more."""
        if not self.is_text:
            return self
        width = int(min(LONGEST_CELL + spare, _WIDEST_TEXT))
        cells = [
            c if cell_len(c) <= width else set_cell_size(c, width - 1) + "…" for c in self.cells
        ]
        return self._replace(cells=cells)


def table_column(heading: str, values: Sequence[Any], digits: int = 6) -> TableColumn:
    if any(_is_sentence(value) for value in values):
        cells = [show(value)[: 2 * _WIDEST_TEXT] for value in values]
        return TableColumn(show(heading, LONGEST_CELL), cells, False, True).cut(_WIDEST_TEXT)
    cells = show_column(values, digits, LONGEST_CELL)
    return TableColumn(show(heading, LONGEST_CELL), cells, any(map(_is_number, values)))


def _is_sentence(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    return cell_len(value) > (LONGEST_CELL if value.count(" ") > 3 else _WIDEST_LABEL)


def first_neighbors(explanation: ExplanationData) -> Sequence[Neighbor]:
    """The neighbours to print: all if they are few, or else those that have most of the vote."""
    neighbors = explanation.neighbors
    if len(neighbors) <= _MOST_LINES:
        return neighbors
    return sorted(neighbors, key=lambda neighbor: -neighbor.share)[:_FEW_LINES]


def vote_columns(explanation: ExplanationData, shown: Sequence[Neighbor]) -> list[TableColumn]:
    """Who voted for what, and with how much."""
    target = explanation.target or (tr("Label") if explanation.outcomes[0].tally else tr("Target"))
    labels = [n.label for n in shown]
    columns = [table_column(heading_with(target, explanation.unit), labels).cut()]
    if shown[0].adjusted is not None:
        columns[0] = columns[0]._replace(cells=amounts(labels, max(digits_of(explanation), 6)))
    if explanation.adjustments:
        adjusted, digits = [n.adjusted for n in shown], digits_of(explanation)
        figures = amounts([*(n.adjusted - n.label for n in shown), *adjusted], digits, True)
        changes = figures[: len(shown)]
        if explanation.is_log:
            changes = [f"{n.adjusted / n.label - 1:+z.1%}" if n.label else "" for n in shown]
        columns += [TableColumn(tr("Adjustment"), changes, True)]
        columns += [TableColumn(tr("Adjusted"), amounts(adjusted, digits), True)]
    if shown[0].km is None:
        columns.append(table_column(tr("Distance"), [n.distance for n in shown], 4))
    else:
        columns.append(
            TableColumn(tr("km"), [f"{n.km:,.2f}".replace("nan", MISSING) for n in shown], True)
        )
    if any(n.weight not in (None, 1) for n in shown):
        columns.append(table_column(tr("Weight"), [n.weight for n in shown], 3))
    columns.append(TableColumn(tr("Share"), [percent(n.share, 1) for n in shown], True))
    names = [name_row(n.row, n.id) + " *" * n.tied for n in shown]
    return [
        TableColumn(tr("Neighbour"), [tr("this row"), *names], False),
        *(column._replace(cells=["", *column.cells]) for column in columns),
    ]


def value_columns(
    explanation: ExplanationData, shown: Sequence[Neighbor], most: int
) -> dict[int, TableColumn]:
    """The user's columns by position, the most relevant first; or those asked for."""
    order = np.arange(len(explanation.names))
    if effects := explanation.effects:
        # Columns kept to be shown come first, and then adjusted ones. km says more than degrees.
        sizes = {n: 0 if n in explanation.place else abs(size) for n, size in effects.items()}
        keys = [
            (n in sizes, n not in explanation.adjustments, -sizes.get(n, 0))
            for n in explanation.names
        ]
        order = np.array(sorted(order, key=keys.__getitem__))
    elif explanation.parts is not None:
        order = np.argsort(-np.abs(explanation.parts).max(axis=0), kind="stable")
    if explanation.shown is not None:
        order = np.array([*map(list(explanation.names).index, explanation.shown)], np.intp)
        most = len(order)
    names, units = explanation.names, explanation.units
    rows = [explanation.cells, *(n.cells for n in shown)]
    return {
        j: table_column(heading_with(names[j], units.get(names[j])), [row.item(j) for row in rows])
        for j in order[:most].tolist()
    }


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
