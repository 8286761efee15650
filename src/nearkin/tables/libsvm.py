"""LIBSVM files: a label and then ``index:value`` for each number that is not zero."""

import io
import re
from collections.abc import Collection, Iterator

import polars as pl

from nearkin.language import tr
from nearkin.tables.decoding import TextFile
from nearkin.tables.limits import BATCH_CELLS, check_implied_zeros, check_width
from nearkin.tables.options import ReadOptions, TableError
from nearkin.tables.table import Table

_NUMBER = r"(?:[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan)"
_LINE = re.compile(rf"(?i){_NUMBER}(,\d+)*(\s+(\d+|qid):{_NUMBER})*")
_CLOCKS = re.compile(r"\S+(\s+\d\d?:[0-5]\d)*")


def is_libsvm(head: str) -> bool:
    """Tell whether the first lines are labels and pairs, and the pairs are not times of day."""
    lines = [line for _, line in _data_lines(head)]
    if not all(map(_LINE.fullmatch, lines[:5])) or not any(":" in line for line in lines[:5]):
        return False
    if not all(map(_CLOCKS.fullmatch, lines)):
        return True
    # Indices rise along each line, and take every number from the first on. Hours do not.
    indices = [list(map(int, re.findall(r"(\d+):", line))) for line in lines]
    used = set().union(*indices)
    are_rising = all(row == sorted(set(row)) for row in indices) and max(map(len, indices)) > 1
    return are_rising and min(used) <= 1 and len(used) > max(used) - min(used)


class LibsvmTable(Table):
    """The columns are ``label``, then ``feature_1``, ``feature_2``, ... by the file's indices."""

    line_word = "line"

    def __init__(self, file: TextFile, options: ReadOptions, expected: Collection[str]) -> None:
        from sklearn.datasets import load_svmlight_file

        super().__init__(file.name, options)
        with file.open() as stream:
            data = dict(_data_lines(file.read(stream, -1)))
        if several := next((n for n, line in data.items() if "," in line.split()[0]), None):
            raise TableError(
                tr(
                    "{place} has several labels, and a table has one. In Python, "
                    "KNeighborsClassifier takes several: read the file with scikit-learn's "
                    "load_svmlight_file(multilabel=True) and MultiLabelBinarizer.",
                    place=self.place(several),
                )
            )
        try:
            content = io.BytesIO("\n".join(data.values()).encode())
            matrix, labels = load_svmlight_file(content, zero_based=True)
        except (ValueError, OverflowError) as error:
            cause = str(error).rstrip(".")
            raise TableError(
                tr("{name} cannot be read as LIBSVM: {cause}.", name=self.name, cause=cause)
            ) from None
        # A feature that is zero in every row is absent from the file, yet a model may need it.
        asked = [int(name[8:]) for name in expected if re.fullmatch(r"feature_\d{1,5}", name)]
        first = min(1, matrix.indices.min(initial=1), *asked)
        stop = max([matrix.shape[1], *(index + 1 for index in asked)])
        check_width(self.name, stop - first + 1)
        check_implied_zeros(self.name, len(labels) * (stop - first) - matrix.nnz)
        matrix.resize(len(labels), stop)
        self._matrix, self._lines = matrix[:, first:], pl.Series(list(data), dtype=pl.Int64)
        self._labels = pl.Series(labels)
        if (self._labels == self._labels.cast(pl.Int32, strict=False)).all(ignore_nulls=False):
            self._labels = self._labels.cast(pl.Int64)
        self.rename(["label", *(f"feature_{index}" for index in range(first, stop))])

    def _batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        size = max(100, BATCH_CELLS // len(self.columns))
        for start in range(0, len(self._lines), size):
            rows = slice(start, start + size)
            columns = [self._labels[rows], *self._matrix[rows].toarray(order="F").T]
            yield pl.DataFrame(dict(zip(self.columns, columns, strict=True))), self._lines[rows]


def _data_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if data := line.partition("#")[0].strip():
            yield number, data
