"""Writing to the terminal. Text passes through `show`, so a cell never becomes an escape code."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from nearkin.cli import streams
from nearkin.text import show

#: Called with a stage's name, its steps done and its steps in all, or None if they are not known.
Advance = Callable[[str, int, int | None], None]

#: What `json.dumps` leaves as it is, though a terminal may act on it.
_UNESCAPED_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


_messages = _console(stderr=True)


def tell(kind: str, sentence: str) -> None:
    label = (f"{kind}:", "bold red" if kind == "Error" else "yellow")
    _messages.print(Text.assemble(label, " ", show(sentence)), soft_wrap=True)


def note(*sentences: str) -> None:
    for sentence in sentences:
        tell("Note", sentence)


def status(sentence: str) -> None:
    _messages.print(show(sentence), soft_wrap=True)


def print_result(renderable: Any, *, wrap: bool = True) -> None:
    console = _console()
    with console.capture() as captured:  # left to write, Rich would exit at a closed pipe
        console.print(renderable, soft_wrap=not wrap)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(content: Any) -> None:
    text = json.dumps(content, ensure_ascii=streams.may_garble(), allow_nan=False, indent=2)
    print(_UNESCAPED_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Lines of columns, each set to the side that ``sides`` gives as ``<`` or ``>``."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        room = " " * (width - cell_len(cell))
        return cell + room if side == "<" else room + cell

    return ["  ".join(map(padded, row, sides, widths)).rstrip() for row in rows]


@contextmanager
def progress(stage: str, *, hidden: bool = False) -> Iterator[Advance]:
    """Show a bar on a terminal, and take it away afterwards."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=_messages,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=hidden or not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task(show(stage), total=None)

        def advance(name: str, done: int, total: int | None) -> None:
            nonlocal stage, task
            if name != stage:
                bar.remove_task(task)
                stage, task = name, bar.add_task(show(name), total=total)
            bar.update(task, completed=done, total=total)

        yield advance
