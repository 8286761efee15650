"""The table that a command writes: to ``--out``, or as CSV on standard output."""

import sys
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from nearkin.cli import terminal
from nearkin.cli.paths import check_outputs
from nearkin.language import tr
from nearkin.tables import check_output, write_table
from nearkin.text import count, show, unused_name


class Output:
    def __init__(self, out: str | None, inputs: Sequence[str]) -> None:
        """Refuses, before any work, a name that cannot be written or would replace an input."""
        self._path = None if out == "-" else out
        check_outputs(inputs, [self._path])
        self.check(0)
        self.is_screen = self._path is None and sys.stdout.isatty()
        self._n_written = 0

    def check(self, n_rows: int) -> None:
        check_output(self._path or "", n_rows)

    def write(self, frames: Iterable[pl.DataFrame]) -> None:
        def counted() -> Iterator[pl.DataFrame]:
            for frame in frames:
                self._n_written += frame.height
                yield _for_reading(frame) if self.is_screen else frame

        write_table(counted(), self._path)

    def announce(self, noun: str = "row") -> None:
        if self._path is not None:
            terminal.status(
                tr("Wrote {rows} to {path}.", rows=count(self._n_written, noun), path=self._path)
            )


def _for_reading(frame: pl.DataFrame) -> pl.DataFrame:
    """Round the numbers, and spell out the control characters, which a terminal would obey."""
    columns: dict[str, pl.Series] = {}
    for column in frame:
        if column.dtype == pl.String or column.dtype.is_float():
            column = column.map_elements(show, pl.String)
        columns[unused_name(show(column.name), columns)] = column
    return pl.DataFrame(columns)
