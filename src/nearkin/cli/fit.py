"""``nearkin fit``: a table in, a tuned, scored and saved model out."""

from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin import fitting
from nearkin.cli import scores, summary, terminal
from nearkin.cli.blocks import print_blocks
from nearkin.cli.parser import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import sample_weights, short_name
from nearkin.cli.replacing import check_replaceable
from nearkin.cli.source import Source
from nearkin.evaluation import Score
from nearkin.language import tr
from nearkin.progress import Progress
from nearkin.storage import ModelFile, write_model
from nearkin.tables import check_output, match_known, write_table
from nearkin.tabular import TableModel
from nearkin.text import heading_with, quoted, unused_name


class Fitted(NamedTuple):
    saved: ModelFile
    score: Score
    parameters: dict[str, Any]  # as they were given
    notes: list[str]


def fit_source(args: Namespace, source: Source, advance: Progress) -> Fitted:
    """Score, tune and fit as the options say."""
    assert source.task is not None
    classifying, numbers = source.task.kind == "classification", source.rows.numbers.to_numpy()
    parameters = _parameters(args, source.y, classifying)
    settings = fitting.Settings.of(classifying, **parameters, n_jobs=args.threads)
    with source.located():
        column = source.weight_column
        weights = None if column is None else sample_weights(source.X[column])
        problem = fitting.prepare(source.typed, source.y, settings, None, weights, numbers)
    every_row = args.predictions is not None
    score = fitting.nested_score(problem, settings, args.condense, every_row, advance)
    model = fitting.fit(problem, settings, advance)
    del problem

    notes = [*dict.fromkeys([*map(str, model.notes), *scores.score_notes(score)])]
    origin = source.origin()
    kept = parameters | {"columns": source.roles or None, "n_jobs": None}
    if args.condense:
        n_kept = fitting.count_kept(model.core, args.condense, model.columns.match, "--condense ")
        model, rows = fitting.condensed(model, n_kept, args.threads, advance)
        origin = origin.without(np.delete(numbers, rows))
        kept |= {"class_weight": None} if classifying else {}  # now part of the rows' weights
    estimator = "AutoKNeighborsClassifier" if classifying else "AutoKNeighborsRegressor"
    return Fitted(ModelFile(estimator, kept, model, origin), score, parameters, notes)


def run(args: Namespace) -> None:
    out = _check_options(args)
    with terminal.progress(tr("Reading")) as advance:
        source = Source(args, args.data, predicts=True, needs_target=True)
        numbers, column = source.rows.numbers.to_numpy(), source.weight_column
        check_output(args.predictions or "", len(numbers))
        replaced = check_replaceable(out, source.X, source.y) if args.out is None else []
        saved, score, parameters, notes = fit_source(args, source, advance)
        advance(tr("Saving"), 0, 0)
        write_model(saved, out)
        if args.predictions:
            write_table([_cross_fitted(source, score)], args.predictions)
        if args.report:
            scores.write_page(args, saved, score, None, source.table, advance, row_numbers=numbers)

    model, notes = saved.model, notes + replaced
    assert isinstance(model, TableModel) and source.task is not None
    if args.json:
        terminal.print_json(
            model.summary()
            | {"task_reason": source.task.reason, "score": scores.score_json(score)}
            | {"notes": source.table.notes + notes, "data": args.data, "model": out}
            | {"report": args.report, "predictions": args.predictions}
        )
    else:
        target = heading_with(source.y.name, model.columns.target.unit_name)
        print_blocks(
            summary.task_lines(short_name(source.table), len(numbers), target, source.task),
            summary.column_lines(model.columns.all),
            summary.settings_lines(saved.predictor(None), model.tuned.tuning, parameters, column),
            *scores.score_blocks(score),
            [
                *summary.saved_lines(out, args.report, args.predictions),
                *summary.stored_lines(model, len(numbers)),
            ],
        )
    terminal.note(*notes)


def _check_options(args: Namespace) -> str:
    """Refuse what cannot work, before the table is read. Returns the model file's name."""
    if args.p and args.metric and "minkowski" not in args.metric:
        raise UsageError(tr("--p goes with the minkowski metric only. Leave out --p or --metric."))
    if args.condense and args.report:
        raise UsageError(
            tr(
                "A report shows rows that --condense drops. Leave out one of them; nearkin "
                "evaluate --report writes the page of a condensed model."
            )
        )
    out = (
        f"{Path(args.data).stem if Path(args.data).is_file() else 'model'}.nearkin"
        if args.out is None
        else args.out
    )
    check_outputs([args.data], [out, args.report, args.predictions])
    check_is_no_table(out, "--out", ".nearkin")
    check_is_no_table(args.report, "--report", ".html")
    return out


def _parameters(args: Namespace, y: pl.Series, classifying: bool) -> dict[str, Any]:
    """The options, as the parameters of an automatic estimator."""
    parameters = {name: getattr(args, name) for name in ("weights", "p", "metric", "scaling")}
    parameters |= {"n_neighbors": args.k, "cv": args.validation, "random_state": args.seed}
    if not classifying:
        parameters |= {"adjust": args.adjust, "keep_wild": args.keep_wild}
    elif args.adjust or args.keep_wild:
        option = "--adjust" if args.adjust else "--keep-wild"
        raise UsageError(
            tr(
                "{option} is for quantities, and {name!r} was read as classes. If it holds "
                "quantities, add --task regression.",
                option=option,
                name=y.name,
            )
        )
    for name, option, typed in (
        ("costs", "--cost", args.cost),
        ("class_weight", "--class-weight", args.class_weight),
    ):
        if typed and not classifying:
            raise UsageError(
                tr(
                    "{option} is for classes, and {name!r} was read as a quantity. If it holds "
                    "classes, add --task classification.",
                    option=option,
                    name=y.name,
                )
            )
        if "balanced" in typed and len(set(typed)) > 1:
            raise UsageError(tr("{option} takes balanced or LABEL=N, not both.", option=option))
        if classifying:
            parameters[name] = (
                "balanced" if "balanced" in typed else _by_label(option, typed, y) or None
            )
    return parameters


def _by_label(option: str, typed: list[tuple[str, float]], y: pl.Series) -> dict[str, float]:
    known, numbers = sorted(y.cast(pl.String).unique()), dict[str, float]()
    labels = match_known(pl.Series([label for label, _ in typed], dtype=pl.String), known)
    for label, (text, number) in zip(labels, typed, strict=True):
        if label not in known:
            raise UsageError(
                tr(
                    "{option} names {text!r}, but {name!r} has {known}.",
                    option=option,
                    text=text,
                    name=y.name,
                    known=quoted(known),
                )
            )
        if numbers.setdefault(label, number) != number:
            raise UsageError(
                tr("{option} gives {label!r} two different numbers.", option=option, label=label)
            )
    return numbers


def _cross_fitted(source: Source, score: Score) -> pl.DataFrame:
    """Each row's id or number, its target, and the answer of a model that was made without it."""
    rows, name = source.rows, source.typed.columns.id_name
    answers, columns = fitting.scored_answers(score, len(rows)), dict[str, pl.Series]()
    for cells in (rows.cells[name] if name else rows.numbers.alias("row"), source.y):
        columns[unused_name(cells.name, [*answers.columns, *columns])] = cells
    return pl.DataFrame(columns).hstack(answers)
