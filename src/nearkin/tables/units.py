"""Numbers that are typed with a unit, such as ``76.76平米``, ``74 bhp`` or ``$1.2M``."""

import re
import unicodedata
from typing import NamedTuple

import polars as pl

#: What the start of a unit multiplies by. So 亿元 converts to 万元, and km to m.
_MULTIPLIERS = {
    **dict.fromkeys(["万亿", "萬億", "trillion"], 1e12),
    **dict.fromkeys(["billion", "bn"], 1e9),
    **dict.fromkeys(["亿", "億"], 1e8),
    **dict.fromkeys(["千万", "千萬"], 1e7),
    **dict.fromkeys(["百万", "百萬", "million"], 1e6),
    **dict.fromkeys(["万", "萬"], 1e4),
    **dict.fromkeys(["thousand", "千", "k", "K"], 1e3),
}
#: A km² is not a thousand m², so a power has no multiplier.
_MULTIPLIED = re.compile(rf"({'|'.join(_MULTIPLIERS)})(?!m[23²³])(.*)")
#: These may be watts, metres and bytes. They multiply only money, or beside another multiplier.
_LETTERS = {"w": 1e4, "m": 1e6, "b": 1e9}
_SQUARE_METRES = re.compile("平方米|平米|平方$|平$|sqm")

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
_MOST_TRIED = 16
#: Text of more words is a sentence with a number in it. A Chinese word has up to three characters.
_WORD, _LONGEST_UNIT = re.compile(r"[\u4e00-\u9fff]{1,3}|[^\s/]+"), 4
#: Text on a smaller share of the cells is a slip or a remark, as in ``1O`` and ``5 or more``.
_LEAST_SHARE = 1 / 3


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
        if self.has_currency or not self.after or "" in (base, own_base):
            size, base = _as_letter(size, base)
            own_size, own_base = _as_letter(own_size, own_base)
        # 1.2万 may leave off the rest of its column's unit, but 12K is not a thousand times 12A.
        same = _key(base).removeprefix("元") == _key(own_base).removeprefix("元")
        fits = same or not (base or typed.after.isascii())
        return size / own_size if fits else None


def find_unit(cells: pl.Series) -> Unit | None:
    """The unit that fits most of these cells, if they have one."""
    if not cells.str.contains(r"[\p{L}\p{S}/‰′″--eE+−]").any():
        return None
    parts = _split(cells).drop_nulls("number")
    counts = parts.group_by("before", "after").len().sort("len", "before", "after", descending=True)
    typed = {Unit(*texts): n for *texts, n in counts.head(_MOST_TRIED).rows() if any(texts)}
    fitting = {
        unit: sum(n for other, n in typed.items() if unit.factor_from(other)) for unit in typed
    }

    def is_unit(unit: Unit) -> bool:
        is_certain = unit.has_currency or (unit.after in _MULTIPLIERS and unit.after != "K")
        is_short = len(_WORD.findall(f"{unit.before} {unit.after}")) <= _LONGEST_UNIT
        return is_short and (is_certain or fitting[unit] >= _LEAST_SHARE * len(parts))

    def rank(unit: Unit) -> tuple[float, ...]:
        return fitting[unit], typed[unit], -_multiplied(unit.after)[0]

    unit = max(filter(is_unit, typed), key=rank, default=None)
    return unit and _with_bare_numbers(unit, parts)


def mixes_multiplied_with_bare(cells: pl.Series) -> bool:
    """Whether some numbers have a multiplier, such as 万, and others nothing after them."""
    afters = (
        _split(cells.filter(cells.str.contains("[1-9]"))).drop_nulls("number")["after"].unique()
    )
    return "" in afters and any(_may_be_left_off(Unit("", after)) for after in afters)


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


def _may_be_left_off(unit: Unit) -> bool:
    """Whether a bare number may lack just the multiplier. 70 beside 68 kg is not in grams."""
    size, base = _as_letter(*_multiplied(unit.after))
    return size > 1 and (not base or size >= 1e4)


def _with_bare_numbers(unit: Unit, parts: pl.DataFrame) -> Unit:
    """Drop the unit's multiplier if the bare numbers are in ones, as 9500 is beside ``1.2万``.

    They are if they end near where the others begin, or if they are many and lie outside the
    others' range. Otherwise they have left the unit off, as 335 has beside ``420万``.
    """
    if not _may_be_left_off(unit):
        return unit
    digits = pl.col("number").str.normalize("NFKC").str.replace_all(r"[.,](\d\d?|\d{4,})$|\D", "")
    bare, others = (
        parts.filter(after=after).select(digits.cast(float, strict=False)).to_series().to_numpy()
        for after in ("", unit.after)
    )
    if not (bare := bare[bare > 0]).size:
        return unit
    size, base = _as_letter(*_multiplied(unit.after))
    end_where_others_begin = others.min() <= 10 and bare.min() < size <= 10 * bare.max()
    lie_apart = not others.min() / 2 <= bare.mean() <= 2 * others.max()
    is_sure = unit.has_currency or unit.after.lower() not in _LETTERS
    are_in_ones = end_where_others_begin or (is_sure and lie_apart and 20 * len(bare) > len(parts))
    return unit._replace(after=base) if are_in_ones else unit


def _as_letter(size: float, base: str) -> tuple[float, str]:
    """`_multiplied`'s result, with the `_LETTERS` taken for multipliers."""
    return (_LETTERS[base.lower()], "") if size == 1 and base.lower() in _LETTERS else (size, base)


def _multiplied(unit: str) -> tuple[float, str]:
    """The unit's multiplier, and the rest of it."""
    found = _MULTIPLIED.fullmatch(unit)
    return (_MULTIPLIERS[found[1]], found[2].strip()) if found else (1.0, unit)


def _key(text: str) -> str:
    """Equal for spellings that differ in case, width, spaces or a plural, as ㎡ and m2 do."""
    folded = re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", text).casefold())
    folded = _SQUARE_METRES.sub("m2", folded)
    return folded.removesuffix("s") if len(folded) > 2 else folded
