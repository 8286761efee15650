"""The options for reading a file, and the error for one that cannot be read or written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class OptionNames(NamedTuple):
    """What messages call the options. By default, they are spelt as on the command line."""

    encoding: str = "--encoding"
    sheet: str = "--sheet"
    header: str = "--header"
    header_rows: str = "--header-rows"
    missing: str = "--missing"
    decimal: tuple[str, str] = "--decimal comma", "--decimal point"
    day_order: tuple[str, str] = "--day-first", "--month-first"


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is worked out from the file. A space as separator means any whitespace."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    skip_lines: int | None = None
    header: bool | None = None
    decimal: str | None = None
    day_first: bool | None = None
    header_rows: int | None = None
    missing: tuple[str, ...] = ()
    names: OptionNames = field(default_factory=OptionNames)
    #: Those of a model's training file. A row that has one is no part of a header.
    placeholders: tuple[str, ...] = ()


@dataclass(frozen=True)
class EncodingHint:
    """What the training table tells of another file's encoding.

    ``letters`` returns its names, labels and categories as one text. It is called only in doubt.
    """

    encoding: str | None = None
    letters: Callable[[], str] = str


class TableError(ValueError):
    """A file cannot be read or written. The message is for the person who made the file."""
