"""Embeddings, and the vocabularies of free text.

``column.I``, ``column.I.missing``   an embedding's rows that are not missing, and which are
``terms.I``, ``vectors.I``           the I-th used column's terms, and a vector for each
"""

import numpy as np
import polars as pl

from nearkin.auto.encoding.columns import Column
from nearkin.auto.encoding.embeddings import in_rows
from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.encoding.vocabulary import MOST_DIRECTIONS, Vocabulary
from nearkin.auto.packing.stored import Stored, pack_text, require

#: Far above any that a fit gives, and low enough that no sum overflows.
_LARGEST_COORDINATE = 1e6


def pack_embedding(name: str, cells: pl.Series) -> dict[str, np.ndarray]:
    return {name: cells.drop_nulls().to_numpy(), f"{name}.missing": cells.is_null().to_numpy()}


def unpack_embedding(stored: Stored, name: str, column: Column, n_rows: int) -> pl.Series:
    rows = np.flatnonzero(~stored.take(f"{name}.missing", "b", n_rows))
    matrix = stored.take(name, "f", len(rows), column.length)
    require(matrix.dtype in (np.float32, np.float64), name)
    return in_rows(column.name, matrix, rows, n_rows)


def write(stored: Stored, encoding: Encoding) -> None:
    for i, vocabulary in encoding.vocabularies.items():
        stored.put("terms", {i: pack_text(pl.Series(vocabulary.terms))})
        stored.put("vectors", {i: vocabulary.vectors})


def read(stored: Stored, used: list[Column], encoding: Encoding) -> dict[int, Vocabulary]:
    """The vocabularies. Also checks that each vector has a field for each of its parts."""
    vocabularies = {}
    for i, column in enumerate(used):
        n_parts = len(encoding.parts.get(i, ()))
        if column.role == "text":
            terms = stored.text(f"terms.{i}")
            require(len(terms) and terms.is_unique().all() and not terms.has_nulls(), "terms")
            vectors = stored.take(f"vectors.{i}", "f", len(terms), n_parts)
            require(0 < n_parts <= MOST_DIRECTIONS, "vectors")
            require(np.abs(vectors).max() < _LARGEST_COORDINATE, "vectors")
            vocabularies[i] = Vocabulary(terms.to_list(), np.ascontiguousarray(vectors, np.float32))
        else:
            require(n_parts == column.length, "fields")
    return vocabularies
