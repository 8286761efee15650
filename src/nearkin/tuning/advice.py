"""What should be said about a winner before anyone relies on it."""

import re
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from nearkin.tuning.dataset import Dataset, Params
from nearkin.tuning.pipelines import find_end
from nearkin.tuning.plan import is_shareable, token_of
from nearkin.tuning.scoreboard import Scoreboard
from nearkin.warn import warn


class EdgeWarning(UserWarning):
    """The best k or p is the largest or smallest that was tried, so a better one may lie beyond."""


def blame_the_right_row(failure: str, estimator: Any, data: Dataset) -> None:
    """A split numbers its rows afresh, so let a fit on all rows complain about a bad cell."""
    if re.search(r"\brow \d", failure):
        clone(estimator).fit(data.X, data.y, **data.fit_params)


def refuse_without_scores(board: Scoreboard, name: str, means: np.ndarray) -> None:
    """When nothing can be compared, the first candidate must not pass for the best."""
    if not np.isnan(means).all():
        return
    causes = board.list_causes("fit", "score") or (
        "  The scorer returned NaN. R², a regressor's default score, does so for a single test "
        "row: with leave-one-out, use scoring='neg_mean_squared_error'."
    )
    raise ValueError(f"No candidate can be chosen: every mean_test_{name} is NaN.\n{causes}")


def warn_if_failed(board: Scoreboard, best: int) -> None:
    if board.failed[best]:
        warn(
            f"The winner, {board.candidates[best]}, failed on some splits, where its score is "
            f"error_score={board.error_score} and was not measured."
        )


def warn_if_at_edge(winner: Any, candidates: list[Params], best: int, largest_k: int) -> None:
    prefix, model = find_end(winner)
    if not is_shareable(model):
        return
    limits: dict[str, tuple[float, float]] = {"n_neighbors": (1, largest_k)}
    if model.metric in ("minkowski", "p"):
        limits["p"] = (1, np.inf)  # below 1 it is no longer a metric
    for name, (lowest, highest) in limits.items():
        tried = _values_tried(prefix + name, candidates, candidates[best])
        value = getattr(model, name)
        if len(tried) < 2:
            continue
        if value == max(tried) < highest:
            edge, beyond = "largest", "larger"
        elif value == min(tried) > lowest:
            edge, beyond = "smallest", "smaller"
        else:
            continue
        warn(
            f"The best {prefix}{name}, {value}, is the {edge} that was tried. A {beyond} one may "
            "score higher: widen the grid.",
            EdgeWarning,
        )


def _values_tried(name: str, candidates: list[Params], best: Params) -> set[Any]:
    """The values tried beside the winner's other settings or, failing that, anywhere."""
    if not isinstance(best.get(name), Real):
        return set()

    def others(params: Params) -> dict[str, Any]:
        return {key: token_of(value) for key, value in params.items() if key != name}

    rivals = [params for params in candidates if isinstance(params.get(name), Real)]
    alike = {params[name] for params in rivals if others(params) == others(best)}
    return alike if len(alike) > 1 else {params[name] for params in rivals}
