"""The catalogue holds every message of the source, and no other."""

import ast
import gettext
import io
import re
from string import Formatter

import pytest
from jinja2 import Environment, nodes

from nearkin.columns import Column
from nearkin.language import LANGUAGES
from tools import catalog

REMEDY = "Run python -m tools.catalog, and translate what it lists."
#: Their errors are those of scikit-learn's estimators, or are about the Python parameters.
IN_ENGLISH = (
    *("core/", "dask/", "estimators/", "index/", "kernels/", "metrics/", "tuning/"),
    *("auto/checking.py", "auto/searching.py", "condensing.py", "__init__.py", "locks.py"),
)
#: Wordings that the catalogue takes in whole, a file's own text, and names of fonts.
NO_MESSAGES = "messages.py", "storage/migration.py", "storage/schema.py", "plot/lettering.py"
#: Text with spaces that is markup, a pattern, a key, or what scikit-learn's checks look for.
NOT_PROSE = (
    *("DATA", "MODEL", "%(prog)s", "nearkin {}", "\n  nearkin", "--decimal", "--condense "),
    *("bold red", "upper left", "offset points", "default-src", "yyyy-mm"),
    *("<", "^<", "(?i)", "mergeCell", " hidden=", "Unnamed: 0", "(removed {})", "--cost {}"),
    *("Tie *", "Tied vote", "sheet row", "training row"),
    *("balanced accuracy", "log loss", "last value", "this model", "Brier score"),
    *("relative squared error", "X has {} features", "Complex data"),
    *("Row {}, column {}: each cell", "The 'columns' parameter"),
)


@pytest.fixture(scope="module", params=catalog.PO_FILES, ids=lambda path: path.parts[-3])
def po_file(request):
    return request.param


def forms(value):
    return [value] if isinstance(value, str) else list(value)


def test_each_language_but_english_has_a_catalogue():
    tags = {path.parts[-3].replace("_", "-") for path in catalog.PO_FILES}
    assert tags == set(LANGUAGES.values()) - {"en"}


def test_no_entry_is_missing_or_stale(po_file):
    listed = catalog.read(po_file)
    in_source = {forms(message)[0] for message, _ in catalog.messages_in_source()}
    assert {forms(message.id)[0] for message in listed if message.id} == in_source, REMEDY
    assert catalog.untranslated(listed) == [], REMEDY
    assert [message.id for message in listed if message.fuzzy] == []


def test_the_compiled_file_is_that_of_the_catalogue(po_file):
    def entries(content):
        return vars(gettext.GNUTranslations(io.BytesIO(content)))["_catalog"] | {"": ""}

    expected = catalog.compiled(catalog.read(po_file))
    assert entries(po_file.with_suffix(".mo").read_bytes()) == entries(expected), REMEDY


def test_a_translation_keeps_the_fields_the_options_and_the_markup(po_file):
    def fixed_parts(text):
        return set(re.findall(r"\{[a-z_]+\b[^}]*\}|%\(\w+\)s|%[sr%]|--[a-z-]+|</?\w+>", text))

    for message in filter(lambda message: message.id, catalog.read(po_file)):
        for translation in forms(message.string):
            assert fixed_parts(translation) == fixed_parts(forms(message.id)[-1]), message.id


def test_each_call_gives_the_fields_of_its_message():
    for path in catalog.SOURCE.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            name = getattr(getattr(call, "func", None), "id", None)
            if name in ("tr", "tr_n") and call.keywords and isinstance(call.args[0], ast.Constant):
                wanted = {field for _, field, *_ in Formatter().parse(call.args[0].value) if field}
                given = {keyword.arg for keyword in call.keywords}
                assert wanted - {"n"} == given - {"n"}, f"{path}:{call.lineno}"


def unmarked_prose(tree):
    marked = {form for found in catalog.message_calls(tree) for form in found}
    for parent in ast.walk(tree):
        if isinstance(parent, ast.Expr | ast.JoinedStr):  # a docstring, or parts of one text
            continue
        for node in ast.iter_child_nodes(parent):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(
                p.value if isinstance(getattr(p, "value", 0), str) else "{}" for p in parts
            )
            is_key = node in getattr(parent, "keys", ()) or node in marked
            if re.search("[A-Za-z]{2}[,:]? | [a-z]{2}", text) and not (
                is_key or text == "row " or " | " in text or text.startswith(NOT_PROSE)
            ):
                yield text


def test_the_search_for_prose_finds_what_was_not_marked():
    tree = ast.parse('print(tr("A marked one."), f"Found {n} rows.", "no rows", "key")')
    assert list(unmarked_prose(tree)) == ["Found {} rows.", "no rows"]


def test_no_sentence_in_the_source_bypasses_the_catalogue():
    paths = (path.relative_to(catalog.SOURCE) for path in catalog.SOURCE.rglob("*.py"))
    assert [
        f"{path}: {text}"
        for path in paths
        if not path.as_posix().startswith(IN_ENGLISH + NO_MESSAGES)
        for text in unmarked_prose(ast.parse((catalog.SOURCE / path).read_bytes()))
    ] == []


def test_no_word_in_a_template_bypasses_the_catalogue():
    jinja = Environment(extensions=["jinja2.ext.i18n"])
    for path in catalog.SOURCE.rglob("*.html"):
        parts = jinja.parse(path.read_text("utf-8")).find_all(nodes.TemplateData)
        text = re.sub(r"<code>.*?</code>|<[^>]*>", " ", " ".join(part.data for part in parts))
        assert set(re.findall("[A-Za-z]{3,}", text)) <= {"nearkin"}, path


def test_every_role_has_a_translation(po_file):
    def roles(kind):
        yield from [kind.role] if "role" in vars(kind) else []
        for each in kind.__subclasses__():
            yield from roles(each) if each.__module__.startswith("nearkin") else []

    listed = catalog.read(po_file)
    assert [role for role in roles(Column) if role not in listed] == []
