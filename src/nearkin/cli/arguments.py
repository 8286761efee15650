"""What can be typed, and the help that says so."""

import math
import re
from argparse import (
    Action,
    ArgumentError,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, NoReturn

from nearkin import __version__
from nearkin.scalings import SCALINGS

# Spelt out here, because importing them would take a second.
WEIGHTINGS = ("uniform", "distance", "triangular", "gaussian", "shepard", "shepard2")
METRICS = (
    *("minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "correlation"),
    *("hamming", "jaccard", "canberra", "braycurtis", "haversine"),
)
#: The options that give a column its role.
ROLES = {
    "id": "names the rows: stored and shown, not measured",
    "ignore": "leave out",
    "number": "measure as numbers",
    "category": "compare as categories, such as codes made of digits",
    "match": "take neighbours only from rows with the same value in it, such as one shop's",
    "date": "measure as dates",
    "text": "measure as free text, and store it, whether or not that improves the score",
    "embedding": "measure as lists of numbers, all of one length",
}
_MOST_K, _MOST_KS, _MOST_THREADS = 1_000_000, 1000, 1024
_DATA = "a CSV, text, Excel, Parquet, ARFF or LIBSVM file, or - for standard input"


class UsageError(Exception):
    """The command was not typed as it should be."""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = partial(RawDescriptionHelpFormatter, max_help_position=31)
        super().__init__(**settings, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"^the following arguments are required: (.*)", r"Missing \1", message)
        message = message.removeprefix("argument ")
        raise UsageError(f"{message}. See '{self.prog} --help'.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        found, unknown = super().parse_known_args(args, namespace)
        if unknown and unknown[0].startswith("--"):
            self.error(_unknown_option(unknown[0], list(self._option_string_actions)))
        if unknown:
            self.error(f"Did not expect {unknown[0]!r}. A name with spaces needs quotation marks")
        return found, []

    def _check_value(self, action: Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            options = ", ".join(action.choices)
            raise ArgumentError(action, f"{value!r} is not one of {options}")


def _unknown_option(word: str, known: Sequence[str]) -> str:
    close = get_close_matches(word.partition("=")[0].lower(), known, n=1, cutoff=0.7)
    return f"There is no option {word!r}" + "".join(f"; the nearest is {each}" for each in close)


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="nearkin",
        description="Predict a column of a table from each row's nearest neighbours.",
        epilog="""examples:
  nearkin fit flowers.csv --target species --report flowers.html
  nearkin predict flowers.nearkin new.csv --out predictions.xlsx
  nearkin explain flowers.nearkin new.csv --row 3

'nearkin fit --help' lists the options of a command.""",
    )
    parser.add_argument("--version", action="version", version=f"nearkin {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, usage, summary, add_options in (
        ("fit", "DATA --target COLUMN", "tune a model on a table, score it and save it", _fit),
        ("predict", "MODEL DATA", "write a prediction for each row of a table", _predict),
        ("evaluate", "MODEL DATA", "score a model on a table that has the answers", _evaluate),
        ("explain", "MODEL DATA --row N", "show the neighbours behind one prediction", _explain),
    ):
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary.capitalize()}.",
            usage=f"%(prog)s {usage} [options]",
        )
        if name != "fit":
            command.add_argument("model", metavar="MODEL", help="a file saved by nearkin fit")
        command.add_argument("data", metavar="DATA", help=_DATA)
        add_options(command)
        _add_reading(command)
        _add_running(command)
    return parser


def _fit(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "-t", "--target", metavar="COLUMN", help="what to predict: a name, or a number (-1 is last)"
    )
    add("-o", "--out", metavar="MODEL", help="default: DATA's name with .nearkin, in this folder")
    _add_results(command)
    add("--predictions", metavar="FILE", help="also write each row's cross-fitted prediction")
    add(
        "--task",
        choices=("classification", "regression"),
        metavar="TASK",
        help="classification or regression; default: by the target",
    )

    add = command.add_argument_group(
        "columns", "Each is judged by its cells, unless named here. Commas separate names."
    ).add_argument
    for role, meaning in ROLES.items():
        metavar = "COLUMN" if role in ("id", "match") else "COLUMNS"
        add(f"--{role}", action="append", default=[], metavar=metavar, help=meaning)
    add("--group", metavar="COLUMN", help="keep rows that share it, such as one person's, together")
    add("--time", metavar="COLUMN", help="tune and score by predicting later rows from earlier")

    add = command.add_argument_group("what counts").add_argument
    add(
        "--cost",
        type=_per_label,
        action="append",
        default=[],
        metavar="LABEL=N",
        help="missing a row of this class costs N, and any other mistake 1; may be repeated",
    )
    add(
        "--class-weight",
        type=_class_weight,
        action="append",
        default=[],
        metavar="HOW",
        help="balanced, to give each class the same say in all; or LABEL=N, repeated",
    )
    add("--sample-weight", metavar="COLUMN", help="how much each row counts, in votes and scores")

    add = command.add_argument_group(
        "settings",
        "Each is chosen by validation. A value fixes it, and a list narrows it.",
    ).add_argument
    add("--k", "-k", type=_ks, help="the number of neighbours: 5, 3,5,7 or 1-20")
    add("--weights", type=_names(WEIGHTINGS), metavar="NAMES", help=", ".join(WEIGHTINGS))
    add("--p", type=_powers, help="Minkowski's power: 1 is Manhattan, 2 Euclidean")
    add("--metric", type=_names(METRICS), metavar="NAMES", help=", ".join(METRICS))
    add("--scaling", type=_names(SCALINGS), metavar="NAMES", help=", ".join(SCALINGS))
    add(
        "--validation",
        "--cv",
        type=_validation,
        metavar="HOW",
        help="loo (leave-one-out), a number of folds, or a share of rows such as 0.2",
    )
    add(
        "--seed",
        type=_whole(0, 2**32 - 1),
        default=0,
        metavar="N",
        help="for the shuffling; default: 0",
    )


def _predict(command: ArgumentParser) -> None:
    add = command.add_argument
    add("-o", "--out", metavar="FILE", help=".csv, .tsv, .xlsx or .parquet; default: print CSV")
    add("--proba", action="store_true", help="add each class's share of the vote")
    add(
        "--interval",
        type=_coverage,
        metavar="SHARE",
        help="add lower and upper, which hold this share of actual values, such as 0.9",
    )
    add("--keep", action="append", default=[], metavar="COLUMNS", help="copy these from DATA")
    add("--keep-all", action="store_true", help="copy every column from DATA")


def _evaluate(command: ArgumentParser) -> None:
    command.add_argument(
        "-t", "--target", metavar="COLUMN", help="the answers; default: the column used in fit"
    )
    _add_results(command)


def _explain(command: ArgumentParser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--row", type=_whole(1), metavar="N", help="which row; the first below the header is 1")
    add("--id", metavar="VALUE", help="which row, by the model's id column")
    command.add_argument("--json", action="store_true", help="print JSON, for scripts")


def _add_results(command: ArgumentParser) -> None:
    command.add_argument(
        "--report", metavar="FILE.html", help="also write a page to send to others"
    )
    command.add_argument("--json", action="store_true", help="print JSON, for scripts")


def _add_reading(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading DATA", "Each is found from the file, unless given.")
    add = group.add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="such as big5 or shift_jis")
    add("--separator", type=_separator, metavar="MARK", help="one character, tab or space")
    add("--skip", type=_whole(0), metavar="N", help="lines above the table")
    add("--header", action=BooleanOptionalAction, help="whether the first row holds names")
    add("--decimal", choices=("point", "comma"), metavar="MARK", help="point or comma")
    add = group.add_mutually_exclusive_group().add_argument
    add("--day-first", action="store_true", default=None, help="01/02/2024 is in February")
    add("--month-first", action="store_false", default=None, dest="day_first", help="or in January")


def _add_running(command: ArgumentParser) -> None:
    add = command.add_argument_group("running").add_argument
    add("--threads", type=_whole(1, _MOST_THREADS), metavar="N", help="default: all cores")
    add("--debug", action="store_true", help="show the traceback of an error")


def _whole(least: int, most: int = 10**18) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"\s*\d{1,19}\s*", text) or not least <= int(text) <= most:
            upwards = "up" if most == 10**18 else f"to {most:,}"
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} {upwards}")
        return int(text)

    return read


def items_of(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,，、]", text)]


def _names(known: Collection[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        names = items_of(text.lower())
        for name in names:
            if name not in known:
                raise ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return names

    return read


def _ks(text: str) -> list[int]:
    ks: set[int] = set()
    for item in items_of(text):
        span = re.fullmatch(r"(\d+) *(?:-|\.\.|:) *(\d+)", item)
        ends = sorted(map(_whole(1, _MOST_K), span.groups() if span else [item]))
        ks.update(range(ends[0], ends[-1] + 1))
        if len(ks) > _MOST_KS:
            raise ArgumentTypeError(f"{text!r} is more than {_MOST_KS:,} values")
    return sorted(ks)


def _number(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan


def _per_label(text: str) -> tuple[str, float]:
    label, _, number = text.replace("＝", "=").rpartition("=")
    if not label.strip() or not 0 <= _number(number) < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a label and a number from 0 up, such as yes=10")
    return label.strip(), _number(number)


def _class_weight(text: str) -> str | tuple[str, float]:
    if text.lower() == "balanced":
        return "balanced"
    if not re.search("[=＝]", text):
        raise ArgumentTypeError(f"{text!r} is not balanced, or a label and a number such as yes=10")
    return _per_label(text)


def _coverage(text: str) -> float:
    if not 0 < _number(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.9 or 90%")
    return _number(text)


def _powers(text: str) -> list[float]:
    powers = list(map(_number, items_of(text)))
    if not all(power > 0 for power in powers):
        raise ArgumentTypeError(f"{text!r} is not a number above 0, or a list of such")
    return powers


def _validation(text: str) -> str | int | float:
    if text.lower() in ("loo", "leave-one-out"):
        return "loo"
    number = _number(text)
    if 0 < number < 1:
        return number
    if number >= 2 and number.is_integer():
        return int(number)
    raise ArgumentTypeError(f"{text!r} is not loo, 2 or more folds, or a share between 0 and 1")


def _separator(text: str) -> str:
    mark = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text, text)
    if len(mark) != 1 or mark in '"\r\n':
        raise ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return mark
