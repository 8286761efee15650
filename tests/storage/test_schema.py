"""The declared records are the file format, so they must not change unnoticed."""

import re
from pathlib import Path
from typing import get_args

from nearkin.messages import Wording
from nearkin.storage.archive import FORMAT_VERSION
from nearkin.storage.records import fields_of, record_types
from nearkin.storage.schema import StoredFile


def records_under(declared, found):
    for kind in record_types(declared) if isinstance(declared, type) else ():
        if kind not in found:
            found.append(kind)
            for field_type in fields_of(kind).values():
                records_under(field_type, found)
    for part in get_args(declared):
        records_under(part, found)
    return found


def listing():
    records = records_under(StoredFile, [])
    lines = [f"{kind.__name__}: {', '.join(fields_of(kind))}" for kind in records]
    for group in Wording.__subclasses__():
        for kind in group if group.__name__ != "Warned" else ():  # warnings are never stored
            fields = sorted(set(re.findall(r"{(\w+)", str(kind.value))))
            lines.append(f"{group.__name__}.{kind.name}({', '.join(fields)})")
    return lines


def test_the_records_and_messages_are_those_of_the_present_format():
    path = Path(__file__).with_name(f"version{FORMAT_VERSION}") / "schema.txt"
    assert listing() == path.read_text("utf-8").splitlines()
