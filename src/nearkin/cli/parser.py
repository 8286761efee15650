"""argparse, with our wording of its errors, and in the reader's language."""

import argparse
import re
from argparse import (
    Action,
    ArgumentError,
    ArgumentParser,
    RawDescriptionHelpFormatter,
)
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any, NoReturn

from nearkin.language import LANGUAGES, mark, tr, using_language


class UsageError(Exception):
    """The command was not typed as it should be."""


#: Our wording of argparse's own messages, by theirs.
_ARGPARSE = {
    "usage: ": mark("usage: "),
    "options": mark("options"),
    "positional arguments": mark("positional arguments"),
    "show this help message and exit": mark("show this help and exit"),
    "argument %(argument_name)s: %(message)s": mark("%(argument_name)s: %(message)s"),
    "the following arguments are required: %s": mark("Missing %s"),
    "expected one argument": mark("expected one argument"),
    "expected at least one argument": mark("expected at least one argument"),
    "not allowed with argument %s": mark("not allowed with argument %s"),
    "ignored explicit argument %r": mark("takes no value, but got %r"),
}


@contextmanager
def in_chosen_language(words: Sequence[str] | None) -> Iterator[None]:
    """Follow ``--lang``, which must be known before the help and the errors are put into words."""
    early = ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--lang", nargs="?")
    language, gettext = early.parse_known_args(words)[0].lang, vars(argparse)["_"]
    vars(argparse)["_"] = lambda text: tr(_ARGPARSE[text]) if text in _ARGPARSE else text
    try:
        with using_language(language if language in LANGUAGES else None):
            yield
    finally:
        vars(argparse)["_"] = gettext


class _Formatter(RawDescriptionHelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        """Chinese characters are twice as wide, and a line may break after any of them."""
        if text.isascii():
            return super()._split_lines(text, width)
        lines = [""]
        for word in re.findall(r"(?:[!-~]+|[“（]?.)[，。；：、）” ]*", text):
            if len((lines[-1] + word).rstrip().encode("gb18030")) > width and lines[-1]:
                lines.append("")
            lines[-1] += word
        return [line.rstrip() for line in lines]


class Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = partial(_Formatter, max_help_position=31)
        super().__init__(**settings, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(tr("{message}. See '{prog} --help'.", message=message, prog=self.prog))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        found, unknown = super().parse_known_args(args, namespace)
        if unknown and unknown[0].startswith("--"):
            self.error(_unknown_option(unknown[0], list(self._option_string_actions)))
        if unknown:
            self.error(
                tr(
                    "Did not expect {unknown!r}. A name with spaces needs quotation marks",
                    unknown=unknown[0],
                )
            )
        return found, []

    def _check_value(self, action: Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            options = ", ".join(action.choices)
            raise ArgumentError(
                action, tr("{value!r} is not one of {options}", value=value, options=options)
            )


def _unknown_option(word: str, known: Sequence[str]) -> str:
    close = get_close_matches(word.partition("=")[0].lower(), known, n=1, cutoff=0.7)
    if close:
        return tr("There is no option {word!r}; the nearest is {close}", word=word, close=close[0])
    return tr("There is no option {word!r}", word=word)
