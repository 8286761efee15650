"""The language of what people read, and its translation by gettext.

A message is an English format string with named fields. `tr` translates it and fills it in.
``tools/catalog.py`` collects the messages into ``locale/``.
"""

import ctypes
import gettext
import locale
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any

#: Each language's tag for a web page, which also names its catalogue.
LANGUAGES = {"en": "en", "zh": "zh-Hans"}

_language: str | None = None  # until it is set or first needed


def set_language(language: str | None) -> None:
    """Choose the language of notes, errors, explanations, plots and reports, for all threads.

    Keys, headings and the names of parameters stay as they are. So do the errors of the estimators
    that stand in for scikit-learn's, since programs compare them with scikit-learn's own.

    Parameters
    ----------
    language : {"en", "zh"} or None
        None is the default: the variable ``NEARKIN_LANG``, or else the system's language.
    """
    global _language
    if language is not None and _known(language) is None:
        raise ValueError(tr("The language must be 'en' or 'zh', not {given!r}.", given=language))
    _language = _known(language or "")


def get_language() -> str:
    global _language
    if _language is None:
        _language = _known(os.environ.get("NEARKIN_LANG") or _system_language()) or "en"
    return _language


@contextmanager
def using_language(language: str | None) -> Iterator[None]:
    """`set_language` for the length of a block."""
    before = _language
    set_language(language)
    try:
        yield
    finally:
        set_language(before)


def _known(name: str) -> str | None:
    """The language of a name such as ``zh_CN.UTF-8``, if there is a catalogue for it."""
    code = str(name)[:2].lower()
    return code if code in LANGUAGES else None


def _system_language() -> str:
    """By gettext's variables; and on Windows, which seldom sets them, by its display language."""
    names = [os.environ.get(name, "") for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    if sys.platform == "win32":
        number = ctypes.windll.kernel32.GetUserDefaultUILanguage()
        names.append(locale.windows_locale.get(number, ""))
    return next(filter(None, names), "")


def catalog() -> gettext.NullTranslations:
    return _load(get_language())


@cache
def _load(language: str) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    folder = Path(__file__).with_name("locale")
    return gettext.translation("nearkin", folder, [LANGUAGES[language].replace("-", "_")])


def tr(message: str, /, **fields: Any) -> str:
    """The message in the reader's language, with its fields filled in."""
    text = catalog().gettext(message) if message else ""
    return _FORMATTER.format(text, **fields) if fields else text


def tr_n(singular: str, plural: str, n: int, /, **fields: Any) -> str:
    """`tr` for a message that depends on the number ``n``, which is also a field."""
    return _FORMATTER.format(catalog().ngettext(singular, plural, int(n)), n=n, **fields)


def mark(message: str) -> str:
    """Put a constant into the catalogue. It goes through `tr` where it is shown."""
    return message


def mark_n(singular: str, plural: str) -> tuple[str, str]:
    """`mark` for `tr_n`."""
    return singular, plural


def quote(value: Any) -> str:
    """`repr`, with the language's quotation marks around text."""
    marks = tr("'{text}'")
    is_translated = isinstance(value, str) and not marks.startswith("'")
    return marks.format(text=repr(str(value))[1:-1]) if is_translated else repr(value)


class _Formatter(Formatter):
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return quote(value) if conversion == "r" else super().convert_field(value, conversion)


_FORMATTER = _Formatter()
