"""What can be typed, and the help that says so."""

from argparse import (
    Action,
    ArgumentParser,
    BooleanOptionalAction,
)
from collections.abc import Callable, Collection

from nearkin import __version__
from nearkin.cli import values
from nearkin.cli.parser import Parser
from nearkin.language import LANGUAGES, mark, tr
from nearkin.scalings import SCALINGS
from nearkin.text import capitalized, full_stop

# Spelt out here, because importing them would take a second.
WEIGHTINGS = ("uniform", "distance", "triangular", "gaussian", "shepard", "shepard2")
METRICS = (
    *("minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "correlation"),
    *("hamming", "jaccard", "canberra", "braycurtis", "haversine"),
)
#: The options that give a column its role.
ROLES = {
    "id": mark("names the rows: stored and shown, not measured"),
    "ignore": mark("leave out"),
    "number": mark("measure as numbers; other cells are missing"),
    "category": mark("compare as categories, such as codes made of digits"),
    "match": mark("take neighbours only from rows with the same value in it, such as one shop's"),
    "date": mark("measure as dates; other cells are missing"),
    "text": mark("measure as free text, and store it, whether or not that improves the score"),
    "embedding": mark("measure as lists of numbers, all of one length"),
}
#: Above any machine's cores, and low enough that a mistyped number exhausts nothing.
_MOST_THREADS = 1024
#: More reasons than this would be mostly chance.
_MOST_REASONS = 20
_DATA = mark("a table in a file, such as CSV, Excel, Parquet or SPSS, or - for standard input")
_EXAMPLES = """
  nearkin app
  nearkin fit flowers.csv --target species --report flowers.html
  nearkin predict flowers.nearkin new.csv --out predictions.xlsx
  nearkin explain flowers.nearkin new.csv --row 3
  nearkin neighbors sales.csv new.csv --k 5 --out comparables.xlsx

"""


def build_parser() -> ArgumentParser:
    parser = Parser(
        prog="nearkin",
        description=tr("Predict a column of a table from each row's nearest neighbours."),
        epilog=tr("examples:")
        + _EXAMPLES
        + tr("'nearkin fit --help' lists the options of a command."),
    )
    _add_language(parser.add_argument)
    parser.add_argument(
        "--version",
        action="version",
        version=f"nearkin {__version__}",
        help=tr("show the version and exit"),
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title=tr("commands"))
    summary = tr("do the whole job on a page in your browser")
    _app(commands.add_parser("app", help=summary, description=full_stop(capitalized(summary))))
    for name, usage, summary, add_options in (
        ("fit", "DATA --target COLUMN", tr("tune a model on a table, score it and save it"), _fit),
        ("predict", "MODEL DATA", tr("write a prediction for each row of a table"), _predict),
        ("evaluate", "MODEL DATA", tr("score a model on a table that has the answers"), _evaluate),
        ("explain", "MODEL DATA --row N", tr("show the reasons for one prediction"), _explain),
        (
            "neighbors",
            "MODEL_OR_TABLE [DATA]",
            tr("write the nearest rows of each row"),
            _neighbors,
        ),
        ("audit", "DATA", tr("list duplicates, outliers and doubtful labels"), _audit),
        ("update", "MODEL [--add DATA] [--remove ID ...]", tr("change a model's rows"), _update),
    ):
        command = commands.add_parser(
            name,
            help=summary,
            description=full_stop(capitalized(summary)),
            usage=f"%(prog)s {usage} [{tr('options')}]",
        )
        if "MODEL" in usage.split():
            command.add_argument("model", metavar="MODEL", help=tr("a file saved by nearkin fit"))
        if "DATA" in usage.split():
            command.add_argument("data", metavar="DATA", help=tr(_DATA))
        add_options(command)
        _add_reading(command)
        _add_running(command)
    summary = tr("fill the compile cache, for a server or a container image")
    more = tr("It takes about a minute. NUMBA_CACHE_DIR names the folder.")
    description = f"{full_stop(capitalized(summary))}\n{more}"
    _add_running(commands.add_parser("compile", help=summary, description=description))
    return parser


def _app(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", metavar="FILE", nargs="?", help=tr("a table or a saved model to start with"))
    add(
        "--port",
        type=values.whole(0, 65535),
        default=0,
        metavar="N",
        help=tr("default: any that is free"),
    )
    add("--no-browser", action="store_true", help=tr("only print the page's address"))
    _add_running(command)


def _fit(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "-t",
        "--target",
        metavar="COLUMN",
        help=tr("what to predict: a name, or a number (-1 is last)"),
    )
    add(
        "-o",
        "--out",
        metavar="MODEL",
        help=tr("default: DATA's name with .nearkin, in this folder"),
    )
    _add_results(command)
    add(
        "--predictions",
        metavar="FILE",
        help=tr("also write each row's prediction, by a model made without that row"),
    )
    add(
        "--condense",
        type=values.share,
        metavar="SHARE",
        help=tr("keep only this share of rows, as in 0.1"),
    )
    _add_task(command)

    add = _add_roles(command, ROLES)
    add(
        "--group",
        metavar="COLUMN",
        help=tr("keep rows that share it, such as one person's, together"),
    )
    add("--place", metavar="LAT,LON", help=tr("the latitude and the longitude, in degrees"))
    add(
        "--show",
        action="append",
        default=[],
        metavar="COLUMNS",
        help=tr("store and show with the neighbours, but do not measure"),
    )
    add("--time", metavar="COLUMN", help=tr("tune and score by predicting later rows from earlier"))

    add = command.add_argument_group(tr("what counts")).add_argument
    add(
        "--cost",
        type=values.per_label,
        action="append",
        default=[],
        metavar="LABEL=N",
        help=tr("missing a row of this class costs N, and any other mistake 1; may be repeated"),
    )
    add(
        "--class-weight",
        type=values.class_weight,
        action="append",
        default=[],
        metavar="HOW",
        help=tr("balanced, to give each class the same say in all; or LABEL=N, repeated"),
    )
    add(
        "--sample-weight",
        metavar="COLUMN",
        help=tr("how much each row counts, in votes and scores"),
    )
    add("--keep-wild", action="store_true", help=tr("let targets that look mistyped count too"))

    add = command.add_argument_group(
        tr("settings"),
        tr("Each is chosen by validation. A value fixes it, and a list narrows it."),
    ).add_argument
    add("--k", "-k", type=values.ks, help=tr("the number of neighbours: 5, 3,5,7 or 1-20"))
    add(
        "--weights",
        type=values.names_among(WEIGHTINGS),
        metavar="NAMES",
        help=", ".join(WEIGHTINGS),
    )
    add("--p", type=values.powers, help=tr("Minkowski's power: 1 is Manhattan, 2 Euclidean"))
    add("--metric", type=values.names_among(METRICS), metavar="NAMES", help=", ".join(METRICS))
    add("--scaling", type=values.names_among(SCALINGS), metavar="NAMES", help=", ".join(SCALINGS))
    add(
        "--adjust",
        action=BooleanOptionalAction,
        help=tr("whether to adjust each neighbour's value for how it differs from the row"),
    )
    add(
        "--validation",
        "--cv",
        type=values.validation,
        metavar="HOW",
        help=tr("loo (leave-one-out), a number of folds, or a share of rows such as 0.2"),
    )
    add(
        "--seed",
        type=values.whole(0, 2**32 - 1),
        default=0,
        metavar="N",
        help=tr("for the shuffling; default: 0"),
    )


def _predict(command: ArgumentParser) -> None:
    add = command.add_argument
    _add_table_out(command)
    add("--proba", action="store_true", help=tr("add each class's probability"))
    add(
        "--interval",
        type=values.share,
        metavar="SHARE",
        help=tr("add lower and upper, which hold this share of actual values, such as 0.9"),
    )
    add(
        "--abstain",
        type=values.share,
        metavar="SHARE",
        help=tr(
            "give no answer for unfamiliar rows, at the price of this share of ordinary ones, "
            "such as 0.05"
        ),
    )
    add(
        "--reasons",
        type=values.whole(1, _MOST_REASONS),
        metavar="N",
        help=tr("add the N values that moved each answer most"),
    )
    add("--keep", action="append", default=[], metavar="COLUMNS", help=tr("copy these from DATA"))
    add("--keep-all", action="store_true", help=tr("copy every column from DATA"))
    _add_period(command)


def _evaluate(command: ArgumentParser) -> None:
    command.add_argument(
        "-t", "--target", metavar="COLUMN", help=tr("the answers; default: the column used in fit")
    )
    _add_results(command)


def _explain(command: ArgumentParser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add(
        "--row",
        type=values.whole(1),
        metavar="N",
        help=tr("which row; the first below the header is 1"),
    )
    add("--id", metavar="VALUE", help=tr("which row, by the model's id column"))
    _add_show(command, tr("the neighbours' columns to show; default: the most relevant"))
    command.add_argument(
        "-o", "--out", metavar="FILE.html", help=tr("also write a page, with every neighbour")
    )
    _add_period(command)
    command.add_argument("--json", action="store_true", help=tr("print JSON, for scripts"))


def _neighbors(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "model",
        metavar="MODEL_OR_TABLE",
        help=tr("the rows to search: a saved model, or any table"),
    )
    add(
        "data", metavar="DATA", nargs="?", help=tr("the rows to search for; default: the same rows")
    )
    add(
        "--k",
        "-k",
        type=values.whole(1, values.MOST_K),
        default=5,
        help=tr("neighbours for each row; default: 5"),
    )
    _add_table_out(command)
    _add_show(command, tr("the neighbours' columns to show; default: all that are stored"))
    _add_period(command)
    add = _add_roles(command, ROLES, tr("a table's columns"))
    add("--place", metavar="LAT,LON", help=tr("the latitude and the longitude, in degrees"))
    add("-t", "--target", metavar="COLUMN", help=tr("show, but do not measure, such as the price"))
    plain = [name for name, scaling in SCALINGS.items() if not scaling.is_learned]
    add(
        "--scaling",
        choices=plain,
        metavar="NAME",
        help=tr("{names}; default: standard", names=", ".join(plain)),
    )


def _audit(command: ArgumentParser) -> None:
    command.add_argument(
        "-t", "--target", metavar="COLUMN", help=tr("also judge this column's labels")
    )
    _add_table_out(command)
    _add_task(command)
    _add_roles(command, [role for role in ROLES if role != "match"])


def _update(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--add", dest="data", metavar="DATA", help=tr("a table of new rows, with their answers"))
    add(
        "--remove",
        action="extend",
        nargs="+",
        default=[],
        metavar="ID",
        help=tr("ids; or with no id column, row numbers in the training file"),
    )
    add("--by-number", action="store_true", help=tr("--remove gives row numbers, and not ids"))
    add("--again", action="store_true", help=tr("add the rows though the model has them already"))
    add("-o", "--out", metavar="MODEL", help=tr("default: replace MODEL"))
    add("-t", "--target", metavar="COLUMN", help=tr("the answers; default: the column used in fit"))
    add("--sample-weight", metavar="COLUMN", help=tr("the new rows' weights; default: as in fit"))


def _add_task(command: ArgumentParser) -> None:
    command.add_argument(
        "--task",
        choices=("classification", "regression"),
        metavar="TASK",
        help=tr("classification or regression; default: by the target"),
    )


def _add_roles(
    command: ArgumentParser, roles: Collection[str], title: str = ""
) -> Callable[..., Action]:
    """Returns the way to add more options to their group."""
    add = command.add_argument_group(
        title or tr("columns"),
        tr("Each is judged by its cells, unless named here. Commas separate names."),
    ).add_argument
    for role in roles:
        metavar = "COLUMN" if role in ("id", "match") else "COLUMNS"
        add(f"--{role}", action="append", default=[], metavar=metavar, help=tr(ROLES[role]))
    return add


def _add_table_out(command: ArgumentParser) -> None:
    command.add_argument(
        "-o", "--out", metavar="FILE", help=tr(".csv, .tsv, .xlsx or .parquet; default: print CSV")
    )


def _add_show(command: ArgumentParser, help: str) -> None:
    command.add_argument("--show", action="append", default=[], metavar="COLUMNS", help=help)


def _add_period(command: ArgumentParser) -> None:
    add = command.add_argument_group(
        tr("who votes"), tr("By the model's time column.")
    ).add_argument
    add(
        "--since",
        metavar="DATE",
        help=tr("only rows from this day, month or year on, as in 2024-03"),
    )
    add("--until", metavar="DATE", help=tr("only rows up to the end of it"))


def _add_results(command: ArgumentParser) -> None:
    command.add_argument(
        "--report", metavar="FILE.html", help=tr("also write a page to send to others")
    )
    command.add_argument("--json", action="store_true", help=tr("print JSON, for scripts"))


def _add_reading(command: ArgumentParser) -> None:
    group = command.add_argument_group(
        tr("reading DATA"), tr("Each is found from the file, unless given.")
    )
    add = group.add_argument
    add("--sheet", metavar="NAME", help=tr("the sheet of a workbook"))
    add("--encoding", metavar="NAME", help=tr("such as big5 or shift_jis"))
    add(
        "--separator", type=values.separator, metavar="MARK", help=tr("one character, tab or space")
    )
    add("--skip", type=values.whole(0), metavar="N", help=tr("lines above the table"))
    add("--header", action=BooleanOptionalAction, help=tr("whether the first row holds names"))
    add("--header-rows", type=values.whole(0), metavar="N", help=tr("rows to join into the names"))
    add(
        "--missing",
        action="append",
        default=[],
        metavar="WORD",
        help=tr("a word or a code that stands for no value, such as 999; may be repeated"),
    )
    add("--decimal", choices=("point", "comma"), metavar="MARK", help=tr("point or comma"))
    add = group.add_mutually_exclusive_group().add_argument
    add("--day-first", action="store_true", default=None, help=tr("01/02/2024 is in February"))
    add(
        "--month-first",
        action="store_false",
        default=None,
        dest="day_first",
        help=tr("or in January"),
    )


def _add_running(command: ArgumentParser) -> None:
    add = command.add_argument_group(tr("running")).add_argument
    _add_language(add)
    add(
        "--threads", type=values.whole(1, _MOST_THREADS), metavar="N", help=tr("default: all cores")
    )
    add("--debug", action="store_true", help=tr("show the traceback of an error"))


def _add_language(add: Callable[..., Action]) -> None:
    add(
        "--lang",
        choices=LANGUAGES,
        metavar="en|zh",
        help=tr("English or 中文; default: NEARKIN_LANG, or else the system's language"),
    )
