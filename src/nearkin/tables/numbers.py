"""Numbers as people and spreadsheets spell them."""

import re

import polars as pl

_OTHER_MARK = {".": ",", ",": "."}


def read_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Return each cell's value with this decimal mark, or null where it is not a number.

    Understands ``1,234.5``, ``1 234``, ``1e3``, ``(5)``, ``5-``, ``$5`` and ``5%``. A percentage
    becomes a fraction, which is what Excel stores for it.
    """
    if cells.str.contains(r"[\p{L}--eEinftyINFTYｅＥ]").all():
        return cells.clear(len(cells)).cast(pl.Float64)
    plain = (
        cells.str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(r"\s?\p{Sc}\s?", "")
        .str.replace(r"^\(([\d.,].*)\)$", "-${1}")
        .str.replace(r"^([\d.,].*)-$", "-${1}")
    )
    is_number = plain.str.contains(_pattern(decimal))
    values = (
        plain.str.replace_all(f"[{_OTHER_MARK[decimal]} '’]", "")
        .str.replace(decimal, ".", literal=True)
        .str.replace("%", "e-2", literal=True)
        .cast(pl.Float64, strict=False)
    )
    return pl.select(pl.when(is_number).then(values)).to_series().alias(cells.name)


def _pattern(decimal: str) -> str:
    group = f"[{_OTHER_MARK[decimal]} '’]"
    mark = re.escape(decimal)
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    return rf"^[+-]?(({whole}({mark}\d*)?|{mark}\d+)([eE][+-]?\d+| ?%)?|(?i:inf|infinity))$"
