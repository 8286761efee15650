"""Which columns that only name the rows are too personal to keep unasked."""

import re

import polars as pl

from nearkin.auto.roles import is_named_as_id

_PERSONAL_NAME = re.compile(
    r"(?i)phone|mobile|mail|passport|(national|tax).?id|(account|card|security).?n(o|r|um)"
    r"|(^|[\W_])(tel|ssn|iban)($|[\W_])"
    r"|身份|[证證卡账帳][号號]|手[机機]|[电電][话話]|[护護]照|[邮郵]箱"
)
#: An e-mail address, or words with no digit, as in a person's name.
_PERSONAL_CELL = r"@|^\D+\s\D+$|^\p{Han}+$"


def may_identify_people(cells: pl.Series) -> bool:
    """Only serial numbers and codes under a heading such as ``id`` are taken to be harmless."""
    if _PERSONAL_NAME.search(cells.name):
        return True
    if cells.dtype.is_numeric():
        return False
    return (
        not is_named_as_id(cells.name) or cells.cast(pl.String).str.contains(_PERSONAL_CELL).any()
    )
