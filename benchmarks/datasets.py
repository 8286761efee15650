"""The benchmarks' data. It comes from Debian packages, and stays out of the repository.

``make bench-data`` unpacks them into ``build/data``; ``NEARKIN_DATA`` names another folder.
Fashion-MNIST is by Zalando Research (MIT licence). The tables are from the UCI Machine Learning
Repository, as collected in the R package mlbench by Friedrich Leisch and Evgenia Dimitriadou, and
from the R packages modeldata (Max Kuhn), carData (John Fox, Sanford Weisberg and Brad Price) and
ggplot2 (Hadley Wickham and others), whose manuals credit each table's source. GCIDE is
the GNU Collaborative International Dictionary of English (GPL).
"""

import gzip
import lzma
import os
import re
import warnings
import zlib
from pathlib import Path

import numpy as np

from benchmarks.encoder import encode_by_tokens

_SOURCES_AND_SOUNDS = re.compile(r"\[[^\]]*\]|\\[^\\\n]*\\")  # [1913 Webster], \A*ban"don\ in GCIDE
FOLDER = Path(os.environ.get("NEARKIN_DATA", Path(__file__).parent.parent / "build" / "data"))


def _find(name):
    path = next(FOLDER.rglob(name), None)
    if path is None:
        raise SystemExit(f"{name} is not under {FOLDER}: run `make bench-data` first.")
    return path


def mlbench(name):
    """A table of mlbench, as a pandas frame."""
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the files do not say that their text is ASCII
        frame = rdata.read_rda(_find(f"{name}.rda"))[name]
    return frame.rename(columns=str).reset_index(drop=True)


def r_table(package, name):
    """A table from an R package's lazy-load database, as a pandas frame."""
    import rdata

    index = _find(f"{package}/data/Rdata.rdx")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # as above; and tibbles are read as plain frames
        offset, length = rdata.read_rds(index)["variables"][name]
        with index.with_suffix(".rdb").open("rb") as database:
            database.seek(offset)
            record = database.read(length)[4:]  # after the unpacked length
        if record[:1] == b"Z":
            stream = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2}])
            serialised = stream.decompress(record[1:])
        else:
            serialised = zlib.decompress(record)
        frame = rdata.conversion.convert(rdata.parser.parse_data(serialised, extension=".rds"))
    return frame.rename(columns=str).reset_index(drop=True)


def fashion_mnist():
    """X_train, y_train, X_test, y_test, with a row of 784 bytes per image."""

    def read(name, header_bytes):
        data = gzip.decompress(_find(f"{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header_bytes)

    return (
        read("train-images-idx3", 16).reshape(-1, 784),
        read("train-labels-idx1", 8),
        read("t10k-images-idx3", 16).reshape(-1, 784),
        read("t10k-labels-idx1", 8),
    )


def paragraphs(n_rows):
    """Embeddings of distinct paragraphs of the GCIDE dictionary, in a seeded order."""
    if not (kept := FOLDER / f"paragraphs-{n_rows}.npy").exists():
        with gzip.open(_find("gcide.dict.dz"), "rt", encoding="latin-1") as file:
            plain = _SOURCES_AND_SOUNDS.sub(" ", file.read()).lower()
        word_lists = (re.findall("[a-z]+", each) for each in re.split(r"\n\s*\n", plain))
        texts = sorted({" ".join(words[:40]) for words in word_lists if len(words) > 3})
        chosen = np.random.default_rng(0).permutation(len(texts))[:n_rows]
        np.save(kept, encode_by_tokens([texts[i] for i in chosen]))
    return np.load(kept)


def split_table(name, label, n_train):
    """X_train, y_train, X_test, y_test of a numeric table, in the order of its rows."""
    frame = mlbench(name)
    X = np.ascontiguousarray(frame.drop(columns=label), np.float64)
    y = frame[label].cat.codes.to_numpy()
    return X[:n_train], y[:n_train], X[n_train:], y[n_train:]
