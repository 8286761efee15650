"""A path or a pipe as a table, in the format that its content shows."""

import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from nearkin.files import Readable, Upload, name_of, open_bytes, scratch_folder
from nearkin.language import mark, tr
from nearkin.tables.archives import ZIP, is_archive, unpack
from nearkin.tables.arff import ArffTable, is_arff
from nearkin.tables.decoding import TextFile
from nearkin.tables.delimited import DelimitedTable
from nearkin.tables.forks import check_polars_runs
from nearkin.tables.libsvm import LibsvmTable, is_libsvm
from nearkin.tables.options import EncodingHint, ReadOptions, TableError
from nearkin.tables.sheet import SheetTable
from nearkin.tables.table import Table
from nearkin.tables.typed import JsonLinesTable, ParquetTable, StatisticsTable
from nearkin.tables.workbook import OLE

_MOST_ARCHIVES = 2  # one inside the other
_PROGRAMS = {"SPSS": rb"\$FL[23]", "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"}
_OTHER_FORMATS = {
    mark("a tar, 7z, RAR or Zstandard archive"): rb"(?s).{257}ustar[\0 ]|7z\xbc|Rar!|\x28\xb5\x2f",
    mark("a web page or XML"): rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table|meta|head)\b",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*\{\s*|\{\s*\n\s*)"[^"]*"\s*:|\s*\[\s*\[',
    mark("a PDF document"): rb"%PDF-",
    mark("an Arrow (Feather) file"): rb"ARROW1\0",
    mark("a NumPy file"): rb"\x93NUMPY",
    mark("a MATLAB file"): rb"MATLAB \d\.\d MAT-file",
    mark("an R data file"): rb"RD[XA]\d\n|X\n\0\0",
    mark("an SQLite database"): rb"SQLite format 3\0",
}


@contextmanager
def open_table(
    source: Readable,
    options: ReadOptions | None = None,
    expected: Collection[str] = (),
    encoding_hint: EncodingHint | None = None,
) -> Iterator[Table]:
    """Open a table; ``"-"`` is standard input.

    ``expected`` names columns that should be there, to help find the header.
    """
    check_polars_runs()
    is_stdin, notes = source in ("-", Path("-")), []
    name = tr("Standard input") if is_stdin else name_of(source)
    path = None if is_stdin or isinstance(source, Upload) else Path(source)
    if path and path.is_dir():
        raise TableError(tr("{name} is a folder, not a table.", name=name))
    with ExitStack() as stack:
        if not (path and path.is_file()):  # a pipe can be read only once, and a table is reread
            with nullcontext(sys.stdin.buffer) if is_stdin else open_bytes(source) as stream:
                path = stack.enter_context(scratch_folder()) / "table"
                with path.open("wb") as file:
                    shutil.copyfileobj(stream, file)
        packed = path.stat().st_size
        for depth in range(_MOST_ARCHIVES + 1):
            with path.open("rb") as start:
                signature = start.read(512)
            if not is_archive(path, signature):
                break
            if depth == _MOST_ARCHIVES:
                raise TableError(
                    tr("{name} holds archives within archives. Unpack it first.", name=name)
                )
            archive, path = path, stack.enter_context(scratch_folder()) / "table"
            notes += unpack(archive, signature, name, path, packed)
        options, encoding_hint = options or ReadOptions(), encoding_hint or EncodingHint()
        table = _open_file(path, signature, name, options, expected, encoding_hint)
        table.notes[:0] = notes
        yield table


def _open_file(
    path: Path,
    signature: bytes,
    name: str,
    options: ReadOptions,
    expected: Collection[str],
    encoding_hint: EncodingHint,
) -> Table:
    if signature.startswith(ZIP) and signature[30:40] == b"model.json":
        raise TableError(tr("{name} is a model, not a table.", name=name))
    if signature.startswith((ZIP, OLE)):
        return SheetTable(path, name, options, expected)
    if signature.startswith(b"PAR1") and not signature[4:5].decode("latin-1").isprintable():
        return ParquetTable(path, name, options)
    for program, pattern in _PROGRAMS.items():
        if re.match(pattern, signature):
            return StatisticsTable(path, name, options, program)
    for kind, pattern in _OTHER_FORMATS.items():
        if not options.separator and re.match(pattern, signature):
            raise TableError(
                tr(
                    "{name} is {kind}. Give its table as CSV, Excel or Parquet.",
                    name=name,
                    kind=tr(kind),
                )
            )
    file = TextFile(path, name, options, encoding_hint)
    if not options.separator and re.match(r'\s*\{\s*"[^"]*"\s*:', file.head):
        return JsonLinesTable(file, options)
    if is_arff(file.head):
        return ArffTable(file, options)
    if not options.separator and is_libsvm(file.head):
        return LibsvmTable(file, options, expected)
    return DelimitedTable(file, options, expected)
