"""How much a file may ask for. A small file can describe a table that no memory holds."""

from nearkin.tables.options import TableError

#: These lie above what real tables need, and keep a small file from filling the memory.
MAX_COLUMNS = 50_000
MAX_LINE = 1 << 24  # characters
MAX_UNPACKED_BYTES = 2 << 30
MAX_IMPLIED_ZEROS = 50_000_000

_ANY_ARCHIVE_BYTES = 64 << 20  # what an archive of any size may unpack to
_MAX_RATIO = 600  # gzip packs a wide one-hot table 400 times, and one byte repeated 1,000 times


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise TableError(f"{name} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_unpacked(name: str, packed: int, unpacked: int, remedy: str) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise TableError(f"{name} unpacks to more than 2 GB. {remedy}")
    if unpacked > max(_ANY_ARCHIVE_BYTES, _MAX_RATIO * packed):
        raise TableError(f"{name} unpacks to more than {_MAX_RATIO} times its size. {remedy}")


def check_implied_zeros(name: str, n_zeros: int) -> None:
    if n_zeros > MAX_IMPLIED_ZEROS:
        raise TableError(
            f"{name} leaves out more than {MAX_IMPLIED_ZEROS:,} zeros or empty cells, too many "
            "for a table. In Python, the plain estimators take a sparse matrix."
        )
