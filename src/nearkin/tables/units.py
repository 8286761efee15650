"""Numbers that are typed with a unit, such as ``76.76平米``, ``74 bhp`` or ``$1.2M``."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import polars as pl

#: What the start of a unit multiplies by. So 亿 converts to 万, and km to m.
_MULTIPLIERS = {
    **dict.fromkeys(["万亿", "萬億", "trillion"], 1e12),
    **dict.fromkeys(["billion", "bn", "B"], 1e9),
    **dict.fromkeys(["亿", "億"], 1e8),
    **dict.fromkeys(["千万", "千萬"], 1e7),
    **dict.fromkeys(["百万", "百萬", "million", "M"], 1e6),
    **dict.fromkeys(["万", "萬"], 1e4),
    **dict.fromkeys(["thousand", "千", "k", "K"], 1e3),
}
#: A km² is not a thousand m², so a power has no multiplier.
_MULTIPLIED = re.compile(rf"(?s)({'|'.join(_MULTIPLIERS)})(?!m[23²³])(.*)")

_SIGN = "[-+−–]"
_WITH_DIGITS = "m[23]|ft2|/100"  # as in m2 and mg/100g
_PARTS = (
    rf"^(?<sign>{_SIGN}|\()?"
    r"(?<before>(?:\p{L}\.?|\p{Sc})(?:\p{L}\.?|[\p{Sc}\s:：])*)?"
    rf"(?<number>{_SIGN}?[.,]?\d(?:[\d.,．，'’\s]*\d)?(?:[eE][-+]?\d+| ?[%％])?)\s*"
    rf"(?<after>(?:{_WITH_DIGITS}|[\p{{L}}\p{{So}}\p{{Sc}}/‰′″])(?:{_WITH_DIGITS}|[^\d(),，;；\n]|\(\D*\))*)?"
    r"(?<end>[-)])?$"
)
#: The commonest spellings that are tried as a column's unit.
_MOST_TRIED = 8
#: Text of more words is a sentence with a number in it. A Chinese word has up to three characters.
_WORD, _MOST_WORDS = re.compile(r"[\u4e00-\u9fff]{1,3}|[^\s/]+"), 4
#: Text that is on fewer than half of the cells is a unit only if it follows this many numbers.
#: Otherwise it is a slip or a remark, as in ``1O`` and ``5 or more``.
_FEWEST_NUMBERS = 3


class Unit(NamedTuple):
    """The text before and after a column's numbers. With neither, a multiplier may still follow."""

    before: str = ""
    after: str = ""

    def __str__(self) -> str:
        """What to call the unit. Text before the number is a label, unless it is all there is."""
        return self.before + self.after if self.has_currency or not self.after else self.after

    @property
    def has_currency(self) -> bool:
        return any(unicodedata.category(letter) == "Sc" for letter in self.before + self.after)

    @property
    def is_currency(self) -> bool:
        """Whether the unit is no more than a sign such as $."""
        return self.has_currency and len(str(self)) == 1

    def factor_from(self, typed: "Unit") -> float | None:
        """What brings a number that was ``typed`` in some unit to this one; None if nothing does.

        Either part of the unit may be left off.
        """
        own = {"", _key(self.before), _key(self.after)}
        if _key(typed.before) not in own:
            return None
        if _key(typed.after) in own:
            return 1.0
        (size, base), (own_size, own_base) = _multiplied(typed.after), _multiplied(self.after)
        return size / own_size if _key(base) in ("", _key(own_base)) else None


def find_unit(cells: pl.Series) -> Unit | None:
    """The unit that fits most of these cells, if they have one."""
    if not cells.str.contains(r"[\p{L}\p{S}/‰′″--eE+−]").any():
        return None
    parts = _split(cells).drop_nulls("number")
    counts = parts.group_by("before", "after").agg(n=pl.len(), n_numbers=pl.n_unique("number"))
    counts = counts.sort("n", "before", "after", descending=True).head(4 * _MOST_TRIED)
    typed = {Unit(before, after): sizes for before, after, *sizes in counts.rows()}

    def fitting(unit: Unit) -> np.ndarray:
        """How many cells, and how many different numbers, have this unit in some spelling."""
        return np.sum(
            [n for other, n in typed.items() if any(other) and unit.factor_from(other)], 0
        )

    def is_unit(unit: Unit) -> bool:
        if not 0 < len(_WORD.findall(f"{unit.before} {unit.after}")) <= _MOST_WORDS:
            return False
        n_cells, n_numbers = fitting(unit)
        return n_numbers >= _FEWEST_NUMBERS or 2 * n_cells >= len(parts) or _is_certain(unit)

    def rank(unit: Unit) -> tuple[float, ...]:
        return fitting(unit)[0], typed[unit][0], -_multiplied(unit.after)[0]

    unit = max(filter(is_unit, list(typed)[:_MOST_TRIED]), key=rank, default=None)
    return unit and _with_bare_numbers(unit, parts)


def strip_unit(cells: pl.Series, unit: Unit) -> tuple[pl.Series, pl.Series]:
    """Each cell's number as text, and the factor that brings it to ``unit``: null if none does."""
    # Most cells have just the unit, and cutting it off is far quicker than splitting them.
    numbers = cells.str.strip_prefix(unit.before).str.strip_suffix(unit.after).str.strip_chars()
    rows = (~numbers.str.contains(r"^-?[0-9][0-9.,]*$")).arg_true()
    parts = _split(cells.gather(rows))
    typed = parts.select("before", "after").unique()
    factors = pl.Series([unit.factor_from(Unit(*pair)) for pair in typed.rows()], dtype=pl.Float64)
    parts = parts.join(typed.with_columns(factor=factors), typed.columns, maintain_order="left")
    numbers.scatter(rows, parts["number"].fill_null(cells.gather(rows)))
    return numbers, pl.ones(len(cells), eager=True).scatter(rows, parts["factor"])


def _split(cells: pl.Series) -> pl.DataFrame:
    """The columns ``before``, ``number`` and ``after``. The number is null if there is not one."""
    parts = cells.str.extract_groups(_PARTS).struct.unnest()
    return parts.select(
        pl.col("before", "after").fill_null("").str.strip_chars(" :："),
        number=pl.col("sign").fill_null("") + pl.col("number") + pl.col("end").fill_null(""),
    )


def _is_certain(unit: Unit) -> bool:
    """Whether the text can be nothing but a currency or a multiplier. ``12B`` may be a flat."""
    return unit.has_currency or (unit.after in _MULTIPLIERS and unit.after not in "BMK")


def _with_bare_numbers(unit: Unit, parts: pl.DataFrame) -> Unit:
    """Drop the unit's multiplier if numbers without one are in ones, as 9500 is beside ``1.2万``.

    They have only left the unit off if they lie among the others, as 335 does beside ``420万``, and
    do not run up to where those begin.
    """
    size, base = _multiplied(unit.after)
    if size == 1 or (base and unit.after.isascii()):  # a bare 70 beside 68 kg is not in grams
        return unit
    whole = (
        pl.col("number").str.replace_all(r"[.,](\d\d?|\d{4,})$|\D", "").cast(float, strict=False)
    )
    bare, others = (
        parts.filter(pl.col("after") == after).select(whole).to_series().to_numpy()
        for after in ("", unit.after)
    )
    if not (bare := bare[bare > 0]).size:
        return unit
    lie_among = others.min() / 2 <= bare.mean() <= 2 * others.max()
    run_up = 10 * bare.max() >= size * max(others.min(), 1)
    return unit if lie_among and not run_up else unit._replace(after=base)


def _multiplied(unit: str) -> tuple[float, str]:
    """The unit's multiplier, and the rest of it."""
    found = _MULTIPLIED.fullmatch(unit)
    return (_MULTIPLIERS[found[1]], found[2].strip()) if found else (1.0, unit)


def _key(text: str) -> str:
    """Equal for spellings that differ in case, width, spaces or a plural, as ㎡ and m2 do."""
    folded = re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", text).casefold())
    return folded.removesuffix("s") if len(folded) > 2 else folded
