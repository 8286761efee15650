"""The training rows: checked, encoded, shuffled and split, in a way that their order cannot change.

``arguments`` checks what ``fit`` was given, and ``task`` tells classes from quantities. A
``problem`` is those rows encoded, in the random order that ``shuffle`` draws from their contents.
``splits`` makes its folds, without parting any of its ``groupings``, such as the ``copies`` of a
row. Only ``orderings`` looks at the order of the rows.
"""

from nearkin.training.arguments import Training, read_training
from nearkin.training.copies import copy_groups, duplicate_groups
from nearkin.training.groupings import mean_errors, nearest_others, united
from nearkin.training.interpolation import find_parents
from nearkin.training.orderings import file_order, serials_in_target_order, timelines
from nearkin.training.problem import Problem, Timeline, make_problem, problem_of
from nearkin.training.shuffle import mix, redraw
from nearkin.training.splits import (
    N_FOLDS,
    Split,
    Validation,
    count_units,
    fold_numbers,
    forward_folds,
    gives_splits,
    hold_out,
    k_folds,
    keeping_together,
    periods_of,
    plan_validation,
    without_weightless,
)
from nearkin.training.standardising import centre_and_spread, medians, quantile_bins
from nearkin.training.task import Task, has_too_many_classes, infer_task, task_by_columns
