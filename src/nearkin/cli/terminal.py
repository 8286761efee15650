"""Writing to the terminal. Text passes through `show`, so a cell never becomes an escape code."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from nearkin.cli import streams
from nearkin.language import tr
from nearkin.progress import Progress, progress_bar
from nearkin.text import show

#: What `json.dumps` leaves as it is, though a terminal may act on it.
_UNESCAPED_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


_messages = _console(stderr=True)
_collected = ContextVar[list[str] | None]("collected", default=None)


def tell(label: str, sentence: str, style: str = "yellow") -> None:
    _messages.print(Text.assemble((label, style), show(sentence)), soft_wrap=True)


def note(*notes: object) -> None:
    collected = _collected.get()
    for sentence in map(str, notes):
        if collected is None:
            tell(tr("Note: "), sentence)
        elif sentence not in collected:
            collected.append(sentence)


@contextmanager
def collecting(notes: list[str]) -> Iterator[None]:
    """Add this thread's notes to the list, in place of printing them."""
    token = _collected.set(notes)
    try:
        yield
    finally:
        _collected.reset(token)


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
def progress(stage: str, *, hidden: bool = False) -> Iterator[Progress]:
    """Show a bar on a terminal, which starts at this stage."""
    with progress_bar(_messages, hidden or not sys.stderr.isatty()) as advance:
        advance(stage, 0, 0)
        yield advance
