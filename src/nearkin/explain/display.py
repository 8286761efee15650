"""Laying explanations out for a terminal, a notebook and a page. User text is never markup."""

import io
import shutil
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from nearkin.explain import wording
from nearkin.explain.records import ExplanationData, Neighbor
from nearkin.explain.remarks import FAR, remarks_on
from nearkin.explain.table import TableColumn, first_neighbors, value_columns, vote_columns
from nearkin.explain.wording import Step
from nearkin.language import mark, tr, tr_n
from nearkin.text import capitalized

#: More explanations, or more columns in one, would not fit a screen.
_MOST_EXPLANATIONS = 5
_MOST_COLUMNS = 12
#: A page lists a few neighbours side by side, which leaves room for more columns down the page.
_MOST_SIDE_BY_SIDE, _MOST_COLUMNS_DOWN = 10, 60
#: The spaces between two columns.
_GAP = 2
#: A rule under the headings, in characters that every Windows code page can print.
_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def as_text(renderable: object) -> str:
    width = shutil.get_terminal_size((100, 24)).columns
    text = io.StringIO()
    console = Console(
        file=text, width=width, color_system=None, force_jupyter=False, legacy_windows=False
    )
    console.print(renderable)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


class _Layout(NamedTuple):
    headline: str
    steps: list[Step]
    columns: list[TableColumn]
    remarks: list[tuple[str, str]]
    is_turned: bool  # whether each column is drawn as a line, and each neighbour as a column


def _lay_out(explanation: ExplanationData, width: float, lists_all: bool = False) -> _Layout:
    shown = explanation.neighbors if lists_all else first_neighbors(explanation)
    columns, remarks = [], list(remarks_on(explanation, shown))
    is_turned = lists_all and len(shown) <= _MOST_SIDE_BY_SIDE < 2 * len(explanation.names)
    if shown:
        votes = vote_columns(explanation, shown)
        room = width + _GAP - sum(_width(column, column.heading) for column in votes)
        most = _MOST_COLUMNS_DOWN if is_turned else _MOST_COLUMNS
        values = _columns_within(explanation, shown, room, most)
        columns, n_all = votes + values, len(explanation.names)
        if len(values) < n_all and explanation.shown is None:
            has_order = explanation.parts is not None or explanation.effects
            said = (
                mark("The {n} most relevant of {total:,} columns.")
                if has_order
                else mark("The first {n} of {total:,} columns.")
            )
            remarks.append((mark("Shown"), tr(said, n=len(values), total=n_all)))
    headline, steps = wording.headline(explanation), wording.steps(explanation)
    return _Layout(headline, steps, columns, remarks, is_turned)


def for_terminal(explanations: Sequence[ExplanationData], options: ConsoleOptions) -> RenderResult:
    for i, explanation in enumerate(explanations[:_MOST_EXPLANATIONS]):
        headline, steps, columns, remarks, _ = _lay_out(explanation, options.max_width)
        yield Text("\n" * (i > 0) + headline, "bold")
        if steps:
            lines = [
                (Text("  " * (s.effect is not None) + s.subject), Text(s.figure)) for s in steps
            ]
            yield from ("", _grid(lines, justify="right"))
        if columns:
            yield from ("", _terminal_table(columns), "")
        yield _grid(
            (Text(tr(topic), "bold red" if topic is FAR else "bold"), Text(sentence))
            for topic, sentence in remarks
        )
    if more := _more(explanations):
        yield Text(f"\n{more}", "dim")


def _grid(lines: Iterable[tuple[Text, Text]], justify: Literal["left", "right"] = "left") -> Table:
    grid = Table.grid(padding=(0, _GAP))
    grid.add_column(no_wrap=justify == "left", overflow="fold")
    grid.add_column(justify=justify, overflow="fold")
    for line in lines:
        grid.add_row(*line)
    return grid


def as_html(explanations: Sequence[ExplanationData], is_page: bool = False) -> str:
    """For a notebook; or a whole page, which leaves out no explanation and no neighbour."""
    shown = explanations if is_page else explanations[:_MOST_EXPLANATIONS]
    layouts = [_lay_out(each, float("inf"), is_page) for each in shown]
    return _render(layouts, "" if is_page else _more(explanations), is_page)


def without_row_name(explanation: ExplanationData) -> str:
    """`as_html` for a row that was typed into a form, and so has no number to head it."""
    layout = _lay_out(explanation, float("inf"))
    return _render([layout._replace(headline=capitalized(wording.verdict(explanation)))], "", False)


def _render(layouts: list[_Layout], more: str, is_page: bool) -> str:
    from nearkin.pages import templates  # Jinja is slow to import, and seldom needed

    template = templates("nearkin.explain").get_template("explanation.html")
    return template.render(layouts=layouts, more=more, is_page=is_page, far=FAR)


def _more(explanations: Sequence[ExplanationData]) -> str:
    n_more = len(explanations) - _MOST_EXPLANATIONS
    if n_more <= 0:
        return ""
    return tr_n(
        "And {n:,} more row: see them by index, or to_frame().",
        "And {n:,} more rows: see them by index, or to_frame().",
        n_more,
    )


def _columns_within(
    explanation: ExplanationData, shown: Sequence[Neighbor], room: float, most: int
) -> list[TableColumn]:
    """The most relevant of the user's columns that fit, in the user's order."""
    chosen = {}
    for position, column in value_columns(explanation, shown, most).items():
        needed = _width(column.cut(), *_heading_lines(column))
        if needed > room and explanation.shown is None:
            break
        room -= needed
        chosen[position] = column._replace(heading="\n".join(_heading_lines(column)))
    spare = max(room, 0) / max(sum(column.is_text for column in chosen.values()), 1)
    order = sorted(chosen) if explanation.shown is None else chosen
    return [chosen[position].cut(spare) for position in order]


def _heading_lines(column: TableColumn) -> list[str]:
    """The heading, broken in two where that makes its column narrowest."""
    heading = column.heading
    breaks = [[heading[:i].rstrip(), heading[i:]] for i, c in enumerate(heading, 1) if c in " _"]
    return min([[heading], *breaks], key=lambda lines: _width(column, *lines))


def _width(column: TableColumn, *heading: str) -> int:
    return max(map(cell_len, [*heading, *column.cells])) + _GAP


def _terminal_table(columns: list[TableColumn]) -> Table:
    table = Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
    for column in columns:
        table.add_column(
            Text(column.heading), justify="right" if column.is_numeric else "left", overflow="fold"
        )
    for i, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        table.add_row(*map(Text, cells), style="cyan" if i == 0 else None)
    return table
