"""``nearkin fit``: a table in, a tuned, scored and saved model out."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin import fitting
from nearkin.cli import summary, terminal
from nearkin.cli.arguments import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import sample_weights, short_name
from nearkin.cli.replacing import check_replaceable
from nearkin.cli.source import Source
from nearkin.evaluation import Score
from nearkin.storage import ModelFile, write_model
from nearkin.tables import check_output, match_known, write_table
from nearkin.text import heading_with, quoted, unused_name


def run(args: Namespace) -> None:
    out = _check_options(args)
    with terminal.progress("Reading") as advance:
        source = Source(args, args.data, predicts=True, needs_target=True)
        assert source.task is not None
        classifying, numbers = source.task.kind == "classification", source.rows.numbers.to_numpy()
        check_output(args.predictions or "", len(numbers))
        replaced = check_replaceable(out, source.X, source.y) if args.out is None else []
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

        notes = [*dict.fromkeys([*map(str, model.notes), *summary.score_notes(score), *replaced])]
        origin = source.origin()
        kept = parameters | {"columns": source.roles or None, "n_jobs": None}
        if args.condense:
            n_kept = fitting.count_kept(
                model.core, args.condense, model.columns.match, "--condense "
            )
            model, rows = fitting.condensed(model, n_kept, args.threads, advance)
            origin = origin.without(np.delete(numbers, rows))
            kept |= {"class_weight": None} if classifying else {}  # now part of the rows' weights

        advance("Saving", 0, 0)
        estimator = "AutoKNeighborsClassifier" if classifying else "AutoKNeighborsRegressor"
        write_model(saved := ModelFile(estimator, kept, model, origin), out)
        if args.predictions:
            write_table([_cross_fitted(source, score)], args.predictions)
        if args.report:
            details = {"row_numbers": numbers, "training_row_numbers": numbers}
            summary.write_page(args, saved, score, None, source.table, advance, **details)

    if args.json:
        terminal.print_json(
            model.summary()
            | {"task_reason": source.task.reason, "score": summary.score_json(score)}
            | {"notes": source.table.notes + notes, "data": args.data, "model": out}
            | {"report": args.report, "predictions": args.predictions}
        )
    else:
        target = heading_with(source.y.name, model.columns.target.unit_name)
        summary.print_blocks(
            summary.task_lines(short_name(source.table), len(numbers), target, source.task),
            summary.column_lines(model.columns.all),
            summary.settings_lines(saved.predictor(None), model.tuned.tuning, parameters, column),
            *summary.score_blocks(score),
            [
                *summary.saved_lines(out, args.report, args.predictions),
                *summary.stored_lines(model, len(numbers)),
            ],
        )
    terminal.note(*notes)


def _check_options(args: Namespace) -> str:
    """Refuse what cannot work, before the table is read. Returns the model file's name."""
    if args.p and args.metric and "minkowski" not in args.metric:
        raise UsageError("--p goes with the minkowski metric only. Leave out --p or --metric.")
    if args.condense and args.report:
        raise UsageError(
            "A report shows rows that --condense drops. Leave out one of them; nearkin evaluate "
            "--report writes the page of a condensed model."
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
        raise UsageError(
            f"{'--adjust' if args.adjust else '--keep-wild'} is for quantities, and {y.name!r} was "
            "read as classes. If it holds quantities, add --task regression."
        )
    for name, option, typed in (
        ("costs", "--cost", args.cost),
        ("class_weight", "--class-weight", args.class_weight),
    ):
        if typed and not classifying:
            raise UsageError(
                f"{option} is for classes, and {y.name!r} was read as a quantity. If it holds "
                "classes, add --task classification."
            )
        if "balanced" in typed and len(set(typed)) > 1:
            raise UsageError(f"{option} takes balanced or LABEL=N, not both.")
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
            raise UsageError(f"{option} names {text!r}, but {y.name!r} has {quoted(known)}.")
        if numbers.setdefault(label, number) != number:
            raise UsageError(f"{option} gives {label!r} two different numbers.")
    return numbers


def _cross_fitted(source: Source, score: Score) -> pl.DataFrame:
    """Each row's id or number, its target, and the answer of a model that was made without it."""
    rows, name = source.rows, source.typed.columns.id_name
    answers, columns = fitting.scored_answers(score, len(rows)), dict[str, pl.Series]()
    for cells in (rows.cells[name] if name else rows.numbers.alias("row"), source.y):
        columns[unused_name(cells.name, [*answers.columns, *columns])] = cells
    return pl.DataFrame(columns).hstack(answers)
