"""Which ids and which free text are too personal to keep unasked."""

import re

import polars as pl

from nearkin.auto.encoding.roles import is_named_as_id, mean_words

_PERSONAL_NAME = re.compile(
    r"(?i)phone|mobile|mail|passport|(national|tax).?id|(account|card|security).?n(o|r|um)"
    r"|(^|[\W_])(tel|ssn|iban)($|[\W_])"
    r"|身份|[证證卡账帳][号號]|手[机機]|[电電][话話]|[护護]照|[邮郵]箱"
)
#: An e-mail address, or words with no digit, as in a person's name.
_PERSONAL_CELL = r"@|^\D+\s\D+$|^\p{Han}+$"
_NAME_OR_ADDRESS = re.compile(r"(?i)name|addr|street|contact|[姓名]$|[地住]址|[联聯][系絡]")
_EMAIL = r"[A-Za-z0-9._%+'-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+"
#: Text of more words than this is taken for sentences, whatever its heading or capitals.
_LONGEST_NAME, _LONGEST_ADDRESS = 12, 20


def may_identify_people(cells: pl.Series) -> bool:
    """Only serial numbers and codes under a heading such as ``id`` are taken to be harmless."""
    if _PERSONAL_NAME.search(cells.name):
        return True
    if cells.dtype.is_numeric():
        return False
    return (
        not is_named_as_id(cells.name) or cells.cast(pl.String).str.contains(_PERSONAL_CELL).any()
    )


def are_names_or_addresses(texts: pl.Series) -> bool:
    """Whether text of several words is short, and headed as such or mostly in capitalised words."""
    texts = texts.drop_nulls()
    is_headed = _PERSONAL_NAME.search(texts.name) or _NAME_OR_ADDRESS.search(texts.name)
    if mean_words(texts) > (_LONGEST_ADDRESS if is_headed else _LONGEST_NAME):
        return False
    texts = without_emails(texts, "E")
    upper, lower = (texts.str.count_matches(rf"(^|\s)\p{{{case}}}").sum() for case in ("Lu", "Ll"))
    return bool(is_headed) or 2 * upper > 2 * lower + len(texts)


def without_emails(texts: pl.Series, stand_in: str = "(e-mail)") -> pl.Series:
    return texts.str.replace_all(_EMAIL, stand_in)
