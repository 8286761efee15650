"""What a column's heading says of its cells."""

import re

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_\d]))|[a-z\u4e00-\u9fff](Id|ID)$|^ID[A-Z]?[a-z\u4e00-\u9fff]"
    r"|[编編序学學工账帳卡单單证證]号|[編序學工帳卡單證]號"
)


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None
