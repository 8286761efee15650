"""Simple models to set beside a score: a linear one, and along time the last value."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.evaluation import Score, score_model
from nearkin.fitting.settings import Settings
from nearkin.prediction import Predictor, Rows
from nearkin.spaces import MOST_LOGISTIC_CLASSES, SpaceLearner, learn_trends, trend_predictions
from nearkin.tabular import TableRows
from nearkin.training import Problem, problem_of

#: The rows whose probabilities are held at a time.
_ROWS_PER_PIECE = 4096


def score_fitted(predictor: Predictor, X: Any, y: Any) -> Score:
    """Score a fitted model. An automatic one that has all its rows is set beside a linear one."""

    def rivals(rows: Rows) -> dict[str, np.ndarray]:
        if not isinstance(rows, TableRows) or (model := rows.model).targets.usual is not None:
            return {}
        return linear_answers(problem_of(model, Settings.of(True).seed), rows.frame)

    return score_model(predictor, X, y, rivals)


def linear_answers(problem: Problem, table: pl.DataFrame) -> dict[str, np.ndarray]:
    """The answers of a linear model of the problem's rows, under its name, if one can be fitted."""
    rows, cells, targets = problem.order, problem.encoding.encode(table), problem.training.targets
    rows = rows if problem.weights is None else rows[problem.weights[rows] > 0]
    if not problem.classifying:
        trends, actual = learn_trends(problem, rows, locally=False), targets.values[rows, 0]
        errors = [trend_predictions(t, problem, rows, problem.cells[rows]) - actual for t in trends]
        best = trends and trends[np.argmin(np.hypot.reduce(errors, axis=1))]
        return {"linear": trend_predictions(best, problem, rows, cells)} if best else {}
    if len(targets.classes[0]) > MOST_LOGISTIC_CLASSES:
        return {}
    learner = SpaceLearner(problem, rows)
    space, (_, sample, _) = learner.learn("logistic"), learner.linear_terms()
    examples = sample[np.unique(problem.strata[sample], return_index=True)[1]]  # one of each class
    pieces = np.array_split(cells, len(cells) // _ROWS_PER_PIECE + 1)
    likeliest = [space.embed(piece)[:, -len(examples) :].argmax(axis=1) for piece in pieces]
    return {"linear": targets.as_given(examples[np.concatenate(likeliest)])}


def last_values(problem: Problem) -> np.ndarray:
    """For each row, the target at the latest earlier time, among the rows that match it.

    That is the mean or the commonest class, if several rows have that time. A row with no earlier
    one gets the target of the earliest time of all.
    """
    assert problem.timeline is not None
    targets, key = problem.training.targets, problem.encoding.key_field
    keys = 0.0 if key is None else problem.cells[:, key]
    times = np.nan_to_num(problem.timeline.times, nan=-np.inf)
    rows = pl.DataFrame({"key": keys, "time": times, "y": targets.values[:, 0]})
    y = pl.col("y").mode().min() if problem.classifying else pl.col("y").sort().mean()
    known = rows if targets.eligible is None else rows.filter(targets.eligible)
    by_time = known.group_by("key", "time").agg(y).sort("time", "key")
    earlier = by_time.select("key", "time", pl.col("y").shift().over("key"))
    found = rows.drop("y").join(earlier, ["key", "time"], "left", maintain_order="left")
    values = found["y"].fill_null(by_time["y"][0]).to_numpy()
    return targets.classes[0][values] if problem.classifying else values
