"""The whole at a glance: the score against its baselines."""

from typing import NamedTuple

import numpy as np

from nearkin.evaluation import RIVALS, other_figures
from nearkin.language import tr
from nearkin.report.study import Study
from nearkin.text import amount, percent


class Lead(NamedTuple):
    """The figures as text, and the lengths of their bars in per cent."""

    value: str
    interval: list[str]
    baseline: str
    baseline_name: str
    bars: list[float]  # of the value, the interval's ends and the baseline
    standing: str  # see `Score.standing`
    gain: str  # the share of the baseline's error that the model avoids
    others: dict[str, str]
    rivals: list[tuple[str, str, float]]  # the name, the figure and the bar of each


def lead(study: Study) -> Lead:
    score = study.score
    figures = np.array([score.value, *score.interval, score.baseline])
    value, low, high, baseline = map(score.figure, figures)
    error, *_, guessing = 1 - figures if study.is_classifying else figures
    full = (
        1
        if study.is_classifying
        else max([0, *figures[np.isfinite(figures)], *score.rivals.values()]) or 1
    )
    others = {tr(name): figure for name, figure in other_figures(score).items()}
    if score.shuffled is not None:
        others[tr("with shuffled folds, which hold only for the same period or subjects:")] = (
            score.figure(score.shuffled)
        )
    ranking = {"AUC": score.auc, tr("log loss"): score.log_loss}
    others |= {name: f"{figure:.3f}" for name, figure in ranking.items() if figure is not None}
    baseline_name = score.baseline_name
    rivals = [(tr(RIVALS[n]), score.figure(v), 100 * v / full) for n, v in score.rivals.items()]
    if cost := score.cost:
        others = {tr("accuracy"): value} | others
        figures = np.array([cost.value, *cost.interval, cost.baseline])
        value, low, high, baseline = (amount(figure, 3) for figure in figures)
        error, guessing, full = cost.value, cost.baseline, np.abs(figures).max() or 1
        baseline_name, rivals = cost.baseline_name, []
    bars = np.clip(np.nan_to_num(100 * figures / full), 0, 100).round(1).tolist()
    gain = (
        percent(1 - error / guessing)
        if score.standing == "better" and 0 <= error < guessing
        else ""
    )
    return Lead(
        value, [low, high], baseline, baseline_name, bars, score.standing, gain, others, rivals
    )
