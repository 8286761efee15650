"""Values as people read them, in explanations, plots and reports alike."""

import datetime
import math
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from typing import Any

from nearkin.language import mark, mark_n, quote, tr, tr_n

MISSING = "–"

_COUNTED = {
    "row": mark_n("{n:,} row", "{n:,} rows"),
    "training row": mark_n("{n:,} training row", "{n:,} training rows"),
    "line": mark_n("{n:,} line", "{n:,} lines"),
    "column": mark_n("{n:,} column", "{n:,} columns"),
    "cell": mark_n("{n:,} cell", "{n:,} cells"),
    "field": mark_n("{n:,} field", "{n:,} fields"),
    "class": mark_n("{n:,} class", "{n:,} classes"),
}
_NUMBERED = {
    "row": mark_n("row {numbers}", "rows {numbers}"),
    "sheet row": mark_n("sheet row {numbers}", "sheet rows {numbers}"),
    "line": mark_n("line {numbers}", "lines {numbers}"),
}

#: What would move a terminal's cursor, reorder the text around it, or not be encodable.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def show(value: Any, longest: int | None = None) -> str:
    """A label, name or cell as one line of text, cut in the middle if it is too long."""
    if _is_missing(value):
        return MISSING
    if isinstance(value, tuple):
        text = ", ".join(map(show, value))
    elif isinstance(value, float):
        text = number(value, 6)
    elif isinstance(value, datetime.datetime):
        text = str(value).removesuffix(" 00:00:00")
    else:
        text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(value))
    if longest is None or len(text) <= longest:
        return text
    tail = longest // 3  # labels that begin alike usually differ at the end
    return f"{text[: longest - tail - 1]}…{text[-tail:]}"


def show_column(values: Sequence[Any], digits: int = 6, longest: int | None = None) -> list[str]:
    """`show` for cells that stand one above the other: numbers get the same decimals."""
    texts = [number(v, digits) if isinstance(v, float) else show(v, longest) for v in values]
    floats = {i: v for i, v in enumerate(values) if isinstance(v, float) and math.isfinite(v)}
    if not floats or any("e" in texts[i] for i in floats):
        return texts
    largest = max(map(abs, floats.values()))
    most = max(digits - 1 - math.floor(math.log10(largest)), 0) if largest else 0
    if any(0 < abs(value) < 10.0 ** (1 - most) and value % 1 for value in floats.values()):
        return texts  # common decimals would leave a small value less than two digits
    decimals = max(len(f"{v:.{most}f}".rstrip("0").partition(".")[2]) for v in floats.values())
    return [f"{floats[i]:.{decimals}f}" if i in floats else text for i, text in enumerate(texts)]


def number(value: float, digits: int = 3) -> str:
    """At least this many significant digits, and never a rounded-off whole part."""
    if math.isnan(value):
        return MISSING
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e16 else f"{value:.{digits}g}"


def amounts(values: Sequence[float], digits: int = 4, signed: bool = False) -> list[str]:
    """`show_column` for quantities such as prices: ``412,300``, or if ``signed``, ``+412,300``."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    decimals = max(digits - 1 - math.floor(math.log10(largest)), 0) if largest else 0
    rounded = [round(float(value), decimals) + 0.0 for value in values]
    texts = show_column(rounded, digits)
    if 1e4 <= largest < 1e16:
        texts = [re.sub(r"(?<![.\d])\d+", lambda whole: f"{int(whole[0]):,}", t) for t in texts]
    return ["+" * (signed and v > 0) + text for v, text in zip(rounded, texts, strict=True)]


def amount(value: float, digits: int = 4) -> str:
    return amounts([value], digits)[0]


def with_unit(figure: str, unit: str | None) -> str:
    """``335 万``, but with a currency sign in front: ``-$5``."""
    if unit is not None and len(unit) == 1 and unicodedata.category(unit) == "Sc":
        return re.sub(r"(?=\d)", unit, figure, count=1)
    return figure if unit is None else f"{figure} {show(unit)}"


def heading_with(name: str, unit: str | None) -> str:
    """``price (万)``."""
    return name if unit is None else f"{name} ({unit})"


def percent(share: float, decimals: int = 0) -> str:
    """A percentage that is 0% or 100% only if the share is."""
    step = 10.0**-decimals
    if 1e-9 < 100 * share <= step / 2:
        return f"<{step:.{decimals}f}%"
    if 1e-9 < 100 * (1 - share) <= step / 2:
        return f">{100 - step:.{decimals}f}%"
    return f"{round(share, 12):z.{decimals}%}"  # so that the last bits do not decide a half


def count(n: int, noun: str) -> str:
    """``1 row`` or ``1,200 rows``."""
    return tr_n(*_COUNTED[noun], n)


def listing(items: Iterable[str], most: int = 6, either: bool = False) -> str:
    """``a, b and c``, or ``a, b or c``, in at most ``most`` parts: the last may be ``5 more``."""
    items = list(items)
    if len(items) > most:
        first, n_more = tr(", ").join(items[: most - 1]), len(items) - most + 1
        return tr("{first} and {n:,} more", first=first, n=n_more)
    if len(items) < 2:
        return "".join(items)
    pattern = mark("{first} or {last}") if either else mark("{first} and {last}")
    return tr(pattern, first=tr(", ").join(items[:-1]), last=items[-1])


def quoted(names: Iterable[Any], most: int = 9) -> str:
    """``'a', 'b' and 'c'``."""
    return listing(map(quote, names), most)


def numbered(noun: str, numbers: Iterable[int], total: int | None = None) -> str:
    """``line 3`` or ``lines 3, 5 and 8``. ``total`` counts them, if only the first are given."""
    numbers = list(numbers)
    shown, total = list(map(str, numbers[:5])), total or len(numbers)
    if total == len(shown):
        return tr_n(*_NUMBERED[noun], total, numbers=listing(shown))
    first = tr_n(*_NUMBERED[noun], total, numbers=tr(", ").join(shown))
    return tr("{rows} and {n:,} more", rows=first, n=total - len(shown))


def between(low: object, high: object) -> str:
    """``3 to 5``."""
    return tr("{low} to {high}", low=low, high=high)


def clauses(parts: Iterable[str]) -> str:
    """``a; b; c``, without the empty parts."""
    return tr("; ").join(filter(None, parts))


def sentences(*parts: object) -> str:
    """One after the other. Chinese has no space after a full stop."""
    texts = [str(part) for part in parts if part]
    return "".join(text + " " * (text[-1] not in "。？") for text in texts).rstrip()


def full_stop(phrase: str) -> str:
    return tr("{phrase}.", phrase=phrase)


def capitalized(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def unused_name(name: str, taken: Container[Any]) -> str:
    """The name, with as many underscores added as make it new."""
    return unused_name(f"{name}_", taken) if name in taken else name


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def jsonable(value: Any) -> Any:
    """The value in types that `json.dumps` takes. NaN and infinity become None."""
    match value:
        case dict():
            return {key: jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [jsonable(item) for item in value]
        case float():
            return float(value) if math.isfinite(value) else None
        case None | int() | str():
            return value
        case datetime.date():
            return value.isoformat()
    return jsonable(value.tolist()) if hasattr(value, "tolist") else str(value)
