"""Blocks of lines for the terminal: facts under their topics, and tables."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from nearkin.cli.terminal import aligned, print_result

Block = Sequence[str | Text]

#: A block fits one screen: this many lines, with names of this many characters.
MOST_LINES, LONGEST_NAME = 30, 32


def print_blocks(*blocks: Block) -> None:
    lines = [line for block in blocks if block for line in ("", *block)][1:]
    texts = (Text(line) if isinstance(line, str) else line for line in lines)
    print_result(Text("\n").join(texts), wrap=False)


def facts(*facts: tuple[str, str]) -> Block:
    return [
        Text.assemble((topic + " " * (10 - cell_len(topic)), "bold"), "  ", fact)
        for topic, fact in facts
    ]


def table_lines(rows: Sequence[Sequence[str]], sides: str) -> Block:
    heading, *lines = aligned(rows, sides)
    return [bold(heading), *lines]


def bold(line: str) -> Text:
    return Text.assemble((line, "bold"))
