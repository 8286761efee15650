"""Free text, which becomes a vector by latent semantic analysis: TF-IDF, then its main directions.

Nothing here sees the target. The spaces learn from it later, as they do for any other field.
scikit-learn is imported only when a text is met.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self
from zlib import crc32

import numpy as np
import polars as pl

from nearkin.arrays import Float32Matrix
from nearkin.columns.column import Column, Profile
from nearkin.columns.embeddings import Vector
from nearkin.columns.unmeasured import Ignored
from nearkin.locks import built_once, state_without_built
from nearkin.messages import Message, Reason
from nearkin.personal import EMAIL, PERSONAL_HEADING, PHONE_OR_IDENTITY
from nearkin.tables import is_named_as_id
from nearkin.threads import one_blas_thread

#: A word, or any other single character. Chinese and Japanese have no spaces, so each of their
#: characters is a token, and the pairs of tokens stand in for their words.
_TOKEN = r"[^\W\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+|\S"
_ASCII_EMAIL = r"[A-Za-z0-9._%+'-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+"
_NAME_OR_ADDRESS = re.compile(r"(?i)name|addr|street|contact|[姓名]$|[地住]址|[联聯][系絡]")
#: Text of more words than this is taken for sentences, whatever its capitals or its heading.
_LONGEST_NAME, _LONGEST_ADDRESS = 12, 20
#: This few different sentences may be the answers that a form offers, and so are categories.
_MOST_SENTENCES = 100
#: These keep a vocabulary, which is stored in the model, to about 5 MB.
_MOST_TERMS, _MOST_DIRECTIONS = 10_000, 128
#: A small table gets fewer directions, because its later ones would describe single texts.
_FEWEST_DIRECTIONS, _TEXTS_PER_DIRECTION = 16, 8
#: The terms and the directions come from a sample of this size, which bounds the time to learn.
_MOST_TEXTS, _MOST_CHARACTERS = 20_000, 3_000_000
#: The rest of a longer text is not read, so that one cell cannot take all the time.
_LONGEST_TEXT = 10_000
#: The texts whose terms are counted at a time, which bounds the memory.
_TEXTS_PER_PIECE = 2048
#: Far above any coordinate that a fit gives, and low enough that no sum overflows.
_LARGEST_COORDINATE = 1e6


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A text's point is the sum of its terms' vectors, scaled to length 1."""

    terms: list[str]  # tokens, and pairs of them
    vectors: Float32Matrix  # (n_terms, n_directions)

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
        """Without the terms that occur in the ``removed`` texts and in none that is ``left``."""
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
    def _counter(self) -> Any:
        return _new_counter(vocabulary=self.terms).fit([])

    __getstate__ = state_without_built


_NO_VOCABULARY = Vocabulary([], np.empty((0, 0), np.float32))


@dataclass(frozen=True, kw_only=True, repr=False)
class Text(Vector):
    """Contact details are taken out of the text as it is read, so that none is stored."""

    vocabulary: Vocabulary = field(default=_NO_VOCABULARY, compare=False)
    #: Older models took out only e-mail addresses in ASCII, and must read text as they did.
    hides_numbers: bool = False

    role = "text"

    @classmethod
    def detect(cls, profile: Profile) -> Column | None:
        """Whether such text stays in use is decided later, by whether it improves the score."""
        if profile.format.kind != "text" or is_named_as_id(profile.name) or not _is_free(profile):
            return None
        if _are_names_or_addresses(profile.present):
            return Ignored.of(profile, Reason.PERSONAL_TEXT())
        return cls.of(profile, Reason.UNTESTED_TEXT())

    @classmethod
    def of(cls, profile: Profile, why: Message | None = None, **more: Any) -> Self:
        return super().of(profile, why, hides_numbers=True)

    def read(self, cells: pl.Series) -> pl.Series:
        texts = (
            super()
            .read(cells)
            .str.replace_all(EMAIL if self.hides_numbers else _ASCII_EMAIL, "(e-mail)")
        )
        return texts.str.replace_all(PHONE_OR_IDENTITY, "(number)") if self.hides_numbers else texts

    def training_values(self, profile: Profile) -> pl.Series:
        """Sentences stay as they were typed, with no correction of their letter case."""
        return self.read(profile.given)

    def learned(self, values: pl.Series) -> Self:
        vocabulary = learn_vocabulary(values)
        length = vocabulary.vectors.shape[1]
        return replace(self, vocabulary=vocabulary, length=length, marks_missing=True)

    def vectors(self, values: pl.Series) -> np.ndarray:
        return self.vocabulary.embed(values)

    def forgetting(self, removed: pl.Series, left: pl.Series) -> Self:
        return replace(self, vocabulary=self.vocabulary.without(removed, left))

    def is_sound(self) -> bool:
        terms, vectors = self.vocabulary.terms, self.vocabulary.vectors
        fits = vectors.shape == (len(set(terms)), self.length) and len(terms) == len(vectors) > 0
        return super().is_sound() and fits and bool(np.abs(vectors).max() < _LARGEST_COORDINATE)


def _is_free(profile: Profile) -> bool:
    """Whether text is sentences. Many long texts are, even if they repeat, as copied rows do."""
    assert profile.distinct is not None
    n_distinct = len(profile.distinct)
    if n_distinct > max(len(profile.present) / 2, 5):
        return _mean_words(profile.distinct) >= 4
    return n_distinct > _MOST_SENTENCES and _mean_words(profile.distinct) >= 8


def _mean_words(texts: pl.Series) -> float:
    """A Chinese character says about as much as half a word."""
    return float(texts.str.count_matches(r"\p{Han}{1,2}|[^\s\p{Han}]+").to_numpy().mean())


def _are_names_or_addresses(texts: pl.Series) -> bool:
    """Whether text of several words is short, and headed as such or mostly in capitalised words."""
    is_headed = PERSONAL_HEADING.search(texts.name) or _NAME_OR_ADDRESS.search(texts.name)
    if _mean_words(texts) > (_LONGEST_ADDRESS if is_headed else _LONGEST_NAME):
        return False
    texts = texts.str.replace_all(EMAIL, "E")
    upper, lower = (texts.str.count_matches(rf"(^|\s)\p{{{case}}}").sum() for case in ("Lu", "Ll"))
    return bool(is_headed) or 2 * upper > 2 * lower + len(texts)


def learn_vocabulary(cells: pl.Series) -> Vocabulary:
    """The result is the same for any order of the cells, and however often each is repeated."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    counter = _new_counter()
    present = counter.fit_transform(_sample(cells) or ["?"])
    n_texts = np.bincount(present.indices)  # for each term
    # A term of one text joins it to no other.
    n_kept = min(np.count_nonzero(n_texts > 1) or len(n_texts), _MOST_TERMS)
    kept = np.sort(np.argsort(-n_texts, kind="stable")[:n_kept])

    weighting = TfidfTransformer()
    weighted = weighting.fit_transform(present[:, kept])
    wanted = np.clip(present.shape[0] // _TEXTS_PER_DIRECTION, _FEWEST_DIRECTIONS, _MOST_DIRECTIONS)
    with one_blas_thread():  # BLAS sums in an order that depends on its threads
        _, sizes, directions = randomized_svd(
            weighted, min(wanted, *weighted.shape), n_iter=3, transpose=False, random_state=0
        )
    vectors = (directions[sizes > 1e-4 * sizes[0]] * weighting.idf_).T
    terms = counter.get_feature_names_out()[kept].tolist()
    return Vocabulary(terms, np.ascontiguousarray(vectors, np.float32))


def _new_counter(**more: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(
        token_pattern=_TOKEN, ngram_range=(1, 2), binary=True, dtype=np.float32, **more
    )


def _sample(cells: pl.Series) -> list[str]:
    texts = cells.drop_nulls().str.head(_LONGEST_TEXT).unique().sort()
    hashes = np.fromiter((crc32(text.encode()) for text in texts), np.uint32, len(texts))
    texts = texts.gather(np.argsort(hashes, kind="stable")[:_MOST_TEXTS])
    return texts.filter(texts.str.len_chars().cum_sum() <= _MOST_CHARACTERS).to_list()
