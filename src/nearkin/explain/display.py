"""Laying explanations out for a terminal and for a notebook. User text is never markup."""

import io
import shutil
from collections.abc import Sequence
from html import escape

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from nearkin.explain import wording
from nearkin.explain.records import ExplanationData
from nearkin.explain.wording import TableColumn
from nearkin.text import count

#: More explanations, or more columns in one, would not fit a screen.
_MOST_EXPLANATIONS = 5
_MOST_COLUMNS = 12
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


def for_terminal(explanations: Sequence[ExplanationData], options: ConsoleOptions) -> RenderResult:
    for i, explanation in enumerate(explanations[:_MOST_EXPLANATIONS]):
        yield Text("\n" * (i > 0) + wording.headline(explanation), "bold")
        columns: list[TableColumn] = []
        if explanation.neighbors:
            columns = _columns_within(explanation, options.max_width)
            yield from ("", _terminal_table(columns), "")
        remarks = Table.grid(padding=(0, _GAP))
        remarks.add_column(no_wrap=True)
        remarks.add_column(overflow="fold")
        for topic, sentence in _remarks(explanation, columns):
            remarks.add_row(
                Text(topic, "bold red" if topic is wording.FAR else "bold"), Text(sentence)
            )
        yield remarks
    if more := _more(explanations):
        yield Text(f"\n{more}", "dim")


def as_html(explanations: Sequence[ExplanationData]) -> str:
    parts = [_html_section(explanation) for explanation in explanations[:_MOST_EXPLANATIONS]]
    if more := _more(explanations):
        parts.append(f"<p>{more}</p>")
    # The classes keep Jupyter from reading what stands between two $ signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _more(explanations: Sequence[ExplanationData]) -> str:
    n_more = len(explanations) - _MOST_EXPLANATIONS
    return f"And {count(n_more, 'more row')}: see them by index, or to_frame()." * (n_more > 0)


def _columns_within(explanation: ExplanationData, width: float) -> list[TableColumn]:
    """The vote, and the most relevant of the user's columns that fit, in the user's order."""
    columns, chosen = wording.vote_columns(explanation), {}
    room = width + _GAP - sum(_width(column, column.heading) for column in columns)
    for position, column in wording.value_columns(explanation, _MOST_COLUMNS).items():
        needed = _width(column.cut(), *_heading_lines(column))
        if needed > room and explanation.shown is None:
            break
        room -= needed
        chosen[position] = column._replace(heading="\n".join(_heading_lines(column)))
    spare = max(room, 0) / max(sum(column.is_text for column in chosen.values()), 1)
    order = sorted(chosen) if explanation.shown is None else chosen
    return columns + [chosen[position].cut(spare) for position in order]


def _heading_lines(column: TableColumn) -> list[str]:
    """The heading, broken in two where that makes its column narrowest."""
    heading = column.heading
    breaks = [[heading[:i].rstrip(), heading[i:]] for i, c in enumerate(heading, 1) if c in " _"]
    return min([[heading], *breaks], key=lambda lines: _width(column, *lines))


def _width(column: TableColumn, *heading: str) -> int:
    return max(map(cell_len, [*heading, *column.cells])) + _GAP


def _remarks(explanation: ExplanationData, columns: list[TableColumn]) -> list[tuple[str, str]]:
    remarks = list(wording.remarks(explanation))
    if columns:
        n_shown = len(columns) - len(wording.vote_columns(explanation))
        n_all = len(explanation.names)
        if n_shown < n_all and explanation.shown is None:
            which = "the first" if explanation.parts is None else "the most relevant"
            remarks.append(("Shown", f"{n_shown} of {n_all:,} columns, {which}."))
    return remarks


def _terminal_table(columns: list[TableColumn]) -> Table:
    table = Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
    for column in columns:
        table.add_column(
            Text(column.heading), justify="right" if column.is_numeric else "left", overflow="fold"
        )
    for i, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        table.add_row(*map(Text, cells), style="cyan" if i == 0 else None)
    return table


def _html_section(explanation: ExplanationData) -> str:
    columns = _columns_within(explanation, float("inf")) if explanation.neighbors else []
    remarks = "".join(
        f"<b{' style=color:#d55e00' * (topic is wording.FAR)}>{topic}</b>"
        f"<span>{escape(text)}</span>"
        for topic, text in _remarks(explanation, columns)
    )
    return (
        f"<p><b>{escape(wording.headline(explanation))}</b></p>{_html_table(columns)}"
        '<div style="display:grid;grid-template-columns:auto 1fr;align-items:baseline;'
        'gap:.2em 1em;margin:.6em 0 1.6em">'
        f"{remarks}</div>"
    )


def _html_table(columns: list[TableColumn]) -> str:
    if not columns:
        return ""

    def line(tag: str, cells: Sequence[str], style: str = "") -> str:
        sides = ("right" if column.is_numeric else "left" for column in columns)
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align:{side};padding:.2em .6em;{style}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
        )

    query, *neighbors = zip(*(column.cells for column in columns), strict=True)
    head = line("th", [column.heading for column in columns], "white-space:pre")
    body = line("td", query, "font-weight:bold") + "".join(line("td", row) for row in neighbors)
    table = f'<table style="margin-left:0"><thead>{head}</thead><tbody>{body}</tbody></table>'
    return f'<div style="overflow-x:auto">{table}</div>'
