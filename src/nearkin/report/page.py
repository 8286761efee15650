"""Putting the page together."""

import os
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import nearkin
from nearkin import text
from nearkin.auto import AutoKNeighbors, Score
from nearkin.evaluation import RIVALS, never_predicted
from nearkin.explain import describe_rule
from nearkin.files import atomic_write
from nearkin.report import cases, errors, making, overview
from nearkin.report.charts import marker_paths
from nearkin.report.decisions import decisions
from nearkin.report.study import Study

_templates = Environment(
    loader=PackageLoader("nearkin.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    name: getattr(text, name) for name in ("count", "listing", "number", "percent", "show")
}


def write_report(
    path: str | os.PathLike[str], model: object, score: Score, X: Any = None, **details: Any
) -> None:
    """Write the page of `render_report`. If that fails, an older file stays whole.

    Parameters
    ----------
    path : str or path
    model, score, X, **details
        As in `render_report`.
    """
    page = render_report(model, score, X, **details).encode()
    with atomic_write(path) as file:
        file.write(page)


def render_report(
    model: object,
    score: Score,
    X: Any = None,
    *,
    source: str = "",
    target: str | None = None,
    row_numbers: Any = None,
    training_row_numbers: Any = None,
    notes: Sequence[str] = (),
) -> str:
    """A self-contained HTML page. It quotes some rows of the data.

    Parameters
    ----------
    model
        A fitted classifier or regressor, automatic or plain.
    score : Score
        From `honest_score` on the rows that the model was fitted on, or from `evaluate`.
    X : optional
        The rows that were given to `evaluate`.
    source, target : str, optional
        What to call the data, and the target if the model does not know its name.
    row_numbers, training_row_numbers : array-like, optional
        What to call each row of the scored table, and each training row, if not 1, 2, 3...
    notes : list of str, optional
        Sentences to show beside the model's and the score's own.

    Returns
    -------
    str
    """
    study = Study(model, score, X, target, row_numbers, training_row_numbers)
    auto = model if isinstance(model, AutoKNeighbors) else None
    notes = [*notes, *score.notes, *never_predicted(score), *(auto.notes_ if auto else [])]
    choices = decisions(score)
    return _templates.get_template("page.html").render(
        version=nearkin.__version__,
        source=source,
        study=study,
        rule=describe_rule(study.predictor.settings),
        score=score,
        markers=marker_paths(),
        notes=list(dict.fromkeys(notes)),
        winners=[RIVALS[name] for name in score.beaten_by],
        lead=overview.lead(study),
        decisions=choices,
        line_costs=choices and text.show_column([line.cost for line in choices.table.lines], 3),
        importance=study.importance,
        columns=making.columns(study),
        tuning=making.tuning(auto) if auto else None,
        errors=errors.by_class(study) if study.is_classifying else errors.by_value(study),
        mistakes=cases.mistakes(study),
        most_columns=cases.MOST_COLUMNS,
        suspects=cases.suspects(study),
    )
