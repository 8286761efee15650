"""From a checked table to a tuned model."""

from typing import Any

import numpy as np

from nearkin.auto.dependence import pose
from nearkin.auto.folds import plan_validation
from nearkin.auto.model import AutoModel, Findings
from nearkin.auto.notes import take_notes
from nearkin.auto.options import read_options
from nearkin.auto.problem import Problem
from nearkin.auto.text_choice import choose_texts
from nearkin.auto.training import Training
from nearkin.auto.tuner import Progress, tune
from nearkin.core import fit_domain


def fit_model(
    estimator: Any, training: Training, progress: Progress | None, problem: Problem | None = None
) -> AutoModel:
    """Choose the settings that the estimator's parameters leave open, and keep all rows."""
    options, n_jobs = read_options(estimator), estimator.n_jobs
    training, problem = choose_texts(estimator, training, problem or pose(estimator, training))
    validation = plan_validation(problem, estimator.cv)
    tuning, space = tune(problem, validation, options, n_jobs, progress or (lambda *_: None))
    findings = Findings(
        training.columns,
        training.has_header,
        training.target_name,
        problem.encoding,
        space,
        tuning,
        take_notes(training, problem, tuning),
        training.index_name,
    )
    numbers, order = problem.encoding.numbers(problem.cells), problem.order
    ranges = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    del problem, numbers
    # Gathering makes a copy: Polars shares memory with the arrays that a frame came from.
    table = training.table[np.arange(training.table.height)]
    core = findings.fit_core(table, training.y, training.classifying, n_jobs)
    domain = fit_domain(core.searcher, ranges, order, n_jobs)
    return AutoModel(findings, table, core, domain, type(estimator).__name__)
