"""Room on disk for what is too large to wait in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that is removed afterwards, whatever happens."""
    with TemporaryDirectory(prefix="nearkin-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
