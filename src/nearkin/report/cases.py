"""Single rows beside their neighbours: the worst mistakes, and labels that look wrong."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.evaluation import N_NEIGHBORS, find_doubtful, neighbors_of
from nearkin.explain import TableColumn, table_column
from nearkin.language import tr
from nearkin.plot.key import Look
from nearkin.prediction import Rows
from nearkin.report.study import Study
from nearkin.text import amount, percent, show

#: The columns that fit across the page, and the doubtful labels that a reader will go through.
MOST_COLUMNS = 6
_MOST_SUSPECTS = 20
#: Shares of the vote that differ by less are not worth a column.
_EVEN = 0.01


class Case(NamedTuple):
    """The table's first line is the row itself."""

    name: str
    actual: str
    verdict: str
    confidence: str
    names: list[str]
    looks: list[Look | None]
    labels: TableColumn
    columns: list[TableColumn]


class Suspects(NamedTuple):
    cases: list[Case]
    n_found: int
    n_checked: int
    n_neighbors: int


def mistakes(study: Study) -> list[Case]:
    cases = []
    for mistake in study.score.mistakes:
        row = np.array([mistake.row])
        subject = study.scored_names(row)[0], study.scored(row), mistake.actual
        case = _case(study, *subject, mistake.predicted, mistake.neighbors, mistake.distances)
        sure = mistake.confidence
        if np.ptp(mistake.shares) > _EVEN:  # or else the table could seem to contradict the vote
            case.columns.insert(
                1, TableColumn(tr("Share"), ["", *map(percent, mistake.shares)], True)
            )
        cases.append(case._replace(confidence="" if sure is None else percent(sure)))
    return cases


def suspects(study: Study) -> Suspects:
    predictor = study.predictor
    found, n_checked = find_doubtful(predictor)
    rows, verdicts = found.rows[:_MOST_SUSPECTS], found.suggested[:_MOST_SUSPECTS].tolist()
    if study.is_classifying:
        verdicts = [predictor.classes[verdict] for verdict in verdicts]
    names, labels = study.training_names(rows), study.model_labels(rows).tolist()
    distances, neighbors = neighbors_of(predictor, rows)
    tables = (predictor.training.take(rows[[i]]) for i in range(len(rows)))
    cases = [
        _case(study, *parts)
        for parts in zip(names, tables, labels, verdicts, neighbors, distances, strict=True)
    ]
    return Suspects(cases, len(found.rows), n_checked, N_NEIGHBORS)


def _case(
    study: Study,
    name: str,
    subject: Rows,
    actual: Any,
    verdict: Any,
    neighbors: np.ndarray,
    distances: np.ndarray,
) -> Case:
    labels = [actual, *study.model_labels(neighbors).tolist()]
    row, others = subject.shown, study.predictor.training.take(neighbors).shown
    apart = table_column(tr("Distance"), distances.tolist(), 3)
    ranked = study.ranked_columns[:MOST_COLUMNS]
    return Case(
        name,
        show(actual, 40) if study.is_classifying else amount(actual, 6),
        show(verdict, 40) if study.is_classifying else amount(verdict),
        "",
        [name, *study.training_names(neighbors)],
        list(map(study.look, labels)),
        table_column(study.target or tr("Target"), labels),
        [
            apart._replace(cells=["", *apart.cells]),
            *(table_column(column, [*row[column], *others[column]]) for column in ranked),
        ],
    )
