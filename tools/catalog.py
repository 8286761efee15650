"""Bring the translations up to date with the source: ``python -m tools.catalog``.

New messages are added to each ``.po`` file with no translation, and unused ones are dropped. The
``.mo`` file that nearkin reads is then compiled. Translate what is listed, and run this again.
"""

import ast
import io
from pathlib import Path

from babel.messages import Catalog, mofile, pofile
from babel.messages.extract import extract_from_dir
from jinja2.ext import babel_extract

import nearkin
from nearkin.messages import Note, Wording
from tools import terms

SOURCE = Path(nearkin.__file__).parent
PO_FILES = sorted(SOURCE.glob("locale/*/LC_MESSAGES/nearkin.po"))
#: The functions whose first arguments are a message, with the number of its forms.
FORMS = {"tr": 1, "mark": 1, "tr_n": 2, "mark_n": 2}


def message_calls(tree):
    """The arguments that hold each message. Babel's own extractor misses nested calls."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in FORMS:
            forms = node.args[: FORMS[node.func.id]]
            if all(isinstance(form, ast.Constant) for form in forms):
                yield forms


def messages_in_source():
    """Each message, or its singular and plural, with the file that holds it."""
    for path in sorted(SOURCE.rglob("*.py")):
        calls = message_calls(ast.parse(path.read_bytes()))
        for forms in sorted(calls, key=lambda forms: forms[0].lineno):
            message = tuple(form.value for form in forms) if forms[1:] else forms[0].value
            yield message, path.relative_to(SOURCE).as_posix()
    options = {"**.html": {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}}
    for path, _, message, *_ in extract_from_dir(SOURCE, [("**.html", babel_extract)], options):
        yield message, Path(path).as_posix()
    for group in Wording.__subclasses__():
        yield from ((kind.value, "messages.py") for kind in group if kind is not Note.TEXT)
    yield from ((term, "tools/terms.py") for term in terms.ALL)


def read(path):
    with path.open("rb") as file:
        return pofile.read_po(file)


def updated(old):
    """A catalogue of the source's messages, with the translations that ``old`` has for them."""
    new = Catalog(header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = old.mime_headers
    for message, path in messages_in_source():
        known = old.get(message)
        new.add(message, known.string if known and known.id == message else None, [(path, None)])
    return new


def compiled(catalog):
    content = io.BytesIO()
    mofile.write_mo(content, catalog)
    return content.getvalue()


def untranslated(catalog):
    """A message's ``string`` is a tuple if it has plural forms."""
    forms = {m.id: m.string if m.pluralizable else [m.string] for m in catalog if m.id}
    return [message for message, strings in forms.items() if not (strings and all(strings))]


def main():
    for path in PO_FILES:
        catalog = updated(read(path))
        with path.open("wb") as file:
            pofile.write_po(file, catalog, width=100, include_lineno=False)
        path.with_suffix(".mo").write_bytes(compiled(read(path)))
        for message in untranslated(catalog):
            print(f"{catalog.locale} lacks {message!r}")


if __name__ == "__main__":
    main()
