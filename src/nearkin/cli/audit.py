"""``nearkin audit``: each row's duplicate, outlier score and label doubt."""

from argparse import Namespace

import polars as pl

from nearkin import auto
from nearkin.auto.encoding.task import has_too_many_classes
from nearkin.cli import source, terminal
from nearkin.cli.arguments import UsageError
from nearkin.cli.output import Output
from nearkin.cli.reading import open_data
from nearkin.tables import located
from nearkin.tables.zones import with_zones
from nearkin.text import count, listing, show

_N_NAMED = 5


def run(args: Namespace) -> None:
    if args.task and args.target is None:
        raise UsageError("--task goes with --target.")
    output = Output(args.out, [args.data])
    with terminal.progress("Reading") as advance:
        with open_data(args, [args.target] if args.target else []) as table:
            name = None if args.target is None else table.column(args.target)
            roles = source.given_roles(args, table, name)
            rows = table.read()
        output.check(len(rows))
        roles |= source.unnamed_index(table, rows, {name, *roles})
        target = None
        if name is not None:
            target = source.Target(name, source.find_task(args, table, rows, name))
        rows, spelling = source.parse(table, rows, roles, target)
        terminal.note(*table.notes)
        X, y, kind = with_zones(rows.cells, spelling.zones), None, None
        with located(table, rows):
            if target is not None:
                X, y, task = X.drop(target.name), X[target.name], target.task
                if not args.task:
                    task, y = source.reconsider(task, X, y, roles)
                    _check_classes(task, y)
                kind = task.kind
            found = auto.audit(
                X,
                y,
                task=kind,
                columns=roles,
                row_numbers=rows.numbers.to_numpy(),
                n_jobs=args.threads,
                progress=advance,
            )
    output.write([found])
    output.announce()
    for sentence in _findings(found):
        terminal.status(sentence)


def _check_classes(task: auto.Task, y: pl.Series) -> None:
    if task.kind == "classification" and has_too_many_classes(y):
        raise ValueError(
            f"{y.name!r} has {y.n_unique():,} different values in {count(len(y), 'row')}, too few "
            "of each to judge. Choose another --target, or insist with --task classification."
        )


def _findings(found: pl.DataFrame) -> list[str]:
    def highest(column: str) -> str:
        top = found.filter(pl.col(column) > 0).sort(column, descending=True, maintain_order=True)
        pairs = zip(top.to_series()[:_N_NAMED], top[column], strict=False)
        return listing(f"{show(name, 28)} ({value:.2f})" for name, value in pairs)

    by, n_duplicates = show(found.columns[0], 28), found["duplicate_of"].count()
    sentences = [
        f"Duplicates of an earlier row: {n_duplicates:,} of {count(found.height, 'row')}.",
        f"Highest outlier scores, where 1 is ordinary: {by} {highest('outlier_score')}.",
    ]
    if "label_doubt" in found.columns and (found["label_doubt"] > 0).any():
        sentences.append(f"Most doubtful: {by} {highest('label_doubt')}.")
    return sentences
