"""From free text to a point, by latent semantic analysis: TF-IDF, and then its main directions.

Nothing here sees the target. The spaces learn from it later, as they do for any other field.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from nearkin.locks import built_once, state_without_built
from nearkin.threads import one_blas_thread

#: A word, or any other single character. Chinese and Japanese have no spaces, so each of their
#: characters is a token, and the pairs of tokens stand in for their words.
_TOKEN = r"[^\W\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+|\S"
_MOST_TERMS = 10_000
MOST_DIRECTIONS = 128
_FEWEST_DIRECTIONS, _TEXTS_PER_DIRECTION = 16, 8
#: The terms and the directions come from a sample of this size.
_MOST_TEXTS, _MOST_CHARACTERS = 20_000, 3_000_000
#: The rest of a longer text is not read.
_LONGEST_TEXT = 10_000
_TEXTS_PER_PIECE = 2048


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A text's point is the sum of its terms' vectors, scaled to length 1."""

    terms: list[str]  # tokens, and pairs of them
    vectors: np.ndarray  # (n_terms, n_directions), float32

    def embed(self, cells: pl.Series) -> np.ndarray:
        """A point for each cell: NaN if it is missing, or has no known term.

        A text gets the same bits in any batch: a term counts once, so the sparse product only adds,
        and it does so in the order of the terms.
        """
        texts = cells.fill_null("").str.head(_LONGEST_TEXT)
        distinct = texts.unique().sort()
        points = np.empty((len(distinct), self.vectors.shape[1]), np.float32)
        for start in range(0, len(distinct), _TEXTS_PER_PIECE):
            present = self._counter().transform(distinct.slice(start, _TEXTS_PER_PIECE).to_list())
            sums = present.sorted_indices() @ self.vectors
            with np.errstate(invalid="ignore", divide="ignore"):
                lengths = np.sqrt(np.cumsum(np.square(sums, dtype=np.float64), axis=1)[:, -1:])
                points[start : start + len(sums)] = sums / lengths
        return points[texts.rank("dense").to_numpy() - 1]

    def without(self, removed: pl.Series, left: pl.Series) -> "Vocabulary":
        """Less the terms that the ``removed`` texts have and those that are ``left`` do not."""
        is_gone = np.zeros(len(self.terms), np.bool_)
        for cells, mark in ((removed, True), (left, False)):
            texts = cells.drop_nulls().str.head(_LONGEST_TEXT).unique()
            for start in range(0, len(texts), _TEXTS_PER_PIECE):
                piece = texts.slice(start, _TEXTS_PER_PIECE).to_list()
                is_gone[self._counter().transform(piece).indices] = mark
                if not is_gone.any() and not mark:
                    return self
        if is_gone.all():  # no text has this term
            return Vocabulary([" "], np.zeros_like(self.vectors[:1]))
        return Vocabulary(list(compress(self.terms, ~is_gone)), self.vectors[~is_gone])

    @built_once
    def _counter(self) -> CountVectorizer:
        return _new_counter(vocabulary=self.terms).fit([])

    __getstate__ = state_without_built


def learn_vocabulary(cells: pl.Series) -> Vocabulary:
    """The same for any order of the cells, and however often each is repeated."""
    counter = _new_counter()
    present = counter.fit_transform(_sample(cells) or ["?"])
    n_texts = np.bincount(present.indices)  # for each term
    # A term of one text joins it to no other.
    n_kept = min(np.count_nonzero(n_texts > 1) or len(n_texts), _MOST_TERMS)
    kept = np.sort(np.argsort(-n_texts, kind="stable")[:n_kept])

    weighting = TfidfTransformer()
    weighted = weighting.fit_transform(present[:, kept])
    wanted = np.clip(present.shape[0] // _TEXTS_PER_DIRECTION, _FEWEST_DIRECTIONS, MOST_DIRECTIONS)
    with one_blas_thread():  # BLAS sums in an order that depends on its threads
        _, sizes, directions = randomized_svd(
            weighted, min(wanted, *weighted.shape), n_iter=3, transpose=False, random_state=0
        )
    vectors = (directions[sizes > 1e-4 * sizes[0]] * weighting.idf_).T
    terms = counter.get_feature_names_out()[kept].tolist()
    return Vocabulary(terms, np.ascontiguousarray(vectors, np.float32))


def _new_counter(**more: Any) -> CountVectorizer:
    return CountVectorizer(
        token_pattern=_TOKEN, ngram_range=(1, 2), binary=True, dtype=np.float32, **more
    )


def _sample(cells: pl.Series) -> list[str]:
    texts = cells.drop_nulls().str.head(_LONGEST_TEXT).unique().sort()
    hashes = np.fromiter((crc32(text.encode()) for text in texts), np.uint32, len(texts))
    texts = texts.gather(np.argsort(hashes, kind="stable")[:_MOST_TEXTS])
    return texts.filter(texts.str.len_chars().cum_sum() <= _MOST_CHARACTERS).to_list()
