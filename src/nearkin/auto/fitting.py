"""From a checked table to a tuned model."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, check_cv

from nearkin.auto.encoding.frames import frame_of
from nearkin.auto.model import AutoModel, Findings
from nearkin.auto.rows.folds import plan_validation
from nearkin.auto.rows.problem import Problem
from nearkin.auto.rows.training import Training
from nearkin.auto.selection.dependence import pose
from nearkin.auto.selection.notes import take_notes
from nearkin.auto.selection.options import read_options
from nearkin.auto.selection.text_choice import choose_texts
from nearkin.auto.selection.tuner import Progress, no_progress, tune
from nearkin.core import Model
from nearkin.methods.domain import fit_domain


def fit_model(
    estimator: Any, training: Training, progress: Progress | None, problem: Problem | None = None
) -> AutoModel:
    """Choose the settings that the estimator's parameters leave open, and keep all rows."""
    if training.weights is not None and not training.weights.all():
        return _fit_to_counted_rows(estimator, training, np.flatnonzero(training.weights), progress)
    options, n_jobs = read_options(estimator), estimator.n_jobs
    training, problem = choose_texts(estimator, training, problem or pose(estimator, training))
    validation = plan_validation(problem, estimator.cv)
    progress = progress or no_progress
    tuning, space, fold_spaces = tune(problem, validation, options, n_jobs, progress)
    findings = Findings(
        training.columns,
        training.has_header,
        training.target_name,
        problem.encoding,
        space,
        tuning,
        take_notes(training, problem, tuning),
        training.index_name,
        fold_spaces=fold_spaces,
    )
    numbers, order = problem.encoding.numbers(problem.cells), problem.order
    ranges = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    del problem, numbers
    # Gathering makes a copy: Polars shares memory with the arrays that a frame came from.
    table = training.table[np.arange(training.table.height)]
    core = _fit_core(findings, table, training, n_jobs)
    domain = fit_domain(core.searcher, ranges, order, n_jobs)
    return AutoModel(findings, table, core, domain, type(estimator).__name__)


def _fit_to_counted_rows(
    estimator: Any, training: Training, rows: np.ndarray, progress: Progress | None
) -> AutoModel:
    """Rows of weight 0 have no say in anything. They are kept so that others keep their numbers."""
    if isinstance(estimator.cv, list | tuple | PredefinedSplit):
        given = check_cv(estimator.cv).split()
        cv = [[np.flatnonzero(np.isin(rows, side)) for side in split] for split in given]
        estimator = clone(estimator).set_params(cv=[s for s in cv if all(map(len, s))])
    model = fit_model(estimator, training.take(rows), progress)
    kept = frame_of([training.table[name] for name in model.table.columns])
    table = kept[np.arange(kept.height)]
    findings = model.findings
    if findings.fold_spaces is not None:  # no fold has seen the other rows, so any will do
        folds = np.zeros(kept.height, np.uint8)
        folds[rows] = findings.fold_spaces.folds
        findings = replace(findings, fold_spaces=findings.fold_spaces._replace(folds=folds))
    if errors := findings.tuning.held_out:
        errors = replace(errors, rows=rows[errors.rows])
        findings = replace(findings, tuning=replace(findings.tuning, held_out=errors))
    core = _fit_core(findings, table, training, estimator.n_jobs)
    return replace(model, findings=findings, table=table, core=core)


def _fit_core(
    findings: Findings, table: pl.DataFrame, training: Training, n_jobs: int | None
) -> Model:
    weights = training.sample_weight, training.weights
    return findings.fit_core(table, training.y, training.classifying, n_jobs, *weights)
