"""From a form on the page to the command that it stands for."""

import re
import shlex
from argparse import Namespace
from collections.abc import Collection
from dataclasses import dataclass

from werkzeug.datastructures import MultiDict

from nearkin.cli import streams
from nearkin.cli.arguments import ROLES, build_parser
from nearkin.cli.values import items_of
from nearkin.files import Upload

#: Each option's values, by its name without the dashes. A flag has none.
Options = dict[str, list[str]]

# The options that each form may hold. None of them names a file.
READING = (
    *("sheet", "encoding", "separator", "skip", "header", "no-header", "header-rows", "missing"),
    *("decimal", "day-first", "month-first"),
)
_ONE_COLUMN_ROLES = "group", "time", "sample-weight"
COLUMN_ROLES = *ROLES, "show", *_ONE_COLUMN_ROLES
#: These do not bear on how the table is read.
SETTINGS = "k", "validation", "cost", "class-weight", "keep-wild"
FITTING = "target", "task", *COLUMN_ROLES, "place", *SETTINGS
PREDICTING = "keep-all", "proba", "interval", "reasons", "abstain"


def options_in(form: MultiDict[str, str], allowed: Collection[str]) -> Options:
    """A field is named after its option. A field called ``option`` holds a flag, or NAME=VALUE."""
    options: Options = {}
    for field, text in form.items(multi=True):
        name, is_valued, value = text.partition("=") if field == "option" else (field, "=", text)
        if name not in allowed or (is_valued and not value.strip()):
            continue
        if name in COLUMN_ROLES and value == form.get("target"):
            continue  # the role that the column had before it became the target
        values = items_of(value) if name in ("missing", "cost") else [value] * bool(is_valued)
        options[name] = options.get(name, []) + values
    return options


def only_reading(options: Options) -> Options:
    return {name: values for name, values in options.items() if name in READING}


def with_one_column_each(choices: Options, before: Options) -> Options:
    """A role that only one column can have goes to the column that was just given it."""
    return choices | {
        role: [min(names, key=before.get(role, []).__contains__)]
        for role in _ONE_COLUMN_ROLES
        if (names := choices.get(role))
    }


def for_columns(options: Options, columns: Collection[str]) -> Options:
    """Without the choices that were made for the columns of another table."""
    if not set(options.get("target", [])) <= set(columns):
        return only_reading(options)
    kept = {
        name: [value for value in values if name not in COLUMN_ROLES or value in columns]
        for name, values in options.items()
    }
    return {name: values for name, values in kept.items() if values or name not in COLUMN_ROLES}


@dataclass(frozen=True)
class Command:
    """``nearkin NAME [MODEL] DATA [options]``."""

    name: str
    data: Upload
    options: Options
    model: Upload | None = None

    def parse(self) -> Namespace:
        files = ["MODEL", "DATA"] if self.model else ["DATA"]
        args = build_parser().parse_args([self.name, *files, *self._words()])
        args.data, args.model = self.data, self.model and self.model.name
        return args

    def _words(self) -> list[str]:
        words: list[str] = []
        for name, values in self.options.items():
            words += [] if values else [f"--{name}"]
            for value in values:
                words += [f"--{name}={value}"] if value[:1] == "-" else [f"--{name}", value]
        return words

    def __str__(self) -> str:
        """As it would be typed in this system's terminal."""
        files = (file.name for file in (self.model, self.data) if file)
        names = ("./" * name.startswith("-") + name for name in files)
        return " ".join(map(_for_shell, ["nearkin", self.name, *names, *self._words()]))


def _for_shell(word: str) -> str:
    if re.fullmatch(r"[\w./=:+-]+", word):
        return word
    return '"' + word.replace('"', '""') + '"' if streams.is_windows() else shlex.quote(word)
