"""The steps of a fit, in order.

1. `columns.type_table` gives each column its kind, and parses its cells.
2. `prepare` checks the targets, encodes the rows, and finds those that are wild or that depend on
   each other.
3. `fit` chooses the settings by validation, and builds the model of all the rows.

The first two are separate, so that a score and a fit of one table can share them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.columns import TypedTable
from nearkin.core import NO_TARGETS
from nearkin.core.inputs import check_radians
from nearkin.fitting.dependence import with_dependence
from nearkin.fitting.leaks import with_note_on_leaks
from nearkin.fitting.notes import has_single_rows, take_notes
from nearkin.fitting.settings import Settings
from nearkin.fitting.text_choice import choose_texts
from nearkin.fitting.tuner import Tuner
from nearkin.fitting.wild import without_wild_targets
from nearkin.progress import Progress, no_progress
from nearkin.spaces import SpaceLearner
from nearkin.tabular import Geometry, TableModel, Tuned, untuned
from nearkin.training import Problem, Training, make_problem, plan_validation, read_training


def prepare(
    table: TypedTable,
    y: Any,
    settings: Settings,
    groups: Any = None,
    sample_weight: Any = None,
    row_numbers: np.ndarray | None = None,
) -> Problem:
    """``row_numbers`` are what notes call the rows that have no id. None counts from 0."""
    training = read_training(
        table, y, settings.classifying, groups, sample_weight, settings.class_weight
    )
    if settings.costs:
        settings.costs.table(training.targets.classes)  # refuses bad costs before any tuning
    problem = make_problem(training, settings.seed)
    if not (settings.classifying or settings.keep_wild):
        problem = without_wild_targets(problem, row_numbers, settings.n_jobs)
    return with_note_on_leaks(with_dependence(problem, settings), settings)


def fit(problem: Problem, settings: Settings, progress: Progress = no_progress) -> TableModel:
    whole = problem.training
    # Tuning sees only the rows that have a weight. Its row i is the whole table's positions[i].
    positions, problem, settings = _without_weightless_rows(problem, settings)
    if has_single_rows(problem) and not settings.ks:
        plain = settings.geometries if settings.has_given_geometry else settings.geometries[:1]
        settings = replace(settings, ks=[1], geometries=plain, has_given_geometry=True)
    problem = choose_texts(problem, settings)
    validation = plan_validation(problem, settings.cv, min(settings.ks, default=1))
    tuned = Tuner(problem, validation, settings, progress).tune()
    notes = take_notes(problem, tuned.tuning)

    # The model keeps every row, so that rows keep their numbers.
    tuned = tuned.moved(np.arange(len(positions)), positions, whole.table.height)
    columns, order = problem.training.columns, positions[problem.order]
    table = whole.table
    cells = problem.cells if len(positions) == table.height else None
    target_name, n_jobs = whole.target_name, settings.n_jobs
    model = TableModel.of(
        columns, table, whole.targets, tuned, target_name, notes, n_jobs, order, cells
    )
    return replace(model, table=columns.copy_of(table))  # last, since indexing takes most memory


def fit_without_target(
    table: TypedTable, geometry: Geometry, k: int, n_jobs: int | None
) -> tuple[TableModel, Problem]:
    """A model that only searches, and its encoded rows. With no target, nothing can be tuned."""
    training = Training(table.columns, table.values, NO_TARGETS, None, None, [])
    problem = make_problem(training, Settings.of(classifying=False).seed)
    space = SpaceLearner(problem, problem.order).learn(geometry.scaling)
    columns, tuned = problem.training.columns, Tuned(untuned(geometry, k), space)
    values = columns.copy_of(table.values)
    model = TableModel.of(
        columns, values, NO_TARGETS, tuned, None, table.notes, n_jobs, problem.order, problem.cells
    )
    if geometry.metric == "haversine":
        check_radians(model.core.searcher.rows)
    return model, problem


def _without_weightless_rows(
    problem: Problem, settings: Settings
) -> tuple[np.ndarray, Problem, Settings]:
    """The positions of the rows that have a weight, and the problem and settings of those."""
    if problem.weights is None or problem.weights.all():
        return np.arange(len(problem.order)), problem, settings
    rows = np.flatnonzero(problem.weights)
    if isinstance(settings.cv, list | tuple):
        splits = ([np.flatnonzero(np.isin(rows, side)) for side in split] for split in settings.cv)
        settings = replace(settings, cv=[split for split in splits if all(map(len, split))])
    smaller = make_problem(problem.training.take(rows), settings.seed)
    return rows, with_dependence(smaller, settings), settings
