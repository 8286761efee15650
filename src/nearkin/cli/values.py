"""Reading the values of options. Like ``arguments``, it needs only the standard library."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection

from nearkin.language import tr

#: The largest k and the longest list of ks. Beyond either, the option was surely mistyped.
MOST_K, _MOST_KS = 1_000_000, 1000


def whole(least: int, most: int = 10**18) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"\s*\d{1,19}\s*", text) or not least <= int(text) <= most:
            if most == 10**18:
                raise ArgumentTypeError(
                    tr("{text!r} is not a whole number from {least} up", text=text, least=least)
                )
            raise ArgumentTypeError(
                tr(
                    "{text!r} is not a whole number from {least} to {most:,}",
                    text=text,
                    least=least,
                    most=most,
                )
            )
        return int(text)

    return read


def items_of(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,，、]", text)]


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        names = items_of(text.lower())
        for name in names:
            if name not in known:
                raise ArgumentTypeError(
                    tr("{value!r} is not one of {options}", value=name, options=", ".join(known))
                )
        return names

    return read


def ks(text: str) -> list[int]:
    found: set[int] = set()
    for item in items_of(text):
        span = re.fullmatch(r"(\d+) *(?:-|\.\.|:) *(\d+)", item)
        ends = sorted(map(whole(1, MOST_K), span.groups() if span else [item]))
        found.update(range(ends[0], ends[-1] + 1))
        if len(found) > _MOST_KS:
            raise ArgumentTypeError(
                tr("{text!r} is more than {most_ks:,} values", text=text, most_ks=_MOST_KS)
            )
    return sorted(found)


def _number(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan


def per_label(text: str) -> tuple[str, float]:
    label, _, number = text.replace("＝", "=").rpartition("=")
    if not label.strip() or not 0 <= _number(number) < math.inf:
        raise ArgumentTypeError(
            tr("{text!r} is not a label and a number from 0 up, such as yes=10", text=text)
        )
    return label.strip(), _number(number)


def class_weight(text: str) -> str | tuple[str, float]:
    if text.lower() == "balanced":
        return "balanced"
    if not re.search("[=＝]", text):
        raise ArgumentTypeError(
            tr("{text!r} is not balanced, or a label and a number such as yes=10", text=text)
        )
    return per_label(text)


def share(text: str) -> float:
    if not 0 < _number(text) < 1:
        raise ArgumentTypeError(
            tr("{text!r} is not a share between 0 and 1, such as 0.9 or 90%", text=text)
        )
    return _number(text)


def powers(text: str) -> list[float]:
    powers = list(map(_number, items_of(text)))
    if not all(power > 0 for power in powers):
        raise ArgumentTypeError(
            tr("{text!r} is not a number above 0, or a list of such", text=text)
        )
    return powers


def validation(text: str) -> str | int | float:
    if text.lower() in ("loo", "leave-one-out"):
        return "loo"
    number = _number(text)
    if 0 < number < 1:
        return number
    if number >= 2 and number.is_integer():
        return int(number)
    raise ArgumentTypeError(
        tr("{text!r} is not loo, 2 or more folds, or a share between 0 and 1", text=text)
    )


def separator(text: str) -> str:
    mark = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text, text)
    if len(mark) != 1 or mark in '"\r\n':
        raise ArgumentTypeError(tr("{text!r} is not one character, tab or space", text=text))
    return mark
