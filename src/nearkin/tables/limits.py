"""How much a file may ask for. A small file can describe a table that no memory holds."""

from nearkin.language import tr
from nearkin.tables.options import TableError
from nearkin.text import sentences

#: These lie above what real tables need, and keep a small file from filling the memory.
MAX_COLUMNS = 50_000
MAX_LINE = 1 << 24  # characters
MAX_UNPACKED_BYTES = 2 << 30
MAX_IMPLIED_ZEROS = 50_000_000
#: The cells that are parsed at a time, which bounds the memory.
BATCH_CELLS = 1 << 20

_ANY_ARCHIVE_BYTES = 64 << 20  # what an archive of any size may unpack to
_MAX_RATIO = 600  # gzip packs a wide one-hot table 400 times, and one byte repeated 1,000 times


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise TableError(
            tr(
                "{name} has {n_columns:,} columns; the limit is {max_columns:,}.",
                name=name,
                n_columns=n_columns,
                max_columns=MAX_COLUMNS,
            )
        )


def check_unpacked(name: str, packed: int, unpacked: int, remedy: str) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise TableError(sentences(tr("{name} unpacks to more than 2 GB.", name=name), tr(remedy)))
    if unpacked > max(_ANY_ARCHIVE_BYTES, _MAX_RATIO * packed):
        raise TableError(
            sentences(
                tr(
                    "{name} unpacks to more than {max_ratio} times its size.",
                    name=name,
                    max_ratio=_MAX_RATIO,
                ),
                tr(remedy),
            )
        )


def check_implied_zeros(name: str, n_zeros: int) -> None:
    if n_zeros > MAX_IMPLIED_ZEROS:
        raise TableError(
            tr(
                "{name} leaves out more than {limit:,} zeros or empty cells, too many "
                "for a table. In Python, the plain estimators take a sparse matrix.",
                name=name,
                limit=MAX_IMPLIED_ZEROS,
            )
        )
