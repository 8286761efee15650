"""Putting the page together."""

import os
from collections.abc import Sequence
from typing import Any

from jinja2 import Template

import nearkin
from nearkin import text
from nearkin.auto import AutoKNeighbors, Score
from nearkin.evaluation import RIVALS, never_predicted
from nearkin.explain import describe_rule
from nearkin.files import atomic_write
from nearkin.language import tr
from nearkin.pages import templates
from nearkin.report import cases, errors, making, overview
from nearkin.report.charts import marker_paths
from nearkin.report.decisions import decisions
from nearkin.report.study import Study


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
    choices = decisions(score)
    return _page("page.html").render(
        _verdict(study, notes),
        version=nearkin.__version__,
        source=source,
        markers=marker_paths(),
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


def render_verdict(model: object, score: Score) -> str:
    """The top of the report of an honest score, for a page that has the report's style sheet."""
    study = Study(model, score, None, None, None, None)
    return _page("verdict.html").render(_verdict(study, []))


def _verdict(study: Study, notes: Sequence[str]) -> dict[str, Any]:
    model, score = study.model, study.score
    of_model = model.notes_ if isinstance(model, AutoKNeighbors) else []
    return {
        "study": study,
        "classifying": study.is_classifying,
        "score": score,
        "lead": overview.lead(study),
        "rule": describe_rule(study.predictor.settings),
        "winners": [tr(RIVALS[name]) for name in score.beaten_by],
        "notes": list(dict.fromkeys([*notes, *score.notes, *never_predicted(score), *of_model])),
    }


def _page(name: str) -> Template:
    return templates("nearkin.report").get_template(name)
