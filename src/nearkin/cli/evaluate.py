"""``nearkin evaluate``: a saved model's score on a labelled table."""

from argparse import Namespace

from nearkin.cli import scores, summary, terminal
from nearkin.cli.blocks import print_blocks
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.saved import SavedModel
from nearkin.fitting import score_fitted
from nearkin.language import tr
from nearkin.tables import located


def run(args: Namespace) -> None:
    check_outputs([args.model, args.data], [args.report])
    check_is_no_table(args.report, "--report", ".html")
    with terminal.progress(tr("Reading")) as advance:
        model = SavedModel(args)
        with model.open_data() as table:
            rows = model.labelled_rows(table, args.target)
        terminal.note(*table.notes)
        advance(tr("Scoring"), 0, 0)
        with located(table, rows):
            X = model.queries(rows.cells)
            score = score_fitted(model.predictor, X, rows.cells[model.target])
        if args.report:
            details = {"row_numbers": rows.numbers.to_numpy(), "target": model.target}
            details["training_row_numbers"] = model.training_row_numbers()
            scores.write_page(args, model.file, score, X, table, advance, **details)

    notes = scores.score_notes(score)
    if args.json:
        terminal.print_json(
            {"task": score.task, "target": model.target, "n_rows": len(rows)}
            | {"score": scores.score_json(score), "notes": table.notes + notes}
            | {"data": args.data, "model": args.model, "report": args.report}
        )
    else:
        print_blocks(*scores.score_blocks(score), summary.saved_lines(args.report))
    terminal.note(*notes)
