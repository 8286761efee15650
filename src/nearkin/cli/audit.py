"""``nearkin audit``: each row's duplicate, outlier score and label doubt."""

from argparse import Namespace

import polars as pl

from nearkin.cli import terminal
from nearkin.cli.output import Output
from nearkin.cli.parser import UsageError
from nearkin.cli.source import Source
from nearkin.fitting import Settings, audit_table
from nearkin.language import tr
from nearkin.text import count, listing, show

#: The summary names this many rows. The table has them all.
_N_NAMED = 5


def run(args: Namespace) -> None:
    if args.task and args.target is None:
        raise UsageError(tr("--task goes with --target."))
    output = Output(args.out, [args.data])
    with terminal.progress(tr("Reading")) as advance:
        source = Source(args, args.data, predicts=True)
        output.check(len(source.rows))
        task, numbers = source.task, source.rows.numbers.to_numpy()
        settings = Settings.of(
            task is not None and task.kind == "classification", n_jobs=args.threads
        )
        with source.located():
            found = audit_table(source.typed, task and source.y, numbers, settings, advance)
    terminal.note(*source.typed.notes)
    output.write([found])
    output.announce()
    for sentence in _highlights(found):
        terminal.status(sentence)


def _highlights(found: pl.DataFrame) -> list[str]:
    def highest(column: str) -> str:
        top = found.filter(pl.col(column) > 0).sort(column, descending=True, maintain_order=True)
        pairs = zip(top.to_series()[:_N_NAMED], top[column], strict=False)
        return listing(f"{show(name, 28)} ({value:.2f})" for name, value in pairs)

    by = tr("row") if found.columns[0] == "row" else show(found.columns[0], 28)
    n_duplicates = found["duplicate_of"].count()
    said = [
        tr(
            "Duplicates of an earlier row: {n_duplicates:,} of {rows}.",
            n_duplicates=n_duplicates,
            rows=count(found.height, "row"),
        ),
        tr(
            "Highest outlier scores, where 1 is ordinary: {column} {rows}.",
            column=by,
            rows=highest("outlier_score"),
        ),
    ]
    if "label_doubt" in found.columns and (found["label_doubt"] > 0).any():
        said.append(tr("Most doubtful: {column} {rows}.", column=by, rows=highest("label_doubt")))
    return said
